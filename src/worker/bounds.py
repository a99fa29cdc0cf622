"""Finds the least and greatest of some values, and shortens them so that they still bound all."""

import math
import sys

import pyarrow as pa
import pyarrow.compute as pc
from single_values import Value, to_value
from table_schema import Field

SURROGATES = range(0xD800, 0xE000)


def extremes(field: Field, values: pa.ChunkedArray) -> list[Value]:
    """The values hold no NaN."""
    if values.null_count == len(values):
        return []
    found = [to_value(field, scalar) for scalar in pc.min_max(values).values()]
    if field.kind in ("float", "double") and 0 in found:
        # Arrow takes the two zeros for equal, and may have returned either.
        zeros = pc.unique(values.filter(pc.equal(values, 0.0)).cast(pa.string())).to_pylist()
        found += [float(zero) for zero in zeros]
    return found


def in_order(value: Value) -> tuple[Value, float]:
    """A sort key by which -0.0 comes before 0.0."""
    return value, math.copysign(1, value) if isinstance(value, float) else 0


def shorten_lower(field: Field, value: bytes, length: int) -> bytes:
    return value.decode()[:length].encode() if field.kind == "string" else value[:length]


def shorten_upper(field: Field, value: bytes, length: int) -> bytes | None:
    """None if nothing that short is great enough."""
    if shorten_lower(field, value, length) == value:
        return value
    if field.kind != "string":
        kept = value[:length].rstrip(b"\xff")
        return kept[:-1] + bytes([kept[-1] + 1]) if kept else None
    text = value.decode()[:length].rstrip(chr(sys.maxunicode))
    if not text:
        return None
    following = ord(text[-1]) + 1
    return (text[:-1] + chr(SURROGATES.stop if following in SURROGATES else following)).encode()
