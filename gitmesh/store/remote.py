"""Exchange records with the remote, never over another's, and never under the write lock."""

from __future__ import annotations

import json
import os
import random
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from gitmesh import files
from gitmesh.errors import Invalid, MeshError, Unreachable
from gitmesh.git import refs, remotes
from gitmesh.git.network import Link
from gitmesh.records import clock
from gitmesh.store import (
    layout,
    log,
    mark_keys,
    reconcile,
    refusals,
    remote_snapshots,
    workspace,
)
from gitmesh.store.lock import ReadOnly
from gitmesh.store.remote_refs import RemoteRefs
from gitmesh.store.session import State
from gitmesh.store.store import Store

if TYPE_CHECKING:
    from gitmesh.store.mark_values import SyncFailure
    from gitmesh.store.remote_generations import RemoteGenerations

Step = Literal["fetch", "publish"]

_IDLE_RETRIES = 8  # in a row, with nothing new on the remote: that is no race
_FIRST_PAUSE = 0.05  # seconds, at most, before a push is tried again; it doubles each time
_LONGEST_PAUSE = 1.0
_CHECK_URLS = "check that its fetch and push URLs name one repository"
_TRY_AGAIN = "`mesh sync` tries again"


class Remote:
    """One exchange with the remote.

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
        self.namespace = store.config.sync_namespace
        seconds = store.config.timeout(in_hook=in_hook)
        self.link = Link(self.repo, self.name, seconds, prompt=prompt)
        self.notes: list[str] = []  # for the person
        self.received = 0  # records
        self.url = remotes.url(self.repo, self.name)
        self._refs = RemoteRefs(store, self.link)
        self._marks = store.marks
        self._in_hook = in_hook
        self._has_fetched = False
        self._lock: int | None = None
        self._marked_error: MeshError | None = None
        self._address = workspace.address(store, self.url)

    @property
    def sent(self) -> int:
        """How many records have been published."""
        return self._refs.sent

    @cached_property
    def generations(self) -> RemoteGenerations:
        from gitmesh.store.remote_generations import RemoteGenerations  # loads pygit2

        return RemoteGenerations(self.store, self.link, self.notes)

    @property
    def has_generations(self) -> bool:
        """Whether this clone or the remote has gone beyond the first generation."""
        later = refs.names_starting(self.repo, f"{layout.fetched(self.name, layout.LOG)}-")
        return bool(later) or self.store.generation != layout.FIRST_GENERATION

    def fetch(self, *, adopt: bool = False, quietly: bool = False) -> None:
        """Fetch and merge. `quietly` keeps a failure from `status`, if the time was cut short."""
        step: Step | None = "fetch"
        if quietly:
            step = None
        with self.turn(step):
            self._fetch(adopt)

    def publish(self, snapshots: Mapping[str, str]) -> None:
        """Push what the remote lacks. `snapshots` are refs to set beside it, or delete for ""."""
        if not snapshots and not self._count_unpublished() and not self._has_refs_to_delete():
            self._forget_failure("publish")
            return
        if not self._in_hook:
            self.link.deadline = time.monotonic() + self.link.seconds
        with self.turn("publish") as lock:
            if not self._knows_what_is_there():
                self._fetch(adopt=False)
            if not self._current_state().published.get(layout.LOG):
                refusals.require_default_branch(self.link, self.namespace)
                if self.has_generations:
                    self.generations.share_archives()
            self.notes += remote_snapshots.push(self.store, self.link, snapshots)
            self._push_until_accepted(lock)

    def _knows_what_is_there(self) -> bool:
        """Say whether this clone has seen whose mesh the remote has, and in which generation."""
        if self._marks.get(mark_keys.KNOWN_ADDRESS) != self._address:
            return False
        return self._has_fetched or bool(self._current_state().published.get(layout.LOG))

    def _has_refs_to_delete(self) -> bool:
        return self.has_generations and self.generations.has_emptied

    def _push_until_accepted(self, lock: int) -> None:
        """Push, and after each lost race fetch and push again."""
        pause = _FIRST_PAUSE
        idle_retries = 0
        while setback := self._refs.push(lock) or self._delete_ended_generations():
            if idle_retries == _IDLE_RETRIES or not self.link.left():
                if idle_retries:
                    raise Unreachable(setback, _CHECK_URLS)
                raise Unreachable(setback, _TRY_AGAIN)
            time.sleep(min(random.uniform(0, pause), self.link.left()))
            pause = min(pause * 2, _LONGEST_PAUSE)
            has_moved = self._fetch(adopt=False)
            if has_moved:
                idle_retries = 0
            else:
                idle_retries += 1

    def _delete_ended_generations(self) -> str | None:
        """Delete their refs on the remote. Returns the reason to fetch and try again, if any."""
        if self._has_refs_to_delete() and not self.generations.delete_emptied():
            return f"{self.name} keeps getting records for a generation that has ended"
        return None

    def fetch_snapshot(self, ref: str) -> None:
        self.link.fetch([f"+{self._refs.name_there(ref)}:{ref}"])

    @contextmanager
    def turn(self, step: Step | None = "fetch") -> Iterator[int]:
        """Take the sync lock, so that a clone syncs once at a time. Calls may be nested.

        A failure of the `step` is marked, for `status`.
        """
        outer_lock = self._lock
        try:
            if self._lock is None:
                self._lock = self._begin()
            yield self._lock
        except MeshError as error:
            error.message = refusals.shown(error.message)
            if step and error is not self._marked_error:
                self._mark_failure(step, error)
            raise
        else:
            if step:
                self._forget_failure(step)
        finally:
            if outer_lock is None and self._lock is not None:
                os.close(self._lock)
            self._lock = outer_lock

    def _begin(self) -> int:
        """Make sure that a sync can work, and return the sync lock."""
        if self.url is None:
            raise Unreachable(
                f"the mesh's remote, {self.name}, is no longer a remote of this clone",
                "`mesh doctor --fix` follows a rename; `mesh init --remote NAME` chooses another",
            )
        if self.store.in_hook:
            self.store.lock.deadline = self.link.deadline
        log.require_whole(self._current_state().tips, layout.LIVE)
        lock = files.lock(f"{self.repo.mesh_dir}/sync.lock", self.link.left())
        if lock is None:
            raise Unreachable("another sync is still running", _TRY_AGAIN)
        return lock

    def _mark_failure(self, step: Step, error: MeshError) -> None:
        self._marked_error = error
        failure: SyncFailure = {
            "at": clock.now(),
            "step": step,
            "message": error.message,
            "hint": error.hint,
        }
        self._marks.set(mark_keys.SYNC_FAILURE, failure)

    def _forget_failure(self, step: Step) -> None:
        """Forget a failure of this step only: a fetch that works says nothing of a publish."""
        failure = self._marks.get(mark_keys.SYNC_FAILURE)
        if failure and failure["step"] == step:
            self._marks.take(mark_keys.SYNC_FAILURE)

    def _fetch(self, adopt: bool) -> bool:
        """Fetch and merge the remote's records. True if the remote had moved."""
        with self.store.read() as session:
            last_seq = session.last_seq()
            state = session.state
            is_cut = self._refs.is_cut(session)
        before = self._refs.fetched_tips()
        self._refs.discard_damaged(state.tips)
        self._refs.download(state.tips, is_cut)
        had: list[str] = []  # the records that a new generation brings once more
        if self.has_generations and self.generations.catch_up(lambda: self._require_ours(adopt)):
            state = State(None)  # nothing that was known of the last generation applies
            had = [id for id, seq in self.generations.had_before.items() if seq <= last_seq]
            last_seq = 0
        if is_cut:
            self.store.reconcile()
        self._require_our_workspace(adopt)
        self._notice_loss(state.published)
        with self.store.read() as session:
            self.received += session.db.value(
                "SELECT count(*) FROM records CROSS JOIN commits ON n = commit_n"
                " WHERE seq > ? AND published AND id NOT IN (SELECT value FROM json_each(?))",
                [last_seq, json.dumps(had)],
            )
        self._marks.set(mark_keys.KNOWN_ADDRESS, self._address)
        self._marks.set(mark_keys.FETCHED_AT, clock.now())
        self._has_fetched = True
        return self._refs.fetched_tips() != before

    def _require_ours(self, adopt: bool) -> None:
        """Refuse a stranger's generations. None shares history, so the place or the code tells."""
        is_known = self._marks.get(mark_keys.KNOWN_ADDRESS) == self._address
        is_new_clone = layout.LOG not in self.store.tips()
        if not (
            is_known or adopt or is_new_clone or workspace.has_our_code(self.link, self.namespace)
        ):
            raise workspace.refusal(self.name)

    def _require_our_workspace(self, adopt: bool) -> None:
        """Adopt a fetched log that began apart from ours, or raise if it is not to be adopted."""
        log_copy = self._refs.copy_of(layout.LOG)
        state = self._current_state()
        if log_copy in state.foreign:
            if not (adopt or workspace.has_our_code(self.link, self.namespace)):
                self._marks.take(mark_keys.KNOWN_ADDRESS)
                raise workspace.refusal(self.name)
            self.store.reconcile(adopt=state.tips[log_copy])
            state = self._current_state()
        if state.foreign:  # left by an ordinary fetch, from where the remote used to point
            for ref in layout.SHARED:
                copy = layout.tracking(self.name, ref)
                refs.discard(self.repo, self.store.name_of(copy), expected=state.tips.get(copy))

    def _current_state(self) -> State:
        """Return the index's state, once it has caught up however long that takes."""
        with self.store.read() as session:
            if not session.behind:
                return session.state
        with self.store.write() as session:
            return session.state

    def _notice_loss(self, published_before: dict[str, list[str]]) -> None:
        """Count as unpublished what the remote had before this fetch, and its tip now lacks."""
        tips = self._refs.fetched_tips()
        published = self._current_state().published
        lost = []
        for ref, commits in published_before.items():
            not_under_tip = set(published.get(ref, ())) - {tips.get(ref)}
            if not_under_tip.intersection(commits):
                lost.append(ref)
        if not lost:
            return
        with self.store.write() as session:
            for ref in lost:
                reconcile.unpublish(session, ref, tips.get(ref))
        if self._marks.get(mark_keys.KNOWN_ADDRESS) not in (None, self._address):
            return  # a new place has lost nothing
        self.notes.append(f"{self.name} has lost records that it had; this clone kept them all")
        if remotes.push_url(self.repo, self.name) != self.url:
            self.notes.append(_CHECK_URLS)

    def _count_unpublished(self) -> int:
        with self.store.read() as session:
            return session.unpublished()
