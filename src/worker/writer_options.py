"""What the table's properties ask of the Parquet writer."""

from collections.abc import Sequence
from typing import TypeVar

from channel import Json
from problems import Skip
from table_schema import Field, leaves

PREFIX = "write.parquet."
LARGEST_ROW_GROUP_BYTES = 64 << 20
PAGE_BYTES = 1 << 20
BLOOM_FALSE_POSITIVES = 0.01
LARGEST_BLOOM_VALUES = 1_000_000

CODECS = {
    "zstd": "zstd",
    "gzip": "gzip",
    "brotli": "brotli",
    "snappy": "snappy",
    "lz4": "lz4",
    "lz4_raw": "lz4",
    "uncompressed": "none",
    "none": "none",
}
CODECS_WITH_LEVELS = {"zstd", "gzip", "brotli"}
# Parquet's bounds leave NaN out without a word, and Java orders UUIDs differently.
MISLEADING_BOUNDS = {"float", "double", "uuid"}

Number = TypeVar("Number", int, float)


def number(properties: dict[str, str], name: str, default: Number) -> Number:
    try:
        return type(default)(properties.get(name, default))
    except ValueError:
        raise Skip(f"the property {name} is not a number") from None


def row_group_bytes(properties: dict[str, str]) -> int:
    """Measured in memory, so a row group on disk is smaller."""
    wanted = number(properties, f"{PREFIX}row-group-size-bytes", LARGEST_ROW_GROUP_BYTES)
    return min(wanted, LARGEST_ROW_GROUP_BYTES)


def writer_options(fields: Sequence[Field], properties: dict[str, str], group_rows: int) -> Json:
    columns = dict(leaves(fields))
    return _compression(properties) | {
        "data_page_size": number(properties, f"{PREFIX}page-size-bytes", PAGE_BYTES),
        "data_page_version": "1.0",  # as Java writes by default, so that every engine reads it
        "store_decimal_as_integer": True,
        "store_schema": False,
        "write_time_adjusted_to_utc": False,
        "write_page_checksum": True,
        "write_statistics": [p for p, f in columns.items() if f.kind not in MISLEADING_BOUNDS],
        "bloom_filter_options": _bloom_filters(columns, properties, group_rows) or None,
    }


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
    filters = {}
    for path, field in columns.items():
        enabled = properties.get(f"{PREFIX}bloom-filter-enabled.column.{field.name}", "")
        if enabled.lower() == "true" and field.kind != "boolean":
            rate = f"{PREFIX}bloom-filter-fpp.column.{field.name}"
            filters[path] = {
                "ndv": min(group_rows, LARGEST_BLOOM_VALUES),
                "fpp": number(properties, rate, BLOOM_FALSE_POSITIVES),
            }
    return filters
