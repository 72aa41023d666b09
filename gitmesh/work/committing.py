"""Committing what an agent left in its worktree, and nothing that is not its work."""

from __future__ import annotations

from gitmesh import text
from gitmesh.domain.tasks import tasks
from gitmesh.domain.tasks.tasks import Task
from gitmesh.errors import Conflict
from gitmesh.git import refs, task_branches, worktree
from gitmesh.work import byproducts
from gitmesh.work.job import Job


def commit(job: Job) -> list[str]:
    """Commit the uncommitted work, and so end any merge. Returns the protected files left out."""
    with job.reading() as tx:
        message = _message(tasks.find(tx, job.task))
        settings = tx.config
    _return_to_branch(job)
    changed = byproducts.uncommitted_work(job.repo)
    if task_branches.is_merging(job.repo):
        # What the merge brought is the target's, protected or not.
        brought = task_branches.as_in_merged_commit(job.repo, changed)
    else:
        brought = set()
    protected = [name for name in changed if settings.is_protected(name) and name not in brought]
    wanted = sorted(set(changed).difference(protected))
    task_branches.commit(job.repo, wanted, without=protected, message=message)
    return protected


def commit_and_warn(job: Job) -> None:
    """Commit the uncommitted work, and tell the person of any files that are left out."""
    if left_out := commit(job):
        job.tell("warning", f"not committed, as files.protected covers {text.some(left_out)}")


def _message(task: Task) -> str:
    """Word the commit. It may not even pass, so it lacks the trailer that closes a task."""
    return f"{text.one_line(task.title, 100)}\n\nWork on task {task.id}.\n"


def _return_to_branch(job: Job) -> None:
    """Put a worktree back on its branch, if its agent went on from there on another or on none."""
    repo, own_branch = job.repo, job.worktree.branch
    branch, revision = refs.head(repo)
    if branch == own_branch:
        return
    tip = refs.commit(repo, f"refs/heads/{own_branch}")
    goes_on = tip is None or (revision is not None and refs.is_ancestor(repo, tip, revision))
    if revision is None or not goes_on or worktree.mid_operation(repo):
        message = f"its agent left branch {text.word(own_branch)} in {job.worktree.path}"
        raise Conflict(message, "put its work back on that branch")
    task_branches.adopt_head(repo, own_branch, revision, expected=tip)
