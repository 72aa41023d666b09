"""Exchanging records with the remote. It never forces, and never holds the write lock meanwhile."""

from __future__ import annotations

import json
import os
import random
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from gitmesh import files, text
from gitmesh.errors import Invalid, MeshError, Unreachable
from gitmesh.git import refs
from gitmesh.git.network import Link
from gitmesh.git.repo import GitError
from gitmesh.records import clock
from gitmesh.records.envelope import Json
from gitmesh.store import layout, log, partial, reconcile, workspace
from gitmesh.store.lock import ReadOnly
from gitmesh.store.session import Session
from gitmesh.store.store import Store

# How git and the hosts say that someone else's push got there first.
_RACES = ("[rejected]", "lock", "failed to update ref", "incorrect old value", "already exists")
_IDLE_RETRIES = 8  # in a row, with nothing new on the remote: that is no race
_PROBE = "refs/mesh-local/probe"


class Remote:
    """One conversation with the remote. `notes` is for the person.

    A hook has one deadline for all of it; anyone else has the whole time for each direction.
    """

    def __init__(self, store: Store, *, in_hook: bool, prompt: bool = False) -> None:
        if store.remote is None:
            raise Invalid("this mesh is local", "share it with `mesh init --remote origin`")
        if not store.writable:
            raise ReadOnly
        self.store = store
        self.repo = store.repo
        self.name = store.remote
        self.namespace = store.config["sync.namespace"]
        self.link = Link(self.repo, self.name, store.config.timeout(in_hook=in_hook), prompt=prompt)
        self.notes: list[str] = []
        self.received = self.sent = 0
        self._in_hook = in_hook
        self._lock: int | None = None
        self._marked: MeshError | None = None
        self.url = self.repo.ask("remote", "get-url", "--", self.name)
        self._address = workspace.address(store, self.url)

    def fetch(self, *, adopt: bool = False, quietly: bool = False) -> None:
        """`quietly` keeps a failure from `status`, for a caller that cut the time short."""
        with self.turn(None if quietly else "fetch"):
            self._fetch(adopt)

    def publish(self, snapshots: Mapping[str, str]) -> None:
        """Push what the remote lacks. `snapshots` are refs to set beside it, or delete for ""."""
        if not snapshots and not self._unpublished():
            self._forget_failure("publish")
            return
        if not self._in_hook:
            self.link.deadline = time.monotonic() + self.link.seconds
        with self.turn("publish") as lock:
            if self.store.marks.get("remote") != self._address:
                self._fetch(adopt=False)  # never push before knowing whose mesh is there
            waiting, pause, idle = dict(snapshots), 0.05, 0
            while setback := self._push(waiting, lock):
                if idle == _IDLE_RETRIES or not self.link.left():
                    hint = "check that its fetch and push URLs name one repository"
                    raise Unreachable(setback, hint if idle else "`mesh sync` tries again")
                time.sleep(min(random.uniform(0, pause), self.link.left()))
                pause = min(pause * 2, 1)
                idle = 0 if self._fetch(adopt=False) else idle + 1

    def fetch_snapshot(self, ref: str) -> None:
        self.link.fetch([f"+{layout.on_remote(self.namespace, ref)}:{ref}"])

    @contextmanager
    def turn(self, step: str | None = "fetch") -> Iterator[int]:
        """One at a time in a clone. How the `step` went is marked, for `status`."""
        outer = self._lock
        try:
            self._lock = self._begin() if outer is None else outer
            yield self._lock
        except MeshError as error:
            error.message = text.one_line(text.mask(error.message)[0], 400)
            if step and error is not self._marked:
                self._marked = error
                failure = {"at": clock.now(), "step": step, "message": error.message}
                self.store.marks.set("sync error", failure | {"hint": error.hint})
            raise
        else:
            self._forget_failure(step)
        finally:
            if outer is None and self._lock is not None:
                os.close(self._lock)
            self._lock = outer

    def _begin(self) -> int:
        if self.url is None:
            raise Unreachable(
                f"the mesh's remote, {self.name}, is no longer a remote of this clone",
                "`mesh doctor --fix` follows a rename; `mesh init --remote NAME` chooses another",
            )
        if self.store.in_hook:
            self.store.lock.patience = self.link.deadline
        log.require_whole(self._state()["tips"], layout.LIVE)
        lock = files.lock(f"{self.repo.mesh_dir}/sync.lock", self.link.left())
        if lock is None:
            raise Unreachable("another sync is still running", "`mesh sync` tries again")
        return lock

    def _forget_failure(self, step: str | None) -> None:
        """A fetch that works says nothing of a publish that did not, nor the other way round."""
        if step and (self.store.marks.get("sync error") or {}).get("step") == step:
            self.store.marks.take("sync error")

    def _fetched(self) -> dict[str, str]:
        """The remote's tips as sync last saw them."""
        names = {ref: layout.fetched(self.name, ref) for ref in layout.SHARED}
        tips = self.store.tips()
        return {ref: tips[name] for ref, name in names.items() if name in tips}

    def _fetch(self, adopt: bool) -> bool:
        """True if the remote had moved."""
        with self.store.read() as session:
            seq, state, cut = session.last_seq(), session.state, self._is_cut(session)
        before = self._fetched()
        for ref, tip in before.items():
            copy = layout.fetched(self.name, ref)
            if state["tips"].get(copy, refs.BROKEN) == refs.BROKEN and not self._has(tip):
                refs.discard(self.repo, copy)  # a crash damaged it, and git would not fetch
        self._download(state["tips"], cut)
        if cut:
            self.store.reconcile()
        self._accept(adopt)
        self._notice_loss(state["published"])
        with self.store.read() as session:
            new = "records CROSS JOIN commits ON n = commit_n WHERE seq > ? AND published"
            self.received += session.db.value(f"SELECT count(*) FROM {new}", [seq])
        self.store.marks.set("remote", self._address)
        self.store.marks.set("fetched", clock.now())
        return self._fetched() != before

    def _is_cut(self, session: Session) -> bool:
        """Also if git only takes it to be, as its housekeeping would then drop the rest."""
        ours = "SELECT 1 FROM commits WHERE oid IN (SELECT value FROM json_each(?))"
        shallow = json.dumps(refs.shallow(self.repo))
        return bool(session.db.one("SELECT 1 FROM missing") or session.db.one(ours, [shallow]))

    def _download(self, tips: dict[str, str], cut: bool) -> None:
        own = {tip for ref, tip in tips.items() if ref != layout.OUTBOX}
        # Left alone, git would offer every branch before our old-dated commits.
        options = ["--prune", *(f"--negotiation-tip={tip}" for tip in own - {refs.BROKEN})]
        if cut:
            options.append("--depth=1000000000")  # unlike --unshallow, leaves the code shallow
        refspecs = []
        for ref in layout.SHARED:
            copy = layout.fetched(self.name, ref)
            refs.clear_lock(self.repo, copy)
            refspecs.append(f"+{layout.on_remote(self.namespace, ref)}*:{copy}*")
        self.link.fetch(refspecs, *options)
        if self.store.is_partial:
            partial.fetch_mail(self.store, self.link)

    def _accept(self, adopt: bool) -> None:
        name = layout.fetched(self.name, layout.LOG)
        state = self._state()
        if name in state["foreign"]:
            if not (adopt or self._holds_our_code()):
                self.store.marks.take("remote")
                raise workspace.refusal(self.name)
            self.store.reconcile(adopt=state["tips"][name])
            state = self._state()
        if state["foreign"]:  # left by an ordinary fetch, from where the remote used to point
            for ref in layout.SHARED:
                refs.discard(self.repo, layout.tracking(self.name, ref))

    def _state(self) -> Json:
        """What the index knows of itself, once it has caught up however long that takes."""
        with self.store.read() as session:
            if not session.behind:
                return session.state
        with self.store.write() as session:
            return session.state

    def _holds_our_code(self) -> bool:
        listed = self.link.list("HEAD", "refs/heads/*")
        ours = f"{self.namespace}/"
        tips = list(dict.fromkeys(oid for ref, oid in listed.items() if not ref.startswith(ours)))
        if workspace.shares_code(self.repo, filter(self._has, tips[:20])):
            return True
        if not tips or self._has(tips[0]):
            return False
        refs.clear_lock(self.repo, _PROBE)
        try:
            source = next(ref for ref, oid in listed.items() if oid == tips[0])
            self.link.fetch([f"+{source}:{_PROBE}"])
            return workspace.shares_code(self.repo, [_PROBE])
        finally:
            refs.discard(self.repo, _PROBE)

    def _has(self, oid: str) -> bool:
        return refs.is_oid(oid) and bool(refs.commit(self.repo, oid))

    def _notice_loss(self, had: dict[str, list[str]]) -> None:
        """What the remote had before this fetch, and its tip now lacks, is unpublished again."""
        tips, newest = self._fetched(), self._state()["published"]
        lost = [ref for ref in had if set(had[ref]) & set(newest.get(ref, ())) - {tips.get(ref)}]
        if not lost:
            return
        with self.store.write() as session:
            for ref in lost:
                reconcile.unpublish(session, ref, tips.get(ref))
        if self.store.marks.get("remote") in (None, self._address):  # a new place lost nothing
            self.notes.append(f"{self.name} has lost records that it had; this clone kept them all")
            if self.repo.ask("remote", "get-url", "--push", "--", self.name) != self.url:
                self.notes.append("check that its fetch and push URLs name one repository")

    def _unpublished(self) -> int:
        with self.store.read() as session:
            return session.unpublished()

    def _push(self, snapshots: dict[str, str], lock: int) -> str | None:
        """Why to fetch and push again, if there is need. Snapshots that went leave `snapshots`."""
        with self.store.write() as session:
            state = session.state
            sql = "SELECT total(lines) FROM commits WHERE NOT published AND ref = ?"
            counts = {ref: int(session.db.value(sql, [ref])) for ref in layout.SHARED}
        log.require_whole(state["tips"], layout.SHARED)
        ours = {ref: state["heads"][ref] for ref in layout.SHARED if counts[ref]}
        if not (updates := snapshots | ours):
            return None
        names = {ref: layout.on_remote(self.namespace, ref) for ref in updates}
        created, rejected = self.link.push({names[ref]: oid for ref, oid in updates.items()})
        setback = None
        for ref in updates:
            if names[ref] in rejected or snapshots.pop(ref, None) is not None:
                continue
            self.sent += counts[ref]
            copy = layout.fetched(self.name, ref)
            try:
                refs.move(self.repo, copy, ours[ref], state["tips"].get(copy), lock)
            except GitError as error:  # it is damaged, or a killed sync's fetch has moved it
                setback = error.message
            if names[ref] in created and state["published"].get(ref):
                setback = f"{self.name} had lost {ref}"  # and so perhaps the other ref too
        for name, reason in rejected.items():
            if not any(race in reason.replace("block", "") for race in _RACES):
                raise self._refusal(name, reason)
            setback = f"{self.name} kept turning {name} away: {text.one_line(reason, 160)}"
        return setback

    def _refusal(self, ref: str, reason: str) -> Unreachable:
        hint = "the records are kept here; check that you may push there"
        if self.namespace is None:
            hint = (
                "if it accepts only branches, run"
                " `mesh config set sync.namespace refs/heads/gitmesh-data` in each clone"
            )
        return Unreachable(f"{self.name} refused {ref}: {text.one_line(reason, 160)}", hint)
