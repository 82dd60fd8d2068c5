package likewise;

import java.lang.reflect.*;
import java.util.*;

/** One method, with an input as its arguments. */
@SuppressWarnings("unchecked")
final class Binding {
    private final Method method;
    private final Arguments converter = new Arguments();
    private final List<Object> values = new ArrayList<>();
    /** In the shape of the case's input, and holding the very objects that the method gets. */
    Object input;

    /** Of the overloads that the input fits, the one that it fits most closely. */
    static Binding best(Class<?> owner, String name, Map<String, Object> given) {
        String wanted = Arguments.plainName(name.replaceAll(".*[.:]", ""));
        Map<String, Method> methods = new TreeMap<>();
        for (Method[] some : List.of(owner.getMethods(), owner.getDeclaredMethods())) {
            for (Method method : some) {
                boolean isNamed = Arguments.plainName(method.getName()).equals(wanted) && !method.isSynthetic();
                if (isNamed) methods.put(method.toString(), method);
            }
        }
        if (methods.isEmpty()) throw new Unusable(owner.getName() + " has no method `" + name + "`.");
        Binding best = null;
        StringJoiner misfits = new StringJoiner("; ", "The input does not fit the method: ", ".");
        for (Method method : methods.values()) {
            try {
                Binding bound = new Binding(method, given);
                if (best == null || bound.converter.strain < best.converter.strain) best = bound;
            } catch (InvocationTargetException misfit) {
                misfits.add(misfit.getCause().toString());
            } catch (ReflectiveOperationException | RuntimeException misfit) {
                misfits.add(misfit instanceof Unusable ? misfit.getMessage() : misfit.toString());
            }
        }
        if (best == null) throw new Unusable(misfits.toString());
        return best;
    }

    private Binding(Method method, Map<String, Object> given) throws ReflectiveOperationException {
        this.method = method;
        Parameter[] parameters = method.getParameters();
        Map<String, Object> shown = new LinkedHashMap<>(given);
        Map<String, Object> named = shown;
        input = shown;
        List<Object> args = new ArrayList<>();
        boolean isListed = given.get("args") instanceof List;
        if (isListed) {
            args.addAll((List<Object>) given.get("args"));
            shown.put("args", args);
        }
        if (given.get("kwargs") instanceof Map) {
            named = new LinkedHashMap<>((Map<String, Object>) given.get("kwargs"));
            shown.put("kwargs", named);
        }
        Map<String, String> keys = new HashMap<>();
        for (String key : named.keySet()) if (!isListed || !key.equals("args")) keys.put(Arguments.plainName(key), key);
        if (!isListed && parameters.length == 1 && !keys.containsKey(Arguments.plainName(parameters[0].getName()))) {
            input = convert(named, parameters[0]);
            return;
        }
        int fixed = parameters.length - 1;
        boolean spreads = method.isVarArgs() && keys.isEmpty() && args.size() >= fixed
            && !(args.size() == parameters.length && args.get(fixed) instanceof List);
        for (int at = 0; at < parameters.length; at++) {
            Parameter parameter = parameters[at];
            if (spreads && at == fixed) {
                converter.strain += 100;
                convert(args.subList(at, args.size()), parameter);
            } else if (at < args.size()) {
                args.set(at, convert(args.get(at), parameter));
            } else {
                String key = keys.remove(Arguments.plainName(parameter.getName()));
                if (key == null) throw new Unusable("it lacks `" + parameter.getName() + "`");
                named.put(key, convert(named.get(key), parameter));
            }
        }
        if (!spreads && args.size() > parameters.length) throw new Unusable("it has too many arguments");
        if (!keys.isEmpty()) throw new Unusable("there is no parameter " + keys.values());
    }

    private Object convert(Object json, Parameter parameter) throws ReflectiveOperationException {
        Object value = converter.convert(json, parameter.getParameterizedType());
        values.add(value);
        return value;
    }

    Object invoke(Class<?> owner) throws ReflectiveOperationException {
        Object instance = null;
        if (!Modifier.isStatic(method.getModifiers())) {
            try {
                Constructor<?> constructor = owner.getDeclaredConstructor();
                constructor.setAccessible(true);
                instance = constructor.newInstance();
            } catch (NoSuchMethodException absent) {
                throw new Unusable(owner.getName() + " needs a constructor with no parameters, or a static method.");
            }
        }
        method.setAccessible(true);
        return method.invoke(instance, values.toArray());
    }
}
