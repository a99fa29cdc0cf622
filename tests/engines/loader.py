"""A small ELT loader on PyIceberg, in which each load is one commit."""

import contextlib
import uuid
from datetime import UTC, datetime

import pyarrow as pa
from pyiceberg.expressions import In

DELETED_FLAG = "_deleted"


def check_connection(catalog):
    """Proves every right that loading needs, and returns the rows that it read back."""
    namespace = f"connection_test_{uuid.uuid4().hex}"
    name = (namespace, "probe")
    probe = pa.table({"ok": [True]})
    catalog.create_namespace(namespace)
    catalog.create_table(name, probe.schema).append(probe)
    found = catalog.load_table(name).scan().to_arrow().to_pylist()
    catalog.purge_table(name)
    catalog.drop_namespace(namespace)
    return found


class Stream:
    """Keeps the table `name` in step with a source whose records are dicts with an "id"."""

    KEY = pa.field("id", pa.int64(), nullable=False)

    def __init__(self, catalog, name):
        self.catalog, self.name = catalog, name

    def _begin(self):
        if self.catalog.table_exists(self.name):
            return self.catalog.load_table(self.name).transaction()
        load = self.catalog.create_table_transaction(self.name, pa.schema([self.KEY]))
        with load.update_schema() as schema:
            schema.set_identifier_fields(self.KEY.name)
        return load

    @contextlib.contextmanager
    def _loading(self, records):
        """Gives a transaction whose table has all of the records' columns, and them as a batch."""
        with self._begin() as load:
            columns = pa.Table.from_pylist(records).drop_columns(self.KEY.name).schema
            load.update_schema().union_by_name(columns).commit()
            yield load, pa.Table.from_pylist(records, load.table_metadata.schema().as_arrow())

    def upsert(self, records):
        with self._loading(records) as (load, batch):
            load.overwrite(batch, In(self.KEY.name, batch[self.KEY.name].to_pylist()))

    def replace(self, records):
        with self._loading(records) as (load, batch):
            load.overwrite(batch)

    def soft_delete(self, keys):
        table = self.catalog.load_table(self.name)
        records = table.scan(In(self.KEY.name, keys)).to_arrow().to_pylist()
        self.upsert([record | {DELETED_FLAG: True} for record in records])

    def expire(self):
        """Removes every snapshot that no branch or tag points to."""
        table = self.catalog.load_table(self.name)
        table.maintenance.expire_snapshots().older_than(datetime.now(UTC)).commit()
