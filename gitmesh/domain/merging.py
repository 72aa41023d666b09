"""Whether overlapping changes would really conflict, and the `unmerged` overlap."""

from __future__ import annotations

from itertools import combinations
from typing import TYPE_CHECKING

from gitmesh import paths
from gitmesh.domain import changes, checkouts, claims, overlaps
from gitmesh.domain.overlaps import Overlap
from gitmesh.domain.tx import Tx, listed
from gitmesh.git import refs, worktree
from gitmesh.git.repo import Repo
from gitmesh.records import clock
from gitmesh.records.envelope import Json
from gitmesh.store.index import Row

if TYPE_CHECKING:
    from gitmesh.git.merge import Merger, Side

_JUDGED = 4  # checkouts for one path: a hook must stay quick


def unmerged(
    tx: Tx, repo: Repo, path: str, met: list[Overlap], *, untold: bool = False
) -> list[Overlap]:
    """Other checkouts' changes to `path` whose claims have expired, and that are not in `repo`.

    `met` are the live overlaps. With `untold`, only those that the caller has not heard of.
    """
    busy = {overlap.claim["checkout"] for overlap in met}
    found = [o for o in _expired(tx, repo, path) if o.claim["checkout"] not in busy]
    found = [o for o in found if not (untold and tx.marks.get(overlaps.told_key(tx, o)))][:_JUDGED]
    judge(tx, repo, found)
    return [overlap for overlap in found if overlap.merge in ("clean", "conflict")]


def judge(tx: Tx, repo: Repo, found: list[Overlap]) -> None:
    local = checkouts.local(tx) if found else {}
    for overlap in found:
        overlap.merge = _verdict(tx, repo, overlap.path or ".", overlap, local)


def _expired(tx: Tx, repo: Repo, path: str) -> list[Overlap]:
    sql = """SELECT *, max(expires) FROM (SELECT * FROM claims WHERE anchor = ? AND expires > ?
        ORDER BY expires DESC LIMIT 50) WHERE checkout != ? AND NOT explicit GROUP BY checkout"""
    rows = tx.db.all(sql, [path, tx.now - checkouts.RECENT, checkouts.id_of(tx, repo)])
    return [Overlap(path, "unmerged", row) for row in sorted(rows, key=lambda row: -row["at"])]


def _verdict(tx: Tx, repo: Repo, path: str, overlap: Overlap, local: dict[str, Repo]) -> str | None:
    """`same` where their change is in our checkout already, or is gone. None if unknown."""
    there = local.get(overlap.claim["checkout"])
    theirs = worktree.status(there, [path]) if there else None
    revision = (
        theirs.revision if theirs else _pushed(tx, checkouts.get(tx, overlap.claim["checkout"]))
    )
    if revision is None:
        return None
    if not (theirs and theirs.changed) and _has_all_of(repo, revision, path):
        return "same" if there else None
    ours = worktree.status(repo, [path])
    if ours.revision is None:
        return None
    from gitmesh.git import merge

    with merge.merger([repo, there or repo]) as merger:
        mine = merger.side(repo, ours.revision, ours.changed)
        other = merger.side(there or repo, revision, theirs.changed if theirs else ())
        return _outcome(merger, mine, other, path)


def _has_all_of(repo: Repo, revision: str, path: str) -> bool:
    """The quick answer, which needs no merge: their branch has not changed the file."""
    return (
        repo.ask("diff", "--quiet", "--no-ext-diff", f"HEAD...{revision}", "--", path) is not None
    )


def _outcome(merger: Merger, ours: Side, theirs: Side, path: str) -> str | None:
    from gitmesh.git.objects import Missing

    try:
        base = merger.base(ours.revision, theirs.revision)
        if base is None:
            return None
        incoming, conflicts = merger.merge(base, ours, theirs)
    except Missing:
        return None
    if any(paths.covers(path, None, name) for name in conflicts):
        return "conflict"
    return "clean" if any(paths.covers(path, None, name) for name in incoming) else "same"


