"""Requests signed as for Amazon: by real clients, and by botocore where they must be wrong."""

import base64
import contextlib
import hashlib
import http.client
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import boto3
import duckdb
import pytest
from botocore.auth import SigV4Auth
from pyiceberg.exceptions import UnauthorizedError

from harness import amazon
from harness.amazon import KEY_ID, KEY_SECRET, send, sign
from harness.api import expect_error, ok, set_properties, table_path

NAMESPACES = "/v1/analytics/namespaces"
TABLE = f"/v1/analytics/{table_path('t')}"
MISMATCH = "The signature does not match"

# It runs under either PyIceberg. The older one has no boto3 of its own, and borrows ours.
PYICEBERG_SCRIPT = """
import json, sys
sys.path.append(sys.argv[2])
import pyarrow, pyiceberg
from pyiceberg.catalog import load_catalog

catalog = load_catalog("analytics", **json.loads(sys.argv[1]))
rows = pyarrow.table({"id": [1, 2]})
for ns in [("sales",), ("a b+c%41", "é/ü:~*")]:
    name = (*ns, "x/y z+%")
    catalog.create_namespace(ns)
    table = catalog.create_table(name, rows.schema)
    table.append(rows)
    table.transaction().set_properties(padding="x" * 200000).commit_transaction()
    assert catalog.load_table(name).scan().to_arrow().equals(rows)
    assert catalog.table_exists(name)
    assert catalog.list_tables(ns) == [name]
    assert ns in catalog.list_namespaces(ns[:-1])
    catalog.rename_table(name, (*ns, "u"))
    catalog.purge_table((*ns, "u"))
    catalog.drop_namespace(ns)
print(pyiceberg.__version__)
"""


@pytest.fixture
def serve_signed(serve):
    """Whoever fell back to anonymous would get in."""

    def start(lake="local", **server):
        sections = amazon.PRINCIPAL | {"principal anonymous": {"read": "*"}}
        return serve(lake, server=server, warehouse=amazon.ALIAS, sections=sections)

    return start


@pytest.mark.parametrize("setup", amazon.SETUPS)
@pytest.mark.parametrize("version", ["0.11.1", "0.12.0"])
def test_pyiceberg(serve_signed, setup, version):
    api = serve_signed("minio")
    python = sys.executable if version == "0.12.0" else os.environ["OLDER_PYTHON"]
    settings = json.dumps(amazon.pyiceberg_settings(api.daemon, setup))
    command = [python, "-c", PYICEBERG_SCRIPT, settings, Path(boto3.__file__).parents[1]]

    result = subprocess.run(command, capture_output=True, text=True, timeout=120)

    assert result.stdout == f"{version}\n", result.stderr


def test_pyiceberg_with_keys_from_the_environment_and_in_pages(serve_signed, monkeypatch):
    api = serve_signed()
    for name in "abc":
        api.create(name)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEY_ID)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", KEY_SECRET)
    monkeypatch.setenv("AWS_SESSION_TOKEN", "left over")
    settings = {"client.access-key-id": "", "client.secret-access-key": "", "rest-page-size": "1"}

    assert len(amazon.pyiceberg(api.daemon, "glue", **settings).list_tables("db")) == 3
    assert api.daemon.log().count("/db/tables by loader") == 3


@pytest.mark.parametrize("setup", amazon.SETUPS)
def test_duckdb(serve_signed, duckdb_extensions, setup):
    api = serve_signed("minio")
    api.create_namespace(["a b+c%41", "é/ü:~*"])

    with amazon.duck(api.daemon, duckdb_extensions, setup) as db:
        db.sql("CREATE SCHEMA analytics.sales")
        for table in ("analytics.sales.t", 'analytics."a b+c%41.é/ü:~*"."x/y z+%"'):
            db.sql(f"CREATE TABLE {table} AS SELECT 1 AS id")
            db.sql(f"INSERT INTO {table} VALUES (2)")
            assert db.sql(f"SELECT sum(id) FROM {table}").fetchall() == [(3,)]
        assert sorted(row[2] for row in db.sql("SHOW ALL TABLES").fetchall()) == ["t", "x/y z+%"]
        db.sql("DROP TABLE analytics.sales.t")

    assert api.tables("sales") == []
    assert " 401 " not in api.daemon.log()


def test_clients_with_a_wrong_secret_are_told(serve_signed, duckdb_extensions):
    daemon = serve_signed("minio").daemon

    with pytest.raises(UnauthorizedError, match=MISMATCH):
        amazon.pyiceberg(daemon, "s3tables", **{"client.secret-access-key": "wrong"})
    # DuckDB shows the status alone.
    with pytest.raises(duckdb.Error, match="Unauthorized_401"):
        amazon.duck(daemon, duckdb_extensions, "s3tables", secret="wrong")


