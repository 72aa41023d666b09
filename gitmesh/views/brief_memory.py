"""The sections of a brief about decisions, and about what did not work."""

from __future__ import annotations

from gitmesh.domain.claims import claims
from gitmesh.domain.core import kinds, places
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.memory import attempts, decisions
from gitmesh.domain.memory.attempts import Attempt
from gitmesh.domain.memory.decisions import Decision
from gitmesh.store.tables import Sql, values
from gitmesh.views import lines
from gitmesh.views.reader import MOST, Reader
from gitmesh.views.sections import Item, Section

_SHARE = 4
_FILES = 100  # of the reader's that are looked up
_LIKELY_SHOWN = 10  # attempts


def decision_item(tx: Tx, decision: Decision) -> Item:
    return Item(line=lambda: lines.decision(decisions.describe(tx, decision)), id=decision.id)


def attempt_item(tx: Tx, attempt: Attempt) -> Item:
    return Item(line=lambda: lines.attempt(attempts.describe(tx, attempt)), id=attempt.id)


def decisions_and_attempts(reader: Reader) -> list[Section]:
    """Return a brief's sections of decisions and of attempts.

    In each section, what bears on the reader's tasks and files leads. The newest follow.
    """
    if reader.since is not None:
        nouns = {kinds.noun_of(entity) for entity in reader.arrived}
        if nouns.isdisjoint(("decision", "attempt")):
            return []
    task_ids = values("tasks", [task.id for task in reader.tasks])
    touching = places.touching(reader.tx.db, _files_in_hand(reader)[:_FILES])
    return [_decisions(reader, task_ids, touching), _attempts(reader, task_ids, touching)]


def _files_in_hand(reader: Reader) -> list[str]:
    tx = reader.tx
    names = [claim.path for claim in claims.of_agent(tx, tx.actor.id) if not claim.is_pattern]
    if reader.since is None and places.exist(tx.db):
        names += claims.claimable(tx, tx.content.status.changed)
    return names


def _decisions(reader: Reader, task_ids: Sql, touching: Sql) -> Section:
    tx = reader.tx
    relevant = decisions.relevant_ids(task_ids, touching)
    first = decisions.active_among(tx, relevant, MOST, reader.only_new)
    rest = decisions.active_except(tx, relevant, MOST, reader.only_new)
    items = [decision_item(tx, decision) for decision in first.rows + rest.rows]
    return Section(title="Decisions", share=_SHARE, items=items, total=first.total + rest.total)


def _attempts(reader: Reader, task_ids: Sql, touching: Sql) -> Section:
    tx = reader.tx
    relevant = attempts.relevant_ids(task_ids, touching)
    first = attempts.dead_ends_among(tx, relevant, MOST, reader.only_new)
    rest = attempts.shared_except(tx, relevant, MOST, reader.only_new)
    found = first.rows + rest.rows
    attempts.expect(tx, found[:_LIKELY_SHOWN])
    items = [attempt_item(tx, attempt) for attempt in found]
    return Section(title="Did not work", share=_SHARE, items=items, total=first.total + rest.total)
