"""Principals, grants and protections, by API and command."""

import gzip
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from botocore.exceptions import ClientError

from harness import feed, team
from harness.api import append, expect_error, ident, ns_path, ok, set_properties
from harness.background import await_journal
from harness.provider import Provider
from harness.team import add_principal, grants_of, manage, member, sign_in, try_sign_in

EXCHANGE = "urn:ietf:params:oauth:grant-type:token-exchange"
KEY = {"secrets_key": "a key that all nodes have, and no backup"}


def rotate(api, name, **members):
    secret = ok(manage(api, "principals/rotate", name=name, **members))["client-secret"]
    api.daemon.secrets.add(secret)
    return secret


def can_sign(daemon, name, secret):
    try:
        return bool(team.s3tables(daemon, name, secret).list_table_buckets())
    except ClientError as error:
        if "signature does not match" not in str(error):
            raise
        return False


def test_a_grant_and_a_revoke_count_for_a_token_at_once(api):
    api.create("t")
    ann = member(api, "ann")
    expect_error(ann.try_load("t"), 403)

    assert (
        api.daemon.run("grant", "ann", "read", "analytics/db").stdout
        == "ann has read on analytics/db.\n"
    )
    ann.load("t")
    expect_error(ann.try_commit("t", set_properties({"a": "b"})), 403, naming="no write grant")

    assert "can no longer reach" in api.daemon.run("revoke", "ann", "analytics/db").stdout
    expect_error(ann.try_load("t"), 403)


def test_a_revoke_says_what_is_left(api):
    api.create("t")
    add_principal(api, "ann", "read analytics", "write analytics/db/t", "read analytics/db/t")

    printed = api.daemon.run("revoke", "ann", "write", "analytics/db/t").stdout

    assert printed == "ann still has read on analytics.\nann still has read on analytics/db/t.\n"
    assert "no grant on exactly analytics/db" in api.daemon.refusal("revoke", "ann", "analytics/db")


def test_the_command_prints_a_secret_once(api):
    printed = api.daemon.run("principal", "add", "loader").stdout

    credentials = dict(line.split(": ") for line in printed.splitlines())
    sign_in(api.daemon, credentials["client-id"], secret := credentials["client-secret"])
    assert len(secret) >= 32
    listed = api.daemon.run("principal", "list").stdout
    assert [line.split()[:2] for line in listed.splitlines()[1:]] == [
        ["analyst", "file"],
        ["loader", "api"],
    ]
    assert secret not in listed + api.daemon.run("log").stdout


def test_nothing_that_is_stored_reveals_a_secret(serve):
    api = serve(server=KEY)
    secrets = [add_principal(api, "ann", "read analytics"), rotate(api, "ann", grace_ms=10**6)]
    await_journal(api)

    dumps = [api.get("/bergd/v1/backup").content, *map(api.lake.read, api.lake.journal())]
    stored = "".join(gzip.decompress(dump).decode() for dump in dumps)
    stored += repr([api.daemon.rows(table) for table in ("principals", "events", "catalog")])
    assert '"grantee"' in stored
    assert [text for text in [*secrets, KEY["secrets_key"]] if text in stored] == []
    assert all(can_sign(api.daemon, "ann", secret) for secret in secrets)


def test_sigv4_needs_the_key_and_oauth_does_not(serve):
    api = serve(server=KEY)
    secret = add_principal(api, "ann")
    api.daemon.sections["server"]["secrets_key"] = "another key, which is just as long"

    api.daemon.reload()

    assert not can_sign(api.daemon, "ann", secret)
    assert ok(api.get("/bergd/v1/principals"))["principals"][-1]["sigv4"] is False
    assert "but not by SigV4" in api.daemon.run("principal", "list").stdout
    sign_in(api.daemon, "ann", secret)
    assert can_sign(api.daemon, "ann", rotate(api, "ann"))


