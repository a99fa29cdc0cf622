import os
import shutil
import sysconfig

import pytest

from harness.debian import Tree
from harness.support import ROOT


@pytest.fixture
def tree(duckdb_extensions):
    """With the user `client`, and what docs/journey.py needs in /opt."""
    tree = Tree(ROOT / ".cache/debian-copy")
    shutil.rmtree(tree.root, ignore_errors=True)
    tree.copy_in(os.environ["DEBIAN_TREE"], "")
    tree.copy_in(sysconfig.get_path("purelib"), "/opt/python")
    tree.copy_in(os.path.realpath(duckdb_extensions), "/opt/extensions")
    tree.run("useradd --create-home client; chmod -R a+rX /opt; apt-get update")
    yield tree
    shutil.rmtree(tree.root)
