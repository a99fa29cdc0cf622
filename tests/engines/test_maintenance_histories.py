"""Spark judges compaction and rebasing: rows, row lineage and time travel stay as they were."""

import itertools

import pytest

from engines import trio
from harness import maintenance
from harness.support import wait_for

# Each with an expression for its value in the row with that id.
COLUMNS = {
    "string": "repeat(char(97 + id % 26), id % 5)",
    "bigint": "id * 1000003",
    "double": "if(id % 7 = 0, double('nan'), id / 8)",
    "decimal(20, 3)": "id / 3",
    "date": "date_add(date'1969-12-01', id)",
    "timestamp": "timestamp_micros(id * 86400123456 - 5)",
    "binary": "unhex(md5(string(id)))",
    "array<int>": "slice(array(id, null, 3), 1, id % 4)",
    "map<string, int>": "map('k', id)",
    "struct<a: int, b: string>": "named_struct('a', id, 'b', string(id))",
}
VARIANT = "parse_json(element_at(array('null', '1.50', to_json(map('k', id))), id % 3 + 1))"
COLUMNS_OF_VERSION_3 = {
    "variant": VARIANT,
    "struct<v: variant, n: int>": f"named_struct('v', {VARIANT}, 'n', id)",
}
NOISE = "array_join(transform(sequence(1, 400), n -> sha2(concat(id, '-', n), 256)), '')"


@pytest.fixture
def engines(serve, start_spark, duckdb_extensions):
    with trio.gather(
        serve("minio", server=maintenance.WORKER), start_spark, duckdb_extensions
    ) as three:
        yield three


class History:
    def __init__(self, engines, dice, name, version):
        self.engines, self.spark, self.dice, self.name = engines, engines.spark, dice, name
        self.version, self.next_id, self.names = version, 0, (f"c{n}" for n in itertools.count())
        self.columns, self.seen = {"id": "id", "noise": "''"}, {}
        modes = "".join(
            f", 'write.{verb}.mode' = '{dice.choice(['merge-on-read'] * 3 + ['copy-on-write'])}'"
            for verb in ("delete", "update")
        )
        granularity = dice.choice(["file", "partition"])
        self.spark.run(f"""
            CREATE TABLE {name} (id int, noise string) USING iceberg TBLPROPERTIES (
                'format-version' = '{version}',
                'write.delete.granularity' = '{granularity}' {modes})
        """)
        self.add_column()
        self.insert(count=24, noise=NOISE)

    def some_ids(self):
        return self.dice.sample(range(self.next_id), 3)

    def alter(self, change):
        self.spark.run(f"ALTER TABLE {self.name} {change}")

    def insert(self, count=4, noise="''"):
        values = ", ".join((self.columns | {"noise": noise}).values())
        source = f"SELECT int(id) AS id FROM range({self.next_id}, {self.next_id + count}, 1, 1)"
        self.spark.run(f"INSERT INTO {self.name} SELECT {values} FROM ({source})")
        self.next_id += count

    def delete(self):
        self.spark.run(f"DELETE FROM {self.name} WHERE id IN {tuple(self.some_ids())}")

    def update(self):
        self.spark.run(f"UPDATE {self.name} SET noise = 'new' WHERE id IN {tuple(self.some_ids())}")

    def delete_by_equality(self):
        self.engines.delete_by_equality(self.name, *self.some_ids())

    def add_column(self, kind=None):
        kinds = COLUMNS | (COLUMNS_OF_VERSION_3 if self.version == 3 else {})
        name, kind = next(self.names), kind or self.dice.choice(list(kinds))
        value = kinds[kind]
        self.alter(f"ADD COLUMN {name} {kind}")
        self.columns[name] = f"if(id % 6 = 5, null, {value})"

    def drop_column(self):
        if len(self.columns) > 2:
            self.alter(f"DROP COLUMN {self.columns.popitem()[0]}")

    def partition(self):
        if not self.engines.api.load(self.name)["default-spec-id"]:
            self.alter("ADD PARTITION FIELD bucket(2, id)")

    def sort(self):
        self.alter("WRITE ORDERED BY id DESC")

    def upgrade(self):
        self.alter("SET TBLPROPERTIES ('format-version' = '3')")
        self.version = 3
        self.insert()

    def read(self, snapshot_id=None):
        self.spark.run(f"REFRESH TABLE {self.name}")
        if snapshot_id:
            return repr(self.spark.rows(f"SELECT * FROM {self.name} VERSION AS OF {snapshot_id}"))
        lineage = ", _row_id, _last_updated_sequence_number" * (self.version == 3)
        return [*map(repr, self.spark.rows(f"SELECT * {lineage} FROM {self.name}"))]

    def compact(self):
        head = self.engines.api.load(self.name)["current-snapshot-id"]
        before, self.seen[head] = self.read(), self.read(head)

        report = maintenance.maintain(self.engines.api, name=self.name).get("compact", {})

        trio.check_equal(self.read(), before, f"{self.name} after {report}")
        _, deletes = trio.live_files(self.engines.api, self.name)
        assert [file for file in deletes if file["content"] == 2] == []
        trio.check_totals(self.engines.api, self.name)
        return report


