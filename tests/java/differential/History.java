package differential;

import static differential.Json.object;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.ArrayList;
import java.util.List;

/** Adds updates of snapshots, refs and statistics to a commit, each following on from the last. */
final class History {
    private static final List<String> REFS = List.of("main", "main", "audit", "v1.0", "Main");

    private final Dice dice;
    private final Commit commit;
    private final JsonNode base;
    private final List<Long> ids = new ArrayList<>();
    private long lastSequenceNumber;
    private long nextRowId;

    History(Dice dice, Commit commit, JsonNode base) {
        this.dice = dice;
        this.commit = commit;
        this.base = base;
        base.path("snapshots").forEach(snapshot -> ids.add(snapshot.get("snapshot-id").asLong()));
        lastSequenceNumber = base.path("last-sequence-number").asLong();
        nextRowId = base.path("next-row-id").asLong();
    }

    void requireRef() {
        String name = dice.among(REFS);
        JsonNode actual = base.path("refs").path(name).get("snapshot-id");

        commit.require("assert-ref-snapshot-id", "ref", name, "snapshot-id",
                       dice.flaw() ? dice.maybe(0.6, someId()) : actual);
    }

    void append(int formatVersion) {
        boolean resend = dice.flaw() && !base.path("snapshots").isEmpty();
        JsonNode snapshot = resend ? dice.among(base.get("snapshots")) : snapshot(formatVersion);
        long id = snapshot.get("snapshot-id").asLong();

        ids.add(id);
        commit.update("add-snapshot", "snapshot", snapshot);
        if (dice.chance(0.85))
            commit.update("set-snapshot-ref", "ref-name", dice.chance(0.8) ? "main" : "audit",
                          "type", "branch", "snapshot-id", id);
    }

    private ObjectNode snapshot(int formatVersion) {
        long id = dice.flaw() ? dice.oneOf(someId(), -1L, 0L, Long.MAX_VALUE) : dice.anyLong();
        ObjectNode snapshot =
                object("snapshot-id", id, "parent-snapshot-id",
                       ids.isEmpty() ? null : dice.maybe(0.85, someId()), "timestamp-ms",
                       dice.rareFlaw() ? -1 : dice.timestamp(), "summary", summary(), "schema-id",
                       dice.maybe(0.8, dice.between(0, 3)), "key-id", dice.maybe(0.1, "k1"));

        if (formatVersion == 1 ? dice.chance(0.1) : dice.rareFlaw())
            snapshot.set("manifests", Json.array("s3://b/m0.avro", "s3://b/m1.avro"));
        else
            snapshot.put("manifest-list", "s3://b/snap-" + dice.between(0, 9999) + ".avro");
        if ((formatVersion > 1) != dice.flaw())
            addSequenceNumber(snapshot);
        if ((formatVersion > 2) != dice.flaw())
            addRowIds(snapshot);
        return snapshot;
    }

    private ObjectNode summary() {
        if (dice.flaw())
            return dice.oneOf(null, object(), object("added-records", "1"),
                              object("operation", "merge"), object("operation", "APPEND"));
        return object("operation", dice.oneOf("append", "overwrite", "replace", "delete"),
                      "added-records", dice.maybe(0.5, "12"));
    }

    private void addSequenceNumber(ObjectNode snapshot) {
        long number = lastSequenceNumber + (dice.flaw() ? dice.oneOf(0, -1) : dice.oneOf(1, 1, 3));

        snapshot.put("sequence-number", number);
        lastSequenceNumber = Math.max(lastSequenceNumber, number);
    }

    private void addRowIds(ObjectNode snapshot) {
        long first = nextRowId + (dice.flaw() ? dice.oneOf(-1, 100) : 0);
        long added = dice.flaw() ? -1 : dice.between(0, 50);

        snapshot.put("first-row-id", first).put("added-rows", added);
        nextRowId = first + added;
    }

    void setRef() {
        if (ids.isEmpty() && !dice.flaw())
            return;
        String name = dice.flaw() ? "" : dice.among(REFS);
        boolean isTag = dice.chance(0.5) && (!name.equals("main") || dice.flaw());
        String type = isTag ? "tag" : "branch";
        double branchOnly = !isTag || dice.flaw() ? 0.3 : 0;

        commit.update("set-snapshot-ref", "ref-name", name, "snapshot-id", someId(), "type",
                      dice.flaw() ? dice.oneOf("TAG", "Branch", "twig") : type, "max-ref-age-ms",
                      dice.maybe(0.3, retention()), "max-snapshot-age-ms",
                      dice.maybe(branchOnly, retention()), "min-snapshots-to-keep",
                      dice.maybe(branchOnly, retention()));
    }

    private long retention() {
        return dice.flaw() ? dice.oneOf(0L, -1L, 1L << 40) : dice.between(1, 2);
    }

    void removeRef() {
        commit.update("remove-snapshot-ref", "ref-name", dice.among(REFS));
    }

    void expire() {
        List<Long> doomed = dice.several(0, Math.min(3, ids.size() + 1), this::someId);

        ids.removeAll(doomed);
        commit.update("remove-snapshots", "snapshot-ids", doomed);
    }

    void changeStatistics() {
        long id = someId();
        ObjectNode file = object("snapshot-id", id, "statistics-path",
                                 "s3://b/" + dice.between(0, 9) + ".stats", "file-size-in-bytes",
                                 dice.flaw() ? -1 : 4096);

        switch (dice.between(1, 4)) {
            case 1: setStatistics(file); break;
            case 2: commit.update("set-partition-statistics", "partition-statistics", file); break;
            case 3: commit.update("remove-statistics", "snapshot-id", id); break;
            default: commit.update("remove-partition-statistics", "snapshot-id", id); break;
        }
    }

    private void setStatistics(ObjectNode file) {
        file.put("file-footer-size-in-bytes", 64);
        file.set("blob-metadata", Json.of(dice.several(0, 2, this::blob)));
        commit.update("set-statistics", "statistics", file, "snapshot-id",
                      dice.maybe(0.5, someId()));
    }

    private ObjectNode blob() {
        return object("type", "apache-datasketches-theta-v1", "snapshot-id", someId(),
                      "sequence-number", lastSequenceNumber, "fields",
                      dice.several(0, 2, () -> dice.between(1, 5)), "properties",
                      dice.flaw() ? object() : dice.maybe(0.5, object("ndv", "7")));
    }

    /** Of a snapshot in the table, if there is one and no flaw. */
    private long someId() {
        return ids.isEmpty() || dice.flaw() ? dice.between(1, 3) : dice.among(ids);
    }
}
