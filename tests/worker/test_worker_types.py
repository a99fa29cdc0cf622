"""The output's Parquet types, and the conversions into them."""

import datetime
import re
import struct
from decimal import Decimal

import pyarrow as pa
import pytest
import worker_oracle as oracle
from worker_rig import column, field, list_of, map_of, struct_of, table_of

TIME = "isAdjustedToUTC=%s, timeUnit=microseconds"
SPECIFIED = {
    "boolean": ("BOOLEAN", 0, "None"),
    "int": ("INT32", 0, "None"),
    "long": ("INT64", 0, "None"),
    "float": ("FLOAT", 0, "None"),
    "double": ("DOUBLE", 0, "None"),
    "decimal(9, 2)": ("INT32", 0, "Decimal(precision=9, scale=2)"),
    "decimal(10, 2)": ("INT64", 0, "Decimal(precision=10, scale=2)"),
    "decimal(18, 2)": ("INT64", 0, "Decimal(precision=18, scale=2)"),
    "decimal(19, 2)": ("FIXED_LEN_BYTE_ARRAY", 9, "Decimal(precision=19, scale=2)"),
    "decimal(38, 2)": ("FIXED_LEN_BYTE_ARRAY", 16, "Decimal(precision=38, scale=2)"),
    "date": ("INT32", 0, "Date"),
    "time": ("INT64", 0, f"Time({TIME % 'false'}"),
    "timestamp": ("INT64", 0, f"Timestamp({TIME % 'false'}"),
    "timestamptz": ("INT64", 0, f"Timestamp({TIME % 'true'}"),
    "string": ("BYTE_ARRAY", 0, "String"),
    "uuid": ("FIXED_LEN_BYTE_ARRAY", 16, "UUID"),
    "fixed[3]": ("FIXED_LEN_BYTE_ARRAY", 3, "None"),
    "binary": ("BYTE_ARRAY", 0, "None"),
}


@pytest.mark.parametrize("kind", SPECIFIED)
def test_each_type_is_written_as_specified_at_every_depth(job, dice, kind):
    schema = struct_of(
        field(1, "a", kind, True),
        field(2, "s", struct_of(field(3, "b", kind, True))),
        field(4, "l", list_of(5, kind)),
        field(6, "m", map_of(7, kind, 8, kind)),
    )
    rows = [oracle.random_value(dice, schema) for _ in range(2500)]
    job.add(oracle.to_table(schema, rows))

    assert repr(oracle.from_table(schema, job.rewrite(schema["fields"]))) == repr(rows)

    paths = ["a", "s.b", "l.list.element", "m.key_value.key", "m.key_value.value"]
    assert [written.path for written in job.parquet.schema] == paths
    physical, length, logical = SPECIFIED[kind]
    for written in job.parquet.schema:
        assert (written.physical_type, max(written.length, 0)) == (physical, length)
        assert str(written.logical_type).startswith(logical)
    assert oracle.written_ids(job.parquet) == list(oracle.declared_ids(schema))
    assert not job.footer.metadata


def test_every_bit_of_a_float_is_kept(job):
    bits = [0, 1 << 63, 1, 0x7FF8 << 48, 0xFFF8 << 48, (0x7FF8 << 48) + 5, (0x7FF0 << 48) + 1] * 3
    job.add(table_of(pa.array(bits, pa.uint64()).view(pa.float64())))
    table = job.rewrite([field(1, "x", "double")])
    assert table["x"].chunk(0).view(pa.uint64()).to_pylist() == bits


@pytest.mark.parametrize(
    ("found", "kind", "expected"),
    [
        (pa.array([-128], pa.int8()), "int", -128),
        (pa.array([65535], pa.uint16()), "int", 65535),
        (pa.array([2**32 - 1], pa.uint32()), "long", 2**32 - 1),
        (pa.array([0.1], pa.float32()), "double", struct.unpack("f", struct.pack("f", 0.1))[0]),
        (pa.array([-1], pa.timestamp("ms")), "timestamp", -1000),
        (pa.array([5000], pa.timestamp("ns")), "timestamptz", 5),
        (pa.array([7], pa.timestamp("us", "Asia/Tokyo")), "timestamp", 7),
        (pa.array([7], pa.time32("ms")), "time", 7000),
        (pa.array([b"ok"]), "string", "ok"),
        (pa.array(["ok"], pa.large_string()), "string", "ok"),
        (pa.array(["ok"], pa.string_view()), "string", "ok"),
        (pa.array(["ok"]).dictionary_encode(), "string", "ok"),
        (pa.array(["{}"], pa.json_()), "string", "{}"),
        (pa.array([b"u" * 16], pa.uuid()), "uuid", b"u" * 16),
        (pa.array([Decimal("-1.25")], pa.decimal256(5, 2)), "decimal(9, 2)", -125),
        (pa.nulls(1), "uuid", None),
        (pa.nulls(1), list_of(2, "int"), None),
    ],
    ids=lambda value: str(getattr(value, "type", "")),
)
def test_other_forms_of_a_type_are_converted(job, found, kind, expected):
    job.add(table_of(found))
    fields = [field(1, "x", kind)]
    assert oracle.from_table(struct_of(*fields), job.rewrite(fields)) == [{1: expected}]


