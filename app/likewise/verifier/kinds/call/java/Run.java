package likewise;

import java.io.*;
import java.lang.reflect.*;
import java.nio.charset.StandardCharsets;
import java.util.*;

/** Answers cases by calling a Java method. Its arguments are the classes' folder, the class and the options. */
@SuppressWarnings("unchecked")
public final class Run {
    private static Map<String, Object> options;
    private static Results results;

    public static void main(String[] words) throws Exception {
        options = Json.parse(words[2]);
        results = new Results((String) options.get("dates"));
        BufferedReader cases = new BufferedReader(new FileReader("/dev/fd/3"));
        OutputStream answers = new FileOutputStream("/dev/fd/4");
        Frozen.reset();
        ProjectLoader loader = new ProjectLoader(words[0]);
        // Before the first case, so that code that does not load is never taken for a refusal.
        Class.forName(words[1], true, loader);
        for (String line; (line = cases.readLine()) != null; ) {
            Map<String, Object> asked = Json.parse(line);
            String fields;
            try {
                if (loader.mayHoldState()) loader = new ProjectLoader(words[0]);
                Frozen.reset();
                Thread.currentThread().setContextClassLoader(loader);
                fields = answer(loader, words[1], asked.get("input"));
            } catch (Exception | LinkageError error) {
                fields = "\"fault\":" + Json.quote(error instanceof Unusable ? error.getMessage() : error.toString());
            }
            String reply = "{\"id\":" + Json.quote((String) asked.get("id")) + "," + fields + "}\n";
            answers.write(reply.getBytes(StandardCharsets.US_ASCII));
        }
        Runtime.getRuntime().halt(0);
    }

    private static String answer(ClassLoader loader, String className, Object input) throws Exception {
        if (!(input instanceof Map)) throw new Unusable("An input is {\"args\": [...]}, or an object of named arguments.");
        Map<String, Object> given = (Map<String, Object>) input;
        Object name = options.get("function").equals("*") ? given.remove("call") : options.get("function");
        if (!(name instanceof String)) throw new Unusable("With `*` for a function, an input names one: {\"call\": \"name\"}.");
        Class<?> owner = loader.loadClass(className);
        Binding bound = Binding.best(owner, (String) name, given);
        String before = results.text(bound.input, 0);
        String output = null;
        Map<String, Object> error = null;
        try {
            output = results.text(bound.invoke(owner), 0);
        } catch (InvocationTargetException thrown) {
            error = errorOf(thrown.getCause(), loader);
        } catch (Unusable unusable) {
            throw unusable;
        } catch (RuntimeException fromStream) {
            error = errorOf(fromStream, loader);
        }
        String after = results.text(bound.input, 0);
        if (!after.equals(before)) {
            String outcome = error == null ? "\"returned\":" + output : "\"raised\":" + results.text(error.get("kind"), 0);
            return "\"output\":{" + outcome + ",\"changed_args\":" + after + "}";
        }
        return error == null ? "\"output\":" + output : "\"error\":" + results.text(error, 0);
    }

    /** See error_kinds.py. */
    private static Map<String, Object> errorOf(Throwable error, ClassLoader loader) {
        List<String> names = new ArrayList<>();
        for (Class<?> kind = error.getClass(); kind != null; kind = kind.getSuperclass()) names.add(kind.getSimpleName());
        if (!Collections.disjoint(names, (List<String>) options.get("faults"))) throw new Unusable(error.toString());
        String message = Objects.toString(error.getMessage(), "");
        String name = names.get(0);
        boolean thrown = error instanceof Frozen.Exit || wasThrown(error, message, loader);
        String kind = ((Map<String, String>) options.get("families")).getOrDefault(name, name);
        if (error instanceof Frozen.Exit) kind = "exit";
        if (!thrown && ((List<String>) options.get("crashes")).contains(name)) {
            kind = ((String) options.get("crash")).replace("%s", name);
        }
        List<List<String>> own = (List<List<String>>) options.get("errors");
        List<String> mapped = new ArrayList<>();
        for (List<String> pair : own) if (message.startsWith(pair.get(0))) mapped.add(pair.get(1));
        for (String each : names) for (List<String> pair : own) if (pair.get(0).equals(each)) mapped.add(pair.get(1));
        mapped.add(kind);
        return Map.of("kind", mapped.get(0), "message", message.substring(0, Math.min(message.length(), 2000)), "thrown", thrown);
    }

    /** Whether a `throw` in the project's own code made the error. What the JVM throws is known by its words. */
    private static boolean wasThrown(Throwable error, String message, ClassLoader loader) {
        if (error instanceof VirtualMachineError || error.getStackTrace().length == 0) return false;
        if (error instanceof NullPointerException && (message.isEmpty() || message.startsWith("Cannot "))) return false;
        if (message.matches("/ by zero|Index \\S+ out of bounds.*|.* cannot be cast to .*|-\\d+")) return false;
        StackTraceElement top = error.getStackTrace()[0];
        try {
            return top.getMethodName().equals("requireNonNull") || loader.loadClass(top.getClassName()).getClassLoader() == loader;
        } catch (ClassNotFoundException hidden) {
            return false;
        }
    }
}
