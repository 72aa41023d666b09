"""The way from a caller to the store. Commands, hooks, MCP and the Python API all go through it."""

from __future__ import annotations

import _sqlite3 as sqlite3  # as in `store.index`
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from gitmesh import config
from gitmesh.domain.catalog import CATALOG
from gitmesh.domain.core.actors import Actor
from gitmesh.domain.core.tx import Step, Tx
from gitmesh.domain.identity import callers, execution_ops, taint
from gitmesh.domain.tasks import tasks
from gitmesh.errors import MeshError
from gitmesh.events import Caller, Progress
from gitmesh.git.repo import Repo
from gitmesh.store import background, index, mark_keys
from gitmesh.store.session import Session
from gitmesh.store.slow_work import Postponed, SlowWork
from gitmesh.store.store import Store

if TYPE_CHECKING:
    from gitmesh.json_types.common import Output
else:
    Output = dict  # a bound in quotes would be compiled, and the compiler is slow to start

_MOST_RESTARTS = 20  # of one write, after which its slow work is done under the lock

T = TypeVar("T")
Result = TypeVar("Result", bound=Output)


class Gate:
    """One call's use of a mesh. Config is read once for each, so a change counts from the next."""

    def __init__(self, repo: Repo, cwd: str, caller: Caller, *, in_hook: bool = False) -> None:
        self.repo = repo
        self.cwd = cwd
        self.caller = caller
        self.in_hook = in_hook
        self.warnings: list[str] = []
        self.progress: Progress | None = None
        self.on_wait: Callable[[str], None] | None = None  # is told whom a write waits for
        self.is_cancelled: Callable[[], bool] = lambda: False  # asked during a long wait
        self.configured_by = repo  # the checkout whose project file counts
        self.warns_if_behind = True  # whether a read says that it may lack the newest records
        self.sync = False  # whether a write fetches first, and publishes after
        self.prompt = False  # whether git may ask for a password
        self.stays_open = False  # for a process whose end will soon close the databases

    @cached_property
    def store(self) -> Store:
        store = Store(self.repo, config.load(self.configured_by), CATALOG, in_hook=self.in_hook)
        store.on_arrival = self._on_arrival
        store.lock.on_wait = self.on_wait
        if self.progress:
            store.lock.progress = self.progress
        return store

    @property
    def _has_store(self) -> bool:
        return "store" in vars(self)

    def reload(self) -> None:
        """Read the config again, after changing it."""
        if self._has_store:
            self.store.close()
            del self.store

    def warn(self, warning: str) -> None:
        """Add a warning for the caller, once."""
        if warning not in self.warnings:
            self.warnings.append(warning)

    def stop_if_cancelled(self) -> None:
        if self.is_cancelled():
            raise MeshError("it was stopped", "nothing is lost; run it again to go on")

    def warn_of_config(self) -> None:
        if self._has_store:
            self.warnings += self.store.config.warnings

    def _tx(self, session: Session) -> Tx:
        return Tx(self.store, session, self.cwd, self.warnings)

    def _on_arrival(self, session: Session) -> None:
        from gitmesh.domain.tasks import hold_ops  # only a fetch needs it

        hold_ops.yield_to_remote(self._tx(session))

    @contextmanager
    def read(self) -> Iterator[Tx]:
        """Open a transaction that reads, for the caller. It takes no lock."""
        with self.store.read() as session:
            tx = self._tx(session)
            callers.admit(tx, self.caller)
            if session.behind and self.warns_if_behind:
                tx.warn(f"this may be behind: {self._why_behind()}")
            yield tx

    def _why_behind(self) -> str:
        from gitmesh.store import lock_holder  # a read is seldom behind

        if holder := lock_holder.find(self.repo.mesh_dir):
            return holder.sentence()
        return "the index is busy, or `.git` is read-only"

    @contextmanager
    def write(self, *, cleared: bool = False) -> Iterator[Tx]:
        """Open a transaction that writes, for the caller. Its records are committed together."""
        with self.store.write(lambda: tx.actor.name) as session:
            tx = self._tx(session)
            callers.admit(tx, self.caller, cleared=cleared)
            began = execution_ops.begins_scripted_work(tx)
            yield tx
            _follow_parts(tx)
        if began and tx.actor.execution:  # only now, as this asks git and needs no lock
            from gitmesh.domain.claims import changes

            changes.note_missing(self.store.marks, self.repo, tx.actor.execution)

    def perform(self, *steps: Step) -> None:
        """Take these steps in one write, and do their slow work without the lock."""
        self._write_quickly(lambda tx: [step(tx) for step in steps])

    def _write_quickly(self, operation: Callable[[Tx], T]) -> T:
        """Run a write. Whenever it asks for slow work, undo it, do that work, and start again."""
        slow_work = SlowWork()
        restarts = 0
        while True:
            slow_work.must_postpone = restarts < _MOST_RESTARTS
            try:
                with self.write() as tx:
                    tx.slow_work = slow_work
                    return operation(tx)
            except Postponed as postponed:
                work = postponed.work
            slow_work.must_postpone = False
            work()
            restarts += 1

    def run(self, operation: Callable[[Tx], Result], *, write: bool = False) -> Result:
        """Run an operation, after noticing what has landed. Tainted output taints its reader."""

        def answer(tx: Tx) -> tuple[Result, Actor]:
            result = operation(tx)
            self._add_warnings(tx)
            return result, tx.actor

        def answer_after_landings(tx: Tx) -> tuple[Result, Actor]:
            if self._may_have_landings(tx):
                tx.slow_work.result("landings", self.notice_landings)
            return answer(tx)

        if write:
            result, actor = self._write_quickly(answer_after_landings)
        else:
            result, actor = self._read_after_landings(answer)
        if taint.tag(result) and not actor.is_person and not actor.tainted:
            self._taint_reader()
        return result

    def _read_after_landings(self, operation: Callable[[Tx], T]) -> T:
        with self.read() as tx:
            if not self._may_have_landings(tx):
                return operation(tx)
        self.notice_landings()
        with self.read() as tx:
            return operation(tx)

    def notice_landings(self) -> None:
        """Close the tasks whose change has landed."""
        with self.read() as tx:
            landings = self.find_landings(tx)
        self.record_as_clone(landings)

    def _may_have_landings(self, tx: Tx) -> bool:
        return self._target_has_news(tx) or self._epics_are_behind(tx)

    def _target_has_news(self, tx: Tx) -> bool:
        if not (tasks.any_to_land(tx) and self.store.writable):
            return False
        from gitmesh.domain.reviews import noticing  # most hooks never ask

        return noticing.has_news(tx)

    def find_landings(self, tx: Tx) -> list[Step]:
        """Plan what follows from the target's new commits, such as closing a task."""
        steps: list[Step] = [_follow_parts] if self._epics_are_behind(tx) else []
        if not self._target_has_news(tx):
            return steps
        from gitmesh.domain.reviews import landings  # and it is rare that something has moved

        return steps + landings.plan(tx)

    def _epics_are_behind(self, tx: Tx) -> bool:
        if not (tasks.any_out_of_step(tx) and self.store.writable):
            return False
        from gitmesh.domain.tasks import epics  # nearly always, every epic is in step

        return epics.are_behind(tx)

    def record_as_clone(self, steps: list[Step]) -> None:
        """Write what the clone has noticed, in its person's name, whoever the caller is."""
        if not steps:
            return
        with self.store.write() as session:
            tx = self._tx(session)
            callers.admit(tx, Caller())
            for step in steps:
                step(tx)
            _follow_parts(tx)

    def _add_warnings(self, tx: Tx) -> None:
        """Add what the caller must hear whatever it asked, such as that it has lost a task."""
        from gitmesh.store import unfollowed  # hooks do not come here

        for lost, sentence in tasks.lost_by_caller(tx):
            if tx.marks.once(mark_keys.told_of_lost_hold(lost.id)):
                tx.warn(sentence)
        if behind := unfollowed.sentence(self.store):
            tx.warn(f"{behind}; run `mesh sync`")
        if tx.session.remote_is_foreign:
            tx.warn(f"{self.store.remote}'s mesh is another workspace's; `mesh sync` says more")

    def _taint_reader(self) -> None:
        """Record that the caller has read tainted text.

        In a sandbox this cannot be written. The client's hook then sees the taint tag.
        """
        if self.store.writable:
            with self.write() as tx:
                taint.taint_caller(tx)

    def guarded(self, use: Callable[[], T]) -> T:
        """Make one use of the mesh: mend a damaged index, word the errors, and tidy up after."""
        try:
            return self._mending_index(use)
        except BrokenPipeError:
            raise
        except (OSError, sqlite3.Error) as error:
            if isinstance(error, sqlite3.Error) and index.is_bug(error):
                raise
            hint = "check the disk's free space and permissions, then run `mesh doctor`"
            raise MeshError(f"cannot use this clone's mesh: {error}", hint) from error
        finally:
            if self._has_store:
                background.after_use(self.store)
                if not self.stays_open:
                    self.store.close()

    def _mending_index(self, use: Callable[[], T]) -> T:
        """Call `use`. If the index turns out to be damaged, drop it and call `use` again."""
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


def _follow_parts(tx: Tx) -> None:
    """Close the epics whose last part is finished, however that came about, or reopen them."""
    if tasks.any_out_of_step(tx):
        from gitmesh.domain.tasks import epics

        epics.follow_parts(tx)
