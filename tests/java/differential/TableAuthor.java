package differential;

import static differential.Json.object;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;

/** Creates a table, directly or by staging it, and then commits to it. */
final class TableAuthor implements Author {
    private final Dice dice;
    private final String name;
    private final String home;

    TableAuthor(Dice dice, String name, String home) {
        this.dice = dice;
        this.name = name;
        this.home = home;
    }

    @Override
    public Request create(Answer last) {
        if (last != null && last.isAccepted())
            return new Request(Kind.TABLE, name, true,
                               new TableCommit(dice, last.metadata(), home).creating());
        int formatVersion = dice.between(1, 3);
        ObjectNode schema = new Schemas(dice, formatVersion, dice.oneOf(0, 40)).fresh();
        Layouts layouts = new Layouts(dice, schema);
        ObjectNode properties = new Properties(dice, Kind.TABLE).some();

        if (dice.flaw())
            properties.put("format-version", dice.oneOf("0", "4", "5", "two", "+2", "02", ""));
        else if (formatVersion != 2 || dice.chance(0.5))
            properties.put("format-version", Integer.toString(formatVersion));
        return new Request(Kind.TABLE, name, false,
                           object("name", name, "location", dice.oneOf(null, home, home + "/"),
                                  "schema", schema, "partition-spec",
                                  dice.maybe(0.7, layouts.spec(dice.oneOf(1000, 2000))),
                                  "write-order", dice.maybe(0.5, layouts.order()), "properties",
                                  properties, "stage-create", dice.oneOf(null, false, true, true)));
    }

    @Override
    public Request commit(JsonNode metadata) {
        TableCommit commit = new TableCommit(dice, metadata, home);

        return new Request(Kind.TABLE, name, true,
                           dice.chance(0.005) ? commit.creating() : commit.changing());
    }
}