def test_every_signing_name_path_and_query(serve_signed):
    api = serve_signed()
    paths = [NAMESPACES, f"/iceberg{NAMESPACES}/", "//v1/config"]
    paths.append(f"{NAMESPACES}?pageToken=&pageSize=5&note=a%20b%2B")

    for service in ("s3tables", "glue", "s3", "execute-api"):
        for path in paths:
            ok(send(api, "GET", path, headers={"X-Note": "a   b\tc"}, service=service))

    assert api.daemon.log().count("by loader") == 16


def test_a_query_may_be_signed_as_it_is_sent(serve_signed):
    """As DuckDB does, which makes a difference only with several parameters."""
    api, query = serve_signed(), "pageToken=&pageSize=5"

    with mock.patch.object(SigV4Auth, "canonical_query_string", return_value=query):
        ok(send(api, "GET", f"{NAMESPACES}?{query}"))


def test_a_proxy_names_the_prefix_that_it_strips(serve_signed):
    api = serve_signed()
    headers = sign(api, "GET", f"/catalog{NAMESPACES}")

    for prefix, status in (("/catalog", 200), ("/catalog/", 200), ("/other", 401), ("", 401)):
        response = api.request("GET", NAMESPACES, headers | {"X-Forwarded-Prefix": prefix})
        assert response.status_code == status


def test_a_signature_has_the_rights_of_its_principal(serve):
    odd = {"client_id": "a/b, c=d", "client_secret": KEY_SECRET, "read": "*"}
    api = serve(sections={"principal reader": odd})

    ok(send(api, "GET", NAMESPACES, key=odd["client_id"]))
    response = send(api, "DELETE", f"{NAMESPACES}/db", key=odd["client_id"])

    expect_error(response, 403, "Forbidden", "Principal reader has no write grant")


def test_no_part_of_a_signed_request_can_be_changed(serve_signed):
    api = serve_signed()
    api.create("t")
    api.create("u")
    body = json.dumps(set_properties({"k": "v"})).encode()
    announced = {"X-Amz-Content-Sha256": hashlib.sha256(body).hexdigest(), "X-Note": "a"}
    headers = sign(api, "POST", TABLE, body, announced)
    later = sign(api, "POST", TABLE, body, minutes=1)["X-Amz-Date"]
    before = api.state()

    for response in (
        api.request("DELETE", TABLE, headers, data=body),
        api.request("POST", TABLE[:-1] + "u", headers, data=body),
        api.request("POST", TABLE + "?x=", headers, data=body),
        api.request("POST", TABLE, headers, data=body.replace(b'"v"', b'"w"')),
        api.request("POST", TABLE, headers | {"Host": "other.example"}, data=body),
        api.request("POST", TABLE, headers | {"X-Note": "b"}, data=body),
        api.request("POST", TABLE, headers | {"X-Amz-Date": later}, data=body),
    ):
        expect_error(response, 401, "NotAuthorized")
    assert api.state() == before
    ok(api.request("POST", TABLE, headers, data=body))


@pytest.mark.parametrize("size", [10, 200000])
def test_an_unknown_id_looks_like_a_wrong_secret(serve_signed, size):
    api = serve_signed()
    wrongs = ({"secret": "wrong"}, {"key": "absent"}, {"key": "absent", "secret": ""})

    messages = {
        expect_error(send(api, "POST", NAMESPACES, b"x" * size, **how), 401, naming=MISMATCH)
        for how in wrongs
    }

    assert len(messages) == 1


@pytest.mark.parametrize("key", [KEY_ID, "absent"])
def test_each_refusal_names_its_cause(serve_signed, key):
    api = serve_signed()
    good = sign(api, "GET", NAMESPACES, headers={"X-Note": "a"}, key=key)

    def reworded(old, new):
        return good | {"Authorization": good["Authorization"].replace(old, new)}

    def signed(**how):
        return sign(api, "GET", NAMESPACES, key=key, **how)

    for headers, cause in (
        (signed(minutes=6), "max_clock_skew, 300 s"),
        (signed(minutes=-6), "max_clock_skew"),
        (signed(service="sts"), "one of s3tables, glue, s3, execute-api"),
        (signed(unsigned="host"), "must cover host and x-amz-date"),
        (signed(unsigned="x-amz-date"), "must cover host and x-amz-date"),
        (signed(headers={"X-Amz-Content-Sha256": "UNSIGNED-PAYLOAD"}), "must cover the body"),
        (signed(headers={f"X-{n}": "a" for n in range(70)}), "at most 64"),
        (good | {"X-Amz-Date": "20261301T000000Z"}, "x-amz-date must be a time"),
        (reworded(f"/{good['X-Amz-Date'][:8]}/", "/20200101/"), "date in Credential"),
        (reworded("x-note", "x-other"), '"x-other" did not arrive'),
        (reworded("host;", "host;host;"), "each once"),
        (reworded("aws4_request", "aws5_request"), "Credential=ID/DATE"),
        (reworded("SHA256", "SHA512"), "AWS4-HMAC-SHA256 signature"),
    ):
        expect_error(api.request("GET", NAMESPACES, headers), 401, "NotAuthorized", cause)
    presigned = api.daemon.api(None).get(NAMESPACES, **{"X-Amz-Signature": "0" * 64})
    expect_error(presigned, 401, naming="not in the query")


