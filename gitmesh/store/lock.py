"""The write lock, and how long each caller waits for it.

Whoever has a long catch-up to do also takes a second lock, which tells hooks not to wait.
"""

from __future__ import annotations

import errno
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from gitmesh import files, process
from gitmesh.errors import MeshError, Refused
from gitmesh.events import Progress
from gitmesh.records import clock

_HOOK_WAIT = 5.0  # seconds
_SILENT_WAIT = 2.0  # seconds, after which a command says whom it waits for
_SUSPENDED_WAIT = 20.0  # seconds, after which a caller that cannot be told gives up
_NOTE_BYTES = 64  # of the holder's note in the lock's file
_CATCH_UP = 0.4  # seconds of indexing; past this it is a backlog, for which no hook waits
_TICKS_PER_LOOK = 256  # records between two looks at the clock


class Backlog(MeshError):
    """A hook would have to wait too long for the index."""

    def __init__(
        self, cause: str = "the index is catching up", hint: str = "it will be ready shortly"
    ) -> None:
        super().__init__(cause, hint)


class ReadOnly(Refused):
    """The repository cannot be written from here."""

    def __init__(self) -> None:
        super().__init__("the repository is read-only here", "run this where `.git` is writable")


class Lock:
    """A clone's write lock. `in_hook` bounds every wait, and the time spent on indexing."""

    def __init__(self, mesh_dir: str, *, in_hook: bool) -> None:
        self._mesh_dir = mesh_dir
        self._write_path = f"{mesh_dir}/write.lock"
        self._catch_up_path = f"{mesh_dir}/catch-up.lock"
        self._in_hook = in_hook
        self.progress: Progress = lambda what, done, total: None
        self.on_wait: Callable[[str], None] | None = None  # is told who has the lock
        self.deadline = 0.0  # a monotonic time until which even a hook waits and indexes
        self._ticks = 0
        self._started = 0.0
        self._catch_up_lock: int | None = None

    @contextmanager
    def acquired(self, wait: float | None) -> Iterator[int]:
        """Take the lock and yield its descriptor. Raises Backlog if it cannot be had in time."""
        try:
            if wait is not None:
                descriptor = files.lock(self._write_path, wait)
            elif self._in_hook:
                descriptor = self._take_for_hook()
            else:
                descriptor = self._take_for_command()
        except OSError as error:
            # Some sandboxes refuse the write although `access` allowed it.
            if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
                raise ReadOnly from error
            raise
        if descriptor is None:
            raise self._why_busy()
        try:
            _note(descriptor, f"{os.getpid()} {process.pid_namespace() or 0} {clock.now()}")
            yield descriptor
        finally:
            _note(descriptor, "")
            os.close(descriptor)

    def _why_busy(self) -> Backlog:
        """Return the error for a lock that could not be had, which names its holder if it can."""
        from gitmesh.store import lock_holder  # only a process that has waited in vain needs it

        holder = lock_holder.find(self._mesh_dir)
        if holder is None or (self.is_catching_up() and not holder.is_suspended):
            return Backlog()
        return Backlog(holder.sentence(), holder.remedy())

    def _take_for_command(self) -> int:
        """Wait as long as it takes, and say for whom.

        A caller that cannot be told, such as an MCP client, does not wait for a suspended process.
        """
        descriptor = files.lock(self._write_path, _SILENT_WAIT)
        told_of = None
        while descriptor is None:
            from gitmesh.store import lock_holder

            holder = lock_holder.find(self._mesh_dir)
            if holder and clock.now() - holder.since >= _SILENT_WAIT * clock.SECOND / 2:
                if self.on_wait is None and holder.is_suspended and told_of == holder.pid:
                    raise MeshError(f"nothing was written: {holder.sentence()}", holder.remedy())
                if self.on_wait and told_of != holder.pid:
                    self.on_wait(f"{holder.sentence()}; {holder.remedy()}")
                told_of = holder.pid
            descriptor = files.lock(self._write_path, _SUSPENDED_WAIT)
        return descriptor

    def _take_for_hook(self) -> int | None:
        """Queue behind other writes, which are short, but not behind a catch-up."""
        for wait in (0, 2 * _CATCH_UP, _HOOK_WAIT):
            if self.is_catching_up():
                break
            descriptor = files.lock(self._write_path, wait)
            if descriptor is not None:
                return descriptor
        left = self.deadline - time.monotonic()
        if left <= 0:
            return None
        return files.lock(self._write_path, left)

    def is_catching_up(self) -> bool:
        """Say whether some process is in the middle of a long catch-up."""
        return files.is_locked(self._catch_up_path)

    @contextmanager
    def indexing(self) -> Iterator[None]:
        """Time a stretch of indexing, within which `tick` is called for each record."""
        self._ticks = 0
        self._started = time.monotonic()
        try:
            yield
        finally:
            if self._catch_up_lock is not None:
                os.close(self._catch_up_lock)
                self._catch_up_lock = None

    def tick(self) -> None:
        """Count a record. If indexing proves long, a hook gives up and others warn hooks off."""
        self._ticks += 1
        if self._ticks % _TICKS_PER_LOOK:
            return
        self.progress("Indexing records", self._ticks, None)
        if time.monotonic() <= max(self._started + _CATCH_UP, self.deadline):
            return
        if self._in_hook:
            raise Backlog
        if self._catch_up_lock is None and os.access(self._mesh_dir, os.W_OK):
            self._catch_up_lock = files.lock(self._catch_up_path, 0)


def _note(descriptor: int, holder: str) -> None:
    """Write who has the lock into its file, for `lock_holder` to read."""
    with suppress(OSError):  # the disk may be full
        os.pwrite(descriptor, holder.encode().ljust(_NOTE_BYTES), 0)
