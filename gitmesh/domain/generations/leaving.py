"""What a compaction leaves behind: the old records that no longer bear on anything.

An entity goes whole or not at all. Whatever is about an unfinished task stays.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

from gitmesh.domain.claims import claims
from gitmesh.domain.core import kinds, rows
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.generations import generations
from gitmesh.domain.identity import executions
from gitmesh.domain.mail import messages
from gitmesh.domain.memory import attempts, results, runs, usage
from gitmesh.domain.memory.runs import Run
from gitmesh.domain.tasks import listing
from gitmesh.records import ids, limits
from gitmesh.store import ages, queries
from gitmesh.store.tables import R, Sql, Table, values

if TYPE_CHECKING:
    from gitmesh.domain.core.bodies import RunsTotalled, UsageTotal

_DESCRIPTIONS = (kinds.CHECKOUT_DESCRIBED, kinds.COMPUTER_DESCRIBED, kinds.PERSON_DESCRIBED)


class Leftovers:
    """The records from `before` a reading of the clock that can go."""

    def __init__(self, tx: Tx, before: int) -> None:
        self._tx = tx
        self._before = before
        self._unfinished = listing.unfinished_ids(tx)
        # By these, each agent, person and computer keeps the time when it was last seen.
        last_seen = ages.last_of_each_writer(tx.db)
        self._in_use = ages.entities_in_use(tx.db, before) | set(last_seen.values())
        self._entities = {*self._claims(), *self._runs(), *self._mail(), *self._executions()}
        self._entities |= self._evidence()
        described = [kind.name for kind in _DESCRIPTIONS]
        self._descriptions = ages.superseded(tx.db, described, before) - last_seen.keys()

    def lines(self) -> Iterator[tuple[str, bytes]]:
        """Yield each line that goes, after the noun that it is about."""
        by_letter = defaultdict(list)
        for entity in self._entities:
            by_letter[entity[0]].append(entity)
        for letter, entities in sorted(by_letter.items()):
            for line in queries.stored_lines(self._tx.db, ages.about(entities)):
                yield kinds.NOUN_BY_LETTER[letter].name, line
        is_superseded = ages.with_ids(self._descriptions) & queries.COUNTS
        for kind in _DESCRIPTIONS:
            where = is_superseded & queries.of_kind(kind.name)
            for line in queries.stored_lines(self._tx.db, where):
                yield "description", line

    def _unused(self, table: Table[R], where: Sql) -> set[str]:
        return rows.selected(self._tx, table.ids_where(where)) - self._in_use

    def _of_unfinished_tasks(self, table: Table[R]) -> set[str]:
        task_ids = values("unfinished", self._unfinished)
        return rows.selected(self._tx, rows.ids_on_tasks(table, task_ids))

    def _spent(self, table: Table[R], where: Sql) -> set[str]:
        """Return the unused rows that meet a condition, but for those of unfinished tasks."""
        return self._unused(table, where) - self._of_unfinished_tasks(table)

    def _claims(self) -> set[str]:
        return self._spent(claims.TABLE, claims.ended_by(self._tx.now))

    def _runs(self) -> set[str]:
        """Return the runs that can go. A launch's run stays."""
        return self._spent(runs.TABLE, runs.ORDINARY)

    def totals(self) -> Iterator[bytes]:
        """Yield new lines, which keep the usage of each task and each agent as it is."""
        groups = defaultdict(list)
        for run in runs.with_usage(self._tx):
            if run.id in self._entities:
                groups[run.by, run.task].append(run)
        totals = [_total(group) for group in groups.values()]
        for start in range(0, len(totals), limits.TOTALS):
            body: RunsTotalled = {"totals": totals[start : start + limits.TOTALS]}
            yield generations.sealed(self._tx, kinds.RUNS_TOTALLED.of(ids.new(ids.RUN), body))

    def _evidence(self) -> set[str]:
        """Return the attempts and results that can go.

        A command's last pass stays: it resolves the failures before it.
        """
        spent = self._spent(attempts.TABLE, attempts.SETTLED)
        spent |= self._spent(results.TABLE, results.SUPERSEDED)
        showing_flakiness = self._unused(results.TABLE, attempts.has_failed_sql("results"))
        return spent - showing_flakiness

    def _mail(self) -> list[str]:
        """Return the messages that can go.

        A thread goes once all of it is acknowledged. A notice of a task or handoff stays.
        """
        spent = self._unused(messages.TABLE, messages.SETTLED)
        return _whole_groups(messages.threads(self._tx), spent)

    def _executions(self) -> list[str]:
        """Return the executions that can go.

        A conversation goes whole. A tainted one stays, since it can be resumed.
        """
        unfinished = set(self._unfinished)
        unfinished |= self._of_unfinished_tasks(claims.TABLE)
        unfinished |= self._of_unfinished_tasks(runs.TABLE)
        spent = self._unused(executions.TABLE, executions.SUPERSEDED)
        spent -= ages.executions_at_work(self._tx.db, self._before, unfinished)
        return _whole_groups(executions.conversations(self._tx), spent)


def _total(group: list[Run]) -> UsageTotal:
    last = max(group, key=lambda run: run.at)
    used = usage.total(map(usage.of_run, group))
    return {"by": last.by, "task": last.task, "at": last.at, "usage": usage.to_store(used)}


def _whole_groups(group_of: dict[str, str], spent: set[str]) -> list[str]:
    """Return those of `spent` whose whole group is."""
    staying = {group for member, group in group_of.items() if member not in spent}
    return [member for member in spent if group_of[member] not in staying]
