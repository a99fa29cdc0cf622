"""DuckDB, which sorts and joins within a bound on memory, and spills to disk beyond it."""

import functools
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import duckdb
import pyarrow as pa
from channel import Progress
from memory import Memory
from problems import OutOfMemory

RESULT_ROWS = 8192


@functools.lru_cache(maxsize=1)
def connect(memory: Memory) -> duckdb.DuckDBPyConnection:
    """It sees only the rows that it is handed, and no file, store or extension."""
    connection = duckdb.connect(
        config={
            "memory_limit": f"{memory.engine_bytes}B",
            "threads": 1,
            # It cannot tell how long a stream is, and would make a hash table of the wrong side.
            "disabled_optimizers": "join_order,build_side_probe_side",
            "allocator_flush_threshold": "8MiB",
            "allocator_bulk_deallocation_flush_threshold": "8MiB",
            "temp_directory": memory.spill_folder,
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
        }
    )
    connection.execute("SET enable_external_access = false")
    return connection


@contextmanager
def _reporting(connection: duckdb.DuckDBPyConnection, progress: Progress) -> Iterator[None]:
    """Once it has read all its input, a sort can work for minutes with nothing to show."""
    done = threading.Event()

    def report() -> None:
        while not done.wait(1):
            progress.advance()

    reporter = threading.Thread(target=report, daemon=True)
    reporter.start()
    try:
        yield
    finally:
        done.set()
        reporter.join()
        connection.unregister("input")


def query(
    memory: Memory,
    progress: Progress,
    sql: str,
    schema: pa.Schema,
    batches: Iterable[pa.RecordBatch],
) -> Iterator[pa.RecordBatch]:
    """The statement reads the batches as the table "input"."""
    connection = connect(memory)
    failures: list[Exception] = []

    def feed() -> Iterator[pa.RecordBatch]:
        """DuckDB would pass on only the text of an exception."""
        try:
            yield from batches
        except Exception as error:
            failures.append(error)
            raise

    # Anything but a bare stream is put behind PyArrow's scanner, which reads ahead without bound.
    reader = pa.RecordBatchReader.from_batches(schema, feed())
    connection.register("input", reader.__arrow_c_stream__())
    try:
        with _reporting(connection, progress):
            rows = memory.batch_rows if memory.is_sparing else RESULT_ROWS
            yield from connection.execute(sql).to_arrow_reader(rows)
    except (duckdb.Error, OSError) as error:
        if failures:
            raise failures[0] from None
        raise OutOfMemory() if "Out of Memory" in str(error) else error from None
