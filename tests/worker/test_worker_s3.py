"""The worker on real S3 servers, and on a mock for what they cannot show."""

import base64
import hashlib
import os
import ssl
from collections import Counter

import pytest
from worker_mock_s3 import MockS3
from worker_rig import Job, Worker, field, table_of

from harness.proxy import Forwarded, s3_error
from harness.storage import split
from harness.stores import ACCESS_KEY, KMS_KEY, SECRET_KEY

LONGS = [field(1, "n", "long")]
BYTES = [field(1, "c1", "binary")]
SSE = "x-amz-server-side-encryption"


@pytest.fixture
def mock():
    with MockS3() as mock:
        yield mock


@pytest.fixture
def mocked_job(worker, mock):
    return Job(worker, mock)


@pytest.mark.parametrize("folder", ["a=x%2Fy", "a=b c+d", "a=#?&;:@,", "städte=東京😀", "100%"])
def test_locations_are_taken_literally(make_job, store_kind, folder):
    job = make_job(store_kind)
    first = job.add(table_of([1, 2]), f"{folder}/in {folder}.parquet")
    job.add(table_of([3]), f"{folder}/in.gz")
    job.delete([(first["path"], 0)], [first])
    before = job.lake.files()

    table = job.rewrite(LONGS, output=job.uri(f"{folder}/out {folder}.gz"))

    assert table["n"].to_pylist() == [2, 3]
    assert job.lake.files() == sorted([*before, job.output])


@pytest.fixture
def proxied(make_job, make_proxy):
    """A job on MinIO, and a proxy between the two."""
    job = make_job("minio")
    proxy = make_proxy(job.s3["endpoint"])
    job.s3["endpoint"] = proxy.url
    return job, proxy


@pytest.fixture
def two_parts(dice):
    return table_of([dice.randbytes(10_000) for _ in range(1100)])


def test_an_upload_has_the_checksum_that_object_lock_demands(proxied):
    job, proxy = proxied
    job.add(table_of([1]))

    assert len(job.rewrite(LONGS)) == 1

    [put] = (request for request in proxy.seen if request.method == "PUT")
    assert base64.b64decode(put.headers["content-md5"]) == hashlib.md5(put.body).digest()


@pytest.mark.parametrize("on_parts", [False, True])
@pytest.mark.parametrize(("algorithm", "key"), [("AES256", ""), ("aws:kms", KMS_KEY)])
def test_an_upload_in_parts_is_encrypted(make_job, two_parts, on_parts, algorithm, key):
    job = make_job("minio")
    job.add(two_parts)
    job.s3["encryption"] = {SSE: algorithm} | ({f"{SSE}-aws-kms-key-id": key} if key else {})
    job.s3["encryption-on-parts"] = on_parts

    assert job.rewrite(BYTES).equals(two_parts)

    assert job.lake.encryption(job.output) == (algorithm, key)


def test_each_step_of_an_upload_outlasts_a_passing_fault(proxied, two_parts):
    job, proxy = proxied
    job.add(two_parts)
    faults = {
        "?uploads": [s3_error(503, "SlowDown")] * 4,
        "?partNumber=1": [None],
        "?partNumber=2": [s3_error(500, "InternalError")],
        "?uploadId": [s3_error(200, "InternalError")],
    }

    def fail_at_first(request, forward):
        left = next((left for step, left in faults.items() if step in request.path), None)
        return left.pop() if left else forward()

    proxy.hook = fail_at_first

    assert job.rewrite(BYTES).equals(two_parts)
    assert not any(faults.values())


@pytest.mark.parametrize(
    ("answer", "cause", "attempts"),
    [(s3_error(403, "AccessDenied"), "403 AccessDenied", 1), (None, "gave no answer", 4)],
)
def test_an_upload_that_fails_is_aborted(proxied, two_parts, answer, cause, attempts):
    job, proxy = proxied
    job.add(two_parts)
    proxy.on("PUT", lambda request, forward: answer if "Number=2" in request.path else forward())

    assert cause in job.refusal("error", BYTES)

    assert proxy.count("PUT") == 1 + attempts
    bucket, key = split(job.output).values()
    assert "Uploads" not in job.lake.server.s3.list_multipart_uploads(Bucket=bucket, Prefix=key)
    assert job.output not in job.lake.files()


def test_a_large_output_is_uploaded_in_parts_with_no_folder_marker(make_job, store_kind, dice):
    job = make_job(store_kind)
    content = table_of([dice.randbytes(10_000) for _ in range(2500)])
    job.add(content)
    assert job.rewrite(BYTES, output=job.uri("out")).equals(content)
    if job.s3:
        listed = job.lake.server.s3.list_objects_v2(Bucket=job.lake.name)["Contents"]
        assert not [item for item in listed if item["Key"].endswith("/")]


