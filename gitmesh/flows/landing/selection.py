"""Which tasks a landing takes, and which of those it must postpone."""

from __future__ import annotations

from contextlib import suppress

from gitmesh import text
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.identity import computers
from gitmesh.domain.reviews import moved_branches
from gitmesh.domain.reviews.stacks import Contained, Stacks
from gitmesh.domain.tasks import dependencies, listing, submissions, targets, tasks
from gitmesh.domain.tasks.submissions import Submission
from gitmesh.domain.tasks.tasks import Task
from gitmesh.errors import Unreachable
from gitmesh.flows.landing import destinations
from gitmesh.flows.landing.destinations import Destination
from gitmesh.flows.landing.entries import Entry, undecided
from gitmesh.gate import Gate
from gitmesh.git import refs
from gitmesh.git.ancestry import Ancestry


def choose(tx: Tx, typed: list[str], *, everything: bool) -> list[Task]:
    """Return the tasks named, or else those in review: all, or those that a person approved."""
    if typed:
        found = [tasks.find(tx, each) for each in typed]
        return list({task.id: task for task in found}.values())
    in_review = listing.with_status(tx, ["review"]).rows
    if everything:
        return in_review
    return [task for task in in_review if _is_approved(tx, _submission(tx, task))]


def _submission(tx: Tx, task: Task) -> Submission:
    submission = submissions.current(tx, task)
    assert submission
    return submission


def _is_approved(tx: Tx, submission: Submission) -> bool:
    """Say whether a person, on any computer, has approved the submitted commit."""
    return any(each.counts_for_landing for each in submissions.approvals_of(tx, submission))


def entries_for(gate: Gate, chosen: list[Task], destination: Destination) -> list[Entry]:
    """Return an entry for each task as it is now. Those that cannot land are decided already."""
    with gate.read() as tx:
        entries = [_entry(tx, task) for task in chosen]
        remotes = targets.remote_names(tx)
    for entry in undecided(entries):
        _fetch_commit(gate, entry, remotes)
    with gate.read() as tx:
        _find_needs(tx, entries, destination)
    return entries


def entries_without_fetching(tx: Tx, chosen: list[Task], destination: Destination) -> list[Entry]:
    """As `entries_for`, with only the commits that this clone has."""
    entries = [_entry(tx, task) for task in chosen]
    for entry in undecided(entries):
        if refs.commit(tx.repo, entry.revision) is None:
            entry.decide("postponed", f"its commit {entry.revision[:12]} has not been fetched")
    _find_needs(tx, entries, destination)
    return entries


def _entry(tx: Tx, chosen: Task) -> Entry:
    task = tasks.get(tx, chosen.id) or chosen
    entry = Entry(task=task)
    if task.landed:
        entry.commit = task.landed
        entry.decide("landed", "it had landed already")
    elif task.status != "review":
        entry.decide("postponed", f"it is {task.status}, and not in review")
    elif task.submission_id != chosen.submission_id:
        entry.decide("postponed", "it has been submitted again since this landing began")
    else:
        submission = _submission(tx, task)
        _hold_if_untrusted(tx, entry, submission)
        if entry.outcome is None:
            _warn_if_branch_moved(tx, entry, submission)
    return entry


def _hold_if_untrusted(tx: Tx, entry: Entry, submission: Submission) -> None:
    is_listed = computers.is_listed(tx, submission.computer)
    if not is_listed and not submissions.is_approved_on_listed_computer(tx, submission):
        name = text.word(computers.name_of(tx, submission.computer))
        entry.decide(
            "postponed",
            f"its code would run as you, and it comes from {name}, which is not in trust.listed;"
            f" read it, then `mesh task review {entry.id} --approve`",
        )


def _warn_if_branch_moved(tx: Tx, entry: Entry, submission: Submission) -> None:
    if moved_to := moved_branches.moved_to(tx, submission):
        taken = f"task {entry.id} is taken at {submission.revision[:12]}, as submitted"
        tx.warn(f"{taken}; its branch has moved to {moved_to[:12]}, which is left out")


