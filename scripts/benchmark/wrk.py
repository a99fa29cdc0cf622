"""Loads by wrk, and the proof from its byte count that they were full replies."""

import json
import os
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from .failure import Failure
from .loads import Load
from .wire import TIMEOUT_SECONDS, Reply

CONNECTIONS = 16
THREADS = 2
# Headers such as a request's id, and the framing of chunks, differ from one reply to the next.
HEADER_DRIFT_BYTES = 8
FRAMING_DRIFT = 1.02


@dataclass(frozen=True)
class Loads:
    replies: int
    per_second: float
    p99_ms: float


def check_full_replies(totals: dict[str, int], sample: Reply) -> None:
    """wrk counts only a status from 400 up as an error, so a 304 shows only in the bytes."""
    replies, received = totals["replies"], totals["bytes"]
    if totals["refusals"] or totals["socket_errors"]:
        raise Failure(
            f"not every load was a full 200: {totals['refusals']} refusals "
            f"and {totals['socket_errors']} socket errors in {replies}"
        )
    least = replies * (sample.head_bytes + sample.body_bytes - HEADER_DRIFT_BYTES)
    most = (replies + CONNECTIONS) * sample.wire_bytes * FRAMING_DRIFT
    if not least <= received <= most:
        raise Failure(
            f"not every load was a full 200: {received // max(replies, 1)} bytes each, "
            f"not {sample.wire_bytes}"
        )


class Wrk:
    """Each connection waits `pause_ms` on average between its requests."""

    def __init__(self, load: Load, seconds: int, pause_ms: int = 0) -> None:
        self._sample = load.reply
        command = ["wrk", f"--threads={THREADS}", f"--connections={CONNECTIONS}"]
        command += [f"--duration={seconds}s", f"--timeout={TIMEOUT_SECONDS}s"]
        command += [f"--script={Path(__file__).with_suffix('.lua')}", load.origin + load.path]
        env = os.environ | {
            "LOAD_HEADERS": "\n".join(f"{name}: {value}" for name, value in load.headers.items()),
            "LOAD_PAUSE_MS": str(pause_ms),
        }
        self._child = subprocess.Popen(
            command, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._child.kill()
        self._child.wait()

    def stop_early(self) -> None:
        self._child.send_signal(signal.SIGINT)

    def result(self) -> Loads:
        output = self._child.communicate()[0].strip()
        if self._child.returncode != 0:
            raise Failure(f"wrk ended with status {self._child.returncode}: {output}")
        totals = json.loads(output.splitlines()[-1])
        check_full_replies(totals, self._sample)
        rate = totals["replies"] / totals["microseconds"] * 1e6
        return Loads(totals["replies"], rate, totals["p99_microseconds"] / 1000)


def loads_per_second(load: Load, seconds: int) -> float:
    with Wrk(load, seconds) as wrk:
        return wrk.result().per_second
