"""The record under _bergd/, and recovery from it alone."""

import gzip
import json
import time
import uuid

import pytest

from harness.api import append, ok, replace_view, set_properties, view_path
from harness.proxy import lose_reply, s3_error
from harness.recovery import add_rows, live_a_life, picture, read_rows
from harness.support import wait_for
from harness.sweeps import AT_ONCE, await_event, await_record, make_due, read_dump, recorded_event


def headers(lake):
    return [read_dump(lake.read(file))[0]["bergd"] for file in lake.record()]


def change(api, count=1):
    """Makes that many files of the record."""
    for _ in range(count):
        api.create(str(uuid.uuid4()))
        await_record(api)


@pytest.fixture
def recover(make_daemon):
    """Restores into an empty database. Returns the report, and the API of a daemon on it."""

    def run(api, *flags, **settings):
        twin = make_daemon(api.lake, **settings)
        return twin.report("restore", *flags), twin.start().admin()

    return run


def test_with_the_database_gone_everything_comes_back(serve, recover, store_kind):
    api = serve(store_kind)
    add_rows(api.daemon, 1, 2)
    live_a_life(api, pause=lambda: await_record(api))
    await_record(api)
    expected = picture(api)
    api.daemon.kill()

    report, restored = recover(api)

    assert [header["after-event"] > 0 for header in headers(api.lake)][-2:] == [True, True]
    assert (report["tables"], report["views"]) == (5, 1)
    assert report["warnings"] == report["newer"] == []
    assert picture(restored) == expected
    restored.daemon.report("resume")
    add_rows(restored.daemon, 3)
    restored.daemon.stop()
    assert read_rows(recover(api)[1].daemon) == [1, 2, 3]


def test_each_warehouse_has_its_own_record(serve, make_lake, recover):
    sections = {f"warehouse {name}": make_lake("local").settings for name in ("other", "unused")}
    api = serve("minio", sections=sections)
    for n in range(2):
        for prefix in ("other", "analytics"):
            live_a_life(api.daemon.admin(prefix), n)
    expected = [picture(api), picture(api.daemon.admin("other"))]
    api.daemon.stop()

    report, restored = recover(api, sections=sections)

    assert [picture(restored), picture(restored.daemon.admin("other"))] == expected
    assert report["warnings"] == ["warehouse unused has no record, and stays empty"]
    assert {header["warehouse"] for header in headers(api.lake)} == {"analytics"}


def test_under_load_the_record_is_at_most_two_seconds_behind(serve):
    api = serve("minio", warehouse={"checkpoint_after": "2"})
    api.create("t")
    lags = []

    for n in range(10**6):
        api.commit("t", set_properties({"n": str(n)}))
        now_ms, recorded = time.time() * 1000, recorded_event(api.lake)
        [(oldest,)] = api.daemon.query(f"SELECT min(time_ms) FROM events WHERE id > {recorded}")
        lags.append(now_ms - (oldest or now_ms))
        files = api.lake.record()
        if files and files[-1].endswith("8.jsonl.gz"):
            break

    assert max(lags) < 2000
    assert len(lags) > 3 * 8
    api.daemon.stop()
    assert [header["checkpoint"] for header in headers(api.lake)][:5] == [4, 4, 4, 7, 7]


def test_commits_do_not_wait_for_the_record_and_purges_do(serve_through_proxy, recover):
    api, proxy = serve_through_proxy(warehouse=AT_ONCE)
    table = api.create("t")
    api.create("doomed")
    await_record(api)
    proxy.record_hook = lambda *_: s3_error(403, "AccessDenied")

    api.commit("t", append(table))
    files = api.lake.files()
    api.drop("doomed", purge=True)
    wait_for(lambda: "cannot keep its record" in api.daemon.log(), "the complaint")
    time.sleep(2)

    assert api.lake.files() == files
    assert recover(api)[1].tables() == ["doomed", "t"]
    proxy.record_hook = None
    await_event(api, "table.purge")


def test_no_file_is_deleted_that_the_record_points_at(serve_through_proxy, recover):
    api, proxy = serve_through_proxy()
    tidy = {
        "write.metadata.delete-after-commit.enabled": "true",
        "write.metadata.previous-versions-max": "1",
    }
    first = api.create("t", properties=tidy)
    await_record(api)
    proxy.record_hook = lambda *_: s3_error(503, "SlowDown")

    for _ in range(4):
        api.commit("t", append(api.load("t")))
    time.sleep(2)

    report, restored = recover(api)
    assert restored.load("t") == first
    assert len(report["newer"][0]["files"]) == 4
    proxy.record_hook = None
    wait_for(lambda: len(api.lake.files()) == 2, "the old files to go")


