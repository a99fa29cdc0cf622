"""PyIceberg and DuckDB with no storage keys of their own."""

import os
import subprocess

import duckdb
import pyarrow as pa
import pytest

from harness import amazon, clients, storage
from harness.daemon import bergd
from harness.stores import ACCESS_KEY, SECRET_KEY

ROWS = pa.table({"id": [1, 2]})


@pytest.fixture(params=["minio", "seaweedfs"])
def api(request, serve):
    api = serve(request.param, warehouse=storage.sts(request.param), sections=storage.TEAM)
    for client in ("pyiceberg", "duckdb", "spark", "trino", "flink"):
        assert "YOUR_S3" not in api.daemon.run("connect", client).stdout
    return api


def test_a_writer_writes_and_a_reader_only_reads(api, duckdb_extensions):
    writer, reader = (("--principal", name) for name in ("db-writer", "db-reader"))
    clients.printed_pyiceberg(api.daemon, *writer).create_table("db.t", ROWS.schema).append(ROWS)
    with clients.duck(api.daemon, duckdb_extensions, *writer) as db:
        db.sql("INSERT INTO analytics.db.t VALUES (3)")
        db.sql("CREATE TABLE analytics.db.t_copy AS FROM analytics.db.t")
        db.sql("DELETE FROM analytics.db.t_copy WHERE id = 1")
    before = api.state()

    table = clients.printed_pyiceberg(api.daemon, *reader).load_table("db.t_copy")
    assert sorted(table.scan().to_arrow()["id"].to_pylist()) == [2, 3]
    with pytest.raises(OSError, match="ACCESS_DENIED"):
        table.append(ROWS)
    with clients.duck(api.daemon, duckdb_extensions, *reader) as db:
        both = "SELECT sum(id) FROM analytics.db.t JOIN analytics.db.t_copy USING (id)"
        assert db.sql(both).fetchall() == [(5,)]
        with pytest.raises(duckdb.Error, match="403"):
            db.sql("INSERT INTO analytics.db.t VALUES (4)")
    assert api.state() == before


def test_a_data_path_outside_the_location(api, duckdb_extensions):
    properties = {"write.data.path": f"{api.lake.location}/data"}
    catalog = clients.printed_pyiceberg(api.daemon)
    catalog.create_table("db.t", ROWS.schema, properties=properties).append(ROWS)

    with clients.duck(api.daemon, duckdb_extensions) as db:
        db.sql("INSERT INTO analytics.db.t VALUES (3)")
        assert db.sql("SELECT sum(id) FROM analytics.db.t").fetchall() == [(6,)]


def test_the_pyiceberg_before_reads_its_keys_from_config(api):
    script = clients.printed_settings(api.daemon, "pyiceberg") + (
        "import pyarrow as pa\n"
        "rows = pa.table({'id': [1, 2]})\n"
        "catalog.create_table('db.t', rows.schema).append(rows)\n"
        "print(catalog.load_table('db.t').scan().to_arrow().num_rows)\n"
    )

    result = subprocess.run(
        [os.environ["OLDER_PYTHON"], "-"], input=script, capture_output=True, text=True, timeout=120
    )

    assert result.stdout == "2\n", result.stderr


@pytest.mark.parametrize("setup", amazon.SETUPS)
def test_a_setup_for_amazon_needs_only_a_principals_keys(serve, duckdb_extensions, setup):
    api = serve("minio", warehouse=storage.sts("minio") | amazon.ALIAS, sections=amazon.PRINCIPAL)
    catalog = amazon.pyiceberg(api.daemon, setup, own_keys=False)

    catalog.create_table("db.t", ROWS.schema).append(ROWS)
    with amazon.duck(api.daemon, duckdb_extensions, setup, own_keys=False) as db:
        db.sql("INSERT INTO analytics.db.t VALUES (3)")
        db.sql("CREATE TABLE analytics.db.u AS SELECT sum(id)::INT AS total FROM analytics.db.t")

    assert catalog.load_table("db.u").scan().to_arrow().to_pylist() == [{"total": 6}]


def test_init_writes_a_file_that_vends(minio, tmp_path):
    flags = {"location": "s3://shared/init", "endpoint": minio.endpoint, "flavor": "minio"}
    flags |= {"vending": "sts", "access-key": ACCESS_KEY, "secret-key": SECRET_KEY}
    bergd("init", tmp_path, *(f"--{name}={value}" for name, value in flags.items()))

    result = bergd("check", "--config", tmp_path / "bergd.ini")

    assert (result.returncode, "vended keys work" in result.stdout) == (0, True), result
