"""What git's hooks show: staged and committed paths, merges, and pushes."""

from __future__ import annotations

import os

from gitmesh import process, text
from gitmesh.domain import checkouts, claims
from gitmesh.errors import MeshError
from gitmesh.events import Caller, Event, Reply
from gitmesh.gate import Gate
from gitmesh.git import worktree
from gitmesh.observe import writes

# These write the index too, but what is staged then is not their caller's edit.
_NOT_EDITS = {
    *("status", "diff", "checkout", "switch", "restore", "reset", "merge", "pull", "rebase"),
    *("stash", "cherry-pick", "revert", "am", "worktree", "sparse-checkout", "read-tree", "commit"),
}


def observe(gate: Gate, event: Event) -> Reply:
    if event.kind == "before_push":
        return _publish(gate, event)
    if gate.repo.root is None or worktree.mid_operation(gate.repo):
        return Reply()
    if event.kind == "before_commit":
        with gate.read() as tx:
            if not claims.live(
                tx,
                "NOT (agent = :me AND checkout = :here)",
                me=tx.actor.id,
                here=checkouts.id_of(tx),
            ):
                return Reply()
            names = claims.claimable(tx, _staged(gate))
            return writes.check(tx, [(gate.repo, names)], pauses=False, heard=True)
    if event.kind == "staged":
        _claim_staged(gate)
    elif event.kind == "after_commit":
        _claim_committed(gate)
    else:
        gate.notice_landings()
    return Reply()


def _staged(gate: Gate) -> dict[str, str]:
    """`git commit -a` and `git commit PATH` stage into an index of their own."""
    index = gate.repo.env.get("GIT_INDEX_FILE")
    return worktree.staged(gate.repo, index and os.path.join(gate.cwd, index))


def _claim_staged(gate: Gate) -> None:
    staged, mark = _staged(gate), f"staged {gate.repo.git_dir}"
    before = gate.store.marks.get(mark) or {}
    gate.store.marks.set(mark, staged)
    new = [name for name, blob in staged.items() if before.get(name) != blob]
    if not new or _NOT_EDITS.intersection(process.calling_git()[:1]):
        return
    with gate.write() as tx:
        claims.observe(tx, gate.repo, new, "observed")
        writes.note_writer(tx, gate.repo, claims.claimable(tx, new))


def _claim_committed(gate: Gate) -> None:
    names = worktree.difference(gate.repo, "HEAD")
    gate.store.marks.take(f"staged {gate.repo.git_dir}")
    with gate.write() as tx:
        claims.observe(tx, gate.repo, names, "observed")
        writes.note_committed(tx, gate.repo, claims.claimable(tx, names))
        checkouts.note(tx, gate.repo)  # after the claims: any later one is uncommitted work


def _publish(gate: Gate, event: Event) -> Reply:
    """Whatever goes wrong here, the code is still pushed."""
    from gitmesh.flows import sync

    gate.caller = Caller()  # the clone publishes, whoever pushes
    remote = gate.store.remote
    with gate.read() as tx:
        waiting = tx.session.unpublished()
    if remote is None or not (waiting or sync.snapshot_updates(gate)) or _stands_aside():
        return Reply()
    try:
        link = sync.connect(gate)
        mirror = gate.repo.ask("config", "--bool", f"remote.{remote}.mirror") == "true"
        if event.cause in (remote, link.url) and not mirror:
            sync.publish(gate, link)
    except MeshError as error:
        kept = text.count(waiting, "record")
        return Reply(f"[mesh] warning: {kept} not published: {error.message}; {error.hint}")
    return Reply("\n".join(f"[mesh] {note}" for note in gate.warnings))


def _stands_aside() -> bool:
    """A dry run publishes nothing. A push that moves the mesh's refs itself would find them moved."""
    for arg in process.calling_git()[1:]:
        short = arg.startswith("-") and not arg.startswith("--")
        if "n" in arg.partition("o")[0] if short else arg.startswith(("--dr", "--mi")):
            return True
        if any(ref in arg for ref in ("refs/*", "refs/mesh", "refs/notes/*", "refs/notes/mesh")):
            return True
    return False
