package differential;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.List;

/** A POST to the route that creates a table or view or, if it is a commit, to the thing itself. */
record Request(Kind kind, String name, boolean isCommit, ObjectNode body) {
    static final String NAMESPACE = "db";

    /** The copy is as a server would parse it. */
    Request copy() {
        return new Request(kind, name, isCommit, Json.parse(body.toString()));
    }

    List<ObjectNode> updates() {
        return Json.objectsAmong(Json.children(body.path("updates")));
    }

    List<ObjectNode> updates(String action) {
        return updates().stream().filter(update -> is(update, action)).toList();
    }

    /** Those that it adds. */
    List<ObjectNode> snapshots() {
        return Json.objectsAmong(
                updates("add-snapshot").stream().map(update -> update.path("snapshot")));
    }

    static boolean is(JsonNode update, String action) {
        return update.path("action").asText().equalsIgnoreCase(action);
    }
}
