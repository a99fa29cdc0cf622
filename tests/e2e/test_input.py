"""Bad input, and the limits."""

import contextlib
import http.client
import json
import random
import socket
import time

import pytest

from harness.api import (
    SCHEMA,
    append,
    assert_create,
    expect_error,
    ok,
    replace_view,
    set_properties,
    table_path,
    view_path,
    view_version,
)
from harness.support import wait_for

POST_ROUTES = [
    "namespaces",
    "namespaces/db/properties",
    "namespaces/db/tables",
    "namespaces/db/tables/t",
    "namespaces/db/tables/t/metrics",
    "tables/rename",
    "transactions/commit",
]


def connect(api):
    return socket.create_connection(("127.0.0.1", api.daemon.port), timeout=10)


def raw_error(connection, text):
    """The status and the message that answer a request written out by hand."""
    connection.sendall(text.encode())
    response = http.client.HTTPResponse(connection)
    response.begin()
    return response.status, json.load(response)["error"]["message"]


def start_upload(connection, authorization):
    headers = f"Authorization: {authorization}\r\nContent-Length: 7500000\r\n\r\n"
    connection.sendall(
        f"POST /v1/analytics/namespaces HTTP/1.1\r\n{headers}".encode() + b"x" * 7000000
    )


def nested_schema(depth):
    inner = "int"
    for level in range(depth):
        inner = {
            "type": "list",
            "element-id": level + 2,
            "element": inner,
            "element-required": True,
        }
    return {"type": "struct", "fields": [{"id": 1, "name": "c", "type": inner, "required": True}]}


def test_a_body_that_is_no_json_object(api):
    api.create("t")
    api.daemon.secrets.add("hunter2")
    before = api.state()

    for body, cause in [
        (b"", "ends too soon"),
        (b'{"name": "t"', "ends too soon"),
        (b'{"key": hunter2}', "invalid JSON at line 1"),
        (b"{} {}", "invalid JSON"),
        (b'{"name": "\xff\xfe"}', "UTF-8"),
        (b'{"name": "\\ud800"}', "invalid Unicode"),
        (b'{"a": 1, "a": 2}', "duplicate"),
        (b'{"a": 99999999999999999999}', "too big"),
        (b"[]", "must be a JSON object"),
        (b"null", "must be a JSON object"),
        (b"[" * 100000, "nests deeper"),
        (b'{"' + b"k" * 60000 + b'": 1}', "name is longer"),
    ]:
        for route in POST_ROUTES:
            expect_error(api.request("POST", route, data=body), 400, "BadRequest", cause)
    assert api.state() == before


def test_a_wrong_member_is_named(api):
    api.create("t")
    before = api.state()
    column = {"id": 1, "name": "c", "type": "varchar", "required": True}

    for response, cause in [
        (api.post("namespaces", {"namespace": "a"}), '"namespace" must be a list of strings'),
        (api.post("namespaces", {"namespace": []}), "from 1 to 16 levels"),
        (api.try_create_namespace("n", k=None), '"properties" must be'),
        (api.post("namespaces/db/tables", {"name": "u"}), '"schema" is missing'),
        (api.try_create("u", stage="yes"), '"stage-create" must be true or false'),
        (
            api.try_create("u", schema={"type": "struct", "fields": [column]}),
            'field "c": "varchar"',
        ),
        (api.try_create("u", properties={"format-version": "4"}), "Unsupported format version 4"),
        (api.try_commit("t", {"updates": {}}), '"updates" must be a list'),
        (api.try_commit("t", {"updates": [{"action": "explode"}]}), 'updates[0]: "explode"'),
        (api.post("tables/rename", {"source": {}, "destination": {}}), '"namespace" is missing'),
    ]:
        expect_error(response, 400, "BadRequest", cause)
    assert api.state() == before


def mutate(rng, value):
    """`value` with one random part replaced or removed."""
    if not isinstance(value, dict | list) or not value or rng.random() < 0.08:
        return rng.choice(
            [None, True, -1, 0, 2**31, 2**63 - 1, -(2**63), 1.5, "", "x", [], {}, [None], [{}]]
        )
    copy = value.copy()
    key = rng.choice(list(copy) if isinstance(copy, dict) else range(len(copy)))
    if rng.random() < 0.08:
        del copy[key]
    else:
        copy[key] = mutate(rng, copy[key])
    return copy


