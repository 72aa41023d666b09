"""Whose turn is running, and how it stands. That changes with every prompt, so it is in marks."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gitmesh import process, text
from gitmesh.domain.core.tx import Tx
from gitmesh.events import Event, State
from gitmesh.records import ids
from gitmesh.store import mark_keys, shortcuts

if TYPE_CHECKING:
    from gitmesh.store.mark_values import Baseline, Noted, Turn


def running(tx: Tx, execution: str) -> Turn | None:
    """Return an execution's turn, until it is journalled. A hook that is killed leaves it open."""
    turn = tx.marks.get(mark_keys.turn(execution))
    if turn is None or tx.session.has(turn["run"]):
        return None
    return turn


def baseline(tx: Tx, execution: str) -> Baseline | None:
    """Return the checkout as the running turn found it. That can be large, so it is kept apart."""
    if running(tx, execution) is None:
        return None
    return tx.marks.get(mark_keys.baseline(execution))


def last_active(tx: Tx, turn: Turn) -> int:
    """Return when a turn's last tool call ended, or else when the turn began."""
    _, by_shell = shortcuts.counted(tx.repo, turn["run"])
    return max(tx.marks.written_at(mark_keys.tool_calls(turn["run"])) or turn["at"], by_shell)


def tool_calls(tx: Tx, run: str) -> int:
    """Count a turn's tool calls, those that the shell answered included."""
    by_shell, _ = shortcuts.counted(tx.repo, run)
    return (tx.marks.get(mark_keys.tool_calls(run)) or 0) + by_shell


def add_files_written(tx: Tx, turn: Turn, names: list[str]) -> None:
    if names:
        tx.marks.set(mark_keys.files_written(turn["run"], ids.derive(ids.RECORD, *names)), names)


def files_written(tx: Tx, turn: Turn) -> set[str]:
    """Return the files that a turn is known to have written."""
    lists = tx.marks.under(mark_keys.files_written(turn["run"], "")).values()
    return {name for names in lists for name in names}


def begin(tx: Tx, execution: str, turn: Turn, baseline: Baseline) -> None:
    """Start an execution's turn, in place of its last one."""
    with tx.marks.together():
        if last := tx.marks.get(mark_keys.turn(execution)):
            _forget_tally(tx, last)
        update(tx, execution, turn, baseline)


def update(tx: Tx, execution: str, turn: Turn, baseline: Baseline) -> None:
    """Store a turn and its baseline, and keep its tally."""
    tx.marks.set(mark_keys.baseline(execution), baseline)
    tx.marks.set(mark_keys.turn(execution), turn)


def forget(tx: Tx, execution: str) -> None:
    """Remove an execution's last turn, with its baseline and its tally."""
    turn = tx.marks.take(mark_keys.turn(execution))
    if turn:
        tx.marks.take(mark_keys.baseline(execution))
        _forget_tally(tx, turn)


def _forget_tally(tx: Tx, turn: Turn) -> None:
    tx.marks.forget(mark_keys.tally(turn["run"]))
    shortcuts.remove(tx.repo, turn["run"])


def note_activity(tx: Tx, event: Event, state: State) -> bool:
    """Keep the activity that an event shows, for `activity` to read. Say whether it is a change."""
    key = mark_keys.activity(tx.actor.parent or tx.actor.execution or "")
    before = tx.marks.get(key)
    noted: Noted = {
        "state": state,
        "at": tx.now,
        "about": None,
        "asker": None,
        "pid": event.caller.pid or event.process,
        "birth": None,
        "pid_namespace": process.pid_namespace(),
        "witness": event.witness,
    }
    if state == "asking":
        noted["about"] = text.one_line(event.tool or "", 60) or None
        noted["asker"] = tx.actor.execution
    if before and noted["pid"] in (None, before["pid"]):
        if not _is_change(before, noted, event, tx.actor.execution):
            return False
        noted["pid"] = before["pid"]
        noted["birth"] = before["birth"]
        noted["witness"] = noted["witness"] or before["witness"]
    elif noted["pid"]:
        noted["birth"] = process.birth(noted["pid"])
    tx.marks.set(key, noted)
    return True


def _is_change(before: Noted, noted: Noted, event: Event, caller: str | None) -> bool:
    if event.kind == "session_start":
        return noted["pid"] is None  # one process may report its start after its first prompt
    if event.kind in ("prompt", "asking"):
        return True
    if event.tool and before["asker"] not in (None, caller):
        return False  # one subagent goes on while another waits for an answer
    return noted["state"] != before["state"]
