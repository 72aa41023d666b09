"""A handoff offers a task to an agent. Its state is worked out on read, the same on both ends."""

from __future__ import annotations

import json

from gitmesh.domain import agents, capsule, computers, tasks
from gitmesh.domain.tx import STAMP, Tx, origin, stamp
from gitmesh.git import refs
from gitmesh.records import clock, ids
from gitmesh.records.envelope import Json, Record
from gitmesh.store import layout
from gitmesh.store.catalog import Concept
from gitmesh.store.index import Db, Row
from gitmesh.text import some, word

OPEN = ("queued", "offline", "blocked")
CHECKS = ("online", "unpaused", "writable", "repository", "revision", "claims", "changes")
_STATED = (
    "task",
    "giver",
    "hold",
    "checkout",
    "revision",
    "roots",
    "uncommitted",
    "comment",
    "snapshot",
)


def _fold(db: Db, handoff: str, records: list[Record]) -> None:
    db.execute("DELETE FROM handoffs WHERE id = ?", [handoff])
    offer = next((record for record in records if record.kind == "handoff.offered"), None)
    if offer is None:
        return
    row: Json = {field: offer.body.get(field) for field in _STATED} | stamp(offer)
    row |= {field: offer.body.get(field, []) for field in ("remaining", "left_out")}
    row |= {"taker": offer.body["to"], "checks": [], "acceptances": [], "ended": None, "why": None}
    for record in records:
        by_taker = record.by == row["taker"]
        by_giver = record.by in (offer.by, row["giver"]) or record.by[0] == ids.PERSON
        if record.kind == "handoff.checked" and by_taker:
            row["checks"] = record.body["checks"]
        elif record.kind == "handoff.accepted" and by_taker:
            row["acceptances"].append(record.body["hold"])
        elif record.kind == "handoff.declined" and by_taker and not row["ended"]:
            row |= {"ended": "declined", "why": record.body["why"], "why_tainted": record.tainted}
        elif record.kind == "handoff.cancelled" and by_giver and not row["ended"]:
            row["ended"] = "cancelled"
    db.insert("handoffs", id=handoff, answered=bool(row["ended"] or row["acceptances"]), **row)


HANDOFF = Concept(
    f"""CREATE TABLE handoffs (
        id TEXT PRIMARY KEY, task TEXT, giver TEXT, taker TEXT, hold TEXT, checkout TEXT,
        revision TEXT, roots TEXT, uncommitted TEXT, comment TEXT, remaining TEXT, snapshot TEXT,
        left_out TEXT, checks TEXT, acceptances TEXT, ended TEXT, why TEXT, why_tainted INT,
        answered INT, {STAMP});
    CREATE INDEX handoffs_unanswered ON handoffs (taker) WHERE NOT answered;
    CREATE INDEX handoffs_with_snapshot ON handoffs (at) WHERE snapshot IS NOT NULL;""",
    _fold,
)


def find(tx: Tx, typed: str) -> Row:
    return tx.find(ids.HANDOFF, "handoffs", typed)


def state(tx: Tx, row: Row) -> str:
    """An acceptance whose hold stands beats a cancel that it raced with: the task did move."""
    if acceptances := json.loads(row["acceptances"]):
        stood = "SELECT 1 FROM holds WHERE task = ? AND id = ? AND ended IS NOT 'task.yielded'"
        kept = any(tx.db.one(stood, [row["task"], hold]) for hold in acceptances)
        return "accepted" if kept else row["ended"] or "failed"
    if row["ended"]:
        return str(row["ended"])
    task, taker = tasks.get(tx, row["task"]), agents.get(tx, row["taker"])
    moved = task is None or task["hold"] != row["hold"] or task["status"] in tasks.CLOSED
    if moved or not (taker and taker["capable"]):
        return "failed"
    failing = {check["name"] for check in checks(tx, row) if check["ok"] is False}
    return "blocked" if failing - {"online"} else "offline" if failing else "queued"


def check(name: str, ok: bool | None, reason: str) -> Json:
    return {"name": name, "ok": ok, "reason": reason}


def known_checks(tx: Tx, row: Row) -> list[Json]:
    """The three checks that the records alone decide."""
    taker = agents.get(tx, row["taker"])
    home = taker and computers.get(tx, taker["computer"])
    name = word(home["name"]) if home else "its computer"
    seen = tx.now if home and home["id"] == tx.computer else home and computers.last_seen(tx, home)
    online = bool(seen and tx.now - seen < tx.config.duration("tasks.stale_after"))
    paused, dirty = bool(home and home["paused"]), json.loads(row["uncommitted"])
    if row["snapshot"] or not dirty:
        changes = check(
            "changes", True, "a snapshot was sent" if row["snapshot"] else "none are known"
        )
    else:
        reason = f"{some(dirty)} not committed; offer it again --with-changes, or after a commit"
        changes = check("changes", False, reason)
    return [
        check("online", online, f"{name} was last seen {clock.ago(seen) if seen else 'never'}"),
        check("unpaused", not paused, f"{name} is {'paused' if paused else 'not paused'}"),
        changes,
    ]


def checks(tx: Tx, row: Row) -> list[Json]:
    """All seven. `ok` is None for those that the destination has not yet run."""
    found = {name: check(name, None, "the destination has not run it yet") for name in CHECKS}
    for known in (*json.loads(row["checks"]), *known_checks(tx, row)):
        found[known["name"]] = known
    return [found[name] for name in CHECKS]


def describe(tx: Tx, row: Row) -> Json:
    task, known = tasks.get(tx, row["task"]), origin(tx, row)
    return {
        "id": row["id"],
        "task": row["task"],
        **tx.named(**{"from": row["giver"], "to": row["taker"]}),
        "state": state(tx, row),
        "checks": checks(tx, row),
        "capsule": task and capsule.build(tx, task, row["giver"], row["taker"], row),
        "snapshot": row["snapshot"],
        "left_out": json.loads(row["left_out"]),
        "why": row["why"],
        **known | {"tainted": bool(row["why_tainted"])},
    }


def unanswered(tx: Tx, where: str = "1", *parameters: object) -> list[Row]:
    sql = f"SELECT * FROM handoffs WHERE NOT answered AND {where} ORDER BY clock"
    return [row for row in tx.db.all(sql, parameters) if state(tx, row) in OPEN]


def list_handoffs(tx: Tx, *, limit: int = 50) -> Json:
    """Handoffs, the unanswered and the newest first."""
    return tx.listing("handoffs", {}, "answered, clock DESC", limit, describe)


def snapshot_updates(tx: Tx) -> dict[str, str]:
    """The snapshot refs to publish, and with "" those to delete because their handoff has ended."""
    updates = {}
    recent = "SELECT * FROM handoffs WHERE snapshot IS NOT NULL AND at > ?"
    for row in tx.db.all(recent, [tx.now - 20 * clock.DAY]):
        ref = layout.SNAPSHOTS + row["id"]
        wanted = row["snapshot"] if state(tx, row) in OPEN else ""
        here = refs.read(tx.repo, [ref])
        if here and not wanted:
            tx.repo.git("update-ref", "-d", ref, here[ref])
        ends = (agents.get(tx, actor) for actor in (row["by"], row["taker"]))
        ours = here or (not wanted and any(end and end["computer"] == tx.computer for end in ends))
        if ours and tx.marks.get(f"published {ref}") != wanted:
            updates[ref] = wanted
    return updates
