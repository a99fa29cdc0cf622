"""Metrics modes and the writer's properties. The random test checks counts and full bounds."""

import math

import duckdb
import pyarrow as pa
import pytest
import worker_oracle as oracle
from worker_rig import field, list_of, struct_of, table_of

METRICS, PARQUET = "write.metadata.metrics.", "write.parquet."
LAST = "\U0010ffff"


def bounds(job, field_id=1):
    return [job.metrics[field_id].get(side) for side in ("lower", "upper")]


def duck(query):
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as db:
        return db.sql(query).fetchall()


@pytest.mark.parametrize(
    ("value", "lower", "upper"),
    [
        ("", "", ""),
        ("éé", "éé", "éé"),
        ("éé!", "éé", "éê"),
        ("a\x7f!", "a\x7f", "a\x80"),
        ("a\ud7ff!", "a\ud7ff", "a\ue000"),
        (f"a{LAST}!", f"a{LAST}", "b"),
        (LAST * 3, LAST * 2, None),
        (b"\1\2\3", b"\1\2", b"\1\3"),
        (b"\1\xff\3", b"\1\xff", b"\2"),
        (b"\xff\xff", b"\xff\xff", b"\xff\xff"),
        (b"\xff\xff\0", b"\xff\xff", None),
    ],
)
def test_bounds_are_truncated(job, value, lower, upper):
    kind = "string" if isinstance(value, str) else "binary"
    job.add(table_of([value]))
    job.rewrite([field(1, "x", kind)], {f"{METRICS}default": "truncate(2)"})
    expected = [None if b is None else oracle.serialized(kind, b).hex() for b in (lower, upper)]
    assert bounds(job) == expected


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([0.0], [0.0, 0.0]),
        ([-0.0], [-0.0, -0.0]),
        ([0.0, -0.0], [-0.0, 0.0]),
        ([-0.0, 0.0, math.nan, -1.0], [-1.0, 0.0]),
        ([math.nan, None], []),
    ],
)
@pytest.mark.parametrize("kind", ["float", "double"])
def test_zeros_are_ordered_and_nan_is_no_bound(job, kind, values, expected):
    job.add(table_of(pa.array(values, oracle.ARROW[kind])))
    job.rewrite([field(1, "x", kind)])
    assert bounds(job) == ([oracle.serialized(kind, b).hex() for b in expected] or [None, None])


def test_an_engine_still_finds_nan(job):
    job.add(table_of([1.0, math.nan]))
    job.rewrite([field(1, "x", "double")])
    assert duck(f"SELECT count(*) FROM '{job.lake.path(job.output)}' WHERE x > 5") == [(1,)]