@pytest.mark.parametrize("seed", [1, 2])
def test_mutated_requests_never_break_the_daemon_or_a_table(serve, seed):
    # With no cache, each load proves that the stored file can be read back.
    api, rng = serve(server={"cache_size": "0"}), random.Random(seed)
    spec = {"fields": [{"source-id": 1, "name": "p", "transform": "bucket[4]", "field-id": 1000}]}
    sort = {
        "source-id": 2,
        "transform": "identity",
        "direction": "asc",
        "null-order": "nulls-first",
    }
    layout = {"schema": SCHEMA, "partition-spec": spec, "write-order": {"fields": [sort]}}
    api.create("t")
    view = api.create_view("v")
    statuses = set()

    for number in range(500):
        name, metadata = f"n{number}", api.load("t")
        route, body = rng.choice(
            [
                (
                    "namespaces/db/tables",
                    {"name": name, "properties": {"format-version": "3"}} | layout,
                ),
                (table_path(name), assert_create(f"{api.lake.location}/{name}")),
                (table_path("t"), append(metadata)),
                (
                    "namespaces/db/views",
                    {"name": name, "schema": SCHEMA, "view-version": view_version()},
                ),
                (view_path("v"), replace_view(view, name)),
            ]
        )
        response = api.post(route, mutate(rng, body))
        statuses.add(response.status_code)
        if response.status_code != 200:
            expect_error(response, response.status_code)
            assert api.load("t") == metadata
        elif api.load("t")["last-sequence-number"] > 2**62:
            api.drop("t")
            api.create("t")

    assert {200, 400} <= statuses <= {200, 400, 404, 409}
    for name in api.tables():
        api.load(name)
    for name in api.views():
        ok(api.try_load_view(name))


@pytest.mark.parametrize("is_view", [False, True])
def test_a_mutated_file_is_refused_or_else_can_be_loaded_and_changed(serve, is_view):
    api, rng = serve(server={"cache_size": "0"}), random.Random(3)
    good = api.create_view("x") if is_view else api.commit("x", append(api.create("x")))
    path = (view_path if is_view else table_path)("x")
    ok(api.request("DELETE", path), 204)
    file, statuses = f"{good['location']}/v1.metadata.json", set()

    for _ in range(300):
        api.lake.write(file, json.dumps(mutate(rng, good)).encode())
        response = api.try_register("x", file, view=is_view)
        statuses.add(response.status_code)
        if response.ok:
            ok(api.post(path, set_properties({"a": "b"})))
            ok(api.get(path))
            ok(api.request("DELETE", path), 204)

    assert statuses == {200, 400}


def test_an_oversized_body_gets_a_413_that_arrives(api):
    api.create("t")
    before = api.state()
    megabyte = b" " * 2**20

    for body in (megabyte * 33, iter([megabyte] * 33)):
        expect_error(api.request("POST", table_path("t"), data=body), 413, naming="max_body_size")
    with connect(api) as connection:
        announced = (
            "POST /v1/oauth/tokens HTTP/1.1\r\nHost: x\r\nContent-Length: 9999999999\r\n\r\n"
        )
        assert raw_error(connection, announced)[0] == 413

    ok(api.request("POST", table_path("t"), data=megabyte * 31 + b"{}"))
    assert api.state() == before


def test_oversized_headers(api):
    ok(api.request("GET", "namespaces", {"X-Padding": "x" * 64000}))

    expect_error(
        api.request("GET", "namespaces", {"X-Padding": "x" * 66000}), 431, naming="max_header_size"
    )
    expect_error(api.get("namespaces", parent="x" * 66000), 431, naming="max_header_size")


@pytest.mark.parametrize("second", ["Content-Length: 3", "Transfer-Encoding: chunked"])
def test_a_body_framed_two_ways(api, second):
    with connect(api) as connection:
        text = f"POST /v1/oauth/tokens HTTP/1.1\r\nHost: x\r\nContent-Length: 2\r\n{second}\r\n\r\n"

        assert raw_error(connection, text) == (
            400,
            "the request gives the length of its body more than once",
        )


@pytest.mark.parametrize("target", ["namespaces/%zz", "namespaces/a%", "namespaces?parent=%4"])
def test_a_malformed_escape(api, target):
    with connect(api) as connection:
        headers = f"Host: x\r\nAuthorization: {api.headers['Authorization']}\r\n\r\n"
        status, message = raw_error(connection, f"GET /v1/analytics/{target} HTTP/1.1\r\n{headers}")

    assert (status, "malformed percent-escape" in message) == (400, True)


def test_depth_limits(api):
    api.create_namespace(["n"] * 16)
    api.create("t", schema=nested_schema(100))

    expect_error(api.try_create_namespace(["n"] * 17), 400, naming="max_namespace_depth")
    expect_error(api.get("namespaces/" + "%1F".join("n" * 17)), 400, naming="max_namespace_depth")
    expect_error(api.try_create("u", schema=nested_schema(101)), 400, naming="max_type_depth")


def test_each_limit_is_a_setting(serve):
    limits = {
        "max_header_size": "2KiB",
        "max_body_size": "8KiB",
        "max_properties_size": "1KiB",
        "max_name_size": "4B",
        "max_namespace_depth": "2",
        "max_type_depth": "2",
        "max_metadata_size": "10KiB",
    }
    api = serve(server=limits)
    api.create("t", properties={"a": "x" * 6000})
    before = api.state()

    for response, status, key in [
        (api.get("namespaces", parent="x" * 3000), 431, "max_header_size"),
        (api.try_create_namespace("n", a="x" * 9000), 413, "max_body_size"),
        (api.try_create_namespace("n", a="x" * 2000), 413, "max_properties_size"),
        (api.try_create("abcde"), 400, "max_name_size"),
        (api.try_create_namespace(["a"] * 3), 400, "max_namespace_depth"),
        (api.try_create("u", schema=nested_schema(3)), 400, "max_type_depth"),
        (api.try_commit("t", set_properties({"b": "x" * 6000})), 413, "max_metadata_size"),
    ]:
        expect_error(response, status, naming=key)
    assert api.state() == before


