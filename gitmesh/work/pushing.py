"""Pushing a task's branch, so that its work outlasts this computer. It never forces."""

from __future__ import annotations

from contextlib import suppress

from gitmesh import text
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.tasks import submissions, targets, tasks
from gitmesh.errors import Conflict, MeshError
from gitmesh.flows.landing import destinations
from gitmesh.git import branches, lfs, refs, task_branches
from gitmesh.git.network import Link
from gitmesh.records import clock
from gitmesh.store import mark_keys


def remote_for_branches(tx: Tx) -> str | None:
    """Return the remote to which a shared mesh's workers push their branches."""
    if tx.store.remote is None:
        return None
    return targets.require(tx).remote or tx.store.remote


def push_branch(tx: Tx, task: str, branch: str) -> None:
    """In a shared mesh, push a task's branch if it has work. `tx` is in the task's worktree."""
    remote = remote_for_branches(tx)
    revision = targets.local_tip(tx, branch)
    if remote is None or revision is None or revision in targets.remote_tips(tx, branch):
        return
    if refs.is_ancestor(tx.repo, revision, destinations.tip(tx)):
        return
    _refuse_protected_files(tx, task, branch, revision)
    _upload_large_files(tx, remote, revision)
    link = Link(tx.repo, remote, tx.config.timeout(in_hook=False))
    for reason in link.push({f"refs/heads/{branch}": revision}).rejected.values():
        message = f"{remote} refuses branch {text.word(branch)}: {text.one_line(reason, 200)}"
        raise Conflict(message, f"if it has others' commits, merge them in {tx.repo.root}")
    task_branches.note_pushed(tx.repo, remote, branch, revision)
    tx.marks.set(mark_keys.pushed_by_worker(branch), revision)


def delete_landed_branch(tx: Tx, task: str, branch: str, revision: str) -> None:
    """Delete a landed branch on the remote, if a worker pushed it and it has not moved since."""
    if tx.marks.take(mark_keys.pushed_by_worker(branch)) != revision:
        return
    target = targets.require(tx)
    landed = tasks.find(tx, task).landed or revision
    if target.remote is None or target.remote_tip is None:
        return
    if not refs.is_ancestor(tx.repo, landed, target.remote_tip):
        return  # it has landed only here, so the branch is the remote's one copy of the work
    ref = f"refs/heads/{branch}"
    link = Link(tx.repo, target.remote, tx.config.timeout(in_hook=False))
    with suppress(MeshError):  # a branch that stays does no harm
        if not link.push({ref: ""}, expected={ref: revision}).rejected:
            refs.discard(tx.repo, f"refs/remotes/{target.remote}/{branch}", expected=revision)


def _upload_large_files(tx: Tx, remote: str, revision: str) -> None:
    link = Link(tx.repo, remote, tx.config.land_timeout / clock.SECOND)
    if failure := lfs.upload(link, revision):
        masked, _ = text.mask(failure)
        message = f"its branch is not pushed, as {text.one_line(masked, 300)}"
        raise Conflict(message, f"`git lfs push {remote} HEAD` in {tx.repo.root} says more")


def _refuse_protected_files(tx: Tx, task: str, branch: str, revision: str) -> None:
    """Refuse to push protected files. The worker commits none, but an agent can."""
    public = [destinations.tip(tx), *targets.remote_tips(tx, branch)]
    public += [
        each.revision
        for each in submissions.of_task(tx, task)
        if branches.is_pushed(tx.repo, each.revision)
    ]
    touched = task_branches.paths_touched(tx.repo, revision, beyond=public)
    if protected := list(filter(tx.config.is_protected, touched)):
        message = f"its branch is not pushed, as its commits have {text.some(protected)}"
        raise Conflict(message, f"take that out of them in {tx.repo.root}, or push it yourself")
