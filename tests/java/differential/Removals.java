package differential;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.HashSet;
import java.util.Set;

/** Takes from a commit's removals the ids that name nothing. */
final class Removals {
    private Removals() {}

    static void dropUnknownIds(Trial trial) {
        drop(trial, "snapshots", "snapshot-id");
        /* Only then is it sure that the commit added no schema or spec for an id to name. */
        if (trial.bergd().isAccepted() && !trial.bergd().wrote()) {
            drop(trial, Part.SCHEMA.list, Part.SCHEMA.idMember);
            drop(trial, Part.SPEC.list, Part.SPEC.idMember);
        }
    }

    private static void drop(Trial trial, String list, String idMember) {
        Set<JsonNode> present = new HashSet<>();

        trial.base().path(list).forEach(stored -> present.add(stored.get(idMember)));
        for (ObjectNode update : trial.request().updates()) {
            present.add(update.path("snapshot").path(idMember));
            if (Request.is(update, "remove-" + list)
                && update.get(idMember + "s") instanceof ArrayNode ids)
                ids.removeIf(id -> id.isIntegralNumber() && !present.remove(id));
        }
    }
}