def test_values_are_counted_before_they_are_parsed(serve):
    api = serve(server={"memory_budget": "8MiB"})
    api.create("t")

    response = api.try_commit("t", {"unknown": [{}] * 100000})

    assert len(response.request.body) < 2**19
    expect_error(response, 413, naming="memory_budget")


def test_bodies_and_cold_loads_share_one_budget(serve):
    api = serve(server={"memory_budget": "8MiB", "cache_size": "0"})
    api.create("t", properties={"padding": "x" * 2**20})

    def load_beside_an_upload():
        with connect(api) as hog:
            start_upload(hog, api.headers["Authorization"])
            time.sleep(0.3)
            return [response for response in [api.try_load("t")] if response.status_code != 200]

    [response] = wait_for(load_beside_an_upload, "the budget to fill")

    expect_error(response, 429, naming="memory_budget")
    assert response.headers["Retry-After"] == "1"
    wait_for(lambda: api.try_load("t").status_code == 200, "the budget to come back")


def test_a_stranger_or_a_stalled_upload_cannot_hold_the_budget(serve):
    api = serve(server={"memory_budget": "8MiB", "cache_size": "0", "request_timeout": "2s"})
    api.create("t", properties={"padding": "x" * 2**20})

    with connect(api) as stranger:
        start_upload(stranger, "Bearer nonsense")
        time.sleep(0.3)
        api.load("t")
        assert raw_error(stranger, "x" * 500000) == (401, "The token is not valid")
    with connect(api) as stalled:
        start_upload(stalled, api.headers["Authorization"])
        assert stalled.recv(1) == b""
        wait_for(lambda: api.try_load("t").status_code == 200, "the budget", timeout=1)


def test_one_costly_snapshot_cannot_make_a_table_unloadable(serve):
    api = serve(server={"memory_budget": "4MiB"})
    metadata = api.commit("t", append(api.create("t"), **{f"k{n}": "" for n in range(16000)}))

    while (response := api.try_commit("t", append(metadata, a="x" * 100000))).status_code == 200:
        metadata = response.json()["metadata"]
    api.daemon.crash_and_restart()

    expect_error(response, 413, naming="memory_budget")
    assert api.load("t") == metadata


def test_a_huge_request_is_answered_in_time(serve):
    api = serve(server={"request_timeout": "2s"})
    body = append(api.create("t"), padding="x" * 2**20)
    schemas = [
        {"type": "struct", "fields": [SCHEMA["fields"][0] | {"name": f"c{n}"}]} for n in range(300)
    ]
    api.commit("t", {"updates": [{"action": "add-schema", "schema": schema} for schema in schemas]})
    api.commit("t", body)
    body["updates"][0]["snapshot"]["summary"] = None
    removal = {"action": "remove-schemas", "schema-ids": list(range(1000, 101000))}
    creates = {f"n{n}": assert_create(f"{api.lake.location}/n{n}") for n in range(2500)}

    for send, statuses in (
        (lambda: api.try_commit("t", {"updates": body["updates"][:1] * 500}), {400}),
        (lambda: api.try_commit("t", {"updates": [removal]}), {200}),
        (lambda: api.try_transaction(creates), {204, 503}),
    ):
        started = time.monotonic()
        assert send().status_code in statuses
        assert time.monotonic() - started < 4


def test_a_table_never_grows_past_what_can_be_loaded(serve):
    api = serve(server={"memory_budget": "1MiB"})
    api.create("t")

    for batch in range(100):
        response = api.try_commit("t", set_properties({f"{batch}.{n}": "" for n in range(200)}))
        if response.status_code != 200:
            break
    api.daemon.crash_and_restart()

    expect_error(response, 413, naming="memory_budget")
    assert len(api.load("t")["properties"]) == 1 + 200 * batch


def test_a_connection_too_many_gets_a_503(serve):
    api = serve(server={"max_connections": "4"})
    probe = "GET /v1/config HTTP/1.1\r\nHost: x\r\n\r\n"

    with contextlib.ExitStack() as stack:
        for _ in range(4):
            wait_for(
                lambda: raw_error(stack.enter_context(connect(api)), probe)[0] == 401, "a place"
            )
        expect_error(api.get("namespaces"), 503, naming="max_connections")

    wait_for(lambda: api.get("namespaces").status_code == 200, "a free connection")


def test_a_name_cannot_forge_a_log_line(api):
    api.try_commit(
        "t", {"updates": [{"action": "x\n2026-01-01T00:00:00.000Z error: forged\x1b[2J\x9b"}]}
    )

    line = api.daemon.log().splitlines()[-1]

    assert "400 POST" in line
    assert "x\\x0a2026-01-01T00:00:00.000Z error: forged\\x1b[2J\\u009b" in line
