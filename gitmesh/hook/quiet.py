"""Leaving a shortcut, so that the shell answers a conversation's hooks while nothing is new."""

from __future__ import annotations

from gitmesh.clients import reads
from gitmesh.domain.claims import claims
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.identity import taint, turns
from gitmesh.domain.tasks import tasks
from gitmesh.events import Event
from gitmesh.hook import tally, writes
from gitmesh.records import clock
from gitmesh.store import background, mark_keys, shortcuts

# Then Python answers a call, and records a sign of life if one is due.
_LONGEST = 2 * clock.MINUTE


def leave_shortcut(tx: Tx, event: Event, name: str, route: str) -> None:
    """Leave a shortcut after a tool call, if its caller has now been told everything."""
    form = reads.FORMATS.get(event.caller.client or "")
    turn = turns.running(tx, tally.owner(tx))
    briefed = tx.marks.get(mark_keys.briefed_up_to(tx.actor.execution))
    if not (form and event.payload and turn and briefed) or briefed["more"]:
        return
    # In this order: a ref that moves in between must void the shortcut, or prevent it.
    unchanged = shortcuts.while_unchanged(tx.repo, tx.store.watched_names())
    if tx.store.tips() != tx.session.tips:
        return
    checks = tx.config.checks_commands + [task.verify for task in tasks.mine(tx) if task.verify]
    lines = reads.lines(form, event.payload, taint.TAG, checks)
    lines += [*unchanged, shortcuts.counting(route, turn["run"])]
    until = min(tx.now + _LONGEST, background.next_sync(tx.store) or tx.now + _LONGEST)
    shortcuts.put(tx.repo, f"{event.caller.client}-{form.event}{name}", lines, until)
    if event.tool in form.writers and _is_only_claimant(tx, event):
        lines = [*reads.guard_lines(form, event.payload), *unchanged, "pass"]
        shortcuts.put(tx.repo, f"{event.caller.client}-{form.guard}{name}", lines, until)


def _is_only_claimant(tx: Tx, event: Event) -> bool:
    """Say whether an event wrote a file that no other execution claims.

    Until a record arrives, the guard then has nothing to say about it, whatever its setting.
    """
    names = [name for _, names in writes.located(tx, event) for name in names]
    owners = {claim.execution for name in names for claim in claims.on_file(tx, name)}
    return owners == {tx.actor.execution}
