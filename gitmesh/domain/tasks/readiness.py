"""Keeping up to date what a task's neighbours decide: whether it waits, and how its parts stand.

A fold notes what it may have changed, and `settle` goes on from there only as far as anything does.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from gitmesh.domain.tasks import dependencies
from gitmesh.domain.tasks.tasks import Task
from gitmesh.store.index import Db

if TYPE_CHECKING:
    from gitmesh.domain.tasks.cycles import Pair


def put(db: Db, task: Task, edges: Mapping[str, str]) -> None:
    """Set a task's parent, and its edges, each with the rank of the record that added it."""
    old = db.one("SELECT parent, status FROM families WHERE task = ?", [task.id])
    old_parent, old_status = old or (None, None)
    if (old_parent, old_status) != (task.parent, task.status):
        sql = """INSERT INTO families (task, parent, status) VALUES (?1, ?2, ?3)
            ON CONFLICT DO UPDATE SET parent = ?2, status = ?3"""
        db.execute(sql, (task.id, task.parent, task.status))
        _unsettle_dependants(db, task.id)
        for parent in filter(None, (old_parent, task.parent)):
            _unsettle(db, parent)
    is_relinked = _put_edges(db, task.id, edges) or old_parent != task.parent
    has_ways_out_and_in = bool(old_parent or (task.parent and edges))
    _unsettle(db, task.id, is_relinked and (has_ways_out_and_in or _is_linked_to(db, task.id)))


def remove(db: Db, task: str) -> None:
    """Forget a task that does not exist, or no longer does."""
    old = db.one("SELECT parent FROM families WHERE task = ?", [task])
    if old is None:
        return
    db.execute("DELETE FROM families WHERE task = ?", [task])
    _put_edges(db, task, {})
    _unsettle(db, old["parent"] or task, rewired=True)
    _unsettle_dependants(db, task)
    for part in _parts(db, task):
        _unsettle(db, part)


def _put_edges(db: Db, task: str, edges: Mapping[str, str]) -> bool:
    """Set a task's edges, and say whether they have changed."""
    old = dict(db.execute("SELECT after, rank FROM edges WHERE task = ?", [task]))
    if old == edges:
        return False
    db.execute("DELETE FROM edges WHERE task = ?", [task])
    new = [(task, after, rank) for after, rank in edges.items()]
    db.executemany("INSERT INTO edges (task, after, rank) VALUES (?, ?, ?)", new)
    return True


def _is_linked_to(db: Db, task: str) -> bool:
    sql = "SELECT 1 FROM edges WHERE after = ?1 UNION ALL SELECT 1 FROM families WHERE parent = ?1"
    return bool(db.one(sql, [task]))


def _parts(db: Db, task: str) -> list[str]:
    return db.column("SELECT task FROM families WHERE parent = ?", [task])


def _unsettle(db: Db, task: str, rewired: bool = False) -> None:
    sql = "INSERT INTO unsettled VALUES (?, ?2) ON CONFLICT DO UPDATE SET rewired = rewired OR ?2"
    db.execute(sql, (task, rewired))


def _unsettle_dependants(db: Db, task: str) -> None:
    db.execute("INSERT OR IGNORE INTO unsettled SELECT task, 0 FROM edges WHERE after = ?", [task])


def settle(db: Db) -> None:
    """After a batch of folds, work out again which links are ignored and which tasks wait."""
    if db.one("SELECT 1 FROM unsettled WHERE rewired"):
        _break_cycles(db)
    queue = db.column("SELECT task FROM unsettled")
    for task in queue:
        if _settle_task(db, task):
            queue += _parts(db, task)
    db.execute("DELETE FROM unsettled")


def _settle_task(db: Db, task: str) -> bool:
    """Update a task from its neighbours, and say whether what its parts inherit has changed."""
    sql = """SELECT own.status, own.holds_back, own.for_people, tasks.for_people AS is_for_people,
            verify IS NOT NULL AS has_verify, closed_by_parts,
            above.holds_back AS held_back, above.for_people AS parent_for_people
        FROM families own JOIN tasks ON id = own.task
        LEFT JOIN families above ON above.task = own.parent AND NOT own.looped WHERE own.task = ?"""
    row = db.one(sql, [task])
    if row is None:
        return False
    edges = dependencies.unfinished_edges(db, task)
    sql = "SELECT status, count(*) FROM families WHERE parent = ? AND NOT looped GROUP BY status"
    parts: dict[str, int] = dict(db.execute(sql, [task]))
    total = sum(parts.values())
    done = parts.get("done", 0)
    dropped = parts.get("dropped", 0)

    waiting = bool(edges or row["held_back"] or done + dropped < total)
    for_people = bool(row["is_for_people"] or row["parent_for_people"])
    is_complete = done > 0 and done + dropped == total
    if row["closed_by_parts"]:
        out_of_step = total > 0 and not is_complete
    else:  # an epic that someone holds, or that has a verify command, is closed by hand
        out_of_step = is_complete and row["status"] == "open" and not row["has_verify"]
    columns = "(waiting, kept_from_agents, out_of_step, parts, parts_done, parts_dropped)"
    settled = "(?2, ?3, ?4, ?5, ?6, ?7)"
    sql = f"UPDATE tasks SET {columns} = {settled} WHERE id = ?1 AND {columns} != {settled}"
    db.execute(sql, (task, waiting, for_people, out_of_step, total, done, dropped))

    waits_outside = any(not edge.inner for edge in edges)
    holds_back = bool(waits_outside or row["held_back"] or row["status"] in ("blocked", "dropped"))
    if (holds_back, for_people) == (row["holds_back"], row["for_people"]):
        return False
    sql = "UPDATE families SET holds_back = ?, for_people = ? WHERE task = ?"
    db.execute(sql, (holds_back, for_people, task))
    return True


def _break_cycles(db: Db) -> None:
    from gitmesh.domain.tasks import cycles  # most folds change no link

    parents = dict(db.execute("SELECT task, parent FROM families WHERE parent IS NOT NULL"))
    looping = cycles.looping_parts(parents)
    for task in looping.symmetric_difference(db.column("SELECT task FROM families WHERE looped")):
        db.execute("UPDATE families SET looped = ? WHERE task = ?", (task in looping, task))
        _unsettle(db, task)
        _unsettle(db, parents.get(task, task))
    for task in looping:
        del parents[task]

    edges = _pairs(db, "SELECT task, after FROM edges ORDER BY rank, after")
    inner = cycles.inner_edges(edges, parents)
    _flag_edges(db, '"inner"', inner)
    outer = [edge for edge in edges if edge not in inner]
    _flag_edges(db, "ignored", cycles.closing_edges(outer, parents))


def _flag_edges(db: Db, column: str, flagged: set[Pair]) -> None:
    """Set a column for just these edges."""
    before = _pairs(db, f"SELECT task, after FROM edges WHERE {column}")
    for task, after in flagged.symmetric_difference(before):
        sql = f"UPDATE edges SET {column} = ? WHERE task = ? AND after = ?"
        db.execute(sql, ((task, after) in flagged, task, after))
        _unsettle(db, task)


def _pairs(db: Db, sql: str) -> list[Pair]:
    return [(task, after) for task, after in db.execute(sql)]
