"""A client of any Iceberg REST catalog. It works in one namespace of its own."""

import json
import secrets
from urllib.parse import urlencode, urlsplit

from .bucket import Bucket
from .failure import Failure
from .snapshots import Json, encode
from .wire import Connection, Reply, Request, build_request

QUOTED_CHARACTERS = 160


def parse_json(body: bytes) -> Json:
    try:
        document = json.loads(body)
    except ValueError:
        raise Failure("a reply is not whole JSON") from None
    if not isinstance(document, dict):
        raise Failure("a reply is not a JSON object")
    return document


class Catalog:
    """`bucket` is its warehouse, if the benchmark can write there."""

    def __init__(self, name: str, uri: str, bucket: Bucket | None = None) -> None:
        parts = urlsplit(uri)
        self.name, self.bucket = name, bucket
        self.origin = f"{parts.scheme}://{parts.netloc}"
        self.headers = {"Host": parts.netloc}
        self.namespace = f"bench_{secrets.token_hex(4)}"
        self._root = self._prefixed = f"{parts.path.rstrip('/')}/v1"
        self._secrets: list[str] = []
        self._table_names: list[str] = []

    @property
    def tables_path(self) -> str:
        return f"{self.namespace_path}/tables"

    @property
    def namespace_path(self) -> str:
        return f"{self._prefixed}/namespaces/{self.namespace}"

    def use_token(self, token: str) -> None:
        self._secrets.append(token)
        self.headers["Authorization"] = f"Bearer {token}"

    def sign_in(self, credential: str, scope: str = "catalog") -> None:
        client_id, _, secret = credential.partition(":")
        self._secrets.append(secret)
        form = {"client_id": client_id, "client_secret": secret, "scope": scope}
        body = urlencode({"grant_type": "client_credentials"} | form).encode()
        headers = self.headers | {"Content-Type": "application/x-www-form-urlencoded"}
        with Connection(self.origin) as connection:
            request = build_request("POST", f"{self._root}/oauth/tokens", headers, body)
            reply = connection.exchange(request)
        if reply.status != 200:  # its body may repeat the secret in any encoding
            raise Failure(f"signing in was answered {reply.status}")
        self.use_token(parse_json(reply.body())["access_token"])

    def open(self, warehouse: str | None = None, prefix: str | None = None) -> None:
        """Learns the prefix, unless it is given, and makes the namespace."""
        query = f"?{urlencode({'warehouse': warehouse})}" if warehouse else ""
        config = self.call("GET", f"{self._root}/config{query}")
        prefix = prefix or (config.get("defaults", {}) | config.get("overrides", {})).get("prefix")
        self._prefixed = f"{self._root}/{prefix}" if prefix else self._root
        body = encode({"namespace": [self.namespace], "properties": {}})
        self.call("POST", f"{self._prefixed}/namespaces", body)

    def new_table_name(self) -> str:
        name = f"t_{secrets.token_hex(4)}"
        self._table_names.append(name)
        return name

    def drop_namespace(self) -> None:
        for name in self._table_names:
            # Some catalogs only purge, and some cannot: the snapshots name files that never were.
            for query in ("?purgeRequested=true", ""):
                with Connection(self.origin) as connection:
                    request = self.request("DELETE", f"{self.tables_path}/{name}{query}")
                    if connection.exchange(request).status in (200, 204, 404):
                        break
        self.call("DELETE", self.namespace_path)

    def request(self, method: str, path: str, body: bytes = b"") -> Request:
        content_type = {"Content-Type": "application/json"} if body else {}
        return build_request(method, path, self.headers | content_type, body)

    def send(self, connection: Connection, request: Request) -> Reply:
        reply = connection.exchange(request)
        if not 200 <= reply.status < 300:
            method, target, _ = request.head.decode().split(" ", 2)
            raise Failure(f"{method} {target} was answered {reply.status}: {self._quote(reply)}")
        return reply

    def call(self, method: str, path: str, body: bytes = b"") -> Json:
        with Connection(self.origin) as connection:
            reply = self.send(connection, self.request(method, path, body))
        return parse_json(reply.body() or b"{}")

    def _quote(self, reply: Reply) -> str:
        text = reply.body().decode(errors="replace")
        for secret in filter(None, self._secrets):
            text = text.replace(secret, "[secret]")
        return " ".join(text.split())[:QUOTED_CHARACTERS]
