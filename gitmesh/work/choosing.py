"""Which tasks a worker may take, and why it may not take the others."""

from __future__ import annotations

from collections.abc import Container, Iterator

from gitmesh.domain.core import kinds
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.handoffs import handoffs
from gitmesh.domain.handoffs.handoffs import Handoff
from gitmesh.domain.identity import addresses, agents, computers, worker_agents
from gitmesh.domain.tasks import dependencies, epics, holds, listing, submissions, tasks
from gitmesh.domain.tasks.holds import Hold
from gitmesh.domain.tasks.tasks import Task
from gitmesh.store import queries
from gitmesh.structs import Struct
from gitmesh.work import earlier_work, prerequisites, revivals, vouching
from gitmesh.work.options import Options


class Candidate(Struct):
    """A task, and either how the worker would take it or why it will not."""

    task: Task
    why_not: str | None
    clients: list[str]  # those of the worker's that may do it
    offer: Handoff | None  # to accept


def candidates(tx: Tx, options: Options, but: Container[str] = ()) -> Iterator[Candidate]:
    """Assess each unfinished task that the options select: those begun first, then by priority."""
    unfinished = listing.with_status(tx, tasks.UNFINISHED, label=options.label).rows
    unfinished.sort(key=lambda task: task.status != "active")
    for task in unfinished:
        if task.id not in but and is_selected(tx, options, task):
            yield assess(tx, options, task)


def is_selected(tx: Tx, options: Options, task: Task) -> bool:
    """Say whether a task was named, or is part of one that was. With none named, all are."""
    if not options.tasks:
        return True
    return any(each in options.tasks for each in dependencies.lineage(tx.db, task.id))


def assess(tx: Tx, options: Options, task: Task) -> Candidate:
    candidate = Candidate(task=task, why_not=None, clients=options.clients, offer=None)
    candidate.why_not = (
        _why_not_ready(tx, task)
        or _why_not_ours(tx, candidate)
        or why_not_allowed(tx, task)
        or prerequisites.why_missing(tx, task)
    )
    return candidate


def _why_not_ready(tx: Tx, task: Task) -> str | None:
    if task.status == "blocked":
        return f"it is blocked; `mesh task update {task.id} --unblock` starts it again"
    if task.status == "review":
        return "it is in review"
    if task.is_closed:
        return f"it is {task.status}"
    if task.waiting:
        return epics.why_waiting(tx, task)
    if task.parts and task.verify is None:
        return "its parts are finished, and it has no verify command"
    return None


def why_not_allowed(tx: Tx, task: Task) -> str | None:
    """Say which rule forbids running a task. This is asked again before each launch."""
    this = computers.get(tx, tx.computer)
    if this and this.paused:
        return "this computer is paused; `mesh computer resume` ends that"
    if task.kept_from_agents:
        return "it is for people"
    if reason := revivals.why_not_trusted(tx, task):
        return reason
    if task.parts:  # no agent is given an epic's words
        return vouching.why_not_verify(tx, task)
    return vouching.why_not_instructions(tx, task) or vouching.why_not_verify(tx, task)


# Whose it is.


def _why_not_ours(tx: Tx, candidate: Candidate) -> str | None:
    """Say whose a task is, if it is another's. Otherwise narrow the candidate's clients."""
    task = candidate.task
    hold = tasks.hold_of(tx, task)
    offers = handoffs.of_task(tx, task.id)
    for offer in offers:
        if handoffs.is_open(tx, offer) and not worker_agents.is_of_this_clone(tx, offer.by):
            candidate.offer = offer
            return _why_not_for_us(tx, candidate, offer.taker) or _why_not_acceptable(tx, offer)
    if hold is None:
        return _why_not_for_us(tx, candidate, task.reserved_for) if task.reserved_for else None
    if not _may_take_over(tx, task, hold):
        return f"it is held by {holds.holder_facts(tx, hold)}"
    accepted = [offer.taker for offer in offers if offer.acceptances]
    addressee = accepted[-1] if accepted else task.reserved_for
    if addressee and addresses.of(tx, addressee):
        return _why_not_for_us(tx, candidate, addressee)
    return None


def _why_not_for_us(tx: Tx, candidate: Candidate, addressee: str) -> str | None:
    ours = [client for client in candidate.clients if addresses.reaches(tx, addressee, client)]
    if not ours:
        return f"it is addressed to {agents.word(tx, addressee)}"
    candidate.clients = ours
    return None


def _why_not_acceptable(tx: Tx, offer: Handoff) -> str | None:
    """Say why an offer may not be accepted. It brings code, which the check will run."""
    computer = earlier_work.computer_of(tx, offer)
    if not computers.is_listed(tx, computer):
        return f"it is offered from {computers.unlisted_in_words(tx, computer)}"
    for unmet in handoffs.failing_preconditions(tx, offer):
        return f"handoff {offer.id} is blocked: {unmet['reason']}"
    return None


def _may_take_over(tx: Tx, task: Task, hold: Hold) -> bool:
    """Say whether this worker may go on with a task that has a hold.

    It may if a worker of this clone has the hold. A worker in another clone of this computer, or on
    a machine with the same key, may still be at work, and so must have left the task or gone stale.
    """
    owner = agents.get(tx, hold.agent)
    if owner is None or owner.worker is None or not owner.capable:
        return False
    if worker_agents.is_of_this_clone(tx, owner.id):
        return True
    return owner.computer == tx.computer and (_was_left(tx, hold) or tasks.is_stale(tx, task))


def _was_left(tx: Tx, hold: Hold) -> bool:
    """Say whether a hold's worker has submitted or blocked its task, and so has left it."""
    if any(each.clock > hold.clock for each in submissions.of_task(tx, hold.task)):
        return True
    updates = kinds.TASK_UPDATED.among(queries.records_of(tx.db, hold.task))
    own = [each for each in updates if each.by == hold.agent and each.clock > hold.clock]
    return any(each.body.get("blocked") for each in own)
