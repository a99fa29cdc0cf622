package differential;

import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.List;

/** Makes properties, most of which mean something to a catalog. */
final class Properties {
    private record Property(String key, List<String> values, List<String> oddValues) {
        Property(String key, String value) {
            this(key, List.of(value), List.of(""));
        }
    }

    private static final List<String> ODD_NUMBERS =
            List.of("0", "-1", "+2", "03", " 3", "2.0", "many", "", "3000000000");
    private static final Property CODEC =
            new Property("write.metadata.compression-codec", List.of("gzip", "none", "GZIP"),
                         List.of("zstd", ""));
    private static final Property OWNER =
            new Property("owner", List.of("ann", "b\u00f6b\n"), List.of(""));

    private static final List<Property> OF_TABLES =
            List.of(CODEC, OWNER,
                    new Property("write.metadata.previous-versions-max", List.of("1", "3", "8"),
                                 ODD_NUMBERS),
                    new Property("write.metadata.delete-after-commit.enabled", "true"),
                    new Property("commit.retry.num-retries", List.of("0", "9"), ODD_NUMBERS),
                    new Property("commit.retry.total-timeout-ms", List.of("1000"), ODD_NUMBERS),
                    new Property("write.parquet.compression-codec", "snappy"),
                    new Property("uuid", Commit.OTHER_UUID), new Property("snapshot-count", "3"),
                    new Property("created-at", "long ago"), new Property("", "nameless"));

    /** Whether these are checked depends on the kind, the schema and the format version. */
    private static final List<Property> DOUBTFUL =
            List.of(new Property("write.metadata.metrics.column.a", "full"),
                    new Property("write.metadata.metrics.column.a.b", "truncate(4)"),
                    new Property("write.metadata.metrics.default", "sometimes"),
                    new Property("encryption.key-id", "k"),
                    new Property("encryption.data-key-length", "16"),
                    new Property("write.metadata.previous-versions-max", "many"),
                    new Property("format-version", "3"));

    private static final List<Property> OF_VIEWS = List.of(
            CODEC, OWNER,
            new Property("version.history.num-entries", List.of("1", "2", "5"), ODD_NUMBERS),
            new Property("replace.drop-dialect.allowed", List.of("true", "TRUE", "false"),
                         List.of("yes")));

    private final Dice dice;
    private final List<Property> usual;

    Properties(Dice dice, Kind kind) {
        this.dice = dice;
        usual = kind == Kind.TABLE ? OF_TABLES : OF_VIEWS;
    }

    ObjectNode some() {
        ObjectNode properties = Json.object();

        for (Property property :
             dice.several(0, 3, () -> dice.among(dice.flaw() ? DOUBTFUL : usual)))
            properties.put(property.key(),
                           dice.among(dice.flaw() ? property.oddValues() : property.values()));
        return properties;
    }
}
