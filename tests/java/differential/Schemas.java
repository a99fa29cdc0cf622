package differential;

import static differential.Json.object;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.iceberg.SchemaParser;

/** Makes schemas, and changes them as engines do. */
final class Schemas {
    /** A type, with defaults that suit it and others that are close to doing so. */
    private record Primitive(String name, List<Object> defaults, List<Object> nearMisses) {
        Primitive(String name) {
            this(name, List.of(), List.of("", 0));
        }
    }

    private static final String UUID = "f79c3e09-677c-4bbd-a479-3f349cb785e7";
    private static final String NOON = "2024-02-29T12:00";

    private static final List<Primitive> OLD_TYPES = List.of(
            new Primitive("boolean", List.of(true, false), List.of(1, "true")),
            new Primitive("int", List.of(0, -7, Integer.MAX_VALUE), List.of(1L << 31, 1.0, "1")),
            new Primitive("long", List.of(3, Long.MIN_VALUE), List.of(0.5, "3")),
            new Primitive("float", List.of(1.0, -0.1, 3e38), List.of(1, "NaN", 1e39)),
            new Primitive("double", List.of(0.0, 0.1, -1e300), List.of(2, "Infinity")),
            new Primitive("decimal(9, 2)", List.of("14.20", "-0.01", "+1.50", "1E-2"),
                          List.of("14.2", 14.25, "1.2.3", "", "123456789.00")),
            new Primitive("decimal(38,0)", List.of("7", "007"), List.of("7.0", "7.", "2E+1")),
            new Primitive("date", List.of("2024-02-29", "0001-01-01"),
                          List.of("2023-02-29", "2024-2-9", 19782, "+12024-01-01")),
            new Primitive("time", List.of("22:31:08.123456", "00:00", "23:59:59"),
                          List.of("24:00", "1:00", "12:00:00.", "12:00:00.123456789")),
            new Primitive("timestamp", List.of(NOON, NOON + ":01.5"),
                          List.of(NOON + "Z", "2024-02-29 12:00", "2024-02-29t12:00")),
            new Primitive("timestamptz", List.of(NOON + ":00+00:00", NOON + "Z"),
                          List.of(NOON, NOON + "+01:00", NOON + "-00:00", NOON + "+00")),
            new Primitive("string", List.of("", "\u00e9\ud83e\uddca \"q\""), List.of(5, true)),
            new Primitive("uuid", List.of(UUID, UUID.toUpperCase(Locale.ROOT)),
                          List.of(UUID.replace("-", ""), UUID.replace('f', 'g'))),
            new Primitive("fixed[2]", List.of("00ff", "0A0B"), List.of("00", "zzzz")),
            new Primitive("binary", List.of("", "c0FFee"), List.of("abc", "0x00")));

    private static final List<Primitive> V3_TYPES = List.of(
            new Primitive("timestamp_ns", List.of(NOON + ":00.123456789", "1700-01-01T00:00"),
                          List.of("2263-01-01T00:00", "2262-04-11T23:47", NOON + "Z")),
            new Primitive("timestamptz_ns", List.of(NOON + ":00.000000001+00:00"),
                          List.of(NOON, "1677-09-21T00:00Z", "1677-09-21T00:13Z")),
            new Primitive("unknown"), new Primitive("variant"), new Primitive("geometry"),
            new Primitive("geometry(srid:3857)"), new Primitive("geometry(OGC:CRS84)"),
            new Primitive("geography"), new Primitive("geography(srid:4269, karney)"),
            new Primitive("geography(OGC:CRS84,spherical)"));

    private static final List<String> ODD_TYPES = List.of(
            "STRING", "Decimal( 9 , 2 )", "fixed[ 4 ]", "decimal(39, 0)", "decimal(0, 0)",
            "decimal(2, 5)", "decimal(9, -1)", "decimal(+9, 2)", "decimal(9)", "decimal",
            "fixed[0]", "fixed[-1]", "fixed", "integer", "struct", " int", "", "geometry()",
            "GEOMETRY (a, b)", "geography(a, flat)", "geography(a, VINCENTY)", "geography(a,)");

    private static final Map<String, String> PROMOTIONS =
            Map.of("int", "long", "float", "double", "decimal(9, 2)", "decimal(18, 2)", "date",
                   "timestamp", "unknown", "string");

    /** Few names, so that columns and partition fields often want the same one. */
    static final List<String> NAMES =
            List.of("a", "b", "c", "A", "ts", "id", "a.b", "element", "value", "p", "\u00fc x");

    private final Dice dice;
    private final int formatVersion;
    private int lastId;

    Schemas(Dice dice, int formatVersion, int lastId) {
        this.dice = dice;
        this.formatVersion = formatVersion;
        this.lastId = lastId;
    }

