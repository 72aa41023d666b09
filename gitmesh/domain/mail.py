"""Sending and acknowledging. Sending returns once the message is stored: no reply comes back."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from gitmesh.domain import agents, computers, messages, outbox, tasks
from gitmesh.domain.tx import Tx, listed
from gitmesh.errors import NotFound, Refused
from gitmesh.records import ids
from gitmesh.records.envelope import Json
from gitmesh.store.index import Row
from gitmesh.text import one_line, required, several, word

if TYPE_CHECKING:
    from gitmesh.domain.bodies import Entry, MessageSent, TaskCreated


def entry(message: str, body: MessageSent) -> Entry:
    kind = "message.sent"
    return {
        "id": message,
        "kind": kind,
        "entity": message,
        "body": dict(body),
        "mailbox": body["to"],
    }


def _receipt(tx: Tx, kind: str, message: Row) -> Entry:
    receipt = ids.derive(ids.RECORD, kind, message["id"], tx.actor.id)
    return {
        "id": receipt,
        "kind": kind,
        "entity": message["id"],
        "body": {},
        "mailbox": message["mailbox"],
    }


def _post(tx: Tx, entries: list[Entry]) -> Json:
    """The first message, with every copy of it in `copies`."""
    if draft := outbox.post(tx, entries[0]["id"], entries):
        sent = outbox.held_messages(tx, draft)
    else:
        made = (e["id"] for e in entries if e["kind"] == "message.sent")
        sent = [messages.describe(tx, messages.find(tx, message)) for message in made]
    copies = [{field: copy[field] for field in ("id", "to", "to_name")} for copy in sent]
    return sent[0] | {"copies": copies}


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
    entries: list[Entry] = []
    for recipient in _recipients(tx, to):
        body: MessageSent = {"to": recipient, "body": required(text, "message")}
        if subject:
            body["subject"] = subject.strip()
        if entries:
            body["thread"] = first
        entries.append(entry(ids.derive(ids.MESSAGE, first, recipient) if entries else first, body))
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
    target, task = agents.find_agent(tx, agent), tx.new_id(ids.TASK, key, "trigger")
    home = computers.get(tx, target["computer"])
    if not target["capable"]:
        raise Refused(f"{target['name']} has been revoked", "choose another: `mesh agent list`")
    if home and home["paused"]:
        raise Refused(f"{target['name']}'s computer is paused", "choose an agent on another")
    body: TaskCreated = {"title": required(title, "title"), "reserved_for": target["id"]}
    if description:
        body["description"] = description.rstrip()
    said = f"Task {task} is reserved for you."
    notice: MessageSent = {
        "to": target["id"],
        "subject": body["title"],
        "body": said,
        "about": task,
    }
    message = ids.derive(ids.MESSAGE, task)
    created: Entry = {
        "id": task,
        "kind": "task.created",
        "entity": task,
        "body": dict(body),
        "mailbox": None,
    }
    if draft := outbox.post(tx, task, [created, entry(message, notice)]):
        held = {"id": task, "title": tx.accept(body["title"], "title"), "state": draft["state"]}
        return (
            held | tx.named(reserved_for=target["id"]) | {"message": message, "draft": draft["id"]}
        )
    return tasks.described(tx, task) | {"message": message, "state": "queued"}
