"""The worker on real S3 servers."""

import pytest
from worker_rig import field, table_of

LONGS = [field(1, "n", "long")]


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
