package differential;

import java.util.Optional;
import java.util.regex.Pattern;

/**
 * The one kind of commit that bergd accepts on purpose and Java takes in no wording. There is no
 * metadata to compare, but Java must still read bergd's file.
 */
final class Acceptances {
    /** Java's builder holds a time transform to the type that its source had before the commit. */
    private static final Pattern VALID_PAIR =
            Pattern.compile("Invalid source type (timestamp\\w* for transform: hour"
                            + "|(date|timestamp\\w*) for transform: (year|month|day))$");

    private Acceptances() {}

    /** The name of the rule under which bergd accepted, if there is one. */
    static Optional<String> find(Trial trial) {
        return trial.bergd().isAccepted() && VALID_PAIR.matcher(trial.java().message()).find()
                ? Optional.of("Retyped time source")
                : Optional.empty();
    }
}
