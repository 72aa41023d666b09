"""Who is changing which files, and where those changes still overlap."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from gitmesh import paths
from gitmesh.domain.claims import changes, claims, merges, overlaps, writers
from gitmesh.domain.claims.claims import Claim
from gitmesh.domain.claims.overlaps import Overlap
from gitmesh.domain.core import actors
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.identity import agents, checkouts

if TYPE_CHECKING:
    from gitmesh.json_types.claims import Merge
    from gitmesh.json_types.status import ClaimedPaths, OverlappingPath

_Pair = tuple[Claim, Overlap]  # a claim, and its overlap with another


def current(tx: Tx) -> list[Claim]:
    """Return the live and inferred claims, but not a person's commit of what an agent wrote."""
    everyone = claims.live(tx) + changes.inferred(tx)
    by_agents = {(c.checkout, c.anchor): c for c in everyone if actors.is_agent(c.agent)}

    def repeats_an_agents(claim: Claim) -> bool:
        if actors.is_agent(claim.agent) or claim.explicit or claim.source != "observed":
            return False
        above = [by_agents.get((claim.checkout, name)) for name in paths.ancestors(claim.anchor)]
        return any(other and other.covers(claim.path) for other in above)

    return [claim for claim in everyone if not repeats_an_agents(claim)]


def _claimant(claim: Claim) -> tuple[str | None, str]:
    return None if claim.unattributed else claim.agent, claim.checkout


def grouped(tx: Tx, everyone: Sequence[Claim], limit: int) -> list[ClaimedPaths]:
    """Group claims by claimant, checkout and source. They are sorted so that rows stay put."""
    groups: dict[object, list[Claim]] = {}
    for claim in everyone:
        groups.setdefault((_claimant(claim), claim.source), []).append(claim)
    found: list[ClaimedPaths] = []
    for group in groups.values():
        names = sorted({claim.path for claim in group})
        claimant = claims.describe_claimant(tx, group[0])
        found.append({**claimant, "paths": names[: limit or None], "total": len(names)})
    found.sort(key=lambda each: (each["agent_name"] or "", each["checkout_name"], each["source"]))
    return found


def overlapping(tx: Tx, everyone: Sequence[Claim]) -> list[OverlappingPath]:
    """Describe each path on which parties overlap, the worst first."""
    pairs = [pair for pair in overlaps.among(tx, everyone) if _is_open(tx, *pair)]
    unreal = _judge(tx, [overlap for _, overlap in pairs if overlap.kind == "logical"])
    by_path: dict[str, list[_Pair]] = {}
    for claim, overlap in pairs:
        if overlap.merge != "same" and overlap not in unreal:
            by_path.setdefault(overlap.path, []).append((claim, overlap))
    found = [_describe(tx, path, group) for path, group in by_path.items()]
    return sorted(found, key=lambda each: (each["merge"] != "conflict", each["kind"], each["path"]))


def _is_open(tx: Tx, claim: Claim, overlap: Overlap) -> bool:
    """Say whether an overlap still stands.

    In one checkout, a commit ends an overlap: whoever writes next starts from it.
    """
    if overlap.kind != "exact" or claim.explicit or overlap.claim.explicit:
        return True
    since_commit = writers.of_file(tx, claim.checkout, overlap.path)
    if since_commit is None:
        return True
    return all(overlaps.party_of(tx, each) in since_commit for each in (claim, overlap.claim))


def _judge(tx: Tx, found: list[Overlap]) -> set[Overlap]:
    """Set how the changes merge, where one is on this computer. Returns those that are none."""
    if not found:
        return set()
    local = checkouts.local(tx)
    views = [
        (overlap, view.own.checkout, view)
        for overlap in found
        if overlap.own and not overlap.own.is_pattern
        for view in (overlap, overlap.reversed())
        if view.own and view.own.checkout in local
    ]
    outcomes = merges.outcomes(tx, [(checkout, view) for _, checkout, view in views])
    unreal = set()
    for (overlap, _, view), outcome in zip(views, outcomes, strict=True):
        if merges.is_unreal(view, outcome):
            unreal.add(overlap)
        # It is `same` if either side already has all of the other's change.
        if outcome is None or outcome.verdict == "apart" or overlap.merge in ("same", "conflict"):
            continue
        # An explicit claim is about changes yet to come, so only a conflict says anything.
        if outcome.verdict == "conflict" or not overlap.is_ahead:
            overlap.merge = outcome.verdict
    return unreal


def _describe(tx: Tx, path: str, group: list[_Pair]) -> OverlappingPath:
    parties = {_claimant(each): each for claim, overlap in group for each in (claim, overlap.claim)}
    in_order = sorted(
        parties.values(),
        key=lambda claim: (agents.name_of(tx, claim.agent), checkouts.name_of(tx, claim.checkout)),
    )
    outcomes = {overlap.merge for _, overlap in group}
    merge: Merge | None = None
    if "conflict" in outcomes:
        merge = "conflict"
    elif outcomes == {"clean"}:
        merge = "clean"
    is_exact = any(overlap.kind == "exact" for _, overlap in group)
    return {
        "path": path,
        "kind": "exact" if is_exact else "logical",
        "merge": merge,
        "parties": [claims.describe_claimant(tx, claim) for claim in in_order],
    }
