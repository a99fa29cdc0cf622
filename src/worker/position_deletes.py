"""Which rows of each input the position delete files remove."""

from collections import defaultdict

import pyarrow as pa
import pyarrow.compute as pc
from channel import Progress
from parquet_input import open_ahead, read_batches
from problems import about
from projection import Projection
from table_schema import parse_schema
from task import Input, Task
from warehouse import Warehouse

DELETE_SCHEMA = {
    "fields": [
        {"id": 2147483546, "name": "file_path", "type": "string", "required": True},
        {"id": 2147483545, "name": "pos", "type": "long", "required": True},
    ]
}


class DeletedRows:
    """One bit for each row of an input that loses any."""

    def __init__(self, task: Task, warehouse: Warehouse, progress: Progress) -> None:
        self._bitmaps: dict[str, bytearray] = {}
        targets: defaultdict[int, list[Input]] = defaultdict(list)
        for file in task.inputs:
            for number in file.deletes:
                targets[number].append(file)
        files = [task.deletes[number] for number in targets]
        projection = Projection(parse_schema(DELETE_SCHEMA), {}, None)
        openings = open_ahead(warehouse, files)
        for delete, inputs, opening in zip(files, targets.values(), openings, strict=True):
            rows_by_path = {file.path: file.rows for file in inputs}
            with about(delete.uri):
                for batch in read_batches(opening, delete):
                    self._mark(projection.apply(batch), rows_by_path)
                    progress.advance()

    def _mark(self, batch: pa.RecordBatch, rows_by_path: dict[str, int]) -> None:
        for path, position in zip(batch[0].to_pylist(), batch[1].to_pylist(), strict=True):
            if 0 <= position < rows_by_path.get(path, 0):
                if path not in self._bitmaps:
                    self._bitmaps[path] = bytearray(rows_by_path[path] // 8 + 1)
                self._bitmaps[path][position // 8] |= 1 << position % 8

    def count(self) -> int:
        return sum(int.from_bytes(bitmap).bit_count() for bitmap in self._bitmaps.values())

    def remove(self, file: Input, start: int, batch: pa.RecordBatch) -> pa.RecordBatch:
        """`start` is the position in the file of the batch's first row."""
        if file.path not in self._bitmaps:
            return batch
        buffers = [None, pa.py_buffer(self._bitmaps[file.path])]
        deleted = pa.Array.from_buffers(pa.bool_(), len(batch), buffers, offset=start)
        return batch.filter(pc.invert(deleted))
