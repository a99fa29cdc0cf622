"""Spark SQL keeps views in bergd."""

import pytest
from pyspark.errors import AnalysisException

from harness.api import ok


@pytest.fixture(autouse=True)
def _table(spark):
    spark.run("CREATE TABLE t USING iceberg AS SELECT * FROM range(4)")


def load_view(api, name):
    return ok(api.get(f"namespaces/db/views/{name}"))["metadata"]


def test_a_view_is_created_replaced_altered_renamed_and_dropped(api, spark):
    spark.run("CREATE VIEW v (n COMMENT 'even') AS SELECT id FROM t WHERE id % 2 = 0")
    assert spark.column("SELECT n FROM v") == [0, 2]
    first = load_view(api, "v")

    spark.run("""
        CREATE OR REPLACE VIEW v AS SELECT id, id * id AS square FROM t WHERE id > 1;
        ALTER VIEW v SET TBLPROPERTIES ('team' = 'sales', 'draft' = 'yes');
        ALTER VIEW v UNSET TBLPROPERTIES ('draft');
        ALTER VIEW v RENAME TO squares;
        INSERT INTO t VALUES (5)
    """)
    api.daemon.crash_and_restart()

    assert spark.rows("SELECT * FROM squares") == [(2, 4), (3, 9), (5, 25)]
    assert spark.rows("SHOW VIEWS") == [("db", "squares", False)]
    view = load_view(api, "squares")
    assert (view["view-uuid"], view["current-version-id"]) == (first["view-uuid"], 2)
    assert [entry["version-id"] for entry in view["version-log"]] == [1, 2]
    assert (view["properties"]["team"], view["properties"].get("draft")) == ("sales", None)

    spark.run("DROP VIEW squares")

    assert spark.rows("SHOW VIEWS") == []
    with pytest.raises(AnalysisException, match="TABLE_OR_VIEW_NOT_FOUND"):
        spark.rows("SELECT * FROM squares")


def test_pyiceberg_reads_and_drops_a_view(spark, catalog):
    spark.run("CREATE VIEW v AS SELECT id FROM t")

    assert catalog.list_views("db") == [("db", "v")]
    (version,) = catalog.load_view("db.v").metadata.versions
    assert [text.root.sql for text in version.representations] == ["SELECT id FROM t"]

    catalog.drop_view("db.v")
    assert spark.rows("SHOW VIEWS") == []


def test_a_view_and_a_table_cannot_share_a_name(api, spark):
    spark.run("CREATE VIEW v AS SELECT max(id) AS top FROM t")

    for statement in ("CREATE VIEW t AS SELECT 1 AS id", "CREATE TABLE v (id INT) USING iceberg"):
        with pytest.raises(AnalysisException, match="already exists"):
            spark.run(statement)

    assert api.tables() == ["t"]
    assert spark.rows("SHOW VIEWS") == [("db", "v", False)]
    assert spark.column("SELECT * FROM v") == [3]
