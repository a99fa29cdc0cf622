package differential;

import static differential.Json.object;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.ArrayList;
import java.util.List;

/** Makes partition specs and sort orders for one schema. */
final class Layouts {
    private static final List<String> ANY_TRANSFORM =
            List.of("identity", "bucket[4]", "truncate[2]", "year", "month", "day", "hour", "void",
                    "IDENTITY", "Bucket[04]", "bucket[0]", "bucket[-1]", "bucket[+4]", "bucket[x]",
                    "bucket", "truncate[0]", "truncate[3000000000]", "day[1]", "zorder", "");

    private final Dice dice;
    private final List<Column> columns;
    private final List<Column> suitable;

    Layouts(Dice dice, JsonNode schema) {
        this.dice = dice;
        columns = Column.allOf(schema);
        suitable = columns.stream()
                           .filter(column -> !column.inCollection())
                           .filter(column -> !column.is("struct|list|map|variant|geo.*"))
                           .toList();
    }

    ObjectNode spec(int firstFieldId) {
        List<ObjectNode> fields = new ArrayList<>();
        boolean numbered = dice.chance(0.9);

        for (Column source : sources()) {
            String transform = transform(source);
            int id = dice.flaw() ? dice.oneOf(1000, 1001, 7, -1) : firstFieldId + fields.size();

            fields.add(object("name", name(source, transform), "source-id", source.id(),
                              "transform", transform, "field-id", numbered ? id : null));
        }
        return object("spec-id", dice.between(0, 9), "fields", fields);
    }

    ObjectNode order() {
        List<ObjectNode> fields = new ArrayList<>();

        for (Column source : sources()) {
            fields.add(object("source-id", source.id(), "transform", transform(source), "direction",
                              dice.flaw() ? dice.oneOf("ASC", "up") : dice.oneOf("asc", "desc"),
                              "null-order",
                              dice.flaw() ? dice.oneOf("Nulls-Last", "nulls_first")
                                          : dice.oneOf("nulls-first", "nulls-last")));
        }
        boolean zero = fields.isEmpty() != dice.flaw();

        return object("order-id", zero ? 0 : dice.between(1, 9), "fields", fields);
    }

    private List<Column> sources() {
        return dice.several(0, suitable.isEmpty() ? 0 : Math.min(3, suitable.size()), this::source);
    }

    private Column source() {
        if (!dice.flaw())
            return dice.among(suitable);
        return dice.chance(0.7) ? dice.among(columns)
                                : new Column(9999, "gone", "int", false, true);
    }

    private String name(Column source, String transform) {
        if (dice.flaw())
            return dice.oneOf("", dice.among(columns).name(), dice.among(Schemas.NAMES));
        if (transform.equals("identity"))
            return source.name();
        return dice.chance(0.1) ? dice.among(Schemas.NAMES) : "p" + dice.between(0, 99);
    }

    private String transform(Column source) {
        if (dice.likelyFlaw())
            return dice.among(ANY_TRANSFORM);
        List<String> choices = new ArrayList<>(List.of("identity", "void"));

        if (!source.is("boolean|float|double|unknown"))
            choices.add("bucket[" + dice.oneOf(1, 16) + "]");
        if (source.is("int|long|decimal|string|binary"))
            choices.add("truncate[10]");
        if (source.is("date|timestamp.*"))
            choices.addAll(List.of("year", "month", "day"));
        if (source.is("timestamp.*"))
            choices.add("hour");
        return dice.among(choices);
    }
}
