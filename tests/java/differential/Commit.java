package differential;

import static differential.Json.object;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** A commit in the making, with the updates that tables and views share. */
final class Commit {
    static final String OTHER_UUID = "00000000-0000-4000-8000-00000000000a";

    private final Dice dice;
    private final List<ObjectNode> requirements = new ArrayList<>();
    private final List<ObjectNode> updates = new ArrayList<>();

    Commit(Dice dice) {
        this.dice = dice;
    }

    ObjectNode body() {
        return object("requirements", requirements, "updates", updates);
    }

    void require(String type, Object... members) {
        requirements.add(object("type", type).setAll(object(members)));
    }

    /** A flaw drops the update, which later ones may have counted on. */
    void update(String action, Object... members) {
        if (!(dice.rareFlaw()))
            updates.add(object("action", action).setAll(object(members)));
    }

    /** The UUID itself, or by a flaw another. */
    String uuid(JsonNode actual) {
        return dice.likelyFlaw()
                ? dice.oneOf(OTHER_UUID, actual.asText().toUpperCase(Locale.ROOT), "no-uuid")
                : actual.asText();
    }

    /** The id of one of the items, or by a flaw one that is missing or means "last added". */
    int idAmong(JsonNode items, String idMember) {
        return dice.flaw() ? dice.oneOf(-1, -2, 77) : dice.among(items).get(idMember).asInt();
    }

    /** Locations stay below `home`, since what tables may share is no part of the format. */
    void setLocation(String home) {
        update("set-location", "location", home + dice.oneOf("", "/", "/moved", "/moved//"));
    }

    void changeProperties(Properties properties) {
        if (dice.chance(0.7))
            update("set-properties", dice.chance(0.9) ? "updates" : "updated", properties.some());
        else
            update("remove-properties", dice.chance(0.9) ? "removals" : "removed",
                   Json.names(properties.some()));
    }
}
