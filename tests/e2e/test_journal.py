"""The journal under _bergd/, and recovery from it alone."""

import gzip
import json
import re
import threading
import time
import uuid
from datetime import UTC, datetime
from urllib.parse import parse_qs, urlsplit

import pytest

from harness.api import append, set_properties
from harness.background import (
    AT_ONCE,
    await_event,
    await_journal,
    journaled_event,
    make_due,
    read_dump,
)
from harness.proxy import lose_reply, s3_error
from harness.recovery import add_rows, live_a_life, picture, read_rows
from harness.support import wait_for


def headers(lake):
    return [read_dump(lake.read(file))[0]["bergd"] for file in lake.journal()]


def change(api, count=1):
    """Makes that many files of the record."""
    for _ in range(count):
        api.create(str(uuid.uuid4()))
        await_journal(api)


def test_with_the_database_gone_everything_comes_back(serve, recover, store_kind):
    api = serve(store_kind)
    add_rows(api.daemon, 1, 2)
    live_a_life(api, pause=lambda: await_journal(api))
    await_journal(api)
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


def test_each_warehouse_has_its_own_journal(serve, make_lake, recover):
    sections = {f"warehouse {name}": make_lake("local").settings for name in ("other", "unused")}
    api = serve("minio", sections=sections)
    for n in range(2):
        for prefix in ("other", "analytics"):
            live_a_life(api.daemon.admin(prefix), n)
    expected = [picture(api), picture(api.daemon.admin("other"))]
    api.daemon.stop()

    report, restored = recover(api, sections=sections)

    assert [picture(restored), picture(restored.daemon.admin("other"))] == expected
    assert report["warnings"] == ["warehouse unused has no journal, and stays empty"]
    assert {header["warehouse"] for header in headers(api.lake)} == {"analytics"}


def test_under_load_the_journal_is_at_most_two_seconds_behind(serve):
    api = serve("minio", warehouse={"checkpoint_after": "2"})
    api.create("t")
    lags = []

    for n in range(10**6):
        api.commit("t", set_properties({"n": str(n)}))
        now_ms, recorded = time.time() * 1000, journaled_event(api.lake)
        [(oldest,)] = api.daemon.query(f"SELECT min(time_ms) FROM events WHERE id > {recorded}")
        lags.append(now_ms - (oldest or now_ms))
        files = api.lake.journal()
        if files and files[-1].endswith("8.jsonl.gz"):
            break

    assert max(lags) < 2000
    assert len(lags) > 3 * 8
    api.daemon.stop()
    assert [header["checkpoint"] for header in headers(api.lake)][:5] == [4, 4, 4, 7, 7]


def test_however_many_files_a_checkpoint_replaces_they_all_go(serve):
    api = serve(warehouse={"checkpoint_after": "10000"})
    change(api)
    api.daemon.stop()
    head, last = api.lake.journal()[-1], len(api.lake.journal())
    lines = read_dump(api.lake.read(head))[:1]
    header = lines[0]["bergd"]
    header["after-event"] = header["last-event"]
    for serial in range(last + 1, 1300):
        api.lake.write(
            f"{head.rsplit('/', 1)[0]}/{serial:020}.jsonl.gz",
            gzip.compress(json.dumps(lines[0]).encode() + b"\n"),
        )

    for _ in range(2):
        api.daemon.start()
        change(api)
        api.daemon.stop()

    assert [header["checkpoint"] for header in headers(api.lake)] == [1300, 1301]


def test_a_look_at_the_journal_begins_after_what_was_pruned(serve_through_proxy, minio):
    """Or on a versioned bucket, the store would go through every delete marker each time."""
    api, proxy = serve_through_proxy(warehouse={"checkpoint_after": "1"})
    minio.s3.put_bucket_versioning(
        Bucket=api.lake.name, VersioningConfiguration={"Status": "Enabled"}
    )
    change(api, 5)
    starts = []

    def note_start(request, forward):
        if "list-type" in request.path:
            starts.append(parse_qs(urlsplit(request.path).query).get("start-after", [""])[0])
        return forward()

    proxy.journal_hook = note_start
    markers = minio.s3.list_object_versions(Bucket=api.lake.name)["DeleteMarkers"]
    change(api)

    assert min(starts) >= max(marker["Key"] for marker in markers)


