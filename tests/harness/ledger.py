"""Writers that note every answer, so that a catalog can be held to what it said."""

import collections
import contextlib
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import requests

from .api import append, ident, ok, snapshot_ids, snapshot_of

TABLES = ["s0", "s1", "s2", "s3", "s4", "s5", "s6", "s7"]
ABSENT = None


def outcome_of(send):
    try:
        response = send()
    except requests.RequestException:
        return "unknown"
    if "CommitStateUnknown" in response.text:
        return "unknown"
    assert response.ok or response.status_code in (404, 409, 503), response.text
    return "acknowledged" if response.ok else "refused"


class Ledger:
    """One namespace. Its shared tables take appends and transactions; the others come and go."""

    def __init__(self, api, ns):
        self.ns = ns
        self.commits = []  # the outcome, and each table's new snapshot
        self.lives = []  # the names that a table may have now, and all that it was asked to take
        self.counts = collections.Counter()
        api.create_namespace(ns)
        for name in TABLES:
            api.create(name, ns)

    def commit(self, pick, dice):
        changes = {}
        for name in dice.sample(TABLES, dice.choice([1, 1, 2, 3])):
            with contextlib.suppress(requests.RequestException):
                loaded = pick().try_load(name, self.ns)
                assert loaded.status_code in (200, 503), loaded.text
                if loaded.ok:
                    changes[name] = append(loaded.json()["metadata"])
        if not changes:
            return time.sleep(0.02)
        if len(changes) == 1:
            outcome = outcome_of(lambda: pick().try_commit(*next(iter(changes.items())), self.ns))
        else:
            body = [{"identifier": ident(n, self.ns)} | change for n, change in changes.items()]
            outcome = outcome_of(
                lambda: pick().post("transactions/commit", {"table-changes": body})
            )
        self.commits.append((outcome, {name: snapshot_of(body) for name, body in changes.items()}))

    def live_a_life(self, pick, dice):
        ns, base = self.ns, f"t{dice.getrandbits(64):x}"
        a, b = f"{base}-a", f"{base}-b"
        steps = [
            (a, lambda: pick().try_create(a, ns)),
            (b, lambda: pick().try_rename(ident(a, ns), ident(b, ns))),
            (ABSENT, lambda: pick().try_drop(b, ns)),
            (b, lambda: pick().try_undrop(b, ns)),
            (ABSENT, lambda: pick().try_drop(b, ns, purge=True)),
        ]
        possible, outcomes = {ABSENT}, []
        for name, send in steps[: dice.randint(1, len(steps))]:
            outcomes.append(outcome_of(send))
            if outcomes[-1] != "acknowledged":
                possible |= {name} if outcomes[-1] == "unknown" else set()
                time.sleep(0.02)
                break
            possible = {name}
        self.lives.append((possible, {a, b}, outcomes))

    def check(self, api):
        found = {name: api.load(name, self.ns) for name in TABLES}
        snapshots = {name: snapshot_ids(metadata) for name, metadata in found.items()}
        self.counts.clear()
        for name, ids in snapshots.items():
            parents = [snapshot.get("parent-snapshot-id") for snapshot in found[name]["snapshots"]]
            assert parents == [None, *ids][:-1]
        for outcome, added in self.commits:
            landed = {snapshot in snapshots[name] for name, snapshot in added.items()}
            assert len(landed) == 1, f"a transaction is torn: {added}"
            assert outcome == "unknown" or landed == {outcome == "acknowledged"}, (outcome, added)
            self.counts[outcome] += 1
            self.counts["acknowledged transactions"] += outcome == "acknowledged" and len(added) > 1
            self.counts["unknown but stored"] += outcome == "unknown" and landed == {True}
        names = set(api.tables(self.ns))
        for possible, taken, outcomes in self.lives:
            (name,) = names & taken or {ABSENT}
            assert name in possible, (name, taken, outcomes)
            if name:
                ok(api.try_load(name, self.ns))
            self.counts.update(outcomes)


@contextlib.contextmanager
def writing(ledger, nodes, writers, dice):
    """Each request goes to any of the nodes. One writer in four makes and drops tables."""
    done = threading.Event()

    def write(number, own_dice):
        work = ledger.live_a_life if number % 4 == 3 else ledger.commit
        while not done.is_set():
            work(lambda: own_dice.choice(nodes), own_dice)

    with ThreadPoolExecutor(writers) as pool:
        threads = [pool.submit(write, n, random.Random(dice.random())) for n in range(writers)]
        try:
            yield
        finally:
            done.set()
    for thread in threads:
        thread.result()


def settle(ledgers, api):
    """Checks them all again, and adds up their counts."""
    for ledger in ledgers:
        ledger.check(api)
    return sum((ledger.counts for ledger in ledgers), collections.Counter())
