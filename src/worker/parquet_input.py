"""Reads Parquet files in batches of a bounded size."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq
from problems import Failure
from task import StoredFile
from warehouse import Warehouse

MIB = 1 << 20
# Their product is the budget for files that wait in memory.
FILES_AHEAD = 8
SMALL_FILE_BYTES = 4 * MIB
READ_BUFFERS_BYTES = 32 * MIB
BATCH_BYTES = 4 * MIB
BATCH_ROWS = 1024
ARROW_SCHEMA = b"ARROW:schema"

Opening = Future[pa.NativeFile]


def open_ahead(warehouse: Warehouse, files: Sequence[StoredFile]) -> Iterator[Opening]:
    def open_one(file: StoredFile) -> pa.NativeFile:
        source = warehouse.open(file.uri)
        if source.size() > SMALL_FILE_BYTES:
            return source
        with source:
            return pa.BufferReader(source.read(source.size()))

    pool = ThreadPoolExecutor(FILES_AHEAD)
    waiting: deque[Opening] = deque()
    try:
        for file in files:
            waiting.append(pool.submit(open_one, file))
            if len(waiting) == FILES_AHEAD:
                yield waiting.popleft()
        while waiting:
            yield waiting.popleft()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def read_footer(source: pa.NativeFile, file: StoredFile) -> pq.FileMetaData:
    if source.size() != file.size:
        raise Failure(f"its size is not the expected {file.size} bytes")
    footer = pq.read_metadata(source)
    in_groups = sum(footer.row_group(n).num_rows for n in range(footer.num_row_groups))
    for rows in (footer.num_rows, in_groups):
        if rows != file.rows:
            raise Failure(f"it has {rows} rows, not the expected {file.rows}")
    return footer


def read_batches(opening: Opening, file: StoredFile) -> Iterator[pa.RecordBatch]:
    with opening.result() as source:
        footer = _without_arrow_schema(read_footer(source, file))
        per_column = min(SMALL_FILE_BYTES, READ_BUFFERS_BYTES // footer.num_columns)
        parquet = pq.ParquetFile(
            source,
            metadata=footer,
            pre_buffer=False,
            buffer_size=0 if file.size <= SMALL_FILE_BYTES else per_column,
            # Nanoseconds would overflow silently outside the years 1677 to 2262.
            coerce_int96_timestamp_unit="us",
            page_checksum_verification=True,
            arrow_extensions_enabled=False,
        )
        for number in range(footer.num_row_groups):
            yield from _read_group(parquet, number)


def _without_arrow_schema(footer: pq.FileMetaData) -> pq.FileMetaData:
    """Only the Parquet schema counts in Iceberg, but PyArrow cannot be told to ignore its own.

    So its key is renamed. It follows all column names and statistics in the footer.
    """
    if ARROW_SCHEMA not in (footer.metadata or {}):
        return footer
    sink = pa.BufferOutputStream()
    footer.write_metadata_file(sink)
    before, key, after = sink.getvalue().to_pybytes().rpartition(ARROW_SCHEMA)
    return _without_arrow_schema(pq.read_metadata(pa.BufferReader(before + key.lower() + after)))


def _read_group(parquet: pq.ParquetFile, number: int) -> Iterator[pa.RecordBatch]:
    """The footer cannot tell how wide rows are once decoded, so batches start small and adapt."""
    group = parquet.metadata.row_group(number)
    rows = 0
    first = _batch_rows(group.total_byte_size)
    for batch in parquet.iter_batches(first, row_groups=[number], use_threads=False):
        rows += len(batch)
        fitting = _batch_rows(batch.get_total_buffer_size() // max(len(batch), 1))
        parquet.reader.set_batch_size(min(fitting, 4 * len(batch) + 1))
        yield batch
    if rows != group.num_rows:
        raise Failure(f"row group {number} has {rows} rows, not the declared {group.num_rows}")


def _batch_rows(row_bytes: int) -> int:
    return max(1, min(BATCH_ROWS, BATCH_BYTES // max(row_bytes, 1)))
