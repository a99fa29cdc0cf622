"""What each version has stored opens whole.

Each file in stored/ is what one version left behind. To add that of a new one, run
KEEP=1 scripts/test upgrade -k stores_now, and never change it afterwards.
"""

import contextlib
import gzip
import itertools
import json
import os
import re
import sqlite3
from pathlib import Path

import pytest

from harness import stores, team
from harness.api import append, expect_error, ident, ok
from harness.background import AT_ONCE, await_sweep, make_due
from harness.daemon import bergd
from harness.disk import DISK_FAULTS, FaultyDisk
from harness.feed import Receiver
from harness.maintenance import maintain
from harness.recovery import check_the_journal

STORED = Path(__file__).parent / "stored"
FILES = sorted(STORED.glob("*.json"))
TABLES = ["namespaces", "entries", "claims", "events", "receipts", "upkeep", "cursors"]
TABLES += ["idempotency_keys", "maintenance_state"]
TABLES += ["gc_tables", "file_references", "expired_files", "pending_deletes"]
TABLES += ["warehouses", "principals", "grants", "protections"]
# What it said mattered only to the process that was deleting.
DROPPED_COLUMNS = {"deleting_ms"}
RENAMED = {"receipts": "idempotency_keys", "upkeep": "maintenance_state"}
RENAMED |= {"spared": "unmanaged", "memo": "steps"}


@pytest.fixture
def lake(minio):
    """Always the same one, since locations are stored."""
    lake = stores.Bucket(minio, "shared", "stored/")
    for file in lake.files() + lake.journal():
        lake.delete(file)
    return lake


def sql_of(file):
    with contextlib.closing(sqlite3.connect(file)) as db:
        stamps = ("application_id", "user_version")
        pragmas = [f"PRAGMA {p} = {db.execute(f'PRAGMA {p}').fetchone()[0]};" for p in stamps]
        return [*db.iterdump(), *pragmas, "PRAGMA journal_mode = WAL;"]


def contents_of(api):
    return {json.dumps(name): value for name, value in api.contents().items()}


def add_maintained_tables(api):
    """One with files that wait to be deleted, and one that another was registered from."""
    brief = {"history.expire.max-snapshot-age-ms": "0", "bergd.maintenance.compact": "off"}
    first = api.commit("expired", append(api.create("expired", properties=brief)))
    api.commit("expired", append(first))
    assert maintain(api, name="expired")["expire"] == {"snapshots": 1}
    copy = api.create("lender") | {"location": f"{api.lake.location}/copy"}
    api.lake.write(f"{copy['location']}/1.metadata.json", json.dumps(copy).encode())
    ok(api.try_register("copy", f"{copy['location']}/1.metadata.json"))


def test_what_it_stores_now_is_among_the_files(make_daemon, lake, tmp_path):
    api = make_daemon(lake).start().admin()
    [(version,)] = api.daemon.query("PRAGMA user_version")
    file = STORED / f"schema-{version:02}.json"
    if not os.environ.get("KEEP"):
        assert file in FILES
        return
    api.create_namespace(["db", "é"], owner="me")
    for name in ("old", "dropped", "doomed"):
        api.create(name)
    api.commit("old", append(api.load("old")))
    ok(api.try_rename(ident("old"), ident("t")), 204)
    api.create("staged", stage=True)
    api.drop("dropped")
    api.drop("doomed", purge=True)
    api.create_view("v")
    ok(api.post("namespaces", {"namespace": ["once"]}, headers={"Idempotency-Key": "k"}))
    add_maintained_tables(api)
    with contextlib.closing(Receiver()) as receiver:
        api.daemon.sections["webhook audit"] = {"url": receiver.url, "secret": "signing-key"}
        api.daemon.reload()
    api.daemon.report("protect", "analytics/db/t")
    secret = team.add_principal(api, "ann", "write analytics/db/t")
    stored = {"contents": contents_of(api), "secret": secret}
    api.daemon.stop()
    stored["sql"] = sql_of(api.daemon.database.file)
    stored["files"] = {name: lake.read(name).decode("latin-1") for name in lake.files()}
    api.daemon.report("backup", tmp_path / "backup")
    stored["backup"] = gzip.decompress((tmp_path / "backup").read_bytes()).decode()
    stored["record"] = {n: gzip.decompress(lake.read(n)).decode() for n in lake.journal()}
    with file.open("x") as out:
        print(json.dumps(stored, indent=1), file=out)


def put_back(file, lake):
    stored = json.loads(file.read_text())
    for name, text in stored["files"].items():
        lake.write(name, text.encode("latin-1"))
    return stored


def check_access(api, stored):
    """If that version had added principals."""
    if "secret" in stored:
        ann = team.sign_in(api.daemon, "ann", stored["secret"])
        expect_error(ann.try_drop("t"), 403, naming="is protected")


