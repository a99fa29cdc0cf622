"""Waiting for the daemon's background work."""

import gzip
import json

from .support import wait_for

AT_ONCE = {"purge_delay": "0"}


def await_event(api, event):
    wait_for(lambda: event in api.daemon.events(), event, timeout=120)


def await_sweep(api):
    """Purges a table of its own, which proves that all that was due before has been handled."""
    done = api.daemon.events().count("table.purge")
    api.create("marker")
    api.drop("marker", purge=True)
    wait_for(lambda: api.daemon.events().count("table.purge") > done, "a sweep")


def await_discards(api):
    """Until delete-after-commit has nothing left to do."""
    wait_for(lambda: not api.daemon.rows("discards"), "the deletions")


def make_due(daemon):
    """While it is stopped. Its next sweep then looks at each dropped table, whatever its delay."""
    daemon.database.execute("UPDATE entries SET due_ms = 1 WHERE state = 2")


def read_dump(data):
    """The lines of a backup, or of a file of the record."""
    return [json.loads(line) for line in gzip.decompress(data).splitlines()]


def recorded_event(lake):
    files = lake.record()
    return read_dump(lake.read(files[-1]))[0]["bergd"]["last-event"] if files else 0


def await_record(api, lake=None):
    [(last,)] = api.daemon.query(f"SELECT max(id) FROM events WHERE warehouse = '{api.prefix}'")
    wait_for(lambda: recorded_event(lake or api.lake) >= last, "the record")
