"""bergd import by SigV4: from another bergd, and from stand-ins for Glue and S3 Tables.

The stand-ins follow Amazon's pages on its two Iceberg REST endpoints: the prefixes, one level of
namespaces, and no views. The pages of 100 names, the statuses for views and "nextPageToken" are
what users report. How a `parent` is refused is not known, so each stand-in does it in another way.
"""

import json
import uuid
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from harness import amazon, maintenance
from harness.amazon import ACCOUNT, KEY_ID, KEY_SECRET, REGION
from harness.key_source import ROLE_ARN, KeySource
from harness.proxy import Proxy
from harness.stores import Bucket

pytestmark = pytest.mark.own_database

KEYS = {"AWS_ACCESS_KEY_ID": KEY_ID, "AWS_SECRET_ACCESS_KEY": KEY_SECRET}
TOKEN = "session/token+of=the-keys"
PREFIXES = {
    "glue": f"catalogs/{ACCOUNT}",
    "glue-s3tables": f"catalogs/{ACCOUNT}:s3tablescatalog:analytics",
    "s3tables": quote(amazon.SETUPS["s3tables"][1], safe=""),
}


def reply(status, **members):
    return status, json.dumps(members).encode()


class Amazon(Proxy):
    """Has botocore judge each signature, and takes the answers from a bergd, two names a page."""

    def __init__(self, source, setup):
        super().__init__(source.uri)
        self.source, self.prefix = source, PREFIXES[setup]
        self.service, self.warehouse = amazon.SETUPS[setup]
        self.keys = Credentials(KEY_ID, KEY_SECRET, TOKEN)
        self.flags = ["--from", f"{self.url}/iceberg", "--from-warehouse", self.warehouse]
        self.flags += ["--from-sigv4", self.service, "--from-region", REGION]

    def refuse_signature(self, request):
        """As Amazon does, it quotes the request that it expected, token and all."""
        keys, url = self.keys, urlsplit(request.path)
        headers = {"X-Amz-Date": request.headers["x-amz-date"], "X-Amz-Security-Token": keys.token}
        expected = AWSRequest("GET", self.url + url.path, headers, params=parse_qsl(url.query))
        expected.context["timestamp"] = headers["X-Amz-Date"]
        signer = SigV4Auth(keys, self.service, REGION)
        canonical = signer.canonical_request(expected)
        signature = signer.signature(signer.string_to_sign(expected, canonical), expected)
        wanted = f"AWS4-HMAC-SHA256 Credential={signer.scope(expected)}, "
        wanted += f"SignedHeaders=host;x-amz-date;x-amz-security-token, Signature={signature}"
        sent = request.headers["authorization"], request.headers.get("x-amz-security-token")
        if sent == (wanted, keys.token):
            return None
        text = "The request signature we calculated does not match the signature you provided."
        return reply(403, message=f"{text}\n\nThe Canonical String should have been\n{canonical}")

    def forward(self, request):
        assert request.method == "GET"
        url, is_glue = urlsplit(request.path), self.service == "glue"
        query = dict(parse_qsl(url.query))
        route = url.path.removeprefix(f"/iceberg/v1/{self.prefix}/")
        if refusal := self.refuse_signature(request):
            return refusal
        if url.path == "/iceberg/v1/config" and query == {"warehouse": self.warehouse}:
            return reply(200, defaults={"prefix": self.prefix}, overrides={})
        if is_glue and route.endswith("/views"):
            return reply(406, error={"message": "not supported", "code": 406})
        if is_glue and "parent" in query:
            return reply(400, error={"message": "Invalid namespace name", "code": 400})
        if route.endswith("/views") or route == url.path:
            return 404, b"<UnknownOperationException/>\n"
        # Its tokens have characters that must be escaped, and bergd's have none.
        token = query.get("pageToken", "+/= ").removeprefix("+/= ")
        page = self.source.request(
            "GET", f"{route}?{urlencode({'pageSize': 2, 'pageToken': token})}"
        )
        members = page.json()
        if token := members.pop("next-page-token", None):
            members["next-page-token" if is_glue else "nextPageToken"] = f"+/= {token}"
        return reply(page.status_code, **members)


