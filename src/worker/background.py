"""Lets one stage of a rewrite work while the stage before it gathers its next piece."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import pyarrow as pa

BATCH_OVERHEAD_BYTES = 1024  # for each column


class Background:
    """One call at a time, so that only one piece waits in memory."""

    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(1)
        self._running: Future[None] | None = None

    def start(self, work: Callable[[], None]) -> None:
        self.wait()
        self._running = self._pool.submit(work)

    def wait(self) -> None:
        """Raises what the last call raised, once."""
        running, self._running = self._running, None
        if running:
            running.result()


def read_ahead(batches: Iterator[pa.RecordBatch], limit: int) -> Iterator[pa.RecordBatch]:
    """Another thread makes the next `limit` bytes while the caller works on those before."""

    def gather() -> list[pa.RecordBatch]:
        gathered, size = [], 0
        while size < limit and (batch := next(batches, None)) is not None:
            gathered.append(batch)
            size += batch.get_total_buffer_size() + BATCH_OVERHEAD_BYTES * batch.num_columns
        return gathered

    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(gather)
        while gathered := coming.result():
            coming = pool.submit(gather)
            while gathered:
                yield gathered.pop(0)
