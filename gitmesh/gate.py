"""The way from a caller to the store. Commands, hooks, MCP and the Python API all go through it."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TypeVar

from gitmesh import config, text
from gitmesh.domain import capability
from gitmesh.domain.catalog import CATALOG
from gitmesh.domain.tx import Tx
from gitmesh.errors import MeshError
from gitmesh.events import Caller, Progress
from gitmesh.git.repo import Repo
from gitmesh.records.envelope import Json
from gitmesh.store import background, index
from gitmesh.store.session import Session
from gitmesh.store.store import Store

T = TypeVar("T")


class Gate:
    """One call's use of a mesh. Config is read once for each, so a change counts from the next."""

    def __init__(self, repo: Repo, cwd: str, caller: Caller, *, in_hook: bool = False) -> None:
        self.repo = repo
        self.cwd = cwd
        self.caller = caller
        self.in_hook = in_hook
        self.warnings: list[str] = []
        self.progress: Progress | None = None
        self.sync = False  # whether a write fetches first, and publishes after
        self.prompt = False  # whether git may ask for a password

    @cached_property
    def store(self) -> Store:
        store = Store(self.repo, config.load(self.repo), CATALOG, in_hook=self.in_hook)
        store.on_arrival = self._on_arrival
        store.lock.progress = self.progress or store.lock.progress
        return store

    def reload(self) -> None:
        """Read the config again, after changing it."""
        if store := self.__dict__.pop("store", None):
            store.marks.close()

    def warn_of_config(self) -> None:
        if "store" in self.__dict__:
            self.warnings += self.store.config.warnings

    def _tx(self, session: Session) -> Tx:
        return Tx(self.store, session, self.cwd, self.warnings)

    def _on_arrival(self, session: Session) -> None:
        from gitmesh.domain import holds

        holds.yield_to_remote(self._tx(session))

    @contextmanager
    def read(self) -> Iterator[Tx]:
        with self.store.read() as session:
            tx = self._tx(session)
            capability.admit(tx, self.caller)
            if session.behind:
                tx.warn("this may be behind: the index is busy, or `.git` is read-only")
            yield tx

    @contextmanager
    def write(self, *, cleared: bool = False) -> Iterator[Tx]:
        with self.store.write(lambda: tx.actor.name) as session:
            tx = self._tx(session)
            capability.admit(tx, self.caller, cleared=cleared)
            yield tx

    def run(self, operation: Callable[[Tx], Json], *, write: bool = False) -> Json:
        """Run an operation, after noticing what has landed, and taint whoever is shown taint."""
        with self.write() if write else self.read() as tx:
            landed = self.landed(tx)
            result = None if landed else self._finish(tx, operation(tx))
        if result is None:
            self.land(landed)
            return self.run(operation, write=write)
        if "marker" in result and not (tx.actor.is_person or tx.actor.tainted):
            self._taint_reader()
        return result

    def notice_landings(self) -> None:
        with self.read() as tx:
            landed = self.landed(tx)
        if landed:
            self.land(landed)

    def landed(self, tx: Tx) -> list[tuple[str, str]]:
        if not (tx.db.one("SELECT 1 FROM tasks WHERE status = 'review'") and self.store.writable):
            return []
        from gitmesh.domain import closing

        return closing.landed(tx)

    def land(self, landed: list[tuple[str, str]]) -> None:
        from gitmesh.domain import closing

        with self.store.write() as session:
            tx = self._tx(session)
            capability.admit(tx, Caller())  # it is the clone that notices, whoever asked
            closing.land(tx, landed)

    def _finish(self, tx: Tx, result: Json) -> Json:
        """Add what the caller must hear of whatever it asked: a task that it has lost, for one."""
        if tx.db.one("SELECT 1 FROM holds WHERE ended IN ('task.yielded', 'task.started')"):
            from gitmesh.domain import holds

            for lost, sentence in holds.losses(tx):
                if tx.marks.once(f"told {lost['id']}"):
                    tx.warn(sentence)
        if tx.session.state.get("foreign"):
            tx.warn(f"{self.store.remote}'s mesh is another workspace's; `mesh sync` says more")
        return result | {"marker": text.TAINT_MARKER} if _holds_taint(result) else result

    def _taint_reader(self) -> None:
        """Where this cannot be written, in a sandbox, the client's hook sees the marker."""
        from gitmesh.domain import executions

        if self.store.writable:
            with self.write() as tx:
                executions.taint(tx)

    def guarded(self, use: Callable[[], T]) -> T:
        """Make one use of the mesh: mend a damaged index, word the errors, and tidy up after."""
        try:
            try:
                return use()
            except sqlite3.DatabaseError as error:
                if not (index.is_damage(error) and self.store.writable):
                    raise
                self.store.discard_index()
                if self.store.wrote:  # doing it again could write it twice
                    cause = "the write is kept, but the index was damaged and has been dropped"
                    raise MeshError(cause, "`mesh log` shows what was written") from error
                return use()
        except BrokenPipeError:
            raise
        except (OSError, sqlite3.Error) as error:
            hint = "check the disk's free space and permissions, then run `mesh doctor`"
            raise MeshError(f"cannot use this clone's mesh: {error}", hint) from error
        finally:
            if "store" in self.__dict__:
                background.after_use(self.store)
                self.store.marks.close()


def _holds_taint(value: object) -> bool:
    if isinstance(value, dict):
        return value.get("tainted") is True or any(map(_holds_taint, value.values()))
    return isinstance(value, list) and any(map(_holds_taint, value))
