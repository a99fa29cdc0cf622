"""bergd's own TLS."""

import contextlib
import http.client
import os
import shutil
import socket
import ssl
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import pytest
import requests
from cryptography.hazmat.primitives.asymmetric import ed25519, rsa

from harness import clients
from harness.api import append, expect_error, ok, snapshot_ids, table_path
from harness.certificates import key_pem
from harness.support import port_is_free, wait_for


@pytest.fixture
def pair(authority):
    return authority.issue()


@pytest.fixture
def serve_tls(serve, authority, pair):
    return lambda **server: serve(server=pair.settings | server, ca_file=authority.ca_file)


@pytest.fixture
def connect(authority):
    """Opens a connection to a daemon, and completes the handshake."""

    def open_to(daemon, context=None):
        connection = http.client.HTTPSConnection(
            "127.0.0.1", daemon.port, timeout=20, context=context or authority.client_context()
        )
        connection.connect()
        return contextlib.closing(connection)

    return open_to


def health(connection):
    connection.request("GET", "/healthz")
    response = connection.getresponse()
    response.read()
    return response.status


def presented(connect, daemon):
    with connect(daemon) as connection:
        assert health(connection) == 200
        return connection.sock.getpeercert(binary_form=True)


def lenient(context, version, ciphers="ALL"):
    context.set_ciphers(f"{ciphers}:@SECLEVEL=0")
    context.minimum_version = context.maximum_version = version
    return context


def shakes_hands_with_a_lenient_server(client_context, pair, version):
    server_context = lenient(ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), version)
    server_context.load_cert_chain(pair.cert, pair.key)
    near, far = socket.socketpair()
    with ThreadPoolExecutor() as pool:
        server = pool.submit(server_context.wrap_socket, far, server_side=True)
        with (
            client_context.wrap_socket(near, server_hostname="127.0.0.1") as client,
            server.result(),
        ):
            return client.version() == version.name.replace("_", ".")


def test_pyiceberg_and_duckdb_given_the_ca(serve_tls, authority, duckdb_extensions):
    daemon = serve_tls().daemon
    trust = {"ssl": {"cabundle": authority.ca_file}}

    catalog = clients.pyiceberg(daemon.uri, **trust)
    catalog.create_namespace("sales")
    db = authority.trusting_duck(daemon, duckdb_extensions)
    db.sql("CREATE TABLE analytics.sales.t AS SELECT 1 AS id")
    table = catalog.load_table("sales.t")
    table.append(table.scan().to_arrow())

    assert db.sql("SELECT sum(id) FROM analytics.sales.t").fetchall() == [(2,)]
    assert f"is listening on https://127.0.0.1:{daemon.port}" in daemon.log()
    with pytest.raises(requests.exceptions.SSLError):
        clients.pyiceberg(daemon.uri)
    with pytest.raises(duckdb.Error, match="SSL"):
        clients.duck(daemon, duckdb_extensions)


@pytest.mark.filterwarnings("ignore:ssl.TLSVersion")
@pytest.mark.parametrize(
    ("version", "ciphers", "served"),
    [
        ("TLSv1", "ALL", False),
        ("TLSv1_1", "ALL", False),
        ("TLSv1_2", "kRSA", False),
        ("TLSv1_2", "ALL", True),
        ("TLSv1_3", "ALL", True),
    ],
)
def test_only_tls_1_2_and_later_with_forward_secrecy(
    serve_tls, authority, connect, version, ciphers, served
):
    pair = authority.issue(key=rsa.generate_private_key(65537, 2048))
    daemon = serve_tls(**pair.settings).daemon
    context = lenient(authority.client_context(), ssl.TLSVersion[version], ciphers)
    assert shakes_hands_with_a_lenient_server(context, pair, ssl.TLSVersion[version])

    outcome = contextlib.nullcontext() if served else pytest.raises((ssl.SSLError, ConnectionError))
    with outcome, connect(daemon, context) as connection:
        assert health(connection) == 200


def test_one_file_may_hold_both(serve_tls, authority, connect):
    pair = authority.issue(key=ed25519.Ed25519PrivateKey.generate())
    text = b"Bag Attributes\n" + pair.key.read_bytes() + pair.cert.read_bytes()
    pair.cert.write_bytes(text.replace(b"\n", b"\r\n"))

    daemon = serve_tls(tls_cert=pair.cert, tls_key=pair.cert).daemon

    assert presented(connect, daemon) == pair.der


