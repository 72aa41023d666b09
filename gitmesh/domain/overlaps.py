"""Where two claims meet: `exact`, `logical`, `unmerged` or `neighbor`."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence

from gitmesh import paths, text
from gitmesh.domain import activity, checkouts, claims, executions
from gitmesh.domain.tx import Tx
from gitmesh.git import refs
from gitmesh.git.repo import Repo
from gitmesh.records import clock, ids
from gitmesh.records.envelope import Json
from gitmesh.store.index import Row

Claim = Row | Json
SERIOUS = ("exact", "logical")


class Overlap:
    """`claim` is the other party's, and `path` is ours."""

    def __init__(self, path: str, kind: str, claim: Claim) -> None:
        self.path = path
        self.kind = kind
        self.claim = claim
        self.merge: str | None = None  # clean, conflict or same, where that is known


def kind_between(tx: Tx, one: Claim, other: Claim) -> str | None:
    """How two claims on one path overlap. None where they are one party's."""
    same_checkout = one["checkout"] == other["checkout"]
    # An unrecorded change in one's own checkout may well be one's own.
    if same_checkout and any(c["unattributed"] or c["expires"] is None for c in (one, other)):
        return None
    if one["agent"] == other["agent"] and not (one["unattributed"] or other["unattributed"]):
        if one["agent"][0] == ids.PERSON:
            return None if same_checkout else "logical"
        conversations = {_conversation(tx, claim) for claim in (one, other)}
        if None in conversations or len(conversations) == 1:
            return None
    return "exact" if same_checkout else "logical"


def _conversation(tx: Tx, claim: Claim) -> str | None:
    row = executions.get(tx, claim["execution"])
    return row["conversation"] if row else None


def against(tx: Tx, repo: Repo, path: str, others: Iterable[Claim]) -> list[Overlap]:
    """The caller's overlaps, were it to write `path` in `repo`, one for each party and path."""
    found: dict[tuple[str, str, str], Overlap] = {}
    for claim in others:
        mine = {"agent": tx.actor.id or "-", "execution": tx.actor.execution, "expires": 1}
        mine |= {"checkout": checkouts.id_of(tx, repo), "unattributed": False}
        if kind := kind_between(tx, mine, claim):
            party = (claim["agent"], claim["checkout"], claim["path"])
            found.setdefault(party, Overlap(path, kind, claim))
    return list(found.values())


def unfinished(tx: Tx, repo: Repo, found: Iterable[Overlap]) -> list[Overlap]:
    """Those worth interrupting for. A person's commit that `repo` already has is not."""

    def is_finished(claim: Claim) -> bool:
        if claim["agent"][0] != ids.PERSON or claim["explicit"] or claim["expires"] is None:
            return False
        there = checkouts.get(tx, claim["checkout"])
        if not (there and there["revision"] and there["clock"] > claim["clock"]):
            return False
        if claim["agent"] in (activity.writers(tx, claim["checkout"], claim["path"]) or ()):
            return False
        return there["id"] == checkouts.id_of(tx, repo) or refs.contains(repo, there["revision"])

    return [overlap for overlap in found if not is_finished(overlap.claim)]


def party(tx: Tx, claim: Claim) -> str:
    """Who holds a claim: a conversation, or else an agent or person."""
    return _conversation(tx, claim) or claim["agent"]


def neighbors(tx: Tx, repo: Repo, names: Sequence[str], others: Iterable[Claim]) -> list[Overlap]:
    """Others' claims in the same directory as one of `names`, the root aside."""
    beside = {claims.directory(name): name for name in names}
    found = []
    for claim in others:
        directory = claims.directory(claim["anchor"]) if claim["expression"] is None else ""
        if directory and directory in beside and not any(claims.covers(claim, n) for n in names):
            found += against(tx, repo, beside[directory], [claim])
    for overlap in found:
        overlap.kind = "neighbor"
    return found


