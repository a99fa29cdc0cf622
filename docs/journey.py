"""PyIceberg writes a table through bergd, and DuckDB reads it.

Start `scripts/run` or `scripts/run --s3`, and then, in another terminal:

    python3 -m venv .cache/journey
    .cache/journey/bin/pip install 'pyiceberg[pyarrow]==0.12.0' duckdb==1.5.5
    .cache/journey/bin/python docs/journey.py

For a bergd that was set up otherwise, set $BERGD_CREDENTIAL to ID:SECRET.
"""

import argparse
import os
from datetime import datetime

import duckdb
import pyarrow as pa  # type: ignore[import-untyped]
from pyiceberg.catalog import Catalog, load_catalog

# scripts/run uses this one pair both for the catalog and for its S3 server.
KEY = "tutorialkey"
SECRET = "tutorialsecret"
CLIENT_ID, CLIENT_SECRET = os.environ.get("BERGD_CREDENTIAL", f"{KEY}:{SECRET}").split(":", 1)
WAREHOUSE = "s3://analytics"

ORDERS = pa.table(
    {
        "id": [1, 2, 3, 4, 5, 6],
        "region": ["us-east", "us-east", "us-west", "us-west", "eu-west", "eu-west"],
        "amount": [120.50, 42.75, 87.20, 64.00, 210.00, 133.10],
        "order_ts": [datetime(2026, 1, day, 12) for day in range(1, 7)],
    }
)


def connect(uri: str) -> Catalog:
    settings = {
        "type": "rest",
        "uri": uri,
        "warehouse": WAREHOUSE,
        "credential": f"{CLIENT_ID}:{CLIENT_SECRET}",
        "oauth2-server-uri": f"{uri}/v1/oauth/tokens",
        "s3.access-key-id": KEY,
        "s3.secret-access-key": SECRET,
    }
    return load_catalog("analytics", **settings)


def write_orders(catalog: Catalog) -> None:
    catalog.create_namespace_if_not_exists("sales")
    table = catalog.create_table_if_not_exists("sales.orders", ORDERS.schema)
    if table.current_snapshot() is None:
        table.append(ORDERS)
    print(f"sales.orders is at {table.location()}")


def sum_by_region(db: duckdb.DuckDBPyConnection, uri: str, s3_endpoint: str | None) -> None:
    db.sql("INSTALL iceberg; LOAD iceberg")
    if s3_endpoint:
        db.sql(f"""
            CREATE SECRET (TYPE s3, KEY_ID '{KEY}', SECRET '{SECRET}', REGION 'us-east-1',
                ENDPOINT '{s3_endpoint.removeprefix("http://")}', URL_STYLE 'path', USE_SSL false)
        """)
    # DuckDB takes a name like s3://... for a remote file, and needs READ_ONLY false to write there.
    db.sql(f"""
        CREATE SECRET (TYPE iceberg, CLIENT_ID '{CLIENT_ID}', CLIENT_SECRET '{CLIENT_SECRET}',
            OAUTH2_SERVER_URI '{uri}/v1/oauth/tokens');
        ATTACH '{WAREHOUSE}' AS analytics (TYPE iceberg, ENDPOINT '{uri}')
    """)
    totals = db.sql("""
        SELECT region, round(sum(amount), 2) FROM analytics.sales.orders
        GROUP BY region ORDER BY region
    """)
    for region, total in totals.fetchall():
        print(region, total)


def main() -> None:
    parser = argparse.ArgumentParser(description="PyIceberg writes, and DuckDB reads.")
    parser.add_argument("--uri", default="http://127.0.0.1:8181")
    parser.add_argument("--extensions", help="a DuckDB extension_directory, for use offline")
    args = parser.parse_args()

    catalog = connect(args.uri)
    write_orders(catalog)
    db = duckdb.connect(config={"extension_directory": args.extensions} if args.extensions else {})
    sum_by_region(db, args.uri, catalog.properties.get("s3.endpoint"))


if __name__ == "__main__":
    main()
