"""Warehouses that are added by API, and how they and their access come back."""

import gzip
import json
import os
import uuid
from pathlib import Path

import pytest

from harness import feed, team
from harness.api import expect_error, ns_path, ok
from harness.support import wait_for
from harness.team import add_principal, add_warehouse, grants_of, manage, sign_in, storage_on

MANY = 12


@pytest.fixture
def start(make_daemon, make_lake):
    """A daemon whose file has a storage and no warehouse. Returns the admin's API."""

    def run(lake="local", sections=None, is_started=True, server=None, **settings):
        lake = make_lake(lake) if isinstance(lake, str) else lake
        daemon = make_daemon(
            lake, sections=storage_on(lake, **settings) | (sections or {}), server=server
        )
        del daemon.sections["warehouse analytics"]
        daemon.save()
        return (daemon.start() if is_started else daemon).admin()

    return run


def names(api):
    return [item["name"] for item in ok(api.get("/bergd/v1/warehouses"))["warehouses"]]


def await_journals(api, *warehouses):
    for name in warehouses:
        last = api.daemon.query(f"SELECT max(id) FROM events WHERE warehouse = '{name}'")[0][0]

        def has_it(name=name, last=last):
            files = api.lake._list(f"{api.lake.location}/{name}/_bergd/record")
            return files and lines_of(api.lake, files[-1])[0]["bergd"]["last-event"] >= last

        wait_for(has_it, f"the journal of {name}")


def lines_of(lake, file):
    return list(map(json.loads, gzip.decompress(lake.read(file)).splitlines()))


def test_one_is_added_and_used_at_once(start, store_kind):
    api = start(store_kind)
    ok(api.get("/readyz"))

    assert (
        api.daemon.run("warehouse", "add", "sales").stdout
        == f"Warehouse sales is at {api.lake.location}/sales.\n"
    )

    sales = api.daemon.admin("sales")
    sales.create_namespace("db")
    assert sales.create("t")["location"] == f"{api.lake.location}/sales/db/t"
    assert ok(api.get("/v1/config"))["overrides"] == {"prefix": "sales"}
    assert api.daemon.report("connect", "spark", "--warehouse", "sales")["warehouse"] == "sales"
    assert "warehouse sales" in [check["subject"] for check in api.daemon.report("check")["checks"]]
    api.daemon.crash_and_restart()
    assert api.daemon.report("verify", "sales")["tables"] == 1


def test_clients_that_name_no_warehouse_keep_the_files(serve, make_lake):
    api = serve(sections=storage_on(make_lake("local")))

    add_warehouse(api, "sales")

    assert ok(api.get("/v1/config"))["overrides"] == {"prefix": "analytics"}
    listed = api.daemon.run("warehouse", "list").stdout.splitlines()
    assert [line.split()[:2] for line in listed[1:]] == [["analytics", "(INI"], ["sales", "main"]]


@pytest.mark.parametrize("kind", ["minio", "seaweedfs"])
def test_each_gets_a_bucket_and_is_found_again(start, make_lake, kind):
    lake, name = make_lake(kind), f"team-{uuid.uuid4().hex[:8]}"
    settings = {"root": "s3://", "create_bucket": None}
    api = start(lake, **settings)
    expect_error(manage(api, "warehouses", name="Team_A"), 400, naming="lower-case")

    assert add_warehouse(api, name).create("t")["location"] == f"s3://{name}/db/t"

    assert api.daemon.report("check")["ok"]
    api.daemon.stop()
    twin = start(lake, is_started=False, **settings)
    assert twin.daemon.report("restore", "--like", name)["tables"] == 1


