import pytest
from worker_rig import Job, Worker


@pytest.fixture(scope="session")
def worker():
    """One for all tests, so each also shows that the task before left it fit for more."""
    with Worker() as worker:
        yield worker


@pytest.fixture
def make_job(worker, make_lake):
    def make(kind):
        lake = make_lake(kind)
        if kind == "minio":
            lake.server.s3.create_bucket(Bucket=lake.name)
        return Job(worker, lake)

    return make


@pytest.fixture
def job(make_job):
    return make_job("local")
