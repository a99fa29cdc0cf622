"""Files that other writers made, read back by those writers' own readers."""

import uuid

import duckdb
import worker_oracle as oracle
from pyiceberg.expressions import AlwaysTrue
from pyiceberg.io.pyarrow import ArrowScan, PyArrowFileIO, _dataframe_to_data_files
from pyiceberg.manifest import DataFile, FileFormat
from pyiceberg.partitioning import UNPARTITIONED_PARTITION_SPEC
from pyiceberg.schema import Schema
from pyiceberg.table import FileScanTask
from pyiceberg.table.metadata import new_table_metadata
from pyiceberg.table.sorting import UNSORTED_SORT_ORDER
from worker_rig import field, list_of, map_of, struct_of


def test_duckdbs_files(job, tmp_path):
    columns = {
        "i::INT": "int",
        "(i - 2000.25)::DECIMAL(20, 2)": "decimal(20, 2)",
        "(i - 2000.25)::DECIMAL(9, 2)": "decimal(9, 2)",
        "md5(i::TEXT)::UUID": "uuid",
        "TIME '01:02:03.000004'": "time",
        "make_timestamp(i)": "timestamp",
        "to_timestamp(i)": "timestamptz",
        "'é' || i": "string",
        "if(i % 3 = 0, NULL, {'x': i, 'l': [i, NULL]})": struct_of(
            field(20, "x", "long", True), field(21, "l", list_of(22, "long"), True)
        ),
        "MAP {'k': i}": map_of(23, "string", 24, "long"),
    }
    fields = [field(n, f"c{n}", kind, n != 9) for n, kind in enumerate(columns.values(), 1)]
    select = ", ".join(f"{value} AS c{n}" for n, value in enumerate(columns, 1))
    ids = ", ".join(f"c{n}: {n}" for n in range(1, 9)) + (
        ", c9: {__duckdb_field_id: 9, x: 20, l: {__duckdb_field_id: 21, element: 22}}"
        ", c10: {__duckdb_field_id: 10, key: 23, value: 24}"
    )
    source = tmp_path / "duck.parquet"
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as db:
        db.sql(f"COPY (SELECT {select} FROM range(5000) t(i)) TO '{source}' (FIELD_IDS {{{ids}}})")
        job.add(source.read_bytes())

        job.rewrite(fields)

        before, after = (
            db.sql(f"SELECT COLUMNS(*)::TEXT FROM '{path}'").fetchall()
            for path in (source, job.lake.path(job.output))
        )
    assert after == before
    assert oracle.written_ids(job.parquet) == list(oracle.declared_ids(struct_of(*fields)))
    assert job.parquet.schema.column(1).length == 9


def test_pyicebergs_files(job, dice):
    inner = struct_of(field(51, "a b", "string", True), field(52, "l", list_of(53, "long")))
    # PyIceberg cannot hold dates and times as extreme as the oracle's.
    kinds = [kind for kind in oracle.ARROW if kind not in ("date", "timestamp", "timestamptz")]
    kinds += [struct_of(field(50, "x", "int")), map_of(54, "string", 55, inner)]
    drafted = struct_of(*(field(n, f"c {n}", kind) for n, kind in enumerate(kinds, 1)))
    metadata = new_table_metadata(
        Schema.model_validate(drafted),
        UNPARTITIONED_PARTITION_SPEC,
        UNSORTED_SORT_ORDER,
        job.lake.location,
        {"write.metadata.metrics.default": "counts"},
    )
    schema, io = metadata.schema().model_dump(mode="json"), PyArrowFileIO()
    written = []
    for _ in range(2):
        rows = [oracle.random_value(dice, schema) for _ in range(50)]
        table = oracle.to_table(schema, rows).cast(metadata.schema().as_arrow())
        written += _dataframe_to_data_files(metadata, table, io, uuid.uuid4())
    for file in written:
        job.add(job.lake.read(file.file_path))

    job.rewrite(schema["fields"])

    def scan(files):
        reader = ArrowScan(metadata, io, metadata.schema(), AlwaysTrue())
        return reader.to_table([FileScanTask(file) for file in files]).to_pylist()

    output = DataFile.from_args(file_path=job.output, file_format=FileFormat.PARQUET, partition=())
    for file in [output, *written]:
        file.spec_id = 0
    assert len(scan([output])) == 100
    assert repr(scan([output])) == repr(scan(written))
