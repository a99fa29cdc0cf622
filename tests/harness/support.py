"""Ports, waiting and paths."""

import itertools
import os
import socket
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# Below the ephemeral range, so that no outgoing connection takes one before its server does.
_candidates = itertools.cycle(range(12000 + os.getpid() % 1000 * 10, 32000, 10))


def port_is_free(port):
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind(("127.0.0.1", port))
        except OSError:
            return False
    return True


def free_port():
    """A free port that is followed by nine more."""
    return next(p for p in _candidates if all(port_is_free(p + i) for i in range(10)))


def wait_for(condition, what, timeout=30):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.02)
    return result
