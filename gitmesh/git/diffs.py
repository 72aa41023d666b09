"""A change from `base`, for people to read: up to `tip`, or else to the files on disk."""

from __future__ import annotations

import os
from collections.abc import Callable

from gitmesh.git import worktree
from gitmesh.git.repo import Repo

_PLAIN = ("-r", "--no-renames", "--no-ext-diff", "--no-textconv", "--no-color")


def line_counts(repo: Repo, base: str | None, tip: str | None) -> dict[str, tuple[int, int] | None]:
    """The lines added and deleted in each changed file; None for a binary one."""
    listed = _diff(repo, base, tip, lambda name: True, "-z", "--numstat")
    rows = (entry.split("\t", 2) for entry in listed.split("\0")[:-1])
    return {path: None if add == "-" else (int(add), int(cut)) for add, cut, path in rows}


def patch(
    repo: Repo, base: str | None, tip: str | None, wanted: Callable[[str], bool]
) -> list[str]:
    """The lines of the diff of the `wanted` files."""
    shown = os.fsencode(_diff(repo, base, tip, wanted, "-p")).decode(errors="replace")
    return shown.split("\n") if shown else []


def _diff(
    repo: Repo, base: str | None, tip: str | None, wanted: Callable[[str], bool], *form: str
) -> str:
    from gitmesh.git import merge

    status = worktree.Status(tip, None, {}, frozenset()) if tip else worktree.status(repo)
    with merge.merger([repo]) as merger:
        files = merger.difference(base, status.revision) if status.revision else {}
        files = {name: file for name, file in files.items() if wanted(name)}
        files |= merge.on_disk(repo, filter(wanted, status.changed), merger.store)
        trees = (merger.objects.with_files(base, changes) for changes in ({}, files))
        borrowed = {"GIT_ALTERNATE_OBJECT_DIRECTORIES": merger.store}
        return repo.git("diff-tree", *_PLAIN, *form, *trees, "--", env=borrowed)
