"""Reviewing a submission: approving its commit, or sending it back with changes."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gitmesh import text
from gitmesh.domain.core import kinds
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.reviews import moved_branches, reviews
from gitmesh.domain.tasks import hold_ops, holds, submissions, tasks
from gitmesh.domain.tasks.submissions import Submission
from gitmesh.domain.tasks.tasks import Task
from gitmesh.errors import Conflict, Invalid, Refused
from gitmesh.records.envelope import Source

if TYPE_CHECKING:
    from gitmesh.domain.core.bodies import TaskCommented
    from gitmesh.json_types.tasks import ReviewedTask


def review(
    tx: Tx, typed: str, *, approve: bool, changes: str | None, seen: str | None = None
) -> ReviewedTask:
    """Approve a task or send it back. `seen` is the commit that the reviewer read."""
    if bool(approve) == (changes is not None):
        raise Invalid("a review approves, or asks for changes", "give --approve or --changes TEXT")
    task = tasks.find(tx, typed)
    submission = submissions.current(tx, task)
    if task.status != "review" or submission is None:
        hint = f"`mesh task comment {task.id} TEXT` reaches its owner"
        if task.is_closed:
            hint = f"`mesh task reopen {task.id}` reopens it"
        raise Conflict(f"task {task.id} is {task.status}, and not in review", hint)
    if seen is not None and seen != submission.revision:
        now = submission.revision[:12]
        message = f"task {task.id} has been submitted again since you read it, and is now at {now}"
        raise Conflict(message, "read its changes again")
    _refuse_own_work(tx, task)
    if changes is None:
        _approve(tx, submission)
    else:
        send_back(tx, task, text.required(changes, "description of the changes"))
    return reviews.describe_task(tx, tasks.find(tx, task.id))


def _refuse_own_work(tx: Tx, task: Task) -> None:
    if tx.actor.is_person:
        return
    workers = {hold.agent for hold in holds.of_task(tx, task.id)}
    workers.update(submission.by for submission in submissions.of_task(tx, task.id))
    if tx.actor.id in workers:
        hint = "another agent or a person reviews it; to change it, commit and submit again"
        raise Refused(f"task {task.id} is your own work", hint)


def _approve(tx: Tx, submission: Submission) -> None:
    if tx.actor.id not in [each.by for each in submissions.approvals_of(tx, submission)]:
        tx.record(kinds.TASK_APPROVED.of(submission.task, {"revision": submission.revision}))
    if moved_to := moved_branches.moved_to(tx, submission):
        approved = submission.revision[:12]
        tx.warn(f"this approves {approved}, as submitted; the branch has moved to {moved_to[:12]}")
    if not tx.actor.is_person:
        tx.warn("only a person's approval counts for landing")


def send_back(tx: Tx, task: Task, changes: str, source: Source | None = None) -> None:
    """Return a task in review to its owner, with what must change."""
    body: TaskCommented = {"text": changes, "purpose": "changes"}
    tx.record(kinds.TASK_COMMENTED.of(task.id, body), source=source)
    hold_ops.undo_closes(tx, task, ending=[], source=source)
    if task.owner is None:
        tx.warn(f"task {task.id} has no owner; whoever starts it gets these changes")
