"""What `bergd connect spark` prints works on each kind of store, and for each kind of principal."""

import time

import pytest
from py4j.protocol import Py4JJavaError

AWKWARD_SECRET = "a'b\"c\\d=e:f é🔑"


@pytest.mark.parametrize("kind", ["local", "seaweedfs"])
def test_other_stores(serve, start_spark, kind):
    api = serve(kind)
    spark = start_spark(api.daemon)

    spark.run("CREATE TABLE t USING iceberg AS SELECT 1 AS id; INSERT INTO t VALUES (2)")

    assert spark.column("SELECT * FROM t") == [1, 2]
    assert sum(name.endswith(".parquet") for name in api.lake.files()) == 2


@pytest.mark.parametrize(
    ("name", "secrets"),
    [
        ("oauth", {"client_id": "reader", "client_secret": AWKWARD_SECRET}),
        ("bearer", {"token": "reader-token"}),
        ("anonymous", {}),
    ],
)
def test_a_reader_reads_and_cannot_write(serve, start_spark, name, secrets):
    api = serve("minio", sections={f"principal {name}": secrets | {"read": "analytics/db"}})
    api.create("t")
    spark = start_spark(api.daemon, "--principal", name)

    assert spark.column("SELECT count(*) FROM t") == [0]
    with pytest.raises(Py4JJavaError, match=f"Principal {name} has no write grant"):
        spark.run("INSERT INTO t VALUES (1, 'a')")
    assert api.load("t")["snapshots"] == []


def test_a_session_outlives_its_tokens(serve, start_spark):
    """The second renewal depends on the reply to the first, so it waits for both."""
    lifetime = 10
    api = serve("minio", server={"token_lifetime": f"{lifetime}s"})
    spark = start_spark(api.daemon)

    time.sleep(2 * lifetime + 1)
    spark.run("CREATE TABLE t (id INT) USING iceberg")

    assert api.tables() == ["t"]


def test_awkward_names(api, spark):
    table = "`a b+c%41`.`é/ü.ö`.`x/y z+%`"

    spark.run(f"""
        CREATE NAMESPACE `a b+c%41`.`é/ü.ö`;
        CREATE TABLE {table} USING iceberg AS SELECT 1 AS id
    """)

    assert spark.column(f"SELECT * FROM {table}") == [1]
    assert api.tables(["a b+c%41", "é/ü.ö"]) == ["x/y z+%"]
