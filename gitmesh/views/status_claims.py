"""Who has which files in hand, and where that really meets. Finished business is no overlap."""

from __future__ import annotations

from collections.abc import Sequence

from gitmesh import paths
from gitmesh.domain import activity, changes, checkouts, claims, overlaps
from gitmesh.domain.overlaps import Claim, Overlap
from gitmesh.domain.tx import Tx
from gitmesh.git.repo import Repo
from gitmesh.records import ids
from gitmesh.records.envelope import Json

_JUDGED = 6  # trial merges for one screen
_PARTY = ("agent", "agent_name", "checkout", "checkout_name", "computer", "computer_name")


def current(tx: Tx) -> list[Claim]:
    """Live and inferred claims, less a person's staging or committing of what an agent wrote."""
    everyone: list[Claim] = [*claims.live(tx), *changes.inferred(tx)]
    written = {(c["checkout"], c["anchor"]): c for c in everyone if c["agent"][0] == ids.AGENT}

    def is_echo(claim: Claim) -> bool:
        if claim["agent"][0] != ids.PERSON or claim["explicit"] or claim["source"] != "observed":
            return False
        above = (written.get((claim["checkout"], a)) for a in paths.ancestors(claim["anchor"]))
        return any(other and claims.covers(other, claim["path"]) for other in above)

    return [claim for claim in everyone if not is_echo(claim)]


def _party(tx: Tx, claim: Claim) -> Json:
    described = claims.describe(tx, claim)
    return {field: described[field] for field in (*_PARTY, "task", "source")}


def _who(claim: Claim) -> tuple[str, str]:
    return "" if claim["unattributed"] else claim["agent"], claim["checkout"]


def by_holder(tx: Tx, everyone: Sequence[Claim], limit: int) -> list[Json]:
    """One item for each holder, checkout and source, by name, so that rows stay put."""
    groups: dict[tuple[str, ...], list[Claim]] = {}
    for claim in everyone:
        groups.setdefault((*_who(claim), claim["source"]), []).append(claim)
    found = []
    for group in groups.values():
        names = sorted({claim["path"] for claim in group})
        found.append(_party(tx, group[0]) | {"paths": names[: limit or None], "total": len(names)})
    return sorted(found, key=lambda f: (f["agent_name"] or "", f["checkout_name"], f["source"]))


def meetings(tx: Tx, everyone: Sequence[Claim]) -> list[Json]:
    """One item for each path on which parties meet, the worst first."""
    pairs = [
        (claim, met) for claim, met in overlaps.among(tx, everyone) if _is_open(tx, claim, met)
    ]
    _judge(tx, [(claim, met) for claim, met in pairs if met.kind == "logical"])
    by_path: dict[str, list[tuple[Claim, Overlap]]] = {}
    for claim, met in pairs:
        if met.merge != "same":
            by_path.setdefault(met.path, []).append((claim, met))
    found = [_meeting(tx, path, group) for path, group in by_path.items()]
    return sorted(found, key=lambda m: (m["merge"] != "conflict", m["kind"], m["path"]))


def _is_open(tx: Tx, claim: Claim, met: Overlap) -> bool:
    """In one checkout, a commit ends the meeting: whoever writes next starts from it."""
    if met.kind != "exact" or claim["explicit"] or met.claim["explicit"]:
        return True
    writers = activity.writers(tx, claim["checkout"], met.path)
    return writers is None or all(overlaps.party(tx, c) in writers for c in (claim, met.claim))


def _judge(tx: Tx, pairs: list[tuple[Claim, Overlap]]) -> None:
    """Say how two changes would merge, where one of them is on this computer."""
    local = checkouts.local(tx) if pairs else {}
    within_reach = [
        (claim, met)
        for claim, met in pairs
        if claim["expression"] is None and {claim["checkout"], met.claim["checkout"]} & {*local}
    ]
    for claim, met in within_reach[:_JUDGED]:
        verdict = _verdict(tx, local, claim, met)
        # An explicit claim is about changes yet to come, so only a conflict says anything.
        if verdict == "conflict" or not (claim["explicit"] or met.claim["explicit"]):
            met.merge = verdict


def _verdict(tx: Tx, local: dict[str, Repo], claim: Claim, met: Overlap) -> str | None:
    """`same` where either side already has all of the other's change."""
    from gitmesh.domain import merging

    verdict = None
    for ours, theirs in ((claim, met.claim), (met.claim, claim)):
        if ours["checkout"] in local and verdict not in ("same", "conflict"):
            trial = Overlap(met.path, met.kind, theirs)
            merging.judge(tx, local[ours["checkout"]], [trial])
            verdict = trial.merge or verdict
    return verdict


def _meeting(tx: Tx, path: str, group: list[tuple[Claim, Overlap]]) -> Json:
    parties = {_who(each): each for claim, met in group for each in (claim, met.claim)}
    verdicts = {met.merge for _, met in group}
    return {
        "path": path,
        "kind": min(met.kind for _, met in group),  # `exact` before `logical`
        "merge": "conflict"
        if "conflict" in verdicts
        else "clean"
        if verdicts == {"clean"}
        else None,
        "parties": [
            _party(tx, c)
            for c in sorted(
                parties.values(), key=lambda c: (tx.name(c["agent"]), tx.name(c["checkout"]))
            )
        ],
    }
