"""The store: one MinIO, reached directly or through the delaying relay."""

import secrets
import sys
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from .bucket import Bucket
from .process import Process, free_port, local_origin, require_200

DISTANCE_MS = 50


class Minio:
    def __init__(self, stack: ExitStack, folder: Path) -> None:
        port, self._relay_port = free_port(), free_port()
        self._root = Bucket(local_origin(port), "benchmark", secrets.token_hex(16), "ready")
        command = ["minio", "server", f"--address=127.0.0.1:{port}"]
        command += [f"--certs-dir={folder}/minio-certs", f"{folder}/minio"]
        env = {
            "MINIO_ROOT_USER": self._root.access_key,
            "MINIO_ROOT_PASSWORD": self._root.secret_key,
            "MINIO_UPDATE": "off",
            "MINIO_BROWSER": "off",
            "MINIO_SCANNER_SPEED": "slowest",  # its rounds would fall on one contender's turn
        }
        self.process = stack.enter_context(Process(command, folder / "minio.log", env))
        command = [sys.executable, "-m", f"{__package__}.relay"]
        command += map(str, (self._relay_port, port, DISTANCE_MS))
        relay = stack.enter_context(Process(command, folder / "relay.log"))
        self.process.wait_until(self._root.create)
        relay.wait_until(lambda: require_200(self._relay_port, "/minio/health/live"))

    def new_bucket(self, name: str) -> Bucket:
        bucket = replace(self._root, name=name)
        bucket.create()
        return bucket

    def new_far_bucket(self, name: str) -> Bucket:
        return replace(self.new_bucket(name), endpoint=local_origin(self._relay_port))
