"""Closing a task. An agent's close says what was left unfinished, or under a policy is refused."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gitmesh import paths, text
from gitmesh.domain.core import kinds
from gitmesh.domain.core.contents import Content
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.handoffs import workplaces
from gitmesh.domain.identity import checkouts
from gitmesh.domain.reviews import landings, own_work, reviews, verifying
from gitmesh.domain.tasks import (
    dependencies,
    hold_ops,
    holds,
    submissions,
    targets,
    task_json,
    tasks,
)
from gitmesh.domain.tasks.targets import Target
from gitmesh.domain.tasks.tasks import Task
from gitmesh.errors import Conflict
from gitmesh.git import landing
from gitmesh.records import limits

if TYPE_CHECKING:
    from gitmesh.domain.core.bodies import CommittedChange, LooseEnds, TaskClosed
    from gitmesh.json_types.tasks import TaskJson


def close(tx: Tx, typed: str, *, result: str | None, share: bool, drop: bool) -> TaskJson:
    """Close a task. One that is closed keeps its status: it can be given a note, or confirmed."""
    hold_ops.refuse_if_launched(tx, "close a task")
    task = tasks.find(tx, typed)
    confirms = tx.actor.is_person and task.loose_ends is not None
    if drop and task.status == "done":
        tx.warn(f"--drop is ignored, as task {task.id} is done; `mesh task reopen` it first")
    if task.is_closed and not (result or share or confirms):
        tx.warn(f"task {task.id} was {task.status} already")
        return task_json.describe(tx, task)
    hold_ops.require_owner(tx, task)
    body: TaskClosed = {"status": "done", "holds": holds.unended(tx, task.id)}
    if task.status == "dropped" or (drop and not task.is_closed):
        body["status"] = "dropped"
    if not task.is_closed:
        verifying.require_pass(tx, task)
        if task.has_unfinished_parts and (drop or tx.actor.is_person):
            _warn_of_parts(tx, task, drop)
        if drop:
            _warn_of_dependants(tx, task)
        elif not tx.actor.is_person and (ends := _loose_ends(tx, task)):
            _warn_or_refuse(tx, task, ends)
            body["loose_ends"] = ends
    if result:
        body["result"] = result.strip()
        if task.result and task.result != body["result"]:
            tx.warn(f"replaced the earlier result; `mesh log --task {task.id} --json` still has it")
    if share:
        body["share"] = True
    tx.record(kinds.TASK_CLOSED.of(task.id, body))
    return task_json.describe_now(tx, task.id)


def _warn_of_parts(tx: Tx, task: Task, drop: bool) -> None:
    parts = text.some(dependencies.unfinished_parts(tx.db, task.id), 10)
    fate = "cannot start while it is dropped" if drop else "stay open"
    tx.warn(f"its unfinished parts {fate}: {parts}")


def _warn_of_dependants(tx: Tx, task: Task) -> None:
    if waiting := [other.id for other in tasks.waiting_for(tx, task.id)]:
        tx.warn(f"{text.some(waiting, 10)} waited for it, and can now go ahead without its work")


def _warn_or_refuse(tx: Tx, task: Task, ends: LooseEnds) -> None:
    facts = reviews.loose_ends_in_words(ends)
    if tx.config.tasks_done == "landed":
        hint = "here a task is done when it lands: commit, then `mesh task submit`"
        if ends["in_review"]:
            hint = "here a task is done when it lands, which a person sees to"
        elif ends["open_tasks"]:
            hint = f"finish those first; `mesh task update {task.id} --block REASON` asks a person"
        raise Conflict(f"task {task.id} is not done: {facts}", hint)
    tx.warn(f"task {task.id} is closed, but {facts}; a person will be asked to look at it")


def _loose_ends(tx: Tx, task: Task) -> LooseEnds | None:
    """Find what is unfinished about a task that the caller says is done."""
    open_tasks = dependencies.waits_for(tx.db, task.id, task.parent)
    open_tasks += dependencies.unfinished_parts(tx.db, task.id)
    ends: LooseEnds = {
        "uncommitted": [],
        "unlanded": task.status == "review",
        "in_review": task.status == "review",
        "open_tasks": open_tasks[: limits.PATHS],
    }
    for content in _workplaces(tx, task):
        if not ends["uncommitted"] and not ends["unlanded"]:
            _add_work(tx, task, content, ends)
    if task.changes:  # it was sent back, wherever its branch is
        ends["unlanded"] = True
    if ends["unlanded"] or ends["uncommitted"] or ends["open_tasks"]:
        return ends
    return None


def _workplaces(tx: Tx, task: Task) -> list[Content]:
    """Return the caller's checkout and, if that is another, the one where it worked on the task."""
    found = [tx.content]
    checkout = workplaces.checkout_of(tx, task.id, tx.actor.id)
    if checkout and checkout != checkouts.id_of(tx) and (repo := checkouts.local(tx).get(checkout)):
        found.append(Content(repo, tx.slow_work))
    return found


def _add_work(tx: Tx, task: Task, content: Content, ends: LooseEnds) -> None:
    """Add a checkout's uncommitted and unlanded work, with what will recognise it if it lands."""
    names = own_work.uncommitted(tx, task, content)
    ends["uncommitted"] = paths.roll_up(filter(limits.is_path, map(paths.canonical, names)))
    target = targets.find(tx)
    revision = content.status.revision
    base = target.merge_base(content.repo, revision) if target else None
    if target is None or revision is None or base is None or (base == revision and not names):
        return
    change = landings.describe_change(tx, content.repo, base, revision)
    ends["unlanded"] = _is_unlanded(tx, task, content, change, target)
    if names:
        files = (change["files"] if ends["unlanded"] else {}) | content.blobs(names)
        change["complete"] = landings.fit_in_record(list(files))
        change["files"] = files if change["complete"] else {}
    if names or ends["unlanded"]:
        ends["change"] = change


def _is_unlanded(
    tx: Tx, task: Task, content: Content, change: CommittedChange, target: Target
) -> bool:
    """Say whether a checkout has commits for the task that the target lacks."""
    repo = content.repo
    if not tx.slow_work.ask(landing.changed_paths, repo, change["base"], change["revision"]):
        return False
    hold = tasks.hold_of(tx, task)
    carries_on = bool(hold and hold.is_inherited) or bool(submissions.of_task(tx, task.id))
    if not carries_on and not own_work.has_new_commit(tx, task, repo):
        return False
    return landings.landed_in(tx, change, target) is None
