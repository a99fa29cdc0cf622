"""bergd import, from folders of tables that PyIceberg wrote with no server."""

import gzip
import json
import os
import uuid

import pytest
from pyiceberg.catalog import MetastoreCatalog
from pyiceberg.table import CommitTableResponse, Table

from harness import maintenance, team
from harness.api import ok, set_properties
from harness.stores import ACCESS_KEY, SECRET_KEY

pytestmark = pytest.mark.own_database

SHORT_LOG = {"write.metadata.previous-versions-max": "2"}


class Writer(MetastoreCatalog):
    """PyIceberg's own way to write a table, with nowhere to keep the pointer.

    With `hadoop`, the ending of its files, it names them and keeps a hint as Hadoop's catalog does.
    """

    def __init__(self, lake, hadoop=None):
        endpoint = {"s3.endpoint": lake.server.endpoint} if lake.server else {}
        keys = {"s3.access-key-id": ACCESS_KEY, "s3.secret-access-key": SECRET_KEY}
        super().__init__("old", **keys | endpoint)
        self.lake, self.hadoop, self.version = lake, hadoop, 0

    def save(self, staged):
        file, folder = staged.metadata_location, f"{staged.location()}/metadata"
        if self.hadoop:
            self.version += 1
            file = f"{folder}/v{self.version}{self.hadoop}"
            self.lake.write(f"{folder}/version-hint.text", str(self.version).encode())
            self.lake.write(f"{folder}/.v{self.version}{self.hadoop}.crc")
        self._write_metadata(staged.metadata, staged.io, file)
        return file

    def make(self, path, appends=1, properties=None):
        """A table at that path of the lake, with a commit for each of the ids from 0."""
        location = f"{self.lake.location}/{path}"
        staged = self._create_staged_table(
            "db.t", maintenance.ROWS, location, properties=properties or {}
        )
        table = Table(("db", "t"), staged.metadata, self.save(staged), staged.io, self)
        for number in range(appends):
            table.append(maintenance.rows(number))
        return table

    def commit_table(self, table, requirements, updates):
        staged = self._update_and_stage_table(table, table.name(), requirements, updates)
        return CommitTableResponse(metadata=staged.metadata, metadata_location=self.save(staged))


# The tests need none of a catalog's other operations.
Writer.__abstractmethods__ = frozenset()


@pytest.fixture
def kind():
    return "local"


@pytest.fixture
def old(make_lake, kind):
    lake = make_lake(kind)
    if lake.server:
        lake.server.s3.create_bucket(Bucket=lake.name)
    else:
        lake.root.mkdir()
    return lake


@pytest.fixture
def home(make_daemon, make_lake, old, kind):
    warehouse = maintenance.EAGER | {"extra_locations": old.location}
    daemon = make_daemon(make_lake(kind), warehouse=warehouse, server=maintenance.WORKER)
    return daemon.start().admin()


on_both_stores = pytest.mark.parametrize("kind", ["local", "minio"])


def take(home, location, *words, status=0):
    """The outcome or the problem of each table, by its path in the warehouse."""
    report = home.daemon.report("import", *words, "--from", location, status=status)
    items = report["results"] + report["problems"]
    return {i["path"].removeprefix("analytics/"): i.get("outcome") or i["error"] for i in items}


def pointer(home, name, ns="db"):
    return ok(home.try_load(name, ns))["metadata-location"]


def sibling(file, name):
    return f"{file.rpartition('/')[0]}/{name}"


def catalog_name(number):
    return f"{number:05}-{uuid.uuid4()}.metadata.json"


def test_an_added_warehouse_takes_them_too(old, make_daemon, make_lake):
    Writer(old).make("db/t")
    sections = team.storage_on(make_lake("local"), extra_locations=old.location)
    api = make_daemon(make_lake("local"), sections=sections).start().admin()
    team.add_warehouse(api, "sales")

    assert take(api, old.location, "sales") == {"sales/db/t": "imported"}


@on_both_stores
def test_it_takes_the_current_file_of_each_layout(old, home):
    tables = {
        "hadoop": Writer(old, ".metadata.json").make("db/hadoop", appends=10),
        "packed": Writer(old, ".gz.metadata.json").make("db/packed"),
        "no hint": Writer(old, ".metadata.json").make("db/no hint"),
        "numbered": Writer(old).make("db/numbered", appends=6, properties=SHORT_LOG),
        "empty": Writer(old).make("db/empty", appends=0),
        "old gzip": Writer(old).make("db/old gzip"),
    }
    expected = {name: table.metadata_location for name, table in tables.items()}
    old.delete(f"{old.location}/db/no hint/metadata/version-hint.text")
    old.write(expected["old gzip"] + ".gz", gzip.compress(old.read(expected["old gzip"])))
    old.delete(expected["old gzip"])
    expected["old gzip"] += ".gz"
    files, empty = old.files(), home.state()
    imported = {f"db/{name}": "imported" for name in tables}

    assert take(home, old.location, "--dry-run") == imported
    assert home.state() == empty
    assert take(home, old.location) == imported
    assert take(home, old.location) == {}

    assert {name: pointer(home, name) for name in home.tables()} == expected
    assert maintenance.ids(maintenance.load(home, "hadoop")) == list(range(10))
    assert maintenance.ids(maintenance.load(home, "packed")) == [0]
    assert old.files() == files


