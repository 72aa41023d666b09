"""The closed tasks whose code a task builds on, and whether the target has that code."""

from __future__ import annotations

from gitmesh.domain.core.tx import Tx
from gitmesh.domain.reviews import landings
from gitmesh.domain.tasks import dependencies, targets, tasks
from gitmesh.domain.tasks.tasks import Task
from gitmesh.flows.landing import destinations
from gitmesh.git import refs


def of_task(tx: Tx, task: Task) -> list[Task]:
    """Return the closed tasks whose code a task needs: what it and its ancestors come after.

    An epic's code is that of its parts, and the task itself may be one.
    """
    found: dict[str, Task] = {}
    for each in dependencies.lineage(tx.db, task.id):
        found |= {other.id: other for other in tasks.dependencies_of(tx, each) if other.is_closed}
    queue = [task, *found.values()]
    for whole in queue:
        for part in tasks.parts_of(tx, whole.id) if whole.parts else ():
            if part.status == "done" and part.id not in found:
                found[part.id] = part
                queue.append(part)
    return list(found.values())


def why_missing(tx: Tx, task: Task) -> str | None:
    """Say which prerequisite's code is not on the target, if any."""
    needed = of_task(tx, task)
    if not needed:
        return None
    target = targets.require(tx)
    base = destinations.tip(tx)
    for other in needed:
        if other.status == "dropped":
            remedy = f"`mesh task update {task.id} --not-after {other.id}` goes on without it"
            return f"it needs {other.id}, which was dropped; {remedy}"
        commit = other.landed
        if commit is None and other.submission:  # a person closed it in review
            commit = landings.landed_in(tx, other.submission, target)
        if other.is_unlanded or (other.submission and commit is None):
            return f"it needs {other.id}, which was closed over code that has not landed"
        if commit and not refs.is_ancestor(tx.repo, commit, base):
            return f"it needs {other.id}, whose commit {commit[:12]} is not on {target.name}"
    return None
