"""Commits that came after the record or the backup."""

import json
import uuid

import pytest

from harness.api import append, ok, replace_view, view_path
from harness.proxy import s3_error
from harness.recovery import add_rows, read_rows
from harness.sweeps import await_record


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


def test_a_rollback_is_not_undone(api, recover):
    good = add_rows(api.daemon, 1).metadata_location
    bad = add_rows(api.daemon, 2).metadata_location
    ok(api.try_register("t", good, overwrite=True))
    api.daemon.stop()

    report, restored = recover(api, "--roll-forward")

    assert read_rows(restored.daemon) == [1]
    assert report["newer"][0]["files"] == [bad]
    assert "may have been given up" in report["newer"][0]["problem"]


def test_commits_are_taken_again_once_one_follows_a_register(api, recover, tmp_path):
    ok(api.try_register("t", add_rows(api.daemon, 1).metadata_location, overwrite=True))
    add_rows(api.daemon, 2)
    api.daemon.report("backup", tmp_path / "backup")
    add_rows(api.daemon, 3)

    _, restored = recover(api, tmp_path / "backup", "--roll-forward")

    assert read_rows(restored.daemon) == [1, 2, 3]


def test_a_view_takes_no_file_that_may_follow_another(api, recover):
    view = api.create_view("v")
    first = ok(api.try_load_view("v"))["metadata-location"]
    for sql in ("select 2", "select 3"):
        ok(api.post(view_path("v"), replace_view(view, sql)))
    api.drop_view("v")
    ok(api.try_register("v", first, view=True))
    ok(api.post(view_path("v"), replace_view(view, "select 4")))
    expected = api.contents()
    api.daemon.stop()

    report, restored = recover(api, "--roll-forward")

    assert restored.contents() == expected
    assert "may follow" in report["newer"][0]["problem"]


@pytest.mark.parametrize("live_rows", [[], [2]])
def test_the_commits_of_a_copy_on_hold_are_neither_taken_nor_a_fork(
    api, recover, tmp_path, live_rows
):
    add_rows(api.daemon, 1)
    api.daemon.report("backup", tmp_path / "backup")
    _, staging = recover(api, tmp_path / "backup")
    theirs = [add_rows(staging.daemon, row).metadata_location for row in (8, 9)]
    for row in live_rows:
        add_rows(api.daemon, row)

    report, restored = recover(api, tmp_path / "backup", "--roll-forward")

    assert read_rows(restored.daemon) == [1, *live_rows]
    assert set(theirs) <= set(report["newer"][0]["files"])
    assert f"{theirs[-1]} were written on hold" in report["newer"][0]["problem"]


def test_commits_on_hold_are_taken_if_the_resumed_catalog_built_on_them(api, recover, tmp_path):
    api.create("t")
    api.daemon.report("backup", tmp_path / "backup")
    api.daemon.stop()
    _, heir = recover(api)
    heir.commit("t", append(heir.load("t")))
    heir.daemon.report("resume")
    heir.commit("t", append(heir.load("t")))

    report, _ = recover(api, tmp_path / "backup")

    assert (len(report["newer"][0]["files"]), report["newer"][0]["problem"]) == (2, None)
