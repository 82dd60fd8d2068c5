package likewise;

import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.time.*;
import java.time.format.DateTimeFormatter;
import java.time.temporal.TemporalAccessor;
import java.util.*;
import java.util.stream.BaseStream;

/** Java's values as JSON. What cannot be seen whole is refused, never cut down. */
final class Results implements Comparator<String> {
    private static final int DEEPEST = 90;
    private static final int MOST_ITEMS = 1_000_000;
    private final String dates;

    Results(String dates) {
        this.dates = dates;
    }

    String text(Object value, int depth) throws ReflectiveOperationException {
        if (value instanceof Double || value instanceof Float) {
            boolean isFinite = Double.isFinite(((Number) value).doubleValue());
            return isFinite ? value.toString() : "{\"$float\":\"" + value + "\"}";
        }
        boolean isBuiltIn = value == null || value.getClass().getClassLoader() == null;
        if (value == null || value instanceof Boolean || value instanceof Number && isBuiltIn) return String.valueOf(value);
        if (value instanceof Enum) return Json.quote(((Enum<?>) value).name());
        if (value instanceof byte[]) return "{\"$bytes\":\"" + Base64.getEncoder().encodeToString((byte[]) value) + "\"}";
        if (value instanceof Duration) {
            Duration span = (Duration) value;
            return BigDecimal.valueOf(span.getNano(), 9).add(BigDecimal.valueOf(span.getSeconds())).toPlainString();
        }
        if (value instanceof Date) value = Instant.ofEpochMilli(((Date) value).getTime());
        if (value instanceof GregorianCalendar) value = ((GregorianCalendar) value).toZonedDateTime();
        if (value instanceof TemporalAccessor) return Json.quote(moment(value));
        if (value instanceof CharSequence || value instanceof Character || value instanceof UUID
            || value instanceof Period || value instanceof Locale || value instanceof Currency
            || value instanceof java.nio.file.Path || value instanceof java.net.URI) {
            return Json.quote(value.toString());
        }
        if (++depth > DEEPEST) throw new Unusable("The result holds itself, or is nested more than " + DEEPEST + " deep.");
        if (value instanceof Optional) return text(((Optional<?>) value).orElse(null), depth);
        if (value instanceof Map.Entry) {
            value = Arrays.asList(((Map.Entry<?, ?>) value).getKey(), ((Map.Entry<?, ?>) value).getValue());
        }
        if (value instanceof Map) return object((Map<?, ?>) value, depth);
        if (value.getClass().isArray()) {
            List<Object> items = new ArrayList<>();
            for (int at = 0; at < Array.getLength(value); at++) items.add(Array.get(value, at));
            value = items;
        }
        if (value instanceof BaseStream) value = ((BaseStream<?, ?>) value).iterator();
        if (value instanceof Collection) return list(((Collection<?>) value).iterator(), value instanceof Set, depth);
        if (value instanceof Iterator) return list((Iterator<?>) value, false, depth);
        Map<String, Object> fields = new TreeMap<>();
        for (Field field : fieldsOf(value.getClass())) {
            fields.put(fields.containsKey(field.getName()) ? field.toString() : field.getName(), field.get(value));
        }
        return object(fields, depth);
    }

    /** A class of the JDK keeps its fields to itself, and a lambda's say nothing of what it does. */
    static List<Field> fieldsOf(Class<?> kind) {
        List<Field> fields = new ArrayList<>();
        for (Class<?> each = kind; each == kind || !Set.of("java.lang.Object", "java.lang.Record", "java.lang.Number").contains(each.getName()); each = each.getSuperclass()) {
            if (each.getName().startsWith("java") && each.getModule().isNamed() || each.isSynthetic()) {
                throw new Unusable("A " + kind.getName() + " cannot be compared. Call a method that returns plain data.");
            }
            for (Field field : each.getDeclaredFields()) {
                if (Modifier.isStatic(field.getModifiers()) || field.isSynthetic()) continue;
                field.setAccessible(true);
                fields.add(field);
            }
        }
        return fields;
    }

    private String list(Iterator<?> items, boolean isSet, int depth) throws ReflectiveOperationException {
        List<String> texts = new ArrayList<>();
        while (items.hasNext()) {
            texts.add(text(items.next(), depth));
            if (texts.size() > MOST_ITEMS) throw new Unusable("The result has more than " + MOST_ITEMS + " items.");
        }
        if (isSet) texts.sort(this);
        return "[" + String.join(",", texts) + "]";
    }

    private String object(Map<?, ?> fields, int depth) throws ReflectiveOperationException {
        List<String> texts = new ArrayList<>();
        for (Map.Entry<?, ?> entry : fields.entrySet()) {
            String key = text(entry.getKey(), depth);
            texts.add((key.startsWith("\"") ? key : Json.quote(key)) + ":" + text(entry.getValue(), depth));
        }
        Collections.sort(texts);
        return "{" + String.join(",", texts) + "}";
    }

    private String moment(Object value) {
        if (value instanceof Instant) value = ((Instant) value).atOffset(ZoneOffset.UTC);
        if (value instanceof ZonedDateTime) value = ((ZonedDateTime) value).toOffsetDateTime();
        if (value instanceof LocalTime) return time((LocalTime) value);
        if (value instanceof LocalDateTime) {
            LocalDateTime local = (LocalDateTime) value;
            if (dates.equals("exact")) return local.toLocalDate() + "T" + time(local.toLocalTime());
            value = local.atOffset(ZoneOffset.UTC);
        }
        if (!(value instanceof OffsetDateTime)) return value.toString();
        OffsetDateTime moment = (OffsetDateTime) value;
        if (dates.equals("instant")) moment = moment.withOffsetSameInstant(ZoneOffset.UTC);
        String text = moment.toLocalDate() + "T" + time(moment.toLocalTime()) + moment.getOffset();
        return dates.equals("exact") ? text : text.replace("T00:00:00Z", "");
    }

    private static String time(LocalTime time) {
        String fraction = time.getNano() == 0 ? "" : time.getNano() % 1000 == 0 ? ".SSSSSS" : ".SSSSSSSSS";
        return time.format(DateTimeFormatter.ofPattern("HH:mm:ss" + fraction));
    }

    /** The same in every language: numbers by value, then texts by code point, then the rest by their JSON. */
    @Override
    public int compare(String one, String other) {
        if (rank(one) != rank(other)) return rank(one) - rank(other);
        if (rank(one) == 0) return new BigDecimal(one).compareTo(new BigDecimal(other));
        return Arrays.compareUnsigned(bytes(one), bytes(other));
    }

    private static int rank(String json) {
        return "-0123456789".indexOf(json.charAt(0)) >= 0 ? 0 : json.startsWith("\"") ? 1 : 2;
    }

    private static byte[] bytes(String json) {
        String text = rank(json) == 1 ? (String) Json.parse("{\"\":" + json + "}").get("") : json;
        return text.getBytes(StandardCharsets.UTF_8);
    }
}
