"""Reading and writing the mesh of one clone."""

from __future__ import annotations

import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cached_property

from gitmesh import config, files
from gitmesh.errors import MeshError, Refused
from gitmesh.git import refs
from gitmesh.git.repo import Repo
from gitmesh.records import clock
from gitmesh.records.signing import Key
from gitmesh.store import index, layout
from gitmesh.store.catalog import Catalog
from gitmesh.store.marks import Marks
from gitmesh.store.session import Session
from gitmesh.store.trust import Trust

_READ_WAIT = 0.25  # seconds: long enough for an append that is under way
_HOOK_WAIT = 5.0
_HOOK_CATCH_UP = 0.6


class Backlog(MeshError):
    """A hook would have to wait too long for the index."""

    def __init__(self) -> None:
        super().__init__("the index is catching up", "it will be ready shortly")


class ReadOnly(Refused):
    """The repository cannot be written from here."""


class Store:
    """`in_hook` bounds every wait. `on_arrival` may add records to a merge with the remote."""

    def __init__(
        self, repo: Repo, settings: config.Config, catalog: Catalog, *, in_hook: bool = False
    ) -> None:
        self.repo = repo
        self.config = settings
        self.catalog = catalog
        self.in_hook = in_hook
        self.remote: str | None = settings["sync.remote"]
        self.index = index.Index(repo.mesh_dir)
        self.marks = Marks(repo.mesh_dir)
        self.on_arrival: Callable[[Session], None] = lambda session: None
        self.progress: Callable[[str, int, int | None], None] = lambda what, done, total: None
        self.wrote = False
        self.backlog = False
        self._key_path = f"{config.user_dir(repo.env)}/key"
        self._ticks, self._started = 0, time.monotonic()

    @cached_property
    def key(self) -> Key:
        return Key.for_signing(self._key_path)

    @cached_property
    def public_key(self) -> str:
        """This computer's, or "" where it has never written."""
        key = self.__dict__.get("key") or Key.load(self._key_path)
        return key.public if key else ""

    @property
    def trust(self) -> Trust:
        return Trust(self.config, self.public_key)

    @property
    def writable(self) -> bool:
        return all(os.access(path, os.W_OK) for path in (self.repo.mesh_dir, self.repo.common_dir))

    def tips(self) -> dict[str, str]:
        return refs.read(self.repo, layout.watched(self.remote))

    def tick(self) -> None:
        """Count a record that is being indexed."""
        self._ticks += 1
        if self._ticks % 256 == 0:
            self.progress("Indexing records", self._ticks, None)
            if self.in_hook and time.monotonic() - self._started > _HOOK_CATCH_UP:
                raise Backlog

    @contextmanager
    def read(self) -> Iterator[Session]:
        """The index, caught up if that can be done now, and otherwise marked `behind`."""
        session = self._reader()
        if not (session and self._is_current(session)):
            # Policy never lags: an index folded under another trust list is not an answer.
            usable = bool(session and session.state.get("trust") == self.trust.stamp)
            if session:
                session.db.close()
            session = self._caught_up(usable)
        with closing(session.db):
            yield session

    def _caught_up(self, usable: bool) -> Session:
        try:
            if self.writable:
                with self._locked(_READ_WAIT if usable else None):
                    pass
        except Backlog:
            if not usable:
                raise
        except (OSError, sqlite3.OperationalError):
            pass  # a full disk still lets us read
        session = self._reader()
        if session and session.state.get("trust") == self.trust.stamp:
            session.behind = not self._is_current(session)
            return session
        from gitmesh.store.reconcile import reconcile

        session = Session(index.temporary(self.catalog.tables()), self.catalog, self.trust)
        reconcile(self, session)
        return session

    @contextmanager
    def write(self, author: Callable[[], str] = lambda: "gitmesh") -> Iterator[Session]:
        """Lock, catch up, and append what the caller adds: all of it, or if it raises, none."""
        from gitmesh.store import log

        if not self.writable:
            raise ReadOnly(
                "the repository is read-only here", "write from where `.git` is writable"
            )
        self.public_key = self.key.public  # before the lock, as it imports PyNaCl
        with self._locked(None) as session:
            session.db.execute("BEGIN IMMEDIATE")
            yield session
            for ref in layout.LIVE:
                if session.pending.get(ref):
                    head = session.state["heads"].get(ref)
                    log.advance(self.repo, session, ref, [head] if head else [], author())
                    self.wrote = True
            with suppress(sqlite3.Error):  # they are safe in git, and the next use indexes them
                session.save()

    def reconcile(self, adopt: str | None = None) -> None:
        """Catch up even if no ref has moved, as objects that were missing may have come."""
        with self._locked(None, force=True, adopt=adopt):
            pass

    def discard_index(self) -> None:
        """The next use builds it again from git."""
        with ExitStack() as held:
            self._lock(held, None)
            self.index.delete()

    @contextmanager
    def _locked(
        self, wait: float | None, *, force: bool = False, adopt: str | None = None
    ) -> Iterator[Session]:
        self._prepare()
        with ExitStack() as held:
            lock = self._lock(held, wait)
            session = self._writer(held, lock)
            if force or not self._is_current(session):
                session = self._reconcile(held, session, adopt)
            yield session

    def _reconcile(self, held: ExitStack, session: Session, adopt: str | None) -> Session:
        from gitmesh.store.reconcile import Rewound, reconcile

        self._ticks, self._started = 0, time.monotonic()
        session.db.execute("BEGIN IMMEDIATE")
        try:
            reconcile(self, session, adopt)
        except Rewound:
            self.index.delete()
            return self._reconcile(held, self._writer(held, session.lock), adopt)
        except Backlog:
            self.backlog = True
            raise
        session.save()
        return session

    def _prepare(self) -> None:
        """A partial clone may lack the mail's blobs, and the lock is never held over a network."""
        if self.remote and b"promisor" in (files.read(f"{self.repo.common_dir}/config") or b""):
            from gitmesh.store import partial

            partial.fetch_mail(self)

    def _lock(self, held: ExitStack, wait: float | None) -> int:
        if self.in_hook:
            long_job = files.lock(f"{self.repo.mesh_dir}/catch-up.lock", 0.1)
            if long_job is None:
                raise Backlog
            os.close(long_job)
            wait = _HOOK_WAIT if wait is None else wait
        lock = files.lock(f"{self.repo.mesh_dir}/write.lock", wait)
        if lock is None:
            raise Backlog
        held.callback(os.close, lock)
        return lock

    def _reader(self) -> Session | None:
        db = self.index.reader()
        if db is None:
            return None
        db.execute("BEGIN")  # one snapshot for the whole read
        return Session(db, self.catalog, self.trust)

    def _writer(self, held: ExitStack, lock: int | None) -> Session:
        if usable := self.index.reader():
            held.callback(usable.close)
        else:
            self.index.create(self.catalog.tables())
        db = self.index.writer()
        held.callback(self.index.close_writer, db)
        held.callback(db.rollback)
        session = Session(db, self.catalog, self.trust)
        session.lock = lock
        return session

    def _is_current(self, session: Session) -> bool:
        state = session.state
        return bool(
            state.get("tips") == self.tips()
            and state["remote"] == self.remote
            and state["trust"] == self.trust.stamp
            and (state["due"] is None or state["due"] > clock.now())
        )
