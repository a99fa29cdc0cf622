package differential;

import static differential.Json.object;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.List;

/** Makes one commit to a table, keeping rough track of what its earlier updates have done. */
final class TableCommit {
    private final Dice dice;
    private final JsonNode base;
    private final String home;
    private final Commit commit;
    private final History history;
    private int formatVersion;
    private JsonNode schema;

    TableCommit(Dice dice, JsonNode base, String home) {
        this.dice = dice;
        this.base = base;
        this.home = home;
        commit = new Commit(dice);
        history = new History(dice, commit, base);
        formatVersion = base.get("format-version").asInt();
        schema = current(Part.SCHEMA);
    }

    /** The commit that turns the base, which is a staged table, into a real one. */
    ObjectNode creating() {
        commit.require("assert-create");
        if (dice.flaw())
            require();
        commit.update("assign-uuid", "uuid", uuid());
        commit.update("upgrade-format-version", "format-version", formatVersion);
        for (Part part : Part.values()) {
            commit.update(part.addAction, part.item, current(part));
            commit.update(part.selectAction, part.selectMember, -1);
        }
        commit.update("set-location", "location", base.get("location"));
        commit.update("set-properties", "updates", base.get("properties"));
        return withChanges(dice.between(0, 2));
    }

    ObjectNode changing() {
        for (int left = dice.between(0, 3); left > 0; left--)
            require();
        return withChanges(dice.oneOf(0, 1, 1, 1, 1, 2, 2, 2, 3, 5));
    }

    private ObjectNode withChanges(int count) {
        for (int left = count; left > 0; left--)
            change();
        /* Last, since Java's builder goes on finding what it has removed, and spoils the table. */
        if (dice.chance(0.08))
            removeUnused();
        return commit.body();
    }

    private void change() {
        switch (dice.between(1, 17)) {
            case 1:
            case 2:
            case 3:
            case 4: history.append(formatVersion); break;
            case 5:
            case 6: history.setRef(); break;
            case 7: history.removeRef(); break;
            case 8: history.expire(); break;
            case 9: history.changeStatistics(); break;
            case 10:
            case 11: addSchema(); break;
            case 12: addSpec(); break;
            case 13: add(Part.ORDER, new Layouts(dice, schema).order()); break;
            case 14: select(dice.oneOf(Part.values())); break;
            case 15: commit.changeProperties(new Properties(dice, Kind.TABLE)); break;
            case 16: changeKeys(); break;
            default: changeRarely(); break;
        }
    }

    private void require() {
        if (dice.rareFlaw())
            commit.require("assert-view-uuid", "uuid", base.get("table-uuid"));
        switch (dice.between(1, 7)) {
            case 1: commit.require("assert-table-uuid", "uuid", uuid()); break;
            case 2: requireCounter("last-assigned-field-id", "last-column-id"); break;
            case 3: requireCounter("last-assigned-partition-id", "last-partition-id"); break;
            case 4:
            case 5: requireCurrent(dice.oneOf(Part.values())); break;
            default: history.requireRef(); break;
        }
    }

    private String uuid() {
        return commit.uuid(base.get("table-uuid"));
    }

    private void requireCurrent(Part part) {
        requireCounter(part.currentMember, part.currentMember);
    }

    private void requireCounter(String name, String member) {
        commit.require("assert-" + name, name,
                       base.get(member).asInt() + (dice.flaw() ? dice.oneOf(-1, 1) : 0));
    }

    private JsonNode current(Part part) {
        return Json.children(base.get(part.list))
                .filter(item -> item.get(part.idMember).equals(base.get(part.currentMember)))
                .findFirst()
                .orElseThrow();
    }

    /** Adds the item or else an old one, and mostly selects it. Returns what is current. */
    private JsonNode add(Part part, JsonNode fresh) {
        JsonNode item = dice.chance(0.15) ? dice.among(base.get(part.list)) : fresh;

        commit.update(part.addAction, part.item, item);
        if (dice.chance(0.2))
            return current(part);
        commit.update(part.selectAction, part.selectMember, -1);
        return item;
    }

    private void addSchema() {
        int lastId = Column.allOf(schema).stream().mapToInt(Column::id).max().orElse(0);
        Schemas schemas = new Schemas(dice, formatVersion,
                                      Math.max(lastId, base.get("last-column-id").asInt()));
        JsonNode next = dice.chance(0.1) ? schemas.fresh() : schemas.evolve(schema);

        schema = add(Part.SCHEMA,
                     dice.chance(0.1) ? Schemas.respell(dice.among(base.get("schemas"))) : next);
    }

    private void addSpec() {
        boolean fromStart = (formatVersion == 1) != dice.flaw();
        int firstFieldId = fromStart ? 1000 : base.get("last-partition-id").asInt() + 1;

        add(Part.SPEC, new Layouts(dice, schema).spec(firstFieldId));
    }

    private void select(Part part) {
        commit.update(part.selectAction, part.selectMember,
                      commit.idAmong(base.get(part.list), part.idMember));
    }

    private void removeUnused() {
        Part part = dice.oneOf(Part.SCHEMA, Part.SPEC);
        List<Integer> ids =
                dice.several(0, 2, () -> commit.idAmong(base.get(part.list), part.idMember));

        if (!dice.flaw())
            ids.removeIf(id -> id == base.get(part.currentMember).asInt());
        commit.update("remove-" + part.list, part.idMember + "s", ids);
    }

    private void changeKeys() {
        String id = "k" + dice.between(1, 3);
        String secret = dice.flaw() ? dice.oneOf("a", "YQ", "YQ=", "a-_b", "YQ== ", "", "YR==")
                                    : dice.oneOf("YQ==", "+/+/");

        if (dice.chance(0.4))
            commit.update("remove-encryption-key", "key-id", id);
        else
            commit.update("add-encryption-key", "encryption-key",
                          object("key-id", id, "encrypted-key-metadata", secret, "encrypted-by-id",
                                 dice.maybe(0.5, "k0"), "properties",
                                 dice.flaw() ? object() : dice.maybe(0.5, object("kms", "vault"))));
    }

    private void changeRarely() {
        if (dice.flaw())
            commit.update(dice.oneOf("set-current-view-version", "compact"), "view-version-id", 1);
        switch (dice.between(1, 3)) {
            case 1: upgrade(); break;
            case 2: commit.setLocation(home); break;
            default: commit.update("assign-uuid", "uuid", uuid()); break;
        }
    }

    private void upgrade() {
        int lowest = Math.min(formatVersion, 3);

        formatVersion = dice.likelyFlaw() ? dice.between(0, 5) : dice.between(lowest, 3);
        commit.update("upgrade-format-version", "format-version", formatVersion);
    }
}