def test_only_sqlite_makes_a_key_of_its_own(api):
    added = ok(manage(api, "principals", name="ann"))
    api.daemon.crash_and_restart()

    key = api.daemon.folder / "state/secrets.key"
    is_sqlite = not api.daemon.database.url
    assert can_sign(api.daemon, "ann", added["client-secret"]) == added["sigv4"] == is_sqlite
    assert (key.stat().st_mode & 0o777 == 0o600) if is_sqlite else not key.exists()


def test_a_rotation_ends_the_old_secret_and_its_tokens(api):
    old = add_principal(api, "ann", "read analytics")
    ann = sign_in(api.daemon, "ann", old)

    new = rotate(api, "ann")

    assert try_sign_in(api.daemon, "ann", old).status_code == 401
    expect_error(ann.get("namespaces"), 401)
    assert sign_in(api.daemon, "ann", new).namespaces() == [["db"]]


def test_the_old_secret_lasts_through_its_grace_and_no_renewal_outlasts_that(api, clock):
    old = add_principal(api, "ann", "read analytics")
    token = ok(try_sign_in(api.daemon, "ann", old))["access_token"]

    new = api.daemon.report("principal", "rotate", "ann", "--grace", "10m")["client-secret"]

    clock.advance(590)
    sign_in(api.daemon, "ann", old)
    renewed = ok(team.ask_token(api.daemon, grant_type=EXCHANGE, subject_token=token))
    ann = api.daemon.api(renewed["access_token"])
    assert ann.namespaces() == [["db"]]
    clock.advance(11)
    assert try_sign_in(api.daemon, "ann", old).status_code == 401
    expect_error(ann.get("namespaces"), 401)
    sign_in(api.daemon, "ann", new)


def test_a_namesake_gets_nothing_of_a_removed_principal(api):
    ann = member(api, "ann", "read analytics")

    assert "with 1 grant" in api.daemon.run("principal", "remove", "ann").stdout
    add_principal(api, "ann")

    expect_error(ann.get("namespaces"), 401)
    assert grants_of(api, "ann") == []


@pytest.mark.parametrize("name", ["", "a b", "a:b", "a/b", "-a", "é", "x" * 129, "Anonymous"])
def test_a_bad_name_is_refused(api, name):
    expect_error(manage(api, "principals", name=name), 400)


def test_what_the_file_defines_is_read_only_and_its_names_are_taken(api):
    add_principal(api, "ann")

    for name in ("Analyst", "tutorialkey", "ANN"):
        expect_error(manage(api, "principals", name=name), 409, "AlreadyExists")
    for route in ("principals/rotate", "principals/update", "principals/remove"):
        expect_error(manage(api, route, name="analyst"), 400, naming="INI file")
    for route in ("grants", "grants/revoke"):
        refusal = manage(api, route, principal="analyst", right="admin", path="*")
        expect_error(refusal, 400, naming="INI file")


def test_a_file_that_takes_an_added_name_is_refused(api):
    ann = member(api, "ann", "read analytics")
    api.daemon.sections["principal ann"] = {"token": "another-ann"}
    api.daemon.save()

    api.daemon.hang_up("old settings stay in force: principal ann was added by the API")

    assert ann.namespaces() == [["db"]]
    assert "was added by the API" in api.daemon.run("check").stdout
    api.daemon.stop()
    assert "was added by the API" in api.daemon.refusal("serve", status=2)


def test_the_last_admin_cannot_be_taken_away(api):
    root = member(api, "root", "admin *")
    api.daemon.sections["principal analyst"]["admin"] = "analytics"
    api.daemon.reload()

    expect_error(manage(root, "principals/remove", name="root"), 403, naming="last admin")
    expect_error(
        manage(root, "grants/revoke", principal="root", path="*"), 403, naming="last admin"
    )

    second = member(root, "second", "admin *")
    with ThreadPoolExecutor() as pool:
        races = [
            pool.submit(manage, by, "principals/remove", name=name)
            for by, name in [(root, "second"), (second, "root")]
        ]
    assert [race.result().status_code for race in races].count(200) == 1


