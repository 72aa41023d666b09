"""A task's records, folded.

A start begins a hold, and whatever ends a hold names it. A reopen names the closes that it undoes.
So no rule depends on which of two concurrent records is later, and a slow clock loses no close.
"""

from __future__ import annotations

from gitmesh.domain import dependencies, texts
from gitmesh.domain.tx import STAMP, stamp
from gitmesh.records import ids
from gitmesh.records.envelope import Json, Record
from gitmesh.store.catalog import Concept
from gitmesh.store.index import Db

_TABLES = f"""
CREATE TABLE tasks (
    id TEXT PRIMARY KEY, title TEXT, description TEXT, priority INT, labels TEXT, parent TEXT,
    verify TEXT, external_id TEXT COLLATE NOCASE, reserved_for TEXT, blocked TEXT, status TEXT,
    owner TEXT, hold TEXT, closes TEXT, submission TEXT, result TEXT, shared INT, updated INT,
    closed INT, waiting INT DEFAULT 0, {STAMP});
CREATE INDEX tasks_by_status ON tasks (status, waiting, priority, at, clock, reserved_for);
CREATE INDEX tasks_by_owner ON tasks (owner) WHERE owner IS NOT NULL;
CREATE INDEX tasks_by_parent ON tasks (parent) WHERE parent IS NOT NULL;
CREATE INDEX tasks_by_external_id ON tasks (external_id) WHERE external_id IS NOT NULL;
CREATE INDEX tasks_reserved ON tasks (reserved_for, status) WHERE reserved_for IS NOT NULL;
CREATE INDEX tasks_shared ON tasks (id) WHERE shared;
-- `ended` is the kind of the record that ended the hold.
CREATE TABLE holds (
    id TEXT, task TEXT, agent TEXT, execution TEXT, conversation TEXT, handoff TEXT,
    revision TEXT, took_from TEXT, ended TEXT, ended_at INT, clock INT, at INT,
    PRIMARY KEY (task, id));
CREATE INDEX holds_unended ON holds (task) WHERE ended IS NULL;
CREATE INDEX holds_lost ON holds (ended_at) WHERE ended IN ('task.yielded', 'task.started');
CREATE TABLE comments (task TEXT, id TEXT, text TEXT, author TEXT, {STAMP}, PRIMARY KEY (task, id));
"""
_STATED = ("title", "description", "priority", "parent", "blocked")
_FIXED = ("verify", "external_id", "reserved_for")
_WORDS = ("title", "description", "blocked", "verify", "result")


def _fold(db: Db, task: str, records: list[Record]) -> None:
    if db.execute("DELETE FROM tasks WHERE id = ?", [task]).rowcount:
        db.execute("DELETE FROM holds WHERE task = ?", [task])
        db.execute("DELETE FROM comments WHERE task = ?", [task])
    created = next((record for record in records if record.kind == "task.created"), None)
    if created is None:
        dependencies.put(db, task, {})
        texts.put(db, task)
        return
    edits = [created, *(record for record in records if record.kind == "task.updated")]
    row, edges, tainted = _stated(edits)
    row |= {field: created.body.get(field) for field in _FIXED}
    row |= _standing(db, task, records, row)
    tainted |= {"verify": created.tainted, "result": row.pop("result_tainted")}
    row |= stamp(created) | {"updated": max(r.body.get("dated", r.at) for r in records)}
    row["tainted"] = any(tainted.get(field) for field in (*_WORDS, "labels") if row[field])
    db.insert("tasks", id=task, **row)
    dependencies.put(db, task, edges)
    rest = "\n".join(filter(None, [*(row[field] for field in _WORDS[1:]), *row["labels"]]))
    about = (task, "task", row["tainted"], row["title"], rest)
    texts.put(db, task, about, *_comments(db, task, records))


def _stated(edits: list[Record]) -> tuple[Json, dict[str, str], dict[str, bool]]:
    """The fields, the edges with their ranks, and which fields a tainted writer set."""
    row: Json = {"description": "", "priority": 2, "parent": None, "blocked": None}
    labels: dict[str, bool] = {}
    edges: dict[str, str] = {}
    tainted = {}
    for record in edits:
        body = record.body
        for field in body.keys() & _STATED:
            row[field], tainted[field] = body[field], record.tainted
        for label in body.get("unlabels", ()):
            labels.pop(label, None)
        for label in body.get("labels", ()):
            labels.setdefault(label, record.tainted)
        for after in body.get("not_after", ()):
            edges.pop(after, None)
        for after in body.get("after", ()):
            edges.setdefault(after, f"{record.clock:016} {record.id}")
    return row | {"labels": sorted(labels)}, edges, tainted | {"labels": any(labels.values())}


def _standing(db: Db, task: str, records: list[Record], row: Json) -> Json:
    undone = {close for record in records for close in record.body.get("closes", ())}
    standing = [record for record in records if record.id not in undone]
    closes = [record for record in standing if record.kind == "task.closed"]
    submissions = [record for record in standing if record.kind == "task.submitted"]
    hold = _holds(db, task, records, closed=bool(closes))
    result = next((record for record in reversed(closes) if "result" in record.body), None)
    if closes:
        status = "done" if any(record.body["status"] == "done" for record in closes) else "dropped"
    elif submissions:
        status = "review"
    else:
        status = "blocked" if row["blocked"] is not None else "active" if hold else "open"
    given_up = any(record.kind == "task.released" for record in records)
    return {
        "status": status,
        "owner": hold and _holder(hold),
        "hold": hold and hold.id,
        "closes": [record.id for record in (*closes, *submissions)],
        "closed": closes[0].body.get("dated", closes[0].at) if closes else None,
        "submission": submissions[-1].body | {"id": submissions[-1].id} if submissions else None,
        "result": result and result.body["result"],
        "result_tainted": result and result.tainted,
        "shared": any(record.body.get("share") for record in records),
        "reserved_for": None if given_up else row["reserved_for"],
    }


def _holder(start: Record) -> str:
    """Only a person can begin a hold for someone else."""
    return str(start.body.get("agent", start.by)) if start.by[0] == ids.PERSON else start.by


def _holds(db: Db, task: str, records: list[Record], *, closed: bool) -> Record | None:
    """Write the holds, and return the owner's: the first that nothing has ended."""
    ended: dict[str, Record] = {}
    for record in records:
        for hold in record.body.get("holds", ()):
            ended.setdefault(hold, record)
    starts = {record.id: record for record in records if record.kind == "task.started"}
    for start in starts.values():
        end = ended.get(start.id)
        taken = [starts[hold] for hold in start.body.get("holds", ()) if hold in starts]
        db.insert(
            "holds",
            id=start.id,
            task=task,
            agent=_holder(start),
            execution=start.execution,
            conversation=start.body.get("conversation"),
            handoff=start.body.get("handoff"),
            revision=start.body.get("revision"),
            took_from=taken[0].id if taken else None,
            ended=end and end.kind,
            ended_at=end and end.at,
            clock=start.clock,
            at=start.seen,
        )
    return None if closed else next((s for s in starts.values() if s.id not in ended), None)


def _comments(db: Db, task: str, records: list[Record]) -> list[texts.Text]:
    found = []
    for record in records:
        if record.kind == "task.commented":
            words, author = record.body["text"], record.body.get("author")
            db.insert(
                "comments", task=task, id=record.id, text=words, author=author, **stamp(record)
            )
            found.append((record.id, "comment", record.tainted, "", words))
    return found


TASK = Concept(_TABLES + dependencies.TABLES, _fold, dependencies.settle)
