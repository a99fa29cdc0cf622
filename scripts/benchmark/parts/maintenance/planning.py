"""A dry run on a table of very many files, in a daemon that has just started."""

from collections.abc import Iterator
from functools import partial
from operator import itemgetter

from pyiceberg.table import Table

from ...rows import MIB, NO_BASELINE, SECONDS, Figure, Row, under
from ...stage import Stage, say
from ...wording import quantity
from .lake import Lake
from .manifests import synthetic_table

FILES_PER_MANIFEST = 100
FILES_PER_PARTITION = 5  # the fewest that are compacted


def _take_turn(stage: Stage, lake: Lake, table: Table) -> dict[str, float]:
    lake.daemon.restart()
    stage.settle()
    seconds = lake.maintain(table, stage.sizes.planned_files, "--dry-run")
    return {SECONDS: seconds, MIB: lake.daemon.process.memory_mib("VmHWM")}


def _badness(figure: Figure) -> tuple[bool, float]:
    return figure.problem is not None, figure.value or 0


def measure(stage: Stage, lake: Lake) -> Iterator[Row]:
    files = stage.sizes.planned_files
    manifests, partitions = files // FILES_PER_MANIFEST, files // FILES_PER_PARTITION
    layouts = {
        f"1 partition in {manifests:,} manifests": [[0] * FILES_PER_MANIFEST] * manifests,
        f"{partitions:,} partitions in 1 manifest": [[n % partitions for n in range(files)]],
    }
    say(f"Writing manifests of {files:,} files")
    trials = {
        name: partial(_take_turn, stage, lake, synthetic_table(lake, layout))
        for name, layout in layouts.items()
    }
    turns = stage.take_turns(f"Planning {files:,} files", trials)
    for work, unit, target in (("Peak memory", MIB, under(200, MIB)), ("Time", SECONDS, None)):
        figures = {name: turns.figure(name, itemgetter(unit)) for name in layouts}
        each = (f"{name}: {quantity(f.value, unit)}" for name, f in figures.items() if f.value)
        yield Row(
            f"{work} to plan a compaction of {files:,} files",
            unit,
            max(figures.values(), key=_badness),
            baseline_name=NO_BASELINE,
            target=target,
            note=f"the worse of {'; '.join(each)}",
        )
