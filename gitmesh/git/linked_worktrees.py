"""Making and removing worktrees: lasting ones for tasks, and scratch ones for a check."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from gitmesh import files
from gitmesh.git import worktree
from gitmesh.git.repo import SCRATCH_PREFIX, GitError, Repo

INCLUDE_FILE = ".worktreeinclude"
# A check needs every file, even if the checkout that we were started in is sparse.
_WHOLE = ("-c", "core.sparseCheckout=false", "-c", "submodule.recurse=false")


def add(repo: Repo, path: str, *, branch: str | None, start: str | None) -> Repo:
    """Make a worktree at the absolute `path`, and return it.

    With both `branch` and `start`, the branch is made at that commit. With `branch` alone it must
    exist, and with `start` alone HEAD is detached.
    """
    if branch and start:
        args = ["--no-track", "-b", branch, "--", path, start]
    elif branch:
        args = ["--", path, branch]
    else:
        args = ["--detach", "--", path, start or "HEAD"]
    with _one_at_a_time(repo):
        repo.git(*_WHOLE, "worktree", "add", "--quiet", *args)
    made = Repo.around(path, repo.env)
    assert made
    return made


def remove(repo: Repo, path: str) -> bool:
    """Remove a worktree with its ignored files, or forget one whose folder is gone.

    Its branch stays. Returns False, and removes nothing, if it has changes or is locked.
    """
    with _one_at_a_time(repo):
        # With status.showUntrackedFiles=no, git would take new files for no change.
        args = ("-c", "status.showUntrackedFiles=all", "worktree", "remove", "--", path)
        return repo.ask(*args) is not None


@contextmanager
def _one_at_a_time(repo: Repo) -> Iterator[None]:
    """Take the lock for adding and removing worktrees.

    A git that lists the worktrees fails on one that another git has half made.
    """
    descriptor = files.lock(f"{repo.mesh_dir}/worktrees.lock", None)
    assert descriptor is not None
    try:
        yield
    finally:
        os.close(descriptor)


def copy_included(source: Repo, destination: Repo) -> list[str]:
    """Copy the ignored files that the source's `.worktreeinclude` names, and return their paths.

    A file that the destination has is left as it is.
    """
    if source.root is None or not os.path.isfile(f"{source.root}/{INCLUDE_FILE}"):
        return []
    args = ("ls-files", "-z", "--others", "--ignored", f"--exclude-from={INCLUDE_FILE}")
    named = [name for name in worktree.split(source.git(*args)) if not name.endswith("/")]
    copied = []
    for name in sorted(worktree.ignored(source, named)):
        path = f"{destination.root}/{name}"
        folder = os.path.dirname(path)
        is_behind_link = os.path.realpath(folder) != folder
        if os.path.lexists(path) or is_behind_link:
            continue
        try:
            os.makedirs(folder, exist_ok=True)
        except (FileExistsError, NotADirectoryError):  # the destination has a file there
            continue
        shutil.copy2(f"{source.root}/{name}", path, follow_symlinks=False)
        copied.append(name)
    return copied


@contextmanager
def scratch(repo: Repo, commit: str) -> Iterator[Repo]:
    """Make a worktree in the temporary folder, at `commit`, and remove it afterwards.

    It is no checkout of the mesh. One that a killed process left is removed first.
    """
    remove_abandoned(repo)
    name = SCRATCH_PREFIX + os.urandom(6).hex()
    # The lock comes first and goes last, so a scratch worktree without one is abandoned.
    descriptor = files.lock(_lock_path(repo, name), None)
    assert descriptor is not None
    try:
        parent = os.path.realpath(repo.env.get("TMPDIR") or tempfile.gettempdir())
        os.mkdir(f"{parent}/{name}", 0o700)
        yield add(repo, f"{parent}/{name}", branch=None, start=commit)
    finally:
        _discard(repo, name)
        os.close(descriptor)


def reset(scratch: Repo, commit: str) -> None:
    """Make a scratch worktree match a commit exactly: what an earlier check left could sway one."""
    if not os.path.basename(scratch.git_dir).startswith(SCRATCH_PREFIX):
        raise ValueError(f"{scratch.root} is not a scratch worktree")
    # git finds its repository by this file, and without it could find one further up.
    if not os.path.isfile(f"{scratch.root}/.git"):
        raise GitError("the check has damaged its worktree", "it must leave `.git` alone")
    scratch.git(*_WHOLE, "checkout", "--quiet", "--force", "--detach", commit, "--")
    if scratch.ask("clean", "-xffdq") is None:
        _make_writable(str(scratch.root))
        scratch.git("clean", "-xffdq")


def _lock_path(repo: Repo, name: str) -> str:
    return f"{repo.mesh_dir}/{name}.lock"


def remove_abandoned(repo: Repo) -> None:
    """Remove the scratch worktrees that killed processes have left."""
    parent = f"{repo.common_dir}/worktrees"
    if not os.path.isdir(parent):
        return
    for name in os.listdir(parent):
        if name.startswith(SCRATCH_PREFIX) and not files.is_locked(_lock_path(repo, name)):
            _discard(repo, name)


def _discard(repo: Repo, name: str) -> None:
    """Delete a scratch worktree. `git worktree remove` refuses one that a kill left half made."""
    git_dir = f"{repo.common_dir}/worktrees/{name}"
    if pointer := files.read(f"{git_dir}/gitdir"):
        dot_git = os.path.join(git_dir, os.fsdecode(pointer).rstrip("\n"))
        root = os.path.dirname(dot_git)
        if os.path.basename(root) == name:
            _make_writable(root)
            shutil.rmtree(root, ignore_errors=True)
    with _one_at_a_time(repo):
        shutil.rmtree(git_dir, ignore_errors=True)
    files.remove(_lock_path(repo, name))


def _make_writable(root: str) -> None:
    """Make our folders under `root` writable.

    Some build tools leave read-only folders, from which nothing can be deleted.
    """
    for folder, _, _ in os.walk(root):
        if not os.access(folder, os.W_OK) and os.stat(folder).st_uid == os.getuid():
            os.chmod(folder, 0o700)
