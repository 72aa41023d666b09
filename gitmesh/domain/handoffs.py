"""A handoff offers a task to an agent. Its state is worked out on read, the same on both ends."""

from __future__ import annotations

import json

from gitmesh.domain import agents, capsule, checkouts, computers, tasks
from gitmesh.domain.tx import STAMP, Tx, origin, stamp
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
            row |= {"checks": record.body["checks"], "checked": record.at}
        elif record.kind == "handoff.accepted" and by_taker:
            row["acceptances"].append(record.body["hold"])
        elif record.kind == "handoff.declined" and by_taker and not row["ended"]:
            row |= {"ended": "declined", "why": record.body["why"], "why_tainted": record.tainted}
        elif record.kind == "handoff.cancelled" and by_giver and not row["ended"]:
            row["ended"] = "cancelled"
    row |= {"answered": bool(row["ended"] or row["acceptances"]), "updated": records[-1].seen}
    db.insert("handoffs", id=handoff, **row)


HANDOFF = Concept(
    f"""CREATE TABLE handoffs (
        id TEXT PRIMARY KEY, task TEXT, giver TEXT, taker TEXT, hold TEXT, checkout TEXT,
        revision TEXT, roots TEXT, uncommitted TEXT, comment TEXT, remaining TEXT, snapshot TEXT,
        left_out TEXT, checks TEXT, acceptances TEXT, ended TEXT, why TEXT, why_tainted INT,
        answered INT, checked INT, updated INT, {STAMP});
    CREATE INDEX handoffs_by_task ON handoffs (task);
    CREATE INDEX handoffs_unanswered ON handoffs (taker) WHERE NOT answered;
    CREATE INDEX handoffs_with_snapshot ON handoffs (updated) WHERE snapshot IS NOT NULL;""",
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
    # An offer of a free task does not come back when whoever started it meanwhile lets it go.
    held = "SELECT 1 FROM holds WHERE task = ? AND clock > ? AND ended = 'task.released'"
    moved = moved or (row["hold"] is None and bool(tx.db.one(held, [row["task"], row["clock"]])))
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
        reason = f"{some(dirty)} not committed; cancel, then commit or offer it --with-changes"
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
        "checked_at": row["checked"] and clock.rfc3339(row["checked"]),
        "capsule": task and capsule.of_offer(tx, task, row),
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
    listed = tx.repo.git("for-each-ref", "--format=%(refname:lstrip=2)", layout.SNAPSHOTS).split()
    # Marks are forgotten after a month, and an older handoff would be deleted over and over.
    sql = "SELECT * FROM handoffs WHERE snapshot IS NOT NULL AND (updated > ? OR instr(?, id))"
    published, updates = tx.marks.starting(f"published {layout.SNAPSHOTS}"), {}
    known = " ".join([*listed, *(mark for mark, commit in published.items() if commit)])
    for row in tx.db.all(sql, [tx.now - 20 * clock.DAY, known]):
        ref, here = layout.SNAPSHOTS + row["id"], row["id"] in listed
        last = published.get(f"published {ref}")
        source = checkouts.get(tx, row["checkout"])
        from_here = bool(source and source["computer"] == tx.computer)
        if state(tx, row) in OPEN:
            if here and from_here and last != row["snapshot"]:
                updates[ref] = row["snapshot"]
            continue
        if here:
            tx.repo.run("update-ref", "-d", ref)
        taker = agents.get(tx, row["taker"])
        if last != "" and (from_here or (taker and taker["computer"] == tx.computer)):
            updates[ref] = ""
    return updates
