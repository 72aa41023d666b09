"""An epic whose parts are finished: its verify command is run on the target, with no agent."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gitmesh.domain.core import kinds
from gitmesh.domain.core.contents import Content
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.identity import worker_agents
from gitmesh.domain.memory import commands
from gitmesh.domain.tasks import holds, targets, tasks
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

        def record(tx: Tx) -> None:
            worker_agents.act_as(tx, assignment.agent)
            journal.record_judgement(
                tx, epic.id, ids.new(ids.ATTEMPT), judgement, Content(scratch), []
            )
            if not ran.passed:
                outcomes.record_block(tx, assignment, f"its parts are finished, but {said}")
            elif assignment.still_holds(tasks.find(tx, epic.id)):
                _close(tx, epic.id, said)

        worker.write(record)
    worker.tell(epic.id, "done" if ran.passed else "blocked", said)


def _close(tx: Tx, epic: str, said: str) -> None:
    body: TaskClosed = {
        "status": "done",
        "holds": holds.unended(tx, epic),
        "result": commands.masked(tx, said),
    }
    tx.record(kinds.TASK_CLOSED.of(epic, body), source="observed")
