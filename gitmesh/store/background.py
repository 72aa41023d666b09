"""Work that a hook or a write leaves behind it: one job of each kind at a time, none for long."""

from __future__ import annotations

import os

from gitmesh import files, process
from gitmesh.records import clock
from gitmesh.store.store import Store

SYNC_GAP = 3 * clock.SECOND  # between two background syncs
_IDLE_GAP = clock.MINUTE  # when there is nothing to publish


def start(store: Store, job: str) -> None:
    """The job inherits the lock, so it is taken from before it starts until it lets go."""
    if store.writable and (lock := files.lock(f"{store.repo.mesh_dir}/{job}.lock", 0)):
        try:
            cwd = store.repo.root or store.repo.git_dir
            process.detach([job, str(lock)], cwd, store.repo.environment(), keep=[lock])
        finally:
            os.close(lock)


def after_use(store: Store) -> None:
    if store.backlog:
        start(store, "catch-up")
    elif store.config["sync.auto"] and store.remote and _has_reason_to_sync(store):
        start(store, "auto-sync")


def _has_reason_to_sync(store: Store) -> bool:
    return store.wrote or (store.in_hook and clock.now() - last_sync(store) > _IDLE_GAP)


def last_sync(store: Store) -> int:
    return int(store.marks.get("auto-sync") or 0)
