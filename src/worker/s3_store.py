"""Objects on S3, reached with the task's settings and no others."""

from channel import Json
from problems import Failure
from s3_client import S3Client
from s3_upload import Upload


class S3Store:
    def __init__(self, settings: Json) -> None:
        if not all(settings.get(name) for name in ("access-key", "secret-key", "region")):
            raise Failure("the S3 settings lack a key or the region")
        self._client, self._settings = S3Client(settings), settings

    def read(self, uri: str, offset: int, length: int) -> tuple[bytes, int]:
        """Up to `length` bytes, which is positive, and the size of the whole object."""
        wanted = {"range": f"bytes={offset}-{offset + length - 1}"}
        reply = self._client.send("GET", uri, {}, wanted, max_reply_bytes=length + 1)
        if not reply.content_range and offset == 0 and len(reply.body) <= length:
            return reply.body, len(reply.body)
        part, _, size = reply.content_range.partition("/")
        if part != f"bytes {offset}-{offset + len(reply.body) - 1}" or not size.isdecimal():
            raise Failure("the store sent other bytes than were asked for")
        return reply.body, int(size)

    def create(self, uri: str, always_in_parts: bool = False) -> Upload:
        return Upload(self._client, uri, self._settings, always_in_parts)
