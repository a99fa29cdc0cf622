"""Reads and writes deletion vectors, which are Roaring bitmaps in Puffin files."""

import json
import struct
import zlib
from collections.abc import Iterable
from contextlib import suppress

import pyarrow as pa
from channel import Json
from problems import Failure
from pyroaring import BitMap64
from task import PositionDeletes, Task
from warehouse import Warehouse

PUFFIN_MAGIC = b"PFA1"
VECTOR_MAGIC = b"\xd1\xd3\x39\x64"
ROW_POSITION_ID = 2147483645


def _frame(body: bytes) -> bytes:
    return struct.pack(">I", len(body)) + body + struct.pack(">I", zlib.crc32(body))


def read_vector(warehouse: Warehouse, file: PositionDeletes) -> BitMap64:
    offset, length = file.vector or (0, 0)
    if not 0 <= offset < offset + length <= file.size:
        raise Failure("its deletion vector is not within it")
    blob = warehouse.read(file, offset, length)
    body = blob[4:-4]
    if blob != _frame(body) or not body.startswith(VECTOR_MAGIC):
        raise Failure("its deletion vector is damaged")
    positions = BitMap64.deserialize(body.removeprefix(VECTOR_MAGIC))
    if len(positions) != file.rows:
        raise Failure(
            f"its deletion vector has {len(positions)} rows, not the expected {file.rows}"
        )
    return positions


def write_vector(task: Task, warehouse: Warehouse, chunks: Iterable[pa.Array]) -> Json:
    positions = BitMap64()
    for chunk in chunks:
        positions.update(chunk.to_pylist())
    positions.run_optimize()
    blob = _frame(VECTOR_MAGIC + positions.serialize())
    described = {
        "type": "deletion-vector-v1",
        "fields": [ROW_POSITION_ID],
        "snapshot-id": -1,
        "sequence-number": -1,
        "offset": len(PUFFIN_MAGIC),
        "length": len(blob),
        "properties": {
            "referenced-data-file": task.inputs[0].path,
            "cardinality": str(len(positions)),
        },
    }
    footer = json.dumps({"blobs": [described], "properties": {"created-by": "bergd"}}).encode()
    data = PUFFIN_MAGIC + blob + PUFFIN_MAGIC + footer + struct.pack("<iI", len(footer), 0)
    data += PUFFIN_MAGIC
    file = warehouse.create(task.output)
    try:
        file.write(data)
        file.finish()
    except BaseException:
        with suppress(Exception):
            file.abandon()
        raise
    vector = {"vector-offset": len(PUFFIN_MAGIC), "vector-bytes": len(blob)}
    return {"rows": len(positions), "bytes": len(data), "split-offsets": [], "columns": []} | vector
