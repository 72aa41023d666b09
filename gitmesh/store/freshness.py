"""How old this clone's knowledge of the remote is."""

from __future__ import annotations

import os

from gitmesh import files
from gitmesh.store.store import Store


def last_heard(store: Store) -> int | None:
    """When sync, or an ordinary fetch that included the mesh, last asked the remote."""
    times = [store.marks.get("fetched") or 0]
    theirs = store.config["sync.namespace"] or "refs/mesh/"
    for git_dir in {store.repo.git_dir, store.repo.common_dir}:
        path = f"{git_dir}/FETCH_HEAD"
        if theirs.removeprefix("refs/heads/").encode() in (files.read(path) or b""):
            times.append(os.stat(path).st_mtime_ns // 1_000_000)
    return int(max(times)) or None
