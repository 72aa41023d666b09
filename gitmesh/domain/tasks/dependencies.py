"""The links from each task to its parent and to those that it comes after, and what it waits for.

Every link is kept, and one that closes a cycle is ignored. `readiness` keeps the tables up to date.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from gitmesh.store.index import Db
from gitmesh.store.tables import ALWAYS, Page, Table, values
from gitmesh.structs import Struct

if TYPE_CHECKING:
    from gitmesh.domain.tasks.cycles import Moment


class Edge(Struct):
    task: str
    after: str
    ignored: bool
    inner: bool  # it leads to one of the task's own parts, so it does not hold those back


class IgnoredLink(Struct):
    task: str
    after: str  # or its parent
    is_parent: bool
    rank: str


_EDGES = Table("edges", Edge)
_IGNORED = Table("ignored_links", IgnoredLink)
TABLES = """
CREATE TABLE edges (
    task TEXT, after TEXT, rank TEXT, ignored BOOL_INT DEFAULT 0, "inner" BOOL_INT DEFAULT 0,
    PRIMARY KEY (task, after)) WITHOUT ROWID;
CREATE INDEX edges_by_after ON edges (after);
CREATE INDEX edges_ignored ON edges (task) WHERE ignored;
-- What a task's neighbours were last settled by. Unlike its row in `tasks`, this outlives a fold.
-- `holds_back` and `for_people` are what its parts inherit.
CREATE TABLE families (
    task TEXT PRIMARY KEY, parent TEXT, status TEXT, looped BOOL_INT DEFAULT 0,
    holds_back BOOL_INT DEFAULT 0, for_people BOOL_INT DEFAULT 0) WITHOUT ROWID;
CREATE INDEX families_by_parent ON families (parent, looped, status) WHERE parent IS NOT NULL;
CREATE INDEX families_looped ON families (task) WHERE looped;
CREATE VIEW ignored_links AS
    SELECT task, after, 0 AS is_parent, rank FROM edges WHERE ignored
    UNION ALL SELECT task, parent, 1, task FROM families WHERE looped;
-- Tasks whose readiness is to be worked out again; `rewired` if a cycle may have come or gone.
CREATE TABLE unsettled (task TEXT PRIMARY KEY, rewired INT) WITHOUT ROWID;
"""


def of_task(db: Db, task: str) -> list[Edge]:
    return _EDGES.all(db, "WHERE task = ? ORDER BY rank, after", [task])


def of_tasks(db: Db, task_ids: Iterable[str]) -> list[Edge]:
    wanted = values("wanted", task_ids)
    return _EDGES.all(db, f"WHERE task IN {wanted} ORDER BY rank, after", wanted.parameters)


def ignored(db: Db, limit: int) -> Page[IgnoredLink]:
    """Return the links that would close a cycle."""
    return _IGNORED.page(db, ALWAYS, "rank, after", limit)


def linked_tasks(db: Db) -> list[str]:
    """Return every task that is at either end of an edge."""
    return db.column("SELECT task FROM edges UNION SELECT after FROM edges")


def upstream(db: Db, task: str) -> list[str]:
    """Return a task, and all that it comes after, directly or not."""
    sql = """WITH RECURSIVE chain (id) AS (
        SELECT ? UNION SELECT after FROM chain JOIN edges ON task = id) SELECT id FROM chain"""
    return db.column(sql, [task])


def downstream(db: Db, task: str) -> list[str]:
    """Return a task, and all that comes after it, directly or not."""
    sql = """WITH RECURSIVE chain (id) AS (
        SELECT ? UNION SELECT task FROM chain JOIN edges ON after = id) SELECT id FROM chain"""
    return db.column(sql, [task])


def unfinished_edges(db: Db, task: str) -> list[Edge]:
    """Return a task's edges that lead to an unfinished task, and are not ignored."""
    clause = """JOIN tasks ON id = after
        WHERE task = ? AND NOT ignored AND status NOT IN ('done', 'dropped') ORDER BY rank, after"""
    return _EDGES.all(db, clause, [task])


def unfinished_parts(db: Db, task: str) -> list[str]:
    sql = """SELECT task FROM families
        WHERE parent = ? AND NOT looped AND status NOT IN ('done', 'dropped') ORDER BY task"""
    return db.column(sql, [task])


def waits_for(db: Db, task: str, parent: str | None) -> list[str]:
    """Return a task's unfinished dependencies, and whatever delays its ancestors.

    An ancestor that is blocked or dropped is itself in the list.
    """
    found = [edge.after for edge in unfinished_edges(db, task)]
    for ancestor in lineage(db, parent and _parent_of(db, task)):
        status = db.value("SELECT status FROM families WHERE task = ?", [ancestor])
        if status in ("blocked", "dropped"):
            found.append(ancestor)
        found += [edge.after for edge in unfinished_edges(db, ancestor) if not edge.inner]
    return list(dict.fromkeys(found))


def lineage(db: Db, task: str | None) -> Iterator[str]:
    """Yield a task, its parent, and so on up."""
    while task:
        yield task
        task = _parent_of(db, task)


def _parent_of(db: Db, task: str) -> str | None:
    sql = "SELECT parent FROM families WHERE task = ? AND NOT looped"
    parent: str | None = db.value(sql, [task])
    return parent


def cycle_of(db: Db, link: IgnoredLink) -> list[str]:
    """Return the tasks by which an ignored link leads back to its own, beginning with `after`."""
    if link.is_parent:
        return list(lineage(db, link.after))
    from gitmesh.domain.tasks import cycles  # there is hardly ever one

    goal: Moment = ("start", link.task)
    moments = cycles.route(("finish", link.after), goal, lambda moment: _needs(db, moment))
    return list(dict.fromkeys(task for _, task in moments or ()))


def _needs(db: Db, moment: Moment) -> list[Moment]:
    name, task = moment
    found: list[Moment] = []
    if name == "finish":
        found.append(("start", task))
        sql = "SELECT task FROM families WHERE parent = ? AND NOT looped ORDER BY task"
    else:
        if parent := _parent_of(db, task):
            found.append(("start", parent))
        sql = 'SELECT after FROM edges WHERE task = ? AND NOT ignored AND NOT "inner"'
    for other in db.column(sql, [task]):
        found.append(("finish", other))
    return found


def ignored_keys(db: Db) -> set[tuple[str, str]]:
    """Return both ends of each ignored link, to give to `newly_ignored` after a write."""
    return {(link.task, link.after) for link in ignored(db, limit=0).rows}


def newly_ignored(db: Db, before: set[tuple[str, str]]) -> IgnoredLink | None:
    """Return a link that closes a cycle which a write has made, if it made one."""
    for link in ignored(db, limit=0).rows:
        if (link.task, link.after) not in before:
            return link
    return None
