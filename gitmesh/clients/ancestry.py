"""Which of several nested clients runs this process."""

import os
from collections.abc import Iterator, Sequence


def innermost(names: Sequence[str]) -> str | None:
    """The client that is this process's nearest ancestor, or None where that cannot be seen."""
    for program in _ancestors():
        for name in names:
            if program == name or program.startswith((f"{name}-", f"{name}.")):
                return name
    return None


def _ancestors() -> Iterator[str]:
    """Their programs' names, nearest first. There are none without /proc."""
    pid = os.getppid()
    try:
        while pid:
            yield _program(pid)
            with open(f"/proc/{pid}/stat", "rb") as file:
                pid = int(file.read().rpartition(b")")[2].split()[1])
    except OSError:
        return


def _program(pid: int) -> str:
    with open(f"/proc/{pid}/cmdline", "rb") as file:
        words = os.fsdecode(file.read()).split("\0")
    names = [os.path.basename(word) for word in words if not word.startswith("-")] or [""]
    return names[1] if names[0] == "node" and len(names) > 1 else names[0]
