"""Reading and writing the mesh of one clone."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cached_property

from gitmesh import config, files
from gitmesh.errors import MeshError
from gitmesh.git import refs
from gitmesh.git.repo import Repo
from gitmesh.records import clock
from gitmesh.records.signing import Key
from gitmesh.store import index, layout
from gitmesh.store.catalog import Catalog
from gitmesh.store.lock import Backlog, Lock, ReadOnly
from gitmesh.store.marks import Marks
from gitmesh.store.session import Session
from gitmesh.store.trust import Trust

_READ_WAIT = 0.25  # seconds: long enough for an append that is under way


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
        self.lock = Lock(repo.mesh_dir, in_hook=in_hook)
        self.on_arrival: Callable[[Session], None] = lambda session: None
        self.wrote = False
        self.backlog = False
        self._key_path = f"{config.user_dir(repo.env)}/key"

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
        if not os.path.isdir(self.repo.mesh_dir):
            with suppress(OSError):
                os.mkdir(self.repo.mesh_dir)
        return all(os.access(path, os.W_OK) for path in (self.repo.mesh_dir, self.repo.common_dir))

    @cached_property
    def is_partial(self) -> bool:
        settings = (files.read(f"{self.repo.common_dir}/config") or b"").lower()
        return b"promisor" in settings or b"partialclone" in settings

    def tips(self) -> dict[str, str]:
        return refs.read(self.repo, layout.watched(self.remote))

    @contextmanager
    def read(self) -> Iterator[Session]:
        """The index, caught up if that can be done now, and otherwise marked `behind`."""
        tips = self.tips()
        session = self._reader()
        if not (session and self._has_reached(session, tips)):
            if session:
                session.db.close()
            session = self._caught_up(tips, usable=session is not None)
        with closing(session.db):
            yield session

    def _caught_up(self, tips: dict[str, str], *, usable: bool) -> Session:
        try:
            if self.writable and not (usable and self.lock.is_catching_up()):
                with self._locked(_READ_WAIT if usable else None) as writer:
                    # A ref that names no object is damage, which waiting would not cure.
                    taken = writer.state["tips"]
                    tips = tips | {ref: tip for ref, tip in taken.items() if tip == refs.BROKEN}
        except Backlog:
            if not usable:
                raise
        except (OSError, sqlite3.OperationalError, MeshError):
            pass  # a full disk still lets us read, and the next write names the cause
        if session := self._reader():
            session.behind = not (self._has_reached(session, tips) or self._is_current(session))
            return session
        from gitmesh.store.reconcile import reconcile

        session = Session(index.temporary(self.catalog.tables()), self.catalog, self.trust)
        with self.lock.indexing():
            reconcile(self, session)
        return session

    @contextmanager
    def write(self, author: Callable[[], str] = lambda: "gitmesh") -> Iterator[Session]:
        """Lock, catch up, and append what the caller adds: all of it, or if it raises, none."""
        from gitmesh.store import log

        if not self.writable:
            raise ReadOnly
        self.public_key = self.key.public  # before the lock, as it imports PyNaCl
        with self._locked(None) as session:
            session.db.execute("BEGIN IMMEDIATE")
            yield session
            if appended := [ref for ref in layout.LIVE if session.pending.get(ref)]:
                heads = session.state["heads"]
                parents = {ref: [heads[ref]] if ref in heads else [] for ref in appended}
                log.advance(self.repo, session, parents, author())
                self.wrote = True
            with suppress(sqlite3.Error):  # they are safe in git, and the next use indexes them
                session.save()

    def reconcile(self, adopt: str | None = None) -> None:
        """Catch up even if no ref has moved, as objects that were missing may have come."""
        with self._locked(None, force=True, adopt=adopt):
            pass

    def discard_index(self) -> None:
        """The next use builds it again from git."""
        with self.lock.held(None):
            self.index.delete()

    @contextmanager
    def _locked(
        self, wait: float | None, *, force: bool = False, adopt: str | None = None
    ) -> Iterator[Session]:
        self._prepare()
        with self.lock.held(wait) as lock, ExitStack() as held:
            session = self._writer(held, lock)
            stale = session and (force or not self._is_current(session))
            if not session or (stale and not self._reconcile(session, adopt)):
                with self.index.replacement(self.catalog.tables()) as db:
                    self._reconcile(Session(db, self.catalog, self.trust, lock), adopt)
                session = self._writer(held, lock)
            if not session:
                raise MeshError("the index cannot be opened", "check the disk's free space")
            yield session

    def _reconcile(self, session: Session, adopt: str | None) -> bool:
        """False if the index must be built again."""
        from gitmesh.store.reconcile import Rewound, reconcile

        session.db.execute("BEGIN IMMEDIATE")
        with self.lock.indexing():
            try:
                reconcile(self, session, adopt)
            except Rewound:
                return False
            except Backlog:
                self.backlog = True
                raise
            session.save()
        return True

    def _prepare(self) -> None:
        """A partial clone may lack the mail's blobs, and the lock is never held over a network."""
        if self.remote and self.is_partial:
            from gitmesh.store import partial

            partial.try_fetching_mail(self)

    def _reader(self) -> Session | None:
        db = self.index.reader()
        if db is None:
            return None
        db.execute("BEGIN")  # one snapshot for the whole read
        session = Session(db, self.catalog, self.trust)
        # Policy never lags: an index folded under another trust list is not an answer.
        if session.state.get("trust") == self.trust.stamp:
            return session
        db.close()
        return None

    def _writer(self, held: ExitStack, lock: int) -> Session | None:
        db = held.enter_context(self.index.writer())
        return Session(db, self.catalog, self.trust, lock) if db else None

    def _is_current(self, session: Session) -> bool:
        return session.state.get("tips") == self.tips() and self._is_settled(session)

    def _has_reached(self, session: Session, tips: dict[str, str]) -> bool:
        """Whether the index holds all that `tips` did. Other writers may have taken it further."""
        indexed = session.state["tips"]
        if indexed != tips:
            if indexed.keys() != tips.keys() or tips == self.tips():
                return False
            for ref, tip in tips.items():
                sql = "SELECT 1 FROM commits WHERE oid = ? AND (published OR ref = ?)"
                if tip != indexed[ref] and not session.db.one(sql, [tip, ref]):
                    return False
        return self._is_settled(session)

    def _is_settled(self, session: Session) -> bool:
        state = session.state
        return bool(
            state.get("remote") == self.remote
            and state["trust"] == self.trust.stamp
            and (state["due"] is None or state["due"] > clock.now())
        )
