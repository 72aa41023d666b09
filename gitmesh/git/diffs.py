"""A checkout against a commit, untracked files included, for people to read."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from gitmesh.git import worktree
from gitmesh.git.repo import Repo

_PLAIN = ("--no-renames", "--no-ext-diff", "--no-textconv", "--no-color")


def line_counts(repo: Repo, base: str | None) -> dict[str, tuple[int, int] | None]:
    """The lines added and deleted in each changed file; None for a binary one."""
    with _trees(repo, base) as (trees, env):
        listed = repo.git("diff-tree", "-r", "-z", "--numstat", *_PLAIN, *trees, env=env)
    rows = (entry.split("\t", 2) for entry in listed.split("\0")[:-1])
    return {path: None if add == "-" else (int(add), int(cut)) for add, cut, path in rows}


def patch(repo: Repo, base: str | None, names: Sequence[str]) -> str:
    if not names:
        return ""
    with _trees(repo, base) as (trees, env):
        shown = repo.git("diff-tree", "-p", *_PLAIN, *trees, "--", *names, env=env)
    return os.fsencode(shown).decode(errors="replace")


@contextmanager
def _trees(repo: Repo, base: str | None) -> Iterator[tuple[list[str], dict[str, str]]]:
    """The base and the files on disk as two trees, and the environment in which git finds them."""
    from gitmesh.git import merge

    status = worktree.status(repo)
    with merge.merger([repo]) as merger:
        on_disk = merger.side(repo, status.revision or "", status.changed).uncommitted
        now = merger.objects.with_files(status.revision, on_disk)
        before = base or merger.objects.with_files(None, {})
        yield [before, now], {"GIT_ALTERNATE_OBJECT_DIRECTORIES": merger.scratch}
