"""Other processes: who started this one, whether one lives, and work left to run behind us."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping, Sequence

from gitmesh import files


def alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    except PermissionError:
        pass
    return True


def calling_git() -> list[str]:
    """The arguments of the git that ran this hook, from its subcommand on. Empty if unknown."""
    pid = os.getppid()
    for _ in range(8):  # hook managers and shells stand in between
        pid, argv = _parent_and_arguments(pid)
        if argv and os.path.basename(argv[0]) == "git":
            return _subcommand(argv[1:])
        if pid <= 1:
            break
    return []


def _subcommand(args: list[str]) -> list[str]:
    while args and args[0].startswith("-"):
        takes_value = args[0] in ("-C", "-c", "--git-dir", "--work-tree", "--namespace")
        args = args[2 if takes_value else 1 :]
    return args


def _parent_and_arguments(pid: int) -> tuple[int, list[str]]:
    if stat := files.read(f"/proc/{pid}/stat"):
        argv = os.fsdecode(files.read(f"/proc/{pid}/cmdline") or b"").split("\0")[:-1]
        return int(stat.rpartition(b")")[2].split()[1]), argv
    import subprocess

    # macOS has no /proc.
    asked = ["/bin/ps", "-ww", "-o", "ppid=", "-o", "args=", "-p", str(pid)]
    words = os.fsdecode(subprocess.run(asked, capture_output=True).stdout).split()
    return (int(words[0]), words[1:]) if words else (0, [])


def detach(job: Sequence[str], cwd: str, env: Mapping[str, str], keep: Sequence[int] = ()) -> None:
    """Start `gitmesh-hook background JOB`, with no terminal and none of the caller's pipes."""
    import subprocess

    # The shell exits at once, so a long-lived caller is left with no child to reap.
    program = [sys.executable, "-P", "-m", "gitmesh.hook", "background", *job]
    subprocess.run(
        ["/bin/sh", "-c", '"$@" &', "sh", *program],
        cwd=cwd,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        pass_fds=keep,
    )
