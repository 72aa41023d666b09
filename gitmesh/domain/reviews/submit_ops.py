"""Submitting a task for review."""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

from gitmesh import text
from gitmesh.domain.claims import claims
from gitmesh.domain.core import kinds
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.reviews import landed, landings, merging, own_work, reviews, verifying
from gitmesh.domain.tasks import hold_ops, targets, tasks
from gitmesh.domain.tasks.targets import Target
from gitmesh.domain.tasks.tasks import Task
from gitmesh.errors import Ambiguous, Conflict, Invalid, NotFound
from gitmesh.git import branches, landing
from gitmesh.store import mark_keys

if TYPE_CHECKING:
    from gitmesh.domain.core.bodies import TaskSubmitted
    from gitmesh.json_types.tasks import ReviewedTask


def submit(tx: Tx, typed: str | None, *, summary: str | None) -> ReviewedTask:
    """Put a task, by default the caller's own, in review at this checkout's commit."""
    task = _own_task(tx) if typed is None else tasks.find(tx, typed)
    if task.is_closed:
        raise Conflict(f"task {task.id} is {task.status}", "`mesh task reopen` reopens it")
    hold_ops.require_owner(tx, task)
    if tx.actor.is_launched:
        return _leave_to_worker(tx, task, summary)
    _require_committed(tx, task)
    return _submit(tx, task, summary, is_checked=False)


def submit_checked(tx: Tx, task: Task, summary: str | None) -> None:
    """Submit for a worker, which has committed the task's work and seen its checks pass."""
    _submit(tx, task, summary, is_checked=True)


def _leave_to_worker(tx: Tx, task: Task, summary: str | None) -> ReviewedTask:
    """Keep a launched agent's summary. Its worker submits the task, once the checks pass."""
    if task.id != tasks.current(tx):
        hold_ops.refuse_if_launched(tx, "submit another task")
    tx.marks.set(mark_keys.asked_summary(task.id), summary or "")
    tx.warn("stop now: the worker will commit and check your work, and submit it if it passes")
    return reviews.describe_task(tx, task)


def _submit(tx: Tx, task: Task, summary: str | None, *, is_checked: bool) -> ReviewedTask:
    target = targets.require(tx)
    base, revision = _commits(tx, target)
    body = cast("TaskSubmitted", landings.describe_change(tx, tx.repo, base, revision))
    commit = landings.landed_in(tx, body, target)
    _require_change(tx, task, body, target, has_landed=commit is not None)
    if not is_checked:
        verifying.require_pass(tx, task)

    if summary and summary.strip():
        body["summary"] = summary.strip()
    body["pushed"] = tx.slow_work.ask(branches.is_pushed, tx.repo, revision)
    body["contents"] = _content_digests(tx, task)
    if commit is None and not is_checked:
        _warn_of_obstacles(tx, task, body, target)
    tx.record(kinds.TASK_SUBMITTED.of(task.id, body))
    if commit:
        landed.record(tx, task.id, commit)
    return reviews.describe_task(tx, tasks.find(tx, task.id))


def _own_task(tx: Tx) -> Task:
    own = tasks.mine(tx)
    candidates = [task for task in own if task.status != "review"] or own
    if not candidates:
        raise NotFound("you have no task", "give its id; `mesh task list` shows them")
    if len(candidates) > 1:
        named = text.some([task.id for task in candidates], 8)
        raise Ambiguous(f"you have several tasks: {named}", "give the id of one")
    return candidates[0]


def _require_committed(tx: Tx, task: Task) -> None:
    """Refuse uncommitted changes. An untracked file counts only if it was written for the task."""
    content = tx.content
    unrelated = content.status.untracked.difference(claims.paths_written_for(tx, task.id))
    changed = content.uncommitted.keys() | content.uncommitted_modes.keys()
    if dirty := sorted(changed - unrelated):
        hint = "commit first: a submission names a commit"
        raise Conflict(f"not committed: {text.some(dirty)}", hint)


def _commits(tx: Tx, target: Target) -> tuple[str, str]:
    """Return the commit at which this checkout left the target, and its own."""
    revision = tx.content.status.revision
    base = target.merge_base(tx.repo, revision)
    if revision is None or base is None:
        raise Invalid(
            f"this checkout shares no commit with {text.word(target.name)}",
            f"if tasks land on another branch, {targets.SET_IT}",
        )
    return base, revision


def _require_change(
    tx: Tx, task: Task, body: TaskSubmitted, target: Target, *, has_landed: bool
) -> None:
    """Refuse a submission that would make a task done although no work on it is there."""
    if has_landed:
        has_change = own_work.has_new_commit(tx, task, tx.repo)
    else:
        has_change = bool(
            tx.slow_work.ask(landing.changed_paths, tx.repo, body["base"], body["revision"])
        )
    if not has_change:
        raise Conflict(
            f"nothing has been committed here for task {task.id}:"
            f" this checkout has no change that {text.word(target.name)} lacks",
            "submit it from the branch that has its work; `mesh task close` needs no commit",
        )


def _content_digests(tx: Tx, task: Task) -> list[str]:
    """Return the digests that stand for this commit: with the untracked files here, or without."""
    digests = [tx.content.committed_digest, tx.content.digest]
    if task.verify and (passed := verifying.current_pass(tx, task.verify)):
        digests.append(passed.content)
    return list(dict.fromkeys(digests))


def _warn_of_obstacles(tx: Tx, task: Task, body: TaskSubmitted, target: Target) -> None:
    if tx.store.remote and not body["pushed"]:
        push = f"git push {text.word(target.remote or tx.store.remote)}"
        branch = text.word(body.get("branch", "HEAD:refs/heads/BRANCH"))
        tx.warn(f"others cannot fetch this commit until it is pushed: `{push} {branch}`")
    if left_out := own_work.uncommitted(tx, task, tx.content):
        tx.warn(f"not in the submission, as git does not track it: {text.some(left_out)}")
    if files := merging.conflicts(tx, body["revision"], target):
        body["conflicted"] = True
        name = text.word(target.name)
        tx.warn(f"it conflicts with {name} in {text.some(files)}; merge {name} and submit again")
