"""Finds the field id of each column of a file, in the file or else in the name mapping."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa
from channel import Json
from problems import Skip
from table_schema import FIELD_ID, VARIANT_IDS


@dataclass(frozen=True)
class Column:
    position: int  # among its siblings
    type: pa.DataType
    is_mapped: bool
    children: dict[int, "Column"]


def columns_by_id(schema: pa.Schema, name_mapping: str | None) -> dict[int, Column]:
    root = pa.struct(list(schema))
    have_ids = set(_have_ids(root))
    if have_ids == {True}:
        return _children(root, None)
    if True in have_ids:
        # Engines disagree on whether the name mapping applies to the others.
        raise Skip("only some of its columns have field ids")
    if name_mapping is None:
        raise Skip("it has no field ids, and no name mapping applies")
    try:
        return _children(root, json.loads(name_mapping) or [])
    except (ValueError, TypeError, AttributeError):
        raise Skip("it has no field ids, and the name mapping is malformed") from None


def _parts(parent: pa.DataType) -> list[tuple[str, pa.Field]]:
    """With the names that a mapping uses, whatever the file calls the parts of a list or map."""
    if pa.types.is_map(parent):
        return [("key", parent.key_field), ("value", parent.item_field)]
    if pa.types.is_list(parent):
        return [("element", parent.value_field)]
    return [(member.name, member) for member in parent] if pa.types.is_struct(parent) else []


def _has_id(field: pa.Field) -> bool:
    return FIELD_ID in (field.metadata or {})


def _is_variant(field: pa.Field) -> bool:
    """PyArrow does not pass on Parquet's annotation."""
    members = {name for name, part in _parts(field.type) if not _has_id(part)}
    return _has_id(field) and "metadata" in members and members <= VARIANT_IDS.keys()


def _variant_members(variant: pa.DataType) -> dict[int, Column]:
    return {
        VARIANT_IDS[member.name]: Column(position, member.type, False, {})
        for position, member in enumerate(variant)
        if member.name in VARIANT_IDS
    }


def _have_ids(parent: pa.DataType) -> Iterator[bool]:
    for _, part in _parts(parent):
        yield _has_id(part)
        if not _is_variant(part):
            yield from _have_ids(part.type)


def _children(parent: pa.DataType, mapping: list[Json] | None) -> dict[int, Column]:
    entries = {name: entry for entry in mapping or [] for name in entry.get("names", [])}
    columns = {}
    for position, (name, part) in enumerate(_parts(parent)):
        if mapping is None:
            field_id, inner = int(part.metadata[FIELD_ID]), None
        elif entries.get(name, {}).get("field-id") is not None:
            field_id, inner = int(entries[name]["field-id"]), entries[name].get("fields") or []
        else:
            continue
        if field_id in columns:
            raise Skip(f"two of its columns have the field id {field_id}")
        members = _variant_members(part.type) if _is_variant(part) else _children(part.type, inner)
        columns[field_id] = Column(position, part.type, mapping is not None, members)
    return columns
