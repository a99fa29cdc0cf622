"""The package and cmake --install, with the daemon and the client as two unprivileged users."""

import os
import re
import subprocess

from loads import SORTED_LOADS

from harness.clients import JOURNEY_TOTALS
from harness.debian import INSTALL
from harness.support import ROOT, free_port


def configure(tree, port, lake=None):
    """Returns the admin's secret."""
    file = tree.root / "etc/bergd/bergd.ini"
    text = re.sub("(?m)^listen = 127.0.0.1:.*", f"listen = 127.0.0.1:{port}", file.read_text())
    if lake:
        storage = "\n".join(f"{key} = {value}" for key, value in lake.settings.items())
        text = re.sub("(?m)^location = .*", storage, text)
    file.write_text(text)
    return re.search("client_secret = (.*)", text)[1]


def as_client(tree, secret, line):
    variables = f"HOME=/home/client PYTHONPATH=/opt/python BERGD_CREDENTIAL=admin:{secret}"
    return tree.run(f"export {variables}; {line}", "client")


def check_journey(tree, prefix, port, secret):
    flags = f"--uri http://127.0.0.1:{port} --extensions /opt/extensions"
    output = as_client(tree, secret, f"python3 {prefix}/share/doc/bergd/docs/journey.py {flags}")
    first, *totals = output.splitlines()
    assert totals == JOURNEY_TOTALS
    return first.removeprefix("sales.orders is at ")


def check_both_stores(tree, prefix, lake):
    """Begins with a local warehouse, and then starts afresh on S3, as the README has it."""
    unit, port = f"{prefix[1:]}/lib/systemd/system/bergd.service", free_port()
    for store, root in ((None, "file:///srv/bergd/analytics"), (lake, lake.location)):
        secret = configure(tree, port, store)
        with tree.serving(unit, port):
            assert check_journey(tree, prefix, port, secret) == f"{root}/sales/orders"
            tree.run("bergd check", "bergd")
        tree.run("rm /var/lib/bergd/*")


def test_the_package(tree, make_lake):
    tree.copy_in(os.environ["PACKAGE"], "/tmp/bergd.deb")
    tree.run(f"{INSTALL} /tmp/bergd.deb python3; usermod -aG bergd client")

    assert "listen = 127.0.0.1:8181" in tree.run("cat /etc/bergd/bergd.ini", "bergd")
    tree.run("cat /etc/bergd/bergd.ini", "client", status=1)
    tree.run("ls /usr/share/man/man1/bergd.1* /usr/share/bash-completion/completions/bergd")
    tree.run("/usr/lib/bergd/worker/bin/python3 -c 'import duckdb, mmh3, pyroaring'", "bergd")
    port = free_port()
    secret, unit = configure(tree, port), "usr/lib/systemd/system/bergd.service"
    remote = f"--uri http://127.0.0.1:{port}"
    with tree.serving(unit, port):
        check_journey(tree, "/usr", port, secret)
        (tree.root / "tmp/load.py").write_text(tree.run("bergd connect pyiceberg") + SORTED_LOADS)
        as_client(tree, secret, "python3 /tmp/load.py")
        report = as_client(tree, secret, f"bergd maintain analytics {remote}")
        assert "rewrote 5 small files, wrote 1 new file" in report
        shown = as_client(tree, secret, f"bergd show analytics/sales/orders {remote}")

    def digests():
        return tree.run("find /etc/bergd /var/lib/bergd /srv/bergd -type f -exec md5sum {} +")

    before = digests()
    for step in ("dpkg -i /tmp/bergd.deb", "dpkg --remove bergd", "dpkg --purge bergd"):
        tree.run(step)
        assert digests() == before
    tree.run("test ! -e /usr/lib/bergd; dpkg -i /tmp/bergd.deb")
    with tree.serving(unit, port):
        assert as_client(tree, secret, f"bergd show analytics/sales/orders {remote}") == shown

    tree.run("rm -r /var/lib/bergd/* /srv/bergd/*")
    check_both_stores(tree, "/usr", make_lake("minio"))


def test_cmake_install_from_a_fresh_clone(tree, make_lake):
    subprocess.run(["git", "clone", "--quiet", ROOT, tree.root / "root/bergd"], check=True)

    tree.run("""
        cd /root/bergd
        source scripts/lib/setup.sh
        need_packages "${BUILD_PACKAGES[@]}" python3 systemd-standalone-sysusers
        cmake -S . -B build && cmake --build build -j "$(nproc)" && cmake --install build
        cd / && rm -r /root/bergd
        systemd-sysusers
        usermod -aG bergd client
        install -d -o bergd -g bergd -m 700 /var/lib/bergd
        install -d -o bergd -g bergd -m 2775 /srv/bergd
        bergd init /etc/bergd --state-dir /var/lib/bergd --location /srv/bergd/analytics
        chown bergd /etc/bergd/bergd.ini
    """)

    check_both_stores(tree, "/usr/local", make_lake("minio"))
