"""Sends each location to the store of the root that it lies under."""

from typing import Protocol

import pyarrow as pa
from channel import Json
from local_store import LocalStore
from problems import Failure
from s3_store import S3Store


class NewFile(Protocol):
    def write(self, data: bytes) -> None: ...

    def finish(self) -> None:
        """Makes it durable."""

    def abandon(self) -> None:
        """Removes it if the store allows, even after `finish`."""


class Warehouse:
    def __init__(self, roots: list[str], s3: Json | None) -> None:
        self._roots = [root.removesuffix("/") + "/" for root in roots]
        self._s3 = S3Store(s3) if s3 else None

    def open(self, uri: str) -> pa.NativeFile:
        return self._store(uri).open(uri)

    def create(self, uri: str) -> NewFile:
        return self._store(uri).create(uri)

    def _store(self, uri: str) -> LocalStore | S3Store:
        root = max((root for root in self._roots if uri.startswith(root)), key=len, default=None)
        if root is None:
            raise Failure("it is outside the warehouse")
        if "\0" in uri or {"", ".", ".."} & set(uri.removeprefix(root).split("/")):
            raise Failure("its location is not canonical")
        if root.startswith("file:///"):
            return LocalStore(root)
        if root.startswith("s3://") and self._s3:
            return self._s3
        raise Failure("the warehouse has no store for it")
