"""A new admin's first day, as docs/guides/team.md has it."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from pyiceberg.exceptions import ForbiddenError

from harness import clients, team
from harness.maintenance import ROWS, ids, rows
from harness.support import wait_for


@pytest.mark.parametrize("database_kind", ["sqlite", "postgres"])
def test_the_first_day(
    make_daemon, make_lake, make_database, start_spark, monkeypatch, database_kind
):
    lake, database = make_lake("minio"), make_database(database_kind)
    sections = team.storage_on(make_lake("minio"))
    nodes = [
        make_daemon(lake, database=database, sections=sections) for _ in range(2 if database else 1)
    ]
    for node in nodes:
        del node.sections["warehouse analytics"]
        node.save()
        node.start()
    admin, node = nodes[0], nodes[-1]

    def connect(name, secret):
        monkeypatch.setitem(os.environ, "BERGD_CREDENTIAL", f"{name}:{secret}")
        return clients.printed_pyiceberg(node, "--warehouse", "analytics", "--principal", name)

    admin.report("warehouse", "add", "analytics")
    secrets = {
        name: admin.report("principal", "add", name)["client-secret"] for name in ("loader", "ann")
    }
    admin.report("grant", "loader", "write", "analytics")
    admin.report("grant", "ann", "read", "analytics")
    loader = connect("loader", secrets["loader"])
    loader.create_namespace("db")
    table = loader.create_table("db.orders", ROWS, properties={"commit.retry.num-retries": "0"})
    with pytest.raises(ForbiddenError, match="ann has no write grant"):
        connect("ann", secrets["ann"]).load_table("db.orders").append(rows(-1))

    written, enough = [], threading.Event()

    def load():
        while not enough.is_set() and len(written) < 1000:
            table.append(rows(len(written)))
            written.append(len(written))

    with ThreadPoolExecutor() as pool:
        loading = pool.submit(load)
        try:
            wait_for(lambda: written, "a commit")
            new = admin.report("principal", "rotate", "loader", "--grace", "1h")["client-secret"]
            count = len(written)
            wait_for(lambda: len(written) > count + 2 or loading.done(), "more commits")
        finally:
            enough.set()
    loading.result()
    table = connect("loader", new).load_table("db.orders")

    admin.report("protect", "analytics/db/orders")
    spark = start_spark(node, "--warehouse", "analytics", "--principal", "loader")
    for ending in ("", "PURGE"):
        with pytest.raises(Exception, match="analytics/db/orders is protected"):
            spark.run(f"DROP TABLE analytics.db.orders {ending}")

    good = table.current_snapshot().snapshot_id
    spark.run("INSERT OVERWRITE analytics.db.orders VALUES (-1, 'bad')")
    admin.report("rollback", "analytics/db/orders", "--to", str(good))
    assert ids(table) == written
