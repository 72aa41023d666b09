"""Claims that someone makes, lists, checks or releases by hand."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from gitmesh import paths, text
from gitmesh.domain import changes, checkouts, claims, overlaps, tasks
from gitmesh.domain.tx import Tx, listed
from gitmesh.errors import Conflict, Invalid, NotFound, Refused
from gitmesh.git import worktree
from gitmesh.git.repo import Repo
from gitmesh.records import clock, ids, limits
from gitmesh.records.envelope import Json
from gitmesh.store.index import Row

if TYPE_CHECKING:
    from gitmesh.domain.bodies import ClaimMade


def add(
    tx: Tx, patterns: Sequence[str], *, duration: str | None = None, key: str | None = None
) -> Json:
    """Claim paths or patterns ahead of writing. Claiming again renews, with a `key` or not."""
    patterns = text.several(patterns)
    if not 0 < len(patterns) <= limits.PATHS:
        raise Invalid(f"give from 1 to {limits.PATHS} patterns", "a directory covers what is in it")
    ttl = clock.duration(duration) if duration else tx.config.duration("claims.ttl")
    made = []
    for typed in patterns:
        repo, path, is_pattern = paths.pattern(tx.repo, tx.cwd, typed)
        met = overlaps.against(tx, repo, path, _meeting(tx, repo, path, is_pattern))
        _refuse_exact(tx, overlaps.unfinished(tx, repo, met))
        body: ClaimMade = {"path": path, "checkout": checkouts.introduce(tx, repo), "ttl": ttl}
        body |= {"explicit": True, "pattern": is_pattern}
        made.append(claims.make(tx, body, tasks.current(tx)))
    items = [claims.describe(tx, tx.find(ids.CLAIM, "claims", claim)) for claim in made]
    return items[0] | listed(items)


def _meeting(tx: Tx, repo: Repo, path: str, is_pattern: bool) -> list[Row]:
    if not is_pattern:
        return claims.on(tx, path)
    expression = paths.regex(path)
    others = claims.live(tx)
    matched = []
    if any(claim["explicit"] or claim["path"].endswith("/") for claim in others):
        matched = [name for name in worktree.visible(repo) if paths.covers(path, expression, name)]
    return [
        claim
        for claim in others
        if claim["path"] == path
        or paths.covers(path, expression, claim["path"])
        or any(claims.covers(claim, name) for name in matched)
    ]


def _refuse_exact(tx: Tx, found: list[overlaps.Overlap]) -> None:
    for overlap in found:
        if overlap.kind == "exact":
            holder = text.word(tx.name(overlap.claim["agent"]) or "")
            hint = (
                f"`mesh mail send {holder} ...` asks for it; a person can `mesh claim release` it"
            )
            raise Conflict(overlaps.sentence(tx, overlap), hint)
        tx.warn(overlaps.sentence(tx, overlap))


def list_claims(tx: Tx, *, limit: int = 50) -> Json:
    """Live claims, and the changed files of this computer's checkouts."""
    everyone: list[overlaps.Claim] = [*claims.live(tx), *changes.inferred(tx)]
    everyone.sort(key=lambda claim: (claim["path"], claim["since"]))
    shown = everyone[:limit] if limit > 0 else everyone
    return {"items": [claims.describe(tx, claim) for claim in shown], "total": len(everyone)}


def release(tx: Tx, patterns: Sequence[str] = ()) -> Json:
    """Release the caller's claims: all, or those that match. A person may release another's."""
    everyone = claims.live(tx)
    chosen = [] if patterns else [claim for claim in everyone if _is_own(tx, claim)]
    for typed in text.several(patterns):
        matching = _matching(tx, everyone, typed)
        own = [claim for claim in matching if _is_own(tx, claim)]
        if not matching:
            raise NotFound(f"no live claim matches {typed[:200]!r}", "`mesh claim list` shows them")
        if not own and not tx.actor.is_person:
            raise Refused("only a person may release another's claim", "mail its holder instead")
        chosen += own or matching
    released = {claim["id"]: claims.describe(tx, claim) for claim in chosen}
    with tx.batch():
        for claim in released:
            tx.record("claim.released", claim, {})
    return listed(list(released.values()))


def _is_own(tx: Tx, claim: Row) -> bool:
    mine = tx.actor.conversation is None or overlaps.party(tx, claim) == tx.actor.conversation
    return mine and claim["agent"] == tx.actor.id


def _matching(tx: Tx, everyone: list[Row], typed: str) -> list[Row]:
    by_id = [claim for claim in everyone if claim["id"].startswith(typed.lower())]
    if by_id and len(typed) > 2 and not os.path.lexists(f"{tx.cwd}/{typed}"):
        return by_id
    _, path, is_pattern = paths.pattern(tx.repo, tx.cwd, typed)
    expression = paths.regex(path) if is_pattern else None
    return [c for c in everyone if c["path"] == path or paths.covers(path, expression, c["path"])]


def check(tx: Tx, names: Sequence[str], *, limit: int = 50) -> Json:
    """The overlaps that writing these paths would meet. `serious` counts exact and logical ones."""
    from gitmesh.domain import merging

    unrecorded, found = changes.inferred(tx), []
    everyone: list[overlaps.Claim] = [*claims.live(tx), *unrecorded]
    for typed in text.several(names):
        repo, path = paths.resolve(tx.repo, tx.cwd, typed)
        near = [
            c for c in unrecorded if claims.covers(c, path) or paths.covers(path, None, c["path"])
        ]
        met = overlaps.against(
            tx, repo, path, [*claims.on(tx, path), *(near if path else unrecorded)]
        )
        merging.judge(tx, repo, [overlap for overlap in met if overlap.kind == "logical"][:8])
        found += met + merging.unmerged(tx, repo, path, met)
        found += overlaps.neighbors(tx, repo, [path], everyone)
    found.sort(key=lambda overlap: overlap.kind not in overlaps.SERIOUS)
    _warn_if_unknown(tx)
    serious = sum(overlap.kind in overlaps.SERIOUS for overlap in found)
    return listed([overlaps.describe(tx, overlap) for overlap in found], limit) | {
        "serious": serious
    }


def _warn_if_unknown(tx: Tx) -> None:
    from gitmesh.store import freshness

    if tx.store.remote:
        heard = freshness.last_heard(tx.store)
        if heard is None or tx.now - heard > tx.config.duration("claims.ttl"):
            when = f"last fetched {clock.ago(heard)}" if heard else "never fetched"
            tx.warn(f"other computers' claims are unknown ({when}); `mesh sync` fetches them")
