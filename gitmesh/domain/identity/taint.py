"""Taint: an agent that has read outside content may be repeating a stranger's instructions.

- An execution is tainted by a web tool, by another MCP server's tool, or by reading tainted text.
- From then on, each of its records that contains words is tainted. A field's type says whether it
  contains words, and `Tx.record` sets the flag.
- Tainted text is withheld from prompts. A command shows it, adds the taint tag to its output, and
  taints the agent that asked.
"""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from gitmesh import files, text
from gitmesh.domain.core import kinds
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.identity import checkouts, executions
from gitmesh.domain.identity.executions import Execution
from gitmesh.events import Caller, Event
from gitmesh.store import mark_keys
from gitmesh.store.marks import Marks

if TYPE_CHECKING:
    from gitmesh.json_types.common import Output
    from gitmesh.records.envelope import AnyRecord

TAG = "[mesh:tainted]"
WITHHELD = "(tainted text withheld)"
_NOTE_KEPT = 30 * 24 * 3600  # seconds


# Who is tainted.


def is_tainted(tx: Tx, execution: Execution) -> bool:
    """Say whether an execution is under taint.

    A conversation and its subagents pass text to each other, so they share their taint. So do a
    scripted agent's executions, while the tainted one is live.
    """
    if execution.conversation is not None:
        return executions.any_tainted_in_family(tx, execution)
    if not executions.any_tainted_of_agent(tx, execution.agent):
        return False
    live = executions.live(tx, agent=execution.agent)
    return any(other.tainted and other.conversation is None for other in live)


def is_from_tainted(tx: Tx, record: AnyRecord) -> bool:
    """Say whether a record or its writer is tainted. One with nobody's words has no flag."""
    writer = executions.get(tx, record.execution)
    return record.tainted or (writer is not None and is_tainted(tx, writer))


def taint_caller(tx: Tx) -> None:
    """Record that the caller's execution has read outside content."""
    if tx.actor.execution and not tx.actor.tainted:
        tx.record(kinds.EXECUTION_TAINTED.of(tx.actor.execution, {}), source="observed")
        tx.actor.tainted = True
        if tx.actor.conversation:
            with suppress(OSError):  # a sandbox may keep the user's directory read-only
                _leave_note(tx)


def _leave_note(tx: Tx) -> None:
    """Tell this computer's other meshes that the caller is tainted, and remove old notes."""
    note = _note_for_other_meshes(tx)
    files.replace(note, b"")
    with os.scandir(os.path.dirname(note)) as notes:
        for other in notes:
            if os.path.getmtime(note) - other.stat().st_mtime > _NOTE_KEPT:
                files.remove(other.path)


def _note_for_other_meshes(tx: Tx) -> str:
    """Return the file that says that the caller is tainted. Its id is the same in every mesh."""
    return f"{tx.store.user_dir}/tainted/{tx.actor.parent or tx.actor.execution}"


def defer_taint(marks: Marks, caller: Caller) -> None:
    """Taint a conversation at its next use of the mesh, because a hook could not do so now."""
    key = executions.key_of(caller.client, caller.session)
    marks.set(mark_keys.deferred_taint(key), True)


def is_deferred(tx: Tx) -> bool:
    """Say whether the caller has yet to take the taint of `defer_taint`, a worker or a mesh."""
    if tx.actor.tainted or not tx.actor.conversation:
        return False
    if os.path.exists(_note_for_other_meshes(tx)):
        return True
    if tx.actor.is_launched and tx.marks.get(mark_keys.launched_tainted(tx.actor.id)):
        return True
    keys = tx.marks.under(mark_keys.deferred_taint(""))
    own = tx.actor.parent or tx.actor.execution
    return any(executions.id_for(tx, key) == own for key in keys)


# What taints.


def may_taint(event: Event) -> bool:
    """Say whether a tool call brought outside content, without asking what the config exempts."""
    return event.external or TAG in event.output


def is_inherited(tx: Tx, event: Event) -> bool:
    """Say whether a conversation that has just been forked from another may carry its taint.

    Clients do not say from which. It is the same process's, or else may be any recent one here.
    """
    if event.cause != "fork" or tx.actor.tainted:
        return False
    recent = executions.latest_of_client(tx, checkouts.id_of(tx), event.caller.client)
    others = [each for each in recent if each.id != tx.actor.execution]
    same_process = [each for each in others if each.pid and each.pid == event.caller.pid]
    return any(is_tainted(tx, each) for each in same_process[:1] or others)


def is_brought_by(tx: Tx, event: Event) -> bool:
    """Say whether a tool call taints a caller that was not yet tainted."""
    if tx.actor.tainted:
        return False
    if TAG in event.output:
        return True
    return event.external and not _is_exempt(tx, event.tool or "")


def _is_exempt(tx: Tx, tool: str) -> bool:
    if not tx.config.taint_exempt:
        return False
    from fnmatch import fnmatchcase  # few configs exempt anything

    return any(fnmatchcase(tool.lower(), pattern.lower()) for pattern in tx.config.taint_exempt)


def tag(output: Output) -> bool:
    """Add the taint tag to an output that contains tainted text, and say whether it does."""
    if not _contains_taint(output):
        return False
    output["marker"] = TAG
    return True


def _contains_taint(value: object) -> bool:
    parts: Iterable[object] = ()
    if isinstance(value, dict):
        if value.get("tainted") is True:
            return True
        parts = value.values()
    elif isinstance(value, list):
        parts = value
    return any(_contains_taint(part) for part in parts if part and not isinstance(part, str))


def is_flagged(line: str) -> bool:
    """Say whether a record's stored line is tainted."""
    return '"tainted":true' in line


# What taint prevents.


def quoted(words: str | None, tainted: bool, limit: int) -> str:
    """Quote someone's words for a prompt, or withhold them if they are tainted."""
    if tainted:
        return WITHHELD
    return text.quote(words or "", limit)


def unless_tainted(words: str | None, tainted: bool, limit: int) -> str | None:
    """Return someone's words on one line, or None if they are tainted."""
    if tainted or words is None:
        return None
    return text.one_line(words, limit)


def must_use_outbox(tx: Tx) -> bool:
    """Say whether what the caller sends has to wait for a person, under `outbox.hold`."""
    if tx.actor.is_person:
        return False
    policy = tx.config.outbox_hold
    return policy == "all" or (policy == "tainted" and tx.actor.tainted)
