"""Turns a file's rows into rows of the table's current schema, by field id."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc
from conversion import convert, placeholder
from file_columns import Column, columns_by_id
from problems import Skip
from single_values import deserialize, from_json
from table_schema import VARIANT_IDS, Field, arrow_schema, leaves


class Projection:
    """Throughout, `present` marks the rows in which no enclosing struct is null; None is all."""

    def __init__(
        self,
        fields: Sequence[Field],
        constants: dict[int, bytes | None],
        name_mapping: str | None,
        needs_all: bool = False,
    ) -> None:
        self._needs_all = needs_all
        self._fields, self._name_mapping = fields, name_mapping
        self._schema = arrow_schema(fields)
        self._constants = {
            field.id: deserialize(field, constants[field.id])
            for _, field in leaves(fields)
            if field.id in constants
        }
        self._file_schema: pa.Schema | None = None
        self._columns: dict[int, Column] = {}

    def apply(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        # Field ids are metadata, which a plain comparison leaves out.
        if self._file_schema is None or not batch.schema.equals(self._file_schema, True):
            self._columns = columns_by_id(batch.schema, self._name_mapping)
            self._file_schema = batch.schema
        arrays = self._members(self._fields, self._columns, batch.to_struct_array(), None)
        return pa.RecordBatch.from_arrays(arrays, schema=self._schema)

    def restore(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """For rows that an engine was given in each field's `storage` type."""
        arrays = list(map(_restore, self._fields, batch.columns))
        stored = pa.StructArray.from_arrays(arrays, [f.arrow.name for f in self._fields])
        arrays = self._members(self._fields, _in_order(self._fields), stored, None)
        return pa.RecordBatch.from_arrays(arrays, schema=self._schema)

    def _members(
        self,
        fields: Sequence[Field],
        columns: dict[int, Column],
        parent: pa.StructArray,
        present: pa.Array | None,
    ) -> list[pa.Array]:
        arrays = []
        for field in fields:
            if column := columns.get(field.id):
                values = parent.field(column.position)
                if column.is_mapped and field.id in self._constants:
                    self._check_agreement(field, values, present)
                arrays.append(self._project(field, column.children, values, present))
            else:
                arrays.append(self._project(field, {}, self._absent(field, len(parent)), present))
        return arrays

    def _check_agreement(self, field: Field, values: pa.Array, present: pa.Array | None) -> None:
        """The specification prefers the partition's value, but some engines show the file's."""
        values = convert(field, values if present is None else values.filter(present))
        if not values.equals(pa.repeat(self._constants[field.id], len(values))):
            raise Skip(f"column {field.name} differs from the file's partition value")

    def _absent(self, field: Field, rows: int) -> pa.Array:
        if self._needs_all:
            raise Skip(f"it lacks the column {field.name}")
        if field.id in self._constants:
            return pa.repeat(self._constants[field.id], rows)
        if field.default is not None:
            return pa.repeat(from_json(field, field.default), rows)
        for _, leaf in leaves(field.children):
            if leaf.id in self._constants and self._constants[leaf.id].is_valid:
                raise Skip(f"column {field.name} is absent but holds a partition value")
        return pa.nulls(rows)

    def _project(
        self, field: Field, columns: dict[int, Column], values: pa.Array, present: pa.Array | None
    ) -> pa.Array:
        if field.required and _has_visible_null(values, present):
            raise Skip(f"the required column {field.name} would be null")
        if not field.children:
            return _primitive(field, values)
        if pa.types.is_null(values.type):
            return _nothing(field, len(values))
        is_kind = {"struct": pa.types.is_struct, "list": pa.types.is_list, "map": pa.types.is_map}
        if not is_kind[field.kind](values.type):
            raise Skip(f"column {field.name} is not a {field.kind} in the file")
        if field.kind == "struct":
            return self._struct(field, columns, values, present)
        return self._collection(field, columns, values)

    def _struct(
        self, field: Field, columns: dict[int, Column], values: pa.Array, present: pa.Array | None
    ) -> pa.Array:
        if field.is_variant != (VARIANT_IDS["metadata"] in columns):
            raise Skip(f"column {field.name} is a variant in only one of the table and the file")
        if VARIANT_IDS["typed_value"] in columns:
            raise Skip(f"the variant column {field.name} is shredded")
        if values.null_count:
            present = values.is_valid() if present is None else pc.and_(present, values.is_valid())
        members = self._members(field.children, columns, values, present)
        mask = values.is_null() if values.null_count and not field.required else None
        return pa.StructArray.from_arrays(members, fields=list(field.arrow.type), mask=mask)

    def _collection(self, field: Field, columns: dict[int, Column], values: pa.Array) -> pa.Array:
        for position, part in enumerate(field.children):
            if part.id not in columns or columns[part.id].position != position:
                raise Skip(f"column {part.name} has another field id in the file")
        if field.kind == "list":
            (element,) = field.children
            items = self._project(element, columns[element.id].children, values.values, None)
        else:
            parts = self._members(field.children, columns, values.values, None)
            items = pa.StructArray.from_arrays(parts, fields=[p.arrow for p in field.children])
        validity, offsets = values.buffers()[:2]
        buffers = [None if field.required else validity, offsets]
        return pa.Array.from_buffers(
            field.arrow.type, len(values), buffers, offset=values.offset, children=[items]
        )


