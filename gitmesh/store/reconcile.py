"""Bringing the index up to the refs, and what was fetched into the live refs.

Reads, writes and sync all come through here, so a later prune or forced update loses nothing.
"""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from gitmesh.git import refs
from gitmesh.records import clock
from gitmesh.store import index, layout, log, workspace
from gitmesh.store.session import Session

if TYPE_CHECKING:
    from gitmesh.store.ingest import Ingest
    from gitmesh.store.store import Store


class Rewound(Exception):
    """The index holds commits that git no longer has."""


def reconcile(store: Store, session: Session, adopt: str | None = None) -> None:
    """`adopt` is a fetched log to accept even though it shares no history with ours."""
    _Reconcile(store, session, adopt).run()


def unpublish(session: Session, ref: str, tip: str | None) -> None:
    """Note that the remote has `tip`, and nothing else of `ref`."""
    session.db.execute("UPDATE commits SET published = 0 WHERE ref = ?", [ref])
    session.state["published"][ref] = [tip] if tip else []
    _publish(session, ref, [tip] if tip else [])


def _publish(session: Session, ref: str, commits: list[str]) -> None:
    """Note that the remote has `commits`, and so all their ancestors.

    `state["published"]` keeps the published commits that have no published child. While the remote
    only grows that is its tip alone, so a second one there is what the remote has lost.
    """
    stack, covered = list(commits), set()
    sql = "UPDATE commits SET published = 1 WHERE oid = ? AND NOT published RETURNING parents"
    while stack:
        for parents in session.db.column(sql, [stack.pop()]):
            stack += parents.split()
            covered.update(parents.split())
    newest = session.state["published"]
    newest[ref] = [oid for oid in newest.get(ref, ()) if oid not in covered]


