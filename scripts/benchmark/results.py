"""All that a run found, and its form as JSON."""

import json
from dataclasses import dataclass, field

from .rows import Figure, Row


@dataclass
class Results:
    subject: str
    hardware: str
    versions: dict[str, str]
    rounds: int
    quick: bool
    remote: bool
    rows: list[Row] = field(default_factory=list)
    part_seconds: dict[str, float] = field(default_factory=dict)
    broken_parts: dict[str, str] = field(default_factory=dict)

    def failures(self) -> list[str]:
        """Those of the subject and its baselines. A peer's are only reported."""
        return [
            *(f"{part}: {problem}" for part, problem in self.broken_parts.items()),
            *(f"{row.work}: {row.subject.problem}" for row in self.rows if row.subject.problem),
            *(
                f"{row.work}, {row.baseline_name}: {row.baseline.problem}"
                for row in self.rows
                if row.baseline.problem
            ),
        ]

    def as_json(self) -> str:
        document = {
            "subject": self.subject,
            "hardware": self.hardware,
            "versions": self.versions,
            "rounds": self.rounds,
            "quick": self.quick,
            "part_seconds": self.part_seconds,
            "failures": self.failures(),
            "rows": [_row(row) for row in self.rows],
        }
        return json.dumps(document, indent=2, ensure_ascii=False) + "\n"


def _figure(figure: Figure) -> dict[str, object]:
    return {"median": figure.value, "samples": figure.samples, "problem": figure.problem}


def _row(row: Row) -> dict[str, object]:
    return {
        "work": row.work,
        "unit": row.unit,
        "subject": _figure(row.subject),
        "baseline": {"name": row.baseline_name, **_figure(row.baseline)},
        "ratio": row.ratio,
        "target": row.target.text if row.target else None,
        "met": row.met,
        "peers": {name: _figure(figure) for name, figure in row.peers.items()},
        "lead": row.lead,
        "lead_met": row.lead_met,
        "note": row.note,
    }
