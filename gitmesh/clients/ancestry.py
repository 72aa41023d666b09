"""Which of several nested clients runs this process."""

import os
from collections.abc import Sequence

from gitmesh import process


def innermost(names: Sequence[str]) -> str | None:
    """The client that is this process's nearest ancestor, or None where that cannot be seen."""
    for program in map(_program, process.ancestors()):
        for name in names:
            if program == name or program.startswith((f"{name}-", f"{name}.")):
                return name
    return None


def _program(argv: list[str]) -> str:
    names = [os.path.basename(word) for word in argv if not word.startswith("-")] or [""]
    return names[1] if names[0] == "node" and len(names) > 1 else names[0]
