"""Amazon's S3 Tables API, through boto3. Each reply is held to botocore's model of it."""

import json
from datetime import UTC, datetime, timedelta

import pytest
from botocore.exceptions import ClientError
from botocore.validate import ParamValidator

from harness import clients, team
from harness.maintenance import WORKER, add, ids, make_table
from harness.support import wait_for

ARN = "arn:aws:s3tables:us-east-1:000000000000:bucket/"
BUCKET = {"tableBucketARN": ARN + "analytics"}
DB = BUCKET | {"namespace": "db"}
T = DB | {"name": "t"}
SCHEMA = {
    "fields": [
        {"name": "id", "type": "long", "required": True},
        {"name": "price", "type": "decimal(9,2)"},
    ]
}
ORPHANS = "icebergUnreferencedFileRemoval"


def check_shape(parsed, model, **_):
    members = {key: value for key, value in parsed.items() if key != "ResponseMetadata"}
    if "Error" not in members and model.output_shape:
        report = ParamValidator().validate(members, model.output_shape)
        assert not report.has_errors(), report.generate_report()


def client_of(daemon, *credentials):
    client = team.s3tables(daemon, *credentials)
    client.meta.events.register("after-call", check_shape)
    return client


@pytest.fixture
def api(serve, make_lake):
    on = {"maintenance": "on", "purge_delay": "2s"}
    server = WORKER | {"secrets_key": "k" * 32}
    return serve(
        "minio", server=server, warehouse=on, sections=team.storage_on(make_lake("minio"), **on)
    )


@pytest.fixture
def s3(api):
    return client_of(api.daemon)


def fails(kind, call, /, naming="", **arguments):
    with pytest.raises(ClientError) as caught:
        call(**arguments)
    assert type(caught.value).__name__ == f"{kind}Exception", caught.value
    assert naming in caught.value.response["Error"]["Message"]


def test_a_script_from_beginning_to_end(api, s3):
    arn = s3.create_table_bucket(name="sales")["arn"]
    ns = {"tableBucketARN": arn, "namespace": "eu"}
    s3.create_namespace(tableBucketARN=arn, namespace=["eu"])
    made = s3.create_table(
        **ns, name="orders", format="ICEBERG", metadata={"iceberg": {"schema": SCHEMA}}
    )

    table = s3.get_table(**ns, name="orders")
    assert (arn, table["tableARN"], table["versionToken"]) == (
        ARN + "sales",
        made["tableARN"],
        made["versionToken"],
    )
    assert s3.get_table(tableArn=made["tableARN"])["name"] == "orders"
    for found in (table, s3.get_namespace(**ns), s3.get_table_bucket(tableBucketARN=arn)):
        assert abs(found["createdAt"] - datetime.now(UTC)) < timedelta(minutes=1)
    loaded = clients.pyiceberg(api.uri, warehouse=arn).load_table("eu.orders")
    assert [(f.name, f.required) for f in loaded.schema().fields] == [
        ("id", True),
        ("price", False),
    ]
    assert (loaded.metadata_location, loaded.location()) == (
        table["metadataLocation"],
        table["warehouseLocation"],
    )

    fails("Conflict", s3.create_table_bucket, name="sales")
    fails("Conflict", s3.create_table, **ns, name="orders", format="ICEBERG")
    fails("BadRequest", s3.delete_namespace, "not empty", **ns)
    fails("BadRequest", s3.delete_table_bucket, "not empty", tableBucketARN=arn)
    s3.delete_table(**ns, name="orders")
    s3.delete_namespace(**ns)
    s3.delete_table_bucket(tableBucketARN=arn)
    fails("NotFound", s3.get_table_bucket, tableBucketARN=arn)
    assert [bucket["name"] for bucket in s3.list_table_buckets()["tableBuckets"]] == ["analytics"]


def test_a_delete_is_a_purge_with_its_delay(api, s3):
    location = make_table(api, appends=1).location()

    s3.delete_table(**T)

    assert [item["purge"] for item in api.dropped()] == [True]
    wait_for(lambda: not api.lake.files(location), "the purge")


def test_nested_types_partitions_and_order(api, s3):
    tags = {"type": "list", "element-id": 3, "element": "string", "element-required": False}
    fields = [
        {"id": 1, "name": "at", "type": "date", "required": True},
        {"id": 2, "name": "tags", "type": tags, "required": False},
    ]
    key = {"sourceId": 1, "transform": "month"}
    iceberg = {
        "schemaV2": {"type": "struct", "fields": fields},
        "partitionSpec": {"fields": [key | {"name": "month"}]},
        "writeOrder": {
            "orderId": 1,
            "fields": [key | {"direction": "desc", "nullOrder": "nulls-last"}],
        },
        "properties": {"owner": "ann"},
    }

    s3.create_table(**T, format="ICEBERG", metadata={"iceberg": iceberg})

    metadata = api.load("t")
    assert metadata["schemas"][0]["fields"] == fields
    assert metadata["partition-specs"][0]["fields"][0]["transform"] == "month"
    assert (metadata["default-sort-order-id"], metadata["properties"]["owner"]) == (1, "ann")


