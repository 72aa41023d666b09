"""Sending and acknowledging. Sending returns once the message is stored: no reply comes back."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

from gitmesh.domain import agents, messages, outbox, tasks
from gitmesh.domain.tx import Tx, listed
from gitmesh.errors import NotFound, Refused
from gitmesh.records import ids
from gitmesh.records.envelope import Json
from gitmesh.store.index import Row
from gitmesh.text import one_line, required, several, word

if TYPE_CHECKING:
    from gitmesh.domain.bodies import Entry, MessageSent, TaskCreated


def entry(message: str, body: MessageSent) -> Entry:
    return outbox.entry("message.sent", message, body, body["to"])


def _receipt(tx: Tx, kind: str, message: Row) -> Entry:
    receipt = ids.derive(ids.RECORD, kind, message["id"], tx.actor.id)
    return {
        "id": receipt,
        "kind": kind,
        "entity": message["id"],
        "body": {},
        "mailbox": message["mailbox"],
    }


def _outcome(tx: Tx, first: str) -> Json | None:
    """A message that was sent or held, with every copy of it in `copies`."""
    if draft := outbox.unsent(tx, first):
        sent = outbox.held_messages(tx, draft)
    else:
        sql = "SELECT * FROM messages WHERE id = ?1 OR thread = ?1 ORDER BY clock"
        rows = tx.db.all(sql, [first])
        rows = [row for row in rows if row["id"] in (first, _copy_id(first, row["mailbox"]))]
        sent = [messages.describe(tx, row) for row in rows]
    return messages.with_copies(sent) if sent else None


def _copy_id(first: str, recipient: str) -> str:
    return ids.derive(ids.MESSAGE, first, recipient)


def _post(tx: Tx, entries: list[Entry]) -> Json:
    outbox.post(tx, entries[0]["id"], entries)
    _warn_if_unread(tx, entries[0]["body"]["to"])
    sent = _outcome(tx, entries[0]["id"])
    assert sent is not None
    return sent


def _warn_if_unread(tx: Tx, to: str) -> None:
    task, agent = tasks.get(tx, to), agents.get(tx, to)
    if task and task["owner"] is None:
        tx.warn(f"task {to} is {task['status']} and has no owner; whoever starts it gets this")
    elif agent and not agent["capable"]:
        tx.warn(f"{agent['name']} has been revoked, and cannot read this until it is granted")


def _recipients(tx: Tx, to: str) -> list[str]:
    groups = {"@people": "kind = 'person'", "@all": "capable"}
    if where := groups.get(to.strip().lower()):
        sql = f"SELECT id FROM actors WHERE {where} AND id != ? ORDER BY id"
        if found := tx.db.column(sql, [tx.actor.id]):
            return found
        raise NotFound(f"{to} is nobody but you", "`mesh agent list` shows who is here")
    try:
        return [agents.find(tx, to)["id"]]
    except NotFound as nobody:
        imported = tx.db.one("SELECT 1 FROM tasks WHERE external_id = ?", [one_line(to)])
        if imported or to.strip().lower().startswith(f"{ids.TASK}-"):
            return [tasks.find(tx, to)["id"]]
        raise nobody from None


def send(tx: Tx, to: str, text: str, *, subject: str | None = None, key: str | None = None) -> Json:
    """Send to an agent, a person, a task, `@people` or `@all`."""
    first = tx.new_id(ids.MESSAGE, key)
    if earlier := _outcome(tx, first):
        return earlier
    entries: list[Entry] = []
    for recipient in _recipients(tx, to):
        body: MessageSent = {"to": recipient, "body": required(text, "message")}
        if subject and subject.strip():
            body["subject"] = subject.strip()
        if entries:
            body["thread"] = first
        entries.append(entry(_copy_id(first, recipient) if entries else first, body))
    return _post(tx, entries)


def reply(tx: Tx, message: str, text: str, *, key: str | None = None) -> Json:
    """Answer a message, which also acknowledges it."""
    asked = messages.find(tx, message)
    to = asked["mailbox"] if asked["by"] == tx.actor.id else asked["by"]
    body: MessageSent = {"to": to, "body": required(text, "reply"), "thread": asked["thread"]}
    # Copying a tainted subject would pass it on as the replier's own words.
    if asked["subject"] and not asked["tainted"]:
        body["subject"] = asked["subject"]
    entries = [entry(tx.new_id(ids.MESSAGE, key, asked["id"]), body)]
    if asked["mailbox"] in messages.mailboxes(tx):
        entries.append(_receipt(tx, "message.acknowledged", asked))
    return _post(tx, entries)


def _mark(tx: Tx, kind: str, message: Row, source: str | None = None) -> None:
    receipt = _receipt(tx, kind, message)["id"]
    tx.record(kind, message["id"], {}, id=receipt, mailbox=message["mailbox"], source=source)


def acknowledge(tx: Tx, message_ids: Sequence[str]) -> Json:
    """Say that messages have been dealt with, which takes them out of the inbox."""
    rows = [messages.find(tx, typed) for typed in several(message_ids)]
    for row in rows:
        if row["mailbox"] not in messages.mailboxes(tx):
            to = word(tx.name(row["mailbox"]) or "")
            raise Refused(f"message {row['id']} is to {to}", "only its recipient acknowledges it")
        _mark(tx, "message.acknowledged", row)
    items = [messages.describe(tx, row) | {"state": "acknowledged"} for row in rows]
    return (items[0] if items else {}) | listed(items)


def mark_offered(tx: Tx, offered: Sequence[str]) -> None:
    """Only a hook does this, once it has put the messages before the agent."""
    for message in offered:
        _mark(tx, "message.offered", messages.find(tx, message), "observed")


def sent(tx: Tx, *, limit: int = 50) -> Json:
    """The caller's messages, newest first, each with its state. Held ones come first."""
    unsent = "SELECT * FROM drafts WHERE by = ? AND state != 'released' ORDER BY state, clock DESC"
    drafts = [m for row in tx.db.all(unsent, [tx.actor.id]) for m in outbox.held_messages(tx, row)]
    rows = "messages WHERE by = :me"
    found = tx.listing(rows, {"me": tx.actor.id}, "clock DESC", limit, messages.describe)
    items = sorted(drafts + found["items"], key=lambda m: m["created_at"], reverse=True)
    items.sort(key=lambda message: message["state"] != "held")
    return listed(items, limit) | {"total": found["total"] + len(drafts)}