def test_pruning_keeps_two_checkpoints_on_every_store(serve, recover, store_kind):
    api = serve(store_kind, warehouse={"checkpoint_after": "1"})
    change(api, 6)
    expected = picture(api)
    api.daemon.stop()

    assert len({header["checkpoint"] for header in headers(api.lake)}) == 2
    assert picture(recover(api)[1]) == expected


def test_commits_do_not_wait_for_the_journal_and_purges_do(serve_through_proxy, recover):
    api, proxy = serve_through_proxy(warehouse=AT_ONCE)
    table = api.create("t")
    api.create("doomed")
    await_journal(api)
    proxy.journal_hook = lambda *_: s3_error(403, "AccessDenied")

    api.commit("t", append(table))
    files = api.lake.files()
    api.drop("doomed", purge=True)
    wait_for(lambda: "cannot keep its journal" in api.daemon.log(), "the complaint")
    time.sleep(2)

    assert api.lake.files() == files
    assert recover(api)[1].tables() == ["doomed", "t"]
    proxy.journal_hook = None
    await_event(api, "table.purge")


def test_no_file_is_deleted_that_the_journal_points_at(serve_through_proxy, recover):
    api, proxy = serve_through_proxy()
    tidy = {
        "write.metadata.delete-after-commit.enabled": "true",
        "write.metadata.previous-versions-max": "1",
    }
    first = api.create("t", properties=tidy)
    await_journal(api)
    proxy.journal_hook = lambda *_: s3_error(503, "SlowDown")

    for _ in range(4):
        api.commit("t", append(api.load("t")))
    time.sleep(2)

    report, restored = recover(api)
    assert restored.load("t") == first
    assert len(report["newer"][0]["files"]) == 4
    proxy.journal_hook = None
    wait_for(lambda: len(api.lake.files()) == 2, "the old files to go")


def test_a_write_whose_reply_is_lost_holds_nothing(serve_through_proxy, recover):
    api, proxy = serve_through_proxy()
    change(api)
    proxy.journal_hook = lambda request, forward: (
        lose_reply(request, forward) if request.method == "PUT" else forward()
    )
    api.create("t")
    wait_for(lambda: "cannot keep its journal" in api.daemon.log(), "the complaint")
    proxy.journal_hook = None
    change(api, 2)

    assert api.hold() is None
    assert picture(recover(api)[1]) == picture(api)


@pytest.mark.parametrize("lost", [slice(0, 1), slice(-2, -1), slice(-1, None), slice(None)])
def test_a_journal_that_loses_files_is_mended(api, recover, lost):
    change(api, 3)
    for file in api.lake.journal()[lost]:
        api.lake.delete(file)

    change(api)

    report, restored = recover(api)
    assert (picture(restored), report["warnings"]) == (picture(api), [])


def test_a_restore_stops_before_damage_and_says_so(api, recover):
    change(api, 2)
    expected = picture(api)
    change(api, 2)
    api.daemon.stop()
    damaged = api.lake.journal()[-2]
    api.lake.write(damaged, api.lake.read(damaged)[:-3])

    report, restored = recover(api)

    assert picture(restored) == expected
    assert [damaged in warning for warning in report["warnings"]] == [True, True]


def test_only_a_reload_that_touches_the_warehouse_begins_a_checkpoint(api):
    def checkpoint_after_reload():
        api.daemon.reload()
        change(api)
        return headers(api.lake)[-1]["checkpoint"]

    change(api)
    first = headers(api.lake)[-1]["checkpoint"]

    api.daemon.sections["principal p"] = {"token": "p-token", "read": "analytics"}
    api.daemon.sections["server"]["cache_size"] = "100MiB"
    assert checkpoint_after_reload() == first
    api.daemon.sections["warehouse analytics"]["checkpoint_after"] = "500"
    assert checkpoint_after_reload() > first


def test_check_points_from_a_lost_database_to_its_journal(
    serve, make_daemon, make_lake, store_kind
):
    api = serve(store_kind)
    change(api)
    api.daemon.stop()

    def advises_restore(daemon):
        return any("run bergd restore" in c["message"] for c in daemon.report("check")["checks"])

    assert advises_restore(make_daemon(api.lake))
    assert not advises_restore(api.daemon)
    assert not advises_restore(make_daemon(make_lake(store_kind)))


