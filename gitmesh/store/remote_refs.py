"""The log and the mail on a remote: downloading them to sync's copies, and one push of ours."""

from __future__ import annotations

import json
from collections.abc import Mapping

from gitmesh.git import network, refs
from gitmesh.git.network import Link
from gitmesh.git.repo import GitError
from gitmesh.store import layout, log, partial, refusals
from gitmesh.store.session import Session
from gitmesh.store.store import Store


class RemoteRefs:
    """A remote's shared refs, and sync's copies of them. The caller has the sync lock."""

    def __init__(self, store: Store, link: Link) -> None:
        self.store = store
        self.repo = store.repo
        self.link = link
        self.name = link.remote
        self.namespace = store.config.sync_namespace
        self.sent = 0  # records

    def name_there(self, ref: str) -> str:
        """Return the name that the remote has for our `ref`."""
        name = layout.on_remote(self.namespace, ref)
        return self.store.name_of(name) if ref in layout.SHARED else name

    def copy_of(self, ref: str) -> str:
        """Return the name of sync's copy of the remote's `ref`."""
        return layout.fetched(self.name, ref)

    def fetched_tips(self) -> dict[str, str]:
        """Return the remote's tips as sync last saw them."""
        tips = self.store.tips()
        found = {}
        for ref in layout.SHARED:
            if tip := tips.get(self.copy_of(ref)):
                found[ref] = tip
        return found

    def discard_damaged(self, indexed: Mapping[str, str]) -> None:
        """Delete each copy whose commit a crash has damaged, since git would not fetch to it."""
        for ref, tip in self.fetched_tips().items():
            copy = self.copy_of(ref)
            is_indexed = indexed.get(copy, refs.BROKEN) != refs.BROKEN
            if not is_indexed and not refs.has_commit(self.repo, tip):
                refs.discard(self.repo, self.store.name_of(copy), expected=tip)

    def is_cut(self, session: Session) -> bool:
        """Say whether the mesh's history is cut short.

        It is enough that git takes it to be, as git's housekeeping would then drop the rest.
        """
        if session.db.one("SELECT 1 FROM missing"):
            return True
        sql = "SELECT 1 FROM commits WHERE oid IN (SELECT value FROM json_each(?))"
        shallow = refs.shallow(self.repo)
        if shallow and refs.names_starting(self.repo, f"{layout.tracking(self.name, layout.LOG)}-"):
            return True  # perhaps that of a generation which is not followed yet
        return bool(session.db.one(sql, [json.dumps(shallow)]))

    def download(self, tips: dict[str, str], is_cut: bool) -> None:
        """Bring the copies up to date. Nothing is merged yet."""
        have = {tip for ref, tip in tips.items() if ref != layout.OUTBOX}
        have.discard(refs.BROKEN)
        refspecs = []
        for ref in layout.SHARED:
            copy = self.copy_of(ref)
            refs.clear_lock(self.repo, self.store.name_of(copy))
            # The wildcard brings every generation.
            refspecs.append(f"+{layout.on_remote(self.namespace, ref)}*:{copy}*")
        self.link.fetch_and_prune(refspecs, have, deepen=is_cut)
        if self.store.is_partial:
            partial.fetch_mail(self.store, self.link)

    def push(self, lock: int) -> str | None:
        """Push once, and return the reason to fetch and push again, if there is one."""
        with self.store.write() as session:
            state = session.state
            sql = "SELECT total(lines) FROM commits WHERE NOT published AND ref = ?"
            counts = {ref: int(session.db.value(sql, [ref])) for ref in layout.SHARED}
        log.require_whole(state.tips, layout.SHARED)
        heads = {ref: state.heads[ref] for ref in layout.SHARED if counts[ref]}
        if not heads:
            return None
        if self.store.config.styles_commits:
            from gitmesh.store import restyling  # loads pygit2

            heads = {
                ref: restyling.replace_unpublished(self.store, self.link, ref) for ref in heads
            }
        # A plain push would make the refs of a generation again after it has ended. Each head has
        # the commit that is expected, so this overwrites nothing.
        known = {ref: state.published[ref][-1] for ref in heads if state.published.get(ref)}
        pushed = self.link.push(
            {self.name_there(ref): oid for ref, oid in heads.items()},
            expected={self.name_there(ref): oid for ref, oid in known.items()},
        )
        setback = None
        for ref, oid in heads.items():
            name = self.name_there(ref)
            if name in pushed.rejected:
                continue
            self.sent += counts[ref]
            copy = self.copy_of(ref)
            try:
                refs.move(self.repo, self.store.name_of(copy), oid, state.tips.get(copy), lock)
            except GitError as error:  # it is damaged, or a killed sync's fetch has moved it
                setback = error.message
        for name, reason in pushed.rejected.items():
            if not network.is_lost_race(reason):
                raise refusals.refusal(self.name, name, reason, self.namespace)
            setback = f"{self.name} kept turning {name} away: {reason}"
        return setback
