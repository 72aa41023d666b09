"""No git hook fires on a plain edit, so views also look at this computer's checkouts."""

from __future__ import annotations

import os
from collections.abc import Sequence

from gitmesh import paths
from gitmesh.domain import activity, catalog, checkouts, claims, executions
from gitmesh.domain.tx import Tx
from gitmesh.git import worktree
from gitmesh.git.repo import GitError, Repo
from gitmesh.records.envelope import Json


def statuses(
    tx: Tx, repos: dict[str, Repo], only: Sequence[str] = ()
) -> dict[str, worktree.Status]:
    """Each checkout's status. One that git cannot read is left out, with a warning."""

    def status(repo: Repo) -> worktree.Status | None:
        try:
            return worktree.status(repo, only)
        except GitError as error:
            tx.warn(f"the changes in {repo.root} are unknown: {error.message}")
            return None

    if len(repos) < 3:
        found = list(map(status, repos.values()))
    else:
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            found = list(pool.map(status, repos.values()))
    return {checkout: state for checkout, state in zip(repos, found, strict=True) if state}


def inferred(tx: Tx, only: Sequence[str] = (), among: dict[str, Repo] | None = None) -> list[Json]:
    """A claim, never recorded, for each changed file that no write has claimed.

    `only` limits it to some paths, and `among` to some checkouts.
    """
    among = checkouts.local(tx) if among is None else among
    repos = {id: repo for id, repo in among.items() if not worktree.mid_operation(repo)}
    found = []
    for checkout, status in statuses(tx, repos, only).items():
        tx.remember(checkout, checkouts.name_of(repos[checkout]))
        written = claims.live(tx, "checkout = :here AND NOT explicit", here=checkout)
        claimed = {claim["anchor"] for claim in written}
        names = claims.claimable(tx, status.changed)
        loose = [name for name in names if claimed.isdisjoint(paths.ancestors(name))]
        found += _attributed(tx, checkout, repos[checkout], paths.roll_up(loose))
    return found


def _attributed(tx: Tx, checkout: str, repo: Repo, names: Sequence[str]) -> list[Json]:
    """They are the one working agent's, or with none the person's, or with several nobody's."""
    working = {}
    for row in executions.live(tx, "checkout = :here AND parent IS NULL", here=checkout):
        baseline = activity.baseline(tx, row["id"]) if row["client"] else {"stamps": {}}
        if baseline:
            working[row["agent"]] = baseline["stamps"]
    found = []
    for name in names:
        stamp = worktree.stamp(repo, name)
        writers = [agent for agent, stamps in working.items() if stamps.get(name) != stamp]
        holder = writers[0] if len(writers) == 1 else tx.person.id
        task = tx.db.value("SELECT id FROM tasks WHERE owner = ? AND status = 'active'", [holder])
        body = {"checkout": checkout, "path": name}
        claim = {"id": catalog.claim_id(holder, "inferred", body), "agent": holder, **body}
        claim |= {"computer": tx.computer, "source": "inferred", "anchor": name.rstrip("/")}
        unrecorded = dict.fromkeys(("execution", "expression", "expires"))
        facts = {"task": task, "explicit": False, "unattributed": len(writers) > 1}
        found.append(claim | unrecorded | facts | {"at": tx.now, "since": tx.now})
    return found