def test_plain_http_gets_no_answer(serve_tls):
    api = serve_tls()

    with pytest.raises(requests.ConnectionError):
        requests.get(f"http://127.0.0.1:{api.daemon.port}/healthz", timeout=10)

    api.create("t")


def test_a_reload_renews_the_certificate_and_drops_nobody(serve_tls, authority, pair, connect):
    daemon, renewed = serve_tls().daemon, authority.issue(days=90)

    with (
        socket.create_connection(("127.0.0.1", daemon.port)) as yet_to_shake,
        connect(daemon) as kept,
    ):
        shutil.copy(renewed.cert, pair.cert)
        shutil.copy(renewed.key, pair.key)
        daemon.reload()
        daemon.reload()

        assert presented(connect, daemon) == renewed.der
        assert health(kept) == 200
        with authority.client_context().wrap_socket(
            yet_to_shake, server_hostname="127.0.0.1"
        ) as late:
            assert late.getpeercert(binary_form=True) == pair.der
    assert f"valid until {renewed.holder.certificate.not_valid_after_utc:%FT%T}" in daemon.log()


def test_handshakes_during_reloads_all_succeed(serve_tls, authority, pair, connect):
    daemon, pairs, done = serve_tls().daemon, [authority.issue(), pair], threading.Event()

    def shake():
        return {presented(connect, daemon) for _ in range(2000) if not done.is_set()}

    with ThreadPoolExecutor() as pool:
        shakers = [pool.submit(shake) for _ in range(4)]
        for number in range(40):
            daemon.sections["server"] |= pairs[number % 2].settings
            daemon.reload()
        done.set()

    assert set().union(*(shaker.result() for shaker in shakers)) == {each.der for each in pairs}


