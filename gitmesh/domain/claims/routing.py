"""Choosing the next task, so that it keeps away from the files that others are changing."""

from __future__ import annotations

from gitmesh import paths, text
from gitmesh.domain.claims import claims
from gitmesh.domain.claims.claims import Claim
from gitmesh.domain.core import places
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.tasks import listing, tasks
from gitmesh.domain.tasks.tasks import Task
from gitmesh.errors import Conflict

_CANDIDATES = 200


def next_task(tx: Tx, *, label: str | None, takeover: bool) -> Task:
    """Return the task that `start --next` takes. With `takeover`, a stale one comes first."""
    if takeover:
        for task in listing.with_status(tx, ["active"], label=label).rows:
            is_allowed = tx.actor.is_person or not task.kept_from_agents
            if is_allowed and not task.has_unfinished_parts and tasks.is_stale(tx, task):
                return task
    return _next_ready(tx, label)


def _next_ready(tx: Tx, label: str | None) -> Task:
    """Return the first ready task, or one of its priority whose paths meet no live claim."""
    ready = tasks.ready(tx, limit=1, label=label).rows
    if not ready:
        which = "task" if label is None else f"task with the label {text.word(label)}"
        raise Conflict(f"no {which} is ready", "`mesh task list` shows what they wait for")
    first = ready[0]
    if not first.places:
        return first
    live = claims.of_others(tx)
    for task in tasks.ready(tx, _CANDIDATES, label=label).rows:
        if task.priority == first.priority and not _meets_any(task, live):
            return task
    return first


def _meets_any(task: Task, live: list[Claim]) -> bool:
    for place in task.places:
        anchor, expression = places.anchor(place["path"], place["pattern"])
        if any(_meets(anchor, expression, claim) for claim in live):
            return True
    return False


def _meets(anchor: str, expression: str | None, claim: Claim) -> bool:
    """Say whether a path or a pattern may have a file in common with a claim."""
    if claim.covers(anchor) or paths.covers(anchor, expression, claim.path):
        return True
    # Two patterns cannot be compared, so the folders in which they can match are.
    if expression is None or claim.is_pattern:
        return claim.anchor in paths.ancestors(anchor) or anchor in paths.ancestors(claim.anchor)
    return False
