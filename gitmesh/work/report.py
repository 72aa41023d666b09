"""What a worker says at its end: how each task that it took stands, and why it left the rest."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gitmesh.domain.core.tx import Tx
from gitmesh.domain.memory import launches, usage
from gitmesh.domain.tasks import dependencies, tasks
from gitmesh.domain.tasks.tasks import Task
from gitmesh.work import choosing, limits, worktrees
from gitmesh.work.worker import Worker

if TYPE_CHECKING:
    from gitmesh.json_types.work import SkippedTask, Worked, WorkedTask


def of_dry_run(worker: Worker) -> Worked:
    options = worker.options
    would_start: list[WorkedTask] = []
    skipped = []
    with worker.reading() as tx:
        for candidate in choosing.candidates(tx, options):
            task = candidate.task
            if reason := candidate.why_not or limits.why_exhausted(tx, task.id, options.tries):
                skipped.append(_skipped(task, reason))
            else:
                turn = len(would_start) % min(options.jobs, len(candidate.clients))
                client = None if task.parts else candidate.clients[turn]
                would_start.append({**_describe(tx, task), "client": client})
        skipped += _named_and_closed(tx, worker)
    return _report(worker, would_start, skipped, dry_run=True)


def of_work(
    worker: Worker, taken: list[str], reasons: dict[str, str], stopped: str | None
) -> Worked:
    """`reasons` says why a task could not be taken, or has not landed; `stopped`, why none was."""
    skipped = []
    with worker.reading() as tx:
        places = worktrees.every(tx.repo)
        worked = []
        for task in taken:
            described = _describe(tx, tasks.find(tx, task))
            if task in places:
                described["worktree"] = places[task].root
            if described["status"] == "review":
                described["reason"] = reasons.get(task)
            elif described["status"] in ("open", "active"):
                described["reason"] = worker.why_left.get(task)
            worked.append(described)
        for candidate in choosing.candidates(tx, worker.options, but=taken):
            reason = candidate.why_not or reasons.get(candidate.task.id)
            reason = reason or stopped or "no client could take it"
            skipped.append(_skipped(candidate.task, reason))
        worked_on = {each for task in taken for each in dependencies.lineage(tx.db, task)}
        skipped += [each for each in _named_and_closed(tx, worker) if each["task"] not in worked_on]
    return _report(worker, worked, skipped, stopped=stopped)


def _named_and_closed(tx: Tx, worker: Worker) -> list[SkippedTask]:
    named = [tasks.find(tx, task) for task in worker.options.tasks]
    return [_skipped(task, f"it is {task.status}") for task in named if task.is_closed]


def _describe(tx: Tx, task: Task) -> WorkedTask:
    launched = launches.of_task(tx, task.id)
    return {
        "task": task.id,
        "title": task.title,
        "status": task.status,
        "client": launched[-1].client if launched else None,
        "reason": task.blocked if task.status == "blocked" else None,
        "worktree": None,
        "launches": len(launched),
        "usage": usage.describe(usage.of_task(tx, task.id)),
    }


def _skipped(task: Task, reason: str) -> SkippedTask:
    return {"task": task.id, "title": task.title, "reason": reason}


def _report(
    worker: Worker,
    taken: list[WorkedTask],
    skipped: list[SkippedTask],
    *,
    stopped: str | None = None,
    dry_run: bool = False,
) -> Worked:
    return {
        "tasks": taken,
        "skipped": skipped,
        "stopped": stopped,
        "usage": usage.describe(worker.limits.spent),
        "dry_run": dry_run,
    }