def install(daemon, stored):
    state = daemon.folder / "state"
    state.mkdir(exist_ok=True)
    for file in state.iterdir():
        file.unlink()
    daemon.database.execute("\n".join(stored["sql"]))


# However old the files get, their dropped tables have yet to expire.
FOR_EVER = {"undrop_retention": "3650d", "purge_delay": "3650d"}


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_a_database_opens_whole(make_daemon, lake, file):
    stored, daemon = put_back(file, lake), make_daemon(lake, warehouse=FOR_EVER)
    install(daemon, stored)
    had = [name for (name,) in daemon.query("SELECT name FROM sqlite_schema") if name in TABLES]
    queries = []
    for table in had:
        names = [name for (name,) in daemon.query(f"SELECT name FROM pragma_table_info('{table}')")]
        names = [name for name in names if name not in DROPPED_COLUMNS]
        queries.append(f"SELECT {', '.join(names)} FROM {table}")
    before = list(map(daemon.query, queries))
    had_expiries = daemon.query("SELECT 1 FROM sqlite_schema WHERE name = 'expiries'")
    expiries = had_expiries and daemon.query("SELECT entry_id, file, role, time_ms FROM expiries")

    assert "not empty" in daemon.refusal("restore")  # migrates, and starts no background work

    queries = [re.sub(r"\w+", lambda word: RENAMED.get(word[0], word[0]), sql) for sql in queries]
    assert list(map(daemon.query, queries)) == before
    if had_expiries:
        sql = "SELECT entry_id, files ->> 0, role, time_ms FROM expired_files"
        assert daemon.query(sql) == expiries != []
    api = daemon.start().admin()
    daemon.report("resume")
    assert contents_of(api) == stored["contents"]
    check_access(api, stored)
    ok(api.try_undrop("dropped"))
    api.commit("t", append(api.load("t")))
    api.create_view("new")
    daemon.sections["warehouse analytics"] |= AT_ONCE
    daemon.save()
    daemon.stop()
    make_due(daemon)
    daemon.start()
    await_sweep(api)
    check_the_journal(api, make_daemon)


def schema_of(daemon):
    daemon.refusal("restore")  # migrates
    columns = "SELECT s.name, c.* FROM sqlite_schema s, pragma_table_info(s.name) c ORDER BY 1, 2"
    indexes = daemon.query("SELECT sql FROM sqlite_schema WHERE type = 'index' ORDER BY name")
    return daemon.query(columns), [" ".join(sql.split()) for (sql,) in indexes if sql]


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_a_migrated_database_has_the_schema_of_a_new_one(make_daemon, lake, file):
    new, old = make_daemon(lake).start(), make_daemon(lake)
    new.admin().create_namespace("db")
    new.stop()
    install(old, json.loads(file.read_text()))

    assert schema_of(old) == schema_of(new)


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
@pytest.mark.parametrize("source", ["backup", "record"])
def test_backups_and_journals_restore_whole(
    make_daemon, make_database, lake, tmp_path, source, kind
):
    for file in FILES:
        stored = put_back(file, lake)
        for name in lake.journal():
            lake.delete(name)
        for name, text in stored["record"].items():
            lake.write(name, gzip.compress(text.encode()))
        (tmp_path / "backup").write_bytes(gzip.compress(stored["backup"].encode()))
        daemon = make_daemon(lake, warehouse=FOR_EVER, database=make_database(kind))

        report = daemon.report("restore", *[tmp_path / "backup"] * (source == "backup"))

        api = daemon.start().admin()
        assert (contents_of(api), report["warnings"]) == (stored["contents"], [])
        assert [item["name"] for item in api.dropped()] == ["dropped", "doomed"]
        check_access(api, stored)
        daemon.stop()


@pytest.mark.parametrize("fault", DISK_FAULTS)
def test_a_migration_that_fails_leaves_the_old_database(
    make_daemon, lake, tmp_path, long, dice, report, fault
):
    disk, daemon = FaultyDisk(tmp_path / "plan", fault), make_daemon(lake)
    disk.folder, failures = daemon.folder / "state", 0
    for file in FILES[:-1] if long else [dice.choice(FILES[:-1])]:
        stored = put_back(file, lake)
        install(daemon, stored)
        old = sql_of(daemon.database.file)
        daemon.refusal("restore")
        new_stamp = sql_of(daemon.database.file)[-2]
        for nth in itertools.count(1):
            install(daemon, stored)
            disk.arm(nth)
            assert bergd("restore", "--config", daemon.config, env=disk.env).returncode == 1

            after = sql_of(daemon.database.file)
            assert after == old or after[-2] == new_stamp, nth
            failures += after == old
            assert "not empty" in daemon.refusal("restore")
            if not disk.fired():
                break
        assert contents_of(daemon.start().admin()) == stored["contents"]
        daemon.stop()
    assert failures > 0
    report(failures=failures)
