"""The Containerfile's steps in bare Debian trees, and the Compose file's services on the result.

No container engine is used. Each service has its own processes, and shares this machine's loopback.
"""

import contextlib
import json
import os
import re
import shlex
import shutil
import ssl
import subprocess
import urllib.request

import pytest

from harness import clients, maintenance
from harness.debian import ENVIRONMENT
from harness.stores import ACCESS_KEY, SECRET_KEY, Server
from harness.support import ROOT, free_port, wait_for

BASE = "debian:bookworm-slim"
ADMIN_SECRET = 'admin\'s "secret" #1'


class Stage:
    """Follows the instructions that the Containerfile uses, and fails on any other."""

    def __init__(self, root, earlier):
        self.root, self.earlier = root, earlier
        self.env, self.folder, self.user = {"PATH": ENVIRONMENT["PATH"]}, "/", "0:0"
        self.declared = {}
        shutil.rmtree(root, ignore_errors=True)
        subprocess.run(["cp", "-a", os.environ["DEBIAN_TREE"], root], check=True)

    def inside(self, path):
        return self.root / os.path.join(self.folder, path).lstrip("/")

    def command(self, words, env=None, mounts=""):
        """`mounts` is shell code, run in the root with a table of mounts of its own."""
        pairs = [f"{name}={value}" for name, value in (self.env | (env or {})).items()]
        enter = ["chroot", f"--userspec={self.user}", self.root, "/usr/bin/env", "-i"]
        enter += ["-C", self.folder, *pairs, *words]
        script = f'{mounts}\nmount -t proc proc {self.root}/proc\nexec "$@"'
        return ["unshare", "--mount", "--pid", "--kill-child", "sh", "-ec", script, "sh", *enter]

    def run(self, line):
        """pip gets this machine's settings and authorities, as a builder's network would need."""
        mounts, env = "", {k: v for k, v in os.environ.items() if k == "PIP_INDEX_URL"}
        authorities = self.root / "tmp/authorities.pem"
        shutil.copy(ssl.get_default_verify_paths().cafile, authorities)
        if line.startswith("--mount=type=bind,"):
            flag, line = line.split(None, 1)
            bind = dict(item.split("=") for item in flag.split(",")[1:])
            source, target = self.earlier[bind["from"]].inside(bind["source"]), bind["target"]
            self.inside(target).mkdir()
            mounts = f"mount --bind -o ro {source} {self.inside(target)}"
        env["PIP_CERT"] = "/tmp/authorities.pem"
        subprocess.run(self.command(["sh", "-c", line], env, mounts), check=True, timeout=1200)
        authorities.unlink()

    def copy(self, *paths):
        *sources, target = paths
        subprocess.run(["cp", "-r", *sources, self.inside(target)], cwd=ROOT, check=True)

    def follow(self, instruction, rest):
        match instruction:
            case "RUN":
                self.run(rest)
            case "COPY":
                self.copy(*shlex.split(rest))
            case "WORKDIR":
                self.inside(rest).mkdir()
                self.folder = rest
            case "ENV":
                self.env.update([rest.split("=", 1)])
            case "USER":
                self.user = rest
            case _:
                assert instruction in ("VOLUME", "EXPOSE", "ENTRYPOINT", "CMD")
                self.declared[instruction] = rest


@pytest.fixture(scope="module")
def image():
    text = (ROOT / "scripts/Containerfile").read_text().replace("\\\n", "")
    stages = {}
    for line in text.splitlines():
        instruction, _, rest = line.partition(" ")
        if instruction == "FROM":
            base, _, name = rest.partition(" AS ")
            assert base == BASE
            stage = stages[name] = Stage(ROOT / f".cache/debian-image{len(stages)}", stages)
        elif instruction not in ("", "#"):
            stage.follow(instruction, rest)
    yield stage
    for each in stages.values():
        shutil.rmtree(each.root)


class Container:
    """As the Compose file and the chart have it: all is read-only but for /tmp and the volume."""

    def __init__(self, image, folder, env, mounted=None):
        self.image, self.env, self.folder = image, env, folder
        volume, root = image.declared["VOLUME"], image.root
        subprocess.run(["cp", "-a", image.inside(volume), folder / "volume"], check=True)
        subprocess.run(["install", "-d", "-m", "1777", folder / "tmp"], check=True)
        binds = {volume: folder / "volume", "/tmp": folder / "tmp"} | (mounted or {})
        lines = [f"mount --bind -o ro {root} {root}"]
        for target, source in binds.items():
            image.inside(target).mkdir(exist_ok=True)
            lines.append(f"mount --bind {source} {image.inside(target)}")
        self.mounts = "\n".join(lines)

    def execute(self, *words, status=0):
        command = self.image.command(words, self.env, self.mounts)
        result = subprocess.run(command, capture_output=True, text=True, timeout=120)
        assert result.returncode == status, result.stdout + result.stderr
        return result.stdout + result.stderr

    @contextlib.contextmanager
    def serving(self, port):
        """Yields the daemon's status. It is process 1 there, and must end cleanly on SIGTERM."""
        words = [
            word for key in ("ENTRYPOINT", "CMD") for word in json.loads(self.image.declared[key])
        ]

        def is_ready():
            assert outer.poll() is None
            with contextlib.suppress(OSError):
                return urllib.request.urlopen(f"http://127.0.0.1:{port}/readyz", timeout=5).read()

        with subprocess.Popen(self.image.command(words, self.env, self.mounts)) as outer:
            try:
                wait_for(is_ready, "bergd")
                with open(f"/proc/{outer.pid}/task/{outer.pid}/children") as children:
                    pid = int(children.read())
                with open(f"/proc/{pid}/status") as status:
                    yield status.read()
                os.kill(pid, 15)
                assert outer.wait(40) == 0
            finally:
                outer.kill()


