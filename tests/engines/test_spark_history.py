"""Spark SQL reads and maintains a table's history."""

import pytest

from harness.api import ok, snapshot_ids


@pytest.fixture
def snapshots(api, spark):
    """Makes the table t, and returns the ids of the snapshots that add its rows 1, 2 and 3."""
    spark.run("""
        CREATE TABLE t (id INT) USING iceberg;
        INSERT INTO t VALUES (1);
        INSERT INTO t VALUES (2);
        INSERT INTO t VALUES (3)
    """)
    return snapshot_ids(api.load("t"))


def data_files(api):
    return [name for name in api.lake.files() if name.endswith(".parquet")]


def test_a_branch_is_written_apart_and_then_published(api, spark, snapshots):
    spark.run("""
        ALTER TABLE t CREATE BRANCH audit RETAIN 7 DAYS WITH SNAPSHOT RETENTION 2 SNAPSHOTS;
        INSERT INTO db.t.branch_audit VALUES (4);
        DELETE FROM db.t.branch_audit WHERE id = 1
    """)
    assert spark.column("SELECT * FROM t") == [1, 2, 3]
    assert spark.column("SELECT * FROM t VERSION AS OF 'audit'") == [2, 3, 4]
    branch = api.load("t")["refs"]["audit"]
    assert (branch["max-ref-age-ms"], branch["min-snapshots-to-keep"]) == (7 * 86_400_000, 2)

    spark.call("fast_forward('db.t', 'main', 'audit')")
    spark.run("ALTER TABLE t DROP BRANCH audit")

    assert spark.column("SELECT * FROM t") == [2, 3, 4]
    assert list(api.load("t")["refs"]) == ["main"]


def test_time_travel_and_rollback(api, spark, snapshots):
    first, second, _ = snapshots
    spark.run(f"ALTER TABLE t CREATE TAG opening AS OF VERSION {first}")
    second_ms = api.load("t")["snapshots"][1]["timestamp-ms"]

    assert spark.column(f"SELECT * FROM t VERSION AS OF {second}") == [1, 2]
    assert spark.column("SELECT * FROM t VERSION AS OF 'opening'") == [1]
    at = "SELECT * FROM t TIMESTAMP AS OF timestamp_millis({})".format
    assert spark.column(at(second_ms)) == [1, 2]
    assert spark.column(at(second_ms - 1)) == [1]

    spark.call(f"rollback_to_snapshot('db.t', {second})")

    assert spark.column("SELECT * FROM t") == [1, 2]
    log = [entry["snapshot-id"] for entry in api.load("t")["snapshot-log"]]
    assert log == [*snapshots, second]


def test_metadata_tables(api, spark, snapshots):
    stored = api.lake.files()

    def stored_with(suffix):
        return [name for name in stored if name.endswith(suffix)]

    lineage = sorted(zip(snapshots, [None, *snapshots], strict=False))
    assert spark.rows("SELECT snapshot_id, parent_id FROM db.t.snapshots") == lineage
    assert spark.rows("SELECT snapshot_id, parent_id FROM db.t.history") == lineage
    assert spark.rows("SELECT name, snapshot_id FROM db.t.refs") == [("main", snapshots[-1])]
    assert spark.column("SELECT snapshot_id FROM db.t.entries") == sorted(snapshots)
    assert spark.rows("SELECT record_count, file_count FROM db.t.partitions") == [(3, 3)]
    assert spark.column("SELECT file_path FROM db.t.files") == stored_with(".parquet")
    assert spark.column("SELECT path FROM db.t.manifests") == stored_with("-m0.avro")
    assert spark.column("SELECT file FROM db.t.metadata_log_entries") == stored_with(".json")


