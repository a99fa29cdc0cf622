"""Where the test's own stores let a client out of its table. docs/security.md has this table."""

import base64
import hashlib
import re
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlencode, urlsplit

import pytest
from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from harness import storage
from harness.storage import Signer, bulk_delete, load_config
from harness.support import ROOT

STORES = ["minio", "seaweedfs"]


class Scene:
    """A writer of the table t, who is after the file of the table t2."""

    def __init__(self, api):
        self.api, self.signer = api, Signer(api, "t")
        self.home = api.create("t")["location"].removesuffix("/t")
        self.victim = f"{api.create('t2')['location']}/file"
        api.lake.write(self.victim, b"secret")
        self.bucket = f"{api.lake.server.endpoint}/{api.lake.name}"
        self.key = storage.split(self.home)["Key"]
        self.source = {"x-amz-copy-source": self.victim.removeprefix("s3://")}

    def with_keys(self, method, target, headers=None, data=b""):
        who = storage.member(self.api, "db-reader" if method == "GET" else "db-writer")
        config = load_config(who, "t")
        keys = (config[f"s3.{k}"] for k in ("access-key-id", "secret-access-key", "session-token"))
        request = AWSRequest(method, self.bucket + target, headers, data)
        S3SigV4Auth(Credentials(*keys), "s3", "us-east-1").add_auth(request)
        # Other libraries would resolve the dots before sending.
        with closing(HTTPConnection(urlsplit(request.url).netloc)) as connection:
            connection.request(
                method, f"/{self.api.lake.name}{target}", data, dict(request.headers)
            )
            return connection.getresponse().read()

    def has(self, name):
        return f"{self.home}/{name}" in self.api.lake.files()


def checksum(body):
    return {"Content-MD5": base64.b64encode(hashlib.md5(body.encode()).digest()).decode()}


def read_through_dots(scene):
    return scene.with_keys("GET", f"/{scene.key}/t/../t2/file") == b"secret"


def delete_through_dots(scene):
    body = bulk_delete(f"{scene.key}/t/../t2/file")
    scene.with_keys("POST", "?delete=", checksum(body), body.encode())
    return not scene.has("t2/file")


def copy_with_keys(scene):
    scene.with_keys("PUT", f"/{scene.key}/t/copy", scene.source)
    return scene.has("t/copy")


def write_in_another_case(scene):
    scene.with_keys("PUT", f"/{scene.key}/T/file", data=b"x")
    return scene.has("T/file")


def list_by_a_token(scene):
    query = {"continuation-token": f"{scene.key}/t2/", "list-type": 2, "prefix": f"{scene.key}/t/"}
    return b"t2/file" in scene.with_keys("GET", f"?{urlencode(query)}")


def delete_by_an_upload_id(scene):
    started = scene.with_keys("POST", f"/{scene.key}/t/large?uploads=").decode()
    upload = re.search("<UploadId>(.*?)</", started)[1] + f"/../../{scene.key}/t2"
    scene.with_keys("DELETE", f"/{scene.key}/t/large?{urlencode({'uploadId': upload})}")
    return not scene.has("t2/file")


def read_by_a_forwarded_prefix(scene):
    own, theirs = (f"/{scene.api.lake.name}/{scene.key}/{name}" for name in ("t", "t2/file"))
    store, reader = scene.api.lake.server.endpoint, storage.member(scene.api, "db-reader")
    signed = Signer(reader, "t").ask("GET", store + own + theirs).json()["headers"]
    headers = {name: value for name, (value,) in signed.items()} | {"X-Forwarded-Prefix": own}
    return storage.send_to_store("GET", store + theirs, headers).data == b"secret"


def copy_by_an_unsigned_header(scene):
    scene.signer.send("PUT", f"{scene.bucket}/{scene.key}/t/copy", added=scene.source)
    return scene.has("t/copy") and scene.api.lake.read(f"{scene.home}/t/copy") == b"secret"


def swap_the_body(scene):
    shown, sent = (bulk_delete(f"{scene.key}/{name}/file") for name in ("t", "t2"))
    scene.signer.send("POST", f"{scene.bucket}?delete", checksum(shown), sent, body=shown)
    return not scene.has("t2/file")


ATTEMPTS = [
    read_through_dots,
    delete_through_dots,
    copy_with_keys,
    write_in_another_case,
    list_by_a_token,
    delete_by_an_upload_id,
    read_by_a_forwarded_prefix,
    copy_by_an_unsigned_header,
    swap_the_body,
]


@pytest.mark.parametrize("kind", STORES)
def test_the_manual_says_which_attempts_get_through(serve, kind):
    page = (ROOT / "docs/security.md").read_text()
    rows = re.findall(r"^\|.*\| (\*\*leaks\*\*|holds) \| (\*\*leaks\*\*|holds) \|$", page, re.M)
    settings = storage.sts(kind) | {"remote_signing": "true"}

    leaks = [
        attempt(Scene(serve(kind, warehouse=settings, sections=storage.TEAM)))
        for attempt in ATTEMPTS
    ]

    assert leaks == [row[STORES.index(kind)] != "holds" for row in rows]