def on_loopback(value, port, store_port):
    """The services' own addresses, as this machine can have them."""
    text = json.dumps(value).replace("0.0.0.0", "127.0.0.1").replace("//store:", "//127.0.0.1:")
    return json.loads(text.replace(":8181", f":{port}").replace("8333", str(store_port)))


def store_of(service, folder, port):
    """The same release of SeaweedFS as in that image, with its other ports out of the way."""
    assert service["image"].endswith(":4.18")
    others = "s3.port.grpc master.port master.port.grpc volume.port volume.port.grpc filer.port"
    ports = [
        f"-{name}={port + 1 + i}" for i, name in enumerate([*others.split(), "filer.port.grpc"])
    ]
    folder.mkdir()
    command = [word.replace("=/data", f"={folder}") for word in service["command"]]
    endpoint = f"http://127.0.0.1:{port}"
    return Server(["weed", *command, *ports], endpoint, folder / "log", service["environment"])


def test_it_has_no_secret_and_no_compiler(image, tmp_path):
    container = Container(image, tmp_path, {})

    assert "settings are missing" in container.execute("bergd", "serve", status=2)
    assert container.execute("bergd", "--version").startswith("bergd ")
    assert [
        path for path in ("etc/bergd", "usr/bin/gcc", "src") if image.inside(path).exists()
    ] == []


def test_the_services_of_the_compose_file(image, compose, tmp_path):
    port, store_port = free_port(), free_port()
    services = compose(STORE_SECRET=SECRET_KEY, ADMIN_SECRET=ADMIN_SECRET)
    services = on_loopback(services, port, store_port)
    # The harness knows the store by this key.
    services["store"]["environment"]["AWS_ACCESS_KEY_ID"] = ACCESS_KEY
    env = services["bergd"]["environment"] | {"BERGD_WAREHOUSE__ANALYTICS__ACCESS_KEY": ACCESS_KEY}
    container = Container(image, tmp_path, env | {"BERGD_SERVER__LISTEN": f"127.0.0.1:{port}"})
    login = {"credential": f"admin:{ADMIN_SECRET}"}
    login |= {"s3.access-key-id": None, "s3.secret-access-key": None}

    with store_of(services["store"], tmp_path / "store", store_port) as store:
        urllib.request.urlopen(services["store"]["healthcheck"]["test"][-1], timeout=5).close()
        with pytest.raises(OSError, match="403"):
            urllib.request.urlopen(f"{store.endpoint}/shared/ready", timeout=5)
        with container.serving(port) as status:
            assert "Uid:\t10001\t10001" in status
            assert re.search(r"^NSpid:.*\t1$", status, re.M)
            assert "Read-only" in container.execute("touch", "/var/tmp/file", status=1)
            container.execute(*services["bergd"]["healthcheck"]["test"][1:])
            catalog = clients.pyiceberg(f"http://127.0.0.1:{port}", **login)
            catalog.create_namespace("db")
            table = catalog.create_table("db.t", maintenance.ROWS)
            for number in range(5):
                maintenance.add(table, number)
            assert "rewrote 5 small files" in container.execute("bergd", "maintain", "analytics")
            assert "the worker runs" in container.execute("bergd", "check")
        with container.serving(port):
            assert maintenance.ids(table) == list(range(5))
            assert "hold" not in container.execute("bergd", "check")

    [written] = (tmp_path / "tmp").glob("*.ini")
    assert SECRET_KEY not in written.read_text()
    assert ADMIN_SECRET not in written.read_text()


def test_a_mounted_file(image, tmp_path):
    port, folder = free_port(), tmp_path / "settings"
    folder.mkdir(mode=0o755)
    (folder / "admin.token").write_text("from-a-file")
    (folder / "bergd.ini").write_text(
        f"[server]\nlisten = 127.0.0.1:{port}\n[warehouse lake]\nlocation = /var/lib/bergd/lake\n"
        "maintenance = on\n[principal admin]\ntoken_file = admin.token\nadmin = *\n"
    )
    container = Container(image, tmp_path, {}, {"/etc/bergd": folder})
    imports = "import duckdb, mmh3, pyarrow, pyroaring; print(duckdb.sql('SELECT 42').fetchall())"

    try:
        with container.serving(port):
            assert "lake" in container.execute("bergd", "ls")
            assert "the worker runs" in container.execute("bergd", "check")
            assert container.execute("python3", "-c", imports) == "[(42,)]\n"
    finally:
        image.inside("/etc/bergd").rmdir()
