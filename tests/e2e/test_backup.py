"""Backups, and what a catalog that was restored or copied may do."""

import gzip
import json
import shutil
import stat
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.api import append, ok, snapshot_ids
from harness.background import AT_ONCE, await_event, await_journal, await_sweep, make_due, read_dump
from harness.daemon import ADMIN_TOKEN, CLIENT_SECRET, bergd
from harness.recovery import live_a_life, picture
from harness.stores import SECRET_KEY
from harness.support import wait_for

KINDS = ["sqlite", "postgres"]

# Longer than a sweep, a write of the journal and another sweep.
SETTLE_SECONDS = 2.5


@pytest.fixture
def backup(tmp_path):
    return tmp_path / "catalog.backup"


@pytest.mark.own_database
@pytest.mark.parametrize("source", KINDS)
@pytest.mark.parametrize("target", KINDS)
def test_a_backup_of_either_store_restores_into_either(
    serve, make_daemon, make_database, backup, source, target
):
    api = serve(database=make_database(source))
    live_a_life(api)
    key = {"Idempotency-Key": "0190c6a4-0000-7000-8000-000000000001"}
    ok(api.post("namespaces", {"namespace": ["once"]}, headers=key))
    api.daemon.report("backup", backup)
    expected, events = picture(api), api.daemon.rows("events")
    api.daemon.stop()

    twin = make_daemon(api.lake, database=make_database(target))
    report = twin.report("restore", backup)
    restored = twin.start().admin()

    assert (report["tables"], report["views"], report["warnings"]) == (4, 1, [])
    assert picture(restored) == expected
    assert set(events) < set(twin.rows("events"))
    ok(restored.post("namespaces", {"namespace": ["once"]}, headers=key))
    live_a_life(restored, "again")


def test_a_backup_while_serving_is_of_one_moment(api, make_daemon, tmp_path):
    for name in "ab":
        api.create(name)
    done = threading.Event()

    def write():
        while not done.is_set():
            ok(api.try_transaction({name: append(api.load(name)) for name in "ab"}), 204)

    with ThreadPoolExecutor() as pool:
        writer = pool.submit(write)
        try:
            wait_for(lambda: api.load("a")["snapshots"], "a commit")
            for n in range(3):
                api.daemon.report("backup", tmp_path / f"near{n}")
            afar = ["backup", tmp_path / "far", "--uri", api.uri]
            assert bergd(*afar, env={"BERGD_CREDENTIAL": ADMIN_TOKEN}).returncode == 0
        finally:
            done.set()
    writer.result()

    for name in ("near0", "near1", "near2", "far"):
        twin = make_daemon(api.lake)
        twin.report("restore", tmp_path / name)
        a, b = (snapshot_ids(twin.start().admin().load("a")), snapshot_ids(twin.admin().load("b")))
        assert len(a) == len(b) > 0
        assert a == snapshot_ids(api.load("a"))[: len(a)]


def test_a_backup_is_private_holds_no_secret_and_overwrites_nothing(serve, backup):
    api = serve("minio")
    live_a_life(api)
    await_journal(api)
    api.daemon.stop()

    api.daemon.report("backup", backup)

    data = backup.read_bytes()
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    assert "never overwrites" in api.daemon.refusal("backup", backup)
    assert backup.read_bytes() == data
    [(token_key,)] = api.daemon.query("SELECT token_key FROM catalog")
    for dump in (data, *map(api.lake.read, api.lake.journal())):
        text = gzip.decompress(dump).decode()
        assert [s for s in (token_key, SECRET_KEY, CLIENT_SECRET, ADMIN_TOKEN) if s in text] == []


def test_there_is_no_backup_of_nothing(make_daemon, make_lake, backup):
    assert "yet to run" in make_daemon(make_lake("local")).refusal("backup", backup)
    assert not backup.exists()


def pack(lines):
    return gzip.compress("".join(json.dumps(line) + "\n" for line in lines).encode())


def test_a_bad_file_restores_nothing(api, make_daemon, backup):
    live_a_life(api)
    await_journal(api)
    api.daemon.report("backup", backup)
    data = backup.read_bytes()
    header, *lines = read_dump(data)
    entry = next(line for line in lines if "entry" in line)
    twin = make_daemon(api.lake)

    for bad, cause in [
        (b"", "no backup or journal"),
        (b"SQLite format 3\0", "no backup or journal"),
        (data[:-5], "nothing was restored"),
        (data[:-8] + b"\0" * 4 + data[-4:], "nothing was restored"),
        (pack([{"bergd": header["bergd"] | {"format": 3}}, *lines]), "upgrade bergd"),
        (pack([header, *lines, {"future": {}}]), "no kind of line"),
        (pack([header, *lines, entry]), f"line {len(lines) + 2}"),
        (api.lake.read(api.lake.journal()[0]), "restore with no FILE"),
    ]:
        backup.write_bytes(bad)
        assert cause in twin.refusal("restore", backup)
        assert twin.rows("entries") == twin.rows("events") == []

    backup.write_bytes(data)
    twin.report("restore", backup)
    assert "not empty" in twin.refusal("restore", backup)
    assert "not empty" in twin.refusal("restore", backup, "--roll-forward")


