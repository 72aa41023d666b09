"""Where a landing goes: the target on its remote, or this clone's copy of it."""

from __future__ import annotations

from gitmesh import text
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.tasks import targets
from gitmesh.domain.tasks.targets import Target
from gitmesh.errors import Invalid, Unreachable
from gitmesh.gate import Gate
from gitmesh.git import branches, refs
from gitmesh.git.network import Link
from gitmesh.structs import Struct


class Destination(Struct):
    target: Target
    push: bool
    tip: str  # on which the tasks are merged, and from which alone the target may move

    @property
    def name(self) -> str:
        return self.target.name if self.push else self.target.local_branch

    @property
    def other_tip(self) -> str | None:
        """The tip of the copy of the target that this landing does not go to."""
        return self.target.local_tip if self.push else self.target.remote_tip


def pushes(tx: Tx, target: Target) -> bool:
    """Say whether a landing is pushed. Unless `land.push` says, it is if the mesh is shared."""
    if tx.config.land_push is None:
        return bool(tx.store.remote and target.remote)
    return tx.config.land_push


def find(tx: Tx, *, always_push: bool = False) -> Destination:
    """Return the destination as last fetched."""
    target = targets.require(tx)
    if always_push or pushes(tx, target):
        if target.remote_tip is None:
            raise Invalid(
                f"no remote has {text.word(target.branch)}, and pushing it would publish"
                " your own commits",
                "push it yourself first, or land here after `mesh config set land.push false`",
            )
        return Destination(target=target, push=True, tip=target.remote_tip)
    theirs, ours = target.tips[0], target.tips[-1]
    newer = theirs if refs.is_ancestor(tx.repo, ours, theirs) else ours
    return Destination(target=target, push=False, tip=newer)


def tip(tx: Tx) -> str:
    """Return the commit on which a landing would put work now. New work begins there too."""
    return find(tx).tip


def fetch(gate: Gate, *, always_push: bool = False) -> Destination:
    """Fetch the target, and return the destination. A local landing can do without the remote."""
    with gate.read() as tx:
        target = targets.wanted(tx)
        is_needed = target is not None and (always_push or pushes(tx, target))
    if target and target.remote:
        try:
            link(gate, target.remote).fetch_branch(target.branch)
        except Unreachable as error:
            if is_needed:
                error.hint = "once it can be reached, `mesh land` goes on from what it has then"
                raise
            gate.warn(f"{text.word(target.name)} is as it was last fetched: {error.message}")
    with gate.read() as tx:
        return find(tx, always_push=always_push)


def link(gate: Gate, remote: str) -> Link:
    return Link(gate.repo, remote, gate.store.config.timeout(in_hook=False), prompt=gate.prompt)


def warn_of_other_copy(gate: Gate, destination: Destination) -> None:
    """Say so if the target's other copy has commits that this landing leaves where they are."""
    other_tip = destination.other_tip
    commits = branches.commits(gate.repo, other_tip, beyond=[destination.tip]) if other_tip else []
    if not commits:
        return
    local = text.word(destination.target.local_branch)
    count = text.count(len(commits), "commit")
    if destination.push:
        gate.warn(f"your {local} has {count} unpushed, which a landing does not publish")
    else:
        remote = text.word(destination.target.name)
        gate.warn(f"{remote} has {count} that your {local} lacks; `git pull` merges the two")
