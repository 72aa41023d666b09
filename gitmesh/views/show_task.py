"""A task in full: with its comments, who worked on it, and what was tried."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gitmesh.domain.claims import claims
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.identity import agents, checkouts, computers, executions, taint
from gitmesh.domain.identity.executions import Execution
from gitmesh.domain.memory import attempts, decisions, launches, results, runs, usage
from gitmesh.domain.reviews import reviews
from gitmesh.domain.tasks import (
    authors,
    comments,
    dependencies,
    holds,
    needs,
    submissions,
    task_json,
    tasks,
)
from gitmesh.domain.tasks.tasks import Task
from gitmesh.records import clock
from gitmesh.views import capsule

if TYPE_CHECKING:
    from gitmesh.json_types.identity import ExecutionJson, ExecutionTree
    from gitmesh.json_types.memory import ResultJson
    from gitmesh.json_types.show import ShownTask

_MOST = 20  # attempts, and results


def describe(tx: Tx, task: Task, *, with_parts: bool = True) -> ShownTask:
    parts = tasks.parts_of(tx, task.id) if with_parts else []
    return {
        "type": "task",
        **reviews.describe_task(tx, task),
        "authors": authors.describe(tx, task),
        "needs": needs.describe(tx, task),
        "waits_for": dependencies.waits_for(tx.db, task.id, task.parent) if task.waiting else [],
        "children": tasks.children_of(tx, task.id),
        "parts": [task_json.describe(tx, part) for part in parts],
        "comments": [comments.describe(tx, each) for each in comments.by_date(tx, task.id)],
        "executions": _executions(tx, task.id),
        "decisions": [decisions.describe(tx, each) for each in decisions.of_task(tx, task.id)],
        "attempts": attempts.describe_all(tx, attempts.newest(tx, task.id, _MOST))["items"],
        "results": _results(tx, task),
        "launches": [launches.describe(tx, each) for each in launches.of_task(tx, task.id)],
        "usage": usage.describe(usage.of_task(tx, task.id)),
        "capsule": capsule.of_owner(tx, task),
    }


def _results(tx: Tx, task: Task) -> list[ResultJson]:
    """Describe the last pass of each check. Once submitted, a task's code is that commit."""
    passes = results.latest_of_task(tx, task.id, _MOST)
    submission = submissions.current(tx, task)
    if not passes and submission is None:
        return []
    from gitmesh.domain.core.contents import Comparison  # many tasks have run no check
    from gitmesh.domain.memory import result_ops
    from gitmesh.domain.reviews import verifying

    if submission is None:
        return [result_ops.describe(tx, result) for result in passes]
    on_commit = {result.key: result for result in reversed(verifying.passes_on(tx, submission))}
    current = Comparison(age="current", changed=[])
    outdated = Comparison(age="stale", changed=[])
    found = [result_ops.describe(tx, result, current) for result in on_commit.values()]
    found += [
        result_ops.describe(tx, each, outdated) for each in passes if each.key not in on_commit
    ]
    return found[:_MOST]


def _executions(tx: Tx, task: str) -> list[ExecutionTree]:
    """Describe the executions that held a task or wrote for it, with their subagents inside."""
    worked = [hold.execution for hold in holds.of_task(tx, task)]
    worked += runs.executions_of_task(tx, task)
    worked += claims.executions_of_task(tx, task)
    found: list[ExecutionTree] = []
    for root in executions.roots_of(tx, set(worked)):
        subagents = [describe_execution(tx, each) for each in executions.subagents_of(tx, root)]
        found.append({**describe_execution(tx, root), "subagents": subagents})
    return found


def describe_execution(tx: Tx, execution: Execution) -> ExecutionJson:
    agent = agents.get(tx, execution.agent)
    return {
        "id": execution.id,
        "agent": execution.agent,
        "agent_name": agents.name_of(tx, execution.agent),
        **computers.named(tx, execution.computer),
        **checkouts.named(tx, execution.checkout),
        "provider": execution.client or (agent.provider if agent else None),
        "model": execution.model,
        "parent": execution.parent,
        "started_at": clock.rfc3339(execution.started),
        "ended_at": clock.rfc3339(execution.ended) if execution.ended else None,
        "last_seen": clock.rfc3339(executions.last_seen(tx, execution)),
        "under_taint": taint.is_tainted(tx, execution),
    }
