"""An Iceberg schema, with the Arrow types that PyArrow writes as the specified Parquet types."""

import json
import re
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from channel import Json
from problems import Skip

FIELD_ID = b"PARQUET:field_id"

# A variant is stored as a struct whose members have no field ids. These stand in for them.
VARIANT_IDS = {"metadata": -1, "value": -2, "typed_value": -3}

PRIMITIVES = {
    "boolean": pa.bool_(),
    "int": pa.int32(),
    "long": pa.int64(),
    "float": pa.float32(),
    "double": pa.float64(),
    "date": pa.date32(),
    "time": pa.time64("us"),
    "timestamp": pa.timestamp("us"),
    "timestamptz": pa.timestamp("us", "UTC"),
    "timestamp_ns": pa.timestamp("ns"),
    "timestamptz_ns": pa.timestamp("ns", "UTC"),
    "string": pa.string(),
    "uuid": pa.uuid(),
    "binary": pa.binary(),
}


SPATIAL = re.compile(r"(geometry|geography)(?:\(\s*([^,]*?)\s*(?:,\s*(\w+)\s*)?\))?")


class SpatialType(pa.ExtensionType):  # type: ignore[misc]
    """PyArrow writes GeoArrow's type as Parquet's GEOMETRY or GEOGRAPHY."""

    def __init__(self, parameters: bytes) -> None:
        self._parameters = parameters
        super().__init__(pa.binary(), "geoarrow.wkb")

    def __arrow_ext_serialize__(self) -> bytes:
        return self._parameters

    @classmethod
    def __arrow_ext_deserialize__(cls, _: pa.DataType, parameters: bytes) -> "SpatialType":
        return cls(parameters)


@dataclass(frozen=True)
class Field:
    id: int
    name: str  # in full, as table properties spell it
    kind: str  # the Iceberg type without its parameters
    required: bool
    default: Any  # its initial-default as JSON, or None
    arrow: pa.Field
    children: tuple["Field", ...]

    @property
    def is_variant(self) -> bool:
        """Its kind is "struct"."""
        return bool(self.children) and self.children[0].id == VARIANT_IDS["metadata"]

    @property
    def plain_type(self) -> pa.DataType:
        """Arrow computes with the bytes of a UUID, but not with a UUID."""
        return getattr(self.arrow.type, "storage_type", self.arrow.type)

    @property
    def storage(self) -> pa.DataType:
        """The same bytes, as a type whose values no engine has a reason to change or refuse."""
        parts = [pa.field(f"f{n}", part.storage) for n, part in enumerate(self.children)]
        if self.kind == "struct":
            return pa.struct(parts)
        if parts:
            return pa.list_(parts[0] if self.kind == "list" else pa.struct(parts))
        plain = self.plain_type
        if pa.types.is_temporal(plain) or pa.types.is_floating(plain):
            return pa.int32() if plain.bit_width == 32 else pa.int64()
        return plain


def parse_schema(schema: Json) -> tuple[Field, ...]:
    return _members(schema["fields"], "")


def arrow_schema(fields: Sequence[Field]) -> pa.Schema:
    return pa.schema([field.arrow for field in fields])


def leaves(fields: Sequence[Field], prefix: str = "") -> Iterator[tuple[str, Field]]:
    """The primitive fields in the order of a Parquet file's columns, each with its path there."""
    for field in fields:
        path = prefix + field.arrow.name
        if field.children:
            between = {"struct": ".", "list": ".list.", "map": ".key_value."}[field.kind]
            yield from leaves(field.children, path + between)
        else:
            yield path, field


def one_value_a_row(
    fields: Sequence[Field], columns: list[pa.ChunkedArray]
) -> Iterator[tuple[Field, pa.ChunkedArray]]:
    """The primitive fields outside lists and maps. A member is null where its struct is."""
    for field, values in zip(fields, columns, strict=True):
        if field.kind == "struct" and not field.is_variant:
            yield from one_value_a_row(field.children, values.flatten())
        elif not field.children:
            yield field, values


def find_path(fields: Sequence[Field], field_id: int) -> list[Field]:
    """The structs that lead to a field, and then the field. Empty if none do."""
    for field in fields:
        if field.id == field_id:
            return [field]
        if field.kind == "struct" and (rest := find_path(field.children, field_id)):
            return [field, *rest]
    return []


def _members(members: list[Json], prefix: str) -> tuple[Field, ...]:
    members = [member for member in members if member["type"] != "unknown"]  # it is never stored
    if not members:
        raise Skip(f"Parquet cannot hold the empty struct {prefix.rstrip('.') or 'of the table'}")
    fields: dict[str, Field] = {}
    for member in members:
        column = _column_name(member["name"])
        while column in fields:
            column += "_"
        fields[column] = _field(member, prefix + member["name"], column)
    return tuple(fields.values())


def _column_name(name: str) -> str:
    """Escaped as by Iceberg's Java library, some of whose readers need names that Avro allows."""
    units = [chr(unit) for (unit,) in struct.iter_unpack(">H", name.encode("utf-16-be"))]
    escaped = "".join(
        c if c.isalpha() or c.isdecimal() or c == "_" else f"_x{ord(c):X}" for c in units
    )
    return f"_{escaped}" if not escaped or escaped[0].isdecimal() else escaped


def _field(member: Json, name: str, column: str) -> Field:
    declared, required = member["type"], member["required"]
    if declared == "variant":
        kind, children = "struct", _variant_members(name)
        arrow_type = pa.struct([child.arrow for child in children])
    elif isinstance(declared, str):
        kind, children = re.split(r"[(\[]", declared)[0], tuple[Field, ...]()
        arrow_type = _primitive(declared, name)
    else:
        kind = declared["type"]
        children, arrow_type = _nested(declared, name)
    arrow = pa.field(column, arrow_type, not required, {FIELD_ID: str(member["id"])})
    return Field(member["id"], name, kind, required, member.get("initial-default"), arrow, children)


def _variant_members(name: str) -> tuple[Field, ...]:
    members = [pa.field(part, pa.binary(), False) for part in ("metadata", "value")]
    return tuple(
        Field(VARIANT_IDS[member.name], name, "binary", True, None, member, ())
        for member in members
    )


def _primitive(declared: str, name: str) -> pa.DataType:
    if match := re.fullmatch(r"decimal\(\s*(\d+)\s*,\s*(\d+)\s*\)", declared):
        return pa.decimal128(int(match[1]), int(match[2]))
    if match := re.fullmatch(r"fixed\[\s*(\d+)\s*\]", declared):
        return pa.binary(int(match[1]))
    if match := SPATIAL.fullmatch(declared):
        edges = {"edges": (match[3] or "spherical").lower()} if match[1] == "geography" else {}
        return SpatialType(json.dumps({"crs": match[2] or "OGC:CRS84"} | edges).encode())
    if declared not in PRIMITIVES:
        raise Skip(f"column {name} has the unsupported type {declared}")
    return PRIMITIVES[declared]


def _nested(declared: Json, name: str) -> tuple[tuple[Field, ...], pa.DataType]:
    def part(role: str) -> Field:
        required = role == "key" or declared[f"{role}-required"]
        member = {"id": declared[f"{role}-id"], "type": declared[role], "required": required}
        return _field(member, f"{name}.{role}", role)

    if declared["type"] == "list":
        element = part("element")
        return (element,), pa.list_(element.arrow)
    if declared["type"] == "map":
        key, value = part("key"), part("value")
        return (key, value), pa.map_(key.arrow, value.arrow)
    members = _members(declared["fields"], f"{name}.")
    return members, pa.struct([member.arrow for member in members])
