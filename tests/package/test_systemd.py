"""The package under a live systemd, in an emulated machine with no network."""

import os
import subprocess

from loads import SORTED_LOADS

from harness.clients import JOURNEY_TOTALS
from harness.debian import INSTALL

MACHINE = "qemu-system-x86_64 -accel tcg -cpu max -smp 2 -m 3G -nodefaults -display none -no-reboot"
UNIT = """
[Service]
Type=oneshot
ExecStart=bash -euxo pipefail /root/trial
StandardOutput=tty
TTYPath=/dev/ttyS1
[Unit]
After=multi-user.target
SuccessAction=poweroff-force
FailureAction=poweroff-force
"""
TRIAL = """
trap 'journalctl --no-pager -u bergd' EXIT
pid() { systemctl show --value -p MainPID bergd; }
as_client() { runuser -u client -- bash -c "umask 002; cd; $*"; }

dpkg -i /root/bergd.deb
usermod -aG bergd client
test "$(pid)" = 0
systemctl enable --now bergd
export BERGD_CREDENTIAL=admin:$(sed -n 's/^client_secret = //p' /etc/bergd/bergd.ini)
export PYTHONPATH=/opt/python
as_client python3 /usr/share/doc/bergd/docs/journey.py --extensions /opt/extensions
{ bergd connect pyiceberg; cat /root/load.py; } >/home/client/load.py
as_client python3 load.py
bergd maintain analytics
bergd show analytics/sales/orders >/root/shown

first=$(pid)
printf '%s\\n' '[warehouse added]' 'location = /srv/bergd/added' >>/etc/bergd/bergd.ini
systemctl reload bergd
timeout 60 bash -c 'until bergd ls added; do sleep 1; done'
bergd check
test "$(pid)" = "$first"

dpkg -i /root/bergd.deb
second=$(pid)
test "$second" != "$first"
bergd show analytics/sales/orders | cmp - /root/shown

kill -9 "$second"
timeout 60 bash -c 'until bergd ls analytics; do sleep 1; done'
bergd show analytics/sales/orders | cmp - /root/shown

dpkg --remove bergd
test "$(pid)" = 0
echo "every step held" | tr a-z A-Z
"""


def boot(tree, folder):
    """Returns what the trial printed."""
    disk, output = folder / "disk", folder / "output"
    subprocess.run(["mke2fs", "-q", "-t", "ext4", "-d", tree.root, disk, "6G"], check=True)
    [kernel], [initrd] = tree.root.glob("boot/vmlinuz-*"), tree.root.glob("boot/initrd.img-*")
    command = [
        *MACHINE.split(),
        *("-kernel", kernel, "-initrd", initrd),
        *("-append", "root=/dev/vda rw console=ttyS0 panic=-1 systemd.wants=trial.service"),
        *("-drive", f"file={disk},format=raw,if=virtio"),
        *("-serial", f"file:{folder}/console", "-serial", f"file:{output}"),
    ]
    try:
        subprocess.run(command, check=True, timeout=1200)
    finally:
        disk.unlink()
    return output.read_text()


def test_the_service(tree, tmp_path):
    tree.copy_in(os.environ["PACKAGE"], "/root/bergd.deb")
    tree.run(f"""
        {INSTALL} systemd-sysv udev linux-image-cloud-amd64 python3
        apt-get satisfy -y --no-install-recommends "$(dpkg-deb -f /root/bergd.deb Depends)"
    """)
    (tree.root / "etc/systemd/system/trial.service").write_text(UNIT)
    (tree.root / "root/trial").write_text(TRIAL)
    (tree.root / "root/load.py").write_text(SORTED_LOADS)

    output = boot(tree, tmp_path)

    assert "EVERY STEP HELD" in output, output
    assert "\n".join(JOURNEY_TOTALS) in output
    assert "rewrote 5 small files, wrote 1 new file" in output