def test_names_and_places_that_are_taken_are_refused(serve, make_lake, tmp_path):
    root = make_lake("local")
    inside = {"location": f"{root.location}/held/deep", "aliases": "nick"}
    api = serve(sections=storage_on(root) | {"warehouse inner": inside})
    add_warehouse(api, "sales")

    for name in ("analytics", "Analytics", "nick", "sales", "SALES", "held"):
        expect_error(manage(api, "warehouses", name=name), 409, "AlreadyExists")
    for name in ("", "..", "a/b", "a b", "x" * 64, "_bergd"):
        expect_error(manage(api, "warehouses", name=name), 400)
    expect_error(manage(api, "warehouses", name="x", storage="other"), 400, naming="among main")
    expect_error(manage(api, "warehouses/remove", name="inner"), 400, naming="INI file")
    assert names(api) == ["analytics", "inner", "sales"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (
            {"warehouse sales": {"location": "elsewhere"}},
            "name is taken by warehouse sales of the INI",
        ),
        ({"storage main": None}, "there is no section [storage main]"),
    ],
)
def test_a_file_that_no_longer_fits_is_refused(serve, make_lake, change, cause):
    api = serve(sections=storage_on(make_lake("local")))
    sales = add_warehouse(api, "sales")
    api.daemon.sections = {
        key: value for key, value in (api.daemon.sections | change).items() if value
    }
    api.daemon.save()

    api.daemon.hang_up(cause)

    assert sales.namespaces() == [["db"]]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({}, "needs a line such as root ="),
        ({"root": "lake", "location": "x"}, "a storage has a root"),
        ({"root": "s3://a//b"}, "root: "),
        ({"root": "{analytics}/teams"}, "inside warehouse analytics"),
        ({"root": "lake/teams", "extra_locations": "lake"}, "inside extra_locations"),
        ({"root": "lake", "endpoint": "http://127.0.0.1:1"}, "endpoint has no use"),
    ],
)
def test_a_bad_section_says_why(make_daemon, make_lake, settings, cause):
    lake = make_lake("local")
    section = {key: value.format(analytics=lake.location) for key, value in settings.items()}

    assert cause in make_daemon(lake, sections={"storage main": section}).refusal("serve", status=2)


def test_only_an_empty_one_is_removed_and_its_purges_go_on(start, clock):
    api = start()
    sales = add_warehouse(api, "sales")
    add_principal(api, "ann", "read sales")
    location = sales.create("t")["location"]
    assert "is not empty" in api.daemon.refusal("warehouse", "remove", "sales")
    sales.drop("t", purge=True)
    ok(sales.request("DELETE", ns_path("db")), 204)

    api.daemon.report("warehouse", "remove", "sales")

    expect_error(sales.try_create_namespace("db"), 404, "NoSuchWarehouse")
    assert (names(api), grants_of(api, "ann")) == ([], [])
    clock.advance(3600)
    api.daemon.crash_and_restart()
    assert api.lake.files(location)
    clock.advance(24 * 3600)
    wait_for(lambda: not api.lake.files(location), "the purge")


def test_to_add_it_again_brings_back_its_dropped_tables(start):
    api = start()
    sales = add_warehouse(api, "sales")
    sales.create("t")
    sales.drop("t")
    ok(sales.request("DELETE", ns_path("db")), 204)
    ok(manage(api, "warehouses/remove", name="sales"))

    ok(manage(api, "warehouses", name="sales"))

    ok(sales.try_undrop("t"))
    await_journals(api, "sales")
    assert sales.hold() is None


def test_another_catalogs_warehouse_is_not_taken_over(start):
    first = start()
    add_warehouse(first, "sales")
    await_journals(first, "sales")

    expect_error(manage(start(first.lake), "warehouses", name="sales"), 409, naming="bergd restore")


def test_a_webhook_hears_of_it_from_its_first_event(start, receiver):
    api = start(sections={"webhook audit": {"url": receiver.url, "secret": "a secret"}})

    sales = add_warehouse(api, "sales")

    wait_for(lambda: len(receiver.accepted) == 2, "the events")
    assert receiver.ids() == [event["id"] for event in feed.read_all(sales)]


@pytest.fixture
def company(start):
    """Two warehouses, and one that was removed. Returns the admin's API, and the secrets."""
    api = start("minio", server={"secrets_key": "k" * 32})
    for name in ("sales", "hr"):
        add_warehouse(api, name).create("t")
    ok(manage(api, "warehouses", name="gone"))
    ok(manage(api, "warehouses/remove", name="gone"))
    await_journals(api, "sales", "hr", "gone")
    secrets = {
        "ann": add_principal(api, "ann", "write sales/db", "read hr/db/t"),
        "root": add_principal(api, "root", "admin *"),
        "left": add_principal(api, "left", "read sales"),
    }
    api.daemon.report("protect", "hr/db/t")
    await_journals(api, "sales", "hr")
    ok(manage(api, "principals/remove", name="left"))
    secrets["ann"] = ok(manage(api, "principals/rotate", name="ann"))["client-secret"]
    await_journals(api, "sales", "hr")
    return api, secrets


