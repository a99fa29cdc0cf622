"""Loads of one table by wrk, beside the HTTP floor."""

from collections.abc import Callable, Iterator
from functools import cache, partial

from ..catalog import Catalog
from ..loads import Load, checked_load
from ..rows import FLOOR, PER_SECOND, Row, at_least
from ..stage import Stage
from ..table import Table
from ..wording import size
from ..wrk import loads_per_second

FLOOR_SHARES = (0.6, 0.8, 0.8)
LEAD_OVER_PEERS = 5
GZIP = {"Accept-Encoding": "gzip"}


def measure(stage: Stage) -> Iterator[Row]:
    @cache
    def table_of(catalog: Catalog, snapshots: int) -> Table:
        return Table(catalog, snapshots)

    def load_of(catalog: Catalog, snapshots: int, headers: dict[str, str]) -> Callable[[], Load]:
        return cache(lambda: checked_load(table_of(catalog, snapshots), headers))

    sizes, name = stage.sizes, stage.subject.name
    for snapshots, share, peer_seconds in zip(
        sizes.histories, FLOOR_SHARES, sizes.peer_load_seconds, strict=True
    ):
        work, load = f"Load, {snapshots:,} snapshots", load_of(stage.subject, snapshots, {})
        trials = _beside_floor(stage, load) | {
            peer.near.name: partial(_rate, stage, load_of(peer.near, snapshots, {}), peer_seconds)
            for peer in stage.peers
        }
        turns = stage.take_turns(work, trials)
        yield Row(
            work,
            PER_SECOND,
            turns.figure(name, float),
            turns.figure(FLOOR, float),
            target=at_least(share),
            peers=stage.peer_figures(turns, float),
            lead_target=LEAD_OVER_PEERS,
            note=_describe(load()) if turns.last(name) else "",
        )
    for snapshots in sizes.histories[1:]:
        work = f"Load, {snapshots:,} snapshots, accepting gzip"
        load = load_of(stage.subject, snapshots, GZIP)
        turns = stage.take_turns(work, _beside_floor(stage, load))
        note = _describe(load()) if turns.last(name) else ""
        yield Row(
            work, PER_SECOND, turns.figure(name, float), turns.figure(FLOOR, float), note=note
        )


def _beside_floor(stage: Stage, load: Callable[[], Load]) -> dict[str, Callable[[], float]]:
    seconds = stage.sizes.load_seconds

    def floor_rate() -> float:
        with stage.http_floor(load()) as copy:
            return _rate(stage, lambda: copy, seconds)

    return {stage.subject.name: partial(_rate, stage, load, seconds), FLOOR: floor_rate}


def _rate(stage: Stage, make_load: Callable[[], Load], seconds: int) -> float:
    load = make_load()
    stage.settle()
    return loads_per_second(load, seconds)


def _describe(load: Load) -> str:
    encoding = load.reply.headers.get("content-encoding", "uncompressed")
    return f"{size(load.reply.body_bytes)} a reply, {encoding}"
