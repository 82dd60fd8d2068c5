package likewise;

/** The case is a fault, for this reason. */
final class Unusable extends RuntimeException {
    Unusable(String why) {
        super(why);
    }
}
