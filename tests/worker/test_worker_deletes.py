"""Position deletes."""

import pyarrow as pa
from worker_rig import PATH_ID, POSITION_ID, column, field, table_of

LONGS = [field(1, "n", "long")]


def test_positions_count_through_batches_and_row_groups(job, dice):
    file = job.add(table_of(range(20_000)), row_group_size=3001)
    gone = {0, 3000, 3001, 19_999, *dice.sample(range(20_000), 5000), *range(6000, 10_000)}
    job.delete([(file["path"], position) for position in gone], [file])
    assert job.rewrite(LONGS)["n"].to_pylist() == sorted(set(range(20_000)) - gone)
    assert job.result["deleted"] == len(gone)


def test_a_delete_needs_both_the_listing_and_the_exact_path(job):
    first, second = job.add(table_of([0, 1, 2])), job.add(table_of([3, 4]))
    job.delete([(first["path"], 0), (first["uri"], 1), (second["path"], 0)], [first])
    assert job.rewrite(LONGS)["n"].to_pylist() == [1, 2, 3, 4]


def test_duplicates_and_positions_out_of_range_are_harmless(job):
    file = job.add(table_of([0, 1, 2]))
    for _ in range(2):
        job.delete([(file["path"], n) for n in (1, 1, -1, 3, 7, 2**63 - 1)], [file, file])
    assert job.rewrite(LONGS)["n"].to_pylist() == [0, 2]
    assert job.result["deleted"] == 1


def test_the_columns_are_found_by_id(job):
    file = job.add(table_of([0, 1, 2]))
    columns = [
        column(2147483544, "row", pa.struct([column(1, "n", "int64")])),
        column(POSITION_ID, "file_path", "int64"),
        column(PATH_ID, "pos", "string"),
    ]
    job.list_deletes(pa.table([[{"n": 2}], [2], [file["path"]]], pa.schema(columns)), [file])
    assert job.rewrite(LONGS)["n"].to_pylist() == [0, 1]


def test_a_delete_file_that_is_not_understood_is_never_ignored(job):
    file = job.add(table_of([0, 1]))
    delete = job.list_deletes(table_of([0]), [file])
    assert delete["uri"] in job.refusal("skipped", LONGS)
    file["deletes"].clear()
    delete = job.delete([(file["path"], None)], [file])
    assert delete["uri"] in job.refusal("skipped", LONGS)
    job.lake.delete(delete["uri"])
    assert delete["uri"] in job.refusal("error", LONGS)


def test_no_file_is_left_if_no_row_survives(make_job, store_kind):
    job = make_job(store_kind)
    file = job.add(table_of([0, 1]))
    job.add(table_of(pa.array([], pa.int64())))
    job.delete([(file["path"], 0), (file["path"], 1)], [file])
    assert job.run(LONGS) == {
        "rows": 0,
        "deleted": 2,
        "bytes": 0,
        "split-offsets": [],
        "columns": [],
    }
    assert job.output not in job.lake.files()