def test_a_client_that_writes_its_own_metadata(api, s3):
    token = s3.create_table(**T, format="ICEBERG")["versionToken"]
    empty = s3.get_table_metadata_location(**T)
    assert "metadataLocation" not in empty
    location = empty["warehouseLocation"]
    elsewhere = make_table(api, "model").metadata_location
    metadata = json.loads(api.lake.read(elsewhere)) | {
        "location": location,
        "table-uuid": "0e7b1f2a-5c1d-4b7e-9a55-3f2d8c6e1a90",
    }
    api.lake.write(
        file := f"{location}/metadata/00000-own.metadata.json", json.dumps(metadata).encode()
    )
    update = s3.update_table_metadata_location
    fails(
        "BadRequest",
        update,
        "warehouseLocation",
        **T,
        versionToken=token,
        metadataLocation=elsewhere,
    )

    updated = update(**T, versionToken=token, metadataLocation=file)

    now = s3.get_table_metadata_location(**T)
    assert (now["metadataLocation"], now["versionToken"]) == (file, updated["versionToken"])
    fails("Conflict", update, **T, versionToken=token, metadataLocation=file)
    add(table := clients.printed_pyiceberg(api.daemon).load_table("db.t"), 7)
    assert api.daemon.report("adopt", "analytics/db/t")["adopted"] == 1
    assert api.daemon.report("maintain", "analytics/db/t")["ok"]
    assert ids(table) == [7]


def test_a_version_token_guards_renames_and_deletes(api, s3):
    table = make_table(api)
    api.create_namespace("other")
    stale = s3.get_table(**T)["versionToken"]
    add(table, 1)

    for token in (stale, "nonsense"):
        fails("Conflict", s3.delete_table, **T, versionToken=token)
        fails("Conflict", s3.rename_table, **T, newName="u", versionToken=token)
    s3.rename_table(**T, newNamespaceName="other", versionToken=s3.get_table(**T)["versionToken"])

    assert (api.tables(), api.tables("other")) == ([], ["t"])


@pytest.mark.parametrize("size", [1, 2, 100])
def test_lists_come_in_pages(api, s3, size):
    for name in ("b-2", "b-1", "c-1"):
        s3.create_table_bucket(name=name)
    tables = [(ns, name) for ns in ("a", "a_b", "ab") for name in ("t1", "t2", "u")]
    for ns, name in tables:
        api.try_create_namespace(ns)
        api.create(name, ns)
    api.create_view("view", "a")

    def listed(operation, member, **arguments):
        pages = list(
            s3.get_paginator(operation).paginate(**arguments, PaginationConfig={"PageSize": size})
        )
        assert all(len(page[member]) == size for page in pages[:-1])
        return [
            (*item.get("namespace", []), item.get("name"))
            for page in pages
            for item in page[member]
        ]

    assert listed("list_table_buckets", "tableBuckets", prefix="b") == [("b-1",), ("b-2",)]
    assert listed("list_namespaces", "namespaces", **BUCKET, prefix="a") == [
        ("a", None),
        ("a_b", None),
        ("ab", None),
    ]
    assert listed("list_tables", "tables", **BUCKET) == tables
    assert listed("list_tables", "tables", **BUCKET, namespace="ab", prefix="t") == tables[6:8]
    fails("NotFound", s3.list_tables, **BUCKET, namespace="absent")


def test_a_tables_maintenance(api, s3):
    make_table(api)
    compaction = {
        "status": "disabled",
        "settings": {"icebergCompaction": {"targetFileSizeMB": 64, "strategy": "auto"}},
    }
    expiry = {
        "status": "enabled",
        "settings": {
            "icebergSnapshotManagement": {"minSnapshotsToKeep": 3, "maxSnapshotAgeHours": 48}
        },
    }
    wanted = {"icebergCompaction": compaction, "icebergSnapshotManagement": expiry}

    for kind, value in wanted.items():
        s3.put_table_maintenance_configuration(**T, type=kind, value=value)

    assert s3.get_table_maintenance_configuration(**T)["configuration"] == wanted
    assert api.load("t")["properties"]["history.expire.max-snapshot-age-ms"] == str(48 * 3600_000)
    api.daemon.report("maintain", "analytics/db")
    status = s3.get_table_maintenance_job_status(**T)["status"]
    assert [job["status"] for job in status.values()] == ["Disabled", "Successful", "Successful"]
    z_order = {"settings": {"icebergCompaction": {"strategy": "z-order"}}}
    fails(
        "BadRequest",
        s3.put_table_maintenance_configuration,
        "strategy",
        **T,
        type="icebergCompaction",
        value=z_order,
    )


