"""A task's worktree: finding or making it, on the right branch and with the work so far."""

from __future__ import annotations

import os
from itertools import count

from gitmesh import files
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.identity import checkouts, worker_agents
from gitmesh.domain.memory import launches
from gitmesh.domain.tasks import submissions, targets
from gitmesh.errors import Conflict
from gitmesh.flows.landing import destinations
from gitmesh.git import linked_worktrees, refs, task_branches
from gitmesh.git.repo import Repo
from gitmesh.structs import Struct
from gitmesh.work import earlier_work
from gitmesh.work.earlier_work import EarlierWork

_FOLDER = "gitmesh/worktrees"
_SET_UP = "mesh-set-up"  # a file in a worktree's git directory


class Worktree(Struct):
    repo: Repo
    branch: str
    is_new: bool = False  # it has just been made

    @property
    def path(self) -> str:
        return str(self.repo.root)

    def is_set_up(self) -> bool:
        """Say whether the setup has run to its end here."""
        return files.read(f"{self.repo.git_dir}/{_SET_UP}") is not None

    def note_set_up(self) -> None:
        files.replace(f"{self.repo.git_dir}/{_SET_UP}", b"")


def every(repo: Repo) -> dict[str, Repo]:
    """Return the worktrees that workers have made in this clone, by their tasks."""
    found = {}
    for checkout in repo.worktrees():
        parent, task = os.path.split(str(checkout.root))
        if os.path.dirname(parent).endswith(f"/{_FOLDER}"):
            found[task] = checkout
    return found


def _new_path(tx: Tx, task: str) -> str:
    data = tx.repo.env.get("XDG_DATA_HOME") or f"{tx.home or os.path.expanduser('~')}/.local/share"
    project = os.path.basename(tx.repo.common_dir.removesuffix("/.git"))
    clone = worker_agents.clone_id(tx)[-6:]
    return f"{os.path.realpath(data)}/{_FOLDER}/{project}-{clone}/{task}"


def open_for(tx: Tx, task: str) -> Worktree:
    """Return a task's worktree, with whatever was last done on it elsewhere."""
    earlier = earlier_work.to_build_on(tx, task)
    existing = every(tx.repo).get(task)
    if existing and task_branches.is_half_made(existing):
        task_branches.discard_half_made(existing)
        existing = None
    if existing is None:
        made = _make(tx, task, earlier)
    else:
        task_branches.clear_stale_locks(existing)
        made = Worktree(repo=existing, branch=_branch_of(tx, task, existing))
    if earlier and earlier.checkout != checkouts.id_of(tx, made.repo):
        earlier_work.apply(tx, made.repo, earlier, is_new=made.is_new)
    return made


def _branch_of(tx: Tx, task: str, existing: Repo) -> str:
    """Return the branch that a worktree was made on. Its agent may have left that."""
    checkout = checkouts.id_of(tx, existing)
    for launch in reversed(launches.of_task(tx, task)):
        if launch.checkout == checkout and targets.local_tip(tx, launch.branch):
            return launch.branch
    branch, _ = refs.head(existing)
    if branch is None:
        raise Conflict(f"{existing.root} is on no branch", "check out the task's branch there")
    return branch


def _make(tx: Tx, task: str, earlier: EarlierWork | None) -> Worktree:
    path = _new_path(tx, task)
    task_branches.forget_missing(tx.repo, path)
    branch = _own_branch(tx, task, earlier) or _new_branch(tx, task)
    start = None
    if targets.local_tip(tx, branch) is None:
        start = earlier.revision if earlier and earlier.revision else destinations.tip(tx)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    repo = linked_worktrees.add(tx.repo, path, branch=branch, start=start)
    return Worktree(repo=repo, branch=branch, is_new=True)


def _own_branch(tx: Tx, task: str, earlier: EarlierWork | None) -> str | None:
    """Return the branch of a task's earlier work, if the worker may commit on it."""
    if earlier is None or earlier.branch is None or not refs.is_branch_name(earlier.branch):
        return None
    branch = earlier.branch
    if earlier.is_handed_over and not task_branches.is_named_for(task, branch):
        return None
    target = targets.require(tx)
    checked_out = [refs.head(checkout)[0] for checkout in tx.repo.worktrees()]
    if branch in (target.branch, target.local_branch, *checked_out):
        return None
    return branch


def _new_branch(tx: Tx, task: str) -> str:
    """Name a branch that no earlier work on the task has used, as the remote may still have it."""
    used = {launch.branch for launch in launches.of_task(tx, task)}
    used.update(each.body.get("branch", "") for each in submissions.of_task(tx, task))
    name = task_branches.name_for(task)
    if targets.branch_tips(tx, "mesh"):
        name = task_branches.flat_name_for(task)
    numbered = (f"{name}-{number}" for number in count(2))
    if name not in used:
        return name
    return next(each for each in numbered if each not in used)
