"""Long histories: gzip files and replies joined from pieces, and sums that carry on."""

import base64
import contextlib
import hashlib
import http.client
import json
import random
import zlib

import pytest

from harness.api import append, long_history, ok, set_properties, snapshot_ids, table_path

CODEC = "write.metadata.compression-codec"


def unpack(data):
    """As one gzip member, since some readers stop after the first."""
    stream = zlib.decompressobj(wbits=31)
    text = stream.decompress(data)
    assert stream.eof
    assert stream.unused_data == b""
    return text


def fetch(api, name, accept, query="", headers=None):
    """The response, and its body as it was sent."""
    headers = api.headers | {"Accept-Encoding": accept} | (headers or {})
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", api.daemon.port)) as client:
        client.request("GET", f"/v1/analytics/{table_path(name)}{query}", headers=headers)
        response = client.getresponse()
        return response, response.read()


def create_long(api, name="t", count=300, **members):
    return api.commit(name, long_history(api.create(name, **members), count))


def test_gzip_is_sent_only_to_those_who_ask(api):
    create_long(api)
    _, plain = fetch(api, "t", "identity")

    for accept in (
        "gzip",
        "GZip",
        "br,gzip",
        "deflate, gzip;q=0.5, br",
        "gzip ; q=0.001",
        ",gzip,",
    ):
        response, body = fetch(api, "t", accept)
        assert response.headers["Content-Encoding"] == "gzip", accept
        assert response.headers["Vary"] == "Accept-Encoding"
        assert unpack(body) == plain
        assert len(body) < 0.7 * len(plain)
    for accept in ("", ",", "br", "*", "gzip2", "nogzip", "gzip;q=0", "gzip;q=0.000, br;q=1"):
        response, body = fetch(api, "t", accept)
        assert (response.headers["Content-Encoding"], body) == (None, plain), accept


def test_what_is_small_or_cut_down_is_sent_plain(api):
    api.create("small")
    create_long(api)

    for name, query in (("small", ""), ("t", "?snapshots=refs")):
        response, body = fetch(api, name, "gzip", query)
        assert response.headers["Content-Encoding"] is None
        assert len(json.loads(body)["metadata"]["snapshots"]) <= 1


def test_the_tag_of_a_compressed_reply_gets_a_304(api):
    create_long(api)
    tag = fetch(api, "t", "gzip")[0].headers["ETag"]

    for accept in ("gzip", "identity"):
        response, body = fetch(api, "t", accept, headers={"If-None-Match": tag})
        assert (response.status, response.headers["Content-Encoding"], body) == (304, None, b"")


def test_vended_keys_are_not_compressed_with_what_a_writer_chose(serve_with_sts):
    api, _ = serve_with_sts()
    create_long(api)

    _, body = fetch(api, "t", "gzip", headers={"X-Iceberg-Access-Delegation": "vended-credentials"})

    text = unpack(body)
    members = text[text.index(b',"config":{') : -1]
    assert b"s3.secret-access-key" in members
    assert members in body


def random_change(metadata, rng):
    ids = snapshot_ids(metadata)[:-1]
    doomed = rng.choice([ids[:1], ids[: len(ids) // 3], rng.sample(ids, min(len(ids), 3))])
    return rng.choice(
        [
            append(metadata),
            long_history(metadata, 40),
            long_history(metadata, 150),
            set_properties({CODEC: rng.choice(["none", "GZIP"]), "n": str(rng.random())}),
            {"updates": [{"action": "remove-snapshots", "snapshot-ids": doomed}]},
        ]
    )


@pytest.mark.parametrize("seed", [1, 2])
def test_files_sums_and_replies_agree_through_random_changes(serve_through_proxy, seed):
    api, proxy = serve_through_proxy()
    rng = random.Random(seed)
    metadata = create_long(api)
    codecs = set()

    for step in range(30):
        if step == 15:
            api.daemon.crash_and_restart()
        committed = ok(api.try_commit("t", random_change(metadata, rng)))
        metadata, location = committed["metadata"], committed["metadata-location"]
        stored, compressed = api.lake.read(location), ".gz." in location
        codecs.add(compressed)
        assert json.loads(unpack(stored) if compressed else stored) == metadata
        assert unpack(fetch(api, "t", "gzip")[1]) == fetch(api, "t", "identity")[1]

    assert codecs == {True, False}
    for put in (request for request in proxy.seen if request.method == "PUT"):
        assert put.headers["x-amz-content-sha256"] == hashlib.sha256(put.body).hexdigest()
        assert base64.b64decode(put.headers["content-md5"]) == hashlib.md5(put.body).digest()


def reads_to_load(api, proxy, accept, *names):
    """How often the store was read, and how the replies were coded."""
    proxy.methods()
    codings = {fetch(api, name, accept)[0].headers["Content-Encoding"] for name in names}
    return proxy.count("GET"), codings


def test_compressed_pieces_count_against_the_cache(serve_through_proxy):
    api, proxy = serve_through_proxy(server={"cache_size": "1500KiB"})
    for name in "ab":
        create_long(api, name, count=640)
    api.daemon.crash_and_restart()

    assert reads_to_load(api, proxy, "identity", *"abab") == (2, {None})
    assert reads_to_load(api, proxy, "gzip", *"aa") == (0, {"gzip"})
    assert reads_to_load(api, proxy, "identity", "b") == (1, {None})


def test_a_table_that_would_outgrow_the_cache_is_sent_plain(serve_through_proxy):
    api, proxy = serve_through_proxy(server={"cache_size": "1500KiB"})
    create_long(api, count=1200)
    api.create("small")

    assert reads_to_load(api, proxy, "gzip", "t", "small", "t", "small") == (0, {None})
