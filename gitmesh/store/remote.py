"""Exchanging records with the remote. It never forces, and never holds the write lock meanwhile."""

from __future__ import annotations

import os
import random
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from gitmesh import files, text
from gitmesh.errors import Invalid, MeshError, Unreachable
from gitmesh.git import refs
from gitmesh.git.network import Link
from gitmesh.records import clock
from gitmesh.store import layout, reconcile, workspace
from gitmesh.store.store import ReadOnly, Store

# How git and the hosts say that someone else's push got there first.
_RACES = ("[rejected]", "lock", "failed to update ref", "incorrect old value", "already exists")
_PROBE = "refs/mesh-local/probe"


class Remote:
    """One conversation with the remote, under one deadline. `notes` is for the person."""

    def __init__(self, store: Store, *, in_hook: bool, prompt: bool = False) -> None:
        if store.remote is None:
            raise Invalid("this mesh is local", "share it with `mesh init --remote origin`")
        if not store.writable:
            raise ReadOnly("the repository is read-only here", "sync where `.git` is writable")
        self.store = store
        self.repo = store.repo
        self.name = store.remote
        self.namespace = store.config["sync.namespace"]
        self.link = Link(self.repo, self.name, store.config.timeout(in_hook=in_hook), prompt=prompt)
        self.notes: list[str] = []
        self.received = self.sent = 0
        self._lock: int | None = None
        self.url = self.repo.ask("remote", "get-url", "--", self.name)
        if self.url is None:
            raise Unreachable(
                f"the mesh's remote, {self.name}, is no longer a remote of this clone",
                "`mesh doctor --fix` follows a rename; `mesh init --remote NAME` chooses another",
            )
        self._place = f"{text.without_credentials(self.url)} {self.namespace}"

    def fetch(self, *, adopt: bool = False) -> None:
        with self.turn():
            self._fetch(adopt)

    def publish(self, snapshots: Mapping[str, str]) -> None:
        """Push what the remote lacks. `snapshots` are refs to set beside it, or delete for ""."""
        if not snapshots and not self._unpublished():
            return
        with self.turn() as lock:
            if self.store.marks.get("remote") != self._place:
                self._fetch(adopt=False)  # never push before knowing whose mesh is there
            waiting, pause = dict(snapshots), 0.05
            while not self._push(waiting, lock):
                if not self.link.left():
                    raise Unreachable(f"{self.name} stayed busy", "`mesh sync` tries again")
                time.sleep(min(random.uniform(0, pause), self.link.left()))
                pause = min(pause * 2, 1)
                self._fetch(adopt=False)

    def fetch_snapshot(self, ref: str) -> None:
        self.link.fetch([f"+{layout.on_remote(self.namespace, ref)}:{ref}"])

    @contextmanager
    def turn(self) -> Iterator[int]:
        """One at a time in a clone. How it went is marked, for `status`."""
        if self._lock is not None:
            yield self._lock
            return
        lock = self._lock = files.lock(f"{self.repo.mesh_dir}/sync.lock", self.link.left())
        try:
            if lock is None:
                raise Unreachable("another sync is still running", "`mesh sync` tries again")
            for ref in layout.SHARED:
                refs.clear_lock(self.repo, layout.fetched(self.name, ref))
            yield lock
        except MeshError as error:
            error.message = text.mask(error.message)[0]
            self.store.marks.set("sync error", {"at": clock.now(), "message": error.message})
            raise
        else:
            self.store.marks.take("sync error")
        finally:
            if lock is not None:
                os.close(lock)
            self._lock = None

    def _fetch(self, adopt: bool) -> None:
        with self.store.read() as session:
            before, seq = self.store.tips(), session.last_seq()
            cut = bool(session.db.one("SELECT 1 FROM missing"))
        own = [ref for ref, tip in before.items() if tip != refs.BROKEN and ref != layout.OUTBOX]
        # Left alone, git would offer every branch before our old-dated commits.
        options = ["--prune", *(f"--negotiation-tip={before[ref]}" for ref in own)]
        if cut:
            options.append("--depth=1000000000")  # unlike --unshallow, leaves the code shallow
        self.link.fetch(
            [
                f"+{layout.on_remote(self.namespace, ref)}*:{layout.fetched(self.name, ref)}*"
                for ref in layout.SHARED
            ],
            *options,
        )
        self._accept(adopt, force=cut)
        self._notice_loss(before)
        with self.store.read() as session:
            self.received += max(session.last_seq() - seq, 0)
        self.store.marks.set("remote", self._place)
        self.store.marks.set("fetched", clock.now())

    def _accept(self, adopt: bool, *, force: bool) -> None:
        name = layout.fetched(self.name, layout.LOG)
        if force:
            self.store.reconcile()
        with self.store.write() as session:
            foreign, tip = name in session.state["foreign"], session.state["tips"].get(name)
        if foreign and tip:
            if not (adopt or self._holds_our_code()):
                self.store.marks.take("remote")
                raise workspace.refusal(self.name)
            self.store.reconcile(adopt=tip)

    def _holds_our_code(self) -> bool:
        listed = self.link.list("HEAD", "refs/heads/*")
        ours = f"{self.namespace}/"
        tips = list(dict.fromkeys(oid for ref, oid in listed.items() if not ref.startswith(ours)))
        if workspace.shares_code(self.repo, filter(self._has, tips[:20])):
            return True
        if not tips or self._has(tips[0]):
            return False
        try:
            source = next(ref for ref, oid in listed.items() if oid == tips[0])
            self.link.fetch([f"+{source}:{_PROBE}"])
            return workspace.shares_code(self.repo, [_PROBE])
        finally:
            self.repo.run("update-ref", "-d", _PROBE)

    def _has(self, oid: str) -> bool:
        return bool(refs.commit(self.repo, oid))

    def _notice_loss(self, before: dict[str, str]) -> None:
        """If the remote no longer has what it had, that is unpublished again."""
        with self.store.write() as session:
            lost = False
            for ref in layout.SHARED:
                tip = session.state["tips"].get(layout.fetched(self.name, ref))
                newest = "SELECT oid FROM commits WHERE ref = ? AND published ORDER BY n DESC"
                had = {before.get(at(self.name, ref)) for at in (layout.fetched, layout.tracking)}
                had = (had - {None}) or {session.db.value(newest, [ref])}
                known = "SELECT published FROM commits WHERE oid = ?"
                if any(
                    old != tip and not (tip and refs.merge_base(self.repo, old, tip) == old)
                    for old in had
                    if old and session.db.value(known, [old])
                ):
                    lost = True
                    session.db.execute("UPDATE commits SET published = 0 WHERE ref = ?", [ref])
                    reconcile.publish(session.db, tip or "")
        if lost:
            self.notes.append(f"{self.name} has lost records that it had; this clone kept them all")

    def _unpublished(self) -> int:
        with self.store.read() as session:
            return session.unpublished()

    def _push(self, snapshots: dict[str, str], lock: int) -> bool:
        """False if another clone got there first. Snapshots that were taken leave `snapshots`."""
        with self.store.write() as session:
            count, tips = session.unpublished(), dict(session.state["tips"])
            lacking = "SELECT 1 FROM commits WHERE NOT published AND ref = ? AND lines"
            heads = session.state["heads"]
            ours = {ref: heads[ref] for ref in layout.SHARED if session.db.one(lacking, [ref])}
        if not ours and not snapshots:
            return True
        updates = {**snapshots, **ours}
        names = {ref: layout.on_remote(self.namespace, ref) for ref in updates}
        rejected = self.link.push({names[ref]: oid for ref, oid in updates.items()})
        for ref, oid in updates.items():
            if names[ref] not in rejected and snapshots.pop(ref, None) is None:
                fetched = layout.fetched(self.name, ref)
                refs.move(self.repo, fetched, oid, tips.get(fetched), lock)
        self.sent += max(count - self._unpublished(), 0)
        for ref, reason in rejected.items():
            if not any(race in reason.replace("block", "") for race in _RACES):
                raise self._refusal(ref, reason)
        return not rejected

    def _refusal(self, ref: str, reason: str) -> Unreachable:
        hint = "the records are kept here; check that you may push there"
        if self.namespace is None:
            hint = (
                "if it accepts only branches, run"
                " `mesh config set sync.namespace refs/heads/gitmesh-data` in each clone"
            )
        return Unreachable(f"{self.name} refused {ref}: {text.one_line(reason, 160)}", hint)


def maintain(store: Store) -> None:
    """Nothing else that the mesh runs would start git's housekeeping."""
    store.marks.forget_old()
    with suppress(MeshError):
        store.repo.git("maintenance", "run", "--auto", "--quiet")
