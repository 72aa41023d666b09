"""Running a command that a person configured, such as the check, with nobody watching it."""

from __future__ import annotations

import os
import shlex
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import IO, Literal

from gitmesh.flows import stopping
from gitmesh.structs import Struct

Outcome = Literal["passed", "failed", "could_not_start", "timed_out"]

_KEPT = 64 << 10  # bytes, from the end of the output
_POLL_SECONDS = 0.2
# The exit statuses that a shell gives.
NOT_EXECUTABLE = 126
NOT_FOUND = 127
_KILLED = 128  # plus the signal's number


class Ran(Struct):
    """How a command ended."""

    command: str
    outcome: Outcome
    exit_status: int | None  # None if it was stopped, or no shell started
    output: str  # the end of both streams, not masked
    seconds: float

    @property
    def passed(self) -> bool:
        return self.outcome == "passed"

    @property
    def is_verdict(self) -> bool:
        """Whether it passed or failed. A command that did neither says nothing about the code."""
        return self.outcome in ("passed", "failed")

    @property
    def in_words(self) -> str:
        """What happened, to follow the command's name in a sentence."""
        if self.outcome == "failed":
            return f"failed with exit status {self.exit_status}"
        if self.outcome == "timed_out":
            return f"timed out after {self.seconds:.0f}s"
        return self.outcome.replace("_", " ")


def run(
    command: str | Sequence[str],
    folder: str,
    env: Mapping[str, str],
    *,
    seconds: float,
    while_waiting: Callable[[], None] | None = None,
) -> Ran:
    """Run a command in `folder`, with no input or terminal, for at most `seconds`.

    A string goes through the shell, and a list of words does not. What the command started ends
    with it, also if this process is killed. `while_waiting` is called a few times a second, and
    may raise to stop the command.
    """
    if isinstance(command, str):
        argv = ["/bin/sh", "-c", "--", command]
    else:
        argv = list(command)
        command = shlex.join(argv)
    began = time.monotonic()
    outcome: Outcome
    # A file, and not a pipe, which a daemon that the command started could keep open.
    with tempfile.TemporaryFile() as output:
        try:
            child = subprocess.Popen(
                argv,
                cwd=folder,
                env={**env, "PWD": folder},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            outcome = "could_not_start"
            said = str(error)
            return Ran(command=command, outcome=outcome, exit_status=None, output=said, seconds=0)
        with _stopped_afterwards(child):
            status = _wait(child, began + seconds, while_waiting)
            took = time.monotonic() - began
        said = _tail(output)
    outcome = _outcome(status)
    return Ran(command=command, outcome=outcome, exit_status=status, output=said, seconds=took)


def exit_status(returncode: int) -> int:
    """Return the status that a shell would give. Python gives a signal as a negative number."""
    if returncode < 0:
        return _KILLED - returncode
    return returncode


def _outcome(status: int | None) -> Outcome:
    if status is None:
        return "timed_out"
    if status in (NOT_EXECUTABLE, NOT_FOUND):
        return "could_not_start"
    if status:
        return "failed"
    return "passed"


def _wait(
    child: subprocess.Popen[bytes], deadline: float, while_waiting: Callable[[], None] | None
) -> int | None:
    """Return the command's exit status, or None at the deadline."""
    while (left := deadline - time.monotonic()) > 0:
        with suppress(subprocess.TimeoutExpired):
            return exit_status(child.wait(min(left, _POLL_SECONDS)))
        if while_waiting:
            while_waiting()
    return None


@contextmanager
def _stopped_afterwards(child: subprocess.Popen[bytes]) -> Iterator[None]:
    """Stop the command on leaving. If this process is killed first, kill the command's group.

    A second shell does that once its input closes, which needs no code of ours to run.
    """
    script = 'read -r line; kill -s KILL -- "-$1"'
    with subprocess.Popen(
        ["/bin/sh", "-c", script, "sh", str(child.pid)],
        env={},
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ):
        try:
            yield
        finally:
            stopping.stop(child)


def _tail(output: IO[bytes]) -> str:
    size = os.fstat(output.fileno()).st_size
    return os.pread(output.fileno(), _KEPT, max(size - _KEPT, 0)).decode(errors="replace")