def test_each_small_file_is_fetched_once(mocked_job, mock):
    job = mocked_job
    files = [job.add(table_of([1, 2], [3, 4]), row_group_size=1) for _ in range(20)]
    job.delete([(file["path"], 0) for file in files], files)
    assert len(job.rewrite(LONGS)) == 20
    assert Counter(mock.methods) == {"GET": 22, "PUT": 1}


def test_no_bucket_is_created(make_job, minio):
    job = make_job("minio")
    job.add(table_of([1]))
    task = job.task(LONGS, output="s3://absent/out")
    task["roots"].append("s3://absent/")
    assert job.worker.run(task)["error"].startswith("s3://absent/out")
    assert "absent" not in [bucket["Name"] for bucket in minio.s3.list_buckets()["Buckets"]]


def test_only_the_tasks_settings_are_used(make_job):
    job = make_job("minio")
    job.add(table_of([1]))
    right = {"AWS_ACCESS_KEY_ID": ACCESS_KEY, "AWS_SECRET_ACCESS_KEY": SECRET_KEY}
    with Worker(env=os.environ | right) as job.worker:
        job.s3["secret-key"] = "another"
        assert "403 SignatureDoesNotMatch" in job.refusal("error", LONGS)
        job.s3["secret-key"] = job.s3["access-key"] = None
        assert "lack a key" in job.refusal("error", LONGS)


def test_temporary_keys(make_job, minio):
    job = make_job("minio")
    job.add(table_of([1]))
    role = {"RoleArn": "arn:minio:iam:::role/any", "RoleSessionName": "test"}
    keys = minio.client("sts").assume_role(**role)["Credentials"]
    job.s3["access-key"], job.s3["secret-key"] = keys["AccessKeyId"], keys["SecretAccessKey"]
    job.s3["session-token"] = keys["SessionToken"]
    assert len(job.rewrite(LONGS)) == 1


def test_an_error_never_repeats_a_key(mocked_job, mock):
    mocked_job.add(table_of([1]))
    mocked_job.s3["session-token"] = token = "token/" * 200
    mock.refusals["PUT"] = f"No {ACCESS_KEY} {SECRET_KEY} {token} here"
    assert "No *** *** *** here" in mocked_job.refusal("error", LONGS)


def test_a_store_that_hangs_up_is_an_error(proxied):
    job, proxy = proxied
    job.add(table_of([1]))
    proxy.hook = lambda *_: None
    assert "gave no answer" in job.refusal("error", LONGS)


def test_an_upload_that_is_refused_is_an_error(mocked_job, mock):
    mocked_job.add(table_of([1]))
    mock.refusals["PUT"] = "Read only"
    assert "Read only; if the bucket demands encryption, check sse" in mocked_job.refusal(
        "error", LONGS
    )


def test_the_output_is_read_back(mocked_job, mock):
    mocked_job.add(table_of([1]))
    mock.distort = lambda data: data[1:]
    assert mocked_job.run(LONGS)["error"].startswith(f"{mocked_job.output}: its size")


def test_an_endpoint_can_have_a_path(mocked_job, mock):
    job = mocked_job
    file = job.add(table_of([1]))
    mock.write(file["uri"].replace("s3://", "s3://gateway/"), mock.objects.pop(file["uri"]))
    job.s3["endpoint"] += "/gateway/"
    assert job.run(LONGS)["rows"] == 1
    assert job.output.replace("s3://", "s3://gateway/") in mock.files()


def test_a_store_that_sends_another_range_is_an_error(proxied, two_parts):
    job, proxy = proxied
    job.add(two_parts)
    headers = {"Content-Range": f"bytes 0-3/{job.inputs[0]['bytes']}"}
    proxy.on("GET", lambda *_: Forwarded(206, b"PAR1", headers))
    assert "other bytes than were asked for" in job.refusal("error", BYTES)


def test_tls_needs_the_ca_file(mocked_job, mock, authority):
    job = mocked_job
    job.add(table_of([1]))
    pair = authority.issue()
    mock.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    mock.tls.load_cert_chain(pair.cert, pair.key)
    job.s3["endpoint"] = mock.endpoint.replace("http:", "https:")
    assert "certificate" in job.refusal("error", LONGS)
    job.s3["ca-file"] = authority.ca_file
    assert len(job.rewrite(LONGS)) == 1


def test_the_bucket_can_be_part_of_the_host_name(make_job):
    job = make_job("minio")
    job.add(table_of([1]))
    # curl resolves every name under localhost to the loopback address by itself.
    job.s3["endpoint"] = job.s3["endpoint"].replace("127.0.0.1", "s3.localhost")
    job.s3["path-style"] = False
    assert len(job.rewrite(LONGS)) == 1
