"""What a new owner needs. It is built from records, so it can be built for an agent that died.

It goes into prompts, so it is bounded, and tainted text is withheld from it.
"""

from __future__ import annotations

import json

from gitmesh import text
from gitmesh.domain import (
    agents,
    attempts,
    checkouts,
    decisions,
    executions,
    places,
    relations,
    tasks,
)
from gitmesh.domain.tx import Tx
from gitmesh.records.envelope import Json
from gitmesh.store.index import Row

_FILES = 40
_ITEMS = 8
_WORDS = 400


def _words(said: str | None, tainted: object, limit: int = _WORDS) -> str | None:
    return None if tainted or said is None else text.one_line(said, limit)


def _item(entity: Json, words: str, *facts: str) -> Json:
    kept = {field: entity[field] for field in ("id", *facts)}
    return kept | {words: _words(entity[words], entity["tainted"]), "withheld": entity["tainted"]}


def _end(tx: Tx, actor: str) -> Json:
    row = agents.get(tx, actor)
    known = tx.named(agent=actor, computer=row["computer"] if row else None)
    return known | {"provider": row and row["provider"] and text.one_line(row["provider"], 60)}


def build(tx: Tx, task: Row, giver: str, taker: str, offer: Row | None = None) -> Json:
    """The capsule of a handoff's `offer` or, with none, of a takeover."""
    where = executions.latest(tx, giver)
    checkout = checkouts.get(
        tx, offer["checkout"] if offer else where["checkout"] if where else None
    )
    claimed = "SELECT DISTINCT path FROM claims WHERE task = ? AND NOT released ORDER BY path"
    held = tx.db.column(claimed, [task["id"]])
    files = sorted(
        {*changed_paths(tx, task["id"]), *(json.loads(offer["uncommitted"]) if offer else ())}
    )
    tainted = offer and offer["tainted"]
    remaining = json.loads(offer["remaining"]) if offer and not tainted else []
    needs = filter(
        None, (tasks.get(tx, other) for other in tasks.depends_on(tx, task["id"])[:_ITEMS])
    )
    return {
        "task": task["id"],
        "goal": _words(task["title"], task["tainted"]),
        "description": _words(task["description"], task["tainted"], 2 * _WORDS),
        "status": task["status"],
        "from": _end(tx, giver),
        "to": _end(tx, taker),
        "repository": checkout and checkout["name"],
        "relations": [_item(r, "url", "kind", "source") for r in relations.relations(tx)[:_ITEMS]],
        "branch": checkout and checkout["branch"],
        "revision": offer["revision"] if offer else checkout and checkout["revision"],
        "files": [text.one_line(name, 200) for name in files[:_FILES]],
        "claims": [text.one_line(name, 200) for name in held[:_FILES]],
        "dependencies": [_item(tasks.describe(tx, row), "title", "status") for row in needs],
        "remaining": [_words(step, False) for step in remaining[: 2 * _ITEMS]],
        "comment": _words(offer["comment"] if offer else None, tainted, 2 * _WORDS),
        "decisions": _decisions(tx, task["id"], files[:_FILES]),
        "attempts": _attempts(tx, task["id"], taker),
        "withheld": bool(task["tainted"] or tainted),
        "omitted": max(len(files) - _FILES, 0) + max(len(remaining) - 2 * _ITEMS, 0),
    }


def changed_paths(tx: Tx, task: str) -> list[str]:
    sql = """SELECT path FROM claims WHERE task = ?1 AND NOT explicit
        UNION SELECT value FROM runs, json_each(paths) WHERE task = ?1"""
    return tx.db.column(sql, [task])


def _decisions(tx: Tx, task: str, files: list[str]) -> list[Json]:
    touching, parameters = places.touching(tx.db, files)
    sql = f"""SELECT * FROM decisions WHERE status = 'active' ORDER BY
        task IS :task OR id IN ({touching}) DESC, clock DESC LIMIT {_ITEMS}"""
    rows = tx.db.all(sql, {"task": task, **parameters})
    return [_item(decisions.describe(tx, row), "text", "source", "by_name") for row in rows]


def _attempts(tx: Tx, task: str, taker: str) -> list[Json]:
    # The one who is offered a task may see what was tried on it.
    scope = "1" if tx.actor.id == taker else attempts.visible(tx)
    sql = f"SELECT * FROM attempts WHERE task = ? AND NOT resolved AND {scope} ORDER BY clock DESC"
    found = [attempts.describe(tx, row) for row in tx.db.all(f"{sql} LIMIT {_ITEMS}", [task])]
    return [_item(attempt, "text", "cause", "source", "by_name", "evidence") for attempt in found]


def of_hold(tx: Tx, task: Row) -> Json | None:
    """The capsule that the task's owner was given, if it came by handoff or takeover."""
    hold = tasks.hold_of(tx, task)
    if hold is None:
        return None
    if offer := tx.db.one("SELECT * FROM handoffs WHERE id = ?", [hold["handoff"]]):
        return build(tx, task, offer["giver"], hold["agent"], offer)
    earlier = "SELECT agent FROM holds WHERE task = ? AND id = ?"
    giver = tx.db.value(earlier, [task["id"], hold["took_from"]])
    return build(tx, task, giver, hold["agent"]) if giver else None
