"""What this clone knows of its dealings with the remote, and how old that is."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress

from gitmesh.git.repo import Repo
from gitmesh.store.store import Store


def last_heard(store: Store) -> int | None:
    """When sync, or an ordinary fetch that included the mesh, last asked the remote."""
    theirs = (store.config["sync.namespace"] or "refs/mesh/").removeprefix("refs/heads/")
    times = [at for at, listed in last_fetches(store.repo) if theirs in listed]
    return int(max([store.marks.get("fetched") or 0, *times])) or None


def last_fetches(repo: Repo) -> Iterator[tuple[int, str]]:
    """The time and text of each checkout's FETCH_HEAD."""
    linked = f"{repo.common_dir}/worktrees"
    names = os.listdir(linked) if os.path.isdir(linked) else []
    for git_dir in (repo.common_dir, *(f"{linked}/{name}" for name in names)):
        with suppress(OSError), open(f"{git_dir}/FETCH_HEAD", "rb") as file:
            yield os.fstat(file.fileno()).st_mtime_ns // 1_000_000, os.fsdecode(file.read())
