"""Other processes: who started this one, whether one lives, and work left to run behind us."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from gitmesh import files

_TAKE_A_VALUE = ("-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env")


def alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    except PermissionError:
        pass
    return True


def ancestors() -> Iterator[list[str]]:
    """The arguments of this process's parent, of that one's, and so on up."""
    pid = os.getppid()
    while pid:
        pid, argv = _parent_and_arguments(pid)
        yield argv


def calling_gits() -> list[list[str]]:
    """The arguments, from the subcommand on, of the git that ran this hook and of those above it.

    A git often has another do part of its work. Empty if no git ran the hook.
    """
    found: list[list[str]] = []
    for argv in islice(ancestors(), 12):  # hook managers and shells stand in between
        name = os.path.basename(argv[0]) if argv else ""
        if name == "git":
            found.append(_subcommand(argv[1:]) or [""])
        elif name in ("git-add", "git-push"):
            found.append([name.removeprefix("git-"), *argv[1:]])
        elif found and not any("git-add--interactive" in arg for arg in argv):
            break
    return found


def _subcommand(args: list[str]) -> list[str]:
    while args and args[0].startswith("-"):
        args = args[2 if args[0] in _TAKE_A_VALUE else 1 :]
    return args


def _parent_and_arguments(pid: int) -> tuple[int, list[str]]:
    if stat := files.read(f"/proc/{pid}/stat"):
        argv = os.fsdecode(files.read(f"/proc/{pid}/cmdline") or b"").split("\0")[:-1]
        return int(stat.rpartition(b")")[2].split()[1]), argv
    return ask_ps(pid)


def ask_ps(pid: int) -> tuple[int, list[str]]:
    """Parent and arguments where there is no /proc, as on macOS. `ps` joins them with spaces."""
    import subprocess

    asked = ["/bin/ps", "-ww", "-o", "ppid=", "-o", "args=", "-p", str(pid)]
    said = os.fsdecode(subprocess.run(asked, capture_output=True).stdout)
    parent, _, command = said.strip().partition(" ")
    # An application's own git may have spaces in its path.
    program, git, rest = command.strip().partition("/git ")
    if git and os.path.isfile(f"{program}/git"):
        return int(parent), [f"{program}/git", *rest.split()]
    return int(parent or 0), command.split()


class Early:
    """A program started before its output is wanted, without the 5 ms of importing subprocess."""

    def __init__(self, argv: list[str], env: Mapping[str, str]) -> None:
        ours, theirs = os.pipe()
        self._pipe = os.fdopen(ours, "rb")
        quiet = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_RDWR, 0) for stream in (0, 2)]
        with os.fdopen(theirs, "wb"):
            streams = [(os.POSIX_SPAWN_DUP2, theirs, 1), *quiet]
            self._pid = os.posix_spawnp(argv[0], argv, env, file_actions=streams)

    def output(self) -> bytes | None:
        """None if it failed."""
        with self._pipe:
            written = self._pipe.read()
        return None if os.waitpid(self._pid, 0)[1] else written

    def end(self) -> None:
        import signal

        os.kill(self._pid, signal.SIGTERM)
        self.output()


def detach(argv: Sequence[str], cwd: str, env: Mapping[str, str], keep: Sequence[int] = ()) -> None:
    """Start a program that nobody waits for, with no terminal and none of the caller's pipes."""
    import subprocess

    # The shell exits at once, so a long-lived caller is left with no child to reap.
    subprocess.run(
        ["/bin/sh", "-c", '"$@" &', "sh", *argv],
        cwd=cwd,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        pass_fds=keep,
    )
