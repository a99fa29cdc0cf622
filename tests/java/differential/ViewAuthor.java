package differential;

import static differential.Json.object;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.ArrayList;
import java.util.List;

/** Creates a view, and then commits to it. */
final class ViewAuthor implements Author {
    private final Dice dice;
    private final String name;
    private final String home;

    ViewAuthor(Dice dice, String name, String home) {
        this.dice = dice;
        this.name = name;
        this.home = home;
    }

    @Override
    public Request create(Answer last) {
        return new Request(
                Kind.VIEW, name, false,
                object("name", name, "location", dice.oneOf(null, home, home + "/"), "schema",
                       schemas().fresh(), "view-version", version(dice.between(-1, 3)),
                       "properties", new Properties(dice, Kind.VIEW).some()));
    }

    @Override
    public Request commit(JsonNode base) {
        Commit commit = new Commit(dice);

        if (dice.rareFlaw())
            commit.require(dice.oneOf("assert-table-uuid", "assert-create"), "uuid",
                           base.get("view-uuid"));
        if (dice.chance(0.6))
            commit.require("assert-view-uuid", "uuid", commit.uuid(base.get("view-uuid")));
        for (int left = dice.oneOf(0, 1, 1, 1, 2, 2, 3); left > 0; left--)
            change(commit, base);
        return new Request(Kind.VIEW, name, true, commit.body());
    }

    private void change(Commit commit, JsonNode base) {
        int versionId = commit.idAmong(base.get("versions"), "version-id");
        int formatVersion = dice.likelyFlaw() ? dice.oneOf(0, 2) : 1;

        if (dice.rareFlaw())
            commit.update("set-current-schema", "schema-id", 0);
        switch (dice.between(1, 16)) {
            case 1: commit.setLocation(home); break;
            case 2: commit.update("assign-uuid", "uuid", commit.uuid(base.get("view-uuid"))); break;
            case 3: commit.update("upgrade-format-version", "format-version", formatVersion); break;
            case 4:
            case 5: commit.update("set-current-view-version", "view-version-id", versionId); break;
            case 6:
            case 7:
            case 8: commit.changeProperties(new Properties(dice, Kind.VIEW)); break;
            default: replace(commit, base); break;
        }
    }

    private Schemas schemas() {
        return new Schemas(dice, 3, 100);
    }

    private void replace(Commit commit, JsonNode base) {
        int schemaId = commit.idAmong(base.get("schemas"), "schema-id");

        if (dice.chance(0.3)) {
            commit.update("add-schema", "schema",
                          dice.chance(0.3) ? dice.among(base.get("schemas")) : schemas().fresh());
            schemaId = -1;
        }
        ObjectNode version = version(schemaId);

        if (dice.chance(0.15)) {
            version = dice.among(base.get("versions")).deepCopy();
            version.put("timestamp-ms", dice.timestamp());
            if (schemaId == -1)
                version.put("schema-id", -1);
        }
        commit.update("add-view-version", "view-version", version);
        if (dice.chance(0.85))
            commit.update("set-current-view-version", "view-version-id", -1);
    }

    private ObjectNode version(int schemaId) {
        return object("version-id", dice.flaw() ? dice.oneOf(0, -5, 500) : dice.between(1, 9),
                      "timestamp-ms", dice.timestamp(), "schema-id", schemaId, "summary",
                      object("engine-name", dice.maybe(0.7, "spark")), "default-catalog",
                      dice.maybe(0.3, "prod"), "default-namespace",
                      dice.several(0, 2, () -> dice.flaw() ? "" : "db"), "representations",
                      representations());
    }

    private List<ObjectNode> representations() {
        List<ObjectNode> representations = new ArrayList<>();

        if (!dice.flaw())
            representations.add(sql(dice.chance(0.9) ? "spark" : "Spark"));
        if (dice.chance(0.05))
            representations.add(dice.between(0, representations.size()), sql("trino"));
        if (dice.flaw())
            representations.add(dice.oneOf(sql("SPARK"), sql(""), object("type", "substrait"),
                                           sql("hive").put("type", "SQL")));
        return representations;
    }

    private ObjectNode sql(String dialect) {
        return object("type", "sql", "sql", "select " + dice.between(1, 20), "dialect", dialect);
    }
}
