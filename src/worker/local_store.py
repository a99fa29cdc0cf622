"""Files below a local root, reached without following any symbolic link."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from problems import Failure

FOLDER = os.O_RDONLY | os.O_DIRECTORY
FILE_MODE = 0o664


class LocalStore:
    def __init__(self, root: str) -> None:
        self._root = root

    def read(self, uri: str, offset: int, length: int) -> tuple[bytes, int]:
        """Up to `length` bytes, and the size of the whole file."""
        with self.folder_of(uri) as (folder, name):
            # Opening a FIFO would otherwise wait for a writer.
            descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
        try:
            if not stat.S_ISREG((status := os.fstat(descriptor)).st_mode):
                raise Failure("it is not a regular file")
            return os.pread(descriptor, length, offset), status.st_size
        finally:
            os.close(descriptor)

    def create(self, uri: str) -> "NewLocalFile":
        return NewLocalFile(self, uri)

    @contextmanager
    def folder_of(self, uri: str) -> Iterator[tuple[int, bytes]]:
        """The open folder, and the file's name in it. Names are UTF-8 in any locale."""
        *steps, name = uri.removeprefix(self._root).encode().split(b"/")
        folder = os.open(self._root.removeprefix("file://").encode(), FOLDER)
        try:
            for step in steps:
                outer, folder = folder, os.open(step, FOLDER | os.O_NOFOLLOW, dir_fd=folder)
                os.close(outer)
            yield folder, name
        finally:
            os.close(folder)


class NewLocalFile:
    def __init__(self, store: LocalStore, uri: str) -> None:
        self._store, self._uri = store, uri
        with store.folder_of(uri) as (folder, name):
            flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
            self._file = os.fdopen(os.open(name, flags, FILE_MODE, dir_fd=folder), "wb")

    def write(self, data: bytes) -> None:
        self._file.write(data)

    def finish(self) -> None:
        self._file.flush()
        os.fchmod(self._file.fileno(), FILE_MODE)  # whatever the umask took away
        os.fsync(self._file.fileno())
        self._file.close()
        with self._store.folder_of(self._uri) as (folder, _):
            os.fsync(folder)

    def abandon(self) -> None:
        with suppress(OSError):
            self._file.close()
        with self._store.folder_of(self._uri) as (folder, name):
            os.unlink(name, dir_fd=folder)
