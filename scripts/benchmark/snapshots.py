"""The history of a table that Spark streams into, and the commits that make it."""

import json
import random
import time
import uuid
from collections.abc import Sequence
from typing import Any

Json = dict[str, Any]

SCHEMA: Json = {
    "type": "struct",
    "schema-id": 0,
    "fields": [
        {"id": 1, "name": "id", "type": "long", "required": True},
        {"id": 2, "name": "at", "type": "timestamptz", "required": False},
        {"id": 3, "name": "payload", "type": "string", "required": False},
    ],
}
BATCH_INTERVAL_MS = 60_000
BATCHES_PER_APPLICATION = 500


def encode(document: Json) -> bytes:
    return json.dumps(document, separators=(",", ":")).encode()


def now_ms() -> int:
    return time.time_ns() // 1_000_000


class History:
    """Makes each snapshot the child of the one before. One is about 900 bytes of JSON."""

    def __init__(self, location: str, table_uuid: str) -> None:
        self.location, self.table_uuid = location, table_uuid
        self._head: int | None = None
        self._sequence_number = 0
        self._files = self._records = self._bytes = 0
        self._application = ""
        self._query = str(uuid.uuid4())
        self._library = f"Apache Iceberg 1.12.0 (commit {random.randbytes(20).hex()})"

    def append(self, count: int = 1, removing: Sequence[int] = ()) -> tuple[list[int], bytes]:
        """The ids of `count` more snapshots, and the body of the commit that adds them."""
        requirements = [
            {"type": "assert-table-uuid", "uuid": self.table_uuid},
            {"type": "assert-ref-snapshot-id", "ref": "main", "snapshot-id": self._head},
        ]
        added = [self._next_snapshot(now_ms()) for _ in range(count)]
        updates: list[Json] = [{"action": "add-snapshot", "snapshot": each} for each in added]
        if added:
            updates.append({"action": "set-snapshot-ref", "ref-name": "main", **self._branch()})
        if removing:
            updates.append({"action": "remove-snapshots", "snapshot-ids": list(removing)})
        body = encode({"requirements": requirements, "updates": updates})
        return [each["snapshot-id"] for each in added], body

    def metadata_file(self, count: int, properties: dict[str, str]) -> tuple[list[int], bytes]:
        """The ids of the first `count` snapshots, and the file that as many commits would leave."""
        first_ms = now_ms() - (count + 1) * BATCH_INTERVAL_MS
        snapshots = [
            self._next_snapshot(first_ms + i * BATCH_INTERVAL_MS + random.randrange(20_000))
            for i in range(count)
        ]
        log = [{key: each[key] for key in ("timestamp-ms", "snapshot-id")} for each in snapshots]
        metadata = {
            "format-version": 2,
            "table-uuid": self.table_uuid,
            "location": self.location,
            "last-sequence-number": self._sequence_number,
            "last-updated-ms": now_ms(),
            "last-column-id": len(SCHEMA["fields"]),
            "current-schema-id": 0,
            "schemas": [SCHEMA],
            "default-spec-id": 0,
            "partition-specs": [{"spec-id": 0, "fields": []}],
            "last-partition-id": 999,
            "default-sort-order-id": 0,
            "sort-orders": [{"order-id": 0, "fields": []}],
            "properties": properties,
            "current-snapshot-id": self._head,
            "refs": {"main": self._branch()},
            "snapshots": snapshots,
            "snapshot-log": log,
            "metadata-log": [],
        }
        return [each["snapshot-id"] for each in snapshots], encode(metadata)

    def _branch(self) -> Json:
        return {"snapshot-id": self._head, "type": "branch"}

    def _next_snapshot(self, timestamp_ms: int) -> Json:
        parent = {} if self._head is None else {"parent-snapshot-id": self._head}
        summary = self._next_summary(timestamp_ms)
        self._head = random.getrandbits(63)
        self._sequence_number += 1
        return {
            "sequence-number": self._sequence_number,
            "snapshot-id": self._head,
            **parent,
            "timestamp-ms": timestamp_ms,
            "summary": summary,
            "manifest-list": f"{self.location}/metadata/snap-{self._head}-1-{uuid.uuid4()}.avro",
            "schema-id": 0,
        }

    def _next_summary(self, timestamp_ms: int) -> dict[str, str]:
        if self._sequence_number % BATCHES_PER_APPLICATION == 0:
            self._application = f"app-{timestamp_ms}-{random.randrange(10_000):04}"
        files, records = random.randint(1, 40), random.randint(1_000, 900_000)
        size = int(records * random.uniform(40, 90))
        self._files += files
        self._records += records
        self._bytes += size
        summary = {
            "operation": "append",
            "spark.app.id": self._application,
            "spark.sql.streaming.queryId": self._query,
            "spark.sql.streaming.epochId": self._sequence_number,
            "added-data-files": files,
            "added-records": records,
            "added-files-size": size,
            "changed-partition-count": random.randint(1, files),
            "total-records": self._records,
            "total-files-size": self._bytes,
            "total-data-files": self._files,
            "total-delete-files": 0,
            "total-position-deletes": 0,
            "total-equality-deletes": 0,
            "engine-version": "4.1.4",
            "app-id": self._application,
            "engine-name": "spark",
            "iceberg-version": self._library,
        }
        return {key: str(value) for key, value in summary.items()}
