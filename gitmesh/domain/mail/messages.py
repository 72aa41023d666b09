"""Messages, and the mailboxes that they are in. Reading changes nothing."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gitmesh.domain.core import rows
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.identity import agents
from gitmesh.domain.tasks import tasks
from gitmesh.records import clock, ids
from gitmesh.store.index import Db
from gitmesh.store.tables import ALWAYS, Page, Sql, Table, values

if TYPE_CHECKING:
    from gitmesh.json_types.mail import Copy, MessageJson, MessageState, SentMessage


class Message(rows.Stamped):
    id: str
    mailbox: str  # the id of an agent, a person or a task
    thread: str
    about: str | None  # the task or handoff of which it gives notice
    state: MessageState
    delivered_to: list[str]
    excess: bool = False  # its sender has too many waiting, so it stays out of the inbox for now
    subject: str | None
    body: str


UNACKNOWLEDGED = "state != 'acknowledged'"
TABLE = Table(
    "messages",
    Message,
    f"""CREATE TABLE messages (
        id TEXT PRIMARY KEY, mailbox TEXT, thread TEXT, about TEXT, state TEXT,
        delivered_to JSON_TEXT, excess BOOL_INT, {rows.STAMP_COLUMNS}, subject TEXT, body TEXT);
    CREATE INDEX messages_waiting ON messages (mailbox, by, clock, id, excess, state)
        WHERE {UNACKNOWLEDGED};
    CREATE INDEX messages_by_mailbox ON messages (mailbox, clock);
    CREATE INDEX messages_by_sender ON messages (by, clock);
    CREATE INDEX messages_by_thread ON messages (thread);
    CREATE TABLE withdrawn (about TEXT PRIMARY KEY) WITHOUT ROWID;""",
)
SETTLED = Sql("state = 'acknowledged' AND about IS NULL")


def set_withdrawn(db: Db, about: str, withdrawn: bool) -> None:
    """Keep the notices about something out of inboxes: they would send a reader after nothing."""
    if withdrawn:
        db.execute("INSERT OR IGNORE INTO withdrawn VALUES (?)", [about])
    else:
        db.execute("DELETE FROM withdrawn WHERE about = ?", [about])


def mailboxes(tx: Tx) -> list[str]:
    """Return the caller's mailbox, and those of its tasks. A subagent has none."""
    if tx.actor.parent:
        return []
    return [tx.actor.id, *(task.id for task in tasks.mine(tx))]


def _in_mailboxes(tx: Tx) -> Sql:
    own = values("mailboxes", mailboxes(tx))
    return Sql(f"messages.mailbox IN {own}", own)


def visible(tx: Tx) -> Sql:
    """Return the condition for the caller's own mail: from it, to it, or to its tasks."""
    received = _in_mailboxes(tx)
    return Sql(f"(messages.by = :viewer OR {received})", received, viewer=tx.actor.id)


def ids_sent_to_task(task: str) -> Sql:
    """Return a query for the ids of the messages in a task's mailbox."""
    return TABLE.ids_where(Sql("mailbox = :task", task=task))


def get(tx: Tx, message: str) -> Message | None:
    return TABLE.get(tx.db, message)


def find(tx: Tx, typed: str) -> Message:
    return rows.find(tx, TABLE, ids.MESSAGE, typed, ALWAYS if tx.actor.is_person else visible(tx))


def _waiting(tx: Tx, where: Sql, order: str, limit: int) -> Page[Message]:
    is_withdrawn = "EXISTS (SELECT 1 FROM withdrawn WHERE withdrawn.about = messages.about)"
    is_waiting = Sql(f"{UNACKNOWLEDGED} AND NOT excess AND NOT {is_withdrawn}")
    where = _in_mailboxes(tx) & is_waiting & where
    return TABLE.page(tx.db, where, order, limit, index="messages_waiting")


def inbox(tx: Tx, limit: int) -> Page[Message]:
    """Return the caller's unacknowledged mail, the oldest first."""
    return _waiting(tx, ALWAYS, "clock, id", limit)


def undelivered(tx: Tx, limit: int) -> Page[Message]:
    """Return the inbox, without what a hook has shown to the caller."""
    return _waiting(tx, Sql("NOT instr(delivered_to, :me)", me=tx.actor.id), "clock", limit)


def undelivered_first(tx: Tx, limit: int, also: Sql) -> Page[Message]:
    return _waiting(tx, also, "state = 'offered', clock", limit)


def received(tx: Tx, limit: int) -> Page[Message]:
    """Return all the mail to the caller, the newest first."""
    return TABLE.page(tx.db, _in_mailboxes(tx), "clock DESC", limit)


def sent(tx: Tx, limit: int) -> Page[Message]:
    return TABLE.page(tx.db, Sql("by = :me", me=tx.actor.id), "clock DESC", limit)


def own_threads(tx: Tx) -> list[str]:
    """Return the threads that have some of the caller's own mail, the latest first."""
    own = visible(tx)
    sql = f"SELECT thread FROM messages WHERE {own} GROUP BY +thread ORDER BY max(clock) DESC"
    return tx.db.column(sql, own.parameters)


def in_thread(tx: Tx, thread: str, limit: int, scope: Sql = ALWAYS) -> Page[Message]:
    return TABLE.page(tx.db, Sql("thread = :thread", thread=thread) & scope, "clock, id", limit)


def threads(tx: Tx) -> dict[str, str]:
    """Return the thread of every message."""
    return dict(tx.db.execute("SELECT id, thread FROM messages"))


def count_unacknowledged(tx: Tx, mailbox: str, sender: str) -> int:
    sql = f"SELECT count(*) FROM messages WHERE mailbox = ? AND by = ? AND {UNACKNOWLEDGED}"
    return int(tx.db.value(sql, [mailbox, sender]))


def reader_last_seen(tx: Tx, mailbox: str) -> str | None:
    """Say when a mailbox's reader last wrote. A task's is its owner."""
    task = tasks.get(tx, mailbox)
    return agents.last_seen_at(tx, task.owner if task else mailbox)


def describe(tx: Tx, message: Message) -> MessageJson:
    return {
        "id": message.id,
        "from": message.by,
        "from_name": agents.name_of(tx, message.by),
        "to": message.mailbox,
        "to_name": agents.name_of(tx, message.mailbox),
        "subject": message.subject,
        "body": message.body,
        "thread": message.thread,
        "about": message.about,
        "state": message.state,
        "recipient_last_seen": reader_last_seen(tx, message.mailbox),
        "source": message.source,
        "created_at": clock.rfc3339(message.at),
        "tainted": message.tainted,
    }


def with_copies(group: list[MessageJson]) -> SentMessage:
    """Return the first of a group's messages, with each of them in `copies`."""
    copies: list[Copy] = [
        {"id": each["id"], "to": each["to"], "to_name": each["to_name"], "reach": None}
        for each in group
    ]
    return {**group[0], "copies": copies, "reach": None}