def _fetch_commit(gate: Gate, entry: Entry, remotes: list[str]) -> None:
    """Get a submitted commit from a remote, if this clone lacks it."""
    branch = entry.task.branch
    for remote in remotes:
        if refs.commit(gate.repo, entry.revision):
            return
        if branch and refs.is_branch_name(branch):  # some hosts give out only what a ref names
            with suppress(Unreachable):
                destinations.link(gate, remote).fetch_branch(branch)
            if refs.commit(gate.repo, entry.revision):
                return
        with suppress(Unreachable):
            destinations.link(gate, remote).fetch([entry.revision])
    if refs.commit(gate.repo, entry.revision) != entry.revision:
        entry.decide(
            "postponed", f"its commit {entry.revision[:12]} is not here; its owner must push it"
        )


def _find_needs(tx: Tx, entries: list[Entry], destination: Destination) -> None:
    """Find what each entry needs. One that needs what will not land is postponed."""
    waiting = undecided(entries)
    if not waiting:
        return
    by_id = {entry.id: entry for entry in waiting}
    stacks = Stacks(tx, [_submission(tx, each.task) for each in waiting], destination.target.tips)
    for entry in waiting:
        for contained in stacks.contained_in(entry.task, entry.revision):
            _add_contained(tx, entry, contained, by_id.get(contained.task.id))
    for entry in waiting:
        _add_dependencies(tx, entry, by_id)
    _hold_if_built_on_other_copy(tx, undecided(entries), destination)


def _add_contained(tx: Tx, entry: Entry, contained: Contained, selected: Entry | None) -> None:
    """Handle another task's work in an entry's commit. `selected` is that task's entry, if any."""
    other = contained.task
    final = other.change_to_land["revision"] if other.change_to_land else contained.tip
    is_superseded = not refs.is_ancestor(tx.repo, contained.tip, final)
    if is_superseded and (selected or other.landed):
        entry.decide(
            "postponed", f"it contains an earlier version of {other.id}; rebase it off that"
        )
    elif selected:
        if entry not in selected.with_needs():  # each may contain the other's work
            entry.needs = [*entry.needs, selected]
            entry.squashed = [*entry.squashed, selected.revision]
    elif other.landed:
        entry.squashed = [*entry.squashed, contained.tip]
    elif other.status != "done" or other.is_unlanded:
        entry.decide(
            "postponed",
            f"it contains work of {other.id} ({other.status}) that has not landed;"
            " land the two together, or rebase it off that",
        )


def _add_dependencies(tx: Tx, entry: Entry, by_id: dict[str, Entry]) -> None:
    task = entry.task
    awaited = dependencies.waits_for(tx.db, task.id, task.parent)
    awaited += [other.id for other in tasks.dependencies_of(tx, task.id) if other.is_unlanded]
    for other in awaited:
        if other not in by_id:
            entry.decide("postponed", f"it comes after {other}, which has not landed")
        # A dependency that was built on this task's own commits cannot go before it.
        elif entry not in by_id[other].with_needs():
            entry.needs = [*entry.needs, by_id[other]]


def _hold_if_built_on_other_copy(tx: Tx, entries: list[Entry], destination: Destination) -> None:
    """Hold the tasks that would carry over commits from the target's other copy.

    A push would publish the person's own, and a squash or a rebase would rewrite the remote's.
    """
    other_tip = destination.other_tip
    if other_tip is None or (not destination.push and tx.config.land_method == "merge"):
        return
    revisions = [entry.revision for entry in entries]
    ancestry = Ancestry(tx.repo, [other_tip, *revisions], beyond=[destination.tip])
    local = text.word(destination.target.local_branch)
    reason = f"it contains commits of your {local} that are not pushed; push those first"
    if not destination.push:
        reason = f"it contains commits of the remote that your {local} lacks; pull those first"
    for entry in entries:
        if ancestry.of(other_tip) & ancestry.of(entry.revision):
            entry.decide("postponed", reason)
