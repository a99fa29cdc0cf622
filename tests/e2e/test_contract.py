"""The routes that bergd offers, and the check of its replies against the OpenAPI file."""

import json

import pytest

from harness import clients
from harness.api import SCHEMA, append, ident, ok, table_path, view_version
from harness.openapi import Reply


def test_every_listed_endpoint_works(api):
    endpoints = ok(api.get("/v1/config"))["endpoints"]

    assert len(endpoints) == 25
    for number, endpoint in enumerate(endpoints):
        ns = f"n{number}"
        api.create_namespace([ns, "empty"])
        for name in ("t", "spare-table"):
            api.create(name, ns)
        for name in ("v", "spare-view"):
            api.create_view(name, ns)
        table_file = ok(api.try_unregister("spare-table", ns))["metadata-location"]
        view_file = ok(api.try_load_view("spare-view", ns))["metadata-location"]
        api.drop_view("spare-view", ns)
        renamed = ident("v" if "/views" in endpoint else "t", ns)
        bodies = {
            "namespaces": {"namespace": ["new"]},
            "tables": {"name": "new", "schema": SCHEMA},
            "views": {"name": "new", "schema": SCHEMA, "view-version": view_version()},
            "register": {"name": "new", "metadata-location": table_file},
            "register-view": {"name": "new", "metadata-location": view_file},
            "metrics": {"report-type": "scan-report"},
            "rename": {"source": renamed, "destination": ident("new", ns)},
            "commit": {"table-changes": [{"identifier": ident("t", ns)}]},
        }
        method, template = endpoint.split()
        if template.endswith("{namespace}"):
            ns += "%1Fempty"
        path = template.format(prefix="analytics", namespace=ns, table="t", view="v")
        body = bodies.get(path.rsplit("/", 1)[1], {}) if method == "POST" else None

        assert api.request(method, path, json=body).status_code in (200, 204), endpoint


@pytest.mark.parametrize("path", ["/healthz", "/readyz"])
def test_a_health_route_answers_head_with_no_credentials(api, path):
    response = api.daemon.api(None).request("HEAD", path)

    assert (response.status_code, response.content) == (200, b"")


def test_the_endpoints_are_those_of_the_file_but_for_what_bergd_lacks(api, contract):
    endpoints = set(ok(api.get("/v1/config"))["endpoints"])
    lacking = {"plan", "tasks", "functions", "credentials", "sign"}

    assert endpoints == {
        route
        for route in contract.operations
        if "{prefix}" in route and not lacking & set(route.split("/"))
    }


def test_the_check_refuses_replies_that_the_file_does_not_allow(api, contract):
    api.commit("t", append(api.create("t")))
    path = f"/v1/analytics/{table_path('t')}"
    good = ok(api.try_load("t"))
    timeless = json.loads(json.dumps(good))
    del timeless["metadata"]["snapshots"][0]["timestamp-ms"]

    for status, body, flaw in [
        (200, timeless, "'timestamp-ms' is a required property"),
        (200, good | {"config": {"a": 1}}, "is not of type 'string'"),
        (201, good, "no such status"),
        (304, good, "no body"),
        (404, {"message": "bare"}, "breaks the OpenAPI file"),
    ]:
        with pytest.raises(AssertionError, match=flaw):
            contract.check_all([Reply("GET", path, status, json.dumps(body).encode())])


def test_the_replies_that_duckdb_gets(serve, make_proxy, duckdb_extensions, replies):
    api = serve("minio")
    proxy = make_proxy(api.uri)

    def note(request, forward):
        status, body = forward()
        replies.append(Reply(request.method, request.path, status, body))
        return status, body

    proxy.hook = note
    with clients.duck(api.daemon, duckdb_extensions, "--uri", proxy.url) as db:
        db.sql("CREATE TABLE analytics.db.t AS SELECT 1 AS id")
        db.sql("INSERT INTO analytics.db.t VALUES (2)")
        assert db.sql("SELECT sum(id) FROM analytics.db.t").fetchall() == [(3,)]
        db.sql("DROP TABLE analytics.db.t")

    assert {"GET", "POST", "DELETE"} <= set(proxy.methods())
