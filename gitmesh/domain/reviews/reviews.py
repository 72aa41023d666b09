"""The review of a task: how it stands. It depends on git's refs, so it is worked out on read."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gitmesh import text
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.identity import agents
from gitmesh.domain.tasks import comments, dependencies, submissions, targets, task_json, tasks
from gitmesh.domain.tasks.submissions import Approval, Submission
from gitmesh.domain.tasks.tasks import Task

if TYPE_CHECKING:
    from gitmesh.domain.core.bodies import LooseEnds
    from gitmesh.json_types.tasks import LooseEndsJson, ReviewedTask, ReviewJson


def prepare(tx: Tx, listed: list[Task]) -> None:
    """Work out at once whether each of these tasks merges, before they are described one by one."""
    if any(task.status == "review" for task in listed) and (target := targets.find(tx)):
        from gitmesh.domain.reviews import merging  # most tasks are not in review

        merging.try_together(tx, listed, target)


def describe_task(tx: Tx, task: Task) -> ReviewedTask:
    return {**task_json.describe(tx, task), "review": describe(tx, task)}


def describe(tx: Tx, task: Task) -> ReviewJson | None:
    """Describe the review of a task that is in review, or has been sent back."""
    if task.status != "review" and task.changes is None:
        return None
    # Most tasks are not in review, and need none of these.
    from gitmesh.domain.reviews import merging, moved_branches, verifying

    submission = submissions.current(tx, task) or submissions.of_task(tx, task.id)[-1]
    changes = comments.get(tx, task.id, task.changes)
    approval = _best_approval(tx, submission)
    moved_to = moved_branches.moved_to(tx, submission)
    target = targets.find(tx)
    conflicts = None
    if target and not changes:
        conflicts = merging.conflicts(tx, submission.revision, target)
    review: ReviewJson = {
        "state": "waiting",
        "revision": submission.revision,
        "moved_to": moved_to,
        "passed": verifying.has_passed_on(tx, task, submission),
        "approved_by": approval.by if approval else None,
        "approved_by_name": agents.name_of(tx, approval.by) if approval else None,
        "may_land": approval is not None and approval.counts_for_landing,
        "changes": comments.describe(tx, changes) if changes else None,
        "target": target.name if target else None,
        "merges": None if conflicts is None else not conflicts,
        "conflicts": conflicts or [],
        "frees": _count_freed(tx, task),
    }
    if changes:
        review["state"] = "changes"
    elif moved_to:
        review["state"] = "outdated"
    elif approval:
        review["state"] = "approved"
    return review


def _best_approval(tx: Tx, submission: Submission) -> Approval | None:
    """Return a person's approval of the submitted commit, or else an agent's."""
    approvals = submissions.approvals_of(tx, submission)
    approvals.sort(key=lambda approval: not approval.counts_for_landing)
    return approvals[0] if approvals else None


def _count_freed(tx: Tx, task: Task) -> int:
    """Count the tasks that wait for this one and no other."""
    waiting = tasks.waiting_for(tx, task.id)
    return sum(dependencies.waits_for(tx.db, each.id, each.parent) == [task.id] for each in waiting)


def in_words(review: ReviewJson) -> str:
    """State how a review stands, in a few words and with nobody's free text."""
    facts = ["passed" if review["passed"] else "no pass"]
    approver = text.word(review["approved_by_name"] or "")
    if review["moved_to"]:
        facts.append("branch moved")
    elif review["may_land"]:
        facts.append("approved")
    elif review["approved_by"]:
        facts.append(f"approved by agent {approver}")
    else:
        facts.append("not approved")
    if review["merges"] is None:
        facts.append("not fetched")
    else:
        facts.append("merges" if review["merges"] else "conflicts")
    if review["frees"]:
        facts.append(f"frees {review['frees']:,}")
    return ", ".join(facts)


def loose_ends_in_words(ends: LooseEnds | LooseEndsJson) -> str:
    facts = []
    if ends["in_review"]:
        facts.append("it was still in review, and its code has not landed")
    elif ends["unlanded"]:
        facts.append("its commits have not landed")
    if ends["uncommitted"]:
        facts.append(f"it has uncommitted work in {text.some(ends['uncommitted'])}")
    if ends["open_tasks"]:
        facts.append(f"it needs {text.some(ends['open_tasks'], 10)}, still open")
    return ", and ".join(facts)
