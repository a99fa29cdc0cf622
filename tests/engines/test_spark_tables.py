"""Spark SQL creates, writes and alters tables on S3."""

from datetime import date
from decimal import Decimal

import pytest
from pyspark.errors import AnalysisException

from harness.proxy import lose_reply


def test_create_insert_rename_and_drop(api, spark):
    spark.run("""
        CREATE NAMESPACE shop.eu WITH PROPERTIES ('team' = 'sales');
        CREATE TABLE shop.eu.orders (
            id BIGINT NOT NULL, price DECIMAL(9, 2) COMMENT 'net', day DATE,
            tags ARRAY<STRING>, sizes MAP<STRING, INT>, buyer STRUCT<name: STRING>
        ) USING iceberg PARTITIONED BY (months(day), bucket(4, id)) TBLPROPERTIES ('tier' = 'gold');
        INSERT INTO shop.eu.orders
        VALUES (1, 1.50, DATE '2026-01-31', array('x'), map('s', 2), struct('Ann'));
        ALTER TABLE shop.eu.orders RENAME TO db.orders
    """)

    assert spark.column("SHOW NAMESPACES IN shop") == ["shop.eu"]
    assert spark.rows("SHOW TABLES IN shop.eu") == []
    assert spark.rows("SHOW TABLES") == [("db", "orders", False)]
    assert spark.rows("SELECT * FROM orders") == [
        (1, Decimal("1.50"), date(2026, 1, 31), ["x"], {"s": 2}, ("Ann",))
    ]
    metadata = api.load("orders")
    assert metadata["location"] == f"{api.lake.location}/shop.eu/orders"
    assert metadata["properties"]["tier"] == "gold"
    assert metadata["schemas"][0]["fields"][1]["doc"] == "net"
    with pytest.raises(AnalysisException, match="TABLE_OR_VIEW_ALREADY_EXISTS"):
        spark.run("CREATE TABLE orders (id INT) USING iceberg")

    files = api.lake.files()
    spark.run("DROP TABLE orders; DROP NAMESPACE shop.eu; DROP NAMESPACE shop")

    assert (api.tables(), api.namespaces(), api.lake.files()) == ([], [["db"]], files)
    with pytest.raises(AnalysisException, match="TABLE_OR_VIEW_NOT_FOUND"):
        spark.rows("SELECT * FROM orders")


def test_a_purge_is_left_to_bergd_and_its_delay(serve, make_proxy, start_spark):
    api = serve("minio")
    proxy = make_proxy(api.uri)
    spark = start_spark(api.daemon, "--uri", proxy.url)
    spark.run("CREATE TABLE t USING iceberg AS SELECT * FROM range(3)")
    files = api.lake.files()

    spark.run("DROP TABLE t PURGE")

    (drop,) = (request for request in proxy.seen if request.method == "DELETE")
    assert drop.path.endswith("/tables/t?purgeRequested=true")
    assert (api.tables(), api.lake.files()) == ([], files)


def test_create_as_select_is_one_commit_or_none(api, spark):
    before = len(api.daemon.events())

    with pytest.raises(Exception, match="the query failed"):
        spark.run("""
            CREATE TABLE t USING iceberg
            AS SELECT if(id < 2, id, raise_error('the query failed')) AS id FROM range(3)
        """)
    assert api.tables() == []

    spark.run("CREATE TABLE t USING iceberg PARTITIONED BY (id) AS SELECT * FROM range(3)")
    assert spark.column("SELECT * FROM t") == [0, 1, 2]
    assert len(api.daemon.events()) == before + 1


def test_replace_keeps_the_table_and_its_history(api, spark):
    spark.run("CREATE OR REPLACE TABLE t USING iceberg AS SELECT * FROM range(2)")
    first = api.load("t")

    spark.run("""
        REPLACE TABLE t USING iceberg PARTITIONED BY (name) AS SELECT 'a' AS name, 7L AS id
    """)
    assert spark.rows("SELECT * FROM t") == [("a", 7)]

    spark.run("REPLACE TABLE t (flag BOOLEAN) USING iceberg")
    assert spark.session.table("t").columns == ["flag"]
    assert spark.rows("SELECT * FROM t") == []
    assert spark.column(f"SELECT * FROM t VERSION AS OF {first['current-snapshot-id']}") == [0, 1]
    assert api.load("t")["table-uuid"] == first["table-uuid"]