@on_both_stores
def test_folders_become_namespaces(old, home):
    paths = "sales.db/orders a/b/t a/b/metadata metadata/t x/t x.db/t x/u.db .Trash/t _bergd/t"
    for path in paths.split():
        Writer(old).make(path, appends=0)
    old.write(f"{old.location}/hive/dt=1/part.parquet")
    old.write(f"{old.location}/notes/metadata/readme.txt")

    found = take(home, old.location)

    names = "sales/orders a/b/t a/b/metadata metadata/t x/t x.db/t x/u.db"
    assert found == dict.fromkeys(names.split(), "imported")
    assert home.namespaces() == [["a"], ["metadata"], ["sales"], ["x"], ["x.db"]]
    assert home.create("new", "sales")["location"].startswith(home.lake.location)


def test_path_is_the_namespace_that_the_folder_stands_for(old, home):
    for name in "tuv":
        Writer(old).make(f"{name}/table", appends=0)

    assert "no namespace" in take(home, f"{old.location}/t", status=1)["table"]
    assert take(home, f"{old.root}/t/", "analytics/a/b") == {"a/b/table": "imported"}
    assert take(home, f"{old.location}/u/table", "analytics/c") == {"c/table": "imported"}
    text = home.daemon.run("import", "analytics/d", "--from", "./v", cwd=old.root).stdout
    assert text.startswith("imported  table analytics/d/table\n")
    assert "bergd adopt analytics/d --dry-run" in text


@on_both_stores
@pytest.mark.parametrize("hadoop", [None, ".metadata.json"])
def test_a_rerun_follows_and_nothing_is_managed_until_it_is_adopted(old, home, hadoop):
    table = Writer(old, hadoop).make("db/t", appends=4)
    take(home, old.location)
    table.append(maintenance.rows(4))

    assert take(home, old.location) == {"db/t": "updated"}
    files = old.files()
    assert "adopt" in maintenance.maintain(home)["table"]["note"]
    assert old.files() == files

    assert home.daemon.report("adopt", "analytics")["adopted"] == 1
    maintenance.add(maintenance.load(home), 5)
    maintenance.maintain(home)
    assert len(maintenance.data_files(maintenance.load(home))) == 1
    assert maintenance.ids(maintenance.load(home)) == list(range(6))


def test_it_takes_what_another_bergd_left(serve, old, home):
    source = serve(old)
    source.create("t", properties={"write.metadata.compression-codec": "gzip"})
    source.commit("t", set_properties({"a": "b"}))
    source.create_view("v")

    assert take(home, old.location) == {"db/t": "imported", "db/v": "imported"}
    assert pointer(home, "t") == pointer(source, "t")
    assert home.views() == ["v"]


def test_a_commit_that_lost_a_race_long_ago_is_no_reason_for_doubt(old, home):
    table = Writer(old).make("db/t")
    old.write(sibling(table.metadata_location, catalog_name(1)), old.read(table.metadata_location))
    table.append(maintenance.rows(1))

    take(home, old.location)

    assert pointer(home, "t") == table.metadata_location


@pytest.mark.parametrize("hint", ["1\r\n", "{stem}", "{stem}.metadata.json\n"])
def test_a_hint_may_be_a_number_or_a_name(old, home, hint):
    file = Writer(old).make("db/t").metadata_location
    stem = file.rpartition("/")[2].partition(".")[0]
    old.write(sibling(file, "version-hint.text"), hint.format(stem=stem).encode())

    assert take(home, old.location) == {"db/t": "imported"}


def test_a_catalog_may_have_taken_over_from_hadoop(old, home):
    writer = Writer(old, ".metadata.json")
    table = writer.make("db/t", appends=2)
    writer.hadoop = None
    table.append(maintenance.rows(2))
    old.delete(sibling(table.metadata_location, "version-hint.text"))

    take(home, old.location)

    assert "/00000-" in pointer(home, "t")
    assert maintenance.ids(maintenance.load(home)) == [0, 1, 2]


def tie(old):
    file = Writer(old).make("db/t").metadata_location
    old.write(sibling(file, catalog_name(1)), old.read(file))
    return "both have the highest number"


