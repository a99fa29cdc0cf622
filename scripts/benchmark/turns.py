"""Lets contenders take turns, so that a slow spell of the machine falls on all of them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from .failure import Failure
from .rows import Figure

Result = TypeVar("Result")


@dataclass
class Turns(Generic[Result]):
    results: dict[str, list[Result]] = field(default_factory=dict)
    problems: dict[str, str] = field(default_factory=dict)

    def figure(self, name: str, measure: Callable[[Result], float]) -> Figure:
        samples = [measure(result) for result in self.results.get(name, [])]
        return Figure(samples, self.problems.get(name))

    def last(self, name: str) -> Result | None:
        results = self.results.get(name)
        return results[-1] if results else None


def take_turns(
    trials: Mapping[str, Callable[[], Result]], rounds: int, between: Callable[[], None]
) -> Turns[Result]:
    """One that fails gets no more turns. If the first fails, none does: the others depend on it."""
    turns: Turns[Result] = Turns()
    for _ in range(rounds):
        for name, trial in trials.items():
            if name in turns.problems or next(iter(trials)) in turns.problems:
                continue
            try:
                turns.results.setdefault(name, []).append(trial())
            except Failure as failure:
                turns.problems[name] = str(failure)
            between()
    return turns
