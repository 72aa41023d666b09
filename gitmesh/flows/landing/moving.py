"""Moving the target to a commit that has passed: by a push, or in this clone."""

from __future__ import annotations

from contextlib import suppress

from gitmesh import text
from gitmesh.domain.tasks import targets
from gitmesh.errors import Unreachable
from gitmesh.flows.landing import destinations
from gitmesh.flows.landing.destinations import Destination
from gitmesh.gate import Gate
from gitmesh.git import advancing, lfs, refs
from gitmesh.git.network import Link
from gitmesh.records import clock


def push(gate: Gate, remote: str, commit: str, branch: str) -> str | None:
    """Push a commit to a branch. Returns what git said, if that did not work."""
    # The person's pre-push hook runs, and may take as long as a check.
    seconds = max(
        gate.store.config.land_timeout / clock.SECOND, destinations.link(gate, remote).seconds
    )
    link = Link(gate.repo, remote, seconds, prompt=gate.prompt)
    refusal = lfs.upload(link, commit) or link.push_branch(commit, branch)
    if refusal is None:
        return None
    masked, _ = text.mask(refusal)
    return text.one_line(masked, 400)


def move(gate: Gate, destination: Destination, commit: str, lock: int) -> str | None:
    """Move the target from its tip to a commit that has passed. Returns why not, if it did not."""
    target = destination.target
    name = text.word(destination.name)
    if not destination.push:
        branch = target.local_branch
        if obstacle := advancing.advance(gate.repo, branch, target.local_tip, commit, lock):
            return f"it passed, but {name} cannot move: {obstacle}"
        return None
    assert target.remote
    refusal = push(gate, target.remote, commit, target.branch)
    # The remote may have taken the push, and only its answer have been lost.
    if refusal and not refs.is_ancestor(gate.repo, commit, destinations.fetch(gate).tip):
        way_out = "if the branch is protected, use `mesh land --propose`"
        return f"it passed, but the push to {name} failed ({refusal}); {way_out}"
    if refs.commit(gate.repo, target.tracking_ref) == destination.tip:
        with suppress(Unreachable):  # the remote's refspecs do not cover the target
            destinations.fetch(gate)
    _fast_forward_local_copy(gate, commit, lock)
    return None


def _fast_forward_local_copy(gate: Gate, commit: str, lock: int) -> None:
    """Move this clone's copy of the target to what was pushed, where that harms nothing."""
    with gate.read() as tx:
        target = targets.require(tx)
    old = target.local_tip
    if old is None or refs.is_ancestor(gate.repo, commit, old):
        return
    obstacle: str | None = "it has commits of its own"
    if refs.is_ancestor(gate.repo, old, commit):
        obstacle = advancing.advance(gate.repo, target.local_branch, old, commit, lock)
    if obstacle:
        local = text.word(target.local_branch)
        gate.warn(f"your {local} is left behind, as {obstacle}; `git pull` catches it up")
