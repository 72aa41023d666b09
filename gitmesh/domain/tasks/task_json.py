"""A task as JSON. It stands apart from `tasks.py`, which every hook loads."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gitmesh.domain.core import rows
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.identity import agents
from gitmesh.domain.tasks import targets, tasks
from gitmesh.domain.tasks.tasks import Task
from gitmesh.records import clock, ids

if TYPE_CHECKING:
    from gitmesh.json_types.tasks import LooseEndsJson, PartCounts, TaskJson


def describe(tx: Tx, task: Task) -> TaskJson:
    return {
        "id": task.id,
        "title": task.title,
        "description": task.description,
        "status": task.status,
        "priority": task.priority,
        "labels": task.labels,
        "depends_on": tasks.dependency_ids(tx, task.id),
        "waiting": task.waiting and not task.is_closed,
        "parent": task.parent,
        "progress": progress(task),
        "for_people": task.kept_from_agents,
        "paths": [place["path"] for place in task.places],
        "external_id": task.external_id,
        "author": task.author,
        "verify": task.verify,
        "blocked": task.blocked,
        "result": task.result,
        "owner": task.owner,
        "owner_name": agents.optional_name(tx, task.owner),
        "reserved_for": task.reserved_for,
        "reserved_for_name": agents.optional_name(tx, task.reserved_for),
        "hold": task.hold,
        "provisional": tasks.is_provisional(tx, task),
        "stale": tasks.is_stale(tx, task),
        "revision": task.submission["revision"] if task.submission else None,
        "branch": task.branch,
        "pushed": _is_pushed(tx, task),
        "summary": task.summary,
        "landed": task.landed,
        "link": task.proposal["link"] if task.proposal else None,
        "loose_ends": describe_loose_ends(tx, task),
        **agents.origin(tx, task),
        "updated_at": clock.rfc3339(task.updated),
        "closed_at": None if task.closed is None else clock.rfc3339(task.closed),
    }


def describe_now(tx: Tx, task: str) -> TaskJson:
    """Read a task again, as after a write, and describe it."""
    return describe(tx, rows.find(tx, tasks.TABLE, ids.TASK, task))


def _is_pushed(tx: Tx, task: Task) -> bool | None:
    """Say whether others can fetch the submitted commit. It may have been pushed since."""
    if task.submission is None:
        return None
    if task.submission.get("pushed"):
        return True
    return targets.has_pushed(tx, task.branch, task.submission["revision"], ask=not task.is_closed)


def describe_loose_ends(tx: Tx, task: Task) -> LooseEndsJson | None:
    """Describe what an agent closed a task over, as far as that is still so."""
    ends = task.loose_ends
    if ends is None:
        return None
    others = tasks.by_ids(tx, ends["open_tasks"]).rows
    still_open = sorted(other.id for other in others if not other.is_closed)
    if not (task.is_unlanded or ends["in_review"] or still_open):
        return None
    return {
        "uncommitted": ends["uncommitted"],
        "unlanded": ends["unlanded"],
        "in_review": ends["in_review"],
        "open_tasks": still_open,
    }


def progress(task: Task) -> PartCounts | None:
    if not task.parts:
        return None
    total = task.parts - task.parts_dropped
    return {"done": task.parts_done, "total": total, "dropped": task.parts_dropped}
