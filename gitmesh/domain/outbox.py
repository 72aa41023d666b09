"""Under `outbox.hold`, what an agent sends waits for a person, in a ref that is never pushed."""

from __future__ import annotations

import json
from copy import copy
from typing import TYPE_CHECKING

from gitmesh.domain import agents, checkouts, computers, executions, messages
from gitmesh.domain.actors import Actor
from gitmesh.domain.tx import STAMP, Tx, listed, origin, stamp
from gitmesh.errors import Conflict, Invalid, Refused
from gitmesh.records import ids, limits
from gitmesh.records.envelope import Json, Record
from gitmesh.store import layout
from gitmesh.store.catalog import Concept
from gitmesh.store.index import Db, Row
from gitmesh.text import several, word

if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from gitmesh.domain.bodies import Entry


def _fold(db: Db, draft: str, records: list[Record]) -> None:
    db.execute("DELETE FROM drafts WHERE id = ?", [draft])
    if held := next((record for record in records if record.kind == "draft.held"), None):
        verdicts = [record.kind for record in records if record.by[0] == ids.PERSON]
        state = verdicts[0].partition(".")[2] if verdicts else "held"
        row = {"checkout": held.body["checkout"], "entries": held.body["entries"], **stamp(held)}
        db.insert("drafts", id=draft, state=state, execution=held.execution, **row)


DRAFT = Concept(
    f"""CREATE TABLE drafts (
        id TEXT PRIMARY KEY, state TEXT, execution TEXT, checkout TEXT, entries TEXT, {STAMP});
    CREATE INDEX drafts_by_state ON drafts (state);""",
    _fold,
)


def _draft_id(subject: str) -> str:
    return ids.DRAFT + subject[1:]


def entry(kind: str, entity: str, body: Mapping[str, object], mailbox: str | None = None) -> Entry:
    """The record that makes `entity`, and has its id."""
    return {"id": entity, "kind": kind, "entity": entity, "body": dict(body), "mailbox": mailbox}


def unsent(tx: Tx, subject: str) -> Row | None:
    """The draft of a message, trigger or handoff that is held, or was rejected."""
    sql = "SELECT * FROM drafts WHERE id = ? AND state != 'released'"
    return tx.db.one(sql, [_draft_id(subject)])


def post(tx: Tx, subject: str, entries: list[Entry]) -> Row | None:
    """Write the records of a message, trigger or handoff, or hold them and return the draft.

    `subject` is the id that the sender is given. Every path by which an agent reaches another
    comes through here.
    """
    if draft := unsent(tx, subject):
        return draft
    policy = tx.config["outbox.hold"]
    holds = policy == "all" or (policy == "tainted" and tx.actor.tainted)
    if tx.actor.is_person or not holds or tx.session.has(subject):
        _write(tx, entries, tx.actor)
        return None
    body = {"checkout": checkouts.introduce(tx), "entries": entries}
    tx.record("draft.held", _draft_id(subject), body, id=_draft_id(subject))
    return unsent(tx, subject)


def _write(tx: Tx, entries: list[Entry], actor: Actor) -> None:
    with tx.batch():
        for each in entries:
            kind, body, mailbox, writer = each["kind"], each["body"], each["mailbox"], actor
            if kind == "message.sent" and not tx.session.has(each["id"]):
                _require_room(tx, actor, mailbox)
            if actor.tainted and _is_notice(each):
                writer = copy(actor)
                writer.tainted = False
            tx.record(kind, each["entity"], body, id=each["id"], mailbox=mailbox, actor=writer)


def _is_notice(each: Entry) -> bool:
    """A message that the mesh worded holds nobody's free text, and so no taint."""
    return "about" in each["body"] and "subject" not in each["body"]


def _require_room(tx: Tx, sender: Actor, mailbox: str | None) -> None:
    sql = (
        f"SELECT count(*) FROM messages WHERE mailbox = ? AND by = ? AND {messages.UNACKNOWLEDGED}"
    )
    if tx.db.value(sql, [mailbox, sender.id]) >= limits.UNACKNOWLEDGED:
        raise Invalid(
            f"{word(tx.name(mailbox) or '')} has {limits.UNACKNOWLEDGED:,} unacknowledged"
            f" messages from {word(sender.name)}, which is the limit",
            "wait until some are acknowledged",
        )


