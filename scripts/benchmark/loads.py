"""A request that loads a table, with one reply to it that was checked in full."""

import gzip
import zlib
from dataclasses import dataclass

from .catalog import parse_json
from .failure import Failure
from .table import Table
from .wire import Connection, Reply, build_request


@dataclass(frozen=True)
class Load:
    origin: str
    path: str
    headers: dict[str, str]
    reply: Reply

    def fetch(self) -> Reply:
        return _get(self.origin, self.path, self.headers)


def _get(origin: str, path: str, headers: dict[str, str]) -> Reply:
    with Connection(origin) as connection:
        return connection.exchange(build_request("GET", path, headers))


def checked_load(table: Table, more_headers: dict[str, str] | None = None) -> Load:
    origin, headers = table.catalog.origin, table.catalog.headers | (more_headers or {})
    reply = _get(origin, table.path, headers)
    if reply.status != 200:
        raise Failure(f"a load was answered {reply.status}, not a full 200")
    body, encoding = reply.body(), reply.headers.get("content-encoding", "identity")
    if encoding not in ("identity", headers.get("Accept-Encoding")):
        raise Failure(f"a load came as {encoding}, not as a full uncompressed 200")
    if encoding == "gzip":
        try:
            body = gzip.decompress(body)
        except (OSError, EOFError, zlib.error) as error:
            raise Failure(f"a load is not valid gzip: {error}") from None
    table.check(parse_json(body))
    return Load(origin, table.path, headers, reply)
