"""Remote signing, tried on real stores."""

import base64
import hashlib
import random
import re
import time
from urllib.parse import quote, urlsplit

import pyarrow as pa
import pytest

from harness import clients, storage
from harness.api import SCHEMA, expect_error, ok, set_location, table_path
from harness.daemon import CLIENT_ID, CLIENT_SECRET
from harness.storage import SIGNING, Signer, bulk_delete, load_config, member
from harness.stores import SECRET_KEY

ON = {"remote_signing": "true"}
on_both_stores = pytest.mark.parametrize("api", ["minio", "seaweedfs"], indirect=True)


@pytest.fixture
def api(request, serve):
    """With the tables t and t2, which have a file each."""
    api = serve(getattr(request, "param", "minio"), warehouse=ON, sections=storage.TEAM)
    for name in ("t", "t2"):
        api.lake.write(f"{api.create(name)['location']}/file", name.encode())
    return api


@pytest.fixture
def signer(api):
    return Signer(api, "t")


class Places:
    def __init__(self, api):
        self.home = f"{api.lake.location}/db"
        self.bucket = f"{api.lake.server.endpoint}/{api.lake.name}"
        self.key = storage.split(self.home)["Key"]
        self.url = f"{self.bucket}/{self.key}"


@pytest.fixture
def at(api):
    return Places(api)


def refused(response, naming=""):
    expect_error(response, 403, "Forbidden", naming)


@on_both_stores
@pytest.mark.parametrize("name", ["plain", "a b+c=d/é", "p=http%3A%2F%2Fx/%41"])
def test_a_file_is_written_read_and_deleted(api, signer, at, name):
    url = f"{at.url}/t/{quote(name)}"

    assert signer.send("PUT", url, {"X-Amz-Meta-Note": " a  b "}, b"hello").status == 200
    assert api.lake.read(f"{at.home}/t/{name}") == b"hello"
    assert signer.send("GET", url, {"Range": "bytes=1-2"}).data == b"el"
    assert signer.send("HEAD", url).status == 200
    assert signer.send("DELETE", url).status == 204
    assert f"{at.home}/t/{name}" not in api.lake.files()


@on_both_stores
def test_an_upload_in_parts_and_a_copy(api, signer, at):
    url = f"{at.url}/t/large"
    upload = re.search("<UploadId>(.*)</", signer.send("POST", f"{url}?uploads").data.decode())
    upload = f"{url}?uploadId={upload[1].split('<')[0]}"
    tag = signer.send("PUT", f"{upload}&partNumber=1", data=b"part").headers["ETag"]
    part = f"<Part><PartNumber>1</PartNumber><ETag>{tag}</ETag></Part>"
    signer.send("POST", upload, data=f"<CompleteMultipartUpload>{part}</CompleteMultipartUpload>")

    source = {"x-amz-copy-source": f"/{api.lake.name}/{at.key}/t/large"}
    assert signer.send("PUT", f"{at.url}/t/copy", source).status == 200
    assert api.lake.read(f"{at.home}/t/copy") == b"part"


@on_both_stores
def test_only_a_listing_within_the_table_is_signed(signer, at):
    listing = f"{at.bucket}?list-type=2"

    found = signer.send("GET", f"{listing}&prefix={quote(at.key, safe='')}%2Ft%2F").data.decode()

    assert "/t/file" in found
    assert "/t2/" not in found
    for query in [
        f"&prefix={at.key}/t",
        "",
        "&prefix=",
        f"&prefix={at.key}/t/../",
        f"&prefix={at.key}/t/&prefix={at.key}/t2/",
        f"&prefix={at.key}/t/&start-after={at.key}/t2/",
        f"&prefix={at.key}/t/&continuation-token={at.key}/t2/a.b",
        f"&prefix={at.key}/t/&versions",
        f"&prefix={at.key}/t/&policy",
        f"&Prefix={at.key}/t/",
    ]:
        refused(signer.ask("GET", listing + query))


@on_both_stores
def test_a_listing_is_followed_to_its_last_page(api, signer, at):
    # Among MinIO's tokens for these names, which are base64, are some with a slash.
    api.lake.write_many([f"{at.home}/t/p={'x' * n}ÿÿ/file" for n in range(5)])
    listing, found = f"{at.bucket}?list-type=2&max-keys=1&prefix={at.key}/t/", []
    pages = [listing]

    for url in pages:
        page = signer.send("GET", url).data.decode()
        found += re.findall("<Key>(.*?)</", page)
        tokens = re.findall("<NextContinuationToken>(.+?)</", page)
        pages += [f"{listing}&continuation-token={quote(token, safe='')}" for token in tokens]

    assert len(found) == len(api.lake.files(f"{at.home}/t")) == 7


