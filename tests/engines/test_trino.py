"""Trino uses bergd. It reads its catalogs only as it starts, which is slow, so tests are long."""

import pytest

from engines.trino_server import QueryError, Trino
from harness import clients, feed, storage, team
from harness.support import wait_for


def settings(daemon, *flags):
    return clients.printed_settings(daemon, "trino", *flags)


@pytest.fixture
def trino(api, tmp_path):
    with Trino(tmp_path / "trino", {"analytics": settings(api.daemon)}) as server:
        yield server


def test_create_insert_select_and_drop(api, catalog, trino):
    trino.run("""
        CREATE SCHEMA shop;
        CREATE TABLE shop.orders (id BIGINT, region VARCHAR) WITH (partitioning = ARRAY['region']);
        INSERT INTO shop.orders VALUES (1, 'eu'), (2, 'us'), (3, 'us');
        UPDATE shop.orders SET id = 20 WHERE id = 2;
        DELETE FROM shop.orders WHERE id = 3;
        CREATE TABLE shop.totals AS SELECT sum(id) AS total FROM shop.orders
    """)

    assert trino.rows("SHOW TABLES FROM shop") == [("orders",), ("totals",)]
    assert trino.rows("SELECT * FROM shop.orders") == [(1, "eu"), (20, "us")]
    assert catalog.load_table("shop.totals").scan().to_arrow().to_pylist() == [{"total": 21}]

    trino.run("DROP TABLE shop.orders; DROP TABLE shop.totals; DROP SCHEMA shop")

    assert api.namespaces() == [["db"]]
    with pytest.raises(QueryError, match="does not exist"):
        trino.rows("SELECT * FROM shop.orders")
    wait_for(lambda: api.lake.files() == [], "the purge, which Trino always asks for")


def test_a_view_over_a_nested_namespace(api, trino):
    trino.run("""
        CREATE SCHEMA "db.eu";
        CREATE TABLE "db.eu".t AS SELECT 2 AS id;
        CREATE VIEW v AS SELECT id FROM "db.eu".t;
        CREATE OR REPLACE VIEW v AS SELECT id * id AS square FROM "db.eu".t
    """)
    assert api.tables(["db", "eu"]) == ["t"]
    assert trino.rows("SHOW TABLES") == [("v",)]
    assert trino.rows("SELECT square FROM v") == [(4,)]

    trino.run("DROP VIEW v")

    assert trino.rows("SHOW TABLES") == []


def test_a_local_warehouse_and_other_principals(serve, tmp_path):
    secrets = {
        "oauth": {"client_id": "reader", "client_secret": "a'b\"c\\d=e:f é🔑"},
        "bearer": {"token": "reader-token"},
        "anonymous": {},
    }
    principals = {f"principal {name}": secrets[name] | {"read": "analytics"} for name in secrets}
    daemon = serve("local", sections=principals).daemon
    readers = {name: settings(daemon, "--principal", name) for name in secrets}

    with Trino(tmp_path / "trino", {"analytics": settings(daemon)} | readers) as trino:
        trino.run("CREATE TABLE t AS SELECT 1 AS id")

        for name in readers:
            with pytest.raises(QueryError, match=f"Principal {name} has no write grant"):
                trino.run(f"INSERT INTO {name}.db.t VALUES (2)")
            assert trino.rows(f"SELECT * FROM {name}.db.t") == [(1,)]


def test_vended_keys(serve, tmp_path):
    daemon = serve("minio", warehouse=storage.sts("minio"), sections=storage.TEAM).daemon
    catalogs = {
        name: settings(daemon, "--principal", principal)
        for name, principal in [("analytics", "db-writer"), ("reader", "db-reader")]
    }
    assert "access-key" not in "".join(catalogs.values())

    with Trino(tmp_path / "trino", catalogs) as trino:
        trino.run("CREATE TABLE t AS SELECT 1 AS id; INSERT INTO t VALUES (2)")

        assert trino.rows("SELECT * FROM reader.db.t") == [(1,), (2,)]


def test_each_user_of_a_shared_trino_has_their_own_grants(serve, tmp_path):
    api = serve("minio", warehouse=storage.sts("minio"))
    api.create_namespace("hr")
    secret = team.add_principal(api, "trino", "write analytics/db", acts_for=["ann", "bob", "test"])
    for name, right in {"ann": "admin", "bob": "read", "cy": "admin", "test": "read"}.items():
        team.add_principal(api, name, f"{right} analytics")
    text = settings(api.daemon, "--principal", "trino").replace("YOUR_CLIENT_SECRET", secret)

    with Trino(
        tmp_path / "trino", {"analytics": text + "iceberg.rest-catalog.session=USER\n"}
    ) as trino:
        trino.user = "ann"
        trino.run("CREATE TABLE t AS SELECT 1 AS id; INSERT INTO t VALUES (2)")
        assert feed.read_all(api)[-1]["principal"] == "ann via trino"
        assert ("hr",) not in trino.rows("SHOW SCHEMAS")

        trino.user = "bob"
        assert trino.rows("SELECT * FROM t") == [(1,), (2,)]
        with pytest.raises(QueryError):
            trino.run("DROP TABLE t")
        assert "bob via trino has no write grant" in api.daemon.log()

        trino.user = "cy"
        with pytest.raises(QueryError):
            trino.run("SELECT * FROM t")
        assert "trino cannot act for cy" in api.daemon.log()