def test_insert_overwrite_replaces_one_partition(spark):
    spark.run("""
        CREATE TABLE t (id INT, region STRING) USING iceberg PARTITIONED BY (region);
        INSERT INTO t VALUES (1, 'eu'), (2, 'us');
        INSERT OVERWRITE t PARTITION (region = 'eu') VALUES (3)
    """)

    assert spark.rows("SELECT * FROM t") == [(2, "us"), (3, "eu")]


@pytest.mark.parametrize(
    ("version", "mode", "delete_formats"),
    [
        (1, "copy-on-write", []),
        (2, "copy-on-write", []),
        (2, "merge-on-read", ["PARQUET"]),
        (3, "merge-on-read", ["PUFFIN"]),
    ],
)
def test_merge_update_and_delete(api, spark, version, mode, delete_formats):
    spark.run(f"""
        CREATE TABLE t (id INT, name STRING) USING iceberg TBLPROPERTIES (
            'format-version' = '{version}', 'write.merge.mode' = '{mode}',
            'write.update.mode' = '{mode}', 'write.delete.mode' = '{mode}');
        INSERT INTO t SELECT /*+ COALESCE(1) */ * FROM VALUES
            (1, 'a'), (2, 'b'), (3, 'c'), (4, 'd'), (5, 'e');
        MERGE INTO t USING (FROM VALUES (1, 'merged'), (2, NULL), (6, 'new') AS v(id, name)) AS s
            ON t.id = s.id
            WHEN MATCHED AND s.name IS NULL THEN DELETE
            WHEN MATCHED THEN UPDATE SET *
            WHEN NOT MATCHED THEN INSERT *;
        UPDATE t SET name = 'updated' WHERE id = 3;
        DELETE FROM t WHERE id = 4
    """)

    assert spark.rows("SELECT * FROM t") == [(1, "merged"), (3, "updated"), (5, "e"), (6, "new")]
    assert spark.column("SELECT DISTINCT file_format FROM db.t.delete_files") == delete_formats
    metadata = api.load("t")
    assert (metadata["format-version"], len(metadata["snapshots"])) == (version, 4)


def test_an_insert_that_loses_a_race_is_retried(api, make_proxy, start_spark, duck):
    proxy = make_proxy(api.uri)
    spark = start_spark(api.daemon, "--uri", proxy.url)
    spark.run("CREATE TABLE t (id INT) USING iceberg")

    def let_a_rival_go_first(_, forward):
        duck.sql("INSERT INTO analytics.db.t VALUES (1)")
        return forward()

    proxy.on("POST", let_a_rival_go_first, times=1)
    spark.run("INSERT INTO t VALUES (2)")

    assert spark.column("SELECT * FROM t") == [1, 2]
    assert "409 POST /v1/analytics/namespaces/db/tables/t" in api.daemon.log()


def test_a_change_whose_reply_is_lost_is_made_once(api, make_proxy, start_spark):
    proxy = make_proxy(api.uri)
    spark = start_spark(api.daemon, "--uri", proxy.url)
    before = len(api.daemon.events())

    for statement in (
        "CREATE TABLE t (id INT) USING iceberg",
        "ALTER TABLE t ADD COLUMN name STRING",
        "INSERT INTO t VALUES (1, 'a')",
    ):
        proxy.on("POST", lose_reply, times=1)
        proxy.methods()
        spark.run(statement)
        first, second, *_ = (request for request in proxy.seen if request.method == "POST")
        assert first.headers["idempotency-key"] == second.headers["idempotency-key"]

    assert spark.rows("SELECT * FROM t") == [(1, "a")]
    assert len(api.daemon.events()) == before + 3


