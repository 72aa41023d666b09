"""What may start a turn in an idle conversation. A turn costs money, so by default little does."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gitmesh import files
from gitmesh.domain.core import actors, kinds
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.identity import activity, computers, executions, taint
from gitmesh.domain.mail import messages
from gitmesh.domain.tasks import comments, tasks
from gitmesh.records.envelope import AnyRecord
from gitmesh.store import background, mark_keys, queries
from gitmesh.store.trust import computer_id

if TYPE_CHECKING:
    from gitmesh.json_types.mail import Reach

MOST_IN_A_ROW = 5  # wakes that no person caused, so that two agents cannot go on for ever


def causes(tx: Tx) -> list[AnyRecord]:
    """Return the records for which the caller's conversation should be woken, and has not been."""
    execution = tx.actor.execution
    assert execution
    mail = [_sending(tx, message.id) for message in messages.undelivered(tx, limit=0).rows]
    found = []
    for record in filter(None, [*mail, *_untold_orders(tx)]):
        is_new = not tx.marks.get(mark_keys.woken_for(tx.actor.id, record.id))
        if is_new and _may_wake(tx, execution, record):
            found.append(record)
    return found


def _sending(tx: Tx, message: str) -> AnyRecord | None:
    return kinds.MESSAGE_SENT.first(queries.records_of(tx.db, message))


def _untold_orders(tx: Tx) -> list[AnyRecord]:
    """Return the reviews' changes, and the answers, that no hook has given the caller yet."""
    found: list[AnyRecord] = []
    for task in tasks.mine(tx):
        if task.status != "active":
            continue
        orders = [comments.get(tx, task.id, task.changes), comments.last_answer(tx, task.id)]
        untold = {each.id for each in orders if each and not comments.was_briefed(tx, each)}
        if untold:
            written = kinds.TASK_COMMENTED.among(queries.records_of(tx.db, task.id))
            found += [record for record in written if record.id in untold]
    return found


def note_wake(tx: Tx, woken_for: list[AnyRecord]) -> None:
    """Note that the caller is being woken. Nothing wakes it twice, even if this wake fails."""
    assert tx.actor.execution
    tx.marks.set_all({mark_keys.woken_for(tx.actor.id, each.id): True for each in woken_for})
    in_a_row = mark_keys.wakes_in_a_row(tx.actor.execution)
    if any(_is_persons(tx, each) for each in woken_for):
        tx.marks.take(in_a_row)
    else:
        tx.marks.add(in_a_row)


def _may_wake(tx: Tx, execution: str, record: AnyRecord) -> bool:
    here = computers.get(tx, tx.computer)
    if tx.config.mail_wake == "off" or (here and here.paused) or taint.is_from_tainted(tx, record):
        return False
    if _is_persons(tx, record):
        return True
    in_a_row = tx.marks.get(mark_keys.wakes_in_a_row(execution)) or 0
    return tx.config.mail_wake == "all" and in_a_row < MOST_IN_A_ROW


def _is_persons(tx: Tx, record: AnyRecord) -> bool:
    """Say whether a person decided on a record, on this computer or a listed one."""
    computer = computer_id(record.computer)
    if not computers.is_listed(tx, computer):
        return False
    if kinds.MESSAGE_SENT.matches(record) and "about" in record.body:
        offer = kinds.HANDOFF_OFFERED.first(queries.records_of(tx.db, record.body["about"]))
        if offer and offer.by == record.by:
            record = offer  # the mesh words the notice, but the offer is its sender's
    return record.source == "decided" and actors.is_person(record.by)


def reach(tx: Tx, message_id: str) -> Reach | None:
    """Say how a message that has just been sent gets to its reader, or None if that is unknown."""
    message = messages.get(tx, message_id)
    record = _sending(tx, message_id)
    if message is None or record is None or message.state != "queued":
        return None
    task = tasks.get(tx, message.mailbox)
    execution = executions.latest(tx, task.owner if task else message.mailbox)
    now = activity.of(tx, execution) if execution else None
    if execution is None or now is None:
        return None
    if now.state == "gone":
        return "gone"
    if now.state in ("working", "asking"):
        return "next_step"
    has_waiter = files.is_locked(background.waiter_lock(tx.repo, execution.id))
    if now.state == "idle" and has_waiter and _may_wake(tx, execution.id, record):
        return "woken"
    if tx.marks.get(mark_keys.activity(execution.id)) is None:
        return None  # the settings of another clone decide
    return "next_prompt"
