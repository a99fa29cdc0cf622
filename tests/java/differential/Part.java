package differential;

/** The three lists of a table in which one item is current, and what the protocol calls each. */
enum Part {
    SCHEMA("schema", "schemas", "schema-id", "current"),
    SPEC("spec", "partition-specs", "spec-id", "default"),
    ORDER("sort-order", "sort-orders", "order-id", "default");

    final String item;
    final String list;
    final String idMember;
    final String currentMember;
    final String addAction;
    final String selectAction;
    final String selectMember;

    Part(String item, String list, String idMember, String adjective) {
        this.item = item;
        this.list = list;
        this.idMember = idMember;
        currentMember = adjective + "-" + item + "-id";
        addAction = "add-" + item;
        selectAction = "set-" + adjective + "-" + item;
        selectMember = item + "-id";
    }
}
