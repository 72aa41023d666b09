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


def publish(db: index.Db, tip: str) -> None:
    """Note that the remote has `tip`, and so all its ancestors."""
    stack = [tip]
    sql = "UPDATE commits SET published = 1 WHERE oid = ? AND NOT published RETURNING parents"
    while stack:
        for parents in db.column(sql, [stack.pop()]):
            stack += parents.split()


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
        self.before: dict[str, str] = self.state.get("tips", {})
        self.tips = self.state["tips"] = store.tips()

    @cached_property
    def ingest(self) -> Ingest:
        from gitmesh.store.ingest import Ingest

        return Ingest(self.repo, self.session, self.store.marks, self.store.tick)

    def run(self) -> None:
        if self.state.get("remote") != self.store.remote:
            self.db.execute("UPDATE commits SET published = 0")
            self.state["remote"], self.before = self.store.remote, {}
        heads = {ref: self._own_heads(ref) for ref in layout.LIVE}
        # The remote's first, so that a first index learns what is published in the same walk.
        arrived = self._take_fetched(heads)
        for ref in layout.LIVE:
            for head in heads[ref]:
                if not self._is_indexed(head):
                    self.ingest.walk(ref, head, published=False)
        if self.db.one("SELECT 1 FROM missing") or (self.state.get("due") or 1e18) <= clock.now():
            self.ingest.retry()
        self.state["due"] = self.db.value("SELECT min(due) FROM aside")
        self.session.fold()
        if self.session.lock is None:
            return
        if arrived and self.tips.get(layout.LOG) != refs.BROKEN:
            self.store.on_arrival(self.session)
        for ref in layout.LIVE:
            if heads[ref] and self.tips.get(ref) != refs.BROKEN:
                log.advance(self.repo, self.session, ref, heads[ref], "gitmesh")

    def _own_heads(self, ref: str) -> list[str]:
        """The live ref's commit and, if the ref was moved back or deleted, where it had been."""
        tip, indexed = self.tips.get(ref), self.indexed.get(ref)
        if tip == indexed:
            return [tip] if tip else []
        if tip and (tip == refs.BROKEN or not refs.commit(self.repo, tip)):
            self.tips[ref], tip = refs.BROKEN, None
        if indexed and not refs.commit(self.repo, indexed):
            raise Rewound
        heads = [tip] if tip else []
        return self._with(heads, indexed) if indexed else heads

    def _take_fetched(self, heads: dict[str, list[str]]) -> bool:
        remote, arrived = self.store.remote, False
        if remote is None:
            return False
        refused = set(self.state.get("foreign", ()))
        self.state["foreign"] = []
        for place in (layout.fetched, layout.tracking):
            names = {ref: place(remote, ref) for ref in layout.SHARED}
            theirs = self.tips.get(names[layout.LOG])
            again = names[layout.LOG] in refused
            new = {
                ref: tip
                for ref, name in names.items()
                if (tip := self.tips.get(name, refs.BROKEN)) != refs.BROKEN
                and (again or tip != self.before.get(name))
            }
            if new and not self._is_ours(theirs, heads[layout.LOG], place is layout.tracking):
                self.state["foreign"].append(names[layout.LOG])
                continue
            for ref, tip in new.items():
                if self._take(ref, tip, heads):
                    arrived = True
                else:
                    del self.tips[names[ref]]  # so that the next use tries again
        return arrived

    def _take(self, ref: str, tip: str, heads: dict[str, list[str]]) -> bool:
        """Index a fetched commit and add it to `heads`. False if its objects are not all here."""
        if self._is_indexed(tip):
            publish(self.db, tip)
            return True
        for met in self.ingest.walk(ref, tip, published=True):
            publish(self.db, met)
        if not self._is_indexed(tip):
            self.db.execute("DELETE FROM missing WHERE oid = ?", [tip])
            return False
        heads[ref] = self._with(heads[ref], tip)
        return True

    def _is_ours(self, theirs: str | None, ours: list[str], with_code: bool) -> bool:
        """Sync has asked the remote about its code; an ordinary fetch has brought it along."""
        if theirs is None or theirs == refs.BROKEN:
            return False
        if theirs == self.adopt or theirs in ours or self._is_indexed(theirs):
            return True
        if ours and refs.merge_base(self.repo, theirs, *ours):
            return True
        code = workspace.fetched_code(self.repo, self.store.remote or "") if with_code else None
        return code is not None and workspace.shares_code(self.repo, code)

    def _with(self, heads: list[str], new: str) -> list[str]:
        """The fewest commits that hold `heads` and `new`, ours first."""
        bases = {head: refs.merge_base(self.repo, head, new) for head in heads}
        if new in bases.values():
            return heads
        return [*(head for head in heads if bases[head] != head), new]

    def _is_indexed(self, oid: str) -> bool:
        return bool(self.db.one("SELECT 1 FROM commits WHERE oid = ?", [oid]))