def test_a_damaged_checkpoint_gives_way_to_the_one_before(api, recover):
    change(api)
    expected = picture(api)
    api.daemon.stop()
    api.daemon.start()
    change(api)
    api.daemon.stop()
    assert headers(api.lake)[-1]["checkpoint"] == len(api.lake.journal())
    api.lake.write(api.lake.journal()[-1], b"junk")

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
    head = api.lake.journal()[-1]
    api.lake.write(head, gzip.compress(b'{"bergd": {"format": 3}}\n'))
    assert "upgrade bergd" in make_daemon(api.lake).refusal("restore")
    api.lake.delete(head)
    assert "no warehouse has a journal" in make_daemon(api.lake).refusal("restore")


def test_a_daemon_that_starts_on_a_lost_disk_leaves_the_way_back_open(api, make_daemon):
    api.create("t")
    expected = picture(api)
    api.daemon.stop()
    journal = api.lake.journal()

    twin = make_daemon(api.lake).start()

    assert wait_for(twin.admin().hold, "the hold") == "its journal is another catalog's"
    assert "bergd restore" in twin.refusal("resume")
    twin.stop()
    assert api.lake.journal() == journal
    twin.report("restore")
    assert picture(twin.start().admin()) == expected


def test_a_new_catalog_can_take_a_bucket_over_and_keeps_the_old_journal(api, make_daemon, recover):
    change(api, 2)
    journal = api.lake.journal()
    new = make_daemon(api.lake, warehouse={"checkpoint_after": "1"}).start().admin()

    new.daemon.report("resume", "--force")
    new.create_namespace("db")
    change(new, 5)
    api.create("late")

    assert wait_for(api.hold, "the hold") == "its journal is another catalog's"
    assert set(journal) < set(api.lake.journal())
    assert picture(recover(api)[1]) == picture(new)


def test_what_was_seen_before_a_resume_does_not_hold_it_again(serve_through_proxy, make_daemon):
    old, proxy = serve_through_proxy()
    change(old)
    old.daemon.stop()
    listed, resumed = threading.Event(), threading.Event()

    def delay_the_first(_, forward):
        answer = forward()
        if not listed.is_set():
            listed.set()
            resumed.wait(30)
        return answer

    proxy.journal_hook = delay_the_first
    new = make_daemon(old.lake, warehouse={"endpoint": proxy.url}).start().admin()
    assert listed.wait(30)
    new.daemon.report("resume", "--force")
    resumed.set()

    new.create_namespace("db")
    change(new, 2)
    assert new.hold() is None
    assert "on hold" not in new.daemon.log()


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


@pytest.mark.parametrize("own_table", [False, True])
def test_resume_gives_up_no_recorded_table_unless_forced(api, make_daemon, recover, own_table):
    api.create("t")
    api.create("gone")
    await_journal(api)
    api.create_view("v")
    api.drop("gone")
    expected = picture(api)
    api.daemon.stop()
    new = make_daemon(api.lake).start().admin()
    new.create_namespace("db")
    if own_table:
        new.create("t")

    refusal = new.daemon.refusal("resume")

    assert "has 2 tables or views that this one lacks, such as analytics/db/t" in refusal
    assert "bergd restore" in refusal
    assert "bergd restore" in new.daemon.log()
    said = new.daemon.run("resume", "--force").stdout
    assert re.findall("only that journal has (.*)", said) == ["analytics/db/t", "analytics/db/v"]
    new.daemon.stop()
    assert picture(recover(api)[1]) == picture(new.daemon.start().admin())
    report, restored = recover(api, *re.search("bergd restore (.*)", said)[1].split())
    assert (picture(restored), report["warnings"]) == (expected, [])


def test_until_takes_a_time_that_the_journal_reaches(api, make_daemon, recover):
    change(api)
    expected, time_ms = picture(api), headers(api.lake)[-1]["time-ms"]
    change(api, 2)
    twin = make_daemon(api.lake)

    assert "that is so old" in twin.refusal("restore", "--until", "2020-01-01T00:00:00Z")
    assert "such as" in twin.refusal("restore", "--until", "noon", status=2)
    assert "no FILE" in twin.refusal("restore", "x", "--until", "2020-01-01T00:00:00Z", status=2)
    until = datetime.fromtimestamp((time_ms + 1) / 1000, UTC).isoformat()
    assert picture(recover(api, "--until", until)[1]) == expected


def test_a_restore_creates_no_bucket(make_daemon, make_lake, minio):
    lake = make_lake("minio")

    assert "NoSuchBucket" in make_daemon(lake).refusal("restore")

    assert lake.name not in [bucket["Name"] for bucket in minio.s3.list_buckets()["Buckets"]]