@pytest.mark.parametrize("version", [2, 3])
def test_random_histories(engines, dice, long, report, version):
    done = dict.fromkeys(["files", "delete-files", "new-delete-files"], 0)
    for number in range(12 if long else 1):
        history = History(engines, dice, f"t{number}", version)
        changes = [history.add_column, history.drop_column, history.partition, history.sort]
        writes = [history.insert] * 3 + [history.delete, history.update, history.delete_by_equality]
        for round_ in range(4 if long else 2):
            steps = [*writes, *dice.sample(changes, 2)]
            if long and round_ == 2 and history.version == 2 and dice.random() < 0.5:
                steps.append(history.upgrade)
            for step in dice.sample(steps, len(steps)):
                history.spark.run(f"REFRESH TABLE {history.name}")
                step()
            counts = history.compact()
            done = {name: count + counts.get(name, 0) for name, count in done.items()}
        for snapshot_id, rows in history.seen.items():
            assert history.read(snapshot_id) == rows
    assert min(done["files"], done["delete-files"]) > 0
    report(**done)


def test_variants_survive(engines, dice):
    history = History(engines, dice, "t", 3)
    for kind in COLUMNS_OF_VERSION_3:
        history.add_column(kind)
    for step in [history.insert] * 5 + [history.delete, history.sort]:
        step()
    sql = "SELECT id, c1::json, c2.v::json FROM t ORDER BY id"
    seen_by_duckdb = engines.duck.sql(sql).fetchall()

    assert history.compact()["files"] >= 5

    assert engines.duck.sql(sql).fetchall() == seen_by_duckdb


def fill(spark, properties=""):
    spark.run(f"CREATE TABLE t (id int, part string) USING iceberg TBLPROPERTIES ({properties})")
    for start in range(5):
        spark.run(
            f"INSERT INTO t SELECT if(id = 0, {start}, {9 - start}), 'a' FROM range(0, 2, 1, 1)"
        )


def test_a_sorted_table_gets_a_sorted_file_that_says_so(engines):
    fill(engines.spark, "'format-version' = '2'")
    engines.spark.run("ALTER TABLE t WRITE ORDERED BY id DESC")

    maintenance.maintain(engines.api)

    engines.spark.run("REFRESH TABLE t")
    assert engines.spark.column("SELECT sort_order_id FROM db.t.files") == [1]
    assert engines.spark.rows("SELECT _pos, id FROM t") == [(n, 9 - n) for n in range(10)]


@pytest.mark.parametrize("version", [2, 3])
def test_a_large_file_s_converted_deletes_are_read_and_built_on(engines, dice, version):
    history = History(engines, dice, "t", version)
    history.alter("SET TBLPROPERTIES ('write.delete.mode' = 'merge-on-read')")
    engines.spark.run("DELETE FROM t WHERE id = 0")
    engines.delete_by_equality("t", 1, 2)
    table = engines.java_table()
    planned = table.currentSnapshot()
    first = table.snapshots().iterator().next()
    large = first.addedDataFiles(table.io()).iterator().next()
    rewrite = table.newRewrite().validateFromSnapshot(planned.snapshotId())
    rewrite.dataSequenceNumber(planned.sequenceNumber()).deleteFile(large)

    assert history.compact()["new-delete-files"] == 1

    # A rewrite that is under way would have missed these deletes.
    with pytest.raises(Exception, match="found new position delete"):
        rewrite.commit()
    engines.spark.run("DELETE FROM t WHERE id = 3")
    engines.duck.sql("DELETE FROM t WHERE id = 4")
    for engine in trio.ENGINES:
        assert sorted(engines.arrow(engine)["id"].to_pylist()) == [*range(5, 24)]