def test_an_admin_of_a_path_grants_only_there_and_below(api):
    api.create("t")
    api.create_namespace("other")
    lead = member(api, "lead", "admin analytics/db", "write analytics")
    add_principal(api, "ann")

    team.grant(lead, "ann", "admin", "analytics/db/t")

    for path in ("*", "analytics", "analytics/other", "analytics/d", "absent"):
        for route in ("grants", "grants/revoke"):
            expect_error(manage(lead, route, principal="lead", right="admin", path=path), 403)
        expect_error(lead.get("/bergd/v1/grants", path=path), 403)
    expect_error(manage(lead, "principals/rotate", name="ann"), 403)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (
            ["ann", "read", "analytics/db/tpyo"],
            "No namespace, table or view is at analytics/db/tpyo",
        ),
        (["ann", "read", "analytics.db"], "Warehouse does not exist: analytics.db"),
        (["bob", "read", "analytics"], "Principal does not exist: bob"),
        (["read", "ann", "analytics"], "the order is NAME RIGHT PATH"),
        (["ann", "read", "analytics/*"], "* stands only alone"),
        (["ann", "read", ""], "is not a path"),
        (["ann", "read"], "PATH is missing"),
    ],
)
def test_a_mistaken_grant_says_why(api, words, cause):
    add_principal(api, "ann")

    assert cause in api.daemon.run("grant", *words).stderr
    assert grants_of(api, "ann") == []


def test_a_grant_follows_a_rename_and_ends_with_a_drop(api):
    api.create("t")
    api.create_namespace("empty")
    ann = member(api, "ann", "read analytics/db/t", "read analytics/empty")

    ok(api.try_rename(ident("t"), ident("u")), 204)
    api.create("t")
    ann.load("u")
    expect_error(ann.try_load("t"), 403)

    api.drop("u")
    ok(api.request("DELETE", ns_path("empty")), 204)
    api.create("u")
    expect_error(ann.try_load("u"), 403)
    assert grants_of(api, "ann") == []


def test_who_shows_each_grant_that_reaches_a_path(api):
    for name in ("t", "u"):
        api.create(name)
    add_principal(api, "ann", "read analytics/db", "write analytics/db/u")
    add_principal(api, "bob", "write analytics/db/t")

    def who(path):
        found = api.daemon.report("who", path)["grants"]
        return [
            (g["principal"], g["right"], g["path"], g["covers"], g["granted-by"]) for g in found
        ]

    assert who("analytics/db/t") == [
        ("analyst", "admin", "*", True, None),
        ("ann", "read", "analytics/db", True, "analyst"),
        ("bob", "write", "analytics/db/t", True, "analyst"),
    ]
    assert ("bob", "write", "analytics/db/t", False, "analyst") in who("analytics/db")
    assert "write a part" in api.daemon.run("who", "*").stdout


def test_each_change_is_an_event_for_admins(api):
    api.create("t")
    ann = member(api, "ann", "read analytics/db/t")
    team.grant(api, "ann", "read", "*")
    rotate(api, "ann", grace_ms=10**6)

    own = ok(api.get("/bergd/v1/events"))["events"]
    assert [(event["type"], event["principal"], event["detail"]["principal"]) for event in own] == [
        (kind, "analyst", "ann") for kind in ("principal.add", "grant.add", "principal.rotate")
    ]
    assert feed.summary(feed.read_all(api))[-1] == ("grant.add", "db", "t")
    assert feed.summary(feed.read_all(ann))[-1] == ("table.create", "db", "t")
    assert "principal.rotate" in api.daemon.run("log").stdout


def test_a_revoke_ends_a_waiting_read_of_the_feed(api):
    ann = member(api, "ann", "read analytics")
    cursor = feed.read(ann)["next"]

    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(ann.get, ann.own("events"), after=cursor, wait=20)
        time.sleep(0.3)
        ok(manage(api, "grants/revoke", principal="ann", path="analytics"))
        api.create("secret")

    assert "secret" not in waiting.result().text


