"""How much the table's properties want a manifest to say about each column."""

import re
import sys
from collections.abc import Iterator, Sequence

from channel import Json
from table_schema import Field
from writer_options import number

PREFIX = "write.metadata.metrics."
DEFAULT_BOUND_LENGTH = 16
INFERRED_COLUMNS = 100
KEEPS_ORDER = re.compile("identity|truncate|year|month|day|hour", re.IGNORECASE)


def bound_lengths(
    fields: Sequence[Field], properties: dict[str, str], sort_order: list[Json]
) -> dict[int, int]:
    """By field id. A column with only counts has 0, and one with no metrics is left out."""
    stated = properties.get(f"{PREFIX}default")
    default = _parse(stated, DEFAULT_BOUND_LENGTH)
    limit = sys.maxsize if stated is not None else _inferred_columns(properties)
    if _width(fields) > limit:
        default = None
    ordered = {key["source-id"] for key in sort_order if KEEPS_ORDER.match(key["transform"])}
    lengths = {}
    for rank, field in enumerate(_outermost_first(fields)):
        length = default
        if (own := properties.get(f"{PREFIX}column.{field.name}")) is not None:
            length = _parse(own, default)
        elif field.id in ordered or (stated is None and rank < limit):
            length = default or DEFAULT_BOUND_LENGTH
        if length is not None:
            lengths[field.id] = length
    return lengths


def _inferred_columns(properties: dict[str, str]) -> int:
    limit = number(properties, f"{PREFIX}max-inferred-column-defaults", INFERRED_COLUMNS)
    return INFERRED_COLUMNS if limit < 0 else limit


def _is_nested(field: Field) -> bool:
    return bool(field.children) and not field.is_variant


def _width(fields: Sequence[Field], parent: str = "struct") -> int:
    """Java's count of columns: structs count, and a map's key only beside a primitive value."""
    if parent == "struct":
        own = sum(field.kind not in ("list", "map") for field in fields)
    else:
        own = 0 if _is_nested(fields[-1]) else len(fields)
    return own + sum(_width(field.children, field.kind) for field in fields if _is_nested(field))


def _parse(mode: str | None, fallback: int | None) -> int | None:
    mode = (mode or "").lower()
    if match := re.fullmatch(r"truncate\(0*([1-9][0-9]*)\)", mode):
        return int(match[1])
    return {"none": None, "counts": 0, "full": sys.maxsize}.get(mode, fallback)


def _outermost_first(fields: Sequence[Field]) -> Iterator[Field]:
    """The order in which Java's library hands out the default mode."""
    yield from (field for field in fields if not _is_nested(field))
    for field in fields:
        if _is_nested(field):
            yield from _outermost_first(field.children)
