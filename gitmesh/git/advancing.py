"""Moving a person's branch forward. A checked-out one moves with its files, or not at all."""

from __future__ import annotations

import os

from gitmesh import files, text
from gitmesh.git import committed, refs, worktree
from gitmesh.git.repo import GitError, Repo

_REASON = "mesh land"  # in the reflog
# Where git notes the branch that a rebase or a bisection will return to.
_RETURNS_TO = ("rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START")
_FAST_FORWARD = (
    *("merge", "--quiet", "--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore"),
    "--no-verify-signatures",
)


def advance(repo: Repo, branch: str, old: str | None, new: str, lock: int) -> str | None:
    """Move a branch from `old` to its descendant `new`. Returns why not, if it did not move.

    git keeps `lock`, and finishes, even if this process is killed.
    """
    ref = f"refs/heads/{branch}"
    if _is_set_aside(repo, branch):
        return "it is being rebased or bisected"
    roots = _checked_out_in(repo, ref)
    if len(roots) > 1:
        return f"it is checked out in {len(roots)} worktrees"
    if roots:
        return _advance_with_files(repo, roots[0], branch, old, new, lock)
    try:
        repo.git("update-ref", "-m", _REASON, ref, new, old or "", keep=[lock])
    except GitError as error:
        return text.one_line(error.message)
    return None


def _is_set_aside(repo: Repo, branch: str) -> bool:
    for git_dir in (repo.common_dir, *repo.linked_git_dirs()):
        for name in _RETURNS_TO:
            noted = os.fsdecode(files.read(f"{git_dir}/{name}") or b"").strip()
            if noted.removeprefix("refs/heads/") == branch:
                return True
    return False


def _checked_out_in(repo: Repo, ref: str) -> list[str]:
    """List the folders of the worktrees that are on a branch, even those that are gone."""
    roots = []
    root = ""
    for line in worktree.split(repo.git("worktree", "list", "--porcelain", "-z")):
        if line.startswith("worktree "):
            root = line.removeprefix("worktree ")
        elif line == f"branch {ref}":
            roots.append(root)
    return roots


def _advance_with_files(
    repo: Repo, root: str, branch: str, old: str | None, new: str, lock: int
) -> str | None:
    on_branch = [each for each in repo.worktrees() if refs.head(each)[0] == branch]
    if not on_branch:
        return f"it is checked out in {text.word(root)}, which is not there"
    checkout = on_branch[0]
    where = f"it is checked out in {text.word(checkout.root or root)}"
    if worktree.mid_operation(checkout):
        return f"{where}, in the middle of a merge"
    if refs.head(checkout) != (branch, old):
        return "it has moved"
    # git would bring back a file that someone has deleted and not staged.
    arriving = committed.difference(repo, old, new) if old else {}
    if in_the_way := worktree.status(checkout).changed.keys() & arriving.keys():
        return f"{where}, with changes to {text.some(sorted(in_the_way))}"
    settings = ["-c", f"branch.{branch}.mergeOptions="]
    # Either could start a daemon, which would keep the lock.
    settings += ["-c", "maintenance.auto=false", "-c", "core.fsmonitor=false"]
    env = {"GIT_REFLOG_ACTION": _REASON}
    done = checkout.run(*settings, *_FAST_FORWARD, new, env=env, keep=[lock])
    if done.returncode:
        return f"{where}, and git says: {text.one_line(done.stderr.decode(errors='replace'))}"
    return None