    /** The schema as Java would send it back. */
    static ObjectNode respell(JsonNode schema) {
        return Json.parse(SchemaParser.toJson(SchemaParser.fromJson(schema)));
    }

    ObjectNode fresh() {
        return identify(struct(0).put("schema-id", dice.between(0, 9)));
    }

    ObjectNode evolve(JsonNode base) {
        ObjectNode schema = base.deepCopy();
        List<ObjectNode> structs =
                Json.objects(schema).stream().filter(type -> type.has("fields")).toList();
        ArrayNode fields = (ArrayNode) dice.among(structs).get("fields");

        if (fields.isEmpty() || (fields.size() < 8 && dice.chance(0.5)))
            fields.add(field(1));
        else
            alter(fields, dice.between(0, fields.size() - 1));
        schema.put("schema-id", dice.between(0, 9));
        return dice.flaw() ? schema : identify(schema);
    }

    private void alter(ArrayNode fields, int position) {
        ObjectNode field = (ObjectNode) fields.get(position);

        switch (dice.between(1, 8)) {
            case 1: fields.remove(position); break;
            case 2: fields.insert(0, fields.remove(position)); break;
            case 3: field.put("name", name()); break;
            case 4: field.put("doc", dice.oneOf("", "\ud83e\uddca")); break;
            case 5: field.put("required", !field.get("required").asBoolean()); break;
            case 6: setType(field, 2); break;
            default: promote(field); break;
        }
    }

    private void promote(ObjectNode field) {
        String wider = PROMOTIONS.get(field.get("type").asText());

        if (wider != null)
            field.put("type", wider).remove(List.of("initial-default", "write-default"));
    }

    private ObjectNode identify(ObjectNode schema) {
        boolean careless = dice.flaw();
        List<Integer> candidates = Column.allOf(schema)
                                           .stream()
                                           .filter(column -> careless || column.canIdentify())
                                           .map(Column::id)
                                           .toList();

        schema.remove("identifier-field-ids");
        if (!candidates.isEmpty() && (careless || dice.chance(0.25)))
            schema.set("identifier-field-ids",
                       Json.of(dice.several(0, 2, () -> dice.among(candidates))));
        return schema;
    }

    private String name() {
        return dice.chance(0.15) || dice.flaw() ? dice.among(NAMES) : "c" + dice.between(0, 999);
    }

    private int id() {
        if (dice.rareFlaw())
            return dice.oneOf(lastId, 0, -3, Integer.MAX_VALUE - 199);
        lastId += dice.oneOf(1, 1, 1, 4);
        return lastId;
    }

    private ObjectNode struct(int depth) {
        List<ObjectNode> fields =
                dice.several(dice.chance(0.03) ? 0 : 1, depth == 0 ? 5 : 2, () -> field(depth));

        return object("type", "struct", "fields", fields);
    }

    private ObjectNode field(int depth) {
        ObjectNode field = object("id", id(), "name", name(), "doc", dice.maybe(0.1, "a note"));

        setType(field, depth);
        return field;
    }

    private void setType(ObjectNode field, int depth) {
        field.remove(List.of("initial-default", "write-default"));
        field.set("type", type(depth));
        field.put("required", required(field.get("type")));
        if (formatVersion >= 3 || dice.flaw())
            addDefault(field, "initial-default");
        addDefault(field, "write-default");
    }

    private void addDefault(ObjectNode field, String member) {
        Primitive type = Stream.concat(OLD_TYPES.stream(), V3_TYPES.stream())
                                 .filter(known -> known.name().equals(field.get("type").asText()))
                                 .findFirst()
                                 .orElse(new Primitive("any other"));

        if (dice.flaw())
            field.set(member, Json.of(dice.among(type.nearMisses())));
        else if (!type.defaults().isEmpty() && dice.chance(0.2))
            field.set(member, Json.of(dice.among(type.defaults())));
    }

    private boolean required(JsonNode type) {
        return dice.chance(0.4) && (!type.asText().equals("unknown") || dice.flaw());
    }

    private JsonNode type(int depth) {
        if (depth < 3 && dice.chance(0.2))
            return nested(depth + 1);
        if (dice.flaw())
            return Json.of(dice.among(ODD_TYPES));
        boolean isNew = formatVersion >= 3 ? dice.chance(0.3) : dice.flaw();

        return Json.of(dice.among(isNew ? V3_TYPES : OLD_TYPES).name());
    }

    private ObjectNode nested(int depth) {
        if (dice.chance(0.4))
            return struct(depth);
        JsonNode inner = type(depth);

        if (dice.chance(0.5))
            return object("type", "list", "element-id", id(), "element", inner, "element-required",
                          required(inner));
        return object("type", "map", "key-id", id(), "key", type(depth), "value-id", id(), "value",
                      inner, "value-required", required(inner));
    }
}
