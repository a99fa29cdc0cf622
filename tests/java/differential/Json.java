package differential;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;

/** Short ways to build and walk JSON trees. */
final class Json {
    private static final ObjectMapper MAPPER = new ObjectMapper();

    private Json() {}

    /** Takes names and values in turn, and leaves out a member whose value is null. */
    static ObjectNode object(Object... members) {
        ObjectNode object = MAPPER.createObjectNode();

        for (int i = 0; i < members.length; i += 2) {
            if (members[i + 1] != null)
                object.set((String) members[i], of(members[i + 1]));
        }
        return object;
    }

    static ArrayNode array(Object... items) {
        return MAPPER.valueToTree(items);
    }

    static JsonNode of(Object value) {
        return MAPPER.valueToTree(value);
    }

    static ObjectNode parse(String text) {
        try {
            return MAPPER.readValue(text, ObjectNode.class);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** An array's items or an object's values, and nothing for any other node. */
    static Stream<JsonNode> children(JsonNode node) {
        return StreamSupport.stream(node.spliterator(), false);
    }

    /** Every object in the tree, outermost first. */
    static List<ObjectNode> objects(JsonNode tree) {
        List<ObjectNode> found = new ArrayList<>();

        if (tree instanceof ObjectNode object)
            found.add(object);
        tree.forEach(child -> found.addAll(objects(child)));
        return found;
    }

    static List<ObjectNode> objectsAmong(Stream<JsonNode> nodes) {
        return nodes.filter(JsonNode::isObject).map(ObjectNode.class ::cast).toList();
    }

    /** Whether each member has the same value in both objects, or is in neither. */
    static boolean agree(JsonNode left, JsonNode right, String... members) {
        return Stream.of(members).allMatch(name -> left.path(name).equals(right.path(name)));
    }

    static List<String> names(JsonNode object) {
        List<String> names = new ArrayList<>();

        object.fieldNames().forEachRemaining(names::add);
        return names;
    }

    /** The first path at which two trees differ, with both values, or null if they are equal. */
    static String contrast(String path, JsonNode left, JsonNode right) {
        if (left.equals(right))
            return null;
        for (String name : right.isObject() ? names(left) : List.<String>of()) {
            if (!left.get(name).equals(right.get(name)))
                return contrast(path + "/" + name, left.get(name), right.path(name));
        }
        for (int i = 0; left.isArray() && right.size() == left.size() && i < left.size(); i++) {
            if (!left.get(i).equals(right.get(i)))
                return contrast(path + "/" + i, left.get(i), right.path(i));
        }
        return path + ": " + left + " against " + right;
    }
}
