"""The outbox: sending through it, and a person's release or rejection of what waits there."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from typing import TYPE_CHECKING

from gitmesh.domain.core import kinds, rows
from gitmesh.domain.core.actors import Actor
from gitmesh.domain.core.kinds import Change
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.identity import agents, checkouts, executions, taint
from gitmesh.domain.mail import drafts, messages
from gitmesh.domain.mail.drafts import Draft
from gitmesh.errors import Conflict, Invalid, Refused
from gitmesh.git import refs
from gitmesh.records import limits
from gitmesh.records.envelope import Source
from gitmesh.store import layout
from gitmesh.text import several, word

if TYPE_CHECKING:
    from gitmesh.domain.core.bodies import DraftHeld, Entry
    from gitmesh.json_types.common import Listing
    from gitmesh.json_types.mail import DraftJson


def post(tx: Tx, subject: str, entries: list[Entry]) -> Draft | None:
    """Write the records of a message, trigger or handoff, or put them in a draft and return it.

    `subject` is the id that the sender is given. Every path by which an agent reaches another
    comes through here.
    """
    if draft := drafts.unsent(tx, subject):
        return draft
    if not taint.must_use_outbox(tx) or tx.session.has(subject):
        _write(tx, entries, tx.actor)
        return None
    draft_id = drafts.id_for(subject)
    body: DraftHeld = {"checkout": checkouts.introduce(tx), "entries": entries}
    tx.record(kinds.DRAFT_ADDED.of(draft_id, body), id=draft_id)
    return drafts.unsent(tx, subject)


def _write(tx: Tx, entries: list[Entry], sender: Actor) -> None:
    with tx.batch():
        for entry in entries:
            writer = sender
            if entry["kind"] == kinds.MESSAGE_SENT.name:
                if not tx.session.has(entry["id"]):
                    _require_room(tx, sender, entry["body"]["to"])
                if _is_worded_by_mesh(entry):
                    writer = copy(sender)
                    writer.tainted = False
            change = Change(kind=entry["kind"], entity=entry["entity"], body=entry["body"])
            source: Source | None = "observed" if _is_made_by_mesh(entry, entries) else None
            tx.record(change, id=entry["id"], mailbox=entry["mailbox"], actor=writer, source=source)


def _is_made_by_mesh(entry: Entry, entries: list[Entry]) -> bool:
    """Say whether the mesh worded a record: a notice, or the task that is made for an offer."""
    if entry["kind"] == kinds.MESSAGE_SENT.name:
        return _is_worded_by_mesh(entry)
    is_with_offer = any(each["kind"] == kinds.HANDOFF_OFFERED.name for each in entries)
    return entry["kind"] == kinds.TASK_CREATED.name and is_with_offer


def _is_worded_by_mesh(message: Entry) -> bool:
    """Say whether a message is a notice with no subject, which has nobody's words and no taint."""
    body = message["body"]
    return body.get("about") is not None and body.get("subject") is None


def _require_room(tx: Tx, sender: Actor, mailbox: str) -> None:
    if messages.count_unacknowledged(tx, mailbox, sender.id) >= limits.UNACKNOWLEDGED:
        raise Invalid(
            f"{agents.word(tx, mailbox)} has {limits.UNACKNOWLEDGED:,} unacknowledged"
            f" messages from {word(sender.name)}, which is the limit",
            "wait until some are acknowledged",
        )


def list_drafts(tx: Tx, limit: int) -> Listing[DraftJson]:
    return rows.listing(tx, drafts.pending(tx, limit), drafts.describe)


def release(tx: Tx, typed: Sequence[str]) -> Listing[DraftJson]:
    """Send drafts, in their agents' names and with the taint that they were written under."""
    released: list[DraftJson] = []
    for draft in _find_pending(tx, typed):
        sender = _sender(tx, draft)
        for task in draft.bodies(kinds.TASK_CREATED).values():
            if target := agents.get(tx, task.get("reserved_for")):
                agents.require_available(tx, target)
        _write(tx, draft.entries, sender)
        tx.record(kinds.DRAFT_RELEASED.of(draft.id, {}))
        released.append({**drafts.describe(tx, draft), "state": "queued"})
    return rows.listed(released)


def _sender(tx: Tx, draft: Draft) -> Actor:
    agent = agents.get(tx, draft.by)
    if agent is None or not agent.capable or agent.computer != tx.computer:
        name = agents.name_of(tx, draft.by)
        raise Refused(f"{name} may no longer send", "`mesh outbox reject` drops it")
    sender = executions.as_actor(agent.id, agent.name, executions.get(tx, draft.execution))
    sender.tainted = draft.tainted
    return sender


def reject(tx: Tx, typed: Sequence[str]) -> Listing[DraftJson]:
    """Decide that drafts will never be sent."""
    rejected: list[DraftJson] = []
    for draft in _find_pending(tx, typed):
        tx.record(kinds.DRAFT_REJECTED.of(draft.id, {}))
        for handoff in draft.bodies(kinds.HANDOFF_OFFERED):
            _delete_snapshot(tx, layout.SNAPSHOTS + handoff)
        rejected.append({**drafts.describe(tx, draft), "state": "rejected"})
    return rows.listed(rejected)


def _delete_snapshot(tx: Tx, ref: str) -> None:
    if commit := refs.under(tx.repo, layout.SNAPSHOTS).get(ref):
        refs.delete(tx.repo, ref, expected=commit)


def _find_pending(tx: Tx, typed: Sequence[str]) -> list[Draft]:
    found = {}
    for each in several(typed):
        draft = drafts.find(tx, each)
        if draft.state != "held":
            raise Conflict(f"{draft.id} was {draft.state} already", "see `mesh outbox list`")
        found[draft.id] = draft
    return list(found.values())
