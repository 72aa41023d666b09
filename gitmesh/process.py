"""Other processes: who started this one, whether one lives, and work left to run behind us."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from gitmesh import files

_ANCESTORS_SEARCHED = 12  # hook managers and shells stand between a git and its hook
_START_FIELD = 19  # in /proc/PID/stat, counted from after the name
# The options before a git subcommand whose value is the next argument.
_TAKE_A_VALUE = ("-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env")


def replace_closed_streams() -> None:
    """Open /dev/null in place of each standard stream that the caller closed.

    Otherwise the next file that we open, such as the lock, would get that stream's descriptor,
    and with it our output. The order matters: each takes the lowest free descriptor.
    """
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is not None:
            continue
        descriptor = os.open(os.devnull, os.O_RDWR)
        os.set_inheritable(descriptor, True)  # git, and the command of `mesh run`, need it as well
        stream = os.fdopen(descriptor, mode, errors="backslashreplace", closefd=False)
        setattr(sys, name, stream)
        setattr(sys, f"__{name}__", stream)  # subprocess looks there


def alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    except PermissionError:
        pass
    return True


def birth(pid: int) -> int | None:
    """Return when a running process began, in the system's ticks. None if that cannot be seen."""
    try:
        stat = files.read(f"/proc/{pid}/stat")
    except OSError:
        return None
    fields = (stat or b"").rpartition(b")")[2].split()
    if not fields or fields[0] == b"Z":  # it has ended, and its parent has not noticed
        return None
    return int(fields[_START_FIELD])


def is_same(pid: int, born: int | None) -> bool:
    """Say whether a process still runs. With its `birth`, one that took over its id is not it."""
    if born is None:
        return alive(pid)
    return birth(pid) == born


def pid_namespace() -> int | None:
    """Return the number of this process's pid namespace, or None where the system shows none.

    A process id means nothing in another namespace, such as a sandbox's or a container's.
    """
    try:
        return os.stat("/proc/self/ns/pid").st_ino
    except OSError:
        return None


def ancestors() -> Iterator[tuple[int, list[str] | None]]:
    """Yield the id and arguments of this process's parent, of its grandparent, and so on up.

    If the system hides a process, its arguments are None, and it is the last.
    """
    pid = os.getppid()
    while pid:
        try:
            parent, argv = parent_and_arguments(pid)
        except OSError:  # no /proc, and `ps` is refused, as in a macOS sandbox
            yield pid, None
            return
        yield pid, argv
        pid = parent


def calling_gits() -> list[list[str]]:
    """List the arguments, from the subcommand on, of the git that ran this hook and those above.

    A git often has another do part of its work. Empty if no git ran the hook, or if the
    system hides it.
    """
    found: list[list[str]] = []
    for _, argv in islice(ancestors(), _ANCESTORS_SEARCHED):
        if argv is None:
            break
        name = ""
        if argv:
            name = os.path.basename(argv[0])
        if name == "git":
            found.append(_subcommand(argv[1:]) or [""])
        elif name in ("git-add", "git-push"):
            found.append([name.removeprefix("git-"), *argv[1:]])
        elif found and not any("git-add--interactive" in arg for arg in argv):
            break
    return found


def _subcommand(args: list[str]) -> list[str]:
    """Skip git's own options."""
    while args and args[0].startswith("-"):
        option, *args = args
        if option in _TAKE_A_VALUE:
            args = args[1:]
    return args


def parent_and_arguments(pid: int) -> tuple[int, list[str]]:
    stat = files.read(f"/proc/{pid}/stat")
    if not stat:
        return ask_ps(pid)
    _, _, after_name = stat.rpartition(b")")
    _state, parent, *_rest = after_name.split()
    command_line = os.fsdecode(files.read(f"/proc/{pid}/cmdline") or b"")
    return int(parent), command_line.split("\0")[:-1]


def ask_ps(pid: int) -> tuple[int, list[str]]:
    """Get a process's parent and arguments where there is no /proc, as on macOS."""
    import subprocess  # too slow for every hook to load

    argv = ["/bin/ps", "-ww", "-o", "ppid=", "-o", "args=", "-p", str(pid)]
    output = os.fsdecode(subprocess.run(argv, capture_output=True).stdout)
    parent, _, command = output.strip().partition(" ")
    if not parent.isdecimal():
        raise ProcessLookupError(f"ps does not show process {pid}")
    # `ps` joins the arguments with spaces, and an application's own git may have some in its path.
    folder, git, rest = command.strip().partition("/git ")
    if git and os.path.isfile(f"{folder}/git"):
        return int(parent), [f"{folder}/git", *rest.split()]
    return int(parent), command.split()


def descendants(pid: int) -> list[int]:
    """List a process's children, their children, and so on."""
    parents = _parents()
    found = [pid]
    for each in found:
        found += [child for child, parent in parents.items() if parent == each]
    return found[1:]


def _parents() -> dict[int, int]:
    """Return the parent of every process that can be seen."""
    import subprocess  # too slow for every hook to load

    if not os.path.isdir("/proc/self"):
        argv = ["/bin/ps", "-A", "-o", "pid=", "-o", "ppid="]
        lines = subprocess.run(argv, capture_output=True).stdout.splitlines()
        return {int(pid): int(parent) for pid, parent in map(bytes.split, lines)}
    parents = {}
    for name in filter(str.isdecimal, os.listdir("/proc")):
        try:
            stat = files.read(f"/proc/{name}/stat")
        except OSError:  # it has just ended, or is hidden
            continue
        if stat:
            parents[int(name)] = int(stat.rpartition(b")")[2].split()[1])
    return parents


def detach(argv: Sequence[str], cwd: str, env: Mapping[str, str], keep: Sequence[int] = ()) -> None:
    """Start a program that nobody waits for, with no terminal and none of the caller's pipes."""
    import subprocess  # too slow for every hook to load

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
