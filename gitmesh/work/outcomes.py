"""The ways in which a worker leaves a task: submitted, blocked, relayed or paused."""

from __future__ import annotations

from gitmesh import text
from gitmesh.domain.core import kinds
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.handoffs import offer_ops
from gitmesh.domain.identity import addresses, worker_agents
from gitmesh.domain.memory import attempts, commands, launches
from gitmesh.domain.reviews import submit_ops
from gitmesh.domain.tasks import holds, tasks
from gitmesh.errors import MeshError, Unreachable
from gitmesh.git import task_branches
from gitmesh.store import mark_keys
from gitmesh.work import committing, pushing
from gitmesh.work.assignments import Assignment
from gitmesh.work.job import Job
from gitmesh.work.worker import Worker

_TRIES_NAMED = 5
_OUTPUT_NAMED = 200  # characters


def submit(job: Job) -> None:
    """Push work that has passed, and put its task in review."""
    _push(job)
    job.worker.sync_if_possible()

    def record(tx: Tx) -> bool:
        task = tasks.find(tx, job.task)
        if not job.assignment.may_go_on(task):
            return False
        submit_ops.submit_checked(tx, task, tx.marks.get(mark_keys.asked_summary(task.id)))
        return True

    if job.write(record):
        job.worker.limits.note_submission()
        job.tell("review", job.worktree.branch)
    else:
        job.tell("stopped", "it passed, but is no longer this worker's to submit")


# Blocking a task until a person acts.


def ask(job: Job, question: str) -> None:
    """Block a task with its agent's question. That is empty if the agent has blocked it itself."""

    def record(tx: Tx) -> None:
        tx.record(kinds.TASK_UPDATED.of(job.task, {"blocked": commands.masked(tx, question)}))

    _save(job)
    if question:
        job.write(record)
    with job.reading() as tx:
        job.tell("blocked", tasks.find(tx, job.task).blocked or "")


def give_up(job: Job, why: str) -> None:
    """Block a task that may have no more launches, with what was tried."""
    with job.reading() as tx:
        tried = _what_was_tried(tx, job.task)
    block(job, f"{why}:\n{tried}" if tried else why)


def block(job: Job, reason: str) -> None:
    try:
        _save(job)
    except Unreachable:
        raise
    except MeshError as error:
        if error.message not in reason:
            reason += f"\nAlso, {error.message}; {error.hint}"
    job.write(lambda tx: record_block(tx, job.assignment, reason))
    job.tell("blocked", reason)


def block_without_worktree(worker: Worker, assignment: Assignment, reason: str) -> None:
    def record(tx: Tx) -> None:
        worker_agents.act_as(tx, assignment.agent)
        record_block(tx, assignment, reason)

    worker.write(record)
    worker.tell(assignment.task, "blocked", reason, client=assignment.client)


def record_block(tx: Tx, assignment: Assignment, reason: str) -> None:
    """Record that a task is blocked, unless it is somebody else's by now."""
    if assignment.still_holds(tasks.find(tx, assignment.task)):
        change = kinds.TASK_UPDATED.of(assignment.task, {"blocked": commands.masked(tx, reason)})
        tx.record(change, source="observed")


def _what_was_tried(tx: Tx, task: str) -> str:
    """Sum up a task's last launches that did not pass, for the person who finds it blocked."""
    found = []
    recent = launches.of_task(tx, task)[-_TRIES_NAMED:]
    for launch in recent:
        if attempt := attempts.get(tx, launch.attempt_id):
            line = f"- {launch.client}: {attempt.text}"
            if last_line := (attempt.output or "").strip().rpartition("\n")[2]:
                line += f", ending {text.quote(last_line, _OUTPUT_NAMED, prompt=False)}"
            found.append(line)
    if denied := text.several([action for each in recent for action in each.ending["denied"]]):
        found.append(f"Its client denied: {text.some(denied, 5)}")
    return "\n".join(found)


# Leaving a task for another client, another computer or a later worker.


def relay(job: Job, why: str) -> None:
    """Leave a task for the next client or, with none left, for another computer."""
    worker = job.worker
    worker.limits.rest(job.client)
    with job.reading() as tx:
        may_offer = tx.config.work_relay and worker.is_shared
    if others := worker.limits.available(job.assignment.clients):
        job.tell("relay", f"{why}; {others[0]} goes on")
    elif may_offer and job.has_work():
        _save(job)
        job.write(lambda tx: _offer_to_other_computers(tx, job, why))
        job.tell("offered", f"{why}; a worker on another computer can go on")
    else:
        pause(job, f"{why}, and no other client is left")


def _offer_to_other_computers(tx: Tx, job: Job, why: str) -> None:
    """Offer a task to any worker. One that was addressed to a client stays with that client."""
    is_addressed = job.assignment.clients != job.worker.options.clients
    client = job.client if is_addressed else None
    addressee = addresses.agent_for(tx, {"client": client, "computer": None})
    notes = offer_ops.Notes(comment=why, remaining=(), with_changes=True)
    offer_ops.create(tx, job.task, addressee.id, None, notes, None)


def pause(job: Job, reason: str) -> None:
    """Keep a task for the next worker or, if nothing has been done on it, let anyone take it."""
    if job.has_work():
        _save(job)
    else:
        job.write(lambda tx: record_release(tx, job.assignment))
    job.tell("stopped", reason)


def record_release(tx: Tx, assignment: Assignment) -> None:
    """Release a task that is still ours, unless it was addressed or sent back to its owner."""
    task = tasks.find(tx, assignment.task)
    if not assignment.may_go_on(task):
        return
    is_addressed = task.reserved_for or any(hold.handoff for hold in holds.of_task(tx, task.id))
    if not is_addressed and task.changes is None:
        change = kinds.TASK_RELEASED.of(task.id, {"holds": holds.unended(tx, task.id)})
        tx.record(change, source="observed")


def _save(job: Job) -> None:
    """Commit and push unfinished work, so that it outlasts this computer."""
    if job.worktree.is_set_up() and not task_branches.is_merging(job.repo):
        committing.commit(job)
    _push(job)


def _push(job: Job) -> None:
    with job.reading() as tx:
        pushing.push_branch(tx, job.task, job.worktree.branch)
