"""What the records say of the place where a task was worked on, even if its worker is gone."""

from __future__ import annotations

import json

from gitmesh.domain import checkouts, executions
from gitmesh.domain.tx import Tx
from gitmesh.records.envelope import Json


def checkout_of(tx: Tx, task: str, worker: str) -> str | None:
    """Where `worker` last wrote for the task, or else took it up, or else last was."""
    claimed = "SELECT checkout FROM claims WHERE task = ? AND agent = ? ORDER BY clock DESC"
    started = """SELECT checkout FROM holds JOIN executions ON executions.id = execution
        WHERE task = ? AND holds.agent = ? ORDER BY clock DESC"""
    if found := tx.db.value(claimed, [task, worker]) or tx.db.value(started, [task, worker]):
        return str(found)
    latest = executions.latest(tx, worker)
    return latest["checkout"] if latest else None


def state_at(tx: Tx, checkout: str | None, moment: int) -> Json | None:
    """How a checkout was last described before the clock read `moment`, and at what `clock`."""
    sql = """SELECT line, clock FROM records CROSS JOIN authors ON n = author WHERE entity = ?
        AND kind = 'checkout.described' AND standing = 'counts' AND clock <= ?
        ORDER BY clock DESC"""
    if then := tx.db.one(sql, [checkout, moment]):
        return {**json.loads(then["line"])["body"], "clock": then["clock"]}
    now = checkouts.get(tx, checkout)
    return dict(now) if now else None


def written_since(
    tx: Tx, task: str | None, checkout: str | None, moment: int, by: str
) -> list[str]:
    """From another computer, a write after the last commit is the only sign of uncommitted work."""
    sql = """SELECT DISTINCT path FROM claims
        WHERE task IS ? AND checkout = ? AND clock > ? AND agent = ? AND NOT explicit ORDER BY 1"""
    return tx.db.column(sql, [task, checkout, moment, by])


def changed_paths(tx: Tx, task: str) -> list[str]:
    sql = """SELECT path FROM claims WHERE task = ?1 AND NOT explicit
        UNION SELECT value FROM runs, json_each(paths) WHERE task = ?1"""
    return tx.db.column(sql, [task])
