"""Removing the worktrees whose work has landed, and no others."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from gitmesh import text
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.memory import launches
from gitmesh.domain.tasks import targets, tasks
from gitmesh.gate import Gate
from gitmesh.git import linked_worktrees, refs, task_branches, worktree
from gitmesh.git.repo import Repo
from gitmesh.work import agent_process, assignments, byproducts, pushing, worktrees

if TYPE_CHECKING:
    from gitmesh.json_types.work import Cleaned, CleanedWorktree


def clean(gate: Gate, *, dry_run: bool) -> Cleaned:
    """Remove each of the workers' worktrees that may go, and say why the others stay."""
    gate.notice_landings()
    with gate.read() as tx:
        found = sorted(worktrees.every(tx.repo).items())
        described = [remove(tx, task, repo, dry_run=dry_run) for task, repo in found]
    return {"worktrees": described, "dry_run": dry_run}


def remove(tx: Tx, task: str, repo: Repo, *, dry_run: bool = False) -> CleanedWorktree:
    folder = launches.folder_of(tx.repo, task)
    lock = assignments.lock_task(tx.repo, task)
    try:
        if lock is None or agent_process.is_running(folder):
            reason: str | None = "it is being worked on"
        else:
            reason = _why_keep(tx, task, repo)
        if reason is None and not dry_run:
            reason = _remove(tx, task, repo)
    finally:
        if lock is not None:
            os.close(lock)
    return {"task": task, "path": str(repo.root), "removed": reason is None, "reason": reason}


def warn_of_worktrees(gate: Gate) -> None:
    """Say that workers' worktrees remain, since they are in a folder where nobody would look."""
    if left := worktrees.every(gate.repo):
        gate.warnings.append(
            f"this leaves {text.count(len(left), 'worktree')} that `mesh work` made;"
            " `mesh work --clean` removes those whose work has landed, and names the others"
        )


def _why_keep(tx: Tx, task_id: str, repo: Repo) -> str | None:
    task = tasks.get(tx, task_id)
    if task is None:
        return "its task is unknown"
    if task.status == "review":
        return "its task is in review"
    if not task.is_closed:
        return f"its task is {task.status}"
    if repo.git_dir == tx.repo.git_dir:
        return "this command runs in it"
    _, revision = refs.head(repo)
    landed = list(targets.require(tx).tips)
    if task.landed and task.submission:  # a squash has the work, and not the commits
        landed.append(task.submission["revision"])
    if revision is None or not any(refs.is_ancestor(tx.repo, revision, tip) for tip in landed):
        return "it has commits that have not landed"
    if changed := byproducts.uncommitted_work(repo):
        return f"it has uncommitted changes to {text.some(changed)}"
    return None


def _remove(tx: Tx, task: str, repo: Repo) -> str | None:
    branch, revision = refs.head(repo)
    task_branches.discard(repo, worktree.status(repo))  # only byproducts are left by now
    if not linked_worktrees.remove(tx.repo, str(repo.root)):
        return "git will not remove it: it may be locked, or have submodules"
    if branch and revision and task_branches.is_named_for(task, branch):
        refs.delete(tx.repo, f"refs/heads/{branch}", expected=revision)
        pushing.delete_landed_branch(tx, task, branch, revision)
    return None
