"""What git's hooks show: staged and committed paths, and merges."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager

from gitmesh import process
from gitmesh.domain.claims import claims, writers
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.identity import checkouts
from gitmesh.events import Event, Reply
from gitmesh.gate import Gate
from gitmesh.git import committed, refs, worktree
from gitmesh.store import mark_keys
from gitmesh.store.lock import Backlog

# These have another git stage things for them, and that is not their caller's edit.
_NOT_EDITS = {
    *("status", "diff", "checkout", "switch", "restore", "reset", "merge", "pull", "rebase"),
    *("stash", "cherry-pick", "revert", "am", "worktree", "sparse-checkout", "read-tree", "commit"),
}


def observe(gate: Gate, event: Event) -> Reply:
    if event.kind == "after_merge":
        gate.notice_landings()
        return Reply()
    if gate.repo.root is None or worktree.mid_operation(gate.repo):
        return Reply()
    if event.kind == "before_commit":
        return _guard_commit(gate, event.indexes[0])
    if event.kind == "after_commit":
        _claim_committed(gate)
    elif event.indexes:
        _claim_staged(gate, *event.indexes)
    return Reply()


def _guard_commit(gate: Gate, index: str) -> Reply:
    repo = gate.repo
    is_squash = os.path.exists(f"{repo.git_dir}/SQUASH_MSG")
    if is_squash:
        # This commit ends a merge, and by post-commit nothing shows that any more.
        gate.store.marks.set(mark_keys.squashing_onto(repo.git_dir), refs.commit(repo, "HEAD"))
        gate.store.marks.set(mark_keys.squashing(repo.git_dir), committed.squashed_revision(repo))
    with gate.read() as tx:
        if is_squash and tx.actor.is_person:
            return Reply()  # the overlap is with the very work that they are landing
        others = claims.of_others(tx)
        is_alone = not checkouts.has_others(tx)
        if is_alone and not others:
            return Reply()
        staged = list(committed.staged(repo, index))
        claimable = claims.claimable(tx, staged)
        reply = Reply()
        if any(claim.covers(name) for claim in others for name in claimable):
            from gitmesh.hook import guard  # most commits overlap nothing

            reply = guard.before_commit(tx, claimable)
        if reply.block or is_alone or tx.config.claims_guard == "off":
            return reply
        return Reply("\n".join([reply.text, *_tell_conflicts(tx, staged)]).strip())


def _tell_conflicts(tx: Tx, staged: list[str]) -> list[str]:
    """Word the commit's conflicts with other checkouts, and note that the caller has been told."""
    from gitmesh.hook import writes  # someone who works alone does not need it

    lines = []
    for section in writes.conflicts(tx, tx.repo, staged, committing=set(staged)):
        lines.append(f"[mesh] {section.title}:")
        for item in section.items:
            lines.append(f"- {item.line()}")
            if item.when_told:
                item.when_told()
    return lines


def _claim_staged(gate: Gate, before: str, after: str) -> None:
    """Claim what this one command staged. The shim has kept the index from before and after it."""
    if any(args[0] in _NOT_EDITS for args in process.calling_gits()):
        return
    if staged := committed.newly_staged(gate.repo, before, after):
        with _claiming_later_if_busy(gate, staged), gate.write() as tx:
            claims.claim_written(tx, gate.repo, staged, "observed")
            writers.add_caller(tx, checkouts.id_of(tx), claims.claimable(tx, staged))


def _claim_committed(gate: Gate) -> None:
    names = committed.difference(gate.repo, "HEAD")
    squashed_onto = gate.store.marks.take(mark_keys.squashing_onto(gate.repo.git_dir))
    is_squash = squashed_onto and squashed_onto == refs.commit(gate.repo, "HEAD^")
    written = [] if is_squash else list(names)
    with _claiming_later_if_busy(gate, written), gate.write() as tx:
        claims.claim_written(tx, gate.repo, written, "observed")
        writers.clear(tx, checkouts.id_of(tx), claims.claimable(tx, names))
        checkouts.record_state(tx, gate.repo)  # after the claims: any later one is uncommitted work
    revision = gate.store.marks.take(mark_keys.squashing(gate.repo.git_dir))
    if is_squash and revision and (head := refs.commit(gate.repo, "HEAD")):
        gate.store.marks.set(mark_keys.squashed_into(revision), head)
        gate.notice_landings()  # now, as the branch may be deleted next


@contextmanager
def _claiming_later_if_busy(gate: Gate, names: list[str]) -> Iterator[None]:
    try:
        yield
    except Backlog:
        from gitmesh.hook import late_claims

        late_claims.defer(gate, gate.repo.root or gate.cwd, names)
        raise
