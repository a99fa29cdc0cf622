"""The results as Markdown tables."""

from .results import Results
from .rows import FLOOR, NO_BASELINE, Figure, Row
from .wording import number, quantity

NOTHING = "–"
NOT_RUN = (
    f"{NOTHING} is a row that the peer did not run. SeaweedFS is its own store, "
    "which cannot be put far from it."
)
NOT_COMPARABLE = (
    "The floors and the peers use plain HTTP and a store on this machine. "
    "The verdicts mean little unless the catalog does too"
)
VERDICTS = {True: "met", False: "**missed**", None: NOTHING}


def _cell(figure: Figure, unit: str) -> str:
    if figure.problem:
        return "failed"
    return NOTHING if figure.value is None else quantity(figure.value, unit)


def _times(ratio: float | None) -> str:
    return NOTHING if ratio is None else f"{number(ratio)}×"


def _table(title: str, header: list[str], body: list[list[str]]) -> list[str]:
    if not body:
        return []
    widths = [max(map(len, column)) for column in zip(header, *body, strict=True)]
    lines = [header, ["-" * width for width in widths], *body]
    rows = (" | ".join(map(str.ljust, line, widths)) for line in lines)
    return [f"### {title}", "\n".join(f"| {row} |" for row in rows)]


def _baseline_cells(row: Row) -> list[str]:
    baseline = _cell(row.baseline, row.unit)
    if row.baseline_name not in (FLOOR, NO_BASELINE):
        baseline += f" ({row.baseline_name})"
    target = row.target.text if row.target else NOTHING
    subject = _cell(row.subject, row.unit)
    return [row.work, subject, baseline, _times(row.ratio), target, VERDICTS[row.met], row.note]


def _peer_cells(row: Row) -> list[str]:
    figures = [_cell(figure, row.unit) for figure in (row.subject, *row.peers.values())]
    target = f"≥ {row.lead_target:g}×" if row.lead_target > 1 else "ahead"
    return [row.work, *figures, _times(row.lead), target, VERDICTS[row.lead_met]]


def _bullets(title: str, items: list[str]) -> list[str]:
    return [f"### {title}", "\n".join(f"- {item}" for item in items)] if items else []


def as_markdown(results: Results) -> str:
    floored = [row for row in results.rows if row.baseline_name == FLOOR]
    others = [row for row in results.rows if row.baseline_name != FLOOR]
    raced = [row for row in results.rows if row.peers]
    peers = list(raced[0].peers) if raced else []
    first, judged = ["Work", results.subject], ["Target", "Result"]
    peer_problems = [
        f"{name}, {row.work}: {figure.problem}"
        for row in raced
        for name, figure in row.peers.items()
        if figure.problem
    ]
    if any(not figure.samples and not figure.problem for r in raced for figure in r.peers.values()):
        peer_problems.append(NOT_RUN)
    rounds = f"Medians of {results.rounds} rounds" if results.rounds > 1 else "One round"
    run = [
        rounds
        + (", at the tiny sizes of --quick, where no verdict counts" if results.quick else ""),
        *([NOT_COMPARABLE] if results.remote else []),
        results.hardware,
        ", ".join(f"{name} {version}" for name, version in results.versions.items()),
        ", ".join(f"{part} {seconds:.0f} s" for part, seconds in results.part_seconds.items()),
    ]
    blocks = [
        *_table(
            "Beside the floors",
            [*first, "Floor", "Ratio", *judged, "Note"],
            [_baseline_cells(row) for row in floored],
        ),
        *_table(
            "Beside the peers",
            [*first, *peers, "Lead", *judged],
            [_peer_cells(row) for row in raced],
        ),
        *_table(
            "Keys, scale and memory",
            [*first, "Baseline", "Ratio", *judged, "Note"],
            [_baseline_cells(row) for row in others],
        ),
        *_bullets("Failures", results.failures()),
        *_bullets("Where a peer has no figure", peer_problems),
        *_bullets("This run", run),
    ]
    return "\n\n".join(blocks)
