"""A Trino of one node, and its client protocol."""

import os
import subprocess

import requests

from harness.support import free_port, wait_for

JVM_CONFIG = """\
-Xmx2G
-XX:TieredStopAtLevel=1
-Djdk.attach.allowAttachSelf=true
"""


class QueryError(Exception):
    pass


class Trino:
    """`catalogs` maps each name to the text of its file. The current schema is analytics.db."""

    def __init__(self, folder, catalogs):
        port, self.user = free_port(), "test"
        self.folder, self.uri, self.log = folder, f"http://127.0.0.1:{port}", folder / "log"
        files = {
            "jvm.config": JVM_CONFIG,
            "node.properties": (
                "node.environment=test\nnode.bind-ip=127.0.0.1\nnode.internal-address=127.0.0.1\n"
            ),
            "config.properties": f"http-server.http.port={port}\ndiscovery.uri={self.uri}\n",
        } | {f"catalog/{name}.properties": text for name, text in catalogs.items()}
        (folder / "etc/catalog").mkdir(parents=True)
        for name, text in files.items():
            (folder / "etc" / name).write_text(text)

    def _takes_queries(self):
        log = self.log.read_text()
        assert self.process.poll() is None, log[-8000:]
        return "SERVER STARTED" in log and self.rows("SELECT 1 FROM system.runtime.nodes")

    def __enter__(self):
        launcher = f"{os.environ['TRINO_HOME']}/bin/launcher"
        folders = ["--etc-dir", self.folder / "etc", "--data-dir", self.folder / "data"]
        java = ["--jvm-dir", os.environ["TRINO_JAVA_HOME"]]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [launcher, *folders, *java, "run"], stdout=log, stderr=log
            )
        try:
            wait_for(self._takes_queries, "Trino", timeout=300)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def rows(self, query):
        """Sorted, as tuples."""
        return wait_for(lambda: self._once_scheduled(query), "a node with the catalog")[0]

    def _once_scheduled(self, query):
        """For some seconds after its start, Trino does not know which catalogs its node has."""
        try:
            return [self._ask(query)]
        except QueryError as error:
            if "No nodes available" not in str(error):
                raise
            return None

    def _ask(self, query):
        headers = {
            "X-Trino-User": self.user,
            "X-Trino-Catalog": "analytics",
            "X-Trino-Schema": "db",
        }
        reply = requests.post(f"{self.uri}/v1/statement", query, headers=headers, timeout=120)
        found = []
        while True:
            reply.raise_for_status()
            page = reply.json()
            if "error" in page:
                raise QueryError(page["error"]["message"])
            found += map(tuple, page.get("data", []))
            if "nextUri" not in page:
                return sorted(found)
            reply = requests.get(page["nextUri"], timeout=120)

    def run(self, script):
        for statement in filter(str.strip, script.split(";")):
            self.rows(statement)
