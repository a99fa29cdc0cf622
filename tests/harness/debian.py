"""A clean Debian 12 tree. Its commands get their own /proc, and share this machine's loopback."""

import contextlib
import os
import shutil
import subprocess

from .support import port_is_free, wait_for

ENVIRONMENT = {"PATH": "/usr/local/bin:/usr/sbin:/usr/bin", "DEBIAN_FRONTEND": "noninteractive"}
INSTALL = "apt-get install -y --no-install-recommends"
SMALL_LOADS = """
table = catalog.load_table("sales.orders")
rows = table.scan().to_arrow()
for _ in range(4):
    table.append(rows)
"""


class Tree:
    def __init__(self, root):
        self.root = root

    def command(self, line, user):
        """With the unit's umask for the daemon, and the manual's for a client."""
        apart = ["unshare", "--pid", "--kill-child", f"--mount-proc={self.root}/proc"]
        umask = {"root": "022", "bergd": "007"}.get(user, "002")
        enter = [shutil.which("chroot"), f"--userspec={user}", self.root]
        return [*apart, *enter, "bash", "-ec", f"umask {umask}; {line}"]

    def run(self, line, user="root", status=0):
        result = subprocess.run(
            self.command(line, user), env=ENVIRONMENT, capture_output=True, text=True, timeout=900
        )
        assert result.returncode == status, result.stdout + result.stderr
        return result.stdout + result.stderr

    def copy_in(self, source, path):
        subprocess.run(["cp", "-a", source, f"{self.root}{path}"], check=True)

    @contextlib.contextmanager
    def serving(self, unit, port):
        """Runs the unit's command as the unit's user, since no systemd runs here."""
        lines = (self.root / unit).read_text().splitlines()
        settings = dict(line.split("=", 1) for line in lines if "=" in line)
        command = self.command(f"exec {settings['ExecStart']}", settings["User"])
        with subprocess.Popen(command, env=ENVIRONMENT) as daemon:
            try:
                wait_for(lambda: daemon.poll() is not None or not port_is_free(port), "bergd")
                yield
            finally:
                with open(f"/proc/{daemon.pid}/task/{daemon.pid}/children") as children:
                    os.kill(int(children.read()), 15)
        assert daemon.returncode == 0
