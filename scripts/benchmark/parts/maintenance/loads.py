"""Loads of one table while the scheduler compacts others, against the rate just before."""

import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from pyiceberg.manifest import DATA_FILE_TYPE, DataFile
from pyiceberg.table import Table as IcebergTable

from ...failure import Failure
from ...loads import checked_load
from ...rows import PER_SECOND, Row, at_least
from ...stage import Stage, say
from ...table import Table
from ...wording import number, size
from ...wrk import loads_per_second
from .lake import SWITCH, UNSCHEDULED, Contents, Lake, check_compacted, contents_of
from .orders import SCHEMA, Orders
from .workers import JOBS, Outlasted, has_reached_the_store, seconds_worked, workers_of

ROWS_PER_FILE = 10_000
MOST_DOUBLINGS = 3
PATIENCE_SECONDS = 120
POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Turn:
    before: float
    during: float
    worker_cores: float
    files: int
    table_bytes: int


def _backlog(lake: Lake, files: int) -> IcebergTable:
    """Copies of one file, which cost far less to make than to compact."""
    table = lake.new_table(SCHEMA)
    table.append(Orders().more(ROWS_PER_FILE))
    (original,) = (task.file for task in table.scan().plan_files())
    content = lake.bucket.read(original.file_path)
    fields = {each.name: getattr(original, each.name) for each in DATA_FILE_TYPE[2].fields}
    with table.transaction() as change, change.update_snapshot().fast_append() as append:
        for copy in range(1, files):
            path = f"{table.location()}/data/{copy:05}.parquet"
            lake.bucket.write(path, content)
            append.append_data_file(DataFile.from_args(2, **fields | {"file_path": path}))
    return table


def _await(what: str, condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise Failure(f"{what} within {PATIENCE_SECONDS} s")
        time.sleep(POLL_SECONDS)


def _take_turn(stage: Stage, lake: Lake, loaded: Table, files: int) -> Turn:
    daemon, seconds = lake.daemon.process, stage.sizes.load_seconds
    tables = [_backlog(lake, files) for _ in range(JOBS)]
    backlogs = list(map(contents_of, tables))
    table_bytes = sum(task.file.file_size_in_bytes for task in tables[0].scan().plan_files())
    load = checked_load(loaded)
    stage.settle()
    before = loads_per_second(load, seconds)
    if daemon.children() or list(map(contents_of, tables)) != backlogs:
        raise Failure("a compaction ran before it was switched on")

    for table in tables:
        table.transaction().set_properties({SWITCH: "on"}).commit_transaction()
    _await("no compaction started", lambda: bool(daemon.children()))
    # If the first ends before the second has begun, the turn is taken again with larger tables.
    _await(
        f"{JOBS} compactions did not start",
        lambda: not daemon.children() or sum(map(has_reached_the_store, daemon.children())) == JOBS,
    )
    started, start = time.monotonic(), workers_of(daemon)
    during = loads_per_second(load, seconds)
    end, elapsed = workers_of(daemon), time.monotonic() - started

    _await("the workers did not end", lambda: not daemon.children())
    for table, backlog in zip(tables, backlogs, strict=True):
        _await("a compaction was not committed", partial(_has_changed, table, backlog))
        check_compacted(backlog, contents_of(table))
    return Turn(before, during, seconds_worked(start, end) / elapsed, files, table_bytes)


def _take_whole_turn(stage: Stage, lake: Lake, loaded: Table) -> Turn:
    """A fast machine needs larger tables."""
    files = stage.sizes.backlog_files
    for _ in range(MOST_DOUBLINGS):
        try:
            return _take_turn(stage, lake, loaded, files)
        except Outlasted as problem:
            files *= 2
            say(f"Again with {files:,} files: {problem}")
    return _take_turn(stage, lake, loaded, files)


def _has_changed(table: IcebergTable, earlier: Contents) -> bool:
    return contents_of(table) != earlier


def measure(stage: Stage, lake: Lake) -> Iterator[Row]:
    loaded = Table(lake.catalog, stage.sizes.histories[0], UNSCHEDULED)
    work = f"Load during {JOBS} compactions"
    turns = stage.take_turns(work, {work: partial(_take_whole_turn, stage, lake, loaded)})
    note = ""
    if last := turns.last(work):
        cores = statistics.median(turn.worker_cores for turn in turns.results[work])
        note = (
            f"each of {last.files:,} files, {size(last.table_bytes)}; "
            f"the workers got {number(cores)} cores"
        )
    yield Row(
        work,
        PER_SECOND,
        turns.figure(work, lambda turn: turn.during),
        turns.figure(work, lambda turn: turn.before),
        "just before",
        at_least(0.5),
        note=note,
    )
