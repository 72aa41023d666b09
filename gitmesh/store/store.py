"""Reading and writing the mesh of one clone."""

from __future__ import annotations

import _sqlite3 as sqlite3  # as in `store.index`
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property

from gitmesh import config
from gitmesh.errors import MeshError
from gitmesh.git import refs
from gitmesh.git.repo import Repo
from gitmesh.records.signing import Key
from gitmesh.store import index, layout
from gitmesh.store.catalog import Catalog
from gitmesh.store.lock import Backlog, Lock, ReadOnly
from gitmesh.store.marks import Marks
from gitmesh.store.session import Session
from gitmesh.store.trust import Trust

_READ_WAIT = 0.25  # seconds: long enough for an append that is under way


class Store:
    """The records of one clone, and their index. `in_hook` bounds every wait."""

    def __init__(
        self, repo: Repo, settings: config.Config, catalog: Catalog, *, in_hook: bool = False
    ) -> None:
        self.repo = repo
        self.config = settings
        self.catalog = catalog
        self.in_hook = in_hook
        self.remote = settings.sync_remote
        self.index = index.Index(repo.mesh_dir)
        self.marks = Marks(repo.mesh_dir)
        self.lock = Lock(repo.mesh_dir, in_hook=in_hook)
        # Called before a merge with the remote, to which it may add records.
        self.on_arrival: Callable[[Session], None] = lambda session: None
        self.generation = layout.FIRST_GENERATION
        self.wrote = False  # whether records have reached git
        self.caught_up = False  # whether records from elsewhere may have been indexed
        self.backlog = False  # whether a hook has left indexing for a background job
        self.user_dir = config.user_dir_of(repo)
        self._key_path = f"{self.user_dir}/key"

    @cached_property
    def key(self) -> Key:
        """This computer's signing key, which is made on first use."""
        return Key.for_signing(self._key_path)

    @cached_property
    def public_key(self) -> str:
        """This computer's public key, or "" if the computer has never written."""
        key = vars(self).get("key") or Key.load(self._key_path)
        if key is None:
            return ""
        return key.public

    @property
    def trust(self) -> Trust:
        return Trust(self.config, self.public_key)

    @property
    def writable(self) -> bool:
        if not os.path.isdir(self.repo.mesh_dir):
            with suppress(OSError):
                os.mkdir(self.repo.mesh_dir)
        return os.access(self.repo.mesh_dir, os.W_OK) and os.access(self.repo.common_dir, os.W_OK)

    @cached_property
    def is_partial(self) -> bool:
        return self.repo.is_partial()

    def tips(self) -> dict[str, str]:
        """Read which generation this clone is in, and the present value of each watched ref."""
        logs = refs.names_starting(self.repo, f"{layout.LOG}-")
        self.generation = layout.newest_generation(logs, layout.LOG)
        watched = {self.name_of(ref): ref for ref in layout.watched(self.remote)}
        return {watched[name]: tip for name, tip in refs.read(self.repo, list(watched)).items()}

    def watched_names(self) -> list[str]:
        """Return what git calls each watched ref, in the generation that `tips` last found."""
        return [self.name_of(ref) for ref in layout.watched(self.remote)]

    def name_of(self, ref: str) -> str:
        """Return what git calls a watched ref, in the generation that `tips` last found."""
        return layout.in_generation(ref, self.generation)

    @contextmanager
    def read(self) -> Iterator[Session]:
        """Yield the index: caught up if that can be done now, and otherwise flagged `behind`."""
        tips = self.tips()
        session = self._reader()
        if session is None:
            session = self._catch_up(tips, has_index=False)
        elif not self._has_reached(session, tips) or self._may_be_pruned(session):
            self.index.release(session.db)
            session = self._catch_up(tips, has_index=True)
        with self.index.using(session.db):
            yield session

    def close(self) -> None:
        """Close the databases. The next use opens them again."""
        self.index.close()
        self.marks.close()

    def _catch_up(self, tips: dict[str, str], *, has_index: bool) -> Session:
        """Try to bring the index up to `tips`, and open the best index that there then is."""
        try:
            tips = tips | self._update_index(has_index)
        except Backlog:
            if not has_index:
                raise
        except (OSError, MeshError):
            pass  # a full disk still lets us read, and the next write names the cause
        except sqlite3.OperationalError as error:  # likewise
            if index.is_bug(error):
                raise
        session = self._reader()
        if session is None:
            return self._private_index()
        session.behind = not (self._has_reached(session, tips) or self._is_current(session))
        return session

    def _update_index(self, has_index: bool) -> dict[str, str]:
        """Update the index for a read, which waits long only if there is no index to fall back on.

        Returns the tips of the damaged refs, such as one that names no object. Waiting would not
        cure those, so they do not make a read `behind`.
        """
        if not self.writable:
            return {}
        wait = None
        if has_index:
            if self.lock.is_catching_up():
                return {}
            wait = _READ_WAIT
        with self._locked(wait) as writer:
            return {ref: tip for ref, tip in writer.tips.items() if tip == refs.BROKEN}

    def _private_index(self) -> Session:
        from gitmesh.store.reconcile import reconcile  # a read that is up to date never loads it

        db = index.temporary(self.catalog.tables())
        session = Session(db, self.catalog, self.trust)
        with self.lock.indexing():
            reconcile(self, session)
        return session

    @contextmanager
    def write(self, author: Callable[[], str] = lambda: "gitmesh") -> Iterator[Session]:
        """Lock, catch up, and append what the caller adds: all of it, or if it raises, none."""
        from gitmesh.store import log  # a read never loads it

        if not self.writable:
            raise ReadOnly
        self.public_key = self.key.public  # before the lock, as it imports PyNaCl
        config.remember_user_dir(self.repo)
        with self._locked(None) as session:
            session.db.execute("BEGIN IMMEDIATE")
            yield session
            if parents := _parents_of_appends(session):
                try:
                    log.advance(self.repo, session, parents, author())
                except MeshError:
                    session.db.rollback()
                    with suppress(MeshError, sqlite3.Error):  # so that the next try can work
                        self._mend_pruned(
                            Session(session.db, self.catalog, self.trust, session.lock)
                        )
                    raise
                self.wrote = True
            with suppress(sqlite3.Error):  # they are safe in git, and the next use indexes them
                session.save()

    def reconcile(self, adopt: str | None = None) -> None:
        """Catch up even if no ref has moved, as objects that were missing may have come."""
        with self._locked(None, force=True, adopt=adopt):
            pass

    def examine_objects(self) -> None:
        """Mend what git has pruned, even without a sign of it. A busy clone is left alone."""
        if self.writable:
            with suppress(MeshError), self._locked(_READ_WAIT) as session:
                self._mend_pruned(session)

    def _may_be_pruned(self, session: Session) -> bool:
        """Say whether git's housekeeping may have run since the objects were last examined."""
        state = session.state
        if state.housekeeping != self.repo.housekeeping_stamp():
            return True
        return not all(map(self.repo.is_loose, state.loose_heads.values()))

    def _mend_pruned(self, session: Session) -> None:
        from gitmesh.store import pruning  # only needed once after each `git gc`

        pruning.mend(self, session)

    def discard_index(self) -> None:
        """Delete the index. The next use builds it again from git."""
        with self.lock.acquired(None):
            self.index.delete()

    @contextmanager
    def _locked(
        self, wait: float | None, *, force: bool = False, adopt: str | None = None
    ) -> Iterator[Session]:
        """Take the write lock, and yield the index once it has caught up or been rebuilt."""
        self._fetch_missing_mail()
        with self.lock.acquired(wait) as lock, ExitStack() as connections:
            session = self._writer(connections, lock)
            is_usable = session is not None
            if session and self._may_be_pruned(session):
                self._mend_pruned(session)
            if session and (force or not self._is_current(session)):
                is_usable = self._reconcile(session, adopt)
            if not is_usable:
                with self.index.replacement(self.catalog.tables()) as db:
                    self._reconcile(Session(db, self.catalog, self.trust, lock), adopt)
                session = self._writer(connections, lock)
            if session is None:
                raise MeshError("the index cannot be opened", "check the disk's free space")
            yield session

    def _reconcile(self, session: Session, adopt: str | None) -> bool:
        """Bring the index up to the refs. False if it must be built again."""
        # A read that is up to date never loads it.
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
        self.caught_up = True
        return True

    def _fetch_missing_mail(self) -> None:
        """Get the blobs that a partial clone lacks, now: the lock is never held over a network."""
        if self.remote and self.is_partial:
            from gitmesh.store import partial  # loads subprocess

            partial.try_fetching_mail(self)

    def _reader(self) -> Session | None:
        db = self.index.reader()
        if db is None:
            return None
        db.execute("BEGIN")  # one snapshot for the whole read
        session = Session(db, self.catalog, self.trust)
        # Policy never lags: an index folded under another trust list is not an answer.
        if session.state.trust == self.trust.stamp:
            return session
        db.close()
        return None

    def _writer(self, connections: ExitStack, lock: int) -> Session | None:
        db = connections.enter_context(self.index.writer())
        if db is None:
            return None
        return Session(db, self.catalog, self.trust, lock)

    def _is_current(self, session: Session) -> bool:
        """Say whether the index matches the refs as they are now."""
        return session.tips == self.tips() and self._is_settled(session)

    def _has_reached(self, session: Session, tips: dict[str, str]) -> bool:
        """Say whether the index has all that `tips` did. Others may have taken it further."""
        indexed = session.tips
        if indexed != tips:
            if indexed.keys() != tips.keys() or tips == self.tips():
                return False
            sql = "SELECT 1 FROM commits WHERE oid = ? AND (published OR ref = ?)"
            for ref, tip in tips.items():
                if tip != indexed[ref] and not session.db.one(sql, [tip, ref]):
                    return False
        return self._is_settled(session)

    def _is_settled(self, session: Session) -> bool:
        """Say whether neither a changed setting nor the time of day calls for a catch-up."""
        state = session.state
        if state.generation != self.generation:
            return False
        if state.remote != self.remote or state.trust != self.trust.stamp:
            return False
        return not (state.is_due() or session.is_ahead_of_time())


def _parents_of_appends(session: Session) -> dict[str, list[str]]:
    """Return the parents for the next commit of each ref that has pending records."""
    parents: dict[str, list[str]] = {}
    for ref in layout.LIVE:
        if session.pending.get(ref):
            parents[ref] = []
            if ref in session.state.heads:
                parents[ref].append(session.state.heads[ref])
    return parents
