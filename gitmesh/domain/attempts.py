"""What was tried and did not work."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from gitmesh import paths as boundary
from gitmesh.domain import evidence, places, tasks, texts
from gitmesh.domain.tx import STAMP, Tx, origin, stamp
from gitmesh.errors import Invalid
from gitmesh.records import ids, limits
from gitmesh.records.envelope import Json, Record
from gitmesh.store.catalog import Concept
from gitmesh.store.index import Db, Row
from gitmesh.text import required, several

if TYPE_CHECKING:
    from gitmesh.domain.bodies import AttemptAdded

_STATED = ("text", "why", "task", "cause", "command", "exit_status", "output")
SHARED = "(attempts.shared OR attempts.task IN (SELECT id FROM tasks WHERE tasks.shared))"


def _fold(db: Db, attempt: str, records: list[Record]) -> None:
    if not records:
        db.execute("DELETE FROM attempts WHERE id = ?", [attempt])
        places.put(db, attempt)
        texts.put(db, attempt)
        return
    added, body = records[0], records[0].body
    failed = evidence.command_key(body.get("command", "")) if body["cause"] == "failed" else None
    row = {field: body.get(field) for field in (*_STATED, "paths", "pin")} | stamp(added)
    row |= {"shared": body.get("share", False), "key": failed, "content": body["pin"]["content"]}
    db.insert("attempts", id=attempt, resolved=False, **row)
    resolve(db, failed)
    places.put(db, attempt, [(path, False) for path in body["paths"]])
    rest = "\n".join(filter(None, [row["why"], row["output"], *body["paths"]]))
    texts.put(db, attempt, (attempt, "attempt", added.tainted, body["text"], rest))


ATTEMPT = Concept(
    f"""CREATE TABLE attempts (
        id TEXT PRIMARY KEY, task TEXT, cause TEXT, shared INT, resolved INT, key TEXT, {STAMP},
        content TEXT, exit_status INT, text TEXT, why TEXT, command TEXT, paths TEXT, pin TEXT,
        output TEXT);
    CREATE INDEX attempts_by_key ON attempts (key, resolved, clock);
    CREATE INDEX attempts_by_content ON attempts (content);
    CREATE INDEX attempts_by_task ON attempts (task, clock);
    CREATE INDEX attempts_open ON attempts (resolved, clock, cause, shared, task, id);""",
    _fold,
)


def resolve(db: Db, key: str | None) -> None:
    """A pass of a command resolves its earlier failures."""
    if key is not None:
        passed = db.value("SELECT max(clock) FROM results WHERE key = ?", [key]) or 0
        for was, moment in ((0, "<"), (1, ">=")):
            wrong = f"key = ? AND resolved = ? AND clock {moment} ?"
            db.execute(
                f"UPDATE attempts SET resolved = 1 - resolved WHERE {wrong}", (key, was, passed)
            )


def visible(tx: Tx) -> str:
    """The SQL that every view of attempts is held to. It scopes them, and is no secrecy."""
    if tx.actor.is_person:
        return "1"
    # Ids are checked against their alphabet on the way in, so they are safe in SQL.
    return f"""(attempts.task IS NULL OR attempts.by = '{tx.actor.id}' OR {SHARED}
        OR attempts.task IN (SELECT id FROM tasks WHERE owner = '{tx.actor.id}'))"""


def find(tx: Tx, typed: str) -> Row:
    return tx.find(ids.ATTEMPT, "attempts", typed, visible(tx))


def expect(tx: Tx, rows: Iterable[Row]) -> None:
    """These are about to be described, so one process can read all their files."""
    for row in rows:
        tx.content.expect(json.loads(row["paths"]))


def describe(tx: Tx, row: Row) -> Json:
    pin, touched = json.loads(row["pin"]), json.loads(row["paths"])
    age, changed = tx.content.age(pin, touched)
    shared = not row["task"] or tx.db.one(
        f"SELECT 1 FROM attempts WHERE id = ? AND {SHARED}", [row["id"]]
    )
    passed = "SELECT 1 FROM results WHERE key = ? AND content = ?"
    return {
        **{field: row[field] for field in ("id", *_STATED)},
        "paths": touched,
        "visibility": "project" if shared else "task",
        "revision": pin["revision"],
        "evidence": age,
        "changed": changed[: limits.PATHS],
        "resolved": bool(row["resolved"]),
        "flaky": bool(tx.db.one(passed, [row["key"], row["content"]])),
        **origin(tx, row),
    }


def add(
    tx: Tx,
    text: str,
    *,
    why: str | None = None,
    paths: Sequence[str] = (),
    task: str | None = None,
    share: bool = False,
    key: str | None = None,
) -> Json:
    """Report what did not work. It is about `paths`, or else the files that are changed now."""
    attempt, text = tx.new_id(ids.ATTEMPT, key), required(text, "attempt")
    named = [boundary.resolve(tx.repo, tx.cwd, typed)[1] for typed in several(paths)]
    if len(named) > limits.PATHS:
        raise Invalid(f"that is over the limit of {limits.PATHS} paths", "name their directories")
    pin = tx.content.pin(filter(None, named))
    touched = list(filter(None, named)) if named else changed_files(tx)
    body: AttemptAdded = {"text": text, "cause": "reported", "pin": pin, "paths": touched}
    if why:
        body["why"] = why.strip()
    if on := tasks.current(tx, task):
        body["task"] = on
    if share:
        body["share"] = True
    tx.record("attempt.added", attempt, body, id=attempt)
    return describe(tx, find(tx, attempt))


def changed_files(tx: Tx) -> list[str]:
    return boundary.roll_up(map(boundary.canonical, tx.content.uncommitted))


def list_attempts(tx: Tx, *, task: str | None = None, limit: int = 50) -> Json:
    """The attempts that the caller can see, newest first, each with its age in this checkout."""
    rows = f"attempts WHERE {visible(tx)}" + (" AND task = :task" if task else "")
    parameters: Json = {"task": task and tasks.find(tx, task)["id"]}
    order = "clock DESC, id"
    expect(tx, tx.db.all(f"SELECT paths FROM {rows} ORDER BY {order} LIMIT 50", parameters))
    return tx.listing(rows, parameters, order, limit, describe)
