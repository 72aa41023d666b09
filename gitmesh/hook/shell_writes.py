"""No hook sees what a shell command writes. It is inferred from the checkout, before and after."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from gitmesh.domain.core.tx import Step, Tx
from gitmesh.domain.identity import checkouts, executions, turns
from gitmesh.events import Event
from gitmesh.git import worktree
from gitmesh.git.repo import Repo
from gitmesh.records import limits
from gitmesh.store import mark_keys

if TYPE_CHECKING:
    from gitmesh.store.mark_values import Baseline, Turn


def baseline(repo: Repo, *, at: int | None = None) -> Baseline:
    """Describe what has changed before a turn. That, a person's edits too, is not the agent's.

    With `at`, leave out what has changed since that time.
    """
    status = worktree.status(repo)
    names = list(status.changed)
    if at is not None:
        names = [name for name in names if worktree.changed_at(repo, name) < at]
    stamps = {name: worktree.stamp(repo, name) for name in names}
    sums = {name: worktree.checksum(repo, name) for name in names[: limits.PATHS]}
    return {"root": repo.root, "revision": status.revision, "stamps": stamps, "sums": sums}


def _changed_since(tx: Tx, repo: Repo, start: Baseline) -> set[str]:
    """Return the files that changed during a turn. A pull or a rebase is nobody's write."""
    from gitmesh.domain.claims import claims

    if worktree.mid_operation(repo):
        return set()
    status = worktree.status(repo)
    candidates = set(status.changed)
    if status.revision != start["revision"]:
        from gitmesh.git import committed  # most turns commit nothing

        candidates |= committed.committed_since(repo, start["revision"])
    changed = [
        name
        for name in candidates
        if not worktree.is_as_it_was(repo, name, start["stamps"].get(name), start["sums"].get(name))
    ]
    return set(claims.claimable(tx, changed))


def claim(tx: Tx, turn: Turn, start: Baseline, *, is_late: bool = False) -> list[Step]:
    """Plan claims for what has changed since `start` and no tool call named.

    They are the caller's, and join its tally, unless others worked in the checkout meanwhile or
    it `is_late`, so that a person may have edited too. Then they are nobody's.
    """
    from gitmesh.domain.claims import claims, writers  # the start of a turn needs neither

    repo = Repo.around(start["root"], tx.repo.env) if start["root"] else None
    if repo is None or repo.root != start["root"]:
        return []  # the worktree has been removed
    here = checkouts.id_of(tx, repo)
    if tx.marks.get(mark_keys.ran_squash_merge(turn["run"])):
        return []
    changed = _changed_since(tx, repo, start)
    if not changed:
        return []
    named = changed & turns.files_written(tx, turn)
    names = changed - named
    is_shared = is_late or _was_shared(tx, here, turn["at"])
    if is_shared:
        names = {name for name in names if not writers.of_file(tx, here, name)}
        noted = writers.authors(tx, here, repo, names)
        writers.note_author(tx, repo, names - noted.keys(), unattributed=True)
    else:
        writers.add_caller(tx, here, names)
        writers.note_author(tx, repo, changed)  # a formatter may have rewritten the named ones
        turns.add_files_written(tx, turn, sorted(names))
    if not names:
        return []
    claim_them = partial(
        claims.claim_written, repo=repo, names=names, source="inferred", unattributed=is_shared
    )
    return [claim_them]


def _was_shared(tx: Tx, checkout: str, since: int) -> bool:
    """Say whether another conversation's turn ran in the checkout at any time during this one."""
    own = tx.actor.parent or tx.actor.execution
    for other in executions.live(tx, checkout=checkout):
        if other.id != own and turns.running(tx, other.id):
            return True
    for each in checkouts.all_ids(tx, checkout):
        ended = tx.marks.under(mark_keys.turn_ended_at(each, ""))
        if any(moment > since for execution, moment in ended.items() if execution != own):
            return True
    return False


def follow(tx: Tx, event: Event, turn: Turn) -> list[Step]:
    """Plan the claims for a tool call that ran in another checkout than its turn began in.

    If the conversation has moved, the checkout that it left is settled now: later changes there
    are not its own.
    """
    since = None
    if event.command:  # it may have entered and written in one command
        since = turns.last_active(tx, turn)
    if tx.actor.parent or event.is_visit:
        if not event.command:
            return []
        if own := executions.get(tx, tx.actor.execution if tx.actor.parent else None):
            since = max(own.started, turn["at"])  # its siblings' calls count in the turn too
        return claim(tx, turn, baseline(tx.repo, at=since))

    assert tx.actor.execution
    left = turns.baseline(tx, tx.actor.execution)
    steps = claim(tx, turn, left) if left else []
    tx.marks.set(mark_keys.turn_ended_at(turn["checkout"], tx.actor.execution), tx.now)
    turn["checkout"] = checkouts.id_of(tx)
    turns.update(tx, tx.actor.execution, turn, baseline(tx.repo, at=since))
    return steps
