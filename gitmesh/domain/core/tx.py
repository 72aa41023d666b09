"""The transaction that every operation is given: the index, the caller, and the way to write."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from gitmesh.domain.core import kinds
from gitmesh.domain.core.actors import Actor, Person
from gitmesh.errors import Invalid
from gitmesh.records import clock, ids, limits
from gitmesh.store.session import Session
from gitmesh.store.slow_work import SlowWork
from gitmesh.store.store import Store
from gitmesh.store.trust import computer_id

if TYPE_CHECKING:
    from gitmesh.domain.core.contents import Content
    from gitmesh.domain.core.shapes import Intake
    from gitmesh.records.envelope import Source


class Tx:
    def __init__(self, store: Store, session: Session, cwd: str, warnings: list[str]) -> None:
        self.store = store
        self.session = session
        self.db = session.db
        self.repo = store.repo
        self.config = store.config
        self.marks = store.marks
        self.cwd = cwd
        self.warnings = warnings
        self.now = clock.now()
        self.person = Person(store.repo)
        self.actor: Actor = self.person
        self.names: dict[str, str] = {}  # a cache, by id
        self.git_settings: dict[str, str] | None = None  # a cache, for `targets`
        self.slow_work = SlowWork()
        self._in_batch = False

    @cached_property
    def computer(self) -> str:
        """The id of this computer."""
        return computer_id(self.store.public_key)

    @cached_property
    def content(self) -> Content:
        """The files of the caller's checkout."""
        from gitmesh.domain.core.contents import Content  # most hooks never ask

        return Content(self.repo, self.slow_work)

    @cached_property
    def _intake(self) -> Intake:
        from gitmesh.domain.core.shapes import Intake  # most hooks write nothing

        return Intake(self.db, self.home)

    @property
    def home(self) -> str:
        return self.repo.env.get("HOME", "")

    @property
    def is_writing(self) -> bool:
        return self.session.lock is not None

    @property
    def sync_hint(self) -> str:
        """The end of a hint about something that this clone does not have."""
        if self.store.remote is None:
            return ""
        return "; if another computer made it, `mesh sync` first"

    def warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)

    def new_id(self, letter: str, key: str | None, *scope: str) -> str:
        """Make an id. With an idempotency `key`, a retry by the same caller gets the same one."""
        if key is None:
            return ids.new(letter)
        return ids.derive(letter, self.actor.id, key, *scope)

    def record(
        self,
        change: kinds.Change,
        *,
        id: str | None = None,
        source: Source | None = None,
        mailbox: str | None = None,
        actor: Actor | None = None,
    ) -> str:
        """Validate, mask, sign and fold a record, and return its id.

        If a record with this `id` exists, nothing is written.
        """
        from gitmesh.records import envelope  # most hooks write nothing

        assert self.is_writing
        if id and self.session.has(id):
            return id
        actor = actor or self.actor
        if source is None:
            source = "decided" if actor.is_person else "reported"
        body = self._intake.accept(change.kind, change.body)
        for warning in self._intake.warnings:
            self.warn(warning)
        record = envelope.Record(
            id=id or ids.new(ids.RECORD),
            kind=change.kind,
            entity=change.entity,
            clock=self.session.next_clock(self.now),
            at=self.now,
            computer=self.store.key.public,
            by=actor.id,
            execution=actor.execution,
            source=source,
            tainted=actor.tainted and self._intake.has_words,
            body=body,
            seen=self.now,
        )
        line = envelope.seal(record, self.store.key)
        if len(line) > limits.RECORD:
            raise Invalid("that would make a record over the limit of 1 MiB", "give less at once")
        self.session.append(record, line, kinds.ref_of(change.kind), mailbox)
        if not self._in_batch:
            self.session.fold()
        return record.id

    @contextmanager
    def batch(self) -> Iterator[None]:
        """Fold once, at the end. Until then, queries do not see the new records."""
        was_in_batch = self._in_batch
        self._in_batch = True
        yield
        self._in_batch = was_in_batch
        if not was_in_batch:
            self.session.fold()


Step = Callable[[Tx], None]  # a write that was planned during a read, without the lock
