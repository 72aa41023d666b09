"""Getting a task's worktree ready for its agent: the work so far, the target, and the setup."""

from __future__ import annotations

from gitmesh.domain.reviews import merging
from gitmesh.domain.tasks import comments, needs, targets, tasks
from gitmesh.errors import Conflict
from gitmesh.flows import checking
from gitmesh.flows.landing import destinations
from gitmesh.git import linked_worktrees, refs, task_branches
from gitmesh.install import clients, shipped
from gitmesh.work import byproducts, committing, prerequisites, worktrees
from gitmesh.work.assignments import Assignment
from gitmesh.work.job import Job
from gitmesh.work.worker import Worker


def open_job(worker: Worker, assignment: Assignment) -> Job:
    """Find or make the task's worktree."""
    with worker.reading() as tx:
        job = Job(worker, assignment, worktrees.open_for(tx, assignment.task))
    for warning in tx.warnings:
        job.tell("warning", warning)
    return job


def prepare(job: Job) -> None:
    _commit_handed_over_changes(job)
    _merge_target_if_needed(job)
    if not job.worktree.is_set_up():
        _set_up(job)


def _commit_handed_over_changes(job: Job) -> None:
    """Commit what a handoff brought. If the setup rewrote a file first, it would be a byproduct."""
    if not job.worktree.is_new or task_branches.is_merging(job.repo):
        return
    if byproducts.uncommitted_work(job.repo):
        committing.commit(job)


def _merge_target_if_needed(job: Job) -> None:
    """Merge the target into work that did not land with it, or that lacks a prerequisite."""
    if task_branches.is_merging(job.repo):
        return
    with job.reading() as tx:
        task = tasks.find(tx, job.task)
        target = targets.require(tx)
        base = destinations.tip(tx)
        is_needed = bool(needs.missing_here(tx, prerequisites.of_task(tx, task)))
        if changes := comments.get(tx, task.id, task.changes):
            _, revision = refs.head(job.repo)
            conflicts = revision and merging.conflicts(tx, revision, target)
            is_needed |= changes.is_from_landing or bool(conflicts)
    if is_needed and not refs.contains(job.repo, base):
        committing.commit(job)
        task_branches.merge(job.repo, base, f"Merge {target.name}")


def _set_up(job: Job) -> None:
    path = job.worktree.path
    with job.reading() as tx:
        settings = tx.config
    job.tell("setup", path)
    with byproducts.noting(job.repo):
        linked_worktrees.copy_included(job.worker.repo, job.repo)
        clients.cover_worktree(job.repo, shipped.program())  # git's hooks were off
        if failure := checking.set_up(job.repo, settings, job.worker.stop_if_interrupted):
            message = f"work.setup {failure.in_words}: {checking.end_of_output(failure)}"
            raise Conflict(message, f"try it in {path}")
    job.worktree.note_set_up()