DAMAGE = {
    "no certificate": ("cert", lambda *_: None, "tls_cert: cannot read"),
    "no key": ("key", lambda *_: None, "tls_key: cannot read"),
    "empty certificate": ("cert", lambda *_: b"", "not a list of whole certificates"),
    "empty key": ("key", lambda *_: b"", "not a private key"),
    "DER": ("cert", lambda pair, _: pair.der, "in PEM form"),
    "cut chain": ("cert", lambda pair, _: pair.cert.read_bytes()[:-200], "whole certificates"),
    "key for certificate": ("cert", lambda pair, _: pair.key.read_bytes(), "whole certificates"),
    "certificate for key": ("key", lambda pair, _: pair.holder.pem, "not a private key"),
    "passphrase": ("key", lambda pair, _: key_pem(pair.holder.key, b"x"), "with no passphrase"),
    "another key": ("key", lambda _, ca: ca.issue().key.read_bytes(), "is not the key of"),
    "another kind of key": (
        "key",
        lambda *_: key_pem(ed25519.Ed25519PrivateKey.generate()),
        "is not the key of",
    ),
    "chain upside down": (
        "cert",
        lambda pair, ca: ca.intermediate.pem + pair.holder.pem,
        "is not the key of the first certificate",
    ),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_bad_pair_changes_nothing_and_starts_nothing(serve_tls, authority, pair, connect, damage):
    daemon, bad = serve_tls().daemon, authority.issue()
    which, spoil, cause = DAMAGE[damage]
    file, contents = getattr(bad, which), spoil(bad, authority)
    daemon.secrets.add(bad.key.read_text().splitlines()[1])
    file.unlink()
    if contents is not None:
        file.write_bytes(contents)
    daemon.sections["server"] |= bad.settings | {"max_body_size": "1KiB"}
    daemon.sections["principal added"] = {"token": "added-token", "read": "*"}
    daemon.save()

    daemon.hang_up(expect="the old settings stay in force")

    assert cause in daemon.log()
    assert presented(connect, daemon) == pair.der
    daemon.admin().create_namespace("n", a="x" * 2000)
    expect_error(daemon.api("added-token").get("namespaces"), 401)
    daemon.stop()
    result = daemon.run("serve")
    assert result.returncode == 2
    assert cause in result.stderr
    assert str(file) in result.stderr


def test_an_expired_certificate_is_warned_of(serve_tls, authority, connect):
    daemon = serve_tls().daemon
    daemon.sections["server"] |= authority.issue(days=-1).settings

    daemon.reload()

    assert "warning: the TLS certificate expired at" in daemon.log()
    with pytest.raises(ssl.SSLCertVerificationError, match="expired"):
        connect(daemon)


def test_check_judges_the_certificate(make_daemon, make_lake, authority, pair):
    mismatched = pair.settings | {"tls_key": authority.issue().settings["tls_key"]}

    for settings, status, message in [
        (pair.settings, 0, "tls: the certificate is valid until"),
        (authority.issue(days=-1).settings, 1, "tls: the certificate expired at"),
        (mismatched, 1, "is not the key of the first certificate"),
    ]:
        result = make_daemon(make_lake("local"), server=settings).run("check")
        assert (result.returncode, message in result.stdout) == (status, True), result.stdout


@pytest.mark.parametrize("was_on", [True, False])
def test_turning_tls_on_or_off_needs_a_restart(serve, serve_tls, pair, was_on):
    api = serve_tls() if was_on else serve()
    api.daemon.sections["server"] |= dict.fromkeys(pair.settings) if was_on else pair.settings

    api.daemon.reload()

    assert "TLS and plain HTTP takes effect only after a restart" in api.daemon.log()
    api.create("t")


def test_large_bodies_both_ways(serve_tls):
    api = serve_tls()
    metadata = api.create("t", properties={f"k{n}": os.urandom(2**19).hex() for n in range(6)})
    for _ in range(3):
        metadata = api.commit("t", append(metadata, padding=os.urandom(50000).hex()))

    response = api.try_load("t")

    assert (ok(response)["metadata"], len(snapshot_ids(metadata))) == (metadata, 3)
    assert api.lake.read(response.json()["metadata-location"]) in response.content


def test_refusals_arrive_while_the_client_is_still_sending(serve_tls):
    api = serve_tls(max_body_size="1MiB")
    megabyte = b" " * 2**20

    for body in (megabyte * 20, iter([megabyte] * 20)):
        expect_error(api.request("POST", table_path("t"), data=body), 413, naming="max_body_size")
    expect_error(api.get("namespaces", parent="x" * 66000), 431, naming="max_header_size")


def test_unfinished_handshakes_count_as_connections_and_cost_no_time(
    make_daemon, make_lake, authority, pair, connect
):
    # With no request first, whose connection could give its place up late.
    server = pair.settings | {"max_connections": "4"}
    daemon = make_daemon(make_lake("local"), server=server, ca_file=authority.ca_file).start()

    def cpu_ticks():
        return sum(map(int, Path(f"/proc/{daemon.process.pid}/stat").read_text().split()[13:15]))

    def status():
        with connect(daemon) as connection:
            return health(connection)

    with contextlib.ExitStack() as stack:
        for start in (b"", b"\x16", b"\x16\x03\x01\x02\x00", b"\x16\x03\x01\x02\x00\x01") * 2:
            stack.enter_context(socket.create_connection(("127.0.0.1", daemon.port))).sendall(start)
        before = cpu_ticks()
        time.sleep(1)
        assert cpu_ticks() - before < os.sysconf("SC_CLK_TCK") / 5
        expect_error(daemon.admin().get("namespaces"), 503, naming="max_connections")

    wait_for(lambda: status() == 200, "a free connection")


def test_a_stalled_upload_is_cut_off(serve_tls, connect):
    with connect(serve_tls(request_timeout="1s").daemon) as connection:
        connection.request("POST", "/v1/oauth/tokens", "x", {"Content-Length": "2"})

        assert connection.sock.recv(1) == b""


def test_sigterm_finishes_the_commit_and_waits_for_no_handshake(
    serve_through_proxy, authority, pair, connect
):
    api, proxy = serve_through_proxy(server=pair.settings, ca_file=authority.ca_file)
    daemon, body = api.daemon, append(api.create("t"))
    arrived, release = proxy.hold("PUT")

    with (
        ThreadPoolExecutor() as pool,
        socket.create_connection(("127.0.0.1", daemon.port)),
        connect(daemon) as idle,
    ):
        commit = pool.submit(api.commit, "t", body)
        assert arrived.wait(10)
        stopping = pool.submit(daemon.stop)
        wait_for(lambda: port_is_free(daemon.port), "the listener to close")
        wait_for(lambda: health(idle) == 503, "the drain")
        release.set()
        stopping.result(5)

    assert daemon.start().admin().load("t") == commit.result()