@pytest.mark.parametrize("source", ["backup", "buckets"])
def test_all_of_it_comes_back(company, start, tmp_path, source):
    api, secrets = company
    api.daemon.report("backup", tmp_path / "backup")
    api.daemon.stop()
    twin = start(api.lake, is_started=False, server={"secrets_key": "k" * 32})

    report = twin.daemon.report("restore", *[tmp_path / "backup"] * (source == "backup"))

    assert (report["tables"], report["warnings"]) == (2, [])
    twin.daemon.start().report("resume")
    assert names(twin) == ["hr", "sales"]
    assert grants_of(twin, "ann") == ["read hr/db/t", "write sales/db"]
    assert grants_of(twin, "root") == (
        ["admin *"] if source == "backup" else ["admin hr", "admin sales"]
    )
    assert team.try_sign_in(twin.daemon, "left", secrets["left"]).status_code == 401
    sign_in(twin.daemon, "ann", secrets["ann"], "sales").create("u")
    assert (
        len(team.s3tables(twin.daemon, "ann", secrets["ann"]).list_table_buckets()["tableBuckets"])
        == 2
    )
    expect_error(twin.daemon.admin("hr").try_drop("t"), 403, naming="protected")
    assert twin.daemon.rows("warehouses") == api.daemon.rows("warehouses")


@pytest.mark.parametrize(("first", "second"), [("main", "other"), ("other", "main")])
def test_a_name_that_moved_to_another_storage_comes_back_there(start, make_lake, first, second):
    lakes = {"main": make_lake("local"), "other": make_lake("local")}
    sections = {"storage other": storage_on(lakes["other"])["storage main"]}
    api = start(lakes["main"], sections)
    ok(manage(api, "warehouses", name="sales", storage=first))
    api.lake = lakes[first]
    await_journals(api, "sales")
    ok(manage(api, "warehouses/remove", name="sales"))
    ok(manage(api, "warehouses", name="sales", storage=second))
    api.daemon.admin("sales").create_namespace("db")
    api.daemon.admin("sales").create("t")
    api.daemon.stop()

    twin = start(lakes["main"], sections, is_started=False).daemon
    [warning] = twin.report("restore")["warnings"]

    assert f"was later at {lakes[second].location}/sales" in warning
    twin.start().admin("sales").load("t")
    left = lakes[first]._list(f"{lakes[first].location}/sales/_bergd/record")
    assert not any("namespace" in line for file in left for line in lines_of(lakes[first], file))


def test_a_storage_with_warehouses_keeps_its_root(start, make_lake):
    api = start()
    add_warehouse(api, "sales")
    api.daemon.sections |= storage_on(make_lake("local"))
    api.daemon.save()

    api.daemon.hang_up("must keep its root")


def test_the_access_to_a_section_that_is_gone_passes_to_no_namesake(start, make_lake):
    api = start(sections={"warehouse hr": make_lake("local").settings})
    add_principal(api, "ann", "admin hr")
    add_principal(api, "bob", "read hr")
    api.daemon.report("protect", "hr")
    del api.daemon.sections["warehouse hr"]
    api.daemon.reload()

    api.daemon.report("revoke", "bob", "hr")
    ok(manage(api, "warehouses", name="hr"))

    assert grants_of(api, "ann") == []
    ok(manage(api, "warehouses/remove", name="hr"))


def rewrite_journal(api, warehouse, change):
    for file in api.lake._list(f"{api.lake.location}/{warehouse}/_bergd/record"):
        lines = change(lines_of(api.lake, file))
        api.lake.write(
            file, gzip.compress("".join(json.dumps(line) + "\n" for line in lines).encode())
        )