def test_a_buckets_maintenance(api, s3):
    sales = team.add_warehouse(api, "sales")
    sales.create("t")
    bucket = {"tableBucketARN": ARN + "sales"}
    value = {
        "status": "disabled",
        "settings": {ORPHANS: {"unreferencedDays": 5, "nonCurrentDays": 10}},
    }

    s3.put_table_bucket_maintenance_configuration(**bucket, type=ORPHANS, value=value)

    assert s3.get_table_bucket_maintenance_configuration(**bucket)["configuration"] == {
        ORPHANS: value
    }
    assert "is disabled" in api.daemon.report("maintain", "sales")["results"][0]["orphans"]["note"]
    s3.put_table_bucket_maintenance_configuration(
        **bucket, type=ORPHANS, value={"status": "enabled"}
    )
    sales.drop("t", purge=True)
    [dropped] = sales.dropped()
    assert dropped["kept-until-ms"] - dropped["dropped-ms"] == 10 * 86400_000
    fails(
        "BadRequest",
        s3.put_table_bucket_maintenance_configuration,
        "INI file",
        **BUCKET,
        type=ORPHANS,
        value=value,
    )


def test_maintenance_that_would_not_run_is_not_enabled(serve):
    api = serve()
    api.create("t")
    s3 = client_of(api.daemon)

    fails(
        "BadRequest",
        s3.put_table_maintenance_configuration,
        "maintenance = on",
        **T,
        type="icebergCompaction",
        value={"status": "enabled"},
    )

    assert {
        job["status"] for job in s3.get_table_maintenance_job_status(**T)["status"].values()
    } == {"Disabled"}


def test_grants_and_protection_hold(api, s3):
    for name in ("t", "hidden"):
        api.create(name)
    ann = client_of(api.daemon, "ann", team.add_principal(api, "ann", "read analytics/db/t"))
    stranger = client_of(api.daemon, "bob", team.add_principal(api, "bob"))
    hidden, value = DB | {"name": "hidden"}, {"status": "disabled"}
    before = api.state()

    assert [table["name"] for table in ann.list_tables(**BUCKET)["tables"]] == ["t"]
    assert stranger.list_table_buckets()["tableBuckets"] == []
    fails("NotFound", ann.get_table, tableArn=s3.get_table(**hidden)["tableARN"])
    for call, arguments in [
        (ann.get_table, hidden),
        (ann.get_table_metadata_location, hidden),
        (ann.get_table_maintenance_configuration, hidden),
        (ann.get_table_maintenance_job_status, hidden),
        (ann.list_tables, BUCKET | {"namespace": "other"}),
        (ann.get_namespace, BUCKET | {"namespace": "other"}),
        (ann.create_table_bucket, {"name": "mine"}),
        (ann.delete_table_bucket, BUCKET),
        (ann.create_namespace, BUCKET | {"namespace": ["mine"]}),
        (ann.delete_namespace, DB),
        (ann.create_table, DB | {"name": "mine", "format": "ICEBERG"}),
        (ann.delete_table, T),
        (ann.rename_table, T | {"newName": "mine"}),
        (
            ann.update_table_metadata_location,
            T | {"versionToken": "1v1", "metadataLocation": "s3://a/b"},
        ),
        (
            ann.put_table_maintenance_configuration,
            T | {"type": "icebergCompaction", "value": value},
        ),
        (
            ann.put_table_bucket_maintenance_configuration,
            BUCKET | {"type": ORPHANS, "value": value},
        ),
        (stranger.get_table_bucket, BUCKET),
        (stranger.list_namespaces, BUCKET),
        (stranger.get_table_bucket_maintenance_configuration, BUCKET),
        (client_of(api.daemon, "ann", "wrong").list_table_buckets, {}),
    ]:
        fails("AccessDenied", call, **arguments)
    assert api.state() == before

    api.daemon.report("protect", "analytics/db/t")
    fails("AccessDenied", s3.delete_table, "protected", **T)


def test_the_other_operations_say_that_they_are_not_supported(api, s3):
    api.create("t")
    served = ["table", "table_bucket", "namespace"]
    served = {f"{verb}_{noun}" for verb in ("create", "get", "delete") for noun in served} | {
        f"list_{noun}s" for noun in served
    }
    model = s3.meta.service_model
    others = [
        model.operation_model(operation)
        for method, operation in s3.meta.method_to_api_mapping.items()
        if method not in served
        and not any(word in method for word in ("maintenance", "metadata_location", "rename"))
    ]
    assert len(others) > 25

    for operation in others:
        path = operation.http["requestUri"].format(
            tableBucketARN="analytics", namespace="db", name="t", resourceArn="a"
        )
        response = api.request(operation.http["method"], path)
        assert (response.status_code, "not supported" in response.json()["message"]) == (405, True)
    fails("MethodNotAllowed", s3.get_table_policy, "not supported", **T)
    fails(
        "BadRequest",
        s3.create_table_bucket,
        "not supported",
        name="abc",
        encryptionConfiguration={"sseAlgorithm": "aws:kms"},
    )
