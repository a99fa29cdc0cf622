"""Waiting for the daemon's background work."""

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