def overtake_commits(engines, proxy, action):
    """Gives Spark the catalog "late", each of whose commits arrives only after the action."""
    conf = engines.spark.session.conf
    for key, value in conf.getAll.items():
        if key.startswith("spark.sql.catalog.analytics"):
            conf.set(key.replace("analytics", "late"), proxy.url if key.endswith(".uri") else value)

    def act_first(request, forward):
        if b"add-snapshot" in request.body:
            action()
        return forward()

    proxy.on("POST", act_first)


@pytest.mark.parametrize("mode", ["copy-on-write", "merge-on-read"])
def test_a_merge_survives_the_compaction_of_files_that_came_after_its_load(
    serve, start_spark, duckdb_extensions, make_proxy, mode
):
    api = serve("minio", server=maintenance.WORKER, warehouse={"maintenance": "on"})
    properties = {"write.merge.isolation-level": "snapshot", "write.merge.mode": mode}
    table = maintenance.make_table(
        api, appends=10, properties=properties | {"bergd.maintenance": "off"}
    )

    def append_and_compact():
        if "bergd.maintenance" in table.properties:
            for number in range(10, 15):
                table.append(maintenance.rows(number))
            table.transaction().remove_properties("bergd.maintenance").commit_transaction()
            # Or the scheduler would rest for half a minute.
            api.daemon.database.execute("DELETE FROM maintenance_state")
            table.transaction().set_properties(wake="up").commit_transaction()
            wait_for(lambda: maintenance.runs(api), "the compaction", 90)

    with trio.gather(api, start_spark, duckdb_extensions) as engines:
        overtake_commits(engines, make_proxy(api.uri), append_and_compact)

        engines.spark.run("""MERGE INTO late.db.t t USING (SELECT 3 AS id) s ON t.id = s.id
                             WHEN MATCHED THEN DELETE""")

        assert maintenance.runs(api)[0]["compact"]["files"] == 5
        assert engines.ids() == [0, 1, 2, *range(4, 15)]


def test_two_of_spark_s_inserts_pass_each_other(engines, make_proxy):
    fill(engines.spark, "'bergd.concurrent-appends' = 'true', 'commit.retry.num-retries' = '0'")
    insert = "INSERT INTO {}.db.t VALUES ({}, 'a')".format
    proxy = make_proxy(engines.api.uri)
    overtake_commits(engines, proxy, lambda: engines.spark.run(insert("analytics", 10)))

    engines.spark.run(insert("late", 11))

    assert engines.ids() == [*range(12)]


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("in_transaction", [False, True])
def test_java_cleans_up_after_a_rebased_merge_and_breaks_nothing(
    engines, make_proxy, version, in_transaction
):
    api, spark = engines.api, engines.spark
    fill(spark, f"'format-version' = '{version}', 'commit.retry.num-retries' = '0'")
    spark.run("ALTER TABLE t SET TBLPROPERTIES ('commit.manifest.min-count-to-merge' = '2')")
    lineage = ", _row_id" * (version == 3)
    before = spark.rows(f"SELECT id {lineage} FROM t")

    def compact():
        assert maintenance.maintain(api)["compact"]["files"] == 5

    overtake_commits(engines, make_proxy(api.uri), compact)
    if in_transaction:
        spark.run("CREATE TABLE source USING iceberg AS SELECT 10 AS id, 'a' AS part")
        source, table = engines.java_table("source"), engines.java_table("late.db.t")
        file = source.currentSnapshot().addedDataFiles(source.io()).iterator().next()
        transaction = table.newTransaction()
        transaction.newAppend().appendFile(file).commit()
        transaction.commitTransaction()
    else:
        spark.run("INSERT INTO late.db.t VALUES (10, 'a')")

    spark.run("REFRESH TABLE t")
    assert "bergd.rebased" in trio.head(api.load("t"))["summary"]
    *old, new = spark.rows(f"SELECT id {lineage} FROM t")
    assert (old, new[0]) == (before, 10)
    assert version == 2 or new[1] not in [row[1] for row in old]
    trio.check_totals(api)
    trio.check_verify(api)
