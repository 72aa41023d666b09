"""How an overlap's two changes would merge, and the `unmerged` overlap."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from gitmesh import paths
from gitmesh.domain import checkouts, overlaps
from gitmesh.domain.overlaps import Overlap
from gitmesh.domain.tx import Tx
from gitmesh.git import landing, refs, worktree
from gitmesh.git.repo import OFFLINE, GitError, Repo
from gitmesh.records import limits

if TYPE_CHECKING:
    from gitmesh.git.merge import Merger, Side

_JUDGED = 4  # checkouts for one path: a hook must stay quick
_APART = "apart"  # their change is not in our checkout, and there are not two yet to merge


def unmerged(
    tx: Tx, repo: Repo, path: str, met: list[Overlap], *, untold: bool = False
) -> list[Overlap]:
    """Other checkouts' changes to `path` whose claims have expired, and that are not in `repo`.

    `met` are the live overlaps. With `untold`, only those that the caller has not heard of.
    """
    busy = {overlap.claim["checkout"] for overlap in met}
    found = [o for o in _expired(tx, repo, path) if o.claim["checkout"] not in busy]
    found = [o for o in found if not (untold and tx.marks.get(overlaps.told_key(tx, o)))]
    found = _without_merged(tx, repo, found)
    local, absent = checkouts.local(tx) if found else {}, []
    for overlap in found[:_JUDGED]:
        if (verdict := _verdict(tx, repo, overlap, local)) not in (None, "same"):
            overlap.merge = None if verdict == _APART else verdict
            absent.append(overlap)
    return absent


def _without_merged(tx: Tx, repo: Repo, found: list[Overlap]) -> list[Overlap]:
    """Mostly, other computers' commits are all in HEAD or not here, and one question shows it."""
    here = [overlap for overlap in found if overlap.claim["computer"] == tx.computer]
    rows = (checkouts.get(tx, o.claim["checkout"]) for o in found if o not in here)
    revisions = [row["revision"] for row in rows if row and row["revision"]]
    asked = ("rev-list", "--ignore-missing", "-1", *revisions, "--not", "HEAD", "--")
    return found if revisions and repo.run(*asked, env=OFFLINE).stdout else here


def judge(tx: Tx, repo: Repo, found: list[Overlap]) -> None:
    """Say of each overlap how the two changes merge, where that is known."""
    local = checkouts.local(tx) if found else {}
    for overlap in found:
        verdict = _verdict(tx, repo, overlap, local)
        overlap.merge = None if verdict == _APART else verdict


def _expired(tx: Tx, repo: Repo, path: str) -> list[Overlap]:
    """Work that was dropped, or sent on in a snapshot, is not expected to be merged from there."""
    sql = """SELECT *, max(expires) FROM (SELECT * FROM claims WHERE anchor = ? AND expires > ?
        ORDER BY expires DESC LIMIT 50) claims WHERE checkout != ? AND NOT explicit
        AND NOT EXISTS (SELECT 1 FROM tasks WHERE id = claims.task AND status = 'dropped')
        AND NOT EXISTS (SELECT 1 FROM handoffs WHERE snapshot IS NOT NULL AND task = claims.task
            AND checkout = claims.checkout AND clock > claims.clock AND acceptances != '[]')
        GROUP BY checkout ORDER BY at DESC"""
    rows = tx.db.all(sql, [path, tx.now - checkouts.RECENT, checkouts.id_of(tx, repo)])
    return [Overlap(path, "unmerged", o.claim) for o in overlaps.against(tx, repo, path, rows)]


def _verdict(tx: Tx, repo: Repo, overlap: Overlap, local: dict[str, Repo]) -> str | None:
    """`clean`, `conflict`, `apart`, or `same` where their change is ours too, or is gone."""
    try:
        return _compare(tx, repo, overlap, local)
    except GitError:
        return None  # a damaged checkout of another's must not stop this one's hooks


def _compare(tx: Tx, repo: Repo, overlap: Overlap, local: dict[str, Repo]) -> str | None:
    path, claim = overlap.path or ".", overlap.claim
    there, known = local.get(claim["checkout"]), checkouts.get(tx, claim["checkout"])
    theirs = _status(there, path) if there else None
    revision = theirs.revision if theirs else checkouts.pushed(tx, known)
    if revision is None:
        return None
    dirty = theirs.changed if theirs else {}
    unseen = not theirs and known is not None and claim["clock"] > known["clock"]
    if not dirty and _has_all_of(repo, revision, path):
        return None if unseen else "same"
    ours = _status(repo, path)
    if unseen or ours.revision is None:
        return _APART
    from gitmesh.git import merge
    from gitmesh.git.objects import Missing

    mine = merge.Side(ours.revision, repo, frozenset(ours.changed))
    with merge.merger([repo, there or repo]) as merger, suppress(Missing):
        return _outcome(merger, mine, merge.Side(revision, there, frozenset(dirty)), path)
    return None


def _status(repo: Repo, path: str) -> worktree.Status:
    """Of that path alone, unless it is gone: it may have been renamed."""
    return worktree.status(repo, [path] if os.path.lexists(f"{repo.root}/{path}") else [])


def _has_all_of(repo: Repo, revision: str, path: str) -> bool:
    """Whether their branch has not changed the file, or has landed in ours, squashed or not."""
    if (base := refs.merge_base(repo, "HEAD", revision)) is None:
        return False
    if base == revision or not worktree.difference(repo, base, revision, paths=[path]):
        return True
    if not worktree.difference(repo, base, "HEAD", paths=[path]):
        return False
    change = landing.change(repo, base, revision, lambda names: len(names) <= limits.PATHS)
    return landing.has_landed(repo, change, "HEAD")


def _outcome(merger: Merger, ours: Side, theirs: Side, path: str) -> str | None:
    def concern(names: Iterable[str]) -> bool:
        return any(path == "." or paths.covers(path, None, paths.canonical(n)) for n in names)

    if (base := merger.base(ours, theirs)) is None:
        return None
    if not concern(merger.touched(base, theirs).paths):
        return "same"
    if not concern(merger.touched(base, ours).paths):
        return _APART
    incoming, conflicts = merger.merge(ours, theirs)
    # A file that one side has renamed goes by its new name in the result.
    moved = [merger.touched(base, side) for side in (ours, theirs)]
    new_names = {name for side in moved if concern(side.deleted) for name in side.added}
    if concern(conflicts) or new_names & conflicts.keys():
        return "conflict"
    return "clean" if concern(incoming) or new_names & incoming.keys() else "same"
