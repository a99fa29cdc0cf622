"""Puts rows in the table's sort order."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain

import mmh3
import pyarrow as pa
import pyarrow.compute as pc
from background import read_ahead
from channel import Json, Progress
from engine import query
from parquet_input import BATCH_BYTES
from problems import Skip
from projection import Projection, leaf_values
from single_values import serialize, to_value
from table_schema import Field, find_path
from task import Task

Transform = Callable[[Field, pa.Array, int], pa.Array]


def _counted(values: pa.Array) -> pa.Array:
    """DuckDB then needs no time zone, and takes no value for infinity."""
    if not pa.types.is_temporal(values.type):
        return values
    return values.view(pa.int32() if values.type.bit_width == 32 else pa.int64())


def _identity(_: Field, values: pa.Array, __: int) -> pa.Array:
    """Floats go by their bits, since Iceberg puts -0.0 before 0.0, and DuckDB does not."""
    if not pa.types.is_floating(values.type):
        return _counted(values)
    bits, greatest = values.cast(pa.float64()).view(pa.int64()), 2**63 - 1
    in_order = pc.if_else(pc.less(bits, 0), pc.bit_wise_xor(bits, greatest), bits)
    return pc.if_else(pc.is_nan(values), greatest, in_order)


def _bucket(field: Field, values: pa.Array, count: int) -> pa.Array:
    def bucket(scalar: pa.Scalar) -> int:
        value = to_value(field, scalar)
        if isinstance(value, int) and field.kind != "decimal":
            micros = value // 1000 if field.kind.endswith("_ns") else value
            value = micros.to_bytes(8, "little", signed=True)
        return (mmh3.hash(serialize(field, value)) & 0x7FFFFFFF) % count

    encoded = values.dictionary_encode()
    return pa.array(map(bucket, encoded.dictionary), pa.int32()).take(encoded.indices)


def _truncate(field: Field, values: pa.Array, width: int) -> pa.Array:
    if field.kind == "string":
        return pc.utf8_slice_codeunits(values, 0, width)
    if field.kind == "binary":
        return pc.binary_slice(values, 0, width)
    encoded = values.dictionary_encode()
    steps = (int(to_value(field, scalar)) // width for scalar in encoded.dictionary)
    return pa.array(steps, pa.decimal128(38)).take(encoded.indices)


def _floor(unit: str) -> Transform:
    return lambda _, values, __: _counted(pc.floor_temporal(values, unit=unit))


# Each gives values in the same order as the transform's own.
TRANSFORMS: dict[str, Transform] = {
    "identity": _identity,
    "void": lambda _, values, __: pa.nulls(len(values), pa.int32()),
    "bucket": _bucket,
    "truncate": _truncate,
} | {unit: _floor(unit) for unit in ("year", "month", "day", "hour")}


class Key:
    def __init__(self, fields: tuple[Field, ...], order: Json) -> None:
        match = re.fullmatch(r"(\w+)(?:\[(\d+)\])?", order["transform"].lower())
        path = find_path(fields, order["source-id"])
        if not match or match[1] not in TRANSFORMS or not path:
            raise Skip(f"its sort order has a column or a transform that is unknown: {order}")
        self._fields, self._path = fields, path
        self._transform, self._argument = TRANSFORMS[match[1]], int(match[2] or 0)
        self.sql = "DESC" if order["direction"].lower() == "desc" else "ASC"
        self.sql += " NULLS LAST" if order["null-order"].lower() == "nulls-last" else " NULLS FIRST"

    def of(self, batch: pa.RecordBatch) -> pa.Array:
        values = leaf_values(self._fields, self._path, batch)
        return self._transform(self._path[-1], values, self._argument)


def sort_rows(
    task: Task, progress: Progress, batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    """Keys are copies, since DuckDB rebuilds a key from a form that has lost a zero's sign."""
    keys = [Key(task.fields, order) for order in task.sort_order]
    columns = [f"c{n}" for n in range(len(task.fields))]
    names = columns + [f"k{n}" for n in range(len(keys))]

    def with_keys(batch: pa.RecordBatch) -> pa.RecordBatch:
        arrays = [
            column.view(field.storage)
            for field, column in zip(task.fields, batch.columns, strict=True)
        ]
        return pa.record_batch(arrays + [key.of(batch) for key in keys], names=names)

    keyed = read_ahead(map(with_keys, batches), BATCH_BYTES)
    if (first := next(keyed, None)) is None:
        return
    order = ", ".join(f"k{n} {key.sql}" for n, key in enumerate(keys))
    sql = f"SELECT {', '.join(columns)} FROM input ORDER BY {order}"
    projection = Projection(task.fields, {}, None)
    for batch in query(task.memory, progress, sql, first.schema, chain([first], keyed)):
        yield projection.restore(batch)
