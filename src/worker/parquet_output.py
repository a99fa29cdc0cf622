"""Gathers batches into row groups and writes the one output file."""

from contextlib import suppress

import pyarrow as pa
import pyarrow.parquet as pq
from background import Background
from channel import Json, Progress
from column_metrics import Metrics
from parquet_input import read_footer
from table_schema import arrow_schema
from task import StoredFile, Task
from variant_annotation import annotate, find_variants
from warehouse import NewFile, Warehouse
from writer_options import row_group_bytes, writer_options

# Each batch costs memory and time for every column, however few rows it has.
LOOSE_BATCHES = 32


class Sink:
    """A PyArrow writer ends its file even when it is only destroyed, unless it is cut off here."""

    closed = False

    def __init__(self, file: NewFile, progress: Progress) -> None:
        self.file, self._progress = file, progress
        self.size = 0
        self.is_cut_off = False
        self.held_back: bytearray | None = None

    def write(self, data: bytes) -> None:
        if self.is_cut_off:
            return
        if self.held_back is not None:
            self.held_back += data
            return
        # After a write that failed, the writer itself may still try to add a footer.
        self.is_cut_off = True
        self.file.write(data)
        self.is_cut_off = False
        self.size += len(data)
        self._progress.advance()


class Output:
    """The file is made only when there is a row group to write."""

    def __init__(self, task: Task, warehouse: Warehouse, progress: Progress) -> None:
        self._task, self._warehouse, self._progress = task, warehouse, progress
        self._metrics = Metrics(task)
        has_engine = bool(task.sort_order or task.equality_deletes)
        self._group_limit = min(
            row_group_bytes(task.properties), task.memory.row_group_bytes(has_engine)
        )
        self._merged: list[pa.RecordBatch] = []
        self._loose: list[pa.RecordBatch] = []
        self._buffered_bytes = self._rows = 0
        self._encoding = Background()
        self._sink: Sink | None = None
        self._writer: pq.ParquetWriter | None = None

    def add(self, batch: pa.RecordBatch) -> None:
        self._rows += len(batch)
        self._loose.append(batch)
        self._buffered_bytes += batch.get_total_buffer_size()
        if self._buffered_bytes >= self._group_limit:
            self._write_group()
        elif len(self._loose) == LOOSE_BATCHES:
            self._merged.append(pa.concat_batches(self._loose))
            self._loose = []

    def finish(self) -> Json:
        self._write_group()
        self._encoding.wait()
        if self._writer is None or self._sink is None:
            return {"rows": 0, "bytes": 0, "split-offsets": [], "columns": []}
        self._close(self._writer, self._sink)
        if self._sink.is_cut_off:
            raise OSError("a write failed")
        self._sink.file.finish()
        written = StoredFile(self._task.output, self._sink.size, self._rows)
        with self._warehouse.open(written) as source:
            footer = read_footer(source, written)
        groups = [footer.row_group(number) for number in range(footer.num_row_groups)]
        return {
            "rows": written.rows,
            "bytes": written.size,
            "split-offsets": [_start(group.column(0)) for group in groups],
            "columns": self._metrics.report(groups),
        }

    def abandon(self) -> None:
        """Fails silently, so that the first failure is the one reported."""
        with suppress(Exception):
            self._encoding.wait()
        if self._sink:
            self._sink.is_cut_off = True
            with suppress(Exception):
                self._sink.file.abandon()
        if self._writer:
            with suppress(Exception):
                self._writer.close()

    def _close(self, writer: pq.ParquetWriter, sink: Sink) -> None:
        if not (variants := list(find_variants(self._task.fields))):
            writer.close()
            return
        sink.held_back = tail = bytearray()
        writer.close()
        sink.held_back = None
        sink.write(annotate(bytes(tail), variants))

    def _write_group(self) -> None:
        batches = self._merged + self._loose
        self._merged, self._loose, self._buffered_bytes = [], [], 0
        if batches:
            group = pa.Table.from_batches(batches)
            self._metrics.add(group)
            writer = self._writer = self._writer or self._start_file(group)
            self._encoding.start(lambda: writer.write_table(group, row_group_size=len(group)))

    def _start_file(self, group: pa.Table) -> pq.ParquetWriter:
        options = writer_options(self._task.fields, self._task.properties, group)
        self._sink = Sink(self._warehouse.create(self._task.output), self._progress)
        stream = pa.PythonFile(self._sink, "w")
        return pq.ParquetWriter(stream, arrow_schema(self._task.fields), **options)


def _start(chunk: pq.ColumnChunkMetaData) -> int:
    return int(chunk.dictionary_page_offset or chunk.data_page_offset)
