"""A keep-alive HTTP client that costs next to nothing: replies land in one buffer, unparsed."""

import socket
import ssl
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self
from urllib.parse import urlsplit

from .failure import Failure

TIMEOUT_SECONDS = 30
FIRST_BUFFER_BYTES = 1 << 18


@dataclass(frozen=True)
class Request:
    head: bytes
    body: bytes | memoryview = b""


@dataclass(frozen=True)
class Reply:
    """Its pieces lie in the connection's buffer, so they last only until the next exchange."""

    status: int
    headers: dict[str, str]
    pieces: list[memoryview]
    head_bytes: int
    wire_bytes: int
    milliseconds: float

    @property
    def body_bytes(self) -> int:
        return sum(map(len, self.pieces))

    def body(self) -> bytes:
        return b"".join(self.pieces)


def build_request(
    method: str, target: str, headers: Mapping[str, str], body: bytes | memoryview = b""
) -> Request:
    lines = [f"{method} {target} HTTP/1.1", *(f"{k}: {v}" for k, v in headers.items())]
    if method in ("POST", "PUT"):
        lines.append(f"Content-Length: {len(body)}")
    head = "\r\n".join([*lines, "", ""]).encode()
    # A small request goes out in one write, and a large one is not copied.
    return Request(head + body) if len(body) < FIRST_BUFFER_BYTES else Request(head, body)


class Connection:
    def __init__(self, origin: str, buffer_bytes: int = FIRST_BUFFER_BYTES) -> None:
        self._origin = urlsplit(origin)
        self._buffer = bytearray(buffer_bytes)
        self._filled = 0
        self._socket: socket.socket | None = None

    def __enter__(self) -> Self:
        self._connected()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._socket:
            self._socket.close()
        self._socket = None

    def exchange(self, request: Request) -> Reply:
        """Times the request from its first byte to the last byte of the reply."""
        peer = self._connected()
        self._filled = 0
        started = time.perf_counter()
        try:
            peer.sendall(request.head)
            if request.body:
                peer.sendall(request.body)
            reply = self._read_reply(request, started)
        except (OSError, ValueError, IndexError) as error:
            raise Failure(f"no whole reply: {error}") from None
        if reply.headers.get("connection") == "close":
            self.close()
        return reply

    def _connected(self) -> socket.socket:
        if self._socket:
            return self._socket
        secure = self._origin.scheme == "https"
        host, port = self._origin.hostname, self._origin.port or (443 if secure else 80)
        try:
            peer = socket.create_connection((host, port), TIMEOUT_SECONDS)
            peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if secure:
                peer = ssl.create_default_context().wrap_socket(peer, server_hostname=host)
        except OSError as error:
            raise Failure(f"cannot connect to {host}:{port}: {error}") from None
        self._socket = peer
        return peer

    def _read_reply(self, request: Request, started: float) -> Reply:
        head_bytes = self._read_past(b"\r\n\r\n", 0)
        status_line, *lines = self._buffer[: head_bytes - 4].decode("latin-1").split("\r\n")
        status = int(status_line.split()[1])
        fields = (line.partition(":") for line in lines)
        headers = {name.lower(): value.strip() for name, _, value in fields}
        if status in (204, 304) or request.head.startswith(b"HEAD "):
            spans = []
        elif headers.get("transfer-encoding") == "chunked":
            spans = self._read_chunks(head_bytes)
        elif "content-length" in headers:
            spans = [(head_bytes, head_bytes + int(headers["content-length"]))]
            self._read_up_to(spans[0][1])
        else:
            raise ValueError("it has no length")
        milliseconds = (time.perf_counter() - started) * 1000
        view = memoryview(self._buffer)
        pieces = [view[start:end] for start, end in spans]
        return Reply(status, headers, pieces, head_bytes, self._filled, milliseconds)

    def _read_chunks(self, position: int) -> list[tuple[int, int]]:
        spans: list[tuple[int, int]] = []
        while True:
            start = self._read_past(b"\r\n", position)
            size = int(self._buffer[position:start].partition(b";")[0], 16)
            if size == 0:
                self._read_past(b"\r\n\r\n", start - 2)
                return spans
            spans.append((start, start + size))
            position = start + size + 2
            self._read_up_to(position)

    def _read_past(self, mark: bytes, start: int) -> int:
        while (found := self._buffer.find(mark, start, self._filled)) < 0:
            self._read_up_to(self._filled + 1)
        return found + len(mark)

    def _read_up_to(self, end: int) -> None:
        if end > len(self._buffer):
            self._buffer = self._buffer + bytes(end)
        view, peer = memoryview(self._buffer), self._connected()
        while self._filled < end:
            count = peer.recv_into(view[self._filled :])
            if count == 0:
                raise ConnectionError("the server closed the connection")
            self._filled += count
