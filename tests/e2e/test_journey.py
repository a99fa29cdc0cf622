"""The main job, with real clients on real stores."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest
from pyiceberg.exceptions import CommitFailedException, NoSuchTableError
from pyiceberg.transforms import BucketTransform
from pyiceberg.types import StringType

from harness import clients, stores
from harness.proxy import lose_reply
from harness.support import wait_for

TOTALS = "SELECT region, round(sum(amount), 2) FROM analytics.sales.orders GROUP BY 1 ORDER BY 1"


def rows(*ids):
    return pa.table({"id": pa.array(ids, pa.int64())})


def ids_in(table):
    return sorted(table.scan().to_arrow()["id"].to_pylist())


@pytest.fixture
def analytics(request, store_kind, make_lake):
    if store_kind == "local":
        yield make_lake("local")
        return
    lake = stores.Bucket(request.getfixturevalue(store_kind), "analytics")
    yield lake
    for location in lake.files():
        lake.delete(location)


@pytest.mark.parametrize("version", ["0.12.0", "0.11.1"])
def test_the_journey_survives_a_crash(analytics, make_daemon, duckdb_extensions, version):
    python = sys.executable if version == "0.12.0" else os.environ["OLDER_PYTHON"]
    daemon = make_daemon(analytics).start()

    location = clients.run_journey(python, daemon.uri, duckdb_extensions)

    assert location == f"{analytics.location}/sales/orders"
    folders = {name.rsplit("/", 1)[0] for name in analytics.files()}
    assert folders == {f"{location}/data", f"{location}/metadata"}

    form = {"grant_type": "client_credentials"}
    reply = daemon.api(None).request(
        "POST", "/v1/oauth/tokens", data=form, auth=("tutorialkey", "tutorialsecret")
    )
    token = reply.json()["access_token"]
    db = clients.duck(daemon, duckdb_extensions)
    before = db.sql(TOTALS).fetchall()

    daemon.crash_and_restart()

    assert before == [("eu-west", 343.1), ("us-east", 163.25), ("us-west", 151.2)]
    assert db.sql(TOTALS).fetchall() == before
    assert "401" not in [line.split()[2] for line in daemon.log().splitlines()]
    with_old_token = clients.pyiceberg(daemon.uri, credential=None, token=token)
    assert ids_in(with_old_token.load_table("sales.orders")) == [1, 2, 3, 4, 5, 6]


def test_eight_racing_writers_lose_no_acknowledged_row(serve, store_kind):
    api = serve(store_kind)
    clients.pyiceberg(api.uri).create_table(
        "db.t", rows().schema, properties={"commit.retry.num-retries": "0"}
    )

    def write(writer):
        catalog, acknowledged, conflicts = clients.pyiceberg(api.uri), [], 0
        for attempt in range(200):
            row = writer * 1000 + attempt
            try:
                catalog.load_table("db.t").append(rows(row))
                acknowledged.append(row)
            except CommitFailedException:
                conflicts += 1
            if len(acknowledged) == 5:
                break
        return acknowledged, conflicts

    with ThreadPoolExecutor(8) as pool:
        outcomes = list(pool.map(write, range(8)))
    api.daemon.crash_and_restart()

    acknowledged = sorted(row for written, _ in outcomes for row in written)
    assert len(acknowledged) == 40
    assert sum(conflicts for _, conflicts in outcomes) > 0, "the writers never met"
    assert ids_in(clients.pyiceberg(api.uri).load_table("db.t")) == acknowledged


@pytest.mark.parametrize("format_version", [1, 2])
def test_pyiceberg_evolves_a_table(serve, format_version):
    api = serve("minio", warehouse={"purge_delay": "0"})
    catalog = clients.pyiceberg(api.uri)
    properties = {"format-version": str(format_version)}
    with catalog.create_table_transaction("db.t", rows().schema, properties=properties) as create:
        create.append(rows(1, 2))
    table = catalog.load_table("db.t")
    first = table.current_snapshot().snapshot_id

    table.manage_snapshots().create_tag(first, "first").create_branch(first, "audit").commit()
    table.append(rows(3))
    second = table.current_snapshot().snapshot_id
    table.overwrite(rows(4), "id = 1")
    table.update_schema().add_column("note", StringType()).commit()
    table.update_spec().add_field("id", BucketTransform(4)).commit()
    table.update_sort_order().asc("id", BucketTransform(4)).commit()
    table.maintenance.expire_snapshots().by_id(second).commit()
    catalog.rename_table("db.t", "db.u")
    api.daemon.crash_and_restart()

    table = catalog.load_table("db.u")
    assert table.format_version == format_version
    assert ids_in(table) == [2, 3, 4]
    assert table.scan(snapshot_id=first).to_arrow().num_rows == 2
    assert table.snapshot_by_id(second) is None
    assert set(table.refs()) == {"main", "first", "audit"}
    assert table.schema().column_names == ["id", "note"]
    assert (table.spec().spec_id, table.sort_order().order_id) == (1, 1)

    catalog.purge_table("db.u")
    with pytest.raises(NoSuchTableError):
        catalog.load_table("db.u")
    wait_for(lambda: api.lake.files() == [], "the purge")


def test_pyiceberg_with_awkward_names(api):
    catalog = clients.pyiceberg(api.uri)
    parent = ("a b+c%41", "é/ü.ö")
    catalog.create_namespace((*parent, "leaf"))
    catalog.create_table((*parent, "x/y z+%"), rows().schema).append(rows(1))

    assert catalog.list_namespaces(parent) == [(*parent, "leaf")]
    assert catalog.list_tables(parent) == [(*parent, "x/y z+%")]
    assert ids_in(catalog.load_table((*parent, "x/y z+%"))) == [1]


@pytest.mark.parametrize("options", ["", ", STAGE_CREATE_TABLES false"])
def test_duckdb_writes_and_pyiceberg_reads(serve, store_kind, duckdb_extensions, options):
    api = serve(store_kind)
    db = clients.duck(api.daemon, duckdb_extensions, options=options)

    db.sql("""
        CREATE SCHEMA analytics.shop;
        CREATE TABLE analytics.shop.a AS SELECT range AS id FROM range(3);
        CREATE TABLE analytics.shop.b (id BIGINT, price DECIMAL(9, 2), tags VARCHAR[]);
        BEGIN;
        INSERT INTO analytics.shop.a VALUES (3);
        INSERT INTO analytics.shop.b VALUES (7, 1.50, ['x']);
        COMMIT;
        DELETE FROM analytics.shop.a WHERE id = 0;
        UPDATE analytics.shop.a SET id = 10 WHERE id = 1;
    """)

    catalog = clients.pyiceberg(api.uri)
    assert ids_in(catalog.load_table("shop.a")) == [2, 3, 10]
    assert ids_in(catalog.load_table("shop.b")) == [7]
    assert "204 POST /v1/analytics/transactions/commit" in api.daemon.log()
    db.sql("DROP TABLE analytics.shop.a")
    assert api.tables("shop") == ["b"]


def test_duckdb_writes_a_version_3_table(api, duckdb_extensions):
    db = clients.duck(api.daemon, duckdb_extensions)

    db.sql("""
        CREATE TABLE analytics.db.t (id BIGINT, seen TIMESTAMP_NS) WITH ('format-version' = 3);
        INSERT INTO analytics.db.t VALUES (1, NULL), (2, NULL);
        INSERT INTO analytics.db.t VALUES (3, NULL);
    """)

    metadata = api.load("t")
    assert (metadata["format-version"], metadata["next-row-id"]) == (3, 3)
    assert db.sql("SELECT sum(id) FROM analytics.db.t").fetchall() == [(6,)]


def test_duckdb_keeps_its_rows_when_a_reply_is_lost(api, make_proxy, duckdb_extensions):
    proxy = make_proxy(api.uri)
    db = clients.duck(api.daemon, duckdb_extensions, "--uri", proxy.url)
    db.sql("CREATE TABLE analytics.db.t AS SELECT 1::BIGINT AS id")
    proxy.methods()

    proxy.on("POST", lose_reply, times=1)
    db.sql("INSERT INTO analytics.db.t VALUES (2)")

    assert proxy.methods().count("POST") == 2
    assert ids_in(clients.pyiceberg(api.uri).load_table("db.t")) == [1, 2]


def test_clients_read_gzip_metadata_and_a_chosen_data_path(api, duckdb_extensions):
    properties = {
        "write.metadata.compression-codec": "gzip",
        "write.data.path": f"{api.lake.location}/elsewhere",
    }
    table = clients.pyiceberg(api.uri).create_table("db.t", rows().schema, properties=properties)
    table.append(rows(5))
    api.daemon.crash_and_restart()

    assert table.metadata_location.endswith(".gz.metadata.json")
    db = clients.duck(api.daemon, duckdb_extensions)
    assert db.sql("SELECT id FROM analytics.db.t").fetchall() == [(5,)]
    assert db.sql(f"SELECT id FROM iceberg_scan('{table.metadata_location}')").fetchall() == [(5,)]
