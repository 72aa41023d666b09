"""Messages and their receipts, folded and queried. Reading changes nothing."""

from __future__ import annotations

import json

from gitmesh.domain import agents, tasks, texts
from gitmesh.domain.tx import STAMP, Tx, origin, stamp
from gitmesh.records import clock, ids, limits
from gitmesh.records.envelope import Json, Record
from gitmesh.store.catalog import Concept
from gitmesh.store.index import Db, Row

UNACKNOWLEDGED = "state != 'acknowledged'"
IN_MAILBOXES = "mailbox IN (SELECT value FROM json_each(:mailboxes))"


def _fold(db: Db, message: str, records: list[Record]) -> None:
    pairs = db.all("DELETE FROM messages WHERE id = ? RETURNING mailbox, by", [message])
    db.executemany("INSERT OR IGNORE INTO busy_mailboxes VALUES (?, ?)", pairs)
    sent = next((record for record in records if record.kind == "message.sent"), None)
    if sent is None:
        texts.put(db, message)
        return
    body, to = sent.body, sent.body["to"]
    # Mail to a task is answered by whoever has the task at the time.
    receipts = [record for record in records if record.by == to or to[0] == ids.TASK]
    offered = sorted({record.by for record in receipts if record.kind == "message.offered"})
    acknowledged = any(record.kind == "message.acknowledged" for record in receipts)
    row = {"subject": body.get("subject"), "body": body["body"], "about": body.get("about")}
    row |= {"state": "acknowledged" if acknowledged else "offered" if offered else "queued"}
    row |= {"mailbox": to, "thread": body.get("thread", message), "offered": offered}
    db.insert("messages", id=message, excess=False, **row, **stamp(sent))
    db.execute("INSERT OR IGNORE INTO busy_mailboxes VALUES (?, ?)", (to, sent.by))
    texts.put(db, message, (message, "message", sent.tainted, row["subject"] or "", row["body"]))


def _settle(db: Db) -> None:
    """What one sender has waiting past the limit stays out of the inbox until there is room."""
    waiting = f"mailbox = ?1 AND by = ?2 AND {UNACKNOWLEDGED}"
    past = f"SELECT id FROM messages WHERE {waiting} ORDER BY clock, id LIMIT -1 OFFSET ?3"
    for mailbox, sender in db.all("DELETE FROM busy_mailboxes RETURNING *"):
        wrong = f"{waiting} AND excess != (id IN ({past}))"
        sql = f"UPDATE messages SET excess = NOT excess WHERE {wrong}"
        db.execute(sql, (mailbox, sender, limits.UNACKNOWLEDGED))


MESSAGE = Concept(
    f"""CREATE TABLE messages (
        id TEXT PRIMARY KEY, mailbox TEXT, thread TEXT, about TEXT, state TEXT, offered TEXT,
        excess INT, {STAMP}, subject TEXT, body TEXT);
    CREATE INDEX messages_waiting ON messages (mailbox, by, clock, id, excess, state)
        WHERE {UNACKNOWLEDGED};
    CREATE INDEX messages_by_mailbox ON messages (mailbox, clock);
    CREATE INDEX messages_by_sender ON messages (by, clock);
    CREATE INDEX messages_by_thread ON messages (thread);
    CREATE TABLE busy_mailboxes (mailbox TEXT, by TEXT, PRIMARY KEY (mailbox, by));""",
    _fold,
    _settle,
)


def mailboxes(tx: Tx) -> list[str]:
    """The caller's own, and those of its tasks. A subagent takes none of its parent's mail."""
    return [] if tx.actor.parent else [tx.actor.id, *(task["id"] for task in tasks.mine(tx))]


def visible(tx: Tx) -> str:
    """SQL for the mail that is the caller's: from it, to it, or to its tasks."""
    listed = ", ".join(f"'{mailbox}'" for mailbox in mailboxes(tx))
    return f"(messages.by = '{tx.actor.id}' OR messages.mailbox IN ({listed}))"


def find(tx: Tx, typed: str) -> Row:
    return tx.find(ids.MESSAGE, "messages", typed, "1" if tx.actor.is_person else visible(tx))


def reader_of(tx: Tx, mailbox: str) -> str | None:
    task = tasks.get(tx, mailbox)
    return task["owner"] if task else mailbox


def describe(tx: Tx, row: Row | Json) -> Json:
    seen = agents.last_seen(tx, reader_of(tx, row["mailbox"]))
    known = origin(tx, row)
    return {
        "id": row["id"],
        "from": known.pop("by"),
        "from_name": known.pop("by_name"),
        **tx.named(to=row["mailbox"]),
        **{field: row[field] for field in ("subject", "body", "thread", "about", "state")},
        "recipient_last_seen": clock.rfc3339(seen) if seen else None,
        **known,
    }


def with_copies(sent: list[Json]) -> Json:
    """The first of a group's messages, with each of them in `copies`."""
    return sent[0] | {"copies": [{f: copy[f] for f in ("id", "to", "to_name")} for copy in sent]}


def waiting(tx: Tx, *, unoffered: bool = False) -> tuple[str, Json]:
    """The SQL after FROM, and its parameters, for the caller's unacknowledged mail."""
    rows = f"messages INDEXED BY messages_waiting WHERE {IN_MAILBOXES} AND {UNACKNOWLEDGED}"
    # The notice of an offer that was withdrawn would send its reader after nothing.
    rows += " AND about NOT IN (SELECT id FROM handoffs WHERE id = about AND ended = 'cancelled')"
    rows += " AND NOT excess" + (" AND NOT instr(offered, :me)" if unoffered else "")
    return rows, {"mailboxes": json.dumps(mailboxes(tx)), "me": tx.actor.id}


def inbox(tx: Tx, *, all: bool = False, limit: int = 50) -> Json:
    """The caller's unacknowledged mail, oldest first. With `all`, all of it, newest first."""
    rows, parameters = waiting(tx)
    if all:
        rows = f"messages WHERE {IN_MAILBOXES}"
    return tx.listing(rows, parameters, "clock DESC" if all else "clock, id", limit, describe)


def thread(tx: Tx, message: str, *, limit: int = 50) -> Json:
    """The conversation that a message is part of, oldest first.

    An agent sees its own part of it, and all that was said about mail to one of its tasks.
    """
    first = find(tx, message)["thread"]
    to = tx.db.value("SELECT mailbox FROM messages WHERE id = ?", [first])
    whole = tx.actor.is_person or (to != tx.actor.id and to in mailboxes(tx))
    rows = f"messages WHERE thread = :thread AND {'1' if whole else visible(tx)}"
    return tx.listing(rows, {"thread": first}, "clock, id", limit, describe)
