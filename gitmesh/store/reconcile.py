"""Bring the index up to the refs, and merge what was fetched into the live refs.

Reads, writes and sync all come through here, so a later prune or forced update loses nothing.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from gitmesh.git import refs
from gitmesh.store import index, layout, log, workspace
from gitmesh.store.session import Session

if TYPE_CHECKING:
    from gitmesh.store.clone import Clone
    from gitmesh.store.ingest import Ingest


class Rewound(Exception):
    """The index has commits that git no longer has, or those of an earlier generation."""


def reconcile(store: Clone, session: Session, adopt: str | None = None) -> None:
    """Index and merge. `adopt` is a fetched log to accept though it shares no history with ours."""
    _Reconcile(store, session, adopt).run()


def unpublish(session: Session, ref: str, tip: str | None) -> None:
    """Note that the remote has `tip`, and nothing else of `ref`."""
    session.db.execute("UPDATE commits SET published = 0 WHERE ref = ?", [ref])
    remaining = []
    if tip:
        remaining.append(tip)
    session.state.published[ref] = remaining
    _publish(session, ref, remaining)


def _publish(session: Session, ref: str, commits: list[str]) -> None:
    """Note that the remote has `commits`, and so all their ancestors.

    `state.published` keeps the published commits that have no published child. While the remote
    only grows that is its tip alone, so a second commit there is what the remote has lost.
    """
    stack = list(commits)
    ancestors = set()
    sql = "UPDATE commits SET published = 1 WHERE oid = ? AND NOT published RETURNING parents"
    while stack:
        for parents in session.db.column(sql, [stack.pop()]):
            stack += parents.split()
            ancestors.update(parents.split())
    newest = session.state.published.get(ref, [])
    session.state.published[ref] = [oid for oid in newest if oid not in ancestors]


class _Reconcile:
    def __init__(self, store: Clone, session: Session, adopt: str | None) -> None:
        self.store = store
        self.repo = store.repo
        self.session = session
        self.db = session.db
        self.adopt = adopt
        state = session.state
        self.state = state
        # What the last run left. This run works each of them out again.
        self.old_tips = state.tips
        self.old_unmerged = state.unmerged
        self.old_refused = state.refused
        state.tips = store.tips()
        if state.epoch and state.generation != store.generation:
            raise Rewound
        # Whether the records that it meets have arrived before.
        self.is_rebuild = not state.epoch and layout.LOG in state.tips
        state.epoch = state.epoch or index.new_epoch()
        state.generation = store.generation
        state.housekeeping = state.housekeeping or self.repo.housekeeping_stamp()
        state.unmerged = {}
        state.refused = {}
        state.foreign = []
        # For each live ref, the commits that it must come to have.
        self.heads: dict[str, list[str]] = {}
        self.has_arrivals = False

    @cached_property
    def ingest(self) -> Ingest:
        from gitmesh.store.ingest import Ingest  # loads pygit2 and pydantic

        return Ingest(self.repo, self.session, self.store.marks, self.store.lock.tick)

    def run(self) -> None:
        if self.session.is_ahead_of_time():
            raise Rewound  # which records wait, and when each was seen, must be worked out again
        remote = self.store.remote
        if self.state.remote != remote:
            self._forget_old_remote()
        for ref in layout.LIVE:
            self.heads[ref] = self._own_heads(ref)
        # The remote's first, so that a first index learns what is published in the same walk.
        if remote:
            self._take_copies(remote, layout.fetched)
            self._take_copies(remote, layout.tracking)
        for ref, heads in self.heads.items():
            for head in heads:
                if not index.has_commit(self.db, head):
                    self.ingest.walk(ref, head, published=False)
        self._resume_cut_walks()
        if self.state.is_due():
            self.ingest.retry()
        self.state.due = self.db.value("SELECT min(due) FROM aside")
        if "ingest" in vars(self) and not self.is_rebuild:
            self.ingest.readings.conclude(self.store.public_key)
        self.session.fold()
        if self.session.lock is not None:
            self._merge()

    def _forget_old_remote(self) -> None:
        self.db.execute("UPDATE commits SET published = 0")
        self.state.remote = self.store.remote
        self.state.published = {}
        self.old_tips = {}

    def _merge(self) -> None:
        """Move each sound live ref to a commit that has all its heads."""
        to_merge = {}
        for ref, heads in self.heads.items():
            if self.state.tips.get(ref) == refs.BROKEN:
                self.state.unmerged[ref] = heads
            elif heads:
                to_merge[ref] = heads
        has_news = self.has_arrivals or self.old_unmerged
        if has_news and layout.LOG not in self.state.unmerged:
            self.store.on_arrival(self.session)
        log.advance(self.repo, self.session, to_merge, "gitmesh")

    def _resume_cut_walks(self) -> None:
        """Go on from where a walk had to stop, as the objects may have come since."""
        for oid, ref, published in self.db.all("DELETE FROM missing RETURNING oid, ref, published"):
            reached = self.ingest.walk(ref, oid, published=published)
            if published:
                self._publish_parents(ref, reached)

    def _publish_parents(self, ref: str, parents: list[str]) -> None:
        """Note that the remote has these parents of commits that were just indexed as published."""
        _publish(self.session, ref, parents)
        newest = self.state.published[ref]
        self.state.published[ref] = [oid for oid in newest if oid not in parents]

    def _own_heads(self, ref: str) -> list[str]:
        """Return the live ref's commit and, if it was moved back or deleted, where it had been."""
        tip = self.state.tips.get(ref)
        indexed = self.state.heads.get(ref)
        heads = []
        if tip:
            heads.append(tip)
        if tip == indexed and ref not in self.old_unmerged:
            return heads
        if tip and (tip == refs.BROKEN or not self._exists(tip)):
            self.state.tips[ref] = refs.BROKEN
            heads = []
        if indexed:
            if not self._exists(indexed):
                raise Rewound
            heads = self._with_head(heads, indexed)
        for head in self.old_unmerged.get(ref, []):
            if self._exists(head):
                heads = self._with_head(heads, head)
        return heads

    def _take_copies(self, remote: str, copy_of: Callable[[str, str], str]) -> None:
        """Take what is new in one pair of copies of the remote's refs: sync's, or git fetch's."""
        tips = self.state.tips
        log_copy = copy_of(remote, layout.LOG)
        present = {}
        new = {}
        for ref in layout.SHARED:
            copy = copy_of(remote, ref)
            tip = tips.get(copy)
            if tip is None or tip == refs.BROKEN:
                continue
            present[ref] = tip
            if log_copy in self.old_refused or tip != self.old_tips.get(copy):
                new[ref] = tip
        if not new:
            return
        their_log = present.get(layout.LOG)
        # What a fetch brought along counts once: later fetches may be from another URL.
        by_code = copy_of is layout.tracking and self.old_refused.get(log_copy) != their_log
        if not (their_log and self._is_ours(their_log, by_code)):
            self._refuse(log_copy, their_log)
            return
        for ref, tip in new.items():
            if self._take(ref, tip):
                self.has_arrivals = True
            else:
                del tips[copy_of(remote, ref)]  # so that the next use tries again

    def _refuse(self, log_copy: str, their_log: str | None) -> None:
        if their_log and not self._exists(their_log):
            self.state.tips[log_copy] = refs.BROKEN
            their_log = None
        self.state.refused[log_copy] = their_log
        if their_log:  # mail that came without a log just waits
            self.state.foreign.append(log_copy)

    def _take(self, ref: str, tip: str) -> bool:
        """Index a fetched commit and add it to the heads. False if its objects are not all here."""
        published = self.db.value("SELECT published FROM commits WHERE oid = ?", [tip])
        if published:
            return True
        if published is None:
            reached = self.ingest.walk(ref, tip, published=True)
            if not index.has_commit(self.db, tip):
                self.db.execute("DELETE FROM missing WHERE oid = ?", [tip])
                return False
            self._publish_parents(ref, reached)
            not_under_tip = [head for head in self.heads[ref] if head not in reached]
            self.heads[ref] = self._with_head(not_under_tip, tip)
        else:
            _publish(self.session, ref, [tip])
        self.state.published[ref].append(tip)
        return True

    def _is_ours(self, their_log: str, by_code: bool) -> bool:
        """Say whether a fetched log is this workspace's.

        With `by_code`, the code that an ordinary fetch brought with the log may decide. Sync
        instead asks the remote about its code, and then adopts the log.
        """
        ours = self.heads[layout.LOG]
        if their_log == self.adopt or their_log in ours:
            return True
        if index.has_commit(self.db, their_log):
            return True
        if ours and refs.merge_base(self.repo, their_log, *ours):
            return True
        return by_code and workspace.came_with_our_code(self.store, their_log)

    def _with_head(self, heads: list[str], new: str) -> list[str]:
        """Return the fewest commits that hold `heads` and `new`, ours first."""
        if new in heads:
            return heads
        bases = {head: refs.merge_base(self.repo, head, new) for head in heads}
        if new in bases.values():
            return heads
        not_in_new = [head for head in heads if bases[head] != head]
        return [*not_in_new, new]

    def _exists(self, oid: str) -> bool:
        return refs.commit(self.repo, oid) is not None
