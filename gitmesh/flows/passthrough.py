"""Running the command of `mesh run`, whose input, output, signals and exit status pass through.

Unlike a command of `shell`, it has no time limit and is never stopped. It keeps our stdin and our
terminal, but writes to pipes, from which the end of its output is recorded. A pseudo-terminal in
their place would start pagers, and fill the record with colours and progress bars.
"""

from __future__ import annotations

import errno
import os
import select
import selectors
import signal
import subprocess
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import IO

from gitmesh.domain.memory.run_ops import Ended
from gitmesh.errors import NotFound
from gitmesh.flows import shell

_KEPT = 64 << 10  # bytes of output in memory
_LAST_READS = 32  # of the pipes, once the command has exited
_POLL_SECONDS = 0.1
_FORWARDED = (
    signal.SIGTERM,
    signal.SIGHUP,
    signal.SIGINT,
    signal.SIGQUIT,
    signal.SIGUSR1,
    signal.SIGUSR2,
)


def execute(
    argv: Sequence[str], cwd: str, env: Mapping[str, str], stdout: int, stderr: int
) -> Ended:
    """Run a command to its end, copying its output to two file descriptors."""
    try:
        child = _start(argv, cwd, env, one_pipe=_is_same_file(stdout, stderr))
    except OSError as error:
        hint = "check its name; for pipes and `&&`, run `sh -c '...'`"
        failure = NotFound(f"cannot run {argv[0][:200]!r}: {error.strerror}", hint)
        is_missing = error.errno == errno.ENOENT
        failure.exit_status = shell.NOT_FOUND if is_missing else shell.NOT_EXECUTABLE
        raise failure from None
    with child, _forwarding(child) as received:
        tail, write_error = _copy(child, stdout, stderr)
        returncode = child.wait()
    interrupted = bool(received) or returncode == -signal.SIGPIPE
    status = shell.exit_status(returncode)
    if write_error:  # such as a full disk, which the command would have met itself
        interrupted = True
        status = status or 1
    return Ended(
        argv=argv,
        exit_status=status,
        output=tail.decode(errors="replace"),
        interrupted=interrupted,
        write_error=write_error,
    )


def _is_same_file(stdout: int, stderr: int) -> bool:
    try:
        return os.path.sameopenfile(stdout, stderr)
    except OSError:
        return False


def _start(
    argv: Sequence[str], cwd: str, env: Mapping[str, str], *, one_pipe: bool
) -> subprocess.Popen[bytes]:
    """Start a command as a shell would. One pipe for both streams keeps their order."""

    def start(words: Sequence[str]) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            words,
            cwd=cwd,
            env=env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT if one_pipe else subprocess.PIPE,
            close_fds=False,  # it may have been given some: by `<(...)`, or by make for its jobs
        )

    try:
        return start(argv)
    except OSError as error:
        if error.errno != errno.ENOEXEC:
            raise
        return start(["/bin/sh", "-c", '"$@"', "sh", *argv])  # a script with no `#!` line


def _copy(child: subprocess.Popen[bytes], stdout: int, stderr: int) -> tuple[bytes, str | None]:
    """Copy the command's output until it exits. Returns its end, and why any of it was lost."""
    assert child.stdout
    tail = b""
    write_error = None
    reads_left = _LAST_READS  # a server that it left running may keep the pipes open for ever
    with selectors.DefaultSelector() as pipes:
        pipes.register(child.stdout, selectors.EVENT_READ, (child.stdout, stdout))
        if child.stderr:
            pipes.register(child.stderr, selectors.EVENT_READ, (child.stderr, stderr))
        while pipes.get_map() and reads_left:
            has_exited = child.poll() is not None
            ready = pipes.select(0 if has_exited else _POLL_SECONDS)
            if has_exited:
                if not ready:
                    break
                reads_left -= 1
            for key, _ in ready:
                pipe, sink = key.data
                chunk = os.read(key.fd, _KEPT)
                tail = (tail + chunk)[-_KEPT:]
                is_open = bool(chunk)
                try:
                    _write(sink, chunk)
                except OSError as error:
                    is_open = False
                    if not isinstance(error, ConnectionError):  # which means that the reader left
                        write_error = error.strerror
                if not is_open:
                    pipes.unregister(pipe)
                    pipe.close()
        for key in pipes.get_map().values():
            _copy_in_background(*key.data)
    return tail, write_error


def _copy_in_background(pipe: IO[bytes], sink: int) -> None:
    """Have `cat` serve a pipe that the command's own children still write to.

    If nobody read it, their next write would kill them. `cat` ends when the last of them does.
    """
    # The shell exits at once, so a long-lived caller is left with no child to reap.
    subprocess.run(
        ["/bin/sh", "-c", "exec 3<&0; command -p cat <&3 &"],
        cwd="/",
        stdin=pipe,
        stdout=sink,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def _write(sink: int, chunk: bytes) -> None:
    """Write all of a chunk, also where the descriptor does not block."""
    rest = memoryview(chunk)
    while rest:
        try:
            rest = rest[os.write(sink, rest) :]
        except BlockingIOError:
            select.select([], [sink], [])


@contextmanager
def _forwarding(child: subprocess.Popen[bytes]) -> Iterator[list[int]]:
    """Pass this process's signals on to the command, and yield a list of those received."""
    received: list[int] = []

    def forward(number: int, frame: object) -> None:
        received.append(number)
        # A terminal has sent its own signals to the command already.
        if number not in (signal.SIGINT, signal.SIGQUIT) or not _in_foreground():
            child.send_signal(number)

    before = {}
    if threading.current_thread() is threading.main_thread():
        for number in _FORWARDED:
            if signal.getsignal(number) != signal.SIG_IGN:  # as `nohup` has set SIGHUP
                before[number] = signal.signal(number, forward)
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _in_foreground() -> bool:
    return any(os.isatty(fd) and _foreground_group(fd) == os.getpgrp() for fd in (0, 1, 2))


def _foreground_group(terminal: int) -> int | None:
    try:
        return os.tcgetpgrp(terminal)
    except OSError:
        return None