def test_on_seaweedfs_every_token_is_a_key(serve):
    api = serve("seaweedfs", warehouse=ON | {"flavor": "seaweedfs"})
    api.create("t")
    at = Places(api)

    for padding in range(4):
        query = f"list-type=2&prefix={at.key}/t/&continuation-token={at.key}/t2/{'A' * padding}"
        refused(Signer(api, "t").ask("GET", f"{at.bucket}?{query}"), "/t2/")


def test_nothing_outside_the_table_is_signed(api, signer, at):
    host = urlsplit(at.url).netloc

    for url in [
        f"{at.url}/t2/file",
        f"{at.url}/t",
        f"{at.url}/T/file",
        f"{at.url}/t/../t2/file",
        f"{at.url}/t/%2e%2e/t2/file",
        f"{at.url}/t/%252e%252e/t2/file",
        f"{at.url}/t/..%2Ft2/file",
        f"{at.url}/t/..%5Ct2/file",
        f"{at.url}/t//file",
        f"{at.url}/t/a%00b",
        f"{at.url}/t/a%0Ab",
        f"{at.url}/t/%zz",
        at.bucket,
        f"{at.bucket}/_bergd/x",
        f"http://{host}/",
        f"http://{host}/other/db/t/file",
        f"http://{api.lake.name}.{host}/db/t/file",
        f"http://{host}@localhost/{api.lake.name}/db/t/file",
        f"http://127.0.0.1:1/{api.lake.name}/db/t/file",
        f"https://{host}/{api.lake.name}/db/t/file",
        f"{at.home}/t/file",
        "",
    ]:
        for method in ("GET", "PUT", "DELETE"):
            refused(signer.ask(method, url))


@on_both_stores
def test_whatever_key_is_signed_lands_inside_the_table(api, signer, at):
    """Seeded: keys are put together from pieces that some reader could take for a way out."""
    dice = random.Random(4)
    pieces = [
        "/",
        "/",
        ".",
        "..",
        "%2e",
        "%2F",
        "%252F",
        "%5C",
        "+",
        "%20",
        ";",
        "#",
        "t",
        "t2",
        "é",
    ]
    before, signed = set(api.lake.files()), 0

    for _ in range(300):
        url = f"{at.url}/t/" + "".join(dice.choices(pieces, k=dice.randint(1, 6)))
        if signer.ask("PUT", url).status_code != 403:
            signed += signer.send("PUT", url, data=b"new").status == 200

    assert signed > 50
    assert all(name.startswith(f"{at.home}/t/") for name in set(api.lake.files()) - before)


def test_only_plain_operations_are_signed(signer, at):
    url = f"{at.url}/t/file"

    for method, query in [
        ("PUT", "?acl"),
        ("PUT", "?retention"),
        ("GET", "?versionId=1"),
        ("DELETE", "?versionId=1"),
        ("DELETE", "?uploadId=1/../../db/t2"),
        ("DELETE", "?uploadId=1%2F%252e%252e"),
        ("DELETE", "?uploadId="),
        ("POST", ""),
        ("POST", "?select"),
        ("POST", "?delete"),
        ("PATCH", ""),
        ("get", ""),
    ]:
        refused(signer.ask(method, url + query))
    for header in [
        {"x-amz-acl": "public-read"},
        {"X-Amz-Grant-Read": "id=other"},
        {"X-Minio-Force-Delete": "true"},
        {"x-amz-meta-snowball-auto-extract": "true"},
        {"x-amz-meta-a": "b\nx-amz-acl:public-read"},
    ]:
        refused(signer.ask("PUT", url, header))
    assert "hunter2" not in signer.ask("GET", f"{url}?X-Amz-Signature=hunter2").text


def test_a_request_is_bounded_before_it_is_read(signer, at):
    refused(signer.ask("GET", f"{at.url}/t/file?" + "a&" * 10000), "longer than")
    refused(signer.ask("POST", f"{at.bucket}?delete", body=f"<b>{'<a/>' * 10000}</b>"), "larger")
    ok(signer.ask("POST", f"{at.bucket}?delete", body=bulk_delete(*["db/t/" + "x" * 1000] * 1000)))


def test_a_copy_source_is_checked(api, signer, at):
    inside, outside = (f"{api.lake.name}/db/{name}/file" for name in ("t", "t2"))

    for source in (outside, f"/{outside}", f"{inside}/../../t2/file", f"{inside}?versionId=1", ""):
        refused(signer.ask("PUT", f"{at.url}/t/copy", {"X-Amz-Copy-Source": source}))
    twice = {"x-amz-copy-source": inside, "X-AMZ-COPY-SOURCE": outside}
    refused(signer.ask("PUT", f"{at.url}/t/copy", twice), "twice")
    part = f"{at.url}/t/copy?uploadId=1&partNumber=1"
    refused(signer.ask("PUT", part, {"x-amz-copy-source": outside}), "db/t2/file")


