package differential;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** A field at any depth. Its type is a lower-case keyword, such as "decimal" or "list". */
record Column(int id, String name, String type, boolean inCollection, boolean alwaysPresent) {
    static List<Column> allOf(JsonNode schema) {
        List<Column> columns = new ArrayList<>();

        new Column(0, "", "struct", false, true).addChildren(schema, columns);
        return columns;
    }

    private static String keyword(JsonNode type) {
        String text = (type.isObject() ? type.path("type") : type).asText();

        return text.toLowerCase(Locale.ROOT).replaceFirst("[ (\\[].*", "");
    }

    boolean is(String typePattern) {
        return type.matches(typePattern);
    }

    boolean canIdentify() {
        return alwaysPresent && !is("float|double|variant|struct|list|map");
    }

    private void addChildren(JsonNode type, List<Column> columns) {
        for (JsonNode field : type.path("fields")) {
            boolean present = alwaysPresent && field.path("required").asBoolean();
            Column child = new Column(field.path("id").asInt(), below(field.path("name").asText()),
                                      keyword(field.path("type")), inCollection, present);

            columns.add(child);
            child.addChildren(field.path("type"), columns);
        }
        for (String part : List.of("element", "key", "value")) {
            if (!type.has(part))
                continue;
            Column child = new Column(type.path(part + "-id").asInt(), below(part),
                                      keyword(type.get(part)), true, false);

            columns.add(child);
            child.addChildren(type.get(part), columns);
        }
    }

    private String below(String child) {
        return name.isEmpty() ? child : name + "." + child;
    }
}
