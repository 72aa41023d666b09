"""The write lock, and who waits for it. A second lock says that its holder will be long."""

from __future__ import annotations

import errno
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

from gitmesh import files
from gitmesh.errors import MeshError, Refused
from gitmesh.events import Progress

_HOOK_WAIT = 5.0  # seconds
_CATCH_UP = 0.4  # of indexing; past this it is a backlog, for which no hook waits


class Backlog(MeshError):
    """A hook would have to wait too long for the index."""

    def __init__(self) -> None:
        super().__init__("the index is catching up", "it will be ready shortly")


class ReadOnly(Refused):
    """The repository cannot be written from here."""

    def __init__(self) -> None:
        super().__init__("the repository is read-only here", "run this where `.git` is writable")


class Lock:
    """`in_hook` bounds every wait, and the time spent on indexing."""

    def __init__(self, mesh_dir: str, *, in_hook: bool) -> None:
        self._mesh_dir = mesh_dir
        self._write, self._catch_up = f"{mesh_dir}/write.lock", f"{mesh_dir}/catch-up.lock"
        self._in_hook = in_hook
        self.progress: Progress = lambda what, done, total: None
        self.patience = 0.0  # a time until which even a hook goes on
        self._ticks, self._started = 0, 0.0
        self._long_job: int | None = None

    @contextmanager
    def held(self, wait: float | None) -> Iterator[int]:
        """The lock's descriptor. Raises Backlog if it cannot be had in time."""
        try:
            bounded = self._in_hook and wait is None
            descriptor = self._for_hook() if bounded else files.lock(self._write, wait)
        except OSError as error:
            # Some sandboxes refuse the write although `access` allowed it.
            if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
                raise ReadOnly from error
            raise
        if descriptor is None:
            raise Backlog
        try:
            yield descriptor
        finally:
            os.close(descriptor)

    def _for_hook(self) -> int | None:
        """Queue behind other writes, which are short, but not behind a catch-up."""
        for wait in (0, 2 * _CATCH_UP, _HOOK_WAIT):
            if self.is_catching_up():
                break
            if (descriptor := files.lock(self._write, wait)) is not None:
                return descriptor
        left = self.patience - time.monotonic()
        return files.lock(self._write, left) if left > 0 else None

    def is_catching_up(self) -> bool:
        return files.is_locked(self._catch_up)

    @contextmanager
    def indexing(self) -> Iterator[None]:
        """Within this, `tick` is called for each record."""
        self._ticks, self._started = 0, time.monotonic()
        try:
            yield
        finally:
            if self._long_job is not None:
                os.close(self._long_job)
                self._long_job = None

    def tick(self) -> None:
        """Once it proves long, a hook gives up, and anyone else warns the hooks off."""
        self._ticks += 1
        if self._ticks % 256:
            return
        self.progress("Indexing records", self._ticks, None)
        if time.monotonic() > max(self._started + _CATCH_UP, self.patience):
            if self._in_hook:
                raise Backlog
            if self._long_job is None and os.access(self._mesh_dir, os.W_OK):
                self._long_job = files.lock(self._catch_up, 0)
