package differential;

import static differential.Json.object;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.ArrayList;
import java.util.List;

/**
 * Makes Java's counters end up where bergd's do. Java lets a snapshot with no parent lower the last
 * sequence number, and ignores a gap in row ids. So each such snapshot is followed by a stand-in,
 * which moves the counters and is removed at once.
 */
final class Counters {
    private static final long STAND_IN = 424_242;

    private Counters() {}

    static void advance(Trial trial) {
        long lastNumber = trial.base().path("last-sequence-number").asLong();
        long nextRowId = trial.base().path("next-row-id").asLong();
        int formatVersion = trial.base().path("format-version").asInt();
        List<JsonNode> updates = new ArrayList<>();

        for (JsonNode update : trial.request().body().path("updates")) {
            updates.add(update);
            formatVersion = update.path("format-version").asInt(formatVersion);
            if (!Request.is(update, "add-snapshot"))
                continue;
            JsonNode snapshot = update.path("snapshot");
            long number = snapshot.path("sequence-number").asLong();
            long gap = formatVersion < 3 ? 0 : snapshot.path("first-row-id").asLong() - nextRowId;

            lastNumber = Math.max(lastNumber, number);
            if (formatVersion >= 3)
                nextRowId += gap + snapshot.path("added-rows").asLong();
            if (number < lastNumber || gap > 0)
                updates.addAll(standIn(lastNumber, gap));
        }
        if (updates.size() > trial.request().body().path("updates").size())
            trial.request().body().set("updates", Json.of(updates));
    }

    private static List<ObjectNode> standIn(long sequenceNumber, long rows) {
        ObjectNode snapshot = object("snapshot-id", STAND_IN, "sequence-number", sequenceNumber,
                                     "timestamp-ms", 0, "manifest-list", "none", "first-row-id",
                                     Long.MAX_VALUE, "added-rows", Math.max(rows, 0));

        return List.of(object("action", "add-snapshot", "snapshot", snapshot),
                       object("action", "remove-snapshots", "snapshot-ids", List.of(STAND_IN)));
    }
}
