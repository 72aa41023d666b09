"""Which other checkouts may have changed a file. Every write asks, so this rarely starts git.

Another computer's changes are known by its claims. A checkout on this computer also shows those
that nothing has claimed, such as a deletion or a lock file: in its index, and in its files' times.
"""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from gitmesh import files, paths
from gitmesh.domain.claims import claims
from gitmesh.domain.claims.claims import Claim
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.identity import checkouts
from gitmesh.git import refs, worktree
from gitmesh.git.repo import Repo
from gitmesh.records import limits
from gitmesh.store import mark_keys
from gitmesh.structs import Struct

if TYPE_CHECKING:
    from gitmesh.git.index_file import IndexFile


class Suspect(Struct):
    """A file that another checkout may have changed."""

    checkout: str
    path: str
    state: str  # differs once it is worth asking again
    commit: str | None = None  # set if a change could only be in this commit's history
    is_untracked: bool = False


def suspects(tx: Tx, repo: Repo, names: Iterable[str]) -> list[Suspect]:
    """Return those of `repo`'s files that are worth a trial merge, each with the other checkout."""
    here = checkouts.id_of(tx, repo)
    search = _Search(tx, repo)
    found = [suspect for name in dict.fromkeys(names) for suspect in search.suspects(name)]
    cleared = search.unchanged

    committed = [each for each in found if each.commit]
    revisions = {each.commit for each in committed if each.commit}
    only = list({each.path for each in committed})
    if 0 < len(only) <= limits.PATHS and not refs.changed_outside_head(repo, revisions, only):
        cleared += committed
    if untracked := [each for each in found if each.is_untracked]:
        ignored = worktree.ignored(repo, [each.path for each in untracked])
        cleared += [each for each in untracked if each.path in ignored]
    clear(tx, here, cleared)
    settled = set(cleared)
    return [each for each in found if each not in settled]


def clear(tx: Tx, here: str, cleared: Iterable[Suspect]) -> None:
    """Note that there is nothing to merge in these files, until their state changes."""
    tx.marks.set_all(
        {mark_keys.nothing_to_merge(here, each.checkout, each.path): each.state for each in cleared}
    )


def fetched_state(tx: Tx, checkout_id: str, local: dict[str, Repo]) -> str:
    """Return a text that changes when another computer's checkout moves, or this clone fetches."""
    checkout = checkouts.get(tx, checkout_id)
    fetched_at = 0
    for repo in local.values():
        with suppress(OSError):
            fetched_at = max(fetched_at, os.stat(f"{repo.git_dir}/FETCH_HEAD").st_mtime_ns)
    return f"{checkout.revision if checkout else None} {fetched_at}"


class _Search:
    def __init__(self, tx: Tx, repo: Repo) -> None:
        self._tx = tx
        self._repo = repo
        self._here = checkouts.id_of(tx, repo)
        self._branch = os.fsdecode(files.read(f"{repo.git_dir}/HEAD") or b"").strip()
        self._local = checkouts.local(tx)
        self._indexes: dict[str, IndexFile] = {}
        self.unchanged: list[Suspect] = []

    def suspects(self, path: str) -> list[Suspect]:
        latest: dict[str, Claim] = {}
        for claim in claims.recent_writes_of(self._tx, paths.canonical(path)):
            latest.setdefault(checkouts.own_id(self._tx, claim.checkout), claim)
        found = []
        for checkout in dict.fromkeys([*self._local, *latest]):
            if checkout == self._here:
                continue
            if checkout in self._local:
                suspect = self._on_this_computer(checkout, path, latest.get(checkout))
            else:
                suspect = self._on_another_computer(checkout, path)
            if suspect:
                found.append(suspect)
        return found

    def _on_another_computer(self, checkout_id: str, path: str) -> Suspect | None:
        checkout = checkouts.get(self._tx, checkout_id)
        if checkout is None or checkout.revision is None or checkout.computer == self._tx.computer:
            return None
        state = f"{self._branch} {fetched_state(self._tx, checkout_id, self._local)}"
        suspect = Suspect(checkout=checkout_id, path=path, state=state, commit=checkout.revision)
        return None if self._is_cleared(suspect) else suspect

    def _on_this_computer(self, checkout: str, path: str, claim: Claim | None) -> Suspect | None:
        tx = self._tx
        theirs = self._local[checkout]
        index = self._index(theirs)
        blob = index.blob(path)
        state = f"{self._branch} {worktree.stamp(theirs, path)} {blob}"
        suspect = Suspect(checkout=checkout, path=path, state=state)
        if self._is_cleared(suspect):
            return None
        if tx.now - worktree.changed_at(theirs, path) > checkouts.ABANDONED_AFTER:
            return None
        if index.may_be_edited(path):
            suspect.is_untracked = blob is None and worktree.mode(theirs, path) != 0
            return suspect
        is_claimed = claim is not None and not claim.is_rolled_up
        if not is_claimed and blob == self._index(self._repo).blob(path):
            self.unchanged.append(suspect)  # so that a commit of ours does not raise the doubt
            return None
        if theirs.common_dir == self._repo.common_dir and not self._may_be_staged(path, claim):
            _, suspect.commit = refs.head(theirs)
        return suspect

    def _may_be_staged(self, path: str, claim: Claim | None) -> bool:
        """Staging a file claims it, and a commit then describes the checkout anew."""
        if claim is None:
            return self._tx.config.is_unclaimable(path)
        checkout = checkouts.get(self._tx, claim.checkout)
        is_live = claim.expires is not None and claim.expires > self._tx.now
        return is_live or checkout is None or claim.clock > checkout.clock

    def _is_cleared(self, suspect: Suspect) -> bool:
        key = mark_keys.nothing_to_merge(self._here, suspect.checkout, suspect.path)
        return self._tx.marks.get(key) == suspect.state

    def _index(self, repo: Repo) -> IndexFile:
        from gitmesh.git.index_file import IndexFile  # a lone checkout never asks

        if repo.git_dir not in self._indexes:
            self._indexes[repo.git_dir] = IndexFile(repo)
        return self._indexes[repo.git_dir]
