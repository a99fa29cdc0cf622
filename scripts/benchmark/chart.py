"""The results as an SVG: each catalog's speed as a share of its floor's."""

from collections.abc import Iterator
from html import escape

from .results import Results
from .rows import FLOOR, Row
from .wording import number, quantity

WIDTH, MARGIN, TOP = 880, 20, 96
BARS_LEFT, BARS_WIDTH = 345, 390
BAR_HEIGHT, BAR_PITCH, GROUP_GAP, LEAST_GROUP_HEIGHT = 12, 15, 14, 30
LONGEST_BAR = 2.5  # in floors; a longer one is cut, and its label still has the figure
COLOURS = ("#2f81f7", "#e08a1e", "#9a7fd1")  # distinct with any common colour blindness
# It has a background of its own, because a page's theme need not be the browser's.
STYLE = """
text { font: 12px system-ui, sans-serif; fill: #1f2328 }
.card { fill: #ffffff; stroke: #d0d7de }
.title { font-size: 16px; font-weight: 600 }
.work { font-size: 13px }
.quiet { fill: #59636e }
.floor { stroke: #59636e; stroke-dasharray: 4 3 }
.label { paint-order: stroke; stroke: #ffffff; stroke-width: 8px; stroke-linejoin: round }
@media (prefers-color-scheme: dark) {
  text { fill: #e6edf3 }
  .card { fill: #0d1117; stroke: #3d444d }
  .quiet { fill: #9198a1 }
  .floor { stroke: #9198a1 }
  .label { stroke: #0d1117 }
}
"""


def _text(x: float, y: float, style: str, content: str) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" class="{style}">{escape(content)}</text>'


def _bar(x: float, y: float, width: float, colour: str) -> str:
    return (
        f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{BAR_HEIGHT}" fill="{colour}"/>'
    )


def _group(row: Row, top: float, floor_width: float) -> Iterator[str]:
    assert row.baseline.value
    yield _text(MARGIN, top + 11, "work", row.work)
    yield _text(MARGIN, top + 26, "quiet", f"floor: {quantity(row.baseline.value, row.unit)}")
    for index, figure in enumerate((row.subject, *row.peers.values())):
        y, share = top + index * BAR_PITCH, row.speed(figure, row.baseline)
        if share is None or figure.value is None:
            yield _text(BARS_LEFT, y + 10, "quiet", "failed" if figure.problem else "not run")
            continue
        width = max(min(share, LONGEST_BAR) * floor_width, 1.5)
        label = f"{quantity(figure.value, row.unit)} · {number(share)}×"
        yield _bar(BARS_LEFT, y, width, COLOURS[index])
        yield _text(BARS_LEFT + width + 6, y + 10, "label", label)


def as_svg(results: Results) -> str:
    rows = [
        row
        for row in results.rows
        if row.baseline_name == FLOOR and row.ratio and row.target and row.target.needs_baseline
    ]
    shares = [
        row.speed(figure, row.baseline) or 0
        for row in rows
        for figure in (row.subject, *row.peers.values())
    ]
    floor_width = BARS_WIDTH / min(max([1, *shares]), LONGEST_BAR)
    title = "Speed as a share of the floor (longer is faster)"
    shapes = [_text(MARGIN, 32, "title", title)]
    for index, name in enumerate([results.subject, *(rows[0].peers if rows else [])]):
        left = MARGIN + index * 110
        shapes += [_bar(left, 48, BAR_HEIGHT, COLOURS[index]), _text(left + 18, 58, "work", name)]
    bottom = TOP
    for row in rows:
        shapes += _group(row, bottom, floor_width)
        bottom += max((1 + len(row.peers)) * BAR_PITCH, LEAST_GROUP_HEIGHT) + GROUP_GAP
    x, height = BARS_LEFT + floor_width, bottom + 30
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" role="img" width="{WIDTH}" '
            f'height="{height}" viewBox="0 0 {WIDTH} {height}">',
            f"<title>{title}</title><style>{STYLE}</style>",
            f'<rect class="card" x="1" y="1" width="{WIDTH - 2}" height="{height - 2}" rx="6"/>',
            f'<path class="floor" d="M{x:.1f} {TOP - 8}V{bottom - 8}"/>',
            _text(x - 13, TOP - 14, "quiet", FLOOR),
            *shapes,
            _text(MARGIN, bottom + 14, "quiet", results.hardware),
            "</svg>\n",
        ]
    )
