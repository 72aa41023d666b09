"""The records of a launch: that it began, and then its run, with its results or its attempt."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from gitmesh import paths, text
from gitmesh.domain.core import kinds
from gitmesh.domain.core.contents import Content
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.identity import checkouts, executions, taint, worker_agents
from gitmesh.domain.memory import commands, launches, result_ops, usage
from gitmesh.domain.memory.commands import Check
from gitmesh.domain.memory.launches import Launch
from gitmesh.records import ids, limits
from gitmesh.store import mark_keys
from gitmesh.work import judging
from gitmesh.work.judging import Judgement
from gitmesh.work.launching import Ended

if TYPE_CHECKING:
    from gitmesh.domain.core.bodies import AttemptAdded, LaunchEnded, RunEnded, TaskLaunched
    from gitmesh.json_types.memory import Outcome
    from gitmesh.records.fields import Pin

_CONVERSATION = r"[A-Za-z0-9][\w.:-]{0,199}"
_DENIALS_KEPT = 20
_WHY_KEPT = 500  # characters


def begin(tx: Tx, task: str, client: str, branch: str, *, lands: bool) -> Launch:
    """Record a launch before it starts, so that it counts even if the worker is killed."""
    body: TaskLaunched = {
        "client": client,
        "branch": branch,
        "checkout": checkouts.introduce(tx),
        "lands": lands,
    }
    tx.record(kinds.TASK_LAUNCHED.of(task, body), source="observed")
    tx.marks.take(mark_keys.asked_summary(task))
    tx.marks.take(mark_keys.tool_calls_of_launch(tx.actor.id))
    return launches.of_task(tx, task)[-1]


def has_run_tainted(tx: Tx, task: str) -> bool:
    """Say whether any agent in the caller's worktree, or any launch of its task, was tainted."""
    if any(launch.ending["tainted"] for launch in launches.of_task(tx, task)):
        return True
    in_worktree = executions.latest_in(tx, checkouts.id_of(tx))
    return any(each.tainted or _is_conversation_tainted(tx, each) for each in in_worktree)


def _is_conversation_tainted(tx: Tx, execution: executions.Execution) -> bool:
    return execution.conversation is not None and taint.is_tainted(tx, execution)


def end(tx: Tx, launch: Launch, ended: Ended, judgement: Judgement | None) -> None:
    """Record a launch's run. It has no judgement if it was cut off, or asked a person."""
    if ended.ending.external or has_run_tainted(tx, launch.task):
        taint.taint_caller(tx)
    checkouts.record_state(tx, tx.repo)
    outcome = _outcome(ended, judgement)
    calls, errors = tx.marks.take(mark_keys.tool_calls_of_launch(launch.agent)) or (0, 0)
    body: RunEnded = {
        "outcome": outcome,
        "cause": ended.cause,
        "checkout": checkouts.id_of(tx),
        "duration": ended.duration,
        "tool_calls": calls,
        "errors": errors,
        "paths": _changed_paths(tx),
        "checks": [
            {
                "command": commands.masked(tx, ran.command),
                "passed": int(ran.passed),
                "failed": int(not ran.passed),
            }
            for ran in (judgement.ran if judgement else ())
        ],
        "task": launch.task,
        "launch": _describe_launch(tx, ended),
    }
    if stored := usage.to_store(ended.usage):
        body["usage"] = stored
    tx.record(kinds.RUN_ENDED.of(launch.run_id, body), id=launch.run_id, source="observed")
    if judgement:
        record_judgement(tx, launch.task, launch.attempt_id, judgement, tx.content, body["paths"])
    elif outcome == "interrupted":
        _record_interruption(tx, launch, ended, body)
    worker_agents.end_others(tx)


def _outcome(ended: Ended, judgement: Judgement | None) -> Outcome:
    if judgement:
        return "failed" if judgement.failure else "passed"
    if ended.is_cut_off:
        return "interrupted"
    return "completed"


def _describe_launch(tx: Tx, ended: Ended) -> LaunchEnded:
    denied = [commands.masked(tx, action) for action in ended.ending.denied[:_DENIALS_KEPT]]
    described: LaunchEnded = {
        "revision": tx.content.status.revision,
        "tainted": tx.actor.tainted,
        "denied": [text.one_line(action, 200) for action in denied],
    }
    conversation = ended.ending.conversation
    if conversation and re.fullmatch(_CONVERSATION, conversation, re.ASCII):
        described["conversation"] = conversation
    return described


def _changed_paths(tx: Tx) -> list[str]:
    names = map(paths.canonical, judging.changed_files(tx))
    return paths.roll_up(filter(limits.is_path, names))


def record_judgement(
    tx: Tx, task: str, attempt_id: str, judgement: Judgement, checked: Content, names: list[str]
) -> None:
    """Record each command that passed on a commit, and the failure if there was one."""
    pin: Pin = {
        "revision": checked.status.revision,
        "files": {},
        "complete": True,
        "content": checked.committed_digest,
        "modes": {},
    }
    for ran in judgement.ran:
        if ran.passed:
            check = Check(command=commands.masked(tx, ran.command), folder="")
            result_ops.add(tx, ids.new(ids.RESULT), check, pin, task)
    if judgement.failure is None:
        return
    attempt: AttemptAdded = {
        "text": commands.masked(tx, judgement.failure),
        "cause": "failed",
        "pin": pin,
        "paths": names,
        "task": task,
    }
    if judgement.output.strip():
        attempt["output"] = commands.masked_tail(tx, judgement.output)
    if ran_last := judgement.failed_command:
        attempt["command"] = commands.masked(tx, ran_last.command)
        if ran_last.exit_status is not None:
            attempt["exit_status"] = ran_last.exit_status
    tx.record(kinds.ATTEMPT_ADDED.of(attempt_id, attempt), id=attempt_id, source="observed")


def _record_interruption(tx: Tx, launch: Launch, ended: Ended, run: RunEnded) -> None:
    attempt: AttemptAdded = {
        "text": f"The launch of {launch.client} was cut off ({run['cause']})",
        "cause": "interrupted",
        "pin": tx.content.pin(),
        "paths": run["paths"],
        "task": launch.task,
    }
    if ended.is_client_unavailable and ended.ending.error:
        attempt["why"] = text.one_line(commands.masked_tail(tx, ended.ending.error), _WHY_KEPT)
    change = kinds.ATTEMPT_ADDED.of(launch.attempt_id, attempt)
    tx.record(change, id=launch.attempt_id, source="observed")
