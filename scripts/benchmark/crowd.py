"""Runs clients side by side, a process each, so that none waits for Python's global lock."""

import multiprocessing
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection as Pipe

from .failure import Failure


@dataclass(frozen=True)
class Step:
    milliseconds: float
    size: int


# A worker connects, yields None, and then yields once for each request that succeeds.
Steps = Generator[Step | None, None, None]
Worker = Callable[[], Steps]


@dataclass
class Outcome:
    steps: list[Step] = field(default_factory=list)
    ended: float = 0
    problem: str | None = None


@dataclass(frozen=True)
class Run:
    outcomes: list[Outcome]
    per_second: float

    def raise_problem(self) -> None:
        for outcome in self.outcomes:
            if outcome.problem:
                raise Failure(outcome.problem)


def _work(worker: Worker, parent: Pipe) -> None:
    outcome, work = Outcome(), worker()
    try:
        next(work)
    except Failure as failure:
        outcome.problem = str(failure)
    parent.send("ready")
    deadline = parent.recv()
    try:
        for step in filter(None, work):
            outcome.steps.append(step)
            outcome.ended = time.monotonic()
            if outcome.ended > deadline:
                break
    except Failure as failure:
        outcome.problem = str(failure)
    parent.send(outcome)
    with suppress(EOFError):
        parent.recv()  # an exit would take time from those that still work


@contextmanager
def gathered(workers: Sequence[Worker]) -> Iterator[Callable[[float], Run]]:
    """Once all are connected, yields a function that lets them work for some seconds at most."""
    context = multiprocessing.get_context("fork")
    pipes: list[Pipe] = []
    children = []

    def run(seconds: float) -> Run:
        started = time.monotonic()
        for pipe in pipes:
            pipe.send(started + seconds)
        outcomes: list[Outcome] = [pipe.recv() for pipe in pipes]
        steps = sum(len(outcome.steps) for outcome in outcomes)
        return Run(outcomes, steps / (max(outcome.ended for outcome in outcomes) - started))

    try:
        for worker in workers:
            ours, theirs = context.Pipe()
            child = context.Process(target=_work, args=(worker, theirs))
            child.start()
            theirs.close()
            children.append(child)
            pipes.append(ours)
        for pipe in pipes:
            pipe.recv()
        yield run
    finally:
        for child in children:
            child.kill()
            child.join()