def test_a_write_whose_reply_is_lost_holds_nothing(serve_through_proxy, recover):
    api, proxy = serve_through_proxy()
    change(api)
    proxy.record_hook = lambda request, forward: (
        lose_reply(request, forward) if request.method == "PUT" else forward()
    )
    api.create("t")
    wait_for(lambda: "cannot keep its record" in api.daemon.log(), "the complaint")
    proxy.record_hook = None
    change(api, 2)

    assert api.hold() is None
    assert picture(recover(api)[1]) == picture(api)


@pytest.mark.parametrize("lost", [slice(0, 1), slice(-2, -1), slice(-1, None), slice(None)])
def test_a_record_that_loses_files_is_mended(api, recover, lost):
    change(api, 3)
    for file in api.lake.record()[lost]:
        api.lake.delete(file)

    change(api)

    report, restored = recover(api)
    assert (picture(restored), report["warnings"]) == (picture(api), [])


def test_a_restore_stops_before_damage_and_says_so(api, recover):
    change(api, 2)
    expected = picture(api)
    change(api, 2)
    api.daemon.stop()
    damaged = api.lake.record()[-2]
    api.lake.write(damaged, api.lake.read(damaged)[:-3])

    report, restored = recover(api)

    assert picture(restored) == expected
    assert [damaged in warning for warning in report["warnings"]] == [True, True]


def test_a_damaged_checkpoint_gives_way_to_the_one_before(api, recover):
    change(api)
    expected = picture(api)
    api.daemon.reload()
    change(api)
    api.daemon.stop()
    api.lake.write(api.lake.record()[-1], b"junk")

    report, restored = recover(api)

    assert picture(restored) == expected
    assert "is only as of" in report["warnings"][-1]
    api.daemon.start()
    assert "cannot be read" in wait_for(api.hold, "the hold")


def test_what_restore_will_not_guess_at(serve, make_daemon, make_lake):
    api, other = serve(), serve()
    for each in (api, other):
        each.daemon.stop()
    renamed = make_daemon(api.lake)
    renamed.sections["warehouse renamed"] = renamed.sections.pop("warehouse analytics")
    renamed.save()
    other.daemon.sections["warehouse other"] = make_lake("local").settings
    other.daemon.save()
    other.daemon.start().admin("other").create_namespace("db")
    other.daemon.stop()
    mixed = {"warehouse other": other.daemon.sections["warehouse other"]}

    assert "that of warehouse analytics" in renamed.refusal("restore")
    assert "another catalog" in make_daemon(api.lake, sections=mixed).refusal("restore")
    assert "is unavailable" in make_daemon(make_lake("local")).refusal("restore")
    head = api.lake.record()[-1]
    api.lake.write(head, gzip.compress(b'{"bergd": {"format": 2}}\n'))
    assert "upgrade bergd" in make_daemon(api.lake).refusal("restore")
    api.lake.delete(head)
    assert "no warehouse has a record" in make_daemon(api.lake).refusal("restore")


def test_a_daemon_that_starts_on_a_lost_disk_leaves_the_way_back_open(api, make_daemon):
    api.create("t")
    expected = picture(api)
    api.daemon.stop()
    record = api.lake.record()

    twin = make_daemon(api.lake).start()

    assert wait_for(twin.admin().hold, "the hold") == "its record is another catalog's"
    assert "bergd restore" in twin.refusal("resume")
    twin.stop()
    assert api.lake.record() == record
    twin.report("restore")
    assert picture(twin.start().admin()) == expected


def test_a_new_catalog_can_take_a_bucket_over_and_keeps_the_old_record(api, make_daemon, recover):
    change(api, 2)
    record = api.lake.record()
    new = make_daemon(api.lake, warehouse={"checkpoint_after": "1"}).start().admin()

    new.daemon.report("resume", "--force")
    new.create_namespace("db")
    change(new, 5)
    api.create("late")

    assert wait_for(api.hold, "the hold") == "its record is another catalog's"
    assert set(record) < set(api.lake.record())
    assert picture(recover(api)[1]) == picture(new)


