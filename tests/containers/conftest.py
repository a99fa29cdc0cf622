import json
import os
import subprocess

import pytest

from harness.support import ROOT


@pytest.fixture
def compose():
    """Renders the Compose file with these variables. It asks no engine."""

    def render(**variables):
        command = ["docker-compose", "-f", ROOT / "conf/compose.yaml", "config", "--format", "json"]
        env = {"PATH": os.environ["PATH"]} | variables
        result = subprocess.run(command, env=env, capture_output=True, text=True, timeout=60)
        if result.returncode != 0:
            raise ValueError(result.stderr)
        return json.loads(result.stdout)["services"]

    return render
