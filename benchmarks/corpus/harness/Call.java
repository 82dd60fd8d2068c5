import java.io.*;
import java.lang.reflect.*;
import java.nio.charset.StandardCharsets;
import java.util.*;
import java.util.stream.*;

/** Usage: Call CLASS METHOD PARAMETER... The JDK has no JSON, so this reads and writes what the protocol needs. */
public class Call {
    public static void main(String[] args) throws Exception {
        Method method = Arrays.stream(Class.forName(args[0]).getMethods())
            .filter(each -> each.getName().equals(args[1])).findFirst().orElseThrow();
        BufferedReader lines = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line = lines.readLine(); line != null; line = lines.readLine()) {
            Map<?, ?> request = (Map<?, ?>) new Call(line).value();
            Map<String, Object> answer = new HashMap<>(Map.of("id", request.get("id")));
            try {
                Map<?, ?> input = (Map<?, ?>) request.get("input");
                answer.put("output", method.invoke(null, Arrays.stream(args).skip(2).map(input::get).toArray()));
            } catch (InvocationTargetException thrown) {
                Throwable cause = thrown.getCause();
                if (cause.getClass() == IllegalArgumentException.class) {
                    answer.put("error", Map.of("kind", "refused", "message", cause.getMessage()));
                } else {
                    answer.put("fault", cause.toString());
                }
            } catch (RuntimeException wrongType) {
                answer.put("fault", wrongType.toString());
            }
            System.out.println(json(answer));
        }
    }

    static String json(Object value) {
        if (value instanceof String text) {
            return text.chars().mapToObj(Call::escaped).collect(Collectors.joining("", "\"", "\""));
        }
        if (value instanceof List<?> items) {
            return items.stream().map(Call::json).collect(Collectors.joining(",", "[", "]"));
        }
        if (value instanceof Map<?, ?> fields) {
            return fields.entrySet().stream().map(field -> json(field.getKey()) + ":" + json(field.getValue()))
                .collect(Collectors.joining(",", "{", "}"));
        }
        return String.valueOf(value);
    }

    static String escaped(int unit) {
        boolean plain = unit >= ' ' && unit <= '~' && unit != '"' && unit != '\\';
        return plain ? Character.toString(unit) : "\\u" + HexFormat.of().toHexDigits((char) unit);
    }

    private final String text;
    private int at;

    Call(String text) {
        this.text = text;
    }

    /** Steps over separators too: the input is known to be valid. */
    private boolean takes(String word) {
        while (" ,:".indexOf(text.charAt(at)) >= 0) at++;
        if (!text.startsWith(word, at)) return false;
        at += word.length();
        return true;
    }

    private Object value() {
        if (takes("null")) return null;
        if (takes("true")) return true;
        if (takes("false")) return false;
        if (takes("\"")) return string();
        if (takes("[")) {
            List<Object> items = new ArrayList<>();
            while (!takes("]")) items.add(value());
            return items;
        }
        if (takes("{")) {
            Map<Object, Object> fields = new LinkedHashMap<>();
            while (!takes("}")) fields.put(value(), value());
            return fields;
        }
        int start = at;
        while ("+-.eE0123456789".indexOf(text.charAt(at)) >= 0) at++;
        String number = text.substring(start, at);
        if (number.matches("-?[0-9]{1,18}")) return Long.valueOf(number);
        return Double.valueOf(number);
    }

    private String string() {
        StringBuilder read = new StringBuilder();
        for (char unit = text.charAt(at++); unit != '"'; unit = text.charAt(at++)) {
            if (unit != '\\') {
                read.append(unit);
            } else if (text.charAt(at) == 'u') {
                read.append((char) HexFormat.fromHexDigits(text, at + 1, at + 5));
                at += 5;
            } else {
                read.append("\"\\/\b\f\n\r\t".charAt("\"\\/bfnrt".indexOf(text.charAt(at++))));
            }
        }
        return read.toString();
    }
}
