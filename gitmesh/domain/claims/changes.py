"""Changed files that no record claims. No hook fires on a plain edit, so views look for them.

A change is an agent's only if it appeared while that agent was working in the checkout, and then
it stays the agent's. If several were working it is nobody's, and if none was, the person's.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from itertools import islice

from gitmesh import paths
from gitmesh.domain.claims import claims, writers
from gitmesh.domain.claims.claims import Claim
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.identity import checkouts, executions, turns
from gitmesh.domain.identity.executions import Execution
from gitmesh.domain.tasks import tasks
from gitmesh.git import worktree
from gitmesh.git.repo import GitError, Repo
from gitmesh.store import mark_keys
from gitmesh.store.marks import Marks
from gitmesh.structs import Struct

_Author = tuple[str | None, str | None]  # an agent or person, or None for nobody; and their task


class _Stint(Struct):
    """A stretch of time in which an agent worked in a checkout."""

    agent: str
    task: str | None = None
    since: int = 0
    until: int | None  # None while it lasts
    # The changed files as the agent found them.
    stamps: dict[str, str]
    sums: dict[str, int | None]

    def saw_change(self, repo: Repo, name: str) -> bool:
        """Say whether a file became what it is now during this stretch."""
        if worktree.is_as_it_was(repo, name, self.stamps.get(name), self.sums.get(name)):
            return False
        changed_at = worktree.changed_at(repo, name)
        return self.since <= changed_at and (self.until is None or changed_at <= self.until)


def statuses(
    tx: Tx, repos: dict[str, Repo], only: Sequence[str] = ()
) -> dict[str, worktree.Status]:
    """Return each checkout's status. One that git cannot read is left out, with a warning.

    A few gits work ahead, about one for each processor.
    """
    found = {}
    unstarted = iter(repos.values())
    with ExitStack() as running:
        for repo in islice(unstarted, os.cpu_count() or 1):
            running.enter_context(worktree.status_ahead(repo, only))
        for checkout, repo in repos.items():
            if later := next(unstarted, None):
                running.enter_context(worktree.status_ahead(later, only))
            try:
                found[checkout] = worktree.status(repo, only)
            except GitError as error:
                tx.warn(f"the changes in {repo.root} are unknown: {error.message}")
    return found


def inferred(tx: Tx, only: Sequence[str] = (), among: dict[str, Repo] | None = None) -> list[Claim]:
    """Return a claim, never recorded, for each changed file that no write has claimed.

    `only` limits it to some paths, and `among` to some of this computer's checkouts.
    """
    if among is None:
        among = checkouts.local(tx)
    repos = {checkout: repo for checkout, repo in among.items() if not worktree.mid_operation(repo)}
    found = []
    for checkout, status in statuses(tx, repos, only).items():
        checkouts.name_by_folder(tx, checkout, repos[checkout])
        claimed = {claim.anchor for claim in claims.written_in(tx, checkout)}
        unclaimed = [
            name
            for name in claims.claimable(tx, status.changed)
            if claimed.isdisjoint(paths.ancestors(name))
        ]
        found += _attributed(tx, checkout, repos[checkout], unclaimed)
    return found


def _attributed(tx: Tx, checkout: str, repo: Repo, names: Sequence[str]) -> list[Claim]:
    """Return claims for changed files, each in the name of whoever made the change."""
    if not names:
        return []
    noted = writers.authors(tx, checkout, repo, names)
    stints = _stints(tx, checkout)
    by_author: dict[_Author, list[str]] = {}
    for name in names:
        if name in noted:
            author = (noted[name]["agent"], noted[name]["task"])
        else:
            author = _author_by_time(tx, repo, name, stints)
        by_author.setdefault(author, []).append(name)
    return [
        _claim(tx, checkout, name, author)
        for author, written in by_author.items()
        for name in paths.roll_up(written)
    ]


def _author_by_time(tx: Tx, repo: Repo, name: str, stints: list[_Stint]) -> _Author:
    suspects = {stint.agent: stint.task for stint in stints if stint.saw_change(repo, name)}
    if len(suspects) > 1:
        return None, None
    if suspects:
        return suspects.popitem()
    return tx.person.id, _active_task(tx, tx.person.id)


def _stints(tx: Tx, checkout: str) -> list[_Stint]:
    """Return the work in a checkout that no hook has seen the end of, and so has no authors."""
    live = {each.id: each for each in executions.live(tx, checkout=checkout, subagents=False)}
    past = [each for each in executions.latest_in(tx, checkout) if each.id not in live]
    found = []
    for execution in [*live.values(), *past]:
        if execution.client is None:
            stint: _Stint | None = _scripted_stint(tx, execution)
        else:
            stint = _open_turn(tx, execution)
        if stint is None:
            continue
        if execution.id in live:
            stint.task = _active_task(tx, execution.agent)
            stint.until = None
        found.append(stint)
    return found[::-1]  # so that an agent's live stint has the last word on its task


def _scripted_stint(tx: Tx, execution: Execution) -> _Stint:
    """Return when a scripted agent worked: it has no turns, so from its start until it is stale."""
    missing = tx.marks.get(mark_keys.missing_at_start(execution.id)) or []
    stale_at = executions.last_seen(tx, execution) + tx.config.tasks_stale_after
    return _Stint(
        agent=execution.agent,
        since=execution.started,
        until=execution.ended or stale_at,
        stamps=dict.fromkeys(missing, worktree.ABSENT),
        sums={},
    )


def _open_turn(tx: Tx, execution: Execution) -> _Stint | None:
    """Return the stint of a turn that has not ended.

    If its client was killed, the stint ends at its last tool call.
    """
    turn = turns.running(tx, execution.id)
    baseline = turns.baseline(tx, execution.id)
    if turn is None or baseline is None:
        return None
    return _Stint(
        agent=execution.agent,
        task=turn["task"],
        until=turns.last_active(tx, turn),
        stamps=baseline["stamps"],
        sums=baseline["sums"],
    )


def _claim(tx: Tx, checkout: str, name: str, author: _Author) -> Claim:
    agent, task = author
    claimant = agent or tx.person.id
    return Claim(
        id=claims.id_for(claimant, "inferred", checkout, name),
        agent=claimant,
        execution=None,
        task=task,
        checkout=checkout,
        computer=tx.computer,
        path=name,
        anchor=name.rstrip("/"),
        directory=claims.directory_of(name),
        unattributed=agent is None,
        source="inferred",
        since=tx.now,
        clock=tx.now,
        at=tx.now,
        expires=None,
    )


def _active_task(tx: Tx, agent: str) -> str | None:
    for task in tasks.owned_by(tx, agent):
        if task.status == "active":
            return task.id
    return None


def note_missing(marks: Marks, repo: Repo, execution: str) -> None:
    """Note which files a scripted agent found deleted. Unlike other changes, they have no time."""
    with suppress(GitError):
        changed = worktree.status(repo).changed
        missing = [name for name in changed if worktree.stamp(repo, name) == worktree.ABSENT]
        if missing:
            marks.set(mark_keys.missing_at_start(execution), missing)
