"""An agent's process, and finding one that has outlived its worker.

The agent runs under a shell that leads its process group and has the lock on `agent.lock`. A lock
dies with its process, so unlike a process id it cannot mislead after a reboot.
"""

from __future__ import annotations

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from gitmesh import files, process
from gitmesh.clients.headless import Command
from gitmesh.errors import Conflict
from gitmesh.flows import stopping

# The shell outlasts the agent, even on SIGTERM, and then ends whatever that left running.
_SHELL = 'echo $$ > "$0"; trap : TERM; "$@"; status=$?; kill -s TERM 0; exit "$status"'


def _lock_path(folder: str) -> str:
    return f"{folder}/agent.lock"


@contextmanager
def running(
    command: Command, cwd: str, folder: str, streams: tuple[IO[bytes], IO[bytes], IO[bytes]]
) -> Iterator[subprocess.Popen[bytes]]:
    """Start an agent, and on leaving stop it with all that it started. `folder` is its task's."""
    path = _lock_path(folder)
    stdin, stdout, stderr = streams
    files.remove(path)  # a daemon that left an earlier agent's group may still have that file
    lock = files.lock(path, None)
    assert lock is not None
    try:
        child = subprocess.Popen(
            ["/bin/sh", "-c", _SHELL, path, *command.argv],
            cwd=cwd,
            env={**command.env, "PWD": cwd},
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            pass_fds=[lock],
            start_new_session=True,
        )
    finally:
        os.close(lock)
    try:
        yield child
    finally:
        stopping.stop(child)
        files.remove(path)


def is_running(folder: str) -> bool:
    return files.is_locked(_lock_path(folder))


def stop_survivor(folder: str) -> bool:
    """Stop the agent that a killed worker left on a task, and say whether there was one.

    Nobody would keep it to its time limit. Raises Conflict if it cannot be told from other
    processes, as from another container, or does not end.
    """
    path = _lock_path(folder)
    if not is_running(folder):
        return False
    written = (files.read(path) or b"").strip()
    if written.isdigit() and path in _command_line(int(written)):
        with stopping.terminating(int(written)):
            _wait_for_end(path)
    if not _wait_for_end(path):
        message = f"a process of an earlier worker's agent still runs, and has {path} open"
        raise Conflict(message, "end that process")
    return True


def _command_line(pid: int) -> str:
    try:
        return " ".join(process.parent_and_arguments(pid)[1])
    except OSError:
        return ""


def _wait_for_end(path: str) -> bool:
    lock = files.lock(path, stopping.GRACE_SECONDS)
    if lock is not None:
        os.close(lock)
    return lock is not None
