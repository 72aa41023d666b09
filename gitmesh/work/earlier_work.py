"""The code that a task has already: from a launch, a submission or a handoff, on any computer."""

from __future__ import annotations

from contextlib import suppress

from gitmesh import text
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.handoffs import handoffs, workplaces
from gitmesh.domain.handoffs.handoffs import Handoff
from gitmesh.domain.identity import computers
from gitmesh.domain.memory import launches
from gitmesh.domain.reviews import landings
from gitmesh.domain.tasks import submissions, targets
from gitmesh.errors import Conflict, Unreachable
from gitmesh.git import refs, task_branches, worktree
from gitmesh.git.network import Link
from gitmesh.git.repo import Repo
from gitmesh.store import queries
from gitmesh.store.trust import computer_id
from gitmesh.structs import Struct
from gitmesh.work import pushing


class EarlierWork(Struct):
    """A commit that a signed record names. Its branch's tip is not used: anyone may push that."""

    revision: str | None
    snapshot: str | None = None  # of what was not committed
    branch: str | None
    checkout: str | None
    computer: str
    is_handed_over: bool = False  # its branch stays its sender's
    clock: int


def to_build_on(tx: Tx, task: str) -> EarlierWork | None:
    """Fetch and return a task's latest work, if its computer is listed: checks will run it."""
    work = _latest(tx, task)
    if work is None:
        return None
    if not computers.is_listed(tx, work.computer):
        name = text.word(computers.name_of(tx, work.computer))
        tx.warn(f"the work from {name} is left aside: {work.computer} is not in trust.listed")
        return None
    fetch(tx, work)
    if work.snapshot and refs.commit(tx.repo, work.snapshot):
        work.revision = refs.commit(tx.repo, f"{work.snapshot}^")
    elif work.revision and not refs.commit(tx.repo, work.revision):
        message = f"its work so far is commit {work.revision[:12]}, which this clone cannot fetch"
        raise Conflict(message, "push that commit where it was made")
    return work


def apply(tx: Tx, repo: Repo, earlier: EarlierWork, *, is_new: bool) -> None:
    """Bring work into a worktree: its commits, and then what it had not committed."""
    from gitmesh.git import snapshot  # this imports pygit2

    if earlier.revision and not refs.contains(repo, earlier.revision):
        task_branches.merge(repo, earlier.revision, "Merge the task's earlier work")
    status = worktree.status(repo)
    has_tracked_changes = bool(status.changed.keys() - status.untracked)
    if not (earlier.snapshot and status.revision):
        return
    if is_new or not has_tracked_changes:
        snapshot.apply(repo, status.revision, earlier.snapshot)
    else:
        tx.warn(
            f"a handoff's snapshot is not applied, as {repo.root} has uncommitted changes;"
            f" `git show {earlier.snapshot}` has its work"
        )


def _latest(tx: Tx, task: str) -> EarlierWork | None:
    """Return the newest work on a task, unless that has landed and the task was reopened."""
    found = [of_offer(tx, offer) for offer in handoffs.of_task(tx, task) if offer.acceptances]
    found += [
        EarlierWork(
            revision=launch.ending["revision"],
            branch=launch.branch,
            checkout=launch.checkout,
            computer=launch.computer,
            clock=launch.clock,
        )
        for launch in launches.of_task(tx, task)
    ]
    submitted = submissions.of_task(tx, task)
    if submitted and all(work.clock < submitted[-1].clock for work in found):
        last = submitted[-1]
        if landings.landed_in(tx, last.body, targets.require(tx)):
            return None
        return EarlierWork(
            revision=last.revision,
            branch=last.body.get("branch"),
            checkout=last.body.get("checkout"),
            computer=last.computer,
            clock=last.clock,
        )
    return max(found, key=lambda work: work.clock, default=None)


def of_offer(tx: Tx, offer: Handoff) -> EarlierWork:
    return EarlierWork(
        revision=offer.revision,
        snapshot=offer.snapshot,
        branch=workplaces.as_of(tx, offer.checkout, offer.clock).branch,
        checkout=offer.checkout,
        computer=computer_of(tx, offer),
        is_handed_over=True,
        clock=offer.clock,
    )


def computer_of(tx: Tx, offer: Handoff) -> str:
    """Return the computer that signed an offer."""
    first, *_ = [each for each in queries.records_of(tx.db, offer.id) if each.clock == offer.clock]
    return computer_id(first.computer)


def fetch(tx: Tx, work: EarlierWork) -> None:
    """Fetch the branch of some work, if this clone lacks its commit. It may lack it afterwards."""
    remote = pushing.remote_for_branches(tx)
    if remote is None or work.revision is None or refs.commit(tx.repo, work.revision):
        return
    if work.branch and refs.is_branch_name(work.branch):
        link = Link(tx.repo, remote, tx.config.timeout(in_hook=False))
        with suppress(Unreachable):
            link.fetch_branch(work.branch)
