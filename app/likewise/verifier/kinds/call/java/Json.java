package likewise;

import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Reads the JSON that Likewise wrote, which is valid. Every number is a BigDecimal. */
final class Json {
    private final String text;
    private int at;

    private Json(String text) {
        this.text = text;
    }

    @SuppressWarnings("unchecked")
    static Map<String, Object> parse(String text) {
        return (Map<String, Object>) new Json(text).value();
    }

    static String quote(String text) {
        StringBuilder out = new StringBuilder("\"");
        for (char each : text.toCharArray()) {
            if (each < ' ' || each > '~' || each == '"' || each == '\\') {
                out.append("\\u").append(Integer.toHexString(0x10000 | each), 1, 5);
            } else {
                out.append(each);
            }
        }
        return out.append('"').toString();
    }

    private char next() {
        while (" \t\r\n,:".indexOf(text.charAt(at)) >= 0) at++;
        return text.charAt(at);
    }

    private Object value() {
        char first = next();
        if (first == '"') return string();
        if (first == '{') {
            Map<String, Object> fields = new LinkedHashMap<>();
            for (at++; next() != '}'; ) fields.put(string(), value());
            at++;
            return fields;
        }
        if (first == '[') {
            List<Object> items = new ArrayList<>();
            for (at++; next() != ']'; ) items.add(value());
            at++;
            return items;
        }
        int start = at;
        while (" \t\r\n,]}".indexOf(text.charAt(at)) < 0) at++;
        if (first == 'n') return null;
        if (first == 't' || first == 'f') return first == 't';
        return new BigDecimal(text.substring(start, at));
    }

    private String string() {
        StringBuilder out = new StringBuilder();
        for (at++; text.charAt(at) != '"'; at++) {
            char each = text.charAt(at);
            if (each == '\\' && text.charAt(++at) == 'u') {
                each = (char) Integer.parseInt(text.substring(at + 1, at + 5), 16);
                at += 4;
            } else if (each == '\\') {
                each = "\"\\/\b\f\n\r\t".charAt("\"\\/bfnrt".indexOf(text.charAt(at)));
            }
            out.append(each);
        }
        at++;
        return out.toString();
    }
}
