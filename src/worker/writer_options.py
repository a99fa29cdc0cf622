"""What the table's properties ask of the Parquet writer."""

import math
from collections.abc import Iterator, Sequence
from typing import TypeVar

import pyarrow as pa
import pyarrow.compute as pc
from channel import Json
from problems import Skip
from table_schema import Field, leaves, one_value_a_row

PREFIX = "write.parquet."
LARGEST_ROW_GROUP_BYTES = 64 << 20
PAGE_BYTES = 1 << 20
PAGE_ROWS = 20_000
DICTIONARY_BYTES = 2 << 20
FEWEST_SAMPLES = 1_000
DISTINCT_SHARE = 0.8
BLOOM_BYTES = 1 << 20
BLOOM_FALSE_POSITIVES = 0.01
LARGEST_BLOOM_VALUES = 1_000_000
LARGEST_INTEGER_DECIMAL = 18

CODECS = {
    "zstd": "zstd",
    "gzip": "gzip",
    "brotli": "brotli",
    "snappy": "snappy",
    # PyArrow cannot write Java's LZ4, only LZ4_RAW, which Trino cannot read.
    "lz4": "snappy",
    "lz4_raw": "lz4",
    "uncompressed": "none",
    "none": "none",
}
CODECS_WITH_LEVELS = {"zstd", "gzip", "brotli"}
# Parquet's bounds leave NaN out without a word, and Java orders UUIDs differently.
MISLEADING_BOUNDS = {"float", "double", "uuid", "geometry", "geography"}

Number = TypeVar("Number", int, float)


def number(properties: dict[str, str], name: str, default: Number) -> Number:
    try:
        return type(default)(properties.get(name, default))
    except ValueError:
        raise Skip(f"the property {name} is not a number") from None


def _positive(properties: dict[str, str], name: str, default: int) -> int:
    if (value := number(properties, name, default)) <= 0:
        raise Skip(f"the property {name} is not positive")
    return value


def _flag(properties: dict[str, str], name: str, default: bool) -> bool:
    return properties[name].lower() == "true" if name in properties else default


def has_statistics(properties: dict[str, str], field: Field) -> bool:
    return _flag(properties, f"{PREFIX}stats-enabled.column.{field.name}", True)


def row_group_bytes(properties: dict[str, str]) -> int:
    """Measured in memory, so a row group on disk is smaller."""
    wanted = number(properties, f"{PREFIX}row-group-size-bytes", LARGEST_ROW_GROUP_BYTES)
    return min(wanted, LARGEST_ROW_GROUP_BYTES)


def writer_options(fields: Sequence[Field], properties: dict[str, str], group: pa.Table) -> Json:
    """`group` is the file's first row group."""
    columns, trusted = dict(leaves(fields)), set(_with_sound_statistics(fields))
    varied = {
        f.id for f, values in one_value_a_row(fields, group.columns) if _never_repeats(values)
    }
    return _compression(properties) | {
        "data_page_size": number(properties, f"{PREFIX}page-size-bytes", PAGE_BYTES),
        "max_rows_per_page": _positive(properties, f"{PREFIX}page-row-limit", PAGE_ROWS),
        # With 1.0, dictionary pages are labelled as Java's are, but nanoseconds are cut off.
        "version": "2.6" if any(f.kind.endswith("_ns") for f in columns.values()) else "1.0",
        "data_page_version": "1.0",  # as Java writes by default, so that every engine reads it
        "use_dictionary": [
            p for p, f in columns.items() if f.id not in varied and _has_dictionary(properties, f)
        ],
        "dictionary_pagesize_limit": _positive(
            properties, f"{PREFIX}dict-size-bytes", DICTIONARY_BYTES
        ),
        "store_decimal_as_integer": True,
        "store_schema": False,
        "write_time_adjusted_to_utc": False,
        "write_page_checksum": True,
        "write_statistics": [
            path
            for path, field in columns.items()
            if field.id in trusted and has_statistics(properties, field)
        ],
        "bloom_filter_options": _bloom_filters(columns, properties, len(group)) or None,
    }


def _with_sound_statistics(fields: Sequence[Field]) -> Iterator[int]:
    """None in a list or map, where PyArrow 24 can count too few nulls."""
    for field in fields:
        if field.kind == "struct" and not field.is_variant:
            yield from _with_sound_statistics(field.children)
        elif not field.children and field.kind not in MISLEADING_BOUNDS:
            yield field.id


def _never_repeats(values: pa.ChunkedArray) -> bool:
    """Java too gives up a dictionary that saves nothing on its first page."""
    if isinstance(values.type, pa.BaseExtensionType):
        return False
    page = values.slice(0, PAGE_ROWS).drop_null()
    return len(page) >= FEWEST_SAMPLES and len(pc.unique(page)) >= len(page) * DISTINCT_SHARE


def _has_dictionary(properties: dict[str, str], field: Field) -> bool:
    """Java gives none to fixed-length byte arrays, and some of its readers fail on one."""
    if field.kind in ("uuid", "fixed") or (
        field.kind == "decimal" and field.plain_type.precision > LARGEST_INTEGER_DECIMAL
    ):
        return False
    default = _flag(properties, "parquet.enable.dictionary", True)
    return _flag(properties, f"{PREFIX}dict-encoding-enabled.column.{field.name}", default)


def _compression(properties: dict[str, str]) -> Json:
    name = properties.get(f"{PREFIX}compression-codec", "zstd").lower()
    if name not in CODECS:
        raise Skip(f"PyArrow cannot write the compression codec {name}")
    options: Json = {"compression": CODECS[name]}
    if name in CODECS_WITH_LEVELS and f"{PREFIX}compression-level" in properties:
        options["compression_level"] = number(properties, f"{PREFIX}compression-level", 0)
    elif name == "gzip":
        options["compression_level"] = 6  # PyArrow's own 9 takes several times as long
    return options


def _bloom_filters(columns: dict[str, Field], properties: dict[str, str], group_rows: int) -> Json:
    return {
        path: _bloom_filter(properties, field, group_rows)
        for path, field in columns.items()
        if _flag(properties, f"{PREFIX}bloom-filter-enabled.column.{field.name}", False)
        and field.kind != "boolean"
    }


def _bloom_filter(properties: dict[str, str], field: Field, group_rows: int) -> Json:
    name = f"{PREFIX}bloom-filter-fpp.column.{field.name}"
    if not 0 < (rate := number(properties, name, BLOOM_FALSE_POSITIVES)) < 1:
        raise Skip(f"the property {name} is not between 0 and 1")
    values = _positive(properties, f"{PREFIX}bloom-filter-ndv.column.{field.name}", group_rows)
    # PyArrow takes no size. It derives one from these two, and rounds it up to a power of two.
    limit = _positive(properties, f"{PREFIX}bloom-filter-max-bytes", BLOOM_BYTES)
    fitting = int(2 ** (limit.bit_length() - 1) * -math.log1p(-(rate ** (1 / 8))))
    return {"ndv": max(1, min(values, fitting, LARGEST_BLOOM_VALUES)), "fpp": rate}
