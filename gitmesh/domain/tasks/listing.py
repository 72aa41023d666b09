"""Lists of tasks: by status, label, owner, parent, plan and landing, flat or as a tree."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING

from gitmesh.domain.core import rows, texts
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.identity import agents
from gitmesh.domain.tasks import dependencies, task_json, tasks
from gitmesh.domain.tasks.tasks import Task
from gitmesh.errors import Invalid
from gitmesh.records import ids
from gitmesh.store.tables import Page, Sql, values
from gitmesh.text import comma_separated

if TYPE_CHECKING:
    from gitmesh.json_types.common import Listing
    from gitmesh.json_types.tasks import Status, TaskJson, TreeTask

AT_THE_TOP = Sql("+parent IS NULL")  # the plus keeps SQLite off the index of parents
_IN_FAMILY = """id IN (WITH RECURSIVE family (id) AS (SELECT id FROM tasks WHERE parent = :top
    UNION SELECT tasks.id FROM family JOIN tasks ON parent = family.id) SELECT id FROM family)"""


def list_tasks(
    tx: Tx,
    *,
    status: Sequence[str],
    all: bool,
    label: str | None,
    owner: str | None,
    parent: str | None,
    tree: bool,
    limit: int,
) -> Listing[TaskJson]:
    """List tasks by priority, then age. Done and dropped ones are listed only if asked for."""
    wanted: Sequence[str] = [word.lower() for word in comma_separated(status)]
    if unknown := set(wanted).difference(tasks.STATUSES):
        raise Invalid(f"{min(unknown)!r} is not a status", f"use {', '.join(tasks.STATUSES)}")
    if not wanted:
        wanted = tasks.STATUSES if all else tasks.UNFINISHED
    if owner is not None:
        owner = agents.find(tx, owner).id
    where = matching(wanted, label=label, owner=owner)
    top = tasks.find(tx, parent).id if parent else None
    family = where
    if top:
        family &= in_family(top) if tree else is_part_of(top)
    page = tasks.page(tx, family, limit)
    if not tree:
        return rows.listing(tx, page, task_json.describe)
    items: list[TaskJson] = []
    for task, depth in islice(_trees(tx, page.rows, where, top, limit), len(page.rows)):
        item: TreeTask = {**task_json.describe(tx, task), "depth": depth}
        items.append(item)
    return {"items": items, "total": page.total}


def _trees(
    tx: Tx, first: list[Task], where: Sql, top: str | None, limit: int
) -> Iterator[tuple[Task, int]]:
    """Yield the tree that each of the `first` tasks is in, each task with its depth."""
    seen = set()
    for member in first:
        if member.id in seen:
            continue
        stack = [(_root(tx, member, where, top), 0)]
        while stack:
            task, depth = stack.pop()
            if task.id in seen:
                continue
            seen.add(task.id)
            yield task, depth
            if task.parts:
                parts = tasks.page(tx, where & is_part_of(task.id), limit).rows
                stack += [(part, depth + 1) for part in reversed(parts)]


def _root(tx: Tx, task: Task, where: Sql, top: str | None) -> Task:
    """Climb from a task for as long as the parent is one of those to list."""
    for ancestor in islice(dependencies.lineage(tx.db, task.id), 1, None):
        listed = tasks.page(tx, where & Sql("id = :ancestor", ancestor=ancestor), limit=0).rows
        if ancestor == top or not listed:
            break
        task = listed[0]
    return task


def list_ready(tx: Tx, label: str | None, limit: int) -> Listing[TaskJson]:
    return rows.listing(tx, tasks.ready(tx, limit, label=label), task_json.describe)


def in_family(epic: str) -> Sql:
    """Return the condition for a task to be one of an epic's parts, or of theirs."""
    return Sql(_IN_FAMILY, top=epic)


def family_ids(tx: Tx, epic: str) -> list[str]:
    return tx.db.column(f"SELECT id FROM tasks WHERE {_IN_FAMILY}", {"top": epic})


def has_words(typed: str) -> Sql:
    """Return the condition for a task to have these words, or an id that starts so."""
    terms = [f"{term}*" for term in texts.terms(typed)]
    found = texts.entities_matching(texts.all_of(terms) or '""')
    by_id = "SELECT id FROM tasks WHERE id >= :start AND id < :start || '~'"
    return Sql(f"id IN ({found} UNION {by_id})", found, start=_id_start(typed))


def _id_start(typed: str) -> str | None:
    start = typed.strip().lower()
    return start if start.startswith(f"{ids.TASK}-") else None


