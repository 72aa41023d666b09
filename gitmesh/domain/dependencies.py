"""Every edge is kept. Taken in record order, one that closes a cycle is ignored."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping

from gitmesh.store.index import Db

TABLES = """
CREATE TABLE edges (
    task TEXT, after TEXT, rank TEXT, ignored INT DEFAULT 0, PRIMARY KEY (task, after))
    WITHOUT ROWID;
CREATE INDEX edges_by_after ON edges (after);
CREATE INDEX edges_ignored ON edges (task) WHERE ignored;
-- Tasks whose readiness is to be worked out again; `rewired` if a cycle may have come or gone.
CREATE TABLE unsettled (task TEXT PRIMARY KEY, rewired INT) WITHOUT ROWID;
"""
_UNFINISHED = """SELECT after FROM edges JOIN tasks ON id = after
    WHERE task = ? AND NOT ignored AND status NOT IN ('done', 'dropped')"""


def put(db: Db, task: str, edges: Mapping[str, str]) -> None:
    """Set a task's edges, each with the rank of the record that added it."""
    old = {
        row[0]: row[1] for row in db.execute("SELECT after, rank FROM edges WHERE task = ?", [task])
    }
    rewired = False
    if old != edges:
        db.execute("DELETE FROM edges WHERE task = ?", [task])
        db.executemany("INSERT INTO edges VALUES (?, ?, ?, 0)", [(task, *e) for e in edges.items()])
        rewired = bool(old.get(task) or db.one("SELECT 1 FROM edges WHERE after = ?", [task]))
    sql = "INSERT INTO unsettled VALUES (?, ?2) ON CONFLICT DO UPDATE SET rewired = rewired OR ?2"
    db.execute(sql, (task, rewired))


def settle(db: Db) -> None:
    if db.one("SELECT 1 FROM unsettled WHERE rewired"):
        _break_cycles(db)
    affected = """
        WITH RECURSIVE family (id) AS (SELECT task FROM unsettled
            UNION SELECT parent FROM tasks JOIN family USING (id) WHERE parent IS NOT NULL
                AND EXISTS (SELECT 1 FROM edges WHERE after = family.id)),
        affected (id) AS (
            SELECT id FROM family
            UNION SELECT edges.task FROM unsettled CROSS JOIN edges ON after = unsettled.task
            UNION SELECT tasks.id FROM affected CROSS JOIN tasks ON parent = affected.id)
        SELECT id, parent, waiting FROM affected CROSS JOIN tasks USING (id)"""
    for task, parent, waiting in db.all(affected):
        if bool(waits_for(db, task, parent)) != waiting:
            db.execute("UPDATE tasks SET waiting = ? WHERE id = ?", (not waiting, task))
    db.execute("DELETE FROM unsettled")


def waits_for(db: Db, task: str, parent: str | None) -> list[str]:
    """A task's unfinished dependencies, and its ancestors' that lie outside their own family."""
    found = db.column(_UNFINISHED, [task])
    for ancestor in lineage(db, parent):
        theirs = db.column(_UNFINISHED, [ancestor])
        found += [other for other in theirs if ancestor not in lineage(db, other)]
    return list(dict.fromkeys(found))


def lineage(db: Db, task: str | None) -> Iterator[str]:
    """A task, its parent, and so on up."""
    seen = set()
    while task and task not in seen:
        seen.add(task)
        yield task
        task = db.value("SELECT parent FROM tasks WHERE id = ?", [task])


def route(start: str, goal: str, after: Callable[[str], Iterable[str]]) -> list[str] | None:
    """A chain of dependencies from `start` to `goal`, if there is one."""
    came_from: dict[str, str | None] = {start: None}
    queue = [start]
    for task in queue:
        if task == goal:
            chain = [goal]
            while previous := came_from[chain[0]]:
                chain.insert(0, previous)
            return chain
        for following in after(task):
            if following not in came_from:
                came_from[following] = task
                queue.append(following)
    return None


def _break_cycles(db: Db) -> None:
    edges = [tuple(row) for row in db.execute("SELECT task, after FROM edges ORDER BY rank, after")]
    kept: dict[str, list[str]] = {}
    ignored = set()
    for task, after in _peel([edge[::-1] for edge in _peel([edge[::-1] for edge in edges])]):
        if route(after, task, lambda other: kept.get(other, ())):
            ignored.add((task, after))
        else:
            kept.setdefault(task, []).append(after)
    before = {tuple(row) for row in db.execute("SELECT task, after FROM edges WHERE ignored")}
    for edge in before ^ ignored:
        sql = "UPDATE edges SET ignored = ? WHERE task = ? AND after = ?"
        db.execute(sql, (edge in ignored, *edge))
        db.execute("INSERT OR IGNORE INTO unsettled VALUES (?, 0)", edge[:1])


def _peel(edges: list[tuple[str, ...]]) -> list[tuple[str, ...]]:
    """The edges that a cycle leads to. Nearly always there are none, and that is found quickly."""
    incoming: dict[str, int] = {}
    outgoing: dict[str, list[str]] = {}
    for source, target in edges:
        incoming[target] = incoming.get(target, 0) + 1
        outgoing.setdefault(source, []).append(target)
    free = [node for node in outgoing if node not in incoming]
    for node in free:
        for target in outgoing.pop(node, ()):
            incoming[target] -= 1
            if not incoming[target]:
                free.append(target)
    return [edge for edge in edges if edge[0] in outgoing]