def among(tx: Tx, everyone: Sequence[Claim]) -> list[tuple[Claim, Overlap]]:
    """Each pair of parties that meet on a path, once."""
    by_anchor: dict[str, list[Claim]] = {}
    for claim in everyone:
        by_anchor.setdefault(claim["anchor"], []).append(claim)
    found = {}
    for claim in everyone:
        for anchor in paths.ancestors(claim["anchor"]):
            for other in by_anchor.get(anchor, ()):
                meets = other["path"] == claim["path"] or (
                    claim["expression"] is None and claims.covers(other, claim["path"])
                )
                if meets and other is not claim and (kind := kind_between(tx, claim, other)):
                    pair = frozenset((c["agent"], c["checkout"]) for c in (claim, other))
                    found[claim["path"], pair] = (claim, Overlap(claim["path"], kind, other))
    return list(found.values())


def of_caller(tx: Tx) -> list[Overlap]:
    """Where the caller's live claims meet others', and then their neighbours."""
    mine = claims.live(tx, "agent = :me", me=tx.actor.id)
    if not mine:
        return []
    anchors = {anchor for claim in mine for anchor in paths.ancestors(claim["anchor"])}
    wide = any(claim["explicit"] or claim["path"].endswith("/") for claim in mine)
    near = "directory IN (SELECT value FROM json_each(:anchors))"
    others = claims.live(tx, "1" if wide else near, anchors=json.dumps(list(anchors)))
    here, found = checkouts.id_of(tx), []

    def is_mine(claim: Claim) -> bool:
        own = claim["agent"] == tx.actor.id and not claim["unattributed"]
        if tx.actor.is_person:
            return own and claim["checkout"] == here
        return own and _conversation(tx, claim) in (None, tx.actor.conversation)

    names = [claim["path"] for claim in mine if is_mine(claim) and claim["expression"] is None]
    relevant = [c for c in others if any(_near(c, own) for own in mine)]
    for claim, overlap in among(tx, relevant):
        if is_mine(claim):
            found.append(overlap)
        elif is_mine(overlap.claim):
            found.append(Overlap(overlap.path, overlap.kind, claim))
    return unfinished(tx, tx.repo, found + neighbors(tx, tx.repo, names, others))


def _near(one: Claim, other: Claim) -> bool:
    shorter, longer = sorted((one["anchor"], other["anchor"]), key=len)
    return not shorter or paths.covers(shorter, None, longer)


def describe(tx: Tx, overlap: Overlap) -> Json:
    claim = claims.describe(tx, overlap.claim)
    theirs = {"claim": claim.pop("id"), "claimed": claim.pop("path"), "merge": overlap.merge}
    return {"path": overlap.path, "kind": overlap.kind, **claim, **theirs}


def sentence(tx: Tx, overlap: Overlap) -> str:
    """The facts of an overlap on one line, with nobody's free text in it."""
    claim = overlap.claim
    who = "someone" if claim["unattributed"] else text.word(tx.name(claim["agent"]) or "")
    where = f"in worktree {text.word(tx.name(claim['checkout']) or '')}"
    if claim["computer"] != tx.computer:
        where += f" on {text.word(tx.name(claim['computer']) or '')}"
    did = "claimed" if claim["explicit"] else "changed"
    what = "it" if claim["path"] == overlap.path else text.word(claim["path"])
    facts = [f"{who} {did} {what} {'in this checkout' if overlap.kind == 'exact' else where}"]
    facts += [clock.ago(claim["at"])] if claim["expires"] else []
    facts += [f"for {claim['task']}"] if claim["task"] else []
    facts += ["and that is not in your checkout"] if overlap.kind == "unmerged" else []
    verdicts = {"clean": "; the changes merge cleanly", "conflict": "; the changes conflict"}
    known = f"[{claim['source']}{', ' + claim['id'] if claim['expires'] else ''}]"
    verdict = verdicts.get(overlap.merge or "", "")
    return f"{text.word(overlap.path)} ({overlap.kind}): {' '.join(facts)}{verdict} {known}"


def told_key(tx: Tx, overlap: Overlap) -> str:
    """The mark that says the caller has heard of this. Losing it repeats the notice."""
    listener = tx.actor.conversation or f"{tx.actor.id} {checkouts.id_of(tx)}"
    claim = overlap.claim
    kind = "neighbor" if overlap.kind == "neighbor" else "overlap"
    return f"told {listener} {kind} {claim['agent']} {claim['checkout']} {overlap.path}"