def test_an_issuers_users_are_mapped(serve):
    with Provider() as provider:
        api = serve(sections=provider.section())
        api.daemon.report(
            "principal", "add", "staff", "--issuer", "corp", "--group", "staff, interns"
        )
        team.grant(api, "staff", "write", "analytics")

        def user(subject, groups):
            return api.daemon.api(provider.token(subject, groups=groups))

        user("ann", ["interns"]).create("t")
        expect_error(user("bob", ["guests"]).try_load("t"), 403)
        api.daemon.report("principal", "update", "staff", "--group", "", "--subject", "b*")
        user("bob", []).load("t")
        expect_error(user("ann", ["interns"]).try_load("t"), 403)

        assert feed.read_all(api)[-1]["principal"] == "corp:ann"
        assert try_sign_in(api.daemon, "staff", "").status_code == 401
        expect_error(manage(api, "principals", name="x", issuer="corp"), 400, naming="subjects")
        expect_error(
            manage(api, "principals", name="x", issuer="no", groups=["a"]),
            400,
            naming="[issuer no]",
        )


def test_a_public_issuer_lets_no_stranger_in(serve):
    github = {
        "url": "https://token.actions.githubusercontent.com",
        "audience": "bergd",
        "jwks_url": "http://127.0.0.1:1/keys",
    }
    api = serve(sections={"issuer github": github})

    refusal = manage(api, "principals", name="ci", issuer="github", subjects=["*"])

    expect_error(refusal, 400, naming="would let strangers in")


@pytest.mark.parametrize("path", ["analytics", "analytics/db", "analytics/db/t"])
def test_a_protected_table_stays(api, path):
    file = ok(api.try_create("t"))["metadata-location"]
    api.create_namespace("elsewhere")
    api.daemon.report("protect", path)
    api.commit("t", append(api.load("t")))
    before = api.state()

    for attempt in (
        api.try_drop("t"),
        api.try_drop("t", purge=True),
        api.try_unregister("t"),
        api.try_rename(ident("t"), ident("t", "elsewhere")),
        api.try_register("t", file, overwrite=True),
        api.post(api.own("drop"), {"path": ["db", "t"]}),
    ):
        expect_error(attempt, 403, naming=f"because {path} is protected")

    assert api.state() == before
    assert api.daemon.report("protect", "--list")["protections"][0]["path"] == path
    api.daemon.report("unprotect", path)
    api.drop("t")


def test_a_protection_covers_views_and_namespaces_and_only_an_admin_lifts_it(api):
    api.create_namespace(["db", "empty"])
    api.create_namespace("db2")
    api.create_view("v")
    writer = member(api, "writer", "write analytics", "admin analytics/db/v")
    api.daemon.report("protect", "analytics/db")

    expect_error(api.request("DELETE", ns_path(["db", "empty"])), 403)
    expect_error(api.post(api.own("drop"), {"path": ["db", "v"]}), 403)
    expect_error(writer.post(api.own("unprotect"), {"path": ["db"]}), 403)
    assert "only as a part of analytics/db" in api.daemon.refusal("unprotect", "analytics/db/v")
    assert "No namespace, table or view" in api.daemon.refusal("protect", "analytics/db/tpyo")
    ok(api.request("DELETE", ns_path("db2")), 204)


def test_connect_says_when_its_secret_is_an_admins(api):
    secret = add_principal(api, "ann", "read analytics")

    assert "analyst, who is an admin" in api.daemon.run("connect", "duckdb").stderr
    assert api.daemon.report("connect", "duckdb")["admin"] is True
    assert "YOUR_CLIENT_SECRET" in api.daemon.run("connect", "duckdb", "--principal", "ann").stdout
    known = api.daemon.run(
        "connect", "duckdb", "--principal", "ann", env={"BERGD_CREDENTIAL": f"ann:{secret}"}
    )
    assert (secret in known.stdout, known.stderr) == (True, "")