def members(tx: Tx, epic: str | None) -> list[str]:
    """Return the ids of an epic's parts or, for None, of the unfinished tasks at the top.

    A task is at the top unless it is a part of an unfinished epic.
    """
    if epic:
        order = f"closed IS NOT NULL, {tasks.BY_PRIORITY}"
        return tx.db.column(f"SELECT id FROM tasks WHERE parent = ? ORDER BY {order}", [epic])
    is_part = """EXISTS (SELECT 1 FROM families own JOIN families above ON above.task = own.parent
        WHERE own.task = id AND NOT own.looped AND above.status NOT IN ('done', 'dropped'))"""
    sql = f"""SELECT id FROM tasks WHERE status IN ('open', 'active', 'blocked', 'review')
        AND (+parent IS NULL OR NOT {is_part}) ORDER BY {tasks.BY_PRIORITY}"""
    return tx.db.column(sql)


def with_status(
    tx: Tx,
    statuses: Sequence[str],
    limit: int = 0,
    *,
    label: str | None = None,
    owner: str | None = None,
) -> Page[Task]:
    """Return tasks by priority, then age."""
    return tasks.page(tx, matching(statuses, label=label, owner=owner), limit)


def matching(statuses: Sequence[str], *, label: str | None = None, owner: str | None = None) -> Sql:
    """Return the condition for a task to have one of these statuses, this label and this owner."""
    wanted = values("statuses", statuses)
    where = Sql(f"status IN {wanted}", wanted) & tasks.has_label(label)
    if owner is not None:
        where &= Sql("owner = :owner", owner=owner)
    return where


def is_part_of(epic: str) -> Sql:
    """Return the condition for a task to be one of an epic's own parts."""
    return Sql("parent = :epic", epic=epic)


def reserved(tx: Tx, limit: int) -> Page[Task]:
    where = Sql("status = 'open' AND reserved_for IS NOT NULL")
    return tasks.TABLE.page(tx.db, where, tasks.BY_PRIORITY, limit)


def in_progress(tx: Tx) -> list[Task]:
    """Return the active and blocked tasks that have an owner."""
    clause = (
        f"WHERE status IN ('active', 'blocked') AND owner IS NOT NULL ORDER BY {tasks.BY_PRIORITY}"
    )
    return tasks.TABLE.all(tx.db, clause)


def count_by_status(tx: Tx) -> dict[Status, int]:
    counts = dict.fromkeys(tasks.STATUSES, 0)
    for status, count in tx.db.all("SELECT status, count(*) FROM tasks GROUP BY status"):
        counts[status] = count
    return counts


def unfinished_ids(tx: Tx) -> list[str]:
    """Return the ids of the tasks that are not closed, or whose code has yet to land."""
    closed = values("closed", tasks.CLOSED)
    sql = f"SELECT id FROM tasks WHERE status NOT IN {closed} OR loose_ends IS NOT NULL"
    return tx.db.column(sql, closed.parameters)


def epics_unfinished_first(tx: Tx, limit: int) -> list[Task]:
    order = f"closed IS NOT NULL, closed DESC, {tasks.BY_PRIORITY}"
    return tasks.TABLE.all(
        tx.db, f"INDEXED BY tasks_epics WHERE parts ORDER BY {order} LIMIT ?", [limit]
    )


def of_plan(tx: Tx, plan: str) -> list[Task]:
    return tasks.TABLE.all(tx.db, "WHERE plan = ? ORDER BY clock", [plan])


def titles_of_plans(tx: Tx) -> list[tuple[str, str]]:
    """Return the plan and the title of each task of a plan, but for the parents."""
    sql = "SELECT plan, title FROM tasks WHERE plan IS NOT NULL AND NOT parts"
    return [(plan, title) for plan, title in tx.db.execute(sql)]


def all_landed(tx: Tx) -> list[Task]:
    return tasks.TABLE.all(tx.db, "WHERE landed IS NOT NULL")


def landed_by(tx: Tx, commits: Iterable[str]) -> list[Task]:
    wanted = values("commits", commits)
    return tasks.TABLE.all(tx.db, f"WHERE landed IN {wanted} ORDER BY closed", wanted.parameters)


def landed_between(tx: Tx, start: int, end: int, limit: int = 0) -> list[Task]:
    """Return the tasks that landed after `start` and up to `end`, the latest first."""
    clause = "WHERE landed IS NOT NULL AND closed > ? AND closed <= ? ORDER BY closed DESC LIMIT ?"
    return tasks.TABLE.all(
        tx.db, f"INDEXED BY tasks_by_landing {clause}", [start, end, limit or -1]
    )
