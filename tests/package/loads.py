"""What a client runs, after the code from `bergd connect pyiceberg`, to give compaction work."""

from harness.debian import SMALL_LOADS

# The worker needs DuckDB and mmh3 for this order.
SORTED_LOADS = f"""{SMALL_LOADS}
from pyiceberg.transforms import BucketTransform
with table.update_sort_order() as order:
    order.asc("id", BucketTransform(4))
"""
