"""What maintenance gains a query, what it costs loads, and the memory that a large plan takes."""

import os
from collections.abc import Iterator

from ...failure import Failure
from ...process import clean_environment
from ...rows import Row
from ...stage import Stage
from . import loads, planning, query
from .lake import Lake


def measure(stage: Stage) -> Iterator[Row]:
    environment = clean_environment()  # PyIceberg and DuckDB run in this process
    os.environ.clear()
    os.environ.update(environment)
    try:
        lake = Lake(stage)
        for each in (query.measure, loads.measure, planning.measure):
            yield from each(stage, lake)
    except Failure:
        raise
    except Exception as error:  # the clients' errors share no base, and must not lose other rows
        raise Failure(f"{type(error).__name__}: {' '.join(str(error).split())}") from None
