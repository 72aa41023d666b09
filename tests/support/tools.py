"""Third-party programs from npm that some tests run for real."""

import os
from pathlib import Path

import pytest


def node_module(pattern):
    """The path that matches under `$GITMESH_TEST_TOOLS/node_modules`.

    Without the variable the test is skipped. With it, a missing package is a failure, so that a
    broken install cannot pass for a green run.
    """
    folder = os.environ.get("GITMESH_TEST_TOOLS")
    if not folder:
        pytest.skip("set GITMESH_TEST_TOOLS to a folder whose node_modules holds the npm tools")
    found = sorted((Path(folder).resolve() / "node_modules").glob(pattern))
    if not found:
        pytest.fail(f"{folder}/node_modules has no {pattern}; install it there with npm")
    return found[0]
