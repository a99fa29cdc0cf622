"""Spark with no storage keys of its own."""

import time

import pyarrow as pa
import pytest
from py4j.protocol import Py4JJavaError

from harness import amazon, clients, storage

ROWS = pa.table({"id": [1, 2]})
WAYS_IN = [
    ("minio", storage.sts("minio")),
    ("seaweedfs", storage.sts("seaweedfs")),
    ("minio", {"remote_signing": "true"}),
    ("seaweedfs", {"remote_signing": "true"}),
]
NAMES = ["minio-keys", "seaweedfs-keys", "minio-signing", "seaweedfs-signing"]


@pytest.fixture(params=WAYS_IN, ids=NAMES)
def api(request, serve):
    kind, warehouse = request.param
    api = serve(kind, warehouse=warehouse, sections=storage.TEAM)
    assert "access-key" not in clients.printed_settings(api.daemon, "spark")
    return api


def data_files(api):
    return [name for name in api.lake.files() if name.endswith(".parquet")]


def deletes_in_bulk(api):
    """SeaweedFS allows that only to keys that may delete anything in the bucket."""
    return api.daemon.sections["warehouse analytics"].get("flavor") != "seaweedfs"


def test_a_writer_does_all_that_a_table_needs(api, start_spark):
    spark = start_spark(api.daemon, "--principal", "db-writer")

    spark.run("""
        CREATE TABLE `a b+c` USING iceberg PARTITIONED BY (place) AS SELECT 1 id, 'x y/é' place;
        INSERT INTO `a b+c` VALUES (2, 'x y/é'), (3, 'a+b');
        DELETE FROM `a b+c` WHERE id = 1
    """)
    before = len(data_files(api))
    spark.call("expire_snapshots('db.`a b+c`', TIMESTAMP '2100-01-01 00:00:00')")

    assert spark.rows("SELECT * FROM `a b+c`") == [(2, "x y/é"), (3, "a+b")]
    assert len(data_files(api)) == before - deletes_in_bulk(api)


def test_a_reader_reads(api, start_spark):
    clients.printed_pyiceberg(api.daemon).create_table("db.t", ROWS.schema).append(ROWS)
    spark = start_spark(api.daemon, "--principal", "db-reader")
    before = api.state()

    assert spark.column("SELECT * FROM t") == [1, 2]
    with pytest.raises(Py4JJavaError, match="Access Denied|may not write"):
        spark.run("INSERT INTO t VALUES (3)")
    assert api.state() == before


def test_spark_empties_a_table_that_it_has_just_dropped(api, spark_jvm):
    settings = clients.printed_settings(api.daemon, "spark").replace("purge=true", "purge=false")

    with spark_jvm.session(settings) as spark:
        spark.run("CREATE TABLE t USING iceberg AS SELECT 1 id; DROP TABLE t PURGE")

    assert (api.lake.files() == []) == deletes_in_bulk(api)


def test_a_loaded_table_outlives_its_token_and_its_keys(serve_with_sts, start_spark):
    """The keys that come with the table are about to expire, and no longer work."""
    lifetime = 10
    api, proxy = serve_with_sts(server={"token_lifetime": f"{lifetime}s"})
    file = f"{api.create('t')['location']}/file"
    api.lake.write(file, b"12345")
    spark = start_spark(api.daemon)
    jvm, session = spark.session._jvm, spark.session._jsparkSession

    def spoil(request, forward):
        status, body = storage.expire_in(60)(request, forward)
        return status, body.replace(b"<SecretAccessKey>", b"<SecretAccessKey>spoilt")

    proxy.hook = spoil
    table = jvm.org.apache.iceberg.spark.Spark3Util.loadIcebergTable(session, "analytics.db.t")
    proxy.hook = None
    time.sleep(2 * lifetime + 1)

    assert table.io().newInputFile(file).getLength() == 5
    assert "200 GET /v1/analytics/namespaces/db/tables/t/credentials" in api.daemon.log()
    spark.run("INSERT INTO t VALUES (2, 'b')")
    assert spark.column("SELECT id FROM t") == [2]


def test_a_setup_for_amazon_needs_only_a_principals_keys(serve, spark_jvm):
    api = serve("minio", warehouse=storage.sts("minio"), sections=amazon.PRINCIPAL)

    with spark_jvm.session(amazon.spark_defaults(api.daemon, "s3tables", own_keys=False)) as spark:
        spark.run("CREATE TABLE t USING iceberg AS SELECT 1 id; INSERT INTO t VALUES (2)")

        assert spark.column("SELECT * FROM t") == [1, 2]
