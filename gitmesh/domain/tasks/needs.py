"""What a task's dependencies mean for whoever works on it: is their code in this checkout?"""

from __future__ import annotations

from typing import TYPE_CHECKING

from gitmesh import text
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.tasks import dependencies, targets, tasks
from gitmesh.domain.tasks.tasks import Task
from gitmesh.git import refs

if TYPE_CHECKING:
    from gitmesh.json_types.tasks import NeededTask


def describe(tx: Tx, task: Task) -> list[NeededTask]:
    needed = tasks.dependencies_of(tx, task.id)
    missing = [] if task.is_closed else missing_here(tx, needed)
    return [
        {
            "id": other.id,
            "title": other.title,
            "status": other.status,
            "tainted": other.is_tainted("title"),
            "unlanded": other.is_unlanded,
            "missing": other in missing,
        }
        for other in needed
    ]


def through_epics(tx: Tx, task: Task) -> list[Task]:
    """Return what a task's ancestors come after, and the parts of all that it waits for.

    An epic has no code of its own, so these are what the task's checkout must also have.
    """
    direct = tasks.dependencies_of(tx, task.id)
    awaited = list(direct)
    for ancestor in tasks.ancestors_of(tx, task):
        for edge in dependencies.of_task(tx.db, ancestor.id):
            if not (edge.inner or edge.ignored) and (other := tasks.get(tx, edge.after)):
                awaited.append(other)
    found = {member.id: member for other in awaited for member in tasks.family_of(tx, other)}
    for other in direct:
        del found[other.id]
    return list(found.values())


def missing_here(tx: Tx, needed: list[Task]) -> list[Task]:
    """Return the tasks that have landed, and whose code the caller's checkout does not have."""
    landed = [task for task in needed if task.landed]
    if not landed or tx.repo.root is None:
        return []
    commits = {task.id: _commits_of(task) for task in landed}
    present = refs.in_head(tx.repo, [commit for each in commits.values() for commit in each])
    return [task for task in landed if present.isdisjoint(commits[task.id])]


def _commits_of(task: Task) -> list[str]:
    """Return the commits that have a task's code: the landed one, and the submitted one.

    A branch that is stacked on the task has only the second.
    """
    submitted = task.submission["revision"] if task.submission else None
    return [commit for commit in (task.landed, submitted) if commit]


def problem(tx: Tx, needed: Task, missing: list[Task]) -> str | None:
    """Say why a closed dependency's code is not in the caller's checkout, if it is not."""
    if needed.status == "dropped":
        return "it was dropped, so its work will not come"
    if needed.is_unlanded:
        return "its code has not landed"
    if needed in missing:
        return f"this checkout lacks it; {_how_to_update(tx)} brings it"
    return None


def _how_to_update(tx: Tx) -> str:
    target = targets.find(tx)
    if target is None:
        return "merging the branch that it landed on"
    if target.remote and targets.newest_tip(tx, target) == target.remote_tip:
        return f"`git fetch {text.word(target.remote)} && git merge {text.word(target.name)}`"
    return f"`git merge {text.word(target.local_branch)}`"


def warn_of_problems(tx: Tx, task: Task) -> None:
    needed = tasks.dependencies_of(tx, task.id) + through_epics(tx, task)
    missing = missing_here(tx, needed)
    for other in needed:
        if said := problem(tx, other, missing):
            tx.warn(f"task {task.id} needs {other.id}: {said}")