def test_int96_timestamps_keep_their_whole_range(job):
    times = [datetime.datetime.min, datetime.datetime(1969, 12, 31, 1), datetime.datetime.max]
    job.add(table_of(times), use_deprecated_int96_timestamps=True)
    table = job.rewrite([field(1, "t", "timestamptz")])
    assert table["t"].to_pylist() == [time.replace(tzinfo=datetime.UTC) for time in times]


@pytest.mark.parametrize(
    ("found", "kind"),
    [
        (pa.array([2**31]), "int"),
        (pa.array([2**63], pa.uint64()), "long"),
        (pa.array([0.5]), "float"),
        (pa.array([1]), "double"),
        (pa.array([1]), "timestamp"),
        (pa.array(["1"]), "long"),
        (pa.array([1], pa.timestamp("ns")), "timestamp"),
        (pa.array([2**62], pa.timestamp("ms")), "timestamp"),
        (pa.array([1], pa.time64("ns")), "time"),
        (pa.array([Decimal("1.5")]), "decimal(9,2)"),
        (pa.array([Decimal("123.45")]), "decimal(4,2)"),
        (pa.array([Decimal(10**9)]).view(pa.decimal128(9, 0)), "decimal(9,0)"),
        (pa.array([b"\xff"]), "string"),
        (pa.array([b"\xff"]).view(pa.string()), "string"),
        (pa.array([b"abcd"], pa.binary(4)), "fixed[3]"),
        (pa.array([1]), list_of(2, "long")),
        (pa.array([1]), "timestamp_ns"),
        (pa.array([1]), struct_of()),
    ],
    ids=lambda value: str(getattr(value, "type", "")),
)
def test_what_would_change_a_value_is_skipped(job, found, kind):
    job.add(table_of(found))
    assert " price" in job.refusal("skipped", [field(1, "price", kind)])


@pytest.mark.parametrize("shape", [pa.large_list, pa.list_view, lambda item: pa.list_(item, 2)])
def test_an_embedded_arrow_schema_is_ignored(job, shape):
    schema = pa.schema([column(1, "ARROW:schema", shape(column(2, "item", pa.int32())))])
    job.add(pa.table([[[1, 2], [3, None]]], schema), use_compliant_nested_type=False)
    table = job.rewrite([field(1, "l", list_of(2, "long"))])
    assert table["l"].to_pylist() == [[1, 2], [3, None]]


def test_names_are_escaped_as_java_does_and_stay_distinct(job):
    names = ["a b", "a_x20b", "1st", "a.b", "größe"]
    job.add(table_of(*([n] for n in range(5))))
    table = job.rewrite([field(n, name, "long") for n, name in enumerate(names, 1)])
    assert table.to_pylist() == [{"a_x20b": 0, "a_x20b_": 1, "_1st": 2, "a_x2Eb": 3, "größe": 4}]


def variants(*members):
    parts = [pa.field(name, pa.binary()) for name in ("metadata", "value", *members)]
    return pa.array([{"metadata": b"\x01\x00\x00", "value": b"\x0c\x07"}, None], pa.struct(parts))


@pytest.mark.parametrize("name", ["v", "long" * 40])
def test_a_variant_keeps_its_bytes_and_its_annotation(job, name):
    job.add(table_of([2, 1], variants()))
    key = {"source-id": 1, "transform": "identity", "direction": "asc", "null-order": "nulls-last"}
    added = field(300, "s", struct_of(field(301, "w", "variant")))
    fields = [field(1, "n", "long"), field(2, name, "variant"), added]

    table = job.rewrite(fields, order={"order-id": 1, "fields": [key]})

    assert table[name].to_pylist() == variants().to_pylist()[::-1]
    annotated = re.findall(r"field_id=(\d+) \w+ \(Variant\(1\)\)", str(job.parquet.schema))
    assert annotated == ["2", "301"]
    assert job.metrics.keys() == {1}


def test_a_shredded_variant_is_skipped(job):
    job.add(table_of(variants("typed_value")))
    assert "variant column v is shredded" in job.refusal("skipped", [field(1, "v", "variant")])


def test_a_variant_is_not_taken_for_a_struct(job):
    job.add(table_of(variants()))
    fields = [field(1, "v", struct_of(field(2, "value", "binary")))]
    assert "is a variant in only one" in job.refusal("skipped", fields)