def test_an_old_backup_deletes_nothing_and_leaves_the_journal(serve, make_daemon, backup):
    api = serve("minio")
    tidy = {
        "write.metadata.delete-after-commit.enabled": "true",
        "write.metadata.previous-versions-max": "1",
    }
    api.create("tidy", properties=tidy)
    for name in ("saved", "kept"):
        api.create(name)
    api.drop("saved", purge=True)
    api.daemon.report("backup", backup)
    ok(api.try_undrop("saved"))
    await_journal(api)
    files, journal, live = api.lake.files(), api.lake.journal(), api.contents()

    twin = make_daemon(api.lake, warehouse=AT_ONCE)
    (warning,) = twin.report("restore", backup)["warnings"]
    make_due(twin)
    staging = twin.start().admin()
    staging.drop("kept", purge=True)
    for _ in range(3):
        staging.commit("tidy", append(staging.load("tidy")))
    time.sleep(SETTLE_SECONDS)

    assert "its journal is ahead of the database" in warning
    assert staging.hold() == "the catalog was restored"
    assert "bergd resume" in twin.log()
    assert "bergd resume" in twin.run("check").stdout
    assert (api.lake.journal(), api.contents(), api.hold()) == (journal, live, None)
    assert set(files) <= set(api.lake.files())

    api.daemon.stop()
    (resumed,) = twin.report("resume")["resumed"]
    await_sweep(staging)

    assert resumed["disowned"]
    assert staging.hold() is None
    assert set(files + journal) <= set(api.lake.files() + api.lake.journal())
    assert twin.report("resume") == {"resumed": []}
    api.daemon.start()
    assert wait_for(api.hold, "the hold") == "its journal is ahead of the database"


def copy_of(api, make_daemon, **settings):
    """Stops the daemon, and sets up another on a copy of its database."""
    api.daemon.stop()
    database = api.daemon.database
    if database.url:
        settings["database"] = database.server.new_database(database)
    twin = make_daemon(api.lake, **settings)
    if not database.url:
        shutil.copytree(api.daemon.folder / "state", twin.folder / "state")
    make_due(twin)
    return twin


def test_a_copy_of_the_database_deletes_nothing_and_leaves_the_journal(api, make_daemon):
    for name in ("t", "doomed"):
        api.create(name)
    api.drop("doomed", purge=True)
    staging = copy_of(api, make_daemon, warehouse=AT_ONCE).start().admin()
    api.daemon.start()
    files, journal = api.lake.files(), api.lake.journal()

    staging.drop("t", purge=True)
    time.sleep(SETTLE_SECONDS)

    assert staging.hold() == "the database was copied or moved here"
    assert (api.lake.files(), api.lake.journal(), api.hold()) == (files, journal, None)


def test_a_database_that_was_only_moved_keeps_its_ownership(api, make_daemon):
    api.create("t")
    api.drop("t", purge=True)
    moved = copy_of(api, make_daemon, warehouse=AT_ONCE).start()

    (resumed,) = moved.report("resume")["resumed"]
    await_event(moved.admin(), "table.purge")

    assert not resumed["disowned"]
    assert api.lake.files() == []


@pytest.mark.own_database
def test_a_file_that_was_put_back_in_place_is_found_out_by_the_journal(api):
    api.create("t")
    api.drop("t", purge=True)
    api.daemon.stop()
    old = api.daemon.database.file.read_bytes()
    api.daemon.start()
    ok(api.try_undrop("t"))
    api.daemon.stop()
    files, journal = api.lake.files(), api.lake.journal()

    api.daemon.database.file.write_bytes(old)
    make_due(api.daemon)
    api.daemon.sections["warehouse analytics"] |= AT_ONCE
    api.daemon.save()
    api.daemon.start()
    for n in range(5):
        api.create_namespace(f"more-events-than-the-record-{n}")
    time.sleep(SETTLE_SECONDS)

    assert api.hold() == "its journal is ahead of the database"
    assert (api.lake.files(), api.lake.journal()) == (files, journal)
