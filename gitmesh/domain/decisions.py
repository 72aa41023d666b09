"""A person's decision is active. An agent's is proposed, and supersedes nothing, until accepted."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from gitmesh import paths as boundary
from gitmesh.domain import places, tasks, texts
from gitmesh.domain.tx import STAMP, Tx, origin, stamp
from gitmesh.errors import Conflict, Invalid, Refused
from gitmesh.records import ids, limits
from gitmesh.records.envelope import Json, Record
from gitmesh.store.catalog import Concept
from gitmesh.store.index import Db, Row
from gitmesh.text import required, several, word

if TYPE_CHECKING:
    from gitmesh.domain.bodies import DecisionAdded

_STATED = ("why", "task", "supersedes", "external_id")
_RESTATE = """UPDATE decisions SET status = CASE
    WHEN retired_why IS NOT NULL THEN 'retired'
    WHEN EXISTS (SELECT 1 FROM decisions later
        WHERE later.supersedes = decisions.id AND later.accepted_by IS NOT NULL) THEN 'superseded'
    WHEN accepted_by IS NOT NULL THEN 'active' ELSE 'proposed' END WHERE id = ?"""


def _fold(db: Db, decision: str, records: list[Record]) -> None:
    older = db.column("DELETE FROM decisions WHERE id = ? RETURNING supersedes", [decision])
    first = {record.kind: record for record in reversed(records)}
    if added := first.get("decision.added"):
        body, retired = added.body, first.get("decision.retired")
        accepted = added if added.by[0] == ids.PERSON else first.get("decision.accepted")
        row = {field: body.get(field) for field in _STATED}
        row |= {"accepted_by": accepted.by if accepted and not added.tainted else None}
        row |= {"retired_why": retired and retired.body["why"], **stamp(added)}
        touched = [(place["path"], place["pattern"]) for place in body.get("places", ())]
        db.insert("decisions", id=decision, text=body["text"], paths=[p for p, _ in touched], **row)
        places.put(db, decision, touched)
        reasons = "\n".join(filter(None, [row["why"], row["retired_why"]]))
        texts.put(db, decision, (decision, "decision", added.tainted, body["text"], reasons))
        older.append(row["supersedes"])
    else:
        places.put(db, decision)
        texts.put(db, decision)
    db.executemany(_RESTATE, [[each] for each in (decision, *older) if each])


DECISION = Concept(
    f"""CREATE TABLE decisions (
        id TEXT PRIMARY KEY, text TEXT, why TEXT, paths TEXT, task TEXT, supersedes TEXT,
        external_id TEXT, accepted_by TEXT, retired_why TEXT, status TEXT, {STAMP});
    CREATE INDEX decisions_by_status ON decisions (status, clock);
    CREATE INDEX decisions_by_task ON decisions (task) WHERE task IS NOT NULL;
    CREATE INDEX decisions_by_older ON decisions (supersedes) WHERE supersedes IS NOT NULL;""",
    _fold,
)


def find(tx: Tx, typed: str) -> Row:
    return tx.find(ids.DECISION, "decisions", typed)


def _successors(tx: Tx, decision: str | None, status: str = "%") -> list[str]:
    sql = """SELECT id FROM decisions WHERE supersedes = ? AND accepted_by IS NOT NULL
        AND status LIKE ? ORDER BY clock"""
    return tx.db.column(sql, [decision, status])


def describe(tx: Tx, row: Row) -> Json:
    rivals = _successors(tx, row["supersedes"], "active") if row["status"] == "active" else []
    return {
        **{field: row[field] for field in ("id", "text", "status", *_STATED, "retired_why")},
        "paths": json.loads(row["paths"]),
        "superseded_by": _successors(tx, row["id"]),
        "conflicts_with": [rival for rival in rivals if rival != row["id"]],
        **tx.named(accepted_by=row["accepted_by"]),
        **origin(tx, row),
    }


def add(
    tx: Tx,
    text: str,
    *,
    why: str | None = None,
    paths: Sequence[str] = (),
    task: str | None = None,
    supersedes: str | None = None,
    key: str | None = None,
) -> Json:
    """State a decision or, as an agent, propose one."""
    decision = tx.new_id(ids.DECISION, key)
    body: DecisionAdded = {"text": required(text, "decision")}
    if why:
        body["why"] = why.strip()
    if len(paths := several(paths)) > limits.PATHS:
        raise Invalid(f"that is over the limit of {limits.PATHS} paths", "use a pattern")
    if paths:
        found = (boundary.pattern(tx.repo, tx.cwd, typed) for typed in paths)
        body["places"] = [{"path": path, "pattern": pattern} for _, path, pattern in found]
    for place in body.get("places", ()):
        if not (place["pattern"] or os.path.lexists(f"{tx.repo.root}/{place['path']}")):
            tx.warn(f"there is no {word(place['path'])} in this checkout yet")
    if task:
        body["task"] = tasks.find(tx, task)["id"]
    if supersedes and not tx.session.has(decision):
        body["supersedes"] = _correctable(tx, find(tx, supersedes))
    tx.record("decision.added", decision, body, id=decision)
    return describe(tx, find(tx, decision))


def _correctable(tx: Tx, older: Row) -> str:
    if later := _successors(tx, older["id"], "active"):
        message = f"decision {older['id']} is superseded already, by {later[-1]}"
        raise Conflict(message, "supersede that one")
    return str(older["id"])


def list_decisions(tx: Tx, *, all: bool = False, limit: int = 50) -> Json:
    """Active and proposed decisions, newest first. `all` adds superseded and retired ones."""
    rows = "decisions" if all else "decisions WHERE status IN ('active', 'proposed')"
    return tx.listing(rows, {}, "clock DESC, id", limit, describe)


def accept(tx: Tx, decision: str) -> Json:
    """Make an agent's proposal active."""
    row = find(tx, decision)
    if row["tainted"]:
        raise Refused(
            f"decision {row['id']} is tainted: its writer had read outside content",
            "if you agree, state it in your own words with `mesh decision add`",
        )
    if row["status"] in ("superseded", "retired"):
        raise Invalid(
            f"decision {row['id']} is {row['status']}", "`mesh decision add` states it anew"
        )
    if row["status"] == "proposed":
        tx.record("decision.accepted", row["id"], {})
    return describe(tx, find(tx, row["id"]))


def retire(tx: Tx, decision: str, *, why: str) -> Json:
    """Take a decision or proposal out of briefs. It stays findable, with why."""
    row = find(tx, decision)
    if row["status"] != "retired":
        tx.record("decision.retired", row["id"], {"why": required(why, "reason")})
    return describe(tx, find(tx, row["id"]))
