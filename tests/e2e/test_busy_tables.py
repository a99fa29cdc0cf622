"""Tables that are never quiet are compacted, and their writers, who never retry, do not notice."""

import itertools
import time

import pyarrow as pa
import pytest
from benchmark.upserts import upsert

from harness import clients
from harness.api import set_properties
from harness.maintenance import ROWS, WORKER, make_table, rows, runs
from harness.support import wait_for

NO_RETRY = {"commit.retry.num-retries": "0"}


@pytest.fixture
def api(serve):
    """The clock is the true one, since DuckDB reads no version that is from its future."""
    return serve("minio", server=WORKER, warehouse={"maintenance": "on", "compact_quiet": "10s"})


@pytest.fixture
def duck(api, duckdb_extensions):
    with clients.duck(api.daemon, duckdb_extensions) as db:
        yield db


def read(duck):
    return duck.sql("SELECT id, part FROM analytics.db.t ORDER BY ALL").fetchall()


def compactions(api):
    return [run["compact"] for run in runs(api) if "files" in run.get("compact", {})]


def write_until_compacted(api, write):
    """Returns how often it wrote."""
    deadline = time.monotonic() + 90
    for number in itertools.count():
        is_compacted = compactions(api)
        write(number)
        if is_compacted:
            return number + 1
        assert time.monotonic() < deadline, runs(api)
        time.sleep(0.3)


def test_an_appender_that_keeps_its_table_is_rebased(api, duck):
    table = make_table(api, properties=NO_RETRY)

    count = write_until_compacted(api, lambda number: table.append(rows(number)))

    assert read(duck) == [(number, "a") for number in range(count)]


def test_an_upserter_gets_the_compaction_in_its_own_reply(api, duck):
    table, expected = make_table(api), {}

    def write(number):
        changed = {number: "new", number // 2: f"at {number}"}
        upsert(table, pa.table([list(changed), list(changed.values())], ROWS))
        expected.update(changed)

    write_until_compacted(api, write)

    assert read(duck) == sorted(expected.items())
    assert all(report["delete-files"] >= 5 for report in compactions(api))
    sql = "SELECT principal, new_location FROM events WHERE type = 'table.commit'"
    commits = api.daemon.query(sql)
    assert {file for who, file in commits if not who} <= {file for who, file in commits if who}


@pytest.mark.parametrize("version", [2, 3])
def test_a_writer_that_deletes_from_every_bin_waits_for_a_small_rewrite(api, duck, version):
    duck.sql(
        f"CREATE TABLE analytics.db.t (id long, part text) WITH ('format-version' = {version})"
    )
    duck.sql("INSERT INTO analytics.db.t SELECT -1 - range, 'old' FROM range(400)")

    def write(number):
        duck.sql(f"""BEGIN; DELETE FROM analytics.db.t WHERE id = {-1 - number};
                     INSERT INTO analytics.db.t VALUES ({number}, 'new'); COMMIT""")

    count = write_until_compacted(api, write)

    old = [(number, "old") for number in range(-400, -count)]
    assert read(duck) == old + [(number, "new") for number in range(count)]
    assert compactions(api)[0]["conflicts"] >= 1


def test_a_delete_that_may_be_under_way_is_waited_for(serve, clock):
    api = serve(server=WORKER, warehouse={"maintenance": "on"})
    table = make_table(api, appends=7, properties={"bergd.maintenance": "off"})
    table.delete("id = 1")
    clock.advance(700)
    table.refresh()
    clock.advance(120)

    api.commit("t", set_properties({"bergd.maintenance": "on"}))

    def put_off():
        clock.advance(1)
        time.sleep(0.3)
        return api.daemon.query("SELECT 1 FROM maintenance_state WHERE steps LIKE '%put-off%'")

    wait_for(put_off, "a look at the table")
    table.delete("id = 2")
    assert compactions(api) == []
    clock.advance(601)
    assert wait_for(lambda: compactions(api), "the compaction")[0]["files"] == 5


@pytest.mark.parametrize(("files", "rest_seconds"), [(5, 30), (45, 5)])
def test_a_table_that_gains_files_fast_is_compacted_more_often(serve, clock, files, rest_seconds):
    api = serve(server=WORKER, warehouse={"maintenance": "on"})
    table = make_table(api, appends=12, properties={"bergd.maintenance": "off"})
    api.commit("t", set_properties({"bergd.maintenance": "on"}))
    clock.advance(31)
    wait_for(lambda: compactions(api), "the first compaction")
    with table.transaction() as change:
        for number in range(files):
            change.append(rows(100 + number))

    clock.advance(31)

    wait_for(lambda: len(compactions(api)) == 2, "the second compaction")
    sql = """SELECT earliest_ms - (steps ->> '$.compact."compacted-ms"') FROM maintenance_state"""
    assert rest_seconds <= api.daemon.query(sql)[0][0] / 1000 < rest_seconds + 20