@pytest.mark.parametrize(
    ("properties", "lengths"),
    [
        ({}, {2: 16, 3: 16, 4: 16}),
        ({"default": "Counts", "column.s.a b": "full"}, {2: 20, 3: 0, 4: 0}),
        ({"default": "none", "column.y": "truncate(3)"}, {4: 3}),
        ({"default": "truncate(0)", "column.x": "none", "column.y": "?"}, {2: 16, 4: 16}),
        ({"max-inferred-column-defaults": "1", "column.y": "counts"}, {3: 16, 4: 0}),
        ({"max-inferred-column-defaults": "1", "default": "full"}, {2: 20, 3: 20, 4: 20}),
    ],
)
def test_modes_are_honoured(job, properties, lengths):
    nested = field(1, "s", struct_of(field(2, "a b", "string")))
    fields, text = [nested, field(3, "x", "string"), field(4, "y", "string")], "t" * 20
    job.add(oracle.to_table(struct_of(*fields), [{1: {2: text}, 3: text, 4: text}]))
    job.rewrite(fields, {METRICS + name: value for name, value in properties.items()})
    assert {n: len(entry.get("lower", "")) // 2 for n, entry in job.metrics.items()} == lengths


def test_only_the_first_hundred_columns_have_metrics_by_default(job):
    job.add(table_of([1]))
    job.rewrite([field(n, f"c{n}", "long") for n in range(1, 103)])
    assert list(job.metrics) == list(range(1, 101))


@pytest.mark.parametrize(
    ("codec", "written"),
    [(None, "ZSTD"), ("GZIP", "GZIP"), ("lz4", "SNAPPY")]
    + [(name, name.upper()) for name in ("snappy", "brotli", "lz4_raw", "uncompressed")],
)
def test_the_codec_is_honoured(job, codec, written):
    job.add(table_of([1]))
    properties = {f"{PARQUET}compression-codec": codec} if codec else {}
    job.rewrite([field(1, "n", "long")], properties | {f"{PARQUET}compression-level": "3"})
    query = f"SELECT compression FROM parquet_metadata('{job.lake.path(job.output)}')"
    assert duck(query) == [(written,)]


@pytest.mark.parametrize(
    ("name", "smaller", "larger"),
    [("compression-level", "15", "-5"), ("page-size-bytes", "1048576", "100")],
)
def test_level_and_page_size_take_effect(job, name, smaller, larger):
    job.add(table_of([f"row {n % 999}" for n in range(50_000)]))
    fields = [field(1, "s", "string")]
    sizes = [job.run(fields, {PARQUET + name: value})["bytes"] for value in (smaller, larger)]
    assert sizes[0] < sizes[1]


def test_values_that_never_repeat_get_no_dictionary(job):
    job.add(table_of(range(5_000), [n % 100 for n in range(5_000)]))
    job.rewrite([field(1, "unique", "long"), field(2, "repeating", "long")])
    group = job.footer.row_group(0)
    assert [group.column(n).has_dictionary_page for n in (0, 1)] == [False, True]


def test_a_dictionary_ends_at_its_size(job):
    job.add(table_of([n // 2 for n in range(100_000)]))
    properties = {f"{PARQUET}compression-codec": "uncompressed"}
    job.rewrite([field(1, "n", "long")], properties | {f"{PARQUET}dict-size-bytes": "100000"})
    chunk = job.footer.row_group(0).column(0)
    # PyArrow looks at the size once in 1,024 values.
    assert 100_000 <= chunk.data_page_offset - chunk.dictionary_page_offset < 110_000


@pytest.mark.parametrize(
    ("name", "value"),
    [("compression-codec", "lzo"), ("page-size-bytes", "x"), ("page-row-limit", "0")],
)
def test_a_property_that_cannot_be_honoured_is_a_skip(job, name, value):
    job.add(table_of([1]))
    reason = job.refusal("skipped", [field(1, "n", "long")], {PARQUET + name: value})
    assert value in reason.split() or name in reason


@pytest.mark.parametrize("kind", ["long", "boolean"])
def test_split_offsets_are_where_row_groups_start(job, dice, kind):
    job.add(table_of([dice.random() < 0.5 if kind == "boolean" else n for n in range(50_000)]))
    job.rewrite([field(1, "x", kind)], {f"{PARQUET}row-group-size-bytes": "2000"})
    groups = [job.footer.row_group(n) for n in range(job.footer.num_row_groups)]
    sizes = [group.column(0).total_compressed_size for group in groups]
    assert len(groups) > 2
    assert job.result["split-offsets"] == [4 + sum(sizes[:n]) for n in range(len(sizes))]
    assert job.metrics[1]["bytes"] == sum(sizes)


@pytest.mark.parametrize(
    ("properties", "size"),
    [({}, 65536), ({"max-bytes": "5000"}, 4096), ({"ndv.column.n": "800"}, 1024)],
)
def test_a_bloom_filter_has_the_size_that_is_asked_for(job, properties, size):
    job.add(table_of(range(50_000)))
    properties = properties | {"enabled.column.n": "true"}
    properties = {f"{PARQUET}bloom-filter-{name}": value for name, value in properties.items()}
    job.rewrite([field(1, "n", "long")], properties)
    query = f"SELECT bloom_filter_length FROM parquet_metadata('{job.lake.path(job.output)}')"
    ((with_header,),) = duck(query)
    assert size < with_header < size + 32


def test_bloom_filters_are_written_where_asked_and_hide_no_row(job, dice):
    kinds = ["long", "string", "uuid", "decimal(9, 2)", "boolean", list_of(9, "int"), "int"]
    schema = struct_of(*(field(n, f"c {n}", kind, True) for n, kind in enumerate(kinds, 1)))
    job.add(oracle.to_table(schema, [oracle.random_value(dice, schema) for _ in range(200)]))
    names = ["c 1", "c 2", "c 3", "c 4", "c 5", "c 6.element"]
    properties = {f"{PARQUET}bloom-filter-enabled.column.{name}": "true" for name in names}
    table, path = job.rewrite(schema["fields"], properties), job.lake.path(job.output)

    filtered = f"SELECT column_id FROM parquet_metadata('{path}') WHERE bloom_filter_offset > 0"
    assert duck(filtered) == [(0,), (1,), (2,), (3,), (5,)]
    for name in ("c_x201", "c_x203", "c_x204"):
        values = table[name].to_pylist()
        query = f"SELECT count(*) FROM '{path}' WHERE {name} = '{values[7]}'"
        assert duck(query) == [(values.count(values[7]),)]