def test_rewrite_and_then_expire(api, spark, snapshots):
    spark.run(f"ALTER TABLE t CREATE TAG opening AS OF VERSION {snapshots[0]}")

    assert spark.call("rewrite_manifests('db.t')").rewritten_manifests_count == 3
    rewrite = spark.call("rewrite_data_files('db.t', options => map('min-input-files', '2'))")
    assert (rewrite.rewritten_data_files_count, rewrite.added_data_files_count) == (3, 1)
    assert len(data_files(api)) == 4

    expiry = spark.call("expire_snapshots('db.t', older_than => TIMESTAMP '2999-01-01')")

    assert (expiry.deleted_data_files_count, len(data_files(api))) == (2, 2)
    metadata = api.load("t")
    assert snapshot_ids(metadata) == [snapshots[0], metadata["current-snapshot-id"]]
    assert spark.column("SELECT * FROM t") == [1, 2, 3]
    assert spark.column("SELECT * FROM t VERSION AS OF 'opening'") == [1]


def test_expiry_removes_unused_schemas_specs_and_statistics(api, spark, snapshots):
    statistics = spark.call("compute_table_stats('db.t')").statistics_file
    assert [entry["statistics-path"] for entry in api.load("t")["statistics"]] == [statistics]
    spark.run("""
        ALTER TABLE t ADD COLUMN region STRING;
        ALTER TABLE t ADD PARTITION FIELD region;
        TRUNCATE TABLE t;
        INSERT INTO t VALUES (4, 'eu')
    """)

    spark.call("""expire_snapshots(
        'db.t', older_than => TIMESTAMP '2999-01-01', clean_expired_metadata => true)""")

    metadata = api.load("t")
    assert [schema["schema-id"] for schema in metadata["schemas"]] == [1]
    assert [spec["spec-id"] for spec in metadata["partition-specs"]] == [1]
    assert metadata["statistics"] == []
    assert spark.rows("SELECT * FROM t") == [(4, "eu")]


def test_register_brings_back_a_dropped_table(api, spark, snapshots):
    file = ok(api.try_load("t"))["metadata-location"]
    spark.run("DROP TABLE t")

    registered = spark.call(f"register_table('db.back', '{file}')")
    spark.run("INSERT INTO back VALUES (4)")

    assert (registered.current_snapshot_id, registered.total_records_count) == (snapshots[-1], 3)
    assert spark.column("SELECT * FROM back") == [1, 2, 3, 4]
    assert api.load("back")["metadata-log"][-1]["metadata-file"] == file


def test_register_takes_over_a_table_of_a_hadoop_catalog(serve, start_spark):
    api = serve("local")
    spark = start_spark(api.daemon)
    spark.add_hadoop_catalog("old", api.lake.location)
    spark.run("CREATE TABLE old.legacy.t USING iceberg AS SELECT 1 AS id")

    spark.call(f"register_table('db.t', '{api.lake.location}/legacy/t/metadata/v1.metadata.json')")
    spark.run("INSERT INTO t VALUES (2)")

    assert spark.column("SELECT * FROM t") == [1, 2]
    assert spark.column("SELECT * FROM old.legacy.t") == [1]


@pytest.mark.parametrize("version", [1, 2, 3])
def test_verify_reads_what_spark_wrote(api, spark, version):
    mode = "copy-on-write" if version == 1 else "merge-on-read"
    spark.run(f"""
        CREATE TABLE t (id INT, part STRING) USING iceberg PARTITIONED BY (part)
            TBLPROPERTIES ('format-version' = '{version}', 'write.delete.mode' = '{mode}');
        INSERT INTO t SELECT /*+ COALESCE(1) */ * FROM VALUES (1, 'a/b c'), (2, 'a/b c'), (3, NULL);
        DELETE FROM t WHERE id = 1
    """)
    spark.call("compute_table_stats('db.t')")
    spark.call("rewrite_manifests('db.t')")
    files = api.lake.files()

    report = api.daemon.report("verify")

    assert (report["files"], report["problems"]) == (len(files), [])
    lost = [name for name in files if not name.endswith((".avro", ".json"))]
    for name in lost:
        api.lake.delete(name)
    assert sorted(p["file"] for p in api.daemon.report("verify", status=1)["problems"]) == lost