@on_both_stores
def test_every_key_of_a_bulk_delete_is_checked(api, signer, at):
    url, mine, other = f"{at.bucket}?delete", f"{at.key}/t/file", f"{at.key}/t2/file"

    for body in [
        bulk_delete(mine, other),
        bulk_delete(f"{at.key}/t/../t2/file"),
        bulk_delete(f"{at.key}/t/&#46;&#46;/t2/file"),
        bulk_delete(f"{other}<x/>{mine}"),
        bulk_delete(mine).replace("</Key>", "</Key><VersionId>1</VersionId>"),
        bulk_delete(mine).replace("</Key>", f"</Key><a:Key xmlns:a='b'>{other}</a:Key>"),
        "<!DOCTYPE Delete []>" + bulk_delete(mine),
        bulk_delete(*[mine] * 1001),
        bulk_delete(),
        "not XML",
        None,
    ]:
        refused(signer.ask("POST", url, body=body))
    body = bulk_delete(mine)
    refused(signer.ask("POST", url, {"x-amz-content-sha256": "UNSIGNED-PAYLOAD"}, body=body))
    checksum = {"Content-MD5": base64.b64encode(hashlib.md5(body.encode()).digest()).decode()}

    assert signer.send("POST", url, checksum, body, body=body).status == 200
    assert [f for f in api.lake.files() if f.endswith("/file")] == [f"{at.home}/t2/file"]


def test_a_reader_gets_only_reads_signed(api, at):
    signer, url = Signer(member(api, "db-reader"), "t"), f"{at.url}/t/file"

    assert signer.send("GET", url).data == b"t"
    ok(signer.ask("GET", f"{at.bucket}?prefix=db/t/"))
    for method, query in [("PUT", ""), ("DELETE", ""), ("POST", "?uploads"), ("PUT", "?tagging")]:
        refused(signer.ask(method, url + query), "Principal db-reader may not")
    refused(signer.ask("POST", f"{at.bucket}?delete", body=bulk_delete("db/t/file")))


def test_a_staged_table_is_signed_for_its_writers(api, at):
    stage = {"name": "s", "schema": SCHEMA, "stage-create": True}
    config = ok(api.post("namespaces/db/tables", stage, headers=SIGNING))["config"]
    writer = Signer(member(api, "db-writer"), "s")

    assert config["signer.endpoint"] == f"v1/analytics/{writer.route}"
    assert writer.send("PUT", f"{at.url}/s/file", data=b"s").status == 200
    refused(writer.ask("GET", f"{at.url}/t/file"))
    expect_error(Signer(member(api, "reader"), "s").ask("GET", f"{at.url}/s/file"), 404)
    expect_error(Signer(api, "absent").ask("PUT", f"{at.url}/absent/file"), 404, "NoSuchTable")


def test_a_table_that_was_just_dropped_can_be_read_and_emptied(api, signer, at):
    api.drop("t")

    assert signer.send("GET", f"{at.url}/t/file").data == b"t"
    refused(signer.ask("PUT", f"{at.url}/t/file"))
    refused(signer.ask("DELETE", f"{at.url}/t2/file"))
    assert signer.send("DELETE", f"{at.url}/t/file").status == 204

    api.daemon.stop()
    api.daemon.database.execute("UPDATE entries SET dropped_ms = dropped_ms - 3600000")
    api.daemon.start()
    expect_error(signer.ask("GET", f"{at.url}/t/file"), 404, "NoSuchTable")


def test_a_new_table_does_not_open_the_one_that_had_its_name(api, signer, at):
    api.drop("t")
    location = api.create("t")["location"]

    ok(signer.ask("PUT", signer.url(f"{location}/file")))
    refused(signer.ask("GET", f"{at.url}/t/file"))


def test_no_delete_is_signed_for_a_table_that_was_unregistered(api, signer, at):
    ok(api.try_unregister("t"))

    refused(signer.ask("DELETE", f"{at.url}/t/file"))


def test_old_locations_stay_open_and_shared_ones_take_the_whole_warehouse(api, signer, at):
    shared = f"{api.lake.location}/shared"
    api.commit("t", set_location(f"{api.lake.location}/moved"))
    for name in ("a", "b"):
        api.create(name, properties={"write.data.path": shared})

    ok(signer.ask("GET", f"{at.url}/t/file"))
    ok(signer.ask("PUT", f"{at.bucket}/moved/file"))
    ok(Signer(member(api, "writer"), "a").ask("PUT", f"{at.bucket}/shared/file"))
    refused(Signer(member(api, "db-writer"), "a").ask("GET", f"{at.bucket}/shared/file"))


