"""Under `outbox.hold`, what an agent sends waits here for a person, in a ref that is never pushed."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

from gitmesh.domain import agents, checkouts, executions, messages
from gitmesh.domain.tx import STAMP, Actor, Tx, listed, origin, stamp
from gitmesh.errors import Conflict, Invalid, Refused
from gitmesh.records import ids, limits
from gitmesh.records.envelope import Json, Record
from gitmesh.store.catalog import Concept
from gitmesh.store.index import Db, Row
from gitmesh.text import several

if TYPE_CHECKING:
    from collections.abc import Sequence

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


def post(tx: Tx, subject: str, entries: list[Entry]) -> Row | None:
    """Write the records of a message, trigger or handoff, or hold them and return the draft.

    `subject` is the id that the sender is given. Every path by which an agent reaches another
    comes through here.
    """
    policy, draft = tx.config["outbox.hold"], _draft_id(subject)
    if tx.session.has(subject) and not tx.session.has(draft):
        _write(tx, entries, tx.actor)  # finishes a retry
        return None
    holds = policy == "all" or (policy == "tainted" and tx.actor.tainted)
    if not tx.session.has(draft) and (tx.actor.is_person or not holds):
        _write(tx, entries, tx.actor)
        return None
    body = {"checkout": checkouts.introduce(tx), "entries": entries}
    tx.record("draft.held", draft, body, id=draft)
    row = tx.find(ids.DRAFT, "drafts", draft)
    return None if row["state"] == "released" else row


def _write(tx: Tx, entries: list[Entry], actor: Actor) -> None:
    with tx.batch():
        for entry in entries:
            if entry["kind"] == "message.sent" and not tx.session.has(entry["id"]):
                _require_room(tx, actor, entry["mailbox"])
            where = {"id": entry["id"], "mailbox": entry["mailbox"]}
            tx.record(
                entry["kind"], entry["entity"], entry["body"], actor=actor, source=None, **where
            )


def _require_room(tx: Tx, sender: Actor, mailbox: str | None) -> None:
    sql = (
        f"SELECT count(*) FROM messages WHERE mailbox = ? AND by = ? AND {messages.UNACKNOWLEDGED}"
    )
    if tx.db.value(sql, [mailbox, sender.id]) >= limits.UNACKNOWLEDGED:
        raise Invalid(
            f"{tx.name(mailbox)} has 1,000 unacknowledged messages from {sender.name}: the limit",
            "wait until some are acknowledged",
        )


def held_messages(tx: Tx, draft: Row) -> list[Json]:
    """A draft's messages, as they will be once it is released."""
    found = []
    for entry in json.loads(draft["entries"]):
        if entry["kind"] == "message.sent":
            row = dict(draft) | {"subject": None, "about": None, "thread": entry["id"]}
            row |= entry["body"] | {"id": entry["id"], "mailbox": entry["mailbox"]}
            found.append(messages.describe(tx, row) | {"draft": draft["id"]})
    return found


def describe(tx: Tx, draft: Row) -> Json:
    """The draft's first message, and in `records` everything that a release will write."""
    records = [{k: v for k, v in e.items() if k != "mailbox"} for e in json.loads(draft["entries"])]
    kinds = {record["kind"] for record in records}
    kind = (
        "handoff"
        if "handoff.offered" in kinds
        else "trigger"
        if "task.created" in kinds
        else "mail"
    )
    first = held_messages(tx, draft)[0]
    return (
        first
        | origin(tx, draft)
        | tx.named(checkout=draft["checkout"])
        | {"kind": kind, "records": records}
    )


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
    return listed([describe(tx, row) | {"state": "rejected"} for row in rows])


def _undecided(tx: Tx, typed: Sequence[str]) -> list[Row]:
    rows = {row["id"]: row for row in (find(tx, each) for each in several(typed))}
    for row in rows.values():
        if row["state"] != "held":
            raise Conflict(f"{row['id']} was {row['state']} already", "see `mesh outbox list`")
    return list(rows.values())
