"""bergd's compaction workers as /proc shows them, since the scheduler reports no progress."""

from contextlib import suppress
from pathlib import Path

from ...failure import Failure
from ...process import Process, cpu_seconds_of

JOBS = 2  # the default of maintenance_jobs

Workers = dict[int, float]  # the processor seconds of each process


class Outlasted(Failure):
    """The loads went on without a compaction, so their rate says nothing."""


def workers_of(daemon: Process) -> Workers:
    found = {}
    for pid in daemon.children():
        with suppress(OSError):  # it has ended
            found[pid] = cpu_seconds_of(pid)
    return found


def has_reached_the_store(pid: int) -> bool:
    """Until then it is only starting, and its one socket leads to bergd."""
    try:
        targets = {str(link.readlink()) for link in Path(f"/proc/{pid}/fd").iterdir()}
    except OSError:  # it has ended, or has just closed a file
        return False
    return sum(target.startswith("socket:") for target in targets) > 1


def seconds_worked(start: Workers, end: Workers) -> float:
    """Fails unless every job ran at both times, and worked in between."""
    worked = [end[pid] - start[pid] for pid in start if end.get(pid, 0) > start[pid]]
    if len(worked) != JOBS:
        raise Outlasted(f"{len(worked)} of {JOBS} compactions ran throughout the loads")
    return sum(worked)