def test_only_a_read_may_be_reused_and_no_reply_holds_the_secret(signer, at):
    replies = {m: signer.ask(m, f"{at.url}/t/file") for m in ("GET", "HEAD", "PUT", "DELETE")}

    assert [m for m, r in replies.items() if r.headers["Cache-Control"] == "private"] == [
        "GET",
        "HEAD",
    ]
    assert not any(SECRET_KEY in reply.text for reply in replies.values())


def test_a_malformed_request_is_a_400(api, signer, at):
    good = {"method": "GET", "uri": f"{at.url}/t/file", "region": "x", "headers": {}}

    for change, cause in [
        ({"uri": None}, "uri"),
        ({"method": 1}, "method"),
        ({"headers": {"a": "b"}}, "list of strings"),
        ({"headers": {"a": [1]}}, "list of strings"),
        ({"provider": "gs"}, "provider"),
    ]:
        expect_error(api.post(signer.route, good | change), 400, naming=cause)
    ok(api.post(signer.route, good | {"provider": "s3", "properties": {}}))


def test_virtual_hosts_and_the_public_endpoint(serve, minio):
    public = minio.endpoint.replace("127.0.0.1", "s3.localhost")
    hosted = {
        "endpoint": public,
        "path_style": "false",
        "public_endpoint": "https://s3.example.com",
    }
    api = serve("minio", warehouse=ON | hosted)
    api.create("t")
    signer, bucket = Signer(api, "t"), api.lake.name

    signed = ok(signer.ask("GET", f"https://{bucket}.S3.example.com:443/db/t/a%2Bb"))

    assert signed["uri"] == f"https://{bucket}.s3.example.com/db/t/a%2Bb"
    assert signed["headers"]["host"] == [f"{bucket}.s3.example.com"]
    ok(signer.ask("GET", f"https://s3.example.com/{bucket}/db/t/file"))
    refused(signer.ask("GET", f"https://other.s3.example.com/{bucket}/db/t/file"))
    refused(signer.ask("GET", f"https://{bucket}.s3.example.com.example.org/db/t/file"))


def test_signing_is_offered_only_when_it_is_on_and_asked_for(api, signer, at):
    route = "POST /v1/{prefix}/namespaces/{namespace}/tables/{table}/sign"
    config = load_config(api, "t", headers=SIGNING)

    assert config["s3.remote-signing-enabled"] == "true"
    assert config["s3.signer.endpoint"] == f"v1/analytics/{table_path('t')}/sign"
    assert load_config(api, "t") == load_config(api, "t", headers={}) == {}
    assert route in ok(api.get("/v1/config"))["endpoints"]

    api.daemon.sections["warehouse analytics"]["remote_signing"] = "false"
    api.daemon.reload()
    assert load_config(api, "t", headers=SIGNING) == {}
    assert route not in ok(api.get("/v1/config"))["endpoints"]
    refused(signer.ask("GET", f"{at.url}/t/file"), "remote_signing")


@on_both_stores
def test_pyiceberg_works_by_signing_alone(api):
    assert "access-key" not in clients.printed_settings(api.daemon, "pyiceberg")
    catalog = clients.printed_pyiceberg(api.daemon)
    rows = pa.table({"id": [1, 2], "place": ["a b/c", "é+ü"]})

    with catalog.create_table_transaction(("db", "x y+z"), rows.schema) as creation:
        creation.update_spec().add_identity("place").commit()
        creation.append(rows)
    catalog.load_table(("db", "x y+z")).delete("id = 1")

    found = catalog.load_table(("db", "x y+z")).scan().to_arrow()
    assert found.to_pylist() == [{"id": 2, "place": "é+ü"}]


def test_two_tables_do_not_share_a_signer_even_if_s3fs_keeps_its_clients(api, monkeypatch):
    catalog = clients.signing_pyiceberg(api.uri)
    monkeypatch.setattr("s3fs.S3FileSystem.cachable", True)
    tables = [catalog.load_table(f"db.{name}") for name in ("t", "t2")]

    found = [table.io.new_input(f"{table.location()}/file").open().read() for table in tables * 2]

    assert found == [b"t", b"t2"] * 2


def test_a_pyiceberg_table_outlives_its_token_with_the_auth_type_oauth2(serve):
    api = serve("minio", server={"token_lifetime": "2s"}, warehouse=ON)
    login = {"client_id": CLIENT_ID, "client_secret": CLIENT_SECRET}
    auth = {"type": "oauth2", "oauth2": login | {"token_url": f"{api.uri}/v1/oauth/tokens"}}
    catalog = clients.signing_pyiceberg(api.uri, credential=None, auth=auth)
    rows = pa.table({"id": [1]})
    table = catalog.create_table("db.t", rows.schema)

    time.sleep(2.1)
    table.append(rows)

    assert "/sign by analyst" in api.daemon.log()
