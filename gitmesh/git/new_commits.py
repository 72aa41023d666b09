"""What a branch has gained since it was last looked at. A few gits tell, for all files."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gitmesh.git import worktree
from gitmesh.git.landing import SQUASH_SUBJECT
from gitmesh.git.repo import OFFLINE, Repo

_COMMITS_READ = 500
_SUBMODULE_MODE = "160000"


class Gained(NamedTuple):
    commits: set[str]
    paths: set[str]  # that any of them changes
    deleted: set[str]
    versions: set[tuple[str, str]]  # each blob that they give to a file, with its path


def present(repo: Repo, commits: Iterable[str]) -> set[str]:
    """Return those of the commits that this clone has."""
    listed = "".join(f"{commit}\n" for commit in commits).encode()
    args = ("rev-list", "--no-walk", "--ignore-missing", "--stdin")
    return set(repo.run(*args, stdin=listed, env=OFFLINE).stdout.decode().split())


def since(repo: Repo, tips: Sequence[str], old_tips: Sequence[str]) -> Gained | None:
    """Return what `tips` have beyond `old_tips`. None if that is too much, or cannot be read."""
    excluded = [f"^{tip}" for tip in old_tips]
    args = ("rev-list", "--parents", f"-{_COMMITS_READ}", *tips, *excluded, "--")
    listed = repo.run(*args, env=OFFLINE)
    lines = [line.split() for line in listed.stdout.decode().splitlines()]
    if listed.returncode or len(lines) == _COMMITS_READ:
        return None
    pairs = [line[:2] for line in lines]  # each commit with its first parent
    pairs.append([tips[0], old_tips[0]])  # a forced push may also have taken commits away
    form = ("-r", "-z", "--root", "--no-renames", "--no-commit-id", "--raw", "--no-abbrev")
    asked = "".join(f"{' '.join(pair)}\n" for pair in pairs).encode()
    done = repo.run("diff-tree", "--stdin", *form, stdin=asked, env=OFFLINE)
    if done.returncode:
        return None
    words = worktree.split(done.stdout.decode(errors="replace"))
    gained = Gained({line[0] for line in lines}, paths=set(), deleted=set(), versions=set())
    for description, path in zip(words[::2], words[1::2], strict=True):
        _, mode, _, blob, status = description.split(" ")
        gained.paths.add(path)
        if status == "D":
            gained.deleted.add(path)
        elif mode != _SUBMODULE_MODE:
            gained.versions.add((blob, path))
    return gained


def carried_on(repo: Repo, tips: Sequence[str], old_tips: Sequence[str]) -> set[str] | None:
    """Return the commits that a branch has gone on from, or that a new squash says it has.

    `tips` are the target's. None if that cannot be read.
    """
    unmerged = ("rev-list", "--parents", "--branches", "--remotes", "--not", *tips, "--")
    new = (*tips, "--not", *old_tips, "--")
    squashes = ("rev-list", "--format=%B", f"--grep={SQUASH_SUBJECT}", *new)
    parents, messages = (repo.run(*args, env=OFFLINE) for args in (unmerged, squashes))
    if parents.returncode or messages.returncode:
        return None
    found = re.findall(rb" ([0-9a-f]{40,})\b", parents.stdout + messages.stdout)
    return {commit.decode() for commit in found}