def test_schema_evolution(api, spark):
    spark.run("""
        CREATE TABLE t (id INT NOT NULL, price DECIMAL(5, 2), old STRING, place STRUCT<x: FLOAT>)
            USING iceberg;
        INSERT INTO t VALUES (1, 1.25, 'gone', struct(0.5));
        ALTER TABLE t ADD COLUMNS (note STRING AFTER id, place.y INT);
        ALTER TABLE t RENAME COLUMN price TO cost;
        ALTER TABLE t ALTER COLUMN id TYPE BIGINT;
        ALTER TABLE t ALTER COLUMN cost TYPE DECIMAL(9, 2);
        ALTER TABLE t ALTER COLUMN place.x TYPE DOUBLE;
        ALTER TABLE t SET IDENTIFIER FIELDS id;
        ALTER TABLE t DROP COLUMN old;
        ALTER TABLE t ADD COLUMN old STRING;
        INSERT INTO t VALUES (5000000000, 'n', 1234567.89, struct(1.5, 2), 'back')
    """)

    assert spark.session.table("t").columns == ["id", "note", "cost", "place", "old"]
    assert spark.rows("SELECT * FROM t") == [
        (1, None, Decimal("1.25"), (0.5, None), None),
        (5000000000, "n", Decimal("1234567.89"), (1.5, 2), "back"),
    ]
    assert api.load("t")["schemas"][-1]["identifier-field-ids"] == [1]


@pytest.mark.parametrize("version", [1, 2])
def test_partition_and_sort_order_evolution(api, spark, version):
    spark.run(f"""
        CREATE TABLE t (id INT, day DATE) USING iceberg
            TBLPROPERTIES ('format-version' = '{version}');
        INSERT INTO t VALUES (1, DATE '2026-01-01');
        ALTER TABLE t ADD PARTITION FIELD years(day);
        INSERT INTO t VALUES (2, DATE '2026-02-01');
        ALTER TABLE t REPLACE PARTITION FIELD years(day) WITH months(day);
        ALTER TABLE t WRITE ORDERED BY id DESC;
        INSERT INTO t VALUES (3, DATE '2026-03-01');
        ALTER TABLE t DROP PARTITION FIELD months(day);
        INSERT INTO t VALUES (4, DATE '2026-04-01')
    """)

    assert spark.column("SELECT id FROM t WHERE day >= DATE '2026-02-01'") == [2, 3, 4]
    # Version 1 keeps a dropped field as void, so it cannot return to the first spec.
    specs = [0, 1, 2, 3 if version == 1 else 0]
    assert spark.rows("SELECT id, _spec_id FROM t") == list(enumerate(specs, start=1))
    metadata = api.load("t")
    assert metadata["default-sort-order-id"] == 1
    assert metadata["sort-orders"][1]["fields"][0]["direction"] == "desc"


def test_version_3_keeps_row_lineage_and_variants(api, spark):
    spark.run("""
        CREATE TABLE t (id INT, doc VARIANT) USING iceberg TBLPROPERTIES ('format-version' = '3');
        INSERT INTO t SELECT /*+ COALESCE(1) */ id, parse_json(doc)
            FROM VALUES (1, '{"n": 10}'), (2, '{"n": 20}') AS s(id, doc);
        INSERT INTO t SELECT 3, parse_json('{"n": 30}')
    """)
    assert api.load("t")["next-row-id"] == 3

    spark.run("""UPDATE t SET doc = parse_json('{"n": 21}') WHERE id = 2""")

    assert spark.rows("""
        SELECT id, variant_get(doc, '$.n', 'int'), _row_id, _last_updated_sequence_number FROM t
    """) == [(1, 10, 0, 1), (2, 21, 1, 3), (3, 30, 2, 2)]


def test_an_upgrade_from_version_1_to_3_gives_old_rows_ids(api, spark):
    spark.run("""
        CREATE TABLE t (id INT) USING iceberg TBLPROPERTIES ('format-version' = '1');
        INSERT INTO t VALUES (1);
        ALTER TABLE t SET TBLPROPERTIES ('format-version' = '2');
        INSERT INTO t VALUES (2);
        ALTER TABLE t SET TBLPROPERTIES ('format-version' = '3');
        INSERT INTO t VALUES (3)
    """)

    assert spark.column("SELECT id FROM t") == [1, 2, 3]
    assert spark.column("SELECT _row_id FROM t") == [0, 1, 2]
    metadata = api.load("t")
    assert (metadata["format-version"], metadata["next-row-id"]) == (3, 3)
