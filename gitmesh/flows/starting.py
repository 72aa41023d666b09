"""Starting a task. With sync, a start is settled only once the remote has it."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from gitmesh.domain.claims import routing
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.tasks import comments, hold_ops, needs, task_json, tasks
from gitmesh.errors import Invalid
from gitmesh.flows import sync
from gitmesh.gate import Gate
from gitmesh.views import capsule

if TYPE_CHECKING:
    from gitmesh.json_types.handoffs import StartedTask


def start(
    gate: Gate,
    typed: str | None,
    *,
    takeover: bool,
    apply: bool,
    to: str | None,
    label: str | None,
    key: str | None,
) -> StartedTask:
    """Start a task. With none named, try the next ready one until a start stands."""
    if apply and (not takeover or to is not None):
        raise Invalid("--apply goes with --takeover, and not with --to", "give those two")
    if typed is not None and label is not None:
        raise Invalid("a label chooses among the ready tasks", "give a task or a label, not both")
    next_task = partial(routing.next_task, label=label, takeover=takeover)

    def begin(tx: Tx) -> StartedTask:
        task = hold_ops.start(tx, typed, takeover=takeover, to=to, key=key, next_task=next_task)
        changes = comments.get(tx, task.id, task.changes)
        started: StartedTask = {
            **task_json.describe(tx, task),
            "capsule": None,
            "changes": comments.describe(tx, changes) if changes else None,
            "epics": [task_json.describe(tx, epic) for epic in tasks.ancestors_of(tx, task)],
            "applied": [],
            "conflicted": [],
        }
        if apply:  # last, and within the write: if it refuses, the task has not moved
            from gitmesh.domain.handoffs import takeovers  # this imports pygit2

            started["applied"], started["conflicted"] = takeovers.bring_work(tx, task)
        return started

    while True:
        started = sync.write_task(gate, begin, implied=True)
        with gate.read() as tx:
            lost = hold_ops.lost_to_remote(tx, started["id"], started["hold"])
            if lost is None:
                task = tasks.find(tx, started["id"])
                started["capsule"] = capsule.of_owner(tx, task)
                if to is None:
                    needs.warn_of_problems(tx, task)
                return started
        if typed is not None or apply:
            raise lost
