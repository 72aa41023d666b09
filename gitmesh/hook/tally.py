"""A running turn: starting it, and counting its tool calls in marks."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from gitmesh.domain.core.tx import Step, Tx
from gitmesh.domain.identity import checkouts, turns
from gitmesh.domain.tasks import tasks
from gitmesh.events import Event
from gitmesh.hook import writes
from gitmesh.records import ids
from gitmesh.store import mark_keys

if TYPE_CHECKING:
    from gitmesh.store.mark_values import LastCheck, Turn


def owner(tx: Tx) -> str:
    """Return the execution whose turn the caller is in. For a subagent, that is its parent."""
    return tx.actor.parent or tx.actor.execution or ""


def started_at(tx: Tx) -> int:
    """Return when the caller's turn began."""
    turn = tx.marks.get(mark_keys.turn(owner(tx)))
    return turn["at"] if turn else tx.now


def start_turn(tx: Tx, *, prompt: str | None = None, delayed_stop: bool = False) -> Turn:
    from gitmesh.hook import shell_writes  # most tool calls start no turn

    turn: Turn = {
        "run": ids.new(ids.RUN),
        "at": tx.now,
        "prompt": prompt,
        "held": delayed_stop,
        "task": tasks.current(tx),
        # A subagent may work on after its parent has stopped. No stop will end that turn.
        "background": tx.actor.parent is not None,
        "checkout": checkouts.id_of(tx),
    }
    baseline = shell_writes.baseline(tx.repo)
    turns.begin(tx, owner(tx), turn, baseline)
    if baseline["stamps"] and not tx.actor.is_launched:  # a launch's changes are commits
        from gitmesh.hook import turn_copies

        turn_copies.at_start(tx, baseline)
    return turn


def count(tx: Tx, event: Event) -> list[Step]:
    """Count a tool call. One that is reported twice counts once."""
    turn = turns.running(tx, owner(tx)) or start_turn(tx)
    steps = []
    if turn.setdefault("checkout", checkouts.id_of(tx)) != checkouts.id_of(tx):
        from gitmesh.hook import shell_writes

        steps = shell_writes.follow(tx, event, turn)
    return steps + _count(tx, event, turn)


def _count(tx: Tx, event: Event, turn: Turn) -> list[Step]:
    run = turn["run"]
    call = (tx.actor.execution, event.id, event.paths, event.command, event.exit_status)
    counted = mark_keys.event_counted(ids.derive(ids.RECORD, repr(call)))
    written = writes.located(tx, event) if event.kind == "after_write" else []
    with tx.marks.together():
        if event.id and not tx.marks.once(counted):
            return []
        tx.marks.add(mark_keys.tool_calls(run))
        if event.failed or event.exit_status:
            tx.marks.add(mark_keys.tool_errors(run))
        for _, names in written:
            turns.add_files_written(tx, turn, names)
    if not event.command:
        return []
    if "merge --squash" in event.command:
        tx.marks.set(mark_keys.ran_squash_merge(run), True)
    return _count_check(tx, event, event.command, run)


def _count_check(tx: Tx, event: Event, command: str, run: str) -> list[Step]:
    """If a command was a check, keep how it went. A pass is recorded at once."""
    from gitmesh.hook import checks  # most tool calls run no command

    verify_commands = [task.verify for task in tasks.mine(tx) if task.verify]
    finding = checks.recognise(command, tx.config.checks_commands + verify_commands)
    if finding is None and not verify_commands:
        return []
    # And most commands are no check.
    from gitmesh.domain.memory import commands, result_ops, streaks

    check = commands.as_run(tx, command, event.cwd)
    if check.key in map(commands.key_of, verify_commands):
        finding = "decisive"  # whatever it is made of, its exit status is what the task asks for
    if finding is None:
        return []
    if finding == "masked":
        tx.marks.set(mark_keys.masked_check(tx.actor.party), check.key)
    command = check.command
    status = event.exit_status if finding == "decisive" else None
    last: LastCheck = {"command": command, "exit_status": status, "at": tx.now}
    last["folder"] = check.folder
    if status == 0:
        tx.marks.add(mark_keys.passes(run, command))
    elif status is not None:
        tx.marks.add(mark_keys.failures(run, command))
        last["output"] = commands.masked_tail(tx, event.output)
        last["pin"] = tx.content.pin()
        last["paths"] = tx.content.changed_paths()
    if status is not None:
        streaks.count(tx, check, passed=status == 0, occasion=ids.new(ids.RECORD))
    tx.marks.set(mark_keys.last_check(run), last)
    if status != 0:
        return []
    # Not left for the end of the turn, so that the agent can finish its task within it.
    add_result = partial(
        result_ops.add,
        result=ids.new(ids.RESULT),
        check=check,
        pin=tx.content.pin(),
        task=tasks.current(tx),
    )
    return [add_result]
