"""Running a command and journalling it. Its input, output, signals and exit status pass through."""

from __future__ import annotations

import os
import select
import selectors
import signal
import subprocess
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from gitmesh.domain import runs
from gitmesh.errors import Ambiguous, Invalid, MeshError, NotFound, Refused
from gitmesh.flows import sync
from gitmesh.gate import Gate
from gitmesh.records.envelope import Json

_KEPT = 64 << 10  # bytes of output in memory
_FORWARDED = (
    *(signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGQUIT),
    *(signal.SIGUSR1, signal.SIGUSR2),
)


def run(
    gate: Gate,
    argv: Sequence[str],
    *,
    task: str | None = None,
    key: str | None = None,
    stdout: int = 1,
    stderr: int = 2,
) -> Json:
    """Run a command, copying its output to two descriptors. `id` is None if it went unrecorded."""
    if not argv or isinstance(argv, str):
        raise Invalid("there is no command to run", "give its words: `mesh run -- pytest -q`")
    started, failure = None, None
    try:
        started = gate.guarded(lambda: gate.run(lambda tx: runs.before(tx, task=task)))
    except (NotFound, Ambiguous, Refused):
        raise
    except MeshError as error:
        failure = error
    status, output, signalled = _execute(gate, argv, {"stdout": stdout, "stderr": stderr})
    if before := started:
        ended = runs.Ended(argv, status, output, signalled)
        try:
            return gate.guarded(
                lambda: sync.write(gate, lambda tx: runs.record(tx, before, ended, key))
            )
        except MeshError as error:
            if error.details:
                gate.warnings.append(f"the run is recorded, but not published: {error.message}")
                return error.details
            failure = error
    gate.warnings.append(f"the run was not recorded: {failure}")
    return {"id": None, "exit_status": status, "attempt": None, "result": None}


def _execute(gate: Gate, argv: Sequence[str], sinks: dict[str, int]) -> tuple[int, str, bool]:
    """The exit status as a shell gives it, the end of the output, and whether it was stopped."""
    try:
        child = subprocess.Popen(
            argv, cwd=gate.cwd, env=gate.repo.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        )
    except OSError as error:
        hint = "check its name; for pipes and `&&`, run `sh -c '...'`"
        raise NotFound(f"cannot run {argv[0][:200]!r}: {error.strerror}", hint) from None
    with child, _forwarding(child) as received:
        tail = _copy(child, sinks)
        status = child.wait()
    stopped = bool(received) or status == -signal.SIGPIPE
    return (128 - status if status < 0 else status), tail.decode(errors="replace"), stopped


def _copy(child: subprocess.Popen[bytes], sinks: dict[str, int]) -> bytes:
    tail, drained = b"", 0
    with selectors.DefaultSelector() as pipes:
        for name, sink in sinks.items():
            pipes.register(getattr(child, name), selectors.EVENT_READ, sink)
        # A server that the command left running may hold the pipes for ever.
        while pipes.get_map() and drained < 32:
            exited = child.poll() is not None
            ready = pipes.select(0 if exited else 0.1)
            drained += (1 if ready else 32) if exited else 0
            for pipe, _ in ready:
                chunk = os.read(pipe.fd, _KEPT)
                tail = (tail + chunk)[-_KEPT:]
                if not (chunk and _write(pipe.data, chunk)):
                    pipes.unregister(pipe.fileobj)
                    pipe.fileobj.close()  # type: ignore[union-attr]
    return tail


def _write(sink: int, chunk: bytes) -> bool:
    """False once the reader has gone, which the command must then find out too."""
    rest = memoryview(chunk)
    while rest:
        try:
            rest = rest[os.write(sink, rest) :]
        except BlockingIOError:
            select.select([], [sink], [])
        except OSError:
            return False
    return True


@contextmanager
def _forwarding(child: subprocess.Popen[bytes]) -> Iterator[list[int]]:
    received: list[int] = []

    def forward(number: int, frame: object) -> None:
        received.append(number)
        # A terminal has sent its own signals to the command already.
        if number not in (signal.SIGINT, signal.SIGQUIT) or not _in_foreground():
            child.send_signal(number)

    main = threading.current_thread() is threading.main_thread()
    before = {number: signal.signal(number, forward) for number in (_FORWARDED if main else ())}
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
