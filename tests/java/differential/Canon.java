package differential;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.time.OffsetDateTime;
import java.util.Base64;
import java.util.Comparator;
import java.util.List;

/** Takes out of metadata what two correct servers need not agree on, so that equals() will do. */
final class Canon {
    private final Trial trial;
    private final long startMs;
    private final long endMs;

    /** Both servers answered between the two times. */
    Canon(Trial trial, long startMs, long endMs) {
        this.trial = trial;
        this.startMs = startMs;
        this.endMs = endMs;
    }

    ObjectNode of(ObjectNode original) {
        ObjectNode metadata = original.deepCopy();

        hideClock(metadata);
        hideRandomUuid(metadata);
        if (trial.request().kind() == Kind.VIEW)
            metadata.putIfAbsent("properties", Json.object());
        sort(metadata, "statistics", "snapshot-id");
        sort(metadata, "partition-statistics", "snapshot-id");
        sort(metadata, "versions", "version-id");
        metadata.path("encryption-keys").forEach(Canon::respellKey);
        metadata.get("schemas").forEach(Canon::respellSchema);
        if (metadata.has("schema"))
            respellSchema(metadata.get("schema"));
        return metadata;
    }

    private void hideClock(ObjectNode metadata) {
        hideIfNow(metadata, "last-updated-ms");
        for (String log : List.of("snapshot-log", "version-log"))
            metadata.path(log).forEach(entry -> hideIfNow((ObjectNode) entry, "timestamp-ms"));
        String created = metadata.at("/properties/created-at").asText();

        if (created.endsWith("Z")
            && isNow(OffsetDateTime.parse(created).toInstant().toEpochMilli()))
            metadata.withObjectProperty("properties").put("created-at", "now");
    }

    private void hideIfNow(ObjectNode object, String member) {
        if (isNow(object.path(member).asLong()))
            object.put(member, "now");
    }

    private boolean isNow(long ms) {
        return ms >= startMs && ms <= endMs;
    }

    private void hideRandomUuid(ObjectNode metadata) {
        if (trial.base().isMissingNode() && trial.request().updates("assign-uuid").isEmpty())
            metadata.remove(trial.request().kind().uuidMember);
    }

    private static void sort(ObjectNode metadata, String list, String key) {
        if (metadata.get(list) instanceof ArrayNode items) {
            List<JsonNode> sorted =
                    Json.children(items)
                            .sorted(Comparator.comparingLong(item -> item.get(key).asLong()))
                            .toList();

            items.removeAll().addAll(sorted);
        }
    }

    /** Base64 may come without padding. */
    private static void respellKey(JsonNode key) {
        byte[] secret = Base64.getDecoder().decode(key.get("encrypted-key-metadata").asText());

        ((ObjectNode) key).put("encrypted-key-metadata", secret);
    }

    /** A type or a default has several spellings, and identifier fields are a set. */
    private static void respellSchema(JsonNode schema) {
        ObjectNode respelled = Schemas.respell(schema);

        if (respelled.has("identifier-field-ids"))
            respelled.set("identifier-field-ids",
                          Json.of(Json.children(respelled.get("identifier-field-ids"))
                                          .map(JsonNode::asInt)
                                          .sorted()
                                          .toList()));
        ((ObjectNode) schema).removeAll().setAll(respelled);
    }
}