def test_one_buckets_credentials_open_no_other_warehouse(company, start):
    api, _ = company
    api.daemon.stop()

    def give_ann_another_secret(lines):
        for row in (line["grantee"] for line in lines if "grantee" in line):
            if row["principal"] == "ann":
                row |= {
                    "definition": json.dumps({"secrets": [{"sha256": "0" * 64}]}),
                    "changed-ms": 2**50,
                }
        return lines

    rewrite_journal(api, "sales", give_ann_another_secret)
    twin = start(api.lake, is_started=False)

    [warning] = twin.daemon.report("restore")["warnings"]
    assert "principal ann does not get its read grant on hr/db/t back" in warning
    assert grants_of(twin.daemon.start().admin(), "ann") == ["write sales/db"]


@pytest.mark.parametrize(
    ("kind", "warehouse"),
    [("grantee", "hr"), ("grantee", ""), ("grant", "sales"), ("principal", "sales")],
)
def test_a_journal_gives_no_grant_beyond_its_warehouse(company, start, kind, warehouse):
    api, _ = company
    api.daemon.stop()
    row = {"principal": "eve", "definition": "{}", "changed-ms": 1, "warehouse": warehouse}
    row |= {"names": "", "right": "admin", "time-ms": 1}
    rewrite_journal(api, "sales", lambda lines: [*lines, {kind: row}])

    assert "no sound checkpoint" in start(api.lake, is_started=False).daemon.refusal("restore")


def journal_threads(daemon):
    def name_of(task):
        try:
            return Path(f"/proc/{daemon.process.pid}/task/{task}/comm").read_text()
        except OSError:
            return ""

    return [name_of(task) for task in os.listdir(f"/proc/{daemon.process.pid}/task")].count(
        "bg:journal\n"
    )


def await_sleep(api):
    await_journals(api, *names(api))
    wait_for(lambda: journal_threads(api.daemon) == 0, "all warehouses to sleep")


def test_idle_warehouses_have_no_thread_and_miss_nothing(start, clock):
    api = start(maintenance="on", max_snapshot_age="1h")
    first, second, *_ = (add_warehouse(api, f"w{number}") for number in range(MANY))
    location = first.create("t")["location"]
    first.drop("t", purge=True)
    await_sleep(api)
    assert "bergd_warehouses_unrecorded 0" in api.get("/metrics").text

    second.create("t")
    await_journals(api, "w1")
    wait_for(
        lambda: api.daemon.query(
            "SELECT 1 FROM maintenance_state WHERE seen_version > 0 AND of_warehouse = 'w1'"
        ),
        "the scheduler",
    )
    await_sleep(api)
    assert api.daemon.report("maintain", "w1")["tables"] == 1
    await_sleep(api)
    assert api.lake.files(location)

    clock.advance(24 * 3600 + 1)
    wait_for(lambda: not api.lake.files(location), "the purge")


@pytest.mark.parametrize("has_slept", [True, False])
def test_a_warehouses_last_change_is_in_its_journal_after_a_stop(start, has_slept):
    api = start()
    last = [add_warehouse(api, f"w{number}") for number in range(MANY)][-1]
    if has_slept:
        await_sleep(api)

    last.create("t")
    api.daemon.stop()

    assert start(api.lake, is_started=False).daemon.report("restore")["tables"] == 1


@pytest.mark.own_database
def test_a_change_on_one_node_counts_on_the_other_at_once(make_daemon, make_lake, make_database):
    lake, database = make_lake("local"), make_database("postgres")
    sections = storage_on(root := make_lake("local"))
    first, second = (
        make_daemon(lake, database=database, sections=sections).start().admin() for _ in range(2)
    )
    secret = add_principal(second, "ann")

    for number in range(MANY):
        here, there = (first, second) if number % 2 else (second, first)
        ann = sign_in(there.daemon, "ann", secret, name := f"w{number}")
        ok(manage(here, "warehouses", name=name))
        there.daemon.admin(name).create_namespace("db")
        expect_error(ann.get("namespaces"), 403)
        team.grant(here, "ann", "read", name)
        assert ann.namespaces() == [["db"]]
        secret = ok(manage(here, "principals/rotate", name="ann"))["client-secret"]
        expect_error(ann.get("namespaces"), 401)

    wait_for(lambda: journal_threads(first.daemon) == 0, "all warehouses to sleep")
    first.daemon.kill()
    second.daemon.admin("w3").create("t")
    second.lake = root
    await_journals(second, "w3")
