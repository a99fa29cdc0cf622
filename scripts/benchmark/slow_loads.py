"""Loads from a catalog that is too slow for wrk, which abandons those under way at its end."""

from functools import partial

from .crowd import Step, Steps, gathered
from .failure import Failure
from .loads import Load
from .wire import Connection, build_request
from .wrk import CONNECTIONS


def _load_again(load: Load) -> Steps:
    request = build_request("GET", load.path, load.headers)
    with Connection(load.origin, load.reply.wire_bytes * 2) as connection:
        yield None
        while True:
            reply = connection.exchange(request)
            if (reply.status, reply.body_bytes) != (200, load.reply.body_bytes):
                raise Failure(
                    f"not every load was a full 200: a {reply.status} of {reply.body_bytes} bytes"
                )
            yield Step(reply.milliseconds, reply.body_bytes)


def slow_loads_per_second(load: Load, seconds: int) -> float:
    """Starts loads for that long, on as many connections as wrk, and lets the last ones finish."""
    with gathered([partial(_load_again, load)] * CONNECTIONS) as let_run:
        run = let_run(seconds)
    run.raise_problem()
    return run.per_second
