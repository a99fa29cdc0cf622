package differential;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.List;
import java.util.Locale;
import java.util.Set;

/** Spoils one member of a finished request, without regard to what it means. */
final class Damage {
    static final String UNKNOWN_MEMBER = "x-vendor";

    private Damage() {}

    static void inflict(Dice dice, Request request) {
        ObjectNode object = dice.among(Json.objects(request.body()));
        List<String> names = Json.names(object);

        /* These say where things go, which is the catalog's business and not the format's. */
        names.removeAll(object == request.body() ? Set.of("name", "location") : Set.of("location"));
        if (names.isEmpty())
            return;
        String name = dice.among(names);

        switch (dice.between(1, 5)) {
            case 1:
            case 2: object.remove(name); break;
            case 3: object.putNull(name); break;
            case 4: object.put(UNKNOWN_MEMBER, "kept"); break;
            default: object.set(name, distort(dice, object.get(name))); break;
        }
    }

    private static JsonNode distort(Dice dice, JsonNode value) {
        if (value.isTextual() && dice.chance(0.5))
            return Json.of(value.asText().toUpperCase(Locale.ROOT));
        if (value.isNumber() && dice.chance(0.5))
            return Json.of(dice.oneOf(value.asText(), value.asDouble() + 0.5));
        return Json.of(dice.oneOf("text", 7, true, List.of(), List.of(value), Json.object()));
    }
}
