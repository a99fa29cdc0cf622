package differential;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.List;
import java.util.Locale;

/** What bergd stores on purpose in another way than Java. Each rule edits just that part. */
final class Amendments {
    private interface Edit {
        void apply(Request request, ObjectNode ours, ObjectNode theirs);
    }

    private record Rule(String name, Edit edit) {}

    private static final List<Rule> RULES =
            List.of(new Rule("First view version", Amendments::restoreFirstVersion),
                    new Rule("Kept members", Amendments::dropWhatJavaDrops),
                    new Rule("Missing summary", Amendments::supplySummaries),
                    new Rule("No current snapshot", Amendments::dropNullSnapshotId),
                    new Rule("Snapshot operation", Amendments::lowerOperations));

    private Amendments() {}

    /** Edits bergd's metadata and Java's, and adds the names of the rules that changed either. */
    static void apply(Trial trial, ObjectNode ours, ObjectNode theirs, List<String> differences) {
        for (Rule rule : RULES) {
            List<ObjectNode> before = List.of(ours.deepCopy(), theirs.deepCopy());

            rule.edit().apply(trial.request(), ours, theirs);
            if (!before.equals(List.of(ours, theirs)))
                differences.add(rule.name());
        }
    }

    private static void dropWhatJavaDrops(Request request, ObjectNode ours, ObjectNode theirs) {
        dropUnknownMembers(ours, theirs);
        for (String list : List.of("statistics", "encryption-keys")) {
            for (ObjectNode object : Json.objects(ours.path(list))) {
                if (object.path("properties").isEmpty())
                    object.remove("properties");
            }
        }
        for (ObjectNode snapshot : Json.objects(ours.path("snapshots"))) {
            if (snapshot.has("manifests"))
                snapshot.remove(List.of("key-id", "first-row-id", "added-rows"));
            if (!snapshot.has("first-row-id"))
                snapshot.remove("added-rows");
        }
    }

    /** From both, since Java too keeps one that lands in a map of strings. */
    private static void dropUnknownMembers(JsonNode ours, JsonNode theirs) {
        for (JsonNode metadata : List.of(ours, theirs))
            Json.objects(metadata).forEach(object -> object.remove(Damage.UNKNOWN_MEMBER));
    }

    private static void supplySummaries(Request request, ObjectNode ours, ObjectNode theirs) {
        for (JsonNode snapshot : theirs.path("snapshots")) {
            if (!snapshot.has("summary"))
                snapshot.withObject("/summary").put("operation", "overwrite");
        }
    }

    private static void dropNullSnapshotId(Request request, ObjectNode ours, ObjectNode theirs) {
        if (theirs.path("current-snapshot-id").isNull())
            theirs.remove("current-snapshot-id");
    }

    private static void lowerOperations(Request request, ObjectNode ours, ObjectNode theirs) {
        for (JsonNode summary : theirs.path("snapshots").findParents("operation"))
            ((ObjectNode) summary)
                    .put("operation", summary.get("operation").asText().toLowerCase(Locale.ROOT));
    }

    /** Java's handler puts its own time and summary in place of the client's. */
    private static void restoreFirstVersion(Request request, ObjectNode ours, ObjectNode theirs) {
        JsonNode sent = request.body().get("view-version");

        if (sent == null)
            return;
        theirs.withObject("/versions/0").set("summary", sent.get("summary").deepCopy());
        theirs.withObject("/versions/0").set("timestamp-ms", sent.get("timestamp-ms"));
        theirs.withObject("/version-log/0").set("timestamp-ms", sent.get("timestamp-ms"));
    }
}
