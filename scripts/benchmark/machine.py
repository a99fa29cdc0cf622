"""The hardware and the versions behind a run's figures."""

import importlib.metadata
import os
import platform
import re
import sqlite3
import subprocess
from pathlib import Path

from .stage import CACHE, Stage


def _output(*command: str | Path) -> str:
    return subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=60
    ).stdout


def _find(pattern: str, text: str) -> str:
    match = re.search(pattern, text)
    return match[1].strip() if match else "unknown"


def hardware(stage: Stage) -> str:
    processor = _find(r"Model name:(.*)", _output("env", "LC_ALL=C", "lscpu"))
    gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    file_system = _output("df", "--output=fstype", stage.folder).split()[-1]
    return (
        f"{len(os.sched_getaffinity(0))} cores of {processor} ({platform.machine()}), "
        f"{gib:.0f} GiB, {file_system}, Linux {_find(r'([0-9.]+)', platform.release())}"
    )


def versions(stage: Stage) -> dict[str, str]:
    found = {}
    if not stage.options.uri:
        found["bergd"] = _find(r"(\d+\.\d+\S*)", _output(stage.binary, "--version"))
    found |= {
        "libmicrohttpd": _output("pkg-config", "--modversion", "libmicrohttpd").strip(),
        "SQLite": sqlite3.sqlite_version,
        "MinIO": _find(r"version \D*(\d{4}-\d\d-\d\d)", _output("minio", "--version")),
        "wrk": _find(r"(\d+\.\d+\.\d+)", _output("wrk", "--version")),
        "Python": platform.python_version(),
    }
    if stage.options.peers:
        jars = " ".join(os.listdir(CACHE / "java-peer/jars"))
        found |= {
            "SeaweedFS": _find(r"version \S+ (\d\S*)", _output("weed", "version")),
            "Iceberg": _find(r"iceberg-core-([\d.]+)\.jar", jars),
            "Jetty": _find(r"jetty-server-([\d.]+)\.jar", jars),
            "Java": _find(r'version "(.+?)"', _output("java", "-version")),
        }
    if "maintenance" in stage.options.parts:
        for name in ("DuckDB", "PyIceberg", "PyArrow"):
            found[name] = importlib.metadata.version(name)
    return found
