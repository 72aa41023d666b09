"""The reader of a brief, and what it knows already."""

from __future__ import annotations

from functools import cached_property

from gitmesh.domain.core import kinds, rows
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.memory import attempts
from gitmesh.domain.tasks import tasks
from gitmesh.store import queries
from gitmesh.store.mark_keys import Key
from gitmesh.store.tables import ALWAYS, Sql

MOST = 60  # items of one section: more could never fit


class Reader:
    """`since` leaves out what had arrived by then. A hook also leaves out what it has told."""

    def __init__(self, tx: Tx, since: int | None, *, in_hook: bool) -> None:
        self.tx = tx
        self.since = since
        self.is_notice = in_hook and since is not None  # a hook says only what is new
        self.tasks = tasks.mine(tx)

    @cached_property
    def arrived(self) -> set[str]:
        """The entities that have new records, and the attempts that have come into view."""
        assert self.since is not None
        found = set()
        opened = []
        for arrival in queries.arrivals(self.tx.db, self.since):
            if not (self.is_notice and arrival.by == self.tx.actor.id):
                found.add(arrival.entity)
            if self._opens_attempts(arrival):
                opened.append(arrival.entity)
        if opened:
            found.update(attempts.ids_of_others_on(self.tx, opened))
        return found

    def _opens_attempts(self, arrival: queries.Arrival) -> bool:
        """Say whether a record lets the reader see the attempts on its task."""
        if arrival.kind not in (kinds.TASK_STARTED.name, kinds.TASK_CLOSED.name):
            return False
        task = tasks.get(self.tx, arrival.entity)
        if task is None:
            return False
        if arrival.kind == kinds.TASK_STARTED.name:
            return task.owner == self.tx.actor.id
        return task.shared

    def is_new(self, entity: str) -> bool:
        return self.since is None or entity in self.arrived

    @cached_property
    def only_new(self) -> Sql:
        """`is_new`, as a condition on `id`."""
        if self.since is None:
            return ALWAYS
        return rows.with_ids(self.arrived)

    def is_untold(self, told: Key[bool]) -> bool:
        return not (self.is_notice and self.tx.marks.get(told))

    def should_hear(self, told: Key[bool], entity: str) -> bool:
        """Say whether to show something once: a hook goes by its mark, a command by its cursor."""
        if self.is_notice:
            return self.is_untold(told)
        return self.is_new(entity)
