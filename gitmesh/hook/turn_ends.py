"""The end of a turn: claiming what its shell wrote, and journalling it as one run."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from gitmesh import paths, text
from gitmesh.domain.core.tx import Step, Tx
from gitmesh.domain.identity import checkouts, executions, turns
from gitmesh.domain.tasks import holds, tasks
from gitmesh.events import Event
from gitmesh.hook import shell_writes, tally
from gitmesh.records import ids
from gitmesh.store import mark_keys

if TYPE_CHECKING:
    from gitmesh.domain.core.bodies import RunEnded, StoredUsage, Tally
    from gitmesh.json_types.memory import Outcome
    from gitmesh.store.mark_keys import Key
    from gitmesh.store.mark_values import Reading, Turn

_CHECKS_KEPT = 50
_REASON_READ = 8000  # characters
_REASON_KEPT = 500


class _Counts:
    """What `tally` has counted of a turn. It is read at once, as the next turn erases it."""

    def __init__(self, tx: Tx, run: str) -> None:
        marks = tx.marks
        self.calls = turns.tool_calls(tx, run)
        self.errors = marks.get(mark_keys.tool_errors(run)) or 0
        self.passes = marks.under(mark_keys.passes(run, ""))
        self.failures = marks.under(mark_keys.failures(run, ""))
        self.last_check = marks.get(mark_keys.last_check(run))
        self.stop_cause = marks.get(mark_keys.stop_cause(run))
        self.written: set[str] = set()
        self.reason: str | None = None  # the provider's, for cutting the turn off
        self.usage: StoredUsage = {}

    @property
    def is_empty(self) -> bool:
        return not self.calls and not self.stop_cause

    def checks(self) -> list[Tally]:
        commands = sorted(self.passes.keys() | self.failures.keys())[:_CHECKS_KEPT]
        return [
            {
                "command": each,
                "passed": self.passes.get(each, 0),
                "failed": self.failures.get(each, 0),
            }
            for each in commands
        ]


def note_error(tx: Tx, event: Event) -> None:
    """Keep a provider's error, as the reason if the running turn turns out to be cut off."""
    if turn := turns.running(tx, tally.owner(tx)):
        _reason(tx, event, turn)


def end(tx: Tx, event: Event) -> list[Step]:
    """Plan the end of the running turn.

    A client that exits may kill this hook, so the marks stay for the next one to finish with.
    """
    turn = turns.running(tx, tally.owner(tx))
    counts = _Counts(tx, turn["run"]) if turn else None
    if turn is None or counts is None or (turn["held"] and counts.is_empty):
        turns.forget(tx, tally.owner(tx))
        return _plan_late_usage(tx, event)
    cause = _cause(event, turn, counts)
    if event.kind == "stop":
        tx.marks.set(mark_keys.stop_cause(turn["run"]), cause)
    if cause != "completed":
        counts.reason = _reason(tx, event, turn)
    steps = _claim_shell_writes(tx, event, turn, counts)
    counts.usage = _usage(tx, event, turn["run"], turn["at"])
    return [*steps, partial(_journal, turn=turn, counts=counts, cause=cause)]


def _cause(event: Event, turn: Turn, counts: _Counts) -> str:
    if event.kind == "stop":
        return event.cause or "completed"
    if counts.stop_cause:
        return counts.stop_cause
    if turn["background"]:
        return "completed"
    return "error" if event.cause == "error" else "never stopped"


def _reason(tx: Tx, event: Event, turn: Turn) -> str | None:
    """Return why the provider cut a turn off, and keep that in case this hook is killed."""
    key = mark_keys.stop_reason(turn["run"])
    if reason := event.reason and event.reason():
        masked, _ = text.mask(reason[:_REASON_READ])
        tx.marks.set(key, text.one_line(masked, _REASON_KEPT))
    return tx.marks.get(key)


