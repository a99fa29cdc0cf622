"""Views, and the names and locations that they share with tables."""

import gzip
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import clients
from harness.api import (
    assert_create,
    expect_error,
    ident,
    ok,
    replace_view,
    set_properties,
    table_path,
    view_path,
    view_version,
)
from harness.proxy import s3_error


def current_query(metadata):
    versions = {version["version-id"]: version for version in metadata["versions"]}
    return versions[metadata["current-version-id"]]["representations"][0]["sql"]


def test_a_view_from_create_to_drop(serve, store_kind):
    api = serve(store_kind)
    created = api.create_view("v")
    replaced = ok(api.post(view_path("v"), replace_view(created, "select 2")))
    ok(api.post("views/rename", {"source": ident("v"), "destination": ident("w")}), 204)
    api.daemon.crash_and_restart()

    assert ok(api.try_load_view("w")) == replaced
    assert current_query(replaced["metadata"]) == "select 2"
    file = replaced["metadata-location"]
    assert file.startswith(f"{api.lake.location}/db/v/metadata/00001-")
    assert json.loads(gzip.decompress(api.lake.read(file))) == replaced["metadata"]

    api.drop_view("w")

    expect_error(api.try_load_view("w"), 404, "NoSuchView", "View does not exist: db.w")
    assert len(api.lake.files()) == 2
    assert api.daemon.events()[1:] == ["view.create", "view.commit", "view.rename", "view.drop"]


def test_each_kind_of_route_sees_only_its_kind(api):
    api.create("t")
    api.create_view("v")
    before = api.state()

    assert (api.tables(), api.views()) == (["t"], ["v"])
    for path, kind in ((view_path("t"), "NoSuchView"), (table_path("v"), "NoSuchTable")):
        assert api.request("HEAD", path).status_code == 404
        for method in ("GET", "POST", "DELETE"):
            expect_error(api.request(method, path, json=set_properties({"a": "b"})), 404, kind)
    expect_error(api.try_unregister("v"), 404, "NoSuchTable")
    expect_error(api.try_transaction({"v": set_properties({"a": "b"})}), 404, "NoSuchTable")
    expect_error(api.try_rename(ident("v"), ident("x")), 404, "NoSuchTable")
    expect_error(api.try_load_view("v", "absent"), 404, "NoSuchView")
    assert api.state() == before


def test_a_name_is_taken_whichever_kind_has_it(api):
    api.create("t")
    api.create_view("v")
    before = api.state()
    onto_table = {"source": ident("v"), "destination": ident("t")}

    for response, message in [
        (api.try_create("v"), "View with same name already exists: db.v"),
        (api.try_create("v", stage=True), "View with same name already exists: db.v"),
        (api.try_commit("v", assert_create(f"{api.lake.location}/x")), "View with same name"),
        (api.try_register("v", api.lake.files()[0], overwrite=True), "View with same name"),
        (api.try_create_view("t"), "Table with same name already exists: db.t"),
        (api.try_create_view("v"), "View already exists: db.v"),
        (api.try_rename(ident("t"), ident("v")), "Cannot rename db.t to db.v. View already exists"),
        (api.post("views/rename", onto_table), "Cannot rename db.v to db.t. Table already exists"),
    ]:
        expect_error(response, 409, "AlreadyExists", message)
    assert api.state() == before


def test_a_view_keeps_its_namespace_and_its_location(api):
    location = api.create_view("v")["location"]
    table = api.create("t")["location"]

    expect_error(api.try_create("u", location=f"{location}/u"), 400, naming="db.v")
    expect_error(api.try_create_view("w", location=f"{table}/w"), 400, naming="db.t")
    expect_error(api.try_create_view("w", location="s3://elsewhere/w"), 400, naming="must lie")
    api.drop("t")
    expect_error(api.request("DELETE", "namespaces/db"), 409, "NamespaceNotEmpty")


def test_a_dialect_given_twice_has_the_type_that_java_expects(api):
    version = view_version()
    version["representations"] *= 2

    response = api.try_create_view("v", **{"view-version": version})

    assert expect_error(response, 400, "IllegalArgument") == (
        "Invalid view version: Cannot add multiple queries for dialect spark"
    )
    assert api.lake.files() == []


def test_racing_replacements_are_all_kept(api):
    base = api.create_view("v")
    queries = [f"select {n}" for n in range(2, 10)]

    with ThreadPoolExecutor(8) as pool:
        replies = pool.map(lambda q: ok(api.post(view_path("v"), replace_view(base, q))), queries)
        assert [current_query(reply["metadata"]) for reply in replies] == queries

    versions = ok(api.try_load_view("v"))["metadata"]["versions"]
    assert [version["version-id"] for version in versions] == list(range(1, 10))


def test_a_store_that_is_down_leaves_the_view_as_it_was(serve_through_proxy):
    api, proxy = serve_through_proxy()
    view = api.create_view("v")
    before = api.state()
    proxy.on("PUT", lambda *_: s3_error(500, "InternalError"))

    expect_error(api.post(view_path("v"), replace_view(view, "x")), 503, naming="object store")

    assert api.state() == before


def test_views_come_in_pages(api):
    for name in "ace":
        api.create_view(name)
    api.create("b")

    first = ok(api.get("namespaces/db/views", pageSize=2))
    second = ok(api.get("namespaces/db/views", pageSize=2, pageToken=first["next-page-token"]))

    assert first["identifiers"] == [ident("a"), ident("c")]
    assert second == {"identifiers": [ident("e")]}


@pytest.mark.parametrize("name", ["v", "a b+c/d"])
def test_pyiceberg_lists_loads_and_drops_a_view(api, name):
    view = api.create_view(name)
    catalog = clients.pyiceberg(api.uri)

    assert catalog.list_views("db") == [("db", name)]
    assert catalog.load_view(("db", name)).metadata.location == view["location"]
    catalog.drop_view(("db", name))
    assert not catalog.view_exists(("db", name))