class _Reconcile:
    def __init__(self, store: Store, session: Session, adopt: str | None) -> None:
        self.store = store
        self.repo = store.repo
        self.session = session
        self.db = session.db
        self.adopt = adopt
        self.state = session.state
        self.state.setdefault("epoch", index.new_epoch())
        self.indexed: dict[str, str] = self.state.setdefault("heads", {})
        self.state.setdefault("published", {})
        # Indexed while a live ref was damaged, and so not yet in it.
        self.unmerged: dict[str, list[str]] = self.state.pop("unmerged", {})
        self.before: dict[str, str] = self.state.get("tips", {})
        self.tips = self.state["tips"] = store.tips()

    @cached_property
    def ingest(self) -> Ingest:
        from gitmesh.store.ingest import Ingest

        return Ingest(self.repo, self.session, self.store.marks, self.store.lock.tick)

    def run(self) -> None:
        if self.state.get("remote") != self.store.remote:
            self.db.execute("UPDATE commits SET published = 0")
            self.state["remote"], self.before = self.store.remote, {}
            self.state["published"] = {}
        heads = {ref: self._own_heads(ref) for ref in layout.LIVE}
        # The remote's first, so that a first index learns what is published in the same walk.
        arrived = self._take_fetched(heads)
        for ref in layout.LIVE:
            for head in heads[ref]:
                if not self._is_indexed(head):
                    self.ingest.walk(ref, head, published=False)
        self._mend_cuts()
        if (self.state.get("due") or 1e18) <= clock.now():
            self.ingest.retry()
        self.state["due"] = self.db.value("SELECT min(due) FROM aside")
        self.session.fold()
        if self.session.lock is not None:
            self._merge(heads, arrived or bool(self.unmerged))

    def _merge(self, heads: dict[str, list[str]], arrived: bool) -> None:
        damaged = [ref for ref in layout.LIVE if self.tips.get(ref) == refs.BROKEN]
        self.state["unmerged"] = {ref: heads.pop(ref) for ref in damaged}
        if arrived and layout.LOG not in damaged:
            self.store.on_arrival(self.session)
        log.advance(self.repo, self.session, {ref: h for ref, h in heads.items() if h}, "gitmesh")

    def _mend_cuts(self) -> None:
        """Go on from where a walk had to stop, as the objects may have come since."""
        for cut in self.db.all("DELETE FROM missing RETURNING *"):
            met = self.ingest.walk(cut["ref"], cut["oid"], published=cut["published"])
            if cut["published"]:
                self._cover(cut["ref"], met)

    def _cover(self, ref: str, met: list[str]) -> None:
        """`met` are the parents of commits that were indexed just now, as published."""
        _publish(self.session, ref, met)
        newest = self.state["published"]
        newest[ref] = [oid for oid in newest[ref] if oid not in met]

    def _own_heads(self, ref: str) -> list[str]:
        """The live ref's commit and, if the ref was moved back or deleted, where it had been."""
        tip, indexed = self.tips.get(ref), self.indexed.get(ref)
        if tip == indexed and ref not in self.unmerged:
            return [tip] if tip else []
        if tip and (tip == refs.BROKEN or not refs.commit(self.repo, tip)):
            self.tips[ref], tip = refs.BROKEN, None
        if indexed and not refs.commit(self.repo, indexed):
            raise Rewound
        heads = [tip] if tip else []
        for head in filter(None, [indexed, *self.unmerged.get(ref, ())]):
            if head == indexed or refs.commit(self.repo, head):
                heads = self._with(heads, head)
        return heads

    def _take_fetched(self, heads: dict[str, list[str]]) -> bool:
        remote, arrived = self.store.remote, False
        refused, self.state["refused"] = self.state.get("refused", {}), {}
        self.state["foreign"] = []
        for place in (layout.fetched, layout.tracking) if remote else ():
            names = {ref: place(remote or "", ref) for ref in layout.SHARED}
            name = names[layout.LOG]
            there = {
                ref: tip
                for ref in names
                if (tip := self.tips.get(names[ref], refs.BROKEN)) != refs.BROKEN
            }
            new = {
                ref: tip
                for ref, tip in there.items()
                if name in refused or tip != self.before.get(names[ref])
            }
            theirs = there.get(layout.LOG)
            # What a fetch brought along counts once: later fetches may be from another URL.
            by_code = place is layout.tracking and refused.get(name) != theirs
            if new and not (theirs and self._is_ours(theirs, heads[layout.LOG], by_code)):
                if theirs and not refs.commit(self.repo, theirs):
                    self.tips[name], theirs = refs.BROKEN, None
                self.state["refused"][name] = theirs  # mail that came without a log just waits
                self.state["foreign"] += [name] if theirs else []
                continue
            for ref, tip in new.items():
                if self._take(ref, tip, heads):
                    arrived = True
                else:
                    del self.tips[names[ref]]  # so that the next use tries again
        return arrived

    def _take(self, ref: str, tip: str, heads: dict[str, list[str]]) -> bool:
        """Index a fetched commit and add it to `heads`. False if its objects are not all here."""
        published = self.db.value("SELECT published FROM commits WHERE oid = ?", [tip])
        if published:
            return True
        if published is None:
            met = self.ingest.walk(ref, tip, published=True)
            if not self._is_indexed(tip):
                self.db.execute("DELETE FROM missing WHERE oid = ?", [tip])
                return False
            self._cover(ref, met)
            heads[ref] = self._with(heads[ref], tip)
        else:
            _publish(self.session, ref, [tip])
        self.state["published"][ref].append(tip)
        return True

    def _is_ours(self, theirs: str, ours: list[str], by_code: bool) -> bool:
        """Sync asks the remote about its code, and then adopts; an ordinary fetch brings it."""
        if theirs == self.adopt or theirs in ours or self._is_indexed(theirs):
            return True
        if ours and refs.merge_base(self.repo, theirs, *ours):
            return True
        return by_code and workspace.came_with_our_code(self.store, theirs)

    def _with(self, heads: list[str], new: str) -> list[str]:
        """The fewest commits that hold `heads` and `new`, ours first."""
        bases = {head: refs.merge_base(self.repo, head, new) for head in heads}
        if new in bases.values():
            return heads
        return [*(head for head in heads if bases[head] != head), new]

    def _is_indexed(self, oid: str) -> bool:
        return bool(self.db.one("SELECT 1 FROM commits WHERE oid = ?", [oid]))