def leaf_values(fields: Sequence[Field], path: list[Field], batch: pa.RecordBatch) -> pa.Array:
    """Of a field that find_path() has found. It is null wherever one of its structs is."""
    columns = batch.columns
    for step in path:
        values = columns[[field.id for field in fields].index(step.id)]
        if fields := step.children:
            columns = values.flatten()
    return getattr(values, "storage", values)


def _in_order(fields: Sequence[Field]) -> dict[int, Column]:
    return {
        field.id: Column(position, field.arrow.type, False, _in_order(field.children))
        for position, field in enumerate(fields)
    }


def _restore(field: Field, values: pa.Array) -> pa.Array:
    if not field.children:
        return values.cast(field.storage).view(field.plain_type)
    mask = values.is_null()
    if field.kind == "struct":
        members = [_restore(part, values.field(n)) for n, part in enumerate(field.children)]
        return pa.StructArray.from_arrays(
            members, [p.arrow.name for p in field.children], mask=mask
        )
    if field.kind == "list":
        items = _restore(field.children[0], values.values)
        return pa.ListArray.from_arrays(values.offsets, items, mask=mask)
    parts = [_restore(part, values.values.field(n)) for n, part in enumerate(field.children)]
    return pa.MapArray.from_arrays(values.offsets, *parts, mask=mask)


def _has_visible_null(values: pa.Array, present: pa.Array | None) -> bool:
    if present is None or not values.null_count:
        return bool(values.null_count)
    return bool(pc.and_(present, values.is_null()).true_count)


def _primitive(field: Field, values: pa.Array) -> pa.Array:
    values = convert(field, values)
    if field.required and values.null_count:
        # The writer refuses these nulls, although a null struct hides them.
        values = values.fill_null(placeholder(field))
    return values if field.plain_type == field.arrow.type else field.arrow.type.wrap_array(values)


def _nothing(field: Field, rows: int) -> pa.Array:
    """Nulls, but placeholders wherever a field is required."""
    if not field.children:
        return _primitive(field, pa.nulls(rows))
    mask = None if field.required else pa.repeat(True, rows)
    if field.kind == "struct":
        members = [_nothing(member, rows) for member in field.children]
        return pa.StructArray.from_arrays(members, fields=list(field.arrow.type), mask=mask)
    offsets = pa.repeat(pa.scalar(0, pa.int32()), rows + 1)
    parts = [_nothing(part, 0) for part in field.children]
    collection = pa.ListArray if field.kind == "list" else pa.MapArray
    return collection.from_arrays(offsets, *parts, type=field.arrow.type, mask=mask)