def test_a_header_cut_short_anywhere_is_a_401(serve_signed):
    # With so few connections, no answer is held back.
    api = serve_signed(max_connections=8)
    headers = sign(api, "GET", NAMESPACES)
    whole = headers["Authorization"]

    for end in range(1, len(whole)):
        expect_error(api.request("GET", NAMESPACES, headers | {"Authorization": whole[:end]}), 401)
    expect_error(api.request("GET", f"{NAMESPACES}/%zz?a=%", headers), 401)


def test_the_clock_skew_is_a_setting(serve_signed):
    api = serve_signed(max_clock_skew="20m")

    statuses = [send(api, "GET", NAMESPACES, minutes=n).status_code for n in (-21, -19, 19, 21)]

    assert statuses == [401, 200, 200, 401]


MIB = 2**20
HASHES = {
    "pyiceberg": lambda digest: None,
    "duckdb": bytes.hex,
    "java": lambda digest: base64.b64encode(digest).decode(),
}


@contextlib.contextmanager
def upload(api, size, client="pyiceberg", **how):
    """Sends all but the last byte of a request. Yields what ends it and gives the status."""
    body = b'{"namespace": ["db"]}'.ljust(size)
    digest = hashlib.sha256(body).digest()
    announced = HASHES[client](digest)
    headers = {"X-Amz-Content-Sha256": announced} if announced else {}
    with mock.patch.object(SigV4Auth, "canonical_request", as_java_does(digest)):
        headers = sign(api, "POST", NAMESPACES, body, headers, **how)
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", api.daemon.port)) as connection:
        connection.request("POST", NAMESPACES, body[:-1], headers | {"Content-Length": size})
        time.sleep(0.2)

        def finish():
            connection.send(body[-1:])
            return connection.getresponse().status

        yield finish


def as_java_does(digest, original=SigV4Auth.canonical_request):
    """Signs the hash in hex, whatever the header says."""
    return lambda *args: original(*args).rpartition("\n")[0] + "\n" + digest.hex()


@pytest.fixture
def tight(serve_signed):
    """Loading its table "t" takes a good part of the memory budget."""
    api = serve_signed(memory_budget="16MiB", cache_size="0")
    api.create("t", properties={"padding": "x" * 2 * MIB})
    return api


@pytest.mark.parametrize("client", HASHES)
def test_a_large_body_is_taken(tight, client):
    with upload(tight, MIB, client) as finish:
        assert finish() == 409


@pytest.mark.parametrize("client", ["duckdb", "java"])
def test_an_announced_hash_is_checked_before_the_body_is_kept(tight, client):
    with upload(tight, 15 * MIB, client, secret="wrong") as finish:
        tight.load("t")
        assert finish() == 401
    with upload(tight, 15 * MIB, client):
        expect_error(tight.try_load("t"), 429, naming="memory_budget")


@pytest.mark.parametrize("key", [KEY_ID, "absent"])
def test_a_guess_is_slowed_after_its_body_whether_the_id_exists_or_not(serve_signed, key):
    api = serve_signed()
    with ThreadPoolExecutor(60) as pool:
        list(pool.map(lambda _: api.daemon.api("a-guess").get("namespaces"), range(60)))

    with upload(api, 200000, key=key, secret="wrong") as finish:
        time.sleep(1)
        started = time.monotonic()
        assert finish() == 401
        assert time.monotonic() - started > 0.8


def test_made_up_ids_get_no_memory(tight):
    with contextlib.ExitStack() as stack:
        ends = [stack.enter_context(upload(tight, 3 * MIB, key=f"k{n}")) for n in range(5)]
        tight.load("t")
        with upload(tight, MIB) as finish:
            assert finish() == 409
        assert [finish() for finish in ends] == [401] * 5


@pytest.mark.parametrize("key", [KEY_ID, "absent"])
def test_an_id_alone_gets_a_share_of_memory_whether_it_exists_or_not(tight, key):
    sizes = [3 * MIB] * 5 + [5 * MIB]

    with contextlib.ExitStack() as stack:
        ends = [stack.enter_context(upload(tight, n, key=key, secret="wrong")) for n in sizes]
        tight.load("t")
        assert [finish() for finish in ends] == [401, 429, 429, 429, 429, 413]
    with upload(tight, 3 * MIB) as finish:
        assert finish() == 409
