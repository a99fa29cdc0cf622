"""How much the table's properties want a manifest to say about each column."""

import re
import sys
from collections.abc import Iterator, Sequence

from table_schema import Field
from writer_options import number

PREFIX = "write.metadata.metrics."
DEFAULT_BOUND_LENGTH = 16
INFERRED_COLUMNS = 100


def bound_lengths(fields: Sequence[Field], properties: dict[str, str]) -> dict[int, int]:
    """By field id. A column with only counts has 0, and one with no metrics is left out."""
    stated = properties.get(f"{PREFIX}default")
    default = _parse(stated, DEFAULT_BOUND_LENGTH)
    limit = number(properties, f"{PREFIX}max-inferred-column-defaults", INFERRED_COLUMNS)
    lengths = {}
    for rank, field in enumerate(_outermost_first(fields)):
        fallback = default if stated is not None or rank < limit else None
        length = _parse(properties.get(f"{PREFIX}column.{field.name}"), fallback)
        if length is not None:
            lengths[field.id] = length
    return lengths


def _parse(mode: str | None, fallback: int | None) -> int | None:
    mode = (mode or "").strip().lower()
    if match := re.fullmatch(r"truncate\(0*([1-9][0-9]*)\)", mode):
        return int(match[1])
    return {"none": None, "counts": 0, "full": sys.maxsize}.get(mode, fallback)


def _outermost_first(fields: Sequence[Field]) -> Iterator[Field]:
    """The order in which Java's library hands out the default mode."""
    yield from (field for field in fields if not field.children)
    for field in fields:
        if field.children:
            yield from _outermost_first(field.children)
