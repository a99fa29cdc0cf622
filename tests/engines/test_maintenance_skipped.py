"""What the worker skips, and scripts/spark_compact.py under a real spark-submit."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from engines import spark_driver, trio
from harness import clients, maintenance
from harness.api import set_properties
from harness.daemon import CLIENT_SECRET
from harness.stores import SECRET_KEY
from harness.support import QUICK_JVM, ROOT

MERGE_ON_READ = "'write.delete.mode' = 'merge-on-read'"
ODD_NAMESPACE = ["db", "a.b `c`"]
ODD_NAME = 'it\'s "odd" `${env:HOME}` \\n é.t'
READER = {"principal reader": {"token": "token-of-the-reader", "read": "analytics/db/orc"}}


@pytest.fixture
def submit(tmp_path):
    """Runs the script with the text of a spark-defaults.conf."""

    def run(settings, *arguments, status=0):
        local = spark_driver.LOCAL_MODE | {
            "spark.driver.extraClassPath": f"{os.environ['SPARK_JARS']}/*",
            "spark.driver.extraJavaOptions": " ".join(QUICK_JVM),
            "spark.local.dir": tmp_path,
        }
        file = tmp_path / "spark-defaults.conf"
        file.write_text(settings + "".join(f"\n{key}={value}" for key, value in local.items()))
        program = Path(os.environ["SPARK_HOME"], "bin/spark-submit")
        command = [program, "--properties-file", file, ROOT / "scripts/spark_compact.py"]
        env = os.environ | {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
        result = subprocess.run(
            [*command, *arguments],
            capture_output=True,
            text=True,
            env=env,
            cwd=tmp_path,
            timeout=300,
        )
        output = result.stdout + result.stderr
        assert result.returncode == status, output
        secrets = (CLIENT_SECRET, SECRET_KEY, *re.findall(r"\.token=(.*)", settings))
        assert [secret for secret in secrets if secret in output] == []
        return result.stdout.splitlines()

    return run


def fill(spark, name, properties="", columns="id, 'a' AS part"):
    """Twenty rows in five files, each from a commit of its own."""
    spark.run(f"""
        CREATE TABLE {name} USING iceberg {properties and f"TBLPROPERTIES ({properties})"}
        AS SELECT {columns} FROM range(0, 4, 1, 1)
    """)
    for start in range(4, 20, 4):
        spark.run(f"INSERT INTO {name} SELECT {columns} FROM range({start}, {start + 4}, 1, 1)")


@pytest.mark.long
def test_spark_compacts_the_variants_that_duckdb_shreds(serve, duckdb_extensions, submit):
    api = serve("minio", server=maintenance.WORKER)
    with clients.duck(api.daemon, duckdb_extensions) as duck:
        duck.sql("CREATE TABLE analytics.db.t (v variant) WITH ('format-version' = 3)")
        for number in range(5):
            duck.sql(f"INSERT INTO analytics.db.t SELECT {{'n': {number}}}::variant")
        assert "is shredded" in maintenance.maintain(api, status=1)["compact"]["note"]

        [line] = submit(clients.printed_settings(api.daemon, "spark"))

        assert line.endswith("rewrote 5 files as 1")
        found = duck.sql("SELECT v.n::int FROM analytics.db.t ORDER BY 1").fetchall()
        assert found == [(number,) for number in range(5)]


@pytest.mark.long
def test_spark_compacts_what_the_worker_skips(serve, start_spark, duckdb_extensions, submit):
    warehouse = maintenance.EAGER | {"compact_max_size": "32KiB", "stream_grace": "0"}
    api = serve("minio", server=maintenance.WORKER, warehouse=warehouse, sections=READER)
    # For each table: the reason, and the engines that can read it.
    cases = {
        "orc": ("it has ORC or Avro files", ("spark", "pyiceberg")),
        "avro": ("it has ORC or Avro files", ("spark",)),
        "large": ("it is larger than compact_max_size", trio.ENGINES),
    }
    with trio.gather(api, start_spark, duckdb_extensions) as engines:
        spark = engines.spark
        for name in ("orc", "avro"):
            fill(spark, name, f"'write.format.default' = '{name}', {MERGE_ON_READ}")
        noise = "transform(sequence(1, 200), n -> sha2(concat(id, '-', n), 256))"
        fill(spark, "large", columns=f"id, {noise} AS noise")
        fill(spark, "ordinary")
        for name in cases:
            spark.run(f"DELETE FROM {name} WHERE id = 1")
        rows = {name: engines.rows(name, engines=("spark",)) for name in cases}

        def check_rows():
            for name, (_, readers) in cases.items():
                assert engines.rows(name, engines=readers) == rows[name]
                assert [row["id"] for row in rows[name]] == [0, *range(2, 20)]
                assert len(api.load(name)["snapshots"]) == 1
                maintenance.check_exact(api, name)

        for name, (reason, _) in cases.items():
            files = [{file["file_path"] for file in kind} for kind in trio.live_files(api, name)]
            report = maintenance.maintain(api, name=name, status=1)
            assert report["compact"]["note"].startswith(f"skipped, because {reason}")
            assert report["compact"]["needs-spark"]
            assert report["expire"]["snapshots"] >= 5
            assert report["cleanup"]["files"] >= 5
            assert [{f["file_path"] for f in kind} for kind in trio.live_files(api, name)] == files
        assert set(maintenance.notes(api)) == set(cases)
        check_rows()

        settings = clients.printed_settings(api.daemon, "spark", "--principal", "reader")
        before = api.contents()
        assert submit(settings, "--dry-run") == [
            "`analytics`.`db`.`orc` (skipped, because it has ORC or Avro files): would be rewritten"
        ]
        assert api.contents() == before

        notes = maintenance.notes(api)
        lines = submit(clients.printed_settings(api.daemon, "spark", "--principal", "analyst"))

        assert sorted(lines) == [
            f"`analytics`.`db`.`{name}` ({notes[name]['compact']['note']}): rewrote 5 files as 1"
            for name in sorted(cases)
        ]
        assert len(trio.live_files(api, "ordinary")[0]) == 5
        for name in cases:
            assert "note" not in maintenance.maintain(api, name=name).get("compact", {})
            assert len(trio.live_files(api, name)[0]) == 1
        assert maintenance.notes(api) == {}
        check_rows()
        trio.check_verify(api)


@pytest.mark.long
def test_the_script_quotes_names_and_goes_on_after_a_failure(serve, start_spark, submit):
    api = serve("minio", **trio.SETTINGS)
    spark = start_spark(api.daemon)
    api.create_namespace(ODD_NAMESPACE)
    for name in ("broken", "odd", "sound"):
        spark.run(f"""
            CREATE TABLE {name} USING iceberg TBLPROPERTIES ('write.format.default' = 'orc')
            AS SELECT id FROM range(0, 20, 1, 5)
        """)
    renamed = api.try_rename(
        {"namespace": ["db"], "name": "odd"}, {"namespace": ODD_NAMESPACE, "name": ODD_NAME}
    )
    assert renamed.status_code == 204
    api.daemon.report("maintain", "analytics", status=1)
    api.commit("broken", set_properties({"write.format.default": "clay"}))
    settings = clients.printed_settings(api.daemon, "spark")
    settings += settings.replace("spark.sql.catalog.analytics", "spark.sql.catalog.other")

    lines = submit(settings, "other", status=1)

    results = dict(re.fullmatch(r"(.*) \(skipped, .*?\): (.*)", line).groups() for line in lines)
    assert next(iter(results)) == "`other`.`db`.`broken`"
    assert re.fullmatch("FAILED: .*clay.*", results.pop("`other`.`db`.`broken`"))
    odd = '`other`.`db`.`a.b ``c```.`it\'s "odd" ``${env:HOME}`` \\n é.t`'
    assert results == dict.fromkeys([odd, "`other`.`db`.`sound`"], "rewrote 5 files as 1")
    assert len(trio.live_files(api, ODD_NAME, ODD_NAMESPACE)[0]) == 1
