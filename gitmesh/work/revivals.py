"""Whether it was a trusted person who reopened a task, or gave one that was for people to agents.

A task that was closed, or was for people, still has the person's words. Without this, whoever can
push could have them carried out.
"""

from __future__ import annotations

from gitmesh.domain.core import actors, kinds
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.identity import agents, computers
from gitmesh.domain.tasks import dependencies, tasks
from gitmesh.domain.tasks.tasks import Task
from gitmesh.records.envelope import AnyRecord
from gitmesh.store import queries
from gitmesh.store.trust import computer_id
from gitmesh.work import vouching


def why_not_trusted(tx: Tx, task: Task) -> str | None:
    """Say who reopened a task or gave it to agents, unless a trusted person did or accepts it."""
    records = queries.records_of(tx.db, task.id)
    acceptances = kinds.TASK_ACCEPTED.among(records)
    trusted = [each for each in acceptances if vouching.is_by_listed_person(tx, each)]
    accepted = max((each.clock for each in trusted), default=0)
    revivals: list[tuple[str, AnyRecord]] = []
    reopening = _last_undoing_of_close(records)
    if reopening and not task.parts:  # an epic reopens with its parts
        revivals.append(("reopened", reopening))
    for each in dependencies.lineage(tx.db, task.id):
        if record := _last_opening_to_agents(tx, each):
            revivals.append(("given to agents", record))
    for what, record in revivals:
        if record.clock > accepted and not vouching.is_by_listed_person(tx, record):
            return f"it was {what} {_origin(tx, record)}; {vouching.how_to_accept(task)}"
    return None


def _last_undoing_of_close(records: list[AnyRecord]) -> AnyRecord | None:
    """Return the last reopening that undid a close. A review's changes undo only a submission."""
    closes = {close.id for close in kinds.TASK_CLOSED.among(records)}
    found = None
    for reopening in kinds.TASK_REOPENED.among(records):
        if closes.intersection(reopening.body["closes"]):
            found = reopening
    return found


def _last_opening_to_agents(tx: Tx, task: str) -> AnyRecord | None:
    """Return the last update that took away `for people`, or a parent that is for people."""
    records = queries.records_of(tx.db, task)
    found = None
    parents = [each.body.get("parent") for each in kinds.TASK_CREATED.among(records)]
    for update in kinds.TASK_UPDATED.among(records):
        if update.body.get("for_people") is False:
            found = update
        if "parent" in update.body:
            left = tasks.get(tx, parents[-1]) if parents else None
            if left and left.kept_from_agents:
                found = update
            parents.append(update.body["parent"])
    return found


def _origin(tx: Tx, record: AnyRecord) -> str:
    if actors.is_agent(record.by):
        return f"by agent {agents.word(tx, record.by)}"
    return f"on {computers.unlisted_in_words(tx, computer_id(record.computer))}"
