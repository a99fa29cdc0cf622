"""Tries out both ways in which an output is uploaded, for `bergd check`."""

from contextlib import suppress

from channel import Json
from problems import Failure, about
from s3_store import S3Store


def try_uploads(message: Json) -> Json:
    """Each file holds its own name. The daemon reads them back, and removes them."""
    store = S3Store(message["s3"])
    for way, uri in message["trial"].items():
        with about(uri):
            file = store.create(uri, always_in_parts=way == "parts")
            try:
                file.write(uri.encode())
                file.finish()
            finally:
                with suppress(Failure):
                    file.abandon()
            store.read(uri, 0, 1)
    return {}