def require_available(tx: Tx, agent: Row) -> None:
    """Refuse to reserve a task for an agent that may take none."""
    home = computers.get(tx, agent["computer"])
    if not agent["capable"]:
        raise Refused(f"{agent['name']} has been revoked", "choose another: `mesh agent list`")
    if home and home["paused"]:
        raise Refused(
            f"{agent['name']}'s computer, {word(home['name'])}, is paused",
            "choose an agent on another, or run `mesh computer resume` there",
        )


def contents(draft: Row, kind: str) -> list[Entry]:
    return [each for each in json.loads(draft["entries"]) if each["kind"] == kind]


def held_messages(tx: Tx, draft: Row) -> list[Json]:
    """A draft's messages, as they will be once it is released."""
    found = []
    for each in contents(draft, "message.sent"):
        row = dict(draft) | {"subject": None, "about": None, "thread": each["id"]}
        row |= each["body"] | {"id": each["id"], "mailbox": each["mailbox"]}
        found.append(messages.describe(tx, row) | {"draft": draft["id"]})
    return found


def _kind(draft: Row) -> str:
    if contents(draft, "handoff.offered"):
        return "handoff"
    return "trigger" if contents(draft, "task.created") else "mail"


def describe(tx: Tx, draft: Row) -> Json:
    """The draft's first message, and in `records` everything that a release will write."""
    records = [{k: v for k, v in e.items() if k != "mailbox"} for e in json.loads(draft["entries"])]
    drafted = origin(tx, draft) | tx.named(checkout=draft["checkout"])
    first = messages.with_copies(held_messages(tx, draft))
    return first | drafted | {"kind": _kind(draft), "records": records}


def find(tx: Tx, typed: str) -> Row:
    """By its own id, or by that of any message, task or handoff in it."""
    start = typed.strip().lower()
    if len(start) > 2 and start[1] == "-" and start[0] != ids.DRAFT:
        inside = """SELECT DISTINCT drafts.id FROM drafts, json_each(entries)
            WHERE substr(json_extract(value, '$.id'), 1, length(?1)) = ?1"""
        found = tx.db.column(inside, [start])
        typed = found[0] if len(found) == 1 else _draft_id(start)
    return tx.find(ids.DRAFT, "drafts", typed, _own(tx))


def _own(tx: Tx) -> str:
    return "1" if tx.actor.is_person else f"by = '{tx.actor.id}'"


def list_drafts(tx: Tx, *, limit: int = 50) -> Json:
    """What waits for a person, exactly as it would be sent."""
    return tx.listing(f"drafts WHERE state = 'held' AND {_own(tx)}", {}, "clock", limit, describe)


def release(tx: Tx, drafts: Sequence[str]) -> Json:
    """Send held drafts, in their agents' names and with the taint that they were written under."""
    rows = _undecided(tx, drafts)
    for row in rows:
        agent = agents.get(tx, row["by"])
        if not (agent and agent["capable"] and agent["computer"] == tx.computer):
            raise Refused(
                f"{tx.name(row['by'])} may no longer send", "`mesh outbox reject` drops it"
            )
        for created in contents(row, "task.created"):
            if target := agents.get(tx, created["body"].get("reserved_for")):
                require_available(tx, target)
        sender = Actor(agent["id"], agent["name"], executions.get(tx, row["execution"]))
        sender.tainted = bool(row["tainted"])
        _write(tx, json.loads(row["entries"]), sender)
        tx.record("draft.released", row["id"], {})
    return listed([describe(tx, row) | {"state": "queued"} for row in rows])


def reject(tx: Tx, drafts: Sequence[str]) -> Json:
    """Decide that held drafts will never be sent."""
    rows = _undecided(tx, drafts)
    for row in rows:
        tx.record("draft.rejected", row["id"], {})
        for offer in contents(row, "handoff.offered"):
            tx.repo.git("update-ref", "-d", layout.SNAPSHOTS + offer["id"])
    return listed([describe(tx, row) | {"state": "rejected"} for row in rows])


def _undecided(tx: Tx, typed: Sequence[str]) -> list[Row]:
    rows = {row["id"]: row for row in (find(tx, each) for each in several(typed))}
    for row in rows.values():
        if row["state"] != "held":
            raise Conflict(f"{row['id']} was {row['state']} already", "see `mesh outbox list`")
    return list(rows.values())
