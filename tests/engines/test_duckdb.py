"""DuckDB writes tables on S3, creating them staged and unstaged."""

import time
from datetime import date
from decimal import Decimal

import duckdb
import pytest

from harness import clients
from harness.support import wait_for


@pytest.fixture(params=[True, False], ids=["staged", "unstaged"])
def staged(request):
    return request.param


@pytest.fixture
def db(api, duckdb_extensions, staged):
    options = "" if staged else ", STAGE_CREATE_TABLES false"
    with clients.duck(api.daemon, duckdb_extensions, options=options) as db:
        db.sql("USE analytics.db")
        yield db


def rows(db, table="t"):
    return db.sql(f"FROM {table} ORDER BY ALL").fetchall()


def test_create_and_insert(api, db):
    db.sql("""
        CREATE SCHEMA analytics.shop;
        CREATE TABLE shop.orders (
            id BIGINT NOT NULL, price DECIMAL(9, 2), day DATE,
            tags VARCHAR[], sizes MAP(VARCHAR, INT), buyer STRUCT(name VARCHAR));
    """)
    assert (api.tables("shop"), rows(db, "shop.orders")) == (["orders"], [])

    db.sql("INSERT INTO shop.orders VALUES (1, 1.5, '2026-01-31', ['x'], MAP {'s': 2}, ROW('Ann'))")

    assert rows(db, "shop.orders") == [
        (1, Decimal("1.50"), date(2026, 1, 31), ["x"], {"s": 2}, {"name": "Ann"})
    ]
    assert api.load("orders", "shop")["location"] == f"{api.lake.location}/shop/orders"
    with pytest.raises(duckdb.CatalogException, match="already exists"):
        db.sql("CREATE TABLE shop.orders (id INT)")


def test_create_as_select_is_hidden_until_its_commit_only_if_staged(api, db, staged):
    db.sql("BEGIN; CREATE TABLE t AS FROM range(3)")
    assert api.tables() == ([] if staged else ["t"])

    db.sql("COMMIT")

    assert rows(db) == [(0,), (1,), (2,)]
    assert len(api.load("t")["snapshots"]) == 1


def test_a_create_that_is_rolled_back_stays_only_if_unstaged(api, db, staged):
    db.sql("BEGIN; CREATE TABLE t AS FROM range(3); ROLLBACK")
    assert api.tables() == ([] if staged else ["t"])

    db.sql("CREATE TABLE IF NOT EXISTS t (range BIGINT); INSERT INTO t VALUES (7)")

    assert rows(db) == [(7,)]


@pytest.mark.parametrize("version", [2, 3])
def test_update_delete_and_time_travel(api, db, version):
    db.sql(f"""
        CREATE TABLE t (id INT, name VARCHAR) WITH ('format-version' = {version});
        INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c');
        UPDATE t SET name = 'updated' WHERE id = 1;
        DELETE FROM t WHERE id = 2;
    """)

    assert rows(db) == [(1, "updated"), (3, "c")]
    metadata = api.load("t")
    assert (metadata["format-version"], len(metadata["snapshots"])) == (version, 3)
    first = metadata["snapshots"][0]["snapshot-id"]
    assert rows(db, f"t AT (VERSION => {first})") == [(1, "a"), (2, "b"), (3, "c")]


def test_schema_and_partition_evolution(api, db):
    db.sql("""
        CREATE TABLE t AS SELECT 1 AS id, 'gone' AS old;
        ALTER TABLE t ADD COLUMN region VARCHAR;
        ALTER TABLE t DROP COLUMN old;
        ALTER TABLE t RENAME COLUMN id TO number;
        ALTER TABLE t SET PARTITIONED BY (region);
        INSERT INTO t VALUES (2, 'eu');
    """)

    assert db.sql("SELECT number, region FROM t ORDER BY 1").fetchall() == [(1, None), (2, "eu")]
    (field,) = api.load("t")["partition-specs"][-1]["fields"]
    assert (field["source-id"], field["transform"]) == (3, "identity")


def test_a_transaction_that_loses_a_race_changes_neither_table(db, duck):
    db.sql("CREATE TABLE a AS SELECT 1 AS id; CREATE TABLE b AS SELECT 1 AS id")
    db.sql("BEGIN; INSERT INTO a VALUES (2); INSERT INTO b VALUES (2)")
    duck.sql("INSERT INTO analytics.db.b VALUES (3)")

    with pytest.raises(duckdb.TransactionException, match="409"):
        db.sql("COMMIT")

    assert (rows(db, "a"), rows(db, "b")) == ([(1,)], [(1,), (3,)])


def test_a_transaction_creates_one_table_and_writes_another(db):
    db.sql("""
        CREATE TABLE a AS SELECT 1 AS id;
        BEGIN;
        CREATE TABLE b AS FROM a;
        INSERT INTO a VALUES (2);
        COMMIT;
    """)

    assert (rows(db, "a"), rows(db, "b")) == ([(1,), (2,)], [(1,)])


def test_drop_keeps_the_files_and_frees_the_name(api, db):
    db.sql("CREATE SCHEMA analytics.shop; CREATE TABLE shop.t AS SELECT 1 AS id")
    files = api.lake.files()

    db.sql("DROP TABLE shop.t")
    assert (api.tables("shop"), api.lake.files()) == ([], files)

    db.sql("CREATE TABLE shop.t AS SELECT 'again' AS name")
    assert rows(db, "shop.t") == [("again",)]

    db.sql("DROP TABLE shop.t; DROP SCHEMA analytics.shop")
    assert api.namespaces() == [["db"]]


def test_drop_purges_when_the_attachment_asks(api, duckdb_extensions):
    with clients.duck(api.daemon, duckdb_extensions, options=", PURGE_REQUESTED true") as db:
        db.sql("CREATE TABLE analytics.db.t AS SELECT 1 AS id")
        assert api.lake.files()

        db.sql("DROP TABLE analytics.db.t")

    wait_for(lambda: api.lake.files() == [], "the purge")


def test_a_nested_namespace_is_a_schema_with_dots(api, duck):
    api.create_namespace(["db", "eu"])
    api.create("t", ["db", "eu"])

    assert duck.sql("SELECT schema, name FROM (SHOW ALL TABLES)").fetchall() == [("db.eu", "t")]

    duck.sql("""INSERT INTO analytics."db.eu".t VALUES (1, 'a')""")
    assert rows(duck, 'analytics."db.eu".t') == [(1, "a")]


def test_an_attachment_outlives_its_token(serve, duckdb_extensions):
    lifetime = 2
    api = serve("minio", server={"token_lifetime": f"{lifetime}s"})

    with clients.duck(api.daemon, duckdb_extensions) as db:
        time.sleep(lifetime + 1)
        db.sql("CREATE TABLE analytics.db.t (id INT)")

    assert api.tables() == ["t"]
