"""A trigger is a task that is reserved for an agent, with a message that tells it so."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gitmesh.domain.core import kinds
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.identity import agents
from gitmesh.domain.mail import draft_ops, drafts, message_ops, messages, waking
from gitmesh.domain.mail.drafts import Draft
from gitmesh.domain.tasks import task_json
from gitmesh.records import ids
from gitmesh.store import queries
from gitmesh.text import required

if TYPE_CHECKING:
    from gitmesh.domain.core.bodies import MessageSent, TaskCreated
    from gitmesh.json_types.mail import DraftedTrigger, SentTrigger


def trigger(
    tx: Tx, agent: str, title: str, *, description: str | None, key: str | None
) -> SentTrigger | DraftedTrigger:
    task = tx.new_id(ids.TASK, key, "trigger")
    if draft := drafts.unsent(tx, task):
        return _describe_draft(tx, task, draft)
    created = queries.record(tx.db, task)
    if created and kinds.TASK_CREATED.matches(created):
        body = created.body  # a retry may still have the mail to write
    else:
        body = _reservation(tx, agent, title, description)
    notice: MessageSent = {
        "to": body["reserved_for"],
        "subject": body["title"],
        "body": f"Task {task} is reserved for you.",
        "about": task,
    }
    entries = [
        drafts.entry(kinds.TASK_CREATED.of(task, body)),
        message_ops.entry(_notice_id(task), notice),
    ]
    if draft := draft_ops.post(tx, task, entries):
        return _describe_draft(tx, task, draft)
    return _describe_sent(tx, task)


def _notice_id(task: str) -> str:
    return ids.derive(ids.MESSAGE, task)


def _reservation(tx: Tx, typed: str, title: str, description: str | None) -> TaskCreated:
    agent = agents.find_agent(tx, typed)
    agents.require_available(tx, agent)
    body: TaskCreated = {"title": required(title, "title"), "reserved_for": agent.id}
    if description:
        body["description"] = description.rstrip()
    return body


def _describe_sent(tx: Tx, task: str) -> SentTrigger:
    notice = messages.find(tx, _notice_id(task))
    assert notice.state in ("queued", "offered", "acknowledged")
    return {
        **task_json.describe_now(tx, task),
        "message": notice.id,
        "state": notice.state,
        "recipient_last_seen": messages.reader_last_seen(tx, notice.mailbox),
        "reach": waking.reach(tx, notice.id),
    }


def _describe_draft(tx: Tx, task: str, draft: Draft) -> DraftedTrigger:
    body = draft.bodies(kinds.TASK_CREATED)[task]
    return {
        "id": task,
        "title": body["title"],
        "draft": draft.id,
        "reserved_for": body["reserved_for"],
        "reserved_for_name": agents.name_of(tx, body["reserved_for"]),
        "message": _notice_id(task),
        "state": draft.unsent_state,
        "recipient_last_seen": agents.last_seen_at(tx, body["reserved_for"]),
        "reach": None,
    }
