"""The counts and bounds that the manifest gives for the output's columns."""

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from bounds import extremes, in_order, shorten_lower, shorten_upper
from channel import Json
from metrics_modes import bound_lengths
from single_values import Value, serialize
from table_schema import Field, leaves, one_value_a_row
from task import Task
from writer_options import has_statistics


class Tally:
    def __init__(self, field: Field, bound_length: int) -> None:
        # Java orders UUIDs as signed numbers and others as bytes, so no bounds suit all.
        # The bounds of shapes would be corners, and are optional.
        has_bounds = field.kind not in ("uuid", "geometry", "geography")
        self._field, self._bound_length = field, bound_length if has_bounds else 0
        self._counts = {"values": 0, "nulls": 0}
        self._extremes: list[Value] = []

    def add(self, values: pa.ChunkedArray) -> None:
        self._counts["values"] += len(values)
        self._counts["nulls"] += values.null_count
        if self._field.kind in ("float", "double"):
            numbers = values.filter(pc.invert(pc.is_nan(values)))
            nans = len(values) - values.null_count - len(numbers)
            self._counts["nans"] = self._counts.get("nans", 0) + nans
            values = numbers
        if self._bound_length:
            known = sorted(self._extremes + extremes(self._field, values), key=in_order)
            self._extremes = known[:1] + known[-1:]

    def report(self) -> Json:
        report: Json = dict(self._counts)
        if self._extremes:
            field, length = self._field, self._bound_length
            lower, upper = (serialize(field, value) for value in self._extremes)
            # Engines answer min and max from the bounds of every other type, fixed among them.
            if field.kind not in ("string", "binary"):
                return report | {"lower": lower.hex(), "upper": upper.hex()}
            report["lower"] = shorten_lower(field, lower, length).hex()
            if (shortened := shorten_upper(field, upper, length)) is not None:
                report["upper"] = shortened.hex()
        return report


class Metrics:
    def __init__(self, task: Task) -> None:
        self._fields, self._properties = task.fields, task.properties
        self._bound_lengths = (
            {}
            if task.only_deletes
            else bound_lengths(task.fields, task.properties, task.sort_order)
        )
        self._tallies: dict[int, Tally] = {}

    def add(self, group: pa.Table) -> None:
        for field, values in one_value_a_row(self._fields, group.columns):
            # Java takes all metrics but those of floats from the file's statistics.
            is_known = field.kind in ("float", "double") or has_statistics(self._properties, field)
            if is_known and field.id in self._bound_lengths:
                tally = Tally(field, self._bound_lengths[field.id])
                self._tallies.setdefault(field.id, tally).add(values)

    def report(self, groups: list[pq.RowGroupMetaData]) -> list[Json]:
        columns = []
        for position, (_, field) in enumerate(leaves(self._fields)):
            if field.id in self._bound_lengths:
                size = sum(group.column(position).total_compressed_size for group in groups)
                tally = self._tallies.get(field.id)
                columns.append({"id": field.id, "bytes": size} | (tally.report() if tally else {}))
        return columns