def _claim_shell_writes(tx: Tx, event: Event, turn: Turn, counts: _Counts) -> list[Step]:
    """Plan claims for the changes that no tool call named, and add those that are the agent's."""
    steps = []
    if baseline := turns.baseline(tx, tally.owner(tx)):
        steps = shell_writes.claim(tx, turn, baseline, is_late=event.kind == "prompt")
    counts.written = turns.files_written(tx, turn)
    if baseline and counts.written and not tx.actor.is_launched:
        from gitmesh.hook import turn_copies

        turn_copies.at_end(tx, turn["run"], baseline, counts.written)
    if not counts.is_empty:
        checkout = turn.get("checkout") or checkouts.id_of(tx)
        tx.marks.set(mark_keys.turn_ended_at(checkout, tally.owner(tx)), tx.now)
    return steps


def _readings(event: Event) -> Key[list[Reading]]:
    return mark_keys.usage_readings(executions.key_of(event.caller.client, event.caller.session))


def _usage(tx: Tx, event: Event, run: str, began: int) -> StoredUsage:
    if tx.actor.is_launched:  # its worker counts it, so no later turn may look back over it
        tx.marks.take(_readings(event))
        return {}
    from gitmesh.hook import turn_usage

    return turn_usage.take(tx, event, _readings(event), run, began)


def _plan_late_usage(tx: Tx, event: Event) -> list[Step]:
    """Plan a run for answers that came after the last turn, when no turn is left to take them."""
    if not tx.marks.get(_readings(event)):
        return []
    from gitmesh.hook import turn_usage

    last = turn_usage.last_counted(tx, _readings(event))
    if last is None:
        return []
    run = ids.derive(ids.RUN, last["run"], "late")  # so two hooks record it once
    used = _usage(tx, event, run, last["since"])
    return [partial(_journal_late_usage, run=run, after=last["run"], used=used)] if used else []


def _journal_late_usage(tx: Tx, run: str, after: str, used: StoredUsage) -> None:
    from gitmesh.domain.memory import run_ops, runs

    body: RunEnded = {
        "outcome": "completed",
        "cause": "completed",
        "checkout": checkouts.introduce(tx),
        "duration": 0,
        "tool_calls": 0,
        "errors": 0,
        "paths": [],
        "checks": [],
        "usage": used,
    }
    run_ops.journal(tx, run, body, None, runs.find(tx, after).task)


def _journal(tx: Tx, turn: Turn, counts: _Counts, cause: str) -> None:
    from gitmesh.domain.memory import commands, results, run_ops  # most prompts end no turn

    if tx.session.has(turn["run"]):  # two hooks saw one end
        return
    if tx.actor.is_launched:
        _leave_to_worker(tx, counts)
        return
    last = counts.last_check
    check = None
    if last:
        check = commands.Check(command=last["command"], folder=last.get("folder", ""))
        if results.caller_passed_since(tx, check.key, last["at"]):
            last["exit_status"] = 0  # through `mesh run`
    body: RunEnded = {
        "outcome": _outcome(cause, counts),
        "cause": text.one_line(cause, 60),
        "checkout": checkouts.introduce(tx),
        "duration": max(tx.now - turn["at"], 0),
        "tool_calls": counts.calls,
        "errors": counts.errors,
        "paths": paths.roll_up(counts.written),
        "checks": counts.checks(),
    }
    if counts.usage:
        body["usage"] = counts.usage
    failure = None
    if last and check and last["exit_status"] and "output" in last:
        failure = run_ops.Failure(
            check=check,
            exit_status=last["exit_status"],
            output=last["output"],
            pin=last["pin"],
            paths=last["paths"],
        )
    # The task may have been closed by now, or even started and closed within the turn.
    task = tasks.current(tx) or holds.last_task_started(tx, tx.actor.execution, turn["at"])
    run_ops.journal(tx, turn["run"], body, failure, task or turn["task"], counts.reason)


def _leave_to_worker(tx: Tx, counts: _Counts) -> None:
    """Give the worker a turn's counts. A launch is one run, which its worker records."""
    key = mark_keys.tool_calls_of_launch(tx.actor.id)
    calls, errors = tx.marks.get(key) or (0, 0)
    tx.marks.set(key, [calls + counts.calls, errors + counts.errors])
    turns.forget(tx, tally.owner(tx))


def _outcome(cause: str, counts: _Counts) -> Outcome:
    if cause != "completed":
        return "interrupted"
    if counts.last_check is None:
        return "completed"
    status = counts.last_check["exit_status"]
    if status is None:
        return "unknown"
    return "passed" if status == 0 else "failed"