@pytest.fixture
def source(serve):
    return serve("minio", warehouse=amazon.ALIAS, sections=amazon.PRINCIPAL)


@pytest.fixture
def home(make_daemon, make_lake, source):
    warehouse = {"extra_locations": source.lake.location}
    return make_daemon(make_lake("minio"), warehouse=warehouse).start().admin()


@pytest.fixture
def make_amazon(source):
    made = []

    def make(setup="glue"):
        made.append(Amazon(source, setup))
        return made[-1]

    yield make
    for server in made:
        server.close()


def pointers(api):
    return {key: value for key, value in api.contents().items() if isinstance(value, str)}


def take(home, server, status=0, **env):
    env = env or KEYS | {"AWS_SESSION_TOKEN": TOKEN}
    return home.daemon.report("import", *server.flags, env=env, status=status)


@pytest.mark.parametrize("setup", amazon.SETUPS)
def test_a_bergd_accepts_its_signatures(source, home, setup):
    service, warehouse = amazon.SETUPS[setup]
    source.create_namespace(["db", "a b+c%41/é:~*"])
    source.create("x/y z+%", ["db", "a b+c%41/é:~*"])
    source.create_view("v")
    maintenance.make_table(source, appends=2)
    flags = ["--from", f"{source.uri}/iceberg", "--from-warehouse", warehouse]
    flags += ["--from-sigv4", service, "--from-region", REGION]

    wrong = home.daemon.run("import", *flags, env=KEYS | {"AWS_SECRET_ACCESS_KEY": "wrong"})
    report = home.daemon.report("import", *flags, env=KEYS)

    assert "the source refuses the AWS keys: The signature does not match" in wrong.stderr
    assert (report["imported"], report["failed"]) == (3, 0)
    assert pointers(home) == pointers(source)
    assert maintenance.ids(maintenance.load(home)) == [0, 1]
    assert "adopt" in maintenance.maintain(home)["table"]["note"]


@pytest.mark.parametrize("setup", amazon.SETUPS)
def test_it_follows_amazons_prefixes_and_pages(source, home, make_amazon, setup):
    for ns in ("a", "b", "c é"):
        source.create_namespace(ns, owner=ACCOUNT)
    for number in range(5):
        source.create(f"t {number}", "c é")
    source.create("t")

    report = take(home, make_amazon(setup))

    assert (report["namespaces"], report["imported"], report["failed"]) == (4, 6, 0)
    assert pointers(home) == pointers(source)
    assert home.contents()["a",]["owner"] == ACCOUNT


def test_a_table_of_s3_tables_is_a_whole_bucket(source, home, make_amazon, minio):
    bucket = Bucket(minio, f"{uuid.uuid4()}--table-s3")
    minio.s3.create_bucket(Bucket=bucket.name)
    source.daemon.sections["warehouse analytics"]["extra_locations"] = bucket.location
    source.daemon.reload()
    maintenance.make_table(source, appends=2, location=bucket.location)
    s3_tables = make_amazon("s3tables")

    assert bucket.location in take(home, s3_tables, status=1)["problems"][0]["error"]
    home.daemon.sections["warehouse analytics"]["extra_locations"] = bucket.location
    home.daemon.reload()
    assert take(home, s3_tables)["imported"] == 1

    maintenance.add(maintenance.load(home), 2)
    assert maintenance.ids(maintenance.load(home)) == [0, 1, 2]


def test_it_waits_when_it_is_throttled(source, home, make_amazon):
    source.create("t")
    glue = make_amazon()
    glue.on("GET", lambda *_: reply(429, message="Rate exceeded"), times=2)

    assert take(home, glue)["imported"] == 1
    assert [request.path for request in glue.seen[:3]] == [glue.seen[0].path] * 3