def _pushed(tx: Tx, checkout: Row | None) -> str | None:
    """The latest of another computer's revisions that this clone has."""
    if checkout is None or checkout["revision"] is None or checkout["computer"] == tx.computer:
        return None
    return refs.commit(tx.repo, checkout["revision"])


def conflicts(tx: Tx, *, limit: int = 50) -> Json:
    """The files in which two checkouts would really conflict, and whose work is `unknown`."""
    from gitmesh.git import merge
    from gitmesh.git.objects import Missing

    local = checkouts.local(tx)
    statuses = changes.statuses(tx, local)
    found = []
    with merge.merger([tx.repo, *local.values()]) as merger:
        sides = {}
        for checkout, status in statuses.items():
            tx.remember(checkout, checkouts.name_of(local[checkout]))
            if status.revision and not worktree.mid_operation(local[checkout]):
                sides[checkout] = merger.side(local[checkout], status.revision, status.changed)
        elsewhere, unknown = _elsewhere(tx)
        sides |= {checkout: merge.Side(revision, {}) for checkout, revision in elsewhere.items()}
        for pair in combinations(sides, 2):
            ours, theirs = (sides[checkout] for checkout in pair)
            try:
                base = merger.base(ours.revision, theirs.revision)
                if base is None:
                    raise Missing
                for path, lines in sorted(merger.conflicts(base, ours, theirs).items()):
                    found.append(_conflict(tx, paths.canonical(path), pair, lines))
            except Missing:
                why = f"this clone lacks the history that it shares with {tx.name(pair[0])}"
                unknown.append(tx.named(checkout=pair[1]) | {"reason": why, "paths": []})
    return listed(found, limit) | {"unknown": unknown}


def _elsewhere(tx: Tx) -> tuple[dict[str, str], list[Json]]:
    """Other computers' checkouts: the revisions that can be compared, and the work that cannot."""
    revisions, unknown = {}, []
    recent = "SELECT * FROM checkouts WHERE computer != ?"
    for row in tx.db.all(recent, [tx.computer]):
        written = claims.live(tx, "checkout = :it AND NOT explicit", it=row["id"])
        if not written and tx.now - row["at"] > checkouts.RECENT:
            continue
        if revision := _pushed(tx, row):
            revisions[row["id"]] = revision
            written = [claim for claim in written if claim["clock"] > row["clock"]]
        if written or (row["revision"] and not revision):
            why = (
                "it has uncommitted changes"
                if revision
                else "its commits are not pushed or fetched"
            )
            entry = tx.named(checkout=row["id"], computer=row["computer"])
            entry |= {"reason": why, "paths": sorted({claim["path"] for claim in written})}
            unknown.append(entry | {"last_seen": clock.rfc3339(row["at"])})
    return revisions, unknown


def _conflict(tx: Tx, path: str, pair: tuple[str, str], lines: list[list[int]]) -> Json:
    holders = [_writer(tx, checkout, path) for checkout in pair]
    return {
        "path": path,
        "agents": holders,
        "agent_names": [tx.name(holder) for holder in holders],
        "checkouts": list(pair),
        "checkout_names": [tx.name(checkout) for checkout in pair],
        "lines": lines,
    }


def _writer(tx: Tx, checkout: str, path: str) -> str:
    """Who last claimed the file there, or else whoever works in that checkout."""
    claimed = "SELECT agent FROM claims WHERE anchor = ? AND checkout = ? ORDER BY expires DESC"
    working = (
        "SELECT agent FROM executions WHERE checkout = ? AND ended IS NULL ORDER BY started DESC"
    )
    known = checkouts.get(tx, checkout)
    found = tx.db.value(claimed, [path, checkout]) or tx.db.value(working, [checkout])
    return str(found or (known["by"] if known else tx.person.id))
