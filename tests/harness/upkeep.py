"""Tables with real files, and what maintenance makes of them."""

import io
import json
import sys
import time

import fastavro
import pyarrow as pa

from . import clients
from .api import ok
from .support import wait_for

WORKER = {"worker_python": sys.executable}
# Nothing is kept but the heads, and nothing waits.
EAGER = {"max_snapshot_age": "0", "purge_delay": "0", "compact_quiet": "0"}
ROWS = pa.schema([("id", pa.int64()), ("part", pa.string())])


def load(api, name="t"):
    return clients.printed_pyiceberg(api.daemon).load_table(("db", name))


def make_table(api, name="t", appends=0, partitioned=False, properties=None, **options):
    """With `appends` commits of one row each, whose ids count from 0."""
    catalog = clients.printed_pyiceberg(api.daemon)
    table = catalog.create_table(("db", name), ROWS, properties=properties or {}, **options)
    if partitioned:
        with table.update_spec() as spec:
            spec.add_identity("part")
    for number in range(appends):
        add(table, number)
    return table


def rows(*ids, parts="a"):
    """A row for each id in each partition."""
    return pa.Table.from_pylist([{"id": n, "part": part} for n in ids for part in parts], ROWS)


def add(table, *ids, parts="a", **options):
    table.refresh().append(rows(*ids, parts=parts), **options)


def ids(table, snapshot_id=None):
    scan = table.refresh().scan(snapshot_id=snapshot_id)
    return sorted(scan.to_arrow()["id"].to_pylist())


def data_files(table):
    return sorted(task.file.file_path for task in table.refresh().scan().plan_files())


def read_avro(lake, path):
    """Its records, its schema and the rest of its header."""
    reader = fastavro.reader(io.BytesIO(lake.read(path)))
    header = dict(reader.metadata)
    return list(reader), json.loads(header.pop("avro.schema")), header


def write_avro(records, schema, header=None, **options):
    out = io.BytesIO()
    header = {key: value for key, value in (header or {}).items() if key != "avro.codec"}
    fastavro.writer(out, schema, records, metadata=header, **options)
    return out.getvalue()


def named_files(lake, loaded):
    """All that a reply to a load leads to, found without bergd or PyIceberg."""
    metadata = loaded["metadata"]
    found = {loaded["metadata-location"]}
    found |= {item["metadata-file"] for item in metadata["metadata-log"]}
    for item in metadata.get("statistics", []) + metadata.get("partition-statistics", []):
        found.add(item["statistics-path"])
    for snapshot in metadata["snapshots"]:
        found.add(snapshot["manifest-list"])
        for manifest in read_avro(lake, snapshot["manifest-list"])[0]:
            if (path := manifest["manifest_path"]) not in found:
                entries = read_avro(lake, path)[0]
                found |= {path} | {e["data_file"]["file_path"] for e in entries if e["status"] != 2}
    return found


def check_exact(api, name="t"):
    """The table's location holds all that it needs, and nothing else."""
    loaded = ok(api.try_load(name))
    files = api.lake.files(loaded["metadata"]["location"])
    assert set(files) == named_files(api.lake, loaded)


def maintain(api, *flags, name="t", status=0):
    """What `bergd maintain` says of one table, by steps."""
    time.sleep(0.002)  # a snapshot of this very millisecond is not older than 0
    report = api.daemon.report("maintain", f"analytics/db/{name}", *flags, status=status)
    assert (report["tables"], report["failed"], report["ok"]) == (1, status, not status)
    result = report["results"][0] if report["results"] else {}
    return {step: value for step, value in result.items() if isinstance(value, dict)}


def start_job(api, name="t", **options):
    return ok(api.post(api.own("maintain"), {"path": ["db", name]} | options))["id"]


def await_job(api, job, timeout=120):
    def ended():
        found = ok(api.get(api.own(f"jobs/{job}")))
        return found["state"] in ("done", "failed") and found

    return wait_for(ended, "the job", timeout)


def notes(api):
    """By the table's name."""
    tables = ok(api.get(api.own("maintenance")))["tables"]
    return {item.pop("name"): item for item in tables if item.pop("namespace")}


def runs(api):
    """The detail of each run's event."""
    sql = "SELECT detail FROM events WHERE type = 'table.maintain' ORDER BY id"
    return [json.loads(detail) for (detail,) in api.daemon.query(sql)]
