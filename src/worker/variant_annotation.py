"""Marks a file's variant columns as such in its footer, which PyArrow cannot do.

A footer is in Thrift's compact encoding, and its schema comes before any value of a row. There a
variant is a group that ends with its field id, and the annotation is the member that follows that.
"""

from collections.abc import Iterator, Sequence

from problems import Failure
from table_schema import Field

NAME, CHILD_COUNT, FIELD_ID, END = b"\x18", b"\x15", b"\x45", b"\x00"
# logicalType { VARIANT { specification_version: 1 } }
ANNOTATION = b"\x1c\x0c\x20\x13\x01" + END + END
TRAILER_BYTES = 8  # the footer's length, and "PAR1"


def find_variants(fields: Sequence[Field]) -> Iterator[Field]:
    for field in fields:
        yield from [field] if field.is_variant else find_variants(field.children)


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def annotate(tail: bytes, variants: Sequence[Field]) -> bytes:
    """`tail` is the end of a file, with all of its footer."""
    start = -TRAILER_BYTES - int.from_bytes(tail[-TRAILER_BYTES:-4], "little")
    footer = tail[start:-TRAILER_BYTES]
    for field in variants:
        name = field.arrow.name.encode()
        group = NAME + _varint(len(name)) + name + CHILD_COUNT + _varint(2 * len(field.children))
        group += FIELD_ID + _varint(2 * field.id)
        if group + END not in footer:
            raise Failure(f"PyArrow did not write the variant column {field.name} as expected")
        footer = footer.replace(group + END, group + ANNOTATION + END, 1)
    return tail[:start] + footer + len(footer).to_bytes(4, "little") + tail[-4:]
