"""The files of `hooks/`, and the program that they call."""

import os
import sys
import sysconfig
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]


def hook_file(name: str) -> str:
    # The wheel carries the folder inside the package; a source tree has it beside.
    folder = _PACKAGE / "hooks" if (_PACKAGE / "hooks").is_dir() else _PACKAGE.parent / "hooks"
    return (folder / name).read_text(encoding="utf-8")


def program() -> str:
    """The absolute path of this installation's `gitmesh-hook`."""
    beside = os.path.join(os.path.dirname(os.path.realpath(sys.argv[0])), "gitmesh-hook")
    return beside if os.path.exists(beside) else f"{sysconfig.get_path('scripts')}/gitmesh-hook"
