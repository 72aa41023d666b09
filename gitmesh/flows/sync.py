"""The sync sequence: on its own, and around a write."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar

from gitmesh import text
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.identity import callers, computers, introductions
from gitmesh.domain.tasks import submissions, targets, tasks
from gitmesh.errors import MeshError, Unreachable
from gitmesh.gate import Gate, Result
from gitmesh.git import refs
from gitmesh.store import background

if TYPE_CHECKING:
    from gitmesh.json_types.clone import Synced, Unpublished
    from gitmesh.json_types.tasks import TaskJson
    from gitmesh.store.remote import Remote

AnyTask = TypeVar("AnyTask", bound="TaskJson")


def connect(gate: Gate) -> Remote:
    from gitmesh.store.remote import Remote  # most writes never use the network

    return Remote(gate.store, in_hook=gate.in_hook, prompt=gate.prompt)


def snapshot_updates(gate: Gate) -> dict[str, str]:
    """Delete the snapshots of ended handoffs, and return the refs to change on the remote."""
    from gitmesh.domain.handoffs import snapshots  # nor do they need handoffs

    with gate.read() as tx:
        return snapshots.tidy(tx)


def publish(gate: Gate, remote: Remote, *, retry: bool = False) -> None:
    """Push the records and snapshots that the remote lacks; with `retry`, refused snapshots too."""
    from gitmesh.store import remote_snapshots  # most writes never use the network

    updates = remote_snapshots.worth_trying(gate.store, snapshot_updates(gate), retry=retry)
    try:
        remote.publish(updates)
    finally:
        gate.warnings += dict.fromkeys(remote.notes)
    if remote.has_generations and remote.generations.were_published_again:
        _name_old_releases(gate, remote.generations.late_writers)


def _name_old_releases(gate: Gate, late_writers: set[str]) -> None:
    """Say which computer has published an ended generation again, or else which may have."""
    from gitmesh.domain.generations import generations  # most meshes have only one

    with gate.read() as tx:
        suspects = generations.unable_to_follow(tx, since=0)
    known = [each for each in suspects if each.key in late_writers]
    if known or (suspects and not late_writers):
        names = " or ".join(text.word(each.name) for each in known or suspects)
        gate.warnings.append(
            f"{names} has published an ended generation again, with an old release of gitmesh."
            " Its new records are kept and the rest is removed; upgrade it there"
        )


def sync(gate: Gate, *, dry_run: bool, adopt: bool) -> Synced | Unpublished:
    if adopt:
        callers.require_person(gate.caller)
    if dry_run:
        return _unpublished(gate)
    with gate.read():  # which refuses a caller that may not act
        remote = connect(gate)
    remote.fetch(adopt=adopt)
    with gate.read() as tx:
        computer = computers.get(tx, tx.computer)
        is_landing_awaited = bool(tasks.awaiting_landing(tx))
    if computer and computer.version is None:  # it has left the release that records no version
        gate.record_as_clone([introductions.introduce_computer])
    if is_landing_awaited:
        fetch_target(gate)
        _fetch_submitted(gate)
    gate.notice_landings()  # so that their closes are published too
    publish(gate, remote, retry=True)
    gate.store.wrote = False  # nothing is left for a background sync
    background.maintain(gate.store)
    synced: Synced = {"remote": remote.name, "received": remote.received, "sent": remote.sent}

    def report(tx: Tx) -> Synced:
        if remote.received:
            _warn_of_clocks(tx)
        return synced

    return gate.run(report)  # which warns of a task that the caller has lost


def _warn_of_clocks(tx: Tx) -> None:
    from gitmesh.domain.identity import wrong_clocks  # most writes never sync

    if cause := wrong_clocks.describe(tx):
        tx.warn(f"{cause}; {wrong_clocks.FIX}")


def fetch_target(gate: Gate) -> None:
    """Update the target's tracking branch, as `git fetch` would. A failure is only a warning."""
    from gitmesh.git.network import Link  # most writes never use the network

    with gate.read() as tx:
        target = targets.wanted(tx)
    if target is None or target.remote is None:
        return
    seconds = gate.store.config.timeout(in_hook=gate.in_hook)
    link = Link(gate.repo, target.remote, seconds, prompt=gate.prompt)
    try:
        link.fetch_branch(target.branch)
    except Unreachable as error:
        gate.warnings.append(f"what has landed on {target.name} is unknown: {error.message}")


def _fetch_submitted(gate: Gate) -> None:
    """Fetch the branches that other computers have put in review, so that they can be read here."""
    from gitmesh.git.network import Link  # most writes never use the network

    refspecs = []
    with gate.read() as tx:
        target = targets.wanted(tx)
        remote = (target.remote if target else None) or tx.store.remote
        for task in tasks.awaiting_landing(tx):
            submission = submissions.current(tx, task)
            if submission is None or submission.computer == tx.computer:
                continue
            if task.branch is None or not refs.is_branch_name(task.branch):
                continue
            tracking_ref = f"refs/remotes/{remote}/{task.branch}"
            if refs.read(tx.repo, [tracking_ref]).get(tracking_ref) != submission.revision:
                # As a pattern, a branch that the remote lacks does not fail the whole fetch.
                refspecs.append(f"+refs/heads/{task.branch}*:{tracking_ref}*")
    if remote and refspecs:
        seconds = gate.store.config.timeout(in_hook=gate.in_hook)
        with suppress(Unreachable):  # `status` goes on saying "not fetched"
            Link(gate.repo, remote, seconds, prompt=gate.prompt).fetch(refspecs)


def _unpublished(gate: Gate) -> Unpublished:
    from gitmesh.views import history  # only a dry run needs it

    snapshots = [ref for ref, commit in snapshot_updates(gate).items() if commit]

    def describe(tx: Tx) -> Unpublished:
        return {"remote": tx.store.remote, **history.unpublished(tx), "snapshots": snapshots}

    return gate.run(describe)


def is_wanted(gate: Gate, *, implied: bool) -> bool:
    """Say whether a write is to be synced: if that was asked for, or is `implied` by sync.auto."""
    return gate.sync or bool(implied and gate.store.config.sync_auto and gate.store.remote)


def write(gate: Gate, operation: Callable[[Tx], Result], *, implied: bool = False) -> Result:
    """Run a write, between a fetch and a publish if those are wanted."""
    if not is_wanted(gate, implied=implied):
        return gate.run(operation, write=True)
    with gate.read():  # which refuses a caller that may not act
        remote = connect(gate)
    failure = None
    try:
        remote.fetch()
    except Unreachable as error:
        failure = error
    result = gate.run(operation, write=True)
    try:
        if failure:
            raise failure
        publish(gate, remote)
    except MeshError as error:
        error.details = dict(result)  # which is written, whatever kept it from the remote
        raise
    gate.store.wrote = False
    return result


def write_task(gate: Gate, operation: Callable[[Tx], AnyTask], *, implied: bool = False) -> AnyTask:
    """Run a write that returns a task. Once it is published, the hold is not provisional."""
    task = write(gate, operation, implied=implied)
    if is_wanted(gate, implied=implied):
        with gate.read() as tx:
            task["provisional"] = tasks.is_provisional(tx, tasks.find(tx, task["id"]))
    return task
