package likewise;

import java.io.*;
import java.lang.invoke.MethodType;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.*;

/** Loads the project's classes with the clock frozen. A new loader has every static field as it was at the start. */
final class ProjectLoader extends ClassLoader {
    private static final Map<String, byte[]> FILES = new HashMap<>();
    private static final Set<String> SETTLED = Set.of(
        "java.lang.String", "java.lang.Integer", "java.lang.Long", "java.lang.Double", "java.lang.Boolean",
        "java.lang.Character", "java.math.BigDecimal", "java.math.BigInteger", "java.math.MathContext",
        "java.math.RoundingMode", "java.util.regex.Pattern", "java.util.Locale", "java.nio.charset.Charset",
        "java.util.logging.Logger", "org.slf4j.Logger");
    // By a constant's tag, the bytes that follow it.
    private static final int[] SIZES = {0, 0, 0, 4, 4, 8, 8, 2, 2, 4, 4, 4, 4, 0, 0, 3, 2, 4, 4, 2, 2};

    private final String folder;
    private final List<Class<?>> unexamined = new ArrayList<>();

    ProjectLoader(String folder) {
        super(ProjectLoader.class.getClassLoader());
        this.folder = folder;
    }

    /** The project's own come first, so that a jar of its earlier build cannot answer for them. */
    @Override
    protected synchronized Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
        Class<?> known = findLoadedClass(name);
        if (known != null) return known;
        if (!FILES.containsKey(name)) {
            try (InputStream file = new FileInputStream(folder + "/" + name.replace('.', '/') + ".class")) {
                FILES.put(name, withFrozenClock(file.readAllBytes()));
            } catch (IOException absent) {
                FILES.put(name, null);
            }
        }
        byte[] code = FILES.get(name);
        if (code == null) return getParent().loadClass(name);
        Class<?> loaded = defineClass(name, code, 0, code.length);
        unexamined.add(loaded);
        return loaded;
    }

    /** Whether a class that was loaded has a static field, or an enum a field, that a call could have changed. */
    boolean mayHoldState() {
        while (!unexamined.isEmpty()) {
            Class<?> kind = unexamined.remove(unexamined.size() - 1);
            for (Field field : kind.getDeclaredFields()) {
                boolean outlivesCall = Modifier.isStatic(field.getModifiers()) || Enum.class.isAssignableFrom(kind);
                Class<?> type = field.getType();
                boolean isSettled = type.isPrimitive() || type.isEnum() || SETTLED.contains(type.getName())
                    || type.getName().startsWith("java.time.");
                if (outlivesCall && !field.isSynthetic() && !(isSettled && Modifier.isFinal(field.getModifiers()))) {
                    return true;
                }
            }
        }
        return false;
    }

    /** Points each reference to a method that Frozen has at Frozen. Only the class file's constants change. */
    private static byte[] withFrozenClock(byte[] code) throws IOException {
        ByteBuffer file = ByteBuffer.wrap(code);
        int count = file.getChar(8);
        int[] starts = new int[count];
        int end = 10;
        for (int index = 1; index < count; index++) {
            int tag = code[end];
            starts[index] = end + 1;
            end += 1 + (tag == 1 ? 2 + file.getChar(end + 1) : SIZES[tag]);
            if (tag == 5 || tag == 6) index++;
        }
        ByteArrayOutputStream added = new ByteArrayOutputStream();
        DataOutputStream constants = new DataOutputStream(added);
        for (int start : starts) {
            if (start == 0 || code[start - 1] != 10) continue;
            int member = starts[file.getChar(start + 2)];
            String owner = utf8(file, starts[file.getChar(starts[file.getChar(start)])]);
            String name = utf8(file, starts[file.getChar(member)]);
            String frozen = frozenClass(owner, name, utf8(file, starts[file.getChar(member + 2)]));
            if (frozen == null) continue;
            constants.writeByte(1);
            constants.writeUTF(frozen);
            constants.writeByte(7);
            constants.writeChar(count);
            file.putChar(start, (char) (count + 1));
            count += 2;
        }
        file.putChar(8, (char) count);
        ByteBuffer changed = ByteBuffer.allocate(code.length + added.size());
        return changed.put(code, 0, end).put(added.toByteArray()).put(code, end, code.length - end).array();
    }

    private static String utf8(ByteBuffer file, int start) {
        return new String(file.array(), start + 2, file.getChar(start), StandardCharsets.UTF_8);
    }

    private static String frozenClass(String owner, String name, String signature) {
        for (Class<?> kind : Frozen.class.getClasses()) {
            if (!owner.startsWith("java/") || !owner.endsWith("/" + kind.getSimpleName())) continue;
            for (Method method : kind.getDeclaredMethods()) {
                MethodType type = MethodType.methodType(method.getReturnType(), method.getParameterTypes());
                if (method.getName().equals(name) && type.toMethodDescriptorString().equals(signature)) {
                    return kind.getName().replace('.', '/');
                }
            }
        }
        return null;
    }
}
