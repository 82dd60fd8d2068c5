package likewise;

import java.lang.reflect.*;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.*;
import java.util.*;

/** Turns JSON into the types that a method declares. Nothing is rounded or dropped to make it fit. */
final class Arguments {
    private static final Set<String> TYPED = Set.of("$decimal", "$date", "$datetime", "$bytes", "$set");
    private static final List<Class<?>> NUMBERS = List.of(
        int.class, Integer.class, long.class, Long.class, double.class, Double.class, BigDecimal.class,
        BigInteger.class, float.class, Float.class, short.class, Short.class, byte.class, Byte.class);

    /** How far the values are from their types' own. Of several overloads, the one with the least is called. */
    int strain;

    static String plainName(String name) {
        return name.replace("_", "").toLowerCase(Locale.ROOT);
    }

    static Class<?> classOf(Type type) {
        if (type instanceof ParameterizedType) return classOf(((ParameterizedType) type).getRawType());
        if (type instanceof WildcardType) return classOf(((WildcardType) type).getUpperBounds()[0]);
        if (type instanceof TypeVariable) return classOf(((TypeVariable<?>) type).getBounds()[0]);
        if (type instanceof Class) return (Class<?>) type;
        return Array.newInstance(classOf(((GenericArrayType) type).getGenericComponentType()), 0).getClass();
    }

    private static Type argument(Type type, int at) {
        return type instanceof ParameterizedType ? ((ParameterizedType) type).getActualTypeArguments()[at] : Object.class;
    }

    @SuppressWarnings({"unchecked", "rawtypes"})
    Object convert(Object json, Type type) throws ReflectiveOperationException {
        Class<?> kind = classOf(type);
        if (kind == Optional.class) return Optional.ofNullable(convert(json, argument(type, 0)));
        if (json == null && !kind.isPrimitive()) return null;
        if (json instanceof Map && ((Map) json).size() == 1 && TYPED.containsAll(((Map) json).keySet())) {
            Map.Entry<String, Object> only = ((Map<String, Object>) json).entrySet().iterator().next();
            json = only.getValue();
            if (only.getKey().equals("$bytes")) json = Base64.getDecoder().decode((String) json);
            if (only.getKey().equals("$decimal")) json = new BigDecimal(json.toString());
            if (only.getKey().equals("$decimal") && kind.isInstance(json)) return json;
        }
        if (json instanceof BigDecimal) return number((BigDecimal) json, kind);
        if (json instanceof List) return items((List<Object>) json, type, kind);
        if (json instanceof Map) return fields((Map<String, Object>) json, type, kind);
        if (kind.isInstance(json) || json instanceof Boolean && kind == boolean.class) {
            strain += kind == Object.class ? 30 : 0;
            return json;
        }
        if (!(json instanceof String)) throw misfit(kind);
        strain += 1;
        return fromText((String) json, kind);
    }

    private Object number(BigDecimal value, Class<?> kind) {
        if (kind == Object.class || kind == Number.class || kind == Comparable.class) {
            strain += 20;
            kind = value.scale() > 0 ? double.class : value.precision() < 10 ? int.class : long.class;
        }
        int at = NUMBERS.indexOf(kind);
        strain += at;
        switch (at) {
            case 0: case 1: return value.intValueExact();
            case 2: case 3: return value.longValueExact();
            case 4: case 5: return value.doubleValue();
            case 6: return value;
            case 7: return value.toBigIntegerExact();
            case 8: case 9: return value.floatValue();
            case 10: case 11: return value.shortValueExact();
            case 12: case 13: return value.byteValueExact();
            default: throw misfit(kind);
        }
    }

    private Object fromText(String text, Class<?> kind) throws ReflectiveOperationException {
        if ((kind == char.class || kind == Character.class) && text.length() == 1) return text.charAt(0);
        if (kind == BigDecimal.class) return new BigDecimal(text);
        if (kind == BigInteger.class) return new BigInteger(text);
        if (kind == UUID.class) return UUID.fromString(text);
        if (kind == Locale.class) return Locale.forLanguageTag(text);
        if (kind == StringBuilder.class) return new StringBuilder(text);
        if (kind == Date.class || kind == Instant.class) {
            String timed = text.contains("T") ? text : text + "T00:00";
            Instant instant = OffsetDateTime.parse(timed.matches(".*T.*[-+Z].*") ? timed : timed + "Z").toInstant();
            return kind == Date.class ? Date.from(instant) : instant;
        }
        for (Object constant : kind.isEnum() ? kind.getEnumConstants() : new Object[0]) {
            if (((Enum<?>) constant).name().equals(text)) return constant;
        }
        if (!kind.getName().startsWith("java.time.")) throw misfit(kind);
        return kind.getMethod("parse", CharSequence.class).invoke(null, text);
    }

    private Object items(List<Object> json, Type type, Class<?> kind) throws ReflectiveOperationException {
        if (kind.isArray()) {
            Object array = Array.newInstance(kind.getComponentType(), json.size());
            for (int at = 0; at < json.size(); at++) Array.set(array, at, convert(json.get(at), kind.getComponentType()));
            return array;
        }
        List<Collection<Object>> empty = List.of(new ArrayList<>(), new LinkedHashSet<>(), new LinkedList<>(), new TreeSet<>());
        for (Collection<Object> items : empty) {
            if (!kind.isInstance(items)) continue;
            for (Object item : json) items.add(convert(item, argument(type, 0)));
            return items;
        }
        throw misfit(kind);
    }

    private Object fields(Map<String, Object> json, Type type, Class<?> kind) throws ReflectiveOperationException {
        for (Map<Object, Object> map : List.<Map<Object, Object>>of(new LinkedHashMap<>(), new TreeMap<>())) {
            if (!kind.isInstance(map)) continue;
            Type keys = argument(type, 0);
            for (Map.Entry<String, Object> entry : json.entrySet()) {
                Object key = NUMBERS.contains(keys) ? new BigDecimal(entry.getKey()) : entry.getKey();
                map.put(convert(key, keys), convert(entry.getValue(), argument(type, 1)));
            }
            return map;
        }
        if (kind.getClassLoader() == null) throw misfit(kind);
        Map<String, Object> named = new HashMap<>();
        for (String key : json.keySet()) named.put(plainName(key), json.get(key));
        Object made = constructed(kind, named);
        for (Field field : Results.fieldsOf(kind)) {
            String name = plainName(field.getName());
            if (named.containsKey(name)) field.set(made, convert(named.remove(name), field.getGenericType()));
        }
        if (!named.isEmpty()) throw new Unusable(kind.getSimpleName() + " has no field " + named.keySet());
        return made;
    }

    /** By the constructor that takes the most of these, which it removes. */
    private Object constructed(Class<?> kind, Map<String, Object> named) throws ReflectiveOperationException {
        Constructor<?> best = null;
        for (Constructor<?> each : kind.getDeclaredConstructors()) {
            boolean fits = best == null || each.getParameterCount() > best.getParameterCount();
            for (Parameter parameter : each.getParameters()) fits &= named.containsKey(plainName(parameter.getName()));
            if (fits) best = each;
        }
        if (best == null) throw new Unusable(kind.getSimpleName() + " has no constructor for " + named.keySet());
        List<Object> values = new ArrayList<>();
        for (Parameter each : best.getParameters()) {
            values.add(convert(named.remove(plainName(each.getName())), each.getParameterizedType()));
        }
        best.setAccessible(true);
        return best.newInstance(values.toArray());
    }

    private static Unusable misfit(Class<?> kind) {
        return new Unusable("a value is no " + kind.getSimpleName());
    }
}
