"""The records themselves: `log` and `export`."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from gitmesh import text
from gitmesh.domain.claims import claims
from gitmesh.domain.core import kinds, rows
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.handoffs import handoffs
from gitmesh.domain.identity import agents, computers, taint
from gitmesh.domain.mail import messages
from gitmesh.domain.memory import attempts, decisions, results, runs
from gitmesh.domain.tasks import tasks
from gitmesh.records import clock
from gitmesh.store import queries
from gitmesh.store.queries import IndexedLine
from gitmesh.store.tables import Sql, values
from gitmesh.store.trust import computer_id
from gitmesh.views import cursors, visibility

if TYPE_CHECKING:
    from gitmesh.json_types.common import Listing
    from gitmesh.json_types.views import Exported, LogJson, RecordJson

# What hooks and commands record of their own accord, to keep track of who is where.
_BOOKKEEPING = (
    *(kinds.COMPUTER_DESCRIBED, kinds.CHECKOUT_DESCRIBED, kinds.PERSON_DESCRIBED),
    *(kinds.EXECUTION_STARTED, kinds.EXECUTION_CONTINUED, kinds.EXECUTION_ENDED),
    *(kinds.CLAIM_MADE, kinds.CLAIM_RELEASED, kinds.CLAIM_MOVED),
    *(kinds.MESSAGE_DELIVERED, kinds.MESSAGE_ACKNOWLEDGED, kinds.HANDOFF_CHECKED),
)


def _visible(tx: Tx) -> Sql:
    """Return the condition for the records that count, and that the caller may see."""
    if tx.actor.is_person:
        return queries.COUNTS
    return queries.COUNTS & visibility.of_entity(tx)


def describe(tx: Tx, line: IndexedLine) -> RecordJson:
    record = line.record_as_signed()
    return {
        "id": record.id,
        "kind": record.kind,
        "entity": record.entity,
        "execution": record.execution,
        "source": record.source,
        "tainted": record.tainted,
        "body": dict(record.body),
        "by": record.by,
        "by_name": agents.name_of(tx, record.by),
        **computers.named(tx, computer_id(record.computer)),
        "at": clock.rfc3339(record.at),
    }


def get(tx: Tx, record_id: str) -> RecordJson | None:
    found = queries.page(tx.db, queries.with_id(record_id) & _visible(tx), "clock", limit=1)
    return describe(tx, found.rows[0]) if found.rows else None


def unpublished(tx: Tx) -> Listing[RecordJson]:
    page = queries.page(tx.db, queries.UNPUBLISHED & _visible(tx), "clock", limit=0)
    return rows.listing(tx, page, describe)


def log(
    tx: Tx, *, task: str | None, kind: str | None, since: str | None, bookkeeping: bool, limit: int
) -> LogJson:
    place = cursors.read(tx, since)
    where = _visible(tx)
    if kind:
        where &= queries.of_kind_or_group(text.one_line(kind).lower())
    elif not bookkeeping:
        where &= queries.not_of_kinds([each.name for each in _BOOKKEEPING])
    if task:
        where &= queries.about(_about(tasks.find(tx, task).id))

    cursor = cursors.current(tx)
    if place.moment is not None:
        page = queries.page(tx.db, where & queries.since(place.moment), "clock DESC", limit)
    elif place.seq is None:
        page = queries.page(tx.db, where, "clock DESC", limit)
    else:
        page = queries.page(tx.db, where & queries.arrived_after(place.seq), "seq", limit)
        if len(page.rows) < page.total:
            cursor = cursors.after(tx, page.rows[-1].seq)
    return {
        **rows.listing(tx, page, describe),
        "cursor": cursor,
        "reset": place.fault is not None,
        "reason": place.fault,
    }


def _about(task: str) -> Sql:
    """Return a query for the ids of a task, and of all that is about it."""
    task_ids = values("of_tasks", [task])
    found = tasks.TABLE.ids_where(rows.with_ids([task])) | messages.ids_sent_to_task(task)
    for concept in (claims, decisions, attempts, results, runs, handoffs):
        found |= rows.ids_on_tasks(concept.TABLE, task_ids)
    return found


def export(tx: Tx, write: Callable[[str], object]) -> Exported:
    total = 0
    tainted = False
    for line in queries.lines(tx.db, queries.NOT_DRAFTS):
        write(line)
        total += 1
        tainted = tainted or taint.is_flagged(line)
    return {"total": total, "tainted": tainted}
