"""Has Spark compact the tables that bergd's own worker skipped.

    spark-submit scripts/spark_compact.py [CATALOG] [--dry-run]

It reaches bergd by the settings of that Spark catalog, which `bergd connect spark` prints.
"""

import argparse
import json
import sys
from dataclasses import dataclass
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote_plus, urlencode
from urllib.request import Request, urlopen

from pyspark.sql import SparkSession

CATALOGS = "spark.sql.catalog."
REST_CLASS = "org.apache.iceberg.rest.RESTCatalog"
SECRET_WORDS = ("credential", "token", "secret", "password", "authorization")
TIMEOUT_SECONDS = 60


class Failure(Exception):
    """The list of tables cannot be had."""


@dataclass
class Catalog:
    name: str
    settings: dict[str, str]

    def ask(self, url: str, token: str | None = None, form: dict[str, str] | None = None) -> Any:
        try:
            request = Request(url, urlencode(form).encode() if form else None)
            # These headers do not follow a redirect to some other host.
            for key, value in below(self.settings, "header.").items():
                request.add_unredirected_header(key, value)
            if token:
                request.add_unredirected_header("Authorization", f"Bearer {token}")
            with urlopen(request, timeout=TIMEOUT_SECONDS) as response:
                return json.load(response)
        except HTTPError as error:
            reply = error.read(1000).decode(errors="replace")
            raise Failure(f"{url} answered {error.code}: {reply}") from None
        except (OSError, ValueError, HTTPException) as error:
            raise Failure(f"cannot ask {url}: {error}") from None

    def sign_in(self, uri: str) -> str | None:
        """As in Iceberg's own client, a token goes before a credential."""
        if "token" in self.settings or "credential" not in self.settings:
            return self.settings.get("token")
        *client_id, secret = self.settings["credential"].split(":", 1)
        form = {"grant_type": "client_credentials", "scope": "catalog", "client_secret": secret}
        if client_id:
            form["client_id"] = client_id[0]
        for key in self.settings.keys() & {"scope", "audience", "resource"}:
            form[key] = self.settings[key]
        url = self.settings.get("oauth2-server-uri", f"{uri}/v1/oauth/tokens")
        return str(self.ask(url, form=form)["access_token"])

    def skipped_tables(self) -> list[tuple[str, str]]:
        """The SQL name of each, and why it was skipped."""
        uri = self.settings["uri"].rstrip("/")
        token = self.sign_in(uri)
        query = urlencode({key: self.settings[key] for key in self.settings.keys() & {"warehouse"}})
        config = self.ask(f"{uri}/v1/config?{query}", token)
        prefix = (config["defaults"] | config["overrides"]).get("prefix")
        if not prefix:
            raise Failure(f"{uri} names no warehouse; is it bergd?")
        return [
            (sql_name(self.name, *table["namespace"], table["name"]), table["compact"]["note"])
            for table in self.ask(f"{uri}/bergd/v1/{prefix}/maintenance", token)["tables"]
            if table.get("compact", {}).get("needs-spark")
        ]

    def without_secrets(self, message: str) -> str:
        """A server's or Spark's error may quote what it was given."""
        for key, value in self.settings.items():
            if key.lower().endswith(SECRET_WORDS) or "secret-" in key:
                secret = value.split(":", 1)[-1].strip() if key == "credential" else value.strip()
                for spelling in {secret, quote_plus(secret)} - {""}:
                    message = message.replace(spelling, "***")
        return message


def below(settings: dict[str, str], prefix: str) -> dict[str, str]:
    return {k.removeprefix(prefix): v for k, v in settings.items() if k.startswith(prefix)}


def find_catalog(spark: SparkSession, name: str | None) -> Catalog:
    settings = below(dict(spark.sparkContext.getConf().getAll()), CATALOGS)
    found = {key: below(settings, f"{key}.") for key in sorted(settings) if "." not in key}
    names = [
        key
        for key, own in found.items()
        if "uri" in own
        and (own.get("type", "").lower() == "rest" or own.get("catalog-impl") == REST_CLASS)
    ]
    if name is None and len(names) == 1:
        name = names[0]
    if name is None or name not in names:
        raise Failure(f"name one of Spark's REST catalogs; it has {', '.join(names) or 'none'}")
    return Catalog(name, found[name])


def sql_name(*parts: str) -> str:
    return ".".join("`" + part.replace("`", "``") + "`" for part in parts)


def sql_string(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


def one_line(text: str) -> str:
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def rewrite(spark: SparkSession, catalog: Catalog, table: str) -> str:
    procedure = f"{sql_name(catalog.name)}.system.rewrite_data_files"
    (result,) = spark.sql(f"CALL {procedure}(table => {sql_string(table)})").collect()
    return (
        f"rewrote {result['rewritten_data_files_count']} files"
        f" as {result['added_data_files_count']}"
    )


def first_cause(error: Exception) -> str:
    """Without the Java stack."""
    cause = getattr(error, "java_exception", None)
    text = cause.toString() if cause else str(error)
    return text.strip().partition("\n")[0] or type(error).__name__


def compact(spark: SparkSession, name: str | None, dry_run: bool) -> int:
    """Returns the exit status."""
    catalog = Catalog("", {})
    try:
        catalog = find_catalog(spark, name)
        tables = catalog.skipped_tables()
    except Failure as error:
        print(f"spark_compact: {one_line(catalog.without_secrets(str(error)))}", file=sys.stderr)
        return 1
    # Or Spark would expand a ${...} in a name, or keep the backslashes of sql_string().
    spark.conf.set("spark.sql.variable.substitute", "false")
    spark.conf.set("spark.sql.parser.escapedStringLiterals", "false")
    # Iceberg's vectorized reader fails on shredded variants.
    spark.conf.set("spark.sql.iceberg.vectorization.enabled", "false")
    status = 0
    for table, note in tables:
        try:
            result = "would be rewritten" if dry_run else rewrite(spark, catalog, table)
        except Exception as error:
            result, status = f"FAILED: {catalog.without_secrets(first_cause(error))}", 1
        print(one_line(f"{table} ({note}): {result}"), flush=True)
    if not tables:
        print("No table needs Spark.")
    return status


def main() -> int:
    parser = argparse.ArgumentParser(description="Compact the tables that bergd skipped.")
    parser.add_argument("catalog", nargs="?", help="needed if Spark has several REST catalogs")
    parser.add_argument("--dry-run", action="store_true", help="list the tables and change nothing")
    options = parser.parse_args()
    with SparkSession.builder.appName("bergd compaction").getOrCreate() as spark:
        spark.sparkContext.setLogLevel("WARN")
        return compact(spark, options.catalog, options.dry_run)


if __name__ == "__main__":
    sys.exit(main())