def tie_with_gzip(old):
    file = Writer(old, ".metadata.json").make("db/t").metadata_location
    old.write(sibling(file, "v2.gz.metadata.json"), gzip.compress(old.read(file)))
    return "v2.gz.metadata.json and v2.metadata.json both have the highest number"


def dropped_and_created_again(old):
    Writer(old).make("db/t", appends=4)
    Writer(old).make("db/t", appends=1)
    return "different UUIDs"


def other_table_before_the_log(old):
    Writer(old).make("db/t", appends=0)
    Writer(old).make("db/t", appends=7, properties=SHORT_LOG)
    return "different UUIDs"


def hint(text, problem):
    def spoil(old):
        file = Writer(old, ".metadata.json").make("db/t", appends=2).metadata_location
        old.write(sibling(file, "version-hint.text"), text)
        return problem

    return pytest.param(spoil, id=f"hint {text}")


def went_on_from_an_earlier_version(old):
    table = Writer(old).make("db/t")
    earlier = Table(table.name(), table.metadata, table.metadata_location, table.io, table.catalog)
    for number in (1, 2):
        table.append(maintenance.rows(number))
    earlier.append(maintenance.rows(3))
    return "was written later"


def forked_from_hadoop(old):
    table = Writer(old, ".metadata.json").make("db/t")
    fork = Table(table.name(), table.metadata, table.metadata_location, table.io, Writer(old))
    table.append(maintenance.rows(1))
    fork.append(maintenance.rows(2))
    old.delete(sibling(table.metadata_location, "version-hint.text"))
    return "is not known to follow v3.metadata.json"


def newest_is_cut_short(old):
    file = Writer(old).make("db/t").metadata_location
    old.write(file, old.read(file)[:100])
    return "cannot read 00001-"


def copied(old):
    for file in old.files(Writer(old).make("db/sound").location()):
        old.write(file.replace("/db/sound/", "/db/t/"), old.read(file))
    return "this is a copy or it has moved"


def no_numbers(old):
    file = Writer(old).make("db/t", appends=0).metadata_location
    for name in "ab":
        old.write(sibling(file, f"{name}.metadata.json"), old.read(file))
    old.delete(file)
    return "have no number"


@on_both_stores
@pytest.mark.parametrize(
    "spoil",
    [
        tie,
        tie_with_gzip,
        dropped_and_created_again,
        other_table_before_the_log,
        hint(b"2", "says 2, but the newest file is v3.metadata.json"),
        hint(b"4", "says 4, but the newest file is v3.metadata.json"),
        hint(b"", "names no version"),
        hint(b"\xff\x00", "names no version"),
        went_on_from_an_earlier_version,
        forked_from_hadoop,
        newest_is_cut_short,
        copied,
        no_numbers,
    ],
)
def test_a_table_in_doubt_is_left_out(old, home, spoil):
    problem = spoil(old)
    if spoil is not copied:
        Writer(old).make("db/sound", appends=0)

    found = take(home, old.location, status=1)

    assert problem in found.pop("db/t")
    assert found == {"db/sound": "imported"}
    assert home.tables() == ["sound"]


def test_so_is_one_that_lies_in_two_folders(old, home):
    table = Writer(old).make("db/before")
    moved = json.loads(old.read(table.metadata_location)) | {"location": f"{old.location}/db/after"}
    old.write(f"{old.location}/db/after/metadata/{catalog_name(2)}", json.dumps(moved).encode())

    found = take(home, old.location, status=1)

    assert "db/after/ holds a table with the same UUID" in found["db/before"]
    assert "db/before/ holds a table with the same UUID" in found["db/after"]
    assert take(home, f"{old.location}/db/after", "analytics/db") == {"db/after": "imported"}


def test_a_folder_that_cannot_be_named_costs_only_itself(old, home):
    Writer(old).make("db/t", appends=0)
    os.mkdir(bytes(old.root / "db") + b"/\xff")
    (old.root / "db/a*\x1fb").mkdir()

    found = take(home, old.location, status=1)

    assert found.pop("db/t") == "imported"
    assert ["Invalid location" in problem for problem in found.values()] == [True, True]


def test_bad_folders_are_named(old, home, tmp_path):
    def refusal(*flags, status):
        return home.daemon.refusal("import", "--from", *flags, status=status)

    assert "found no table in" in refusal(old.location, status=1)
    assert "found no table in" in refusal(f"{old.location}/absent", status=1)
    assert "extra_locations" in refusal(str(tmp_path), status=1)
    assert "Invalid location" in refusal(f"{old.location}/../x", status=2)
    assert "is for a catalog" in refusal(old.location, "--from-prefix", "x", status=2)
