"""An epic whose parts are finished: its verify command is run on the target, with no agent."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gitmesh.domain.core import kinds
from gitmesh.domain.core.contents import Content
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.identity import worker_agents
from gitmesh.domain.memory import commands
from gitmesh.domain.tasks import holds, targets, tasks
from gitmesh.domain.tasks.tasks import Task
from gitmesh.flows import checking
from gitmesh.flows.landing import destinations
from gitmesh.git import linked_worktrees
from gitmesh.records import ids
from gitmesh.work import journal, outcomes, vouching
from gitmesh.work.assignments import Assignment
from gitmesh.work.judging import Judgement
from gitmesh.work.worker import Worker

if TYPE_CHECKING:
    from gitmesh.domain.core.bodies import TaskClosed
    from gitmesh.json_types.work import Step


def verify(worker: Worker, assignment: Assignment) -> None:
    """Close the epic if its verify command passes, and otherwise block it for a person."""
    with worker.reading() as tx:
        epic = tasks.find(tx, assignment.task)
        base = destinations.tip(tx)
        where = f"{targets.require(tx).name} at {base[:12]}"
        if epic.verify is None or vouching.why_not_verify(tx, epic):
            return  # it was changed just now, and the next look at it will say so
    worker.tell(epic.id, "check", epic.verify)
    with linked_worktrees.scratch(worker.repo, base) as scratch:
        linked_worktrees.copy_included(worker.repo, scratch)
        ran = checking.set_up_and_run(epic.verify, scratch, tx.config, worker.stop_if_interrupted)
        said = f"{ran.command} {ran.in_words} on {where}"
        judgement = Judgement(ran=[ran], failure=None if ran.passed else said, output=ran.output)

        def record(tx: Tx) -> tuple[Step, str]:
            worker_agents.act_as(tx, assignment.agent)
            journal.record_judgement(
                tx, epic.id, ids.new(ids.ATTEMPT), judgement, Content(scratch), []
            )
            return _settle(tx, assignment, epic, said, has_passed=ran.passed)

        step, detail = worker.write(record)
    worker.tell(epic.id, step, detail)


def _settle(
    tx: Tx, assignment: Assignment, verified: Task, said: str, *, has_passed: bool
) -> tuple[Step, str]:
    """Close or block an epic, if it is still as it was `verified`. Returns what to tell."""
    epic = tasks.find(tx, verified.id)
    is_same = epic.verify == verified.verify and epic.parts == verified.parts and not epic.waiting
    if not (is_same and assignment.may_go_on(epic)):
        outcomes.record_release(tx, assignment)
        return "stopped", "it changed while its verify command ran"
    if not has_passed:
        outcomes.record_block(tx, assignment, f"its parts are finished, but {said}")
        return "blocked", said
    _close(tx, epic.id, said)
    return "done", said


def _close(tx: Tx, epic: str, said: str) -> None:
    body: TaskClosed = {
        "status": "done",
        "holds": holds.unended(tx, epic),
        "result": commands.masked(tx, said),
    }
    tx.record(kinds.TASK_CLOSED.of(epic, body), source="observed")
