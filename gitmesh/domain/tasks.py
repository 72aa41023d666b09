"""Questions about tasks. What depends on the time or on the remote is worked out here, on read."""

from __future__ import annotations

import json
from collections.abc import Sequence

from gitmesh import text
from gitmesh.domain import agents, executions
from gitmesh.domain.tx import Tx, origin
from gitmesh.errors import Invalid
from gitmesh.records import clock, ids
from gitmesh.records.envelope import Json
from gitmesh.store.index import Row

STATUSES = ("open", "active", "blocked", "review", "done", "dropped")
CLOSED = STATUSES[-2:]
ORDER = "priority, at, clock, id"
_PLAIN = ("id", "title", "description", "status", "priority")
_OPTIONAL = ("parent", "external_id", "verify", "blocked", "result")


def find(tx: Tx, typed: str) -> Row:
    """By the start of its id, or by the id that it had in another tracker."""
    imported = tx.db.one("SELECT * FROM tasks WHERE external_id = ?", [text.one_line(typed)])
    return imported or tx.find(ids.TASK, "tasks", typed)


def get(tx: Tx, task: str | None) -> Row | None:
    return tx.db.one("SELECT * FROM tasks WHERE id = ?", [task])


def hold_of(tx: Tx, task: Row) -> Row | None:
    sql = "SELECT * FROM holds WHERE task = ? AND id = ?"
    return tx.db.one(sql, [task["id"], task["hold"]]) if task["hold"] else None


def is_mine(tx: Tx, hold: Row | None) -> bool:
    """A later conversation of the same agent is offered the task, and does not own it."""
    if hold is None or hold["agent"] != tx.actor.id:
        return False
    return not (hold["conversation"] and tx.actor.conversation) or (
        hold["conversation"] == tx.actor.conversation
    )


def held(tx: Tx) -> list[Row]:
    """The tasks in the caller's agent's name, the last started first."""
    sql = """SELECT tasks.* FROM tasks CROSS JOIN holds ON task = tasks.id AND holds.id = hold
        WHERE owner = ? ORDER BY status = 'review', holds.clock DESC"""
    return tx.db.all(sql, [tx.actor.id])


def mine(tx: Tx) -> list[Row]:
    return [task for task in held(tx) if is_mine(tx, hold_of(tx, task))]


def current(tx: Tx, typed: str | None = None) -> str | None:
    """The task that the caller named, or else the one that it is working on."""
    if typed:
        return str(find(tx, typed)["id"])
    return next((task["id"] for task in mine(tx)), None)


def last_activity(tx: Tx, hold: Row) -> int:
    if hold["conversation"]:
        seen = executions.conversation_seen(tx, hold["conversation"])
    else:
        seen = agents.last_seen(tx, hold["agent"])
    return int(max(seen or 0, hold["at"]))


def is_stale(tx: Tx, task: Row, hold: Row | None) -> bool:
    """A person's task does not go stale, nor one that only waits for its review."""
    if hold is None or hold["agent"][0] == ids.PERSON or task["status"] == "review":
        return False
    return tx.now - last_activity(tx, hold) >= tx.config.duration("tasks.stale_after")


def holder_facts(tx: Tx, hold: Row) -> str:
    """Such as: codex-1 (laptop, worktree api, active 2m ago)."""
    where = executions.get(tx, hold["execution"]) or executions.latest(tx, hold["agent"])
    facts = [f"active {clock.ago(last_activity(tx, hold))}"]
    if where:
        computer, checkout = (text.word(tx.name(where[f]) or "") for f in ("computer", "checkout"))
        facts[:0] = [computer, f"worktree {checkout}"]
    return f"{text.word(tx.name(hold['agent']) or '')} ({', '.join(facts)})"


def depends_on(tx: Tx, task: str) -> list[str]:
    return tx.db.column("SELECT after FROM edges WHERE task = ? ORDER BY rank, after", [task])


def describe(tx: Tx, task: Row) -> Json:
    hold = hold_of(tx, task)
    return {
        **{field: task[field] for field in _PLAIN},
        "labels": json.loads(task["labels"]),
        "depends_on": depends_on(tx, task["id"]),
        "waiting": bool(task["waiting"]) and task["status"] not in CLOSED,
        **{field: task[field] for field in _OPTIONAL},
        **tx.named(owner=task["owner"], reserved_for=task["reserved_for"]),
        "hold": task["hold"],
        "provisional": bool(hold and tx.store.remote and not tx.session.is_published(hold["id"])),
        "stale": is_stale(tx, task, hold),
        "revision": task["submission"] and json.loads(task["submission"])["revision"],
        **origin(tx, task),
        "updated_at": clock.rfc3339(task["updated"]),
        "closed_at": None if task["closed"] is None else clock.rfc3339(task["closed"]),
    }


def described(tx: Tx, task: str) -> Json:
    return describe(tx, tx.find(ids.TASK, "tasks", task))


def list_tasks(
    tx: Tx,
    *,
    status: Sequence[str] = (),
    all: bool = False,
    label: str | None = None,
    owner: str | None = None,
    limit: int = 50,
) -> Json:
    """Tasks by priority, then age. Done and dropped ones only if asked for."""
    wanted = [word.lower() for word in text.several(status)]
    if unknown := set(wanted) - set(STATUSES):
        raise Invalid(f"{min(unknown)!r} is not a status", f"use {', '.join(STATUSES)}")
    rows = "tasks WHERE status IN (SELECT value FROM json_each(:status))"
    parameters: Json = {"status": json.dumps(wanted or STATUSES[: None if all else -2])}
    if label is not None:
        rows += " AND :label COLLATE NOCASE IN (SELECT value FROM json_each(labels))"
        parameters["label"] = text.one_line(label)
    if owner is not None:
        rows += " AND owner = :owner"
        parameters["owner"] = agents.find(tx, owner)["id"]
    return tx.listing(rows, parameters, ORDER, limit, describe)


def ready(tx: Tx, *, limit: int = 50) -> Json:
    """Open tasks that wait on nothing and are not reserved for another, by priority, then age."""
    rows = "tasks WHERE status = 'open' AND waiting = 0 AND coalesce(reserved_for, :me) = :me"
    return tx.listing(
        rows, {"me": "" if tx.actor.is_person else tx.actor.id}, ORDER, limit, describe
    )
