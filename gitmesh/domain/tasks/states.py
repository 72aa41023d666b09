"""A task's state: its status, with `open` told apart by whether the task could start."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gitmesh.domain.core.tx import Tx
from gitmesh.domain.tasks import task_json, tasks
from gitmesh.domain.tasks.tasks import Task
from gitmesh.store.tables import Page, Sql

if TYPE_CHECKING:
    from gitmesh.json_types.board import State, TaskLink

_CONDITIONS: dict[State, str] = {
    "waiting": "status = 'open' AND waiting = 1",
    "ready": "status = 'open' AND waiting = 0",
    "active": "status = 'active'",
    "blocked": "status = 'blocked'",
    "review": "status = 'review'",
    "done": "closed IS NOT NULL",
}
LISTED = tuple(_CONDITIONS)


def of(task: Task) -> State:
    if task.status == "open":
        return "waiting" if task.waiting else "ready"
    return task.status


def page(tx: Tx, state: State, among: Sql, limit: int, skip: int) -> Page[Task]:
    """Return the tasks in one state, by priority. `done` has all closed ones, the latest first."""
    order = "closed DESC" if state == "done" else tasks.BY_PRIORITY
    return tasks.TABLE.page(tx.db, Sql(_CONDITIONS[state]) & among, order, limit, skip=skip)


def link(task: Task) -> TaskLink:
    return {
        "id": task.id,
        "title": task.title,
        "state": of(task),
        "progress": task_json.progress(task),
        "tainted": task.is_tainted("title"),
    }
