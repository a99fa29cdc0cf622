"""An ELT loader keeps a table on S3 in step with its source."""

import contextlib

import pyarrow as pa
import pytest
from pyiceberg.exceptions import ForbiddenError

from engines import loader
from harness import clients
from harness.api import snapshot_ids
from harness.support import wait_for

# PyIceberg warns of an overwrite that only adds rows.
pytestmark = pytest.mark.filterwarnings("ignore:Delete operation did not match any records")

ANN, BOB, CAT = ({"id": n, "name": name} for n, name in enumerate(["Ann", "Bob", "Cat"], start=1))


@pytest.fixture
def stream(catalog):
    """The table db.users, after a first load of Ann and Bob."""
    stream = loader.Stream(catalog, "db.users")
    stream.upsert([ANN, BOB])
    return stream


def records(catalog, ref="main"):
    table = catalog.load_table("db.users")
    scan = table.scan() if ref == "main" else table.scan().use_ref(ref)
    return scan.to_arrow().sort_by("id").to_pylist()


@contextlib.contextmanager
def one_commit(api):
    before = len(api.daemon.events())
    yield
    assert len(api.daemon.events()) == before + 1


@pytest.mark.parametrize(
    ("name", "secrets"),
    [
        ("oauth", {"client_id": "loader", "client_secret": "loader-secret"}),
        ("bearer", {"token": "loader-token"}),
        ("anonymous", {}),
    ],
)
@pytest.mark.parametrize("vending", ["none", "sts"])
def test_the_connection_test_passes_and_leaves_nothing(serve, name, secrets, vending):
    principal = {f"principal {name}": secrets | {"write": "analytics"}}
    api = serve("minio", warehouse={"purge_delay": "0", "vending": vending}, sections=principal)
    catalog = clients.printed_pyiceberg(api.daemon, "--principal", name)
    assert ("s3.access-key-id" in catalog.properties) == (vending == "none")

    assert loader.check_connection(catalog) == [{"ok": True}]

    assert api.namespaces() == [["db"]]
    wait_for(lambda: api.lake.files() == [], "the purge")


def test_the_connection_test_fails_for_a_reader(serve):
    api = serve("minio", sections={"principal reader": {"token": "reader-token", "read": "*"}})
    before = api.state()

    with pytest.raises(ForbiddenError):
        loader.check_connection(clients.printed_pyiceberg(api.daemon, "--principal", "reader"))

    assert api.state() == before


def test_the_first_load_creates_the_table_with_its_key(api, catalog):
    with one_commit(api):
        loader.Stream(catalog, "db.users").upsert([ANN, BOB])

    assert records(catalog) == [ANN, BOB]
    assert catalog.load_table("db.users").schema().identifier_field_names() == {"id"}


def test_upsert_by_key(api, catalog, stream):
    rob = BOB | {"name": "Rob"}

    with one_commit(api):
        stream.upsert([rob, CAT])

    assert records(catalog) == [ANN, rob, CAT]


def test_pyicebergs_own_upsert_finds_the_key(api, catalog, stream):
    table = catalog.load_table("db.users")
    rob = BOB | {"name": "Rob"}

    with one_commit(api):
        result = table.upsert(pa.Table.from_pylist([ANN, rob, CAT], table.schema().as_arrow()))

    assert (result.rows_updated, result.rows_inserted) == (1, 1)
    assert records(catalog) == [ANN, rob, CAT]


def test_a_full_replace_never_shows_an_empty_table(api, catalog, stream):
    with one_commit(api):
        stream.replace([CAT])

    assert records(catalog) == [CAT]
    # PyIceberg deletes in one snapshot and appends in the next. Time travel must skip the first.
    metadata = api.load("users")
    loaded, _emptied, replaced = snapshot_ids(metadata)
    assert [entry["snapshot-id"] for entry in metadata["snapshot-log"]] == [loaded, replaced]


def test_a_new_column_arrives_with_its_rows(api, catalog, stream):
    cat = CAT | {"address": {"city": "Oslo"}}

    with one_commit(api):
        stream.upsert([cat])

    assert records(catalog) == [ANN | {"address": None}, BOB | {"address": None}, cat]


def test_a_soft_delete_flags_the_row_and_keeps_it(api, catalog, stream, duck):
    with one_commit(api):
        stream.soft_delete([ANN["id"]])

    assert records(catalog) == [ANN | {"_deleted": True}, BOB | {"_deleted": None}]
    live = duck.sql("SELECT name FROM analytics.db.users WHERE _deleted IS NOT true")
    assert live.fetchall() == [("Bob",)]


def test_expiry_keeps_tags_and_branches(api, catalog, stream):
    table = catalog.load_table("db.users")
    table.manage_snapshots().create_tag(table.current_snapshot().snapshot_id, "opening").commit()
    stream.replace([BOB])
    table.refresh()
    table.manage_snapshots().create_branch(table.current_snapshot().snapshot_id, "audit").commit()
    table.append(pa.Table.from_pylist([CAT], table.schema().as_arrow()), branch="audit")
    stream.replace([CAT])
    before = api.load("users")

    with one_commit(api):
        stream.expire()

    after = api.load("users")
    assert after["refs"] == before["refs"]
    assert set(snapshot_ids(after)) == {ref["snapshot-id"] for ref in after["refs"].values()}
    assert len(after["snapshots"]) == 3 < len(before["snapshots"])
    assert records(catalog, "opening") == [ANN, BOB]
    assert records(catalog, "audit") == [BOB, CAT]

    stream.upsert([ANN])
    assert records(catalog) == [ANN, CAT]
