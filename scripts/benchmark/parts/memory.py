"""bergd's resident memory, as the stage noted it while the other parts ran."""

from collections.abc import Iterator

from ..bergd import CACHE_MIB
from ..rows import MIB, NO_BASELINE, Figure, Row, under
from ..stage import Stage


def measure(stage: Stage) -> Iterator[Row]:
    if stage.idle_mib is None:
        return
    yield Row(
        "Resident memory, idle",
        MIB,
        Figure([stage.idle_mib]),
        baseline_name=NO_BASELINE,
        target=under(25, MIB),
    )
    yield Row(
        "Resident memory, the highest after any turn",
        MIB,
        Figure([stage.highest_mib]),
        baseline_name=NO_BASELINE,
        target=under(CACHE_MIB + 100, MIB),
        note=f"cache_size {CACHE_MIB} MiB; after: {stage.highest_after}",
    )
