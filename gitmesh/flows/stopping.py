"""Stopping an agent or a configured command, together with all that it has started.

Each is started in a session of its own, and so leads a process group. A daemon that has left that
group and lost its parent cannot be traced to it, and goes on running.
"""

from __future__ import annotations

import os
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from gitmesh import process

GRACE_SECONDS = 5  # after SIGTERM: for an agent to save its conversation, or a check to tidy up


def stop(child: subprocess.Popen[bytes]) -> None:
    """Stop a child if it still runs, and in any case kill what it has left in its group."""
    if child.poll() is None:
        with terminating(child.pid), suppress(subprocess.TimeoutExpired):
            child.wait(GRACE_SECONDS)
    else:
        _signal_groups({child.pid}, signal.SIGKILL)
    child.wait()


@contextmanager
def terminating(leader: int) -> Iterator[None]:
    """Send SIGTERM to a process and its descendants, and SIGKILL once the caller has waited."""
    groups = _groups_of(leader)
    _signal_groups(groups, signal.SIGTERM)
    try:
        yield
    finally:
        _signal_groups(groups | _groups_of(leader), signal.SIGKILL)


def _groups_of(leader: int) -> set[int]:
    """Return the process groups of a process and its descendants.

    Gemini, OpenCode and `timeout` run each command in a group of its own, which outlives them.
    """
    groups = {leader}
    for pid in process.descendants(leader):
        with suppress(ProcessLookupError, PermissionError):
            groups.add(os.getpgid(pid))
    return groups


def _signal_groups(groups: set[int], number: signal.Signals) -> None:
    for group in groups:
        # The group may have ended, and macOS refuses to signal one that has only zombies.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(group, number)