def test_a_restore_cancels_purges_and_ownership(serve, recover):
    api = serve()
    for name in ("waiting", "live"):
        api.create(name)
    api.drop("waiting", purge=True)
    api.daemon.stop()
    files = api.lake.files()

    _, restored = recover(api, warehouse=AT_ONCE)
    restored.daemon.stop()
    make_due(restored.daemon)
    restored.daemon.start().report("resume")
    restored.drop("live", purge=True)
    await_event(restored, "table.purge-withheld")

    assert api.lake.files() == files
    assert [item["purge"] for item in restored.dropped()] == [False, False]


@pytest.fixture
def behind(serve_through_proxy):
    """A table with the rows 1 in the record, and 2 and 3 after it. Gives the API and the table."""
    api, proxy = serve_through_proxy()
    add_rows(api.daemon, 1)
    view = api.create_view("v")
    await_record(api)
    proxy.record_hook = lambda *_: s3_error(403, "AccessDenied")
    add_rows(api.daemon, 2)
    table = add_rows(api.daemon, 3)
    ok(api.post(view_path("v"), replace_view(view, "select 2")))
    return api, table


def test_newer_commits_are_listed_and_taken_only_if_asked(behind, make_daemon, recover):
    api, table = behind
    twin = make_daemon(api.lake)

    result = twin.run("restore")

    assert "analytics/db/t has 2 newer metadata files" in result.stdout
    assert table.metadata_location in result.stdout
    assert read_rows(twin.start()) == [1]
    twin.stop()
    report = twin.report("restore", "--roll-forward")
    assert [item["taken"] for item in report["newer"]] == [i["files"][-1] for i in report["newer"]]
    assert twin.start().admin().contents() == api.contents()
    assert read_rows(twin) == [1, 2, 3]
    add_rows(twin, 4)
    twin.report("resume")
    twin.stop()
    assert "not empty" in twin.refusal("restore", "--roll-forward")


def test_a_commit_with_a_missing_file_is_not_taken(behind, recover):
    api, table = behind
    (task,) = table.scan(row_filter="id = 3").plan_files()
    api.lake.delete(task.file.file_path)

    report, restored = recover(api, "--roll-forward")

    assert read_rows(restored.daemon) == [1, 2]
    assert f"{task.file.file_path} is missing" in report["newer"][0]["problem"]


def beside(file):
    return f"{file.rsplit('/', 1)[0]}/{file.rsplit('/', 1)[1][:6]}{uuid.uuid4()}.metadata.json"


@pytest.mark.parametrize(("version", "rows"), [(-1, [1, 2]), (-2, [1])])
def test_roll_forward_stops_at_a_fork(behind, recover, version, rows):
    api, table = behind
    file = [table.metadata.metadata_log[-1].metadata_file, table.metadata_location][version]
    api.lake.write(beside(file), api.lake.read(file))

    report, restored = recover(api, "--roll-forward")

    assert read_rows(restored.daemon) == rows
    assert "forks" in report["newer"][0]["problem"]
    assert len(report["newer"][0]["files"]) == 3


def test_a_file_that_does_not_descend_is_no_fork(behind, recover):
    api, table = behind
    metadata = json.loads(api.lake.read(table.metadata_location))
    elsewhere = [{"timestamp-ms": 1, "metadata-file": beside(table.metadata_location)}]
    for members in ({"table-uuid": str(uuid.uuid4())}, {"metadata-log": elsewhere}):
        api.lake.write(beside(table.metadata_location), json.dumps(metadata | members).encode())

    assert read_rows(recover(api, "--roll-forward")[1].daemon) == [1, 2, 3]


def test_a_planted_file_gains_no_ground(behind, recover):
    api, table = behind
    metadata = json.loads(api.lake.read(table.metadata_location))
    metadata["properties"]["write.data.path"] = f"{api.lake.location}/elsewhere"
    api.lake.write(table.metadata_location, json.dumps(metadata).encode())

    report, restored = recover(api, "--roll-forward")

    assert "was not taken" in report["newer"][0]["problem"]
    assert "write.data.path" not in restored.load("t")["properties"]


def test_a_pointer_whose_file_is_gone_is_reported(behind, recover):
    api, table = behind
    for entry in table.metadata.metadata_log:
        api.lake.delete(entry.metadata_file)

    report, _ = recover(api, "--roll-forward")

    assert f"its UUID is {table.metadata_location}" in report["newer"][0]["problem"]
    assert report["newer"][0]["taken"] is None