def trigger(
    tx: Tx, agent: str, title: str, *, description: str | None = None, key: str | None = None
) -> Json:
    """Create a task that is reserved for an agent, and mail it. It returns at once."""
    task = tx.new_id(ids.TASK, key, "trigger")
    if draft := outbox.unsent(tx, task):
        return _held_trigger(tx, draft)
    if made := tx.db.one("SELECT line FROM records WHERE id = ?", [task]):
        body = json.loads(made["line"])["body"]  # a retry may still have the mail to write
    else:
        body = _reservation(tx, agents.find_agent(tx, agent), title, description)
    to, said = body["reserved_for"], f"Task {task} is reserved for you."
    message = ids.derive(ids.MESSAGE, task)
    notice = entry(message, {"to": to, "subject": body["title"], "body": said, "about": task})
    if draft := outbox.post(tx, task, [outbox.entry("task.created", task, body), notice]):
        return _held_trigger(tx, draft)
    return tasks.described(tx, task) | _delivery(messages.describe(tx, messages.find(tx, message)))


def _reservation(tx: Tx, target: Row, title: str, description: str | None) -> TaskCreated:
    outbox.require_available(tx, target)
    body: TaskCreated = {"title": required(title, "title"), "reserved_for": target["id"]}
    if description:
        body["description"] = description.rstrip()
    return body


def _delivery(notice: Json) -> Json:
    return {"message": notice["id"], **{f: notice[f] for f in ("state", "recipient_last_seen")}}


def _held_trigger(tx: Tx, draft: Row) -> Json:
    notice = outbox.held_messages(tx, draft)[0]
    task = {"id": notice["about"], "title": notice["subject"], "draft": draft["id"]}
    return task | tx.named(reserved_for=notice["to"]) | _delivery(notice)
