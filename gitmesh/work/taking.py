"""Taking a task: the locks in this clone, and the hold, which the remote must confirm."""

from __future__ import annotations

from contextlib import suppress

from gitmesh.domain.core import kinds
from gitmesh.domain.core.actors import Actor
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.handoffs import handoffs, snapshots
from gitmesh.domain.handoffs.handoffs import Handoff
from gitmesh.domain.identity import worker_agents
from gitmesh.domain.identity.agents import Agent
from gitmesh.domain.tasks import hold_ops, tasks
from gitmesh.errors import Conflict, Unreachable
from gitmesh.flows import sync
from gitmesh.flows.landing import destinations
from gitmesh.git import refs
from gitmesh.work import assignments, choosing, earlier_work, recovering
from gitmesh.work.assignments import Assignment
from gitmesh.work.choosing import Candidate
from gitmesh.work.worker import Worker


def take(worker: Worker, candidate: Candidate, client: str) -> Assignment:
    """Begin a hold on a task, which is still to be confirmed. Raises Conflict if it cannot."""
    task = candidate.task.id
    lock = assignments.lock_task(worker.repo, task)
    if lock is None:
        raise Conflict("another `mesh work` in this clone has it", "leave it to that one")
    assignment = Assignment(task=task, client=client, clients=candidate.clients, locks=[lock])
    try:
        recovering.stop_survivor(worker, task)
        if candidate.offer:
            _fetch_offered_work(worker, candidate.offer)
        worker.write(lambda tx: _begin(tx, worker, assignment))
    except BaseException:
        assignment.unlock()
        raise
    return assignment


def is_confirmed(tx: Tx, assignment: Assignment) -> bool:
    """Say whether a hold, now that it is published, was the first to reach the remote."""
    task = tasks.find(tx, assignment.task)
    return assignment.may_go_on(task) and not tasks.is_provisional(tx, task)


def _fetch_offered_work(worker: Worker, offer: Handoff) -> None:
    """Get an offer's commit before accepting it: once it is accepted, its snapshot is deleted."""
    commit = offer.snapshot or offer.revision
    if commit is None or refs.commit(worker.repo, commit):
        return
    if worker.is_shared and offer.snapshot:
        with suppress(Unreachable):
            worker.with_gate(
                lambda gate: sync.connect(gate).fetch_snapshot(snapshots.ref_of(offer.id))
            )
    else:
        with worker.reading() as tx:
            earlier_work.fetch(tx, earlier_work.of_offer(tx, offer))
    if not refs.commit(worker.repo, commit):
        message = f"handoff {offer.id} is at {commit[:12]}, which its sender has not pushed"
        raise Conflict(message, "push it at the source")


def _begin(tx: Tx, worker: Worker, assignment: Assignment) -> None:
    # Ask again: another process may have written since the task was chosen.
    candidate = choosing.assess(tx, worker.options, tasks.find(tx, assignment.task))
    if candidate.why_not:
        raise Conflict(candidate.why_not, f"`mesh show {assignment.task}` shows it")
    task = candidate.task
    agent = _lock_free_agent(tx, assignment, preferred=task.owner)
    base = destinations.tip(tx)
    _withdraw_own_offers(tx, task.id)
    tx.actor = Actor(agent.id, agent.name)  # its execution begins later, in the worktree
    assignment.agent = agent.id
    if offer := candidate.offer:
        assignment.hold = hold_ops.begin(tx, task.id, {"revision": base, "handoff": offer.id})
        tx.record(kinds.HANDOFF_ACCEPTED.of(offer.id, {"hold": assignment.hold}))
    else:
        assignment.hold = hold_ops.begin(tx, task.id, {"revision": base})


def _withdraw_own_offers(tx: Tx, task: str) -> None:
    for offer in handoffs.of_task(tx, task):
        if handoffs.is_open(tx, offer) and worker_agents.is_of_this_clone(tx, offer.by):
            tx.record(kinds.HANDOFF_CANCELLED.of(offer.id, {}), source="observed")


def _lock_free_agent(tx: Tx, assignment: Assignment, preferred: str | None) -> Agent:
    """Find an agent of the client that is not at work, or add one.

    The task's owner is preferred, as only it can resume its conversation.
    """
    known = worker_agents.of_this_clone(tx, assignment.client)
    known.sort(key=lambda agent: agent.id != preferred)
    while True:
        agent = known.pop(0) if known else worker_agents.add(tx, assignment.client)
        lock = assignments.lock_agent(tx.repo, agent.id)
        if lock is not None:
            assignment.locks.append(lock)
            return agent
