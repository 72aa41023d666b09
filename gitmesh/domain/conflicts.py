"""The files in which any two checkouts would really conflict. Importing this imports pygit2."""

from __future__ import annotations

from itertools import combinations

from gitmesh import paths
from gitmesh.domain import changes, checkouts, claims
from gitmesh.domain.tx import Tx, listed
from gitmesh.git import merge, worktree
from gitmesh.git.merge import Side
from gitmesh.git.objects import Missing
from gitmesh.git.repo import Repo
from gitmesh.records import clock
from gitmesh.records.envelope import Json


def conflicts(tx: Tx, *, limit: int = 50) -> Json:
    """The files in which two checkouts would really conflict, and whose work is `unknown`."""
    local = checkouts.local(tx)
    unknown: dict[str, Json] = {}
    sides = _here(tx, local, unknown) | _elsewhere(tx, unknown)
    found = []
    with merge.merger([tx.repo, *local.values()]) as merger:
        for pair in combinations(sides, 2):
            ours, theirs = (sides[checkout] for checkout in pair)
            try:
                base = merger.base(ours, theirs)
                met = merger.conflicts(base, ours, theirs) if base else {}
            except Missing:
                why = f"this clone lacks history or files to merge it with {tx.name(pair[0])}"
                unknown.setdefault(pair[1], _unknown(tx, pair[1], why))
                continue
            found += [_conflict(tx, paths.canonical(p), pair, met[p]) for p in sorted(met)]
    return listed(found, limit) | {"unknown": list(unknown.values())}


def _here(tx: Tx, local: dict[str, Repo], unknown: dict[str, Json]) -> dict[str, Side]:
    """This computer's checkouts. The caller's is first, so that lines are counted in its files."""
    sides, statuses, own = {}, changes.statuses(tx, local), checkouts.id_of(tx)
    for checkout in sorted(local, key=lambda checkout: checkout != own):
        repo, status = local[checkout], statuses.get(checkout)
        tx.remember(checkout, checkouts.name_of(repo))
        if status is None or worktree.mid_operation(repo):
            why = "it is in the middle of a merge or rebase" if status else "git cannot read it"
            unknown[checkout] = _unknown(tx, checkout, why)
        elif status.revision:
            sides[checkout] = Side(status.revision, repo, frozenset(status.changed))
    return sides


def _elsewhere(tx: Tx, unknown: dict[str, Json]) -> dict[str, Side]:
    """Other computers' checkouts, as far as their commits are here."""
    sides = {}
    for row in tx.db.all("SELECT * FROM checkouts WHERE computer != ?", [tx.computer]):
        written = claims.live(tx, "checkout = :it AND NOT explicit", it=row["id"])
        if not written and tx.now - row["at"] > checkouts.RECENT:
            continue
        why = "its commits are not pushed or fetched"
        if revision := checkouts.pushed(tx, row):
            sides[row["id"]], why = Side(revision), "it has uncommitted changes"
            written = [claim for claim in written if claim["clock"] > row["clock"]]
        if written or (row["revision"] and not revision):
            names = sorted({claim["path"] for claim in written})
            unknown[row["id"]] = _unknown(tx, row["id"], why) | {"paths": names}
    return sides


def _unknown(tx: Tx, checkout: str, reason: str) -> Json:
    where = tx.named(checkout=checkout, computer=_computer(tx, checkout))
    return where | {"reason": reason, "paths": [], "last_seen": _last_seen(tx, checkout)}


def _computer(tx: Tx, checkout: str) -> str:
    row = checkouts.get(tx, checkout)
    return str(row["computer"]) if row else tx.computer


def _last_seen(tx: Tx, checkout: str) -> str | None:
    """How old the facts are. None for this computer's checkouts, which are read now."""
    row = checkouts.get(tx, checkout)
    return clock.rfc3339(row["at"]) if row and row["computer"] != tx.computer else None


def _conflict(tx: Tx, path: str, pair: tuple[str, str], lines: list[list[int]]) -> Json:
    holders = [_writer(tx, checkout, path) for checkout in pair]
    return {
        "path": path,
        "agents": holders,
        "agent_names": [tx.name(holder) for holder in holders],
        "checkouts": list(pair),
        "checkout_names": [tx.name(checkout) for checkout in pair],
        "computer_names": [tx.name(_computer(tx, checkout)) for checkout in pair],
        "last_seen": [_last_seen(tx, checkout) for checkout in pair],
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
    if found := found or (known and known["by"]):
        return str(found)
    tx.remember(tx.person.id, tx.person.name)
    return tx.person.id
