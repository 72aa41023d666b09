"""Anything that has an id, in full. Each concept's module is imported only if it is asked for."""

from __future__ import annotations

import json
from importlib import import_module

from gitmesh import text
from gitmesh.domain import catalog, dependencies, executions, tasks
from gitmesh.domain.tx import Tx, origin
from gitmesh.errors import Ambiguous, NotFound
from gitmesh.records import ids
from gitmesh.records.envelope import Json
from gitmesh.store.index import Row

_TABLES = {
    ids.AGENT: ("agents", "actors"),
    ids.PERSON: ("agents", "actors"),
    ids.REPOSITORY: ("relations", "relations"),
    ids.DRAFT: ("outbox", "drafts"),
}
_MOST = 20


def show(tx: Tx, id: str) -> Json:
    """A task, decision, attempt, message, handoff, agent or record. `type` says which."""
    entity = _identify(tx, text.one_line(id, 200))
    noun = catalog.NOUN_OF.get(entity[0])
    if noun == "task":
        return {"type": noun, **_task(tx, tasks.find(tx, entity))}
    if noun is None:
        from gitmesh.views import history

        row = tx.db.one(f"SELECT * FROM records WHERE id = ? AND {history.visible(tx)}", [entity])
        if row is None:
            raise _unknown(entity)
        return {"type": "record", **history.describe(tx, row)}
    name, table = _TABLES.get(entity[0], (f"{noun}s", f"{noun}s"))
    module = import_module(f"gitmesh.domain.{name}")
    # A concept that limits who sees what has a `find` of its own.
    row = module.find(tx, entity) if hasattr(module, "find") else tx.find(entity[0], table, entity)
    assert row is not None
    found = {"type": noun, **module.describe(tx, row)}
    if noun == "handoff":
        words = {"comment": row["comment"], "remaining": json.loads(row["remaining"])}
        found |= words | {"tainted": found["tainted"] or bool(row["tainted"])}
    return found


def _identify(tx: Tx, typed: str) -> str:
    if known := tx.db.value("SELECT id FROM tasks WHERE external_id = ?", [typed]):
        return str(known)
    start = typed.lower()
    starts = [start] if start[1:2] == "-" else [f"{letter}-{start}" for letter in catalog.NOUN_OF]
    column = "id" if start.startswith(f"{ids.RECORD}-") else "entity"
    begins = f"{column} >= ?1 AND {column} < ?1 || '~'"
    sql = f"SELECT DISTINCT {column} FROM records WHERE {begins} LIMIT 6"
    named = tx.db.column("SELECT id FROM actors WHERE name = ?", [typed])
    found = named or [entity for each in starts if start for entity in tx.db.column(sql, [each])]
    if len(found) > 1:
        raise Ambiguous(f"{typed} could be {', '.join(found[:6])}", "give more of the id")
    return str(found[0]) if found else _elsewhere(tx, typed)


def _elsewhere(tx: Tx, typed: str) -> str:
    """An imported decision, or something that is still in the outbox."""
    imported = "SELECT id FROM decisions WHERE external_id = ? COLLATE NOCASE ORDER BY clock DESC"
    held = "SELECT id FROM drafts WHERE instr(entries, ?)"
    found = tx.db.value(imported, [typed]) or tx.db.value(held, [f'"id": "{typed.lower()}"'])
    if not found:
        raise _unknown(typed)
    return str(found)


def _unknown(typed: str) -> NotFound:
    hint = "`mesh search WORDS` finds things; `mesh sync` brings other computers' records"
    return NotFound(f"nothing has the id {typed[:80]!r}", hint)


def _task(tx: Tx, task: Row) -> Json:
    name = task["id"]
    comments = tx.db.all("SELECT * FROM comments WHERE task = ? ORDER BY at, clock, id", [name])
    return tasks.describe(tx, task) | {
        "waits_for": dependencies.waits_for(tx.db, name, task["parent"]) if task["waiting"] else [],
        "children": tx.db.column(
            f"SELECT id FROM tasks WHERE parent = ? ORDER BY {tasks.ORDER}", [name]
        ),
        "comments": [
            {"id": row["id"], "text": row["text"], "author": row["author"], **origin(tx, row)}
            for row in comments
        ],
        "executions": _chain(tx, name),
        **_memory(tx, task),
    }


def _chain(tx: Tx, task: str) -> list[Json]:
    """The executions that held the task or wrote for it, in order, with their subagents inside."""
    sql = """WITH worked (id) AS (
            SELECT execution FROM holds WHERE task = ?1
            UNION SELECT execution FROM runs WHERE task = ?1
            UNION SELECT execution FROM claims WHERE task = ?1)
        SELECT * FROM executions WHERE id IN (
            SELECT coalesce(parent, id) FROM executions WHERE id IN worked) ORDER BY started, id"""
    nested = "SELECT * FROM executions WHERE conversation = ? AND parent = ? ORDER BY started"
    return [
        executions.describe(tx, row)
        | {
            "subagents": [
                executions.describe(tx, s)
                for s in tx.db.all(nested, [row["conversation"], row["id"]])
            ]
        }
        for row in tx.db.all(sql, [task])
    ]


def _memory(tx: Tx, task: Row) -> Json:
    found: Json = {"attempts": [], "results": [], "capsule": None}
    remembered = (
        "SELECT 1 FROM attempts WHERE task = ?1 UNION ALL SELECT 1 FROM results WHERE task = ?1"
    )
    if tx.db.one(remembered, [task["id"]]):
        from gitmesh.domain import attempts, results

        found["attempts"] = attempts.list_attempts(tx, task=task["id"], limit=_MOST)["items"]
        sql = "SELECT *, max(clock) FROM results WHERE task = ? GROUP BY key LIMIT ?"
        found["results"] = [
            results.describe(tx, row) for row in tx.db.all(sql, [task["id"], _MOST])
        ]
    if (hold := tasks.hold_of(tx, task)) and (hold["took_from"] or hold["handoff"]):
        from gitmesh.domain import capsule

        found["capsule"] = capsule.of_hold(tx, task)
    return found
