"""The steps of one task, in order: prepare its worktree, try until it passes, and submit it."""

from __future__ import annotations

from contextlib import suppress

from gitmesh.domain.identity import execution_ops
from gitmesh.domain.memory import launches
from gitmesh.domain.tasks import submissions, tasks
from gitmesh.errors import MeshError, Unreachable
from gitmesh.git import refs
from gitmesh.work import (
    byproducts,
    choosing,
    judging,
    limits,
    outcomes,
    preparing,
    trying,
    vouching,
)
from gitmesh.work.assignments import Assignment
from gitmesh.work.job import Job
from gitmesh.work.worker import Worker


def work_on(worker: Worker, assignment: Assignment) -> None:
    """Work on a task until it has an outcome. A fault that only a person can mend blocks it."""
    job = None
    try:
        job = preparing.open_job(worker, assignment)
        preparing.prepare(job)
        _try_until_settled(job)
    except Unreachable:
        raise  # the next worker goes on from here
    except MeshError as error:
        worker.stop_if_interrupted()  # Ctrl-C also reaches the git that was running
        worker.limits.note_fault(error.message)
        reason = f"{error.message}; {error.hint}"
        if job:
            outcomes.block(job, reason)
        else:
            outcomes.block_without_worktree(worker, assignment, reason)
    finally:
        if job:
            with suppress(MeshError):
                job.write(lambda tx: execution_ops.end(tx, "put down"))


def _try_until_settled(job: Job) -> None:
    trying.record_killed_launch(job)
    if _has_unsubmitted_pass(job):
        outcomes.submit(job)
        return
    while not _stop_before_launch(job):
        result = trying.try_once(job)
        if result.outcome != "failed":
            _settle(job, result)
            return
        job.tell("failed", result.detail)
        job.worker.sync_if_possible()  # a person may have dropped or edited it elsewhere


def _has_unsubmitted_pass(job: Job) -> bool:
    """Say whether just what the worktree has passed under an earlier worker, which then stopped."""
    with job.reading() as tx:
        launched = launches.of_task(tx, job.task)
        acted = [each.clock for each in submissions.of_task(tx, job.task)]
        acted.append(vouching.last_act_of_person(tx, job.task))
        wanted = judging.commands_for(job.worker, tasks.find(tx, job.task))
    if not launched or not launched[-1].has_passed or launched[-1].clock < max(acted):
        return False
    last = launched[-1]
    assert last.run
    _, revision = refs.head(job.repo)
    if last.ending["revision"] != revision or byproducts.uncommitted_work(job.repo):
        return False
    return [check["command"] for check in last.run.checks] == wanted


def _stop_before_launch(job: Job) -> bool:
    """Leave the task if its agent may not be started, and say whether that is so."""
    job.worker.stop_if_interrupted()
    with job.reading() as tx:
        task = tasks.find(tx, job.task)
        forbidden = choosing.why_not_allowed(tx, task)
        exhausted = limits.why_exhausted(tx, task.id, job.worker.options.tries)
    if not job.assignment.may_go_on(task):
        job.tell("stopped", f"it is {task.status}, and no longer this worker's to run")
    elif exhausted:
        outcomes.give_up(job, exhausted)
    elif reason := forbidden or job.worker.limits.why_halted:
        outcomes.pause(job, reason)
    else:
        return False
    return True


def _settle(job: Job, result: trying.TryResult) -> None:
    if result.outcome == "passed":
        outcomes.submit(job)
    elif result.outcome == "asked":
        outcomes.ask(job, result.detail)
    elif result.outcome == "client unavailable":
        outcomes.relay(job, result.detail)
    else:
        job.tell("stopped", result.detail)
