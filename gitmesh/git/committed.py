"""What is staged or committed: the blob at each path, and the paths whose blobs differ."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import AbstractContextManager

from gitmesh import files
from gitmesh.git.repo import OFFLINE, GitError, Repo
from gitmesh.git.worktree import GITLINK, blob_or_absent, special_mode, split

_STAGED = ("diff", "--cached", "--raw", "-z", "--no-abbrev", "--no-renames", "--no-relative", "--")
_DIFF_TREE = (
    *("diff-tree", "-r", "-z", "--root", "--no-commit-id", "--no-renames"),
    "--end-of-options",
)

Differences = dict[str, tuple[str, str]]  # by path: the old value, and the new


class Tree:
    """The files of a commit."""

    __slots__ = ("blobs", "modes")

    def __init__(self) -> None:
        self.blobs: dict[str, str] = {}
        self.modes: dict[str, str] = {}  # those that are not PLAIN


def staged(repo: Repo, index: str | None = None) -> dict[str, str]:
    """Return each staged path with its blob. `index` is the index file that a hook was given."""
    listed = repo.git(*_STAGED, env=_with_index(index))
    return {path: new for path, (_, new) in _parse_raw_diff(listed).items()}


def staged_ahead(repo: Repo, index: str | None) -> AbstractContextManager[None]:
    return repo.ahead(*_STAGED, env=_with_index(index))


def newly_staged(repo: Repo, before: str, after: str) -> list[str]:
    """List the paths that are staged in the index `after`, and not just so in `before`."""
    now = staged(repo, after)
    if not now or not os.path.exists(before):
        return list(now)
    try:
        then = staged(repo, before)
    except GitError:
        return []  # a split index's shared part has expired; the commit will claim these
    return [name for name, blob in now.items() if then.get(name) != blob]


def _with_index(index: str | None) -> dict[str, str] | None:
    if not index:
        return None
    return {"GIT_INDEX_FILE": index}


def last_index(repo: Repo) -> str:
    """Return where the hooks' shim keeps the index as it last saw it."""
    return f"{repo.git_dir}/mesh-index"


def squashed_revision(repo: Repo) -> str:
    """Return the newest commit of the squash merge that waits to be committed, or ""."""
    message = files.read(f"{repo.git_dir}/SQUASH_MSG") or b""
    for line in message.decode(errors="replace").splitlines():
        if line.startswith("commit "):
            return line.split()[1]
    return ""


def tree(repo: Repo, revision: str, paths: Iterable[str] = ()) -> Tree:
    """Return every file of a commit, or those under `paths`."""
    found = Tree()
    for entry in split(repo.git("ls-tree", "-r", "-z", "--full-tree", revision, "--", *paths)):
        info, _, path = entry.partition("\t")
        git_mode, _, oid = info.split(" ")
        if git_mode != GITLINK:
            found.blobs[path] = oid
        if special := special_mode(git_mode, oid):
            found.modes[path] = special
    return found


def difference(repo: Repo, *revisions: str, paths: Iterable[str] = ()) -> Differences:
    """Return the old and new blob of each path that differs between two commits, or in one."""
    return _parse_raw_diff(repo.git(*_DIFF_TREE, *revisions, "--", *paths, env=OFFLINE))


def difference_ahead(repo: Repo, *revisions: str) -> AbstractContextManager[None]:
    return repo.ahead(*_DIFF_TREE, *revisions, "--", env=OFFLINE)


def blob_and_mode_differences(repo: Repo, old: str, new: str) -> tuple[Differences, Differences]:
    """Return the blobs that differ between two commits, and the modes that do."""
    listed = repo.git(*_DIFF_TREE, old, new, "--", env=OFFLINE)
    fields = split(listed)
    modes = {}
    for info, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old_oid, new_oid, _ = info.removeprefix(":").split(" ")
        before = special_mode(old_mode, old_oid)
        after = special_mode(new_mode, new_oid)
        if before != after:
            modes[path] = (before, after)
    return _parse_raw_diff(listed), modes


def committed_since(repo: Repo, revision: str | None) -> set[str]:
    """Return the paths in the commits made here, and not pulled, since HEAD was `revision`."""
    reflog = repo.ask("log", "-g", "-n200", "--no-show-signature", "--format=%H %gs", "HEAD", "--")
    made = ""
    for line in (reflog or "").split("\n"):
        oid, _, action = line.partition(" ")
        if oid == revision:
            break
        if action.startswith("commit") and not action.startswith("commit (merge)"):
            made += f"{oid}\n"
    if not made:
        return set()
    command, *options = _DIFF_TREE
    listed = repo.git(command, "--stdin", *options, stdin=made.encode(), env=OFFLINE)
    return set(_parse_raw_diff(listed))


def _parse_raw_diff(listed: str) -> Differences:
    """Return the old and new blob of each path in the output of `--raw -z`, without submodules."""
    fields = split(listed)
    found = {}
    for info, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old, new, _ = info.removeprefix(":").split(" ")
        if GITLINK not in (old_mode, new_mode):
            found[path] = (blob_or_absent(old), blob_or_absent(new))
    return found
