"""Rows to write, and the answer that a query on them must give."""

import random
from collections import Counter
from datetime import UTC, datetime, timedelta

import pyarrow as pa  # type: ignore[import-untyped]
from pyiceberg.schema import Schema
from pyiceberg.types import LongType, NestedField, StringType, TimestamptzType

SCHEMA = Schema(
    NestedField(1, "id", LongType()),
    NestedField(2, "placed", TimestamptzType()),
    NestedField(3, "region", StringType()),
    NestedField(4, "customer", StringType()),
    NestedField(5, "cents", LongType()),
)
QUERY = "SELECT region, count(*), sum(cents) FROM {} GROUP BY region ORDER BY region"
REGIONS = ("ap-south", "eu-north", "eu-west", "sa-east", "us-east", "us-west")
OPENING = datetime(2026, 1, 1, tzinfo=UTC)


class Orders:
    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._cents: Counter[str] = Counter()

    def more(self, count: int) -> pa.Table:
        first = self._counts.total()
        rows = []
        for number in range(first, first + count):
            region, cents = random.choice(REGIONS), random.randrange(100_000)
            self._counts[region] += 1
            self._cents[region] += cents
            placed = OPENING + timedelta(seconds=number)
            values = (number, placed, region, f"customer-{random.getrandbits(24):06x}", cents)
            rows.append(dict(zip(SCHEMA.column_names, values, strict=True)))
        return pa.Table.from_pylist(rows, SCHEMA.as_arrow())

    def answer(self) -> list[tuple[str, int, int]]:
        return [(each, self._counts[each], self._cents[each]) for each in sorted(self._counts)]