@pytest.mark.parametrize("ending", ["/tables/t", "/tables", "/views", "?parent=db"])
def test_a_denial_is_never_taken_for_an_empty_list(source, home, make_amazon, ending):
    source.create("t")
    glue, denial = make_amazon(), reply(403, Message="User is not authorized")
    glue.hook = lambda request, forward: denial if request.path.endswith(ending) else forward()

    [problem] = take(home, glue, status=1)["problems"]

    assert problem["error"].endswith("User is not authorized")


def test_keys_come_from_a_profile(source, home, make_amazon, tmp_path):
    source.create("t")
    (tmp_path / "credentials").write_text(
        "[default]\naws_access_key_id = other\naws_secret_access_key = other\n"
        f"[old]\naws_access_key_id = {KEY_ID}\naws_secret_access_key = {KEY_SECRET}\n"
        f"aws_session_token = {TOKEN}\n"
    )
    env = {"AWS_SHARED_CREDENTIALS_FILE": str(tmp_path / "credentials"), "AWS_PROFILE": "old"}

    assert take(home, make_amazon(), **env)["imported"] == 1


def test_keys_come_from_a_profiles_role(source, home, make_amazon, minio, clock, tmp_path):
    source.create("t")
    (tmp_path / "config").write_text(
        f"[profile role]\nrole_arn = {ROLE_ARN}\nsource_profile = user\n"
        f"[profile user]\naws_access_key_id = {KEY_ID}\naws_secret_access_key = {KEY_SECRET}\n"
    )
    glue, sts = make_amazon(), KeySource(minio, clock)

    def accept_the_roles_keys(_, forward):
        answer = forward()
        keys = sts.issued[-1]
        glue.keys = Credentials(keys["AccessKeyId"], keys["SecretAccessKey"], keys["SessionToken"])
        return answer

    sts.hook = accept_the_roles_keys
    env = {"AWS_CONFIG_FILE": str(tmp_path / "config"), "AWS_PROFILE": "role"}
    try:
        assert take(home, glue, AWS_ENDPOINT_URL_STS=sts.url, **env)["imported"] == 1
    finally:
        sts.close()
    assert len(sts.issued) == 1


def test_mistakes_are_named_and_no_secret_is(home, make_amazon):
    glue = make_amazon()
    source = glue.flags[:4]

    def refusal(*flags, status=2, **env):
        env = KEYS | {"AWS_SESSION_TOKEN": TOKEN} | env
        result = home.daemon.run("import", *flags, env=env)
        assert result.returncode == status
        assert TOKEN not in result.stderr
        assert KEY_SECRET not in result.stderr
        return result.stderr

    no_keys = dict.fromkeys(KEYS, "")
    assert "go together" in refusal(*source, "--from-sigv4", "glue")
    assert "go together" in refusal(*source, "--from-region", REGION)
    assert "such as eu-west-1" in refusal(*source, "--from-sigv4", "glue", "--from-region", "a/b")
    assert "such as glue" in refusal(*source, "--from-sigv4", "a b", "--from-region", REGION)
    assert "no use with SigV4" in refusal(*glue.flags, "--from-scope", "all")
    assert "no AWS keys" in refusal(*glue.flags, **no_keys)
    assert "absent" in refusal(*glue.flags, AWS_PROFILE="absent", **no_keys)
    assert "but no AWS_SECRET_ACCESS_KEY" in refusal(*glue.flags, AWS_SECRET_ACCESS_KEY="")
    assert "AWS_ENDPOINT_URL_STS" in refusal(*glue.flags, AWS_ENDPOINT_URL_STS="sts")
    assert glue.seen == []
    assert "does not match" in refusal(*glue.flags, status=1, AWS_SECRET_ACCESS_KEY="wrong")
    glue.hook = lambda *_: reply(403, message=f"The token {TOKEN} has expired")
    assert "answered 403" in refusal(*glue.flags, status=1)
