"""Work that a hook or a write leaves behind it: one job of each kind at a time, none for long."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence

from gitmesh import files, process
from gitmesh.git.repo import Repo
from gitmesh.records import clock
from gitmesh.store.store import Store

SYNC_GAP = 3 * clock.SECOND  # between two background syncs
_IDLE_GAP = clock.MINUTE  # when there is nothing to publish


def start(store: Store, job: str) -> None:
    """The job inherits the lock, so it is taken from before it starts until it lets go."""
    if store.writable and (lock := files.lock(f"{store.repo.mesh_dir}/{job}.lock", 0)):
        try:
            hook = [sys.executable, "-P", "-m", "gitmesh.hook", "background", job, str(lock)]
            _detach(store.repo, hook, keep=[lock])
        finally:
            os.close(lock)


def maintain(store: Store) -> None:
    """Nothing else that the mesh runs would start git's housekeeping."""
    store.marks.forget_old()
    if store.repo.ask("config", "--bool", "maintenance.auto") != "false":
        # Older git detaches by itself, and newer only with a flag that older git rejects.
        _detach(store.repo, store.repo.command("maintenance", "run", "--auto", "--quiet"))


def _detach(repo: Repo, argv: Sequence[str], keep: Sequence[int] = ()) -> None:
    process.detach(argv, repo.root or repo.git_dir, repo.environment(), keep)


def after_use(store: Store) -> None:
    if store.backlog:
        start(store, "catch-up")
    elif store.config["sync.auto"] and store.remote and _has_reason_to_sync(store):
        start(store, "auto-sync")


def _has_reason_to_sync(store: Store) -> bool:
    return store.wrote or (store.in_hook and clock.now() - last_sync(store) > _IDLE_GAP)


def last_sync(store: Store) -> int:
    return int(store.marks.get("auto-sync") or 0)
