package likewise;

import java.time.ZoneId;

/** What the project's classes call in place of the JDK's static methods of the same class, name and signature. */
public final class Frozen {
    private static final long NOW = Long.parseLong(java.lang.System.getenv("LIKEWISE_NOW"));
    private static final java.util.Random RANDOM = new java.util.Random();

    /** Back to where every case starts. */
    static void reset() {
        RANDOM.setSeed(Long.parseLong(java.lang.System.getenv("LIKEWISE_SEED")));
    }

    static final class Exit extends Error {
        Exit(int code) {
            super("exit code " + code);
        }
    }

    public static final class System {
        public static long currentTimeMillis() { return NOW * 1000; }
        public static void exit(int code) { throw new Exit(code); }
    }

    public static final class Math {
        public static double random() { return RANDOM.nextDouble(); }
    }

    public static final class UUID {
        public static java.util.UUID randomUUID() {
            return new java.util.UUID(RANDOM.nextLong() & ~0xf000L | 0x4000L, RANDOM.nextLong() >>> 2 | 1L << 63);
        }
    }

    public static final class Calendar {
        public static java.util.Calendar getInstance() {
            return new java.util.Calendar.Builder().setInstant(NOW * 1000).build();
        }
    }

    public static final class Clock {
        public static java.time.Clock system(ZoneId zone) { return java.time.Clock.fixed(Instant.now(), zone); }
        public static java.time.Clock systemUTC() { return system(java.time.ZoneOffset.UTC); }
        public static java.time.Clock systemDefaultZone() { return system(ZoneId.systemDefault()); }
    }

    public static final class Instant {
        public static java.time.Instant now() { return java.time.Instant.ofEpochSecond(NOW); }
    }

    public static final class LocalDate {
        public static java.time.LocalDate now() { return now(ZoneId.systemDefault()); }
        public static java.time.LocalDate now(ZoneId zone) { return java.time.LocalDate.now(Clock.system(zone)); }
    }

    public static final class LocalTime {
        public static java.time.LocalTime now() { return now(ZoneId.systemDefault()); }
        public static java.time.LocalTime now(ZoneId zone) { return java.time.LocalTime.now(Clock.system(zone)); }
    }

    public static final class LocalDateTime {
        public static java.time.LocalDateTime now() { return now(ZoneId.systemDefault()); }
        public static java.time.LocalDateTime now(ZoneId zone) { return java.time.LocalDateTime.now(Clock.system(zone)); }
    }

    public static final class OffsetDateTime {
        public static java.time.OffsetDateTime now() { return now(ZoneId.systemDefault()); }
        public static java.time.OffsetDateTime now(ZoneId zone) { return java.time.OffsetDateTime.now(Clock.system(zone)); }
    }

    public static final class ZonedDateTime {
        public static java.time.ZonedDateTime now() { return now(ZoneId.systemDefault()); }
        public static java.time.ZonedDateTime now(ZoneId zone) { return java.time.ZonedDateTime.now(Clock.system(zone)); }
    }

    public static final class Year {
        public static java.time.Year now() { return now(ZoneId.systemDefault()); }
        public static java.time.Year now(ZoneId zone) { return java.time.Year.now(Clock.system(zone)); }
    }

    public static final class YearMonth {
        public static java.time.YearMonth now() { return now(ZoneId.systemDefault()); }
        public static java.time.YearMonth now(ZoneId zone) { return java.time.YearMonth.now(Clock.system(zone)); }
    }
}
