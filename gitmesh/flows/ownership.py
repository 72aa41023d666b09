"""Starts and handoffs. Synced, they are settled only once the remote has them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress

from gitmesh.domain import holds, tasks
from gitmesh.domain.tx import Tx
from gitmesh.errors import Conflict, Unreachable
from gitmesh.flows import sync
from gitmesh.gate import Gate
from gitmesh.records.envelope import Json


def start(
    gate: Gate,
    task: str | None = None,
    *,
    takeover: bool = False,
    to: str | None = None,
    key: str | None = None,
) -> Json:
    """Start a task, or with none the next that is ready. A person may start it `to` an agent."""
    while True:
        started = sync.write(
            gate, lambda tx: holds.start(tx, task, takeover=takeover, to=to, key=key), implied=True
        )
        with gate.read() as tx:
            lost = holds.lost_to_remote(tx, started["id"], started["hold"])
            if lost is None:
                return started | {"capsule": _capsule(tx, started["id"])}
        if task is not None:
            raise lost


def _capsule(tx: Tx, task: str) -> Json | None:
    row = tasks.find(tx, task)
    hold = tasks.hold_of(tx, row)
    if not (hold and (hold["took_from"] or hold["handoff"])):
        return None
    from gitmesh.domain import capsule

    return capsule.of_hold(tx, row)


def offer(
    gate: Gate,
    task: str | None = None,
    *,
    to: str,
    from_agent: str | None = None,
    comment: str | None = None,
    remaining: Sequence[str] = (),
    with_changes: bool = False,
    key: str | None = None,
) -> Json:
    """Offer a task, or whatever `from_agent` was doing, to an agent."""
    from gitmesh.domain import handoff_offers

    notes = handoff_offers.Notes(comment, remaining, with_changes)
    return _step(gate, lambda tx: handoff_offers.create(tx, task, to, from_agent, notes, key))


def check(gate: Gate, handoff: str) -> Json:
    """As the destination, run the seven checks. As anyone else, see how they last went."""
    from gitmesh.domain import handoff_steps

    _fetch_snapshot(gate, handoff)
    return _step(gate, lambda tx: handoff_steps.check(tx, handoff))


def accept(gate: Gate, handoff: str, *, apply: bool = False) -> Json:
    """Take the task, its claims and mail, if every check passes. `apply` brings the snapshot."""
    from gitmesh.domain import handoff_steps, handoffs

    _fetch_snapshot(gate, handoff)
    if apply and gate.store.remote:
        with gate.read() as tx:
            lacking = handoff_steps.wanted_objects(tx, handoff)
        if lacking:
            sync.connect(gate).link.fetch_objects(lacking)
    answer = _step(gate, lambda tx: handoff_steps.accept(tx, handoff, apply=apply))
    with gate.read() as tx:
        answer["state"] = handoffs.state(tx, handoffs.find(tx, handoff))
    if answer["state"] != "accepted":
        failing = [f"{c['name']}: {c['reason']}" for c in answer["checks"] if c["ok"] is False]
        why = "; ".join(failing) or "its task went to another"
        hint = f"`mesh handoff check {answer['id']}` runs the checks again"
        if not failing:
            hint = f"`mesh show {answer['task']}` says who has it"
        raise Conflict(f"handoff {answer['id']} is {answer['state']}: {why}", hint, answer)
    return answer


def decline(gate: Gate, handoff: str, *, why: str) -> Json:
    """Turn an offer down. The task stays where it was."""
    from gitmesh.domain import handoff_steps

    return _step(gate, lambda tx: handoff_steps.decline(tx, handoff, why=why))


def cancel(gate: Gate, handoff: str) -> Json:
    """Withdraw an offer."""
    from gitmesh.domain import handoff_steps

    return _step(gate, lambda tx: handoff_steps.cancel(tx, handoff))


def _step(gate: Gate, operation: Callable[[Tx], Json]) -> Json:
    result = sync.write(gate, operation, implied=True)
    sync.snapshot_updates(gate)  # which removes the ref of a handoff that has ended
    return result


def _fetch_snapshot(gate: Gate, handoff: str) -> None:
    """If it cannot be fetched, the `revision` check fails and says so."""
    from gitmesh.domain import handoff_steps

    if gate.store.remote:
        with suppress(Unreachable):
            if gate.sync or gate.store.config["sync.auto"]:
                sync.connect(gate).fetch()
            with gate.read() as tx:
                ref = handoff_steps.wanted_snapshot(tx, handoff)
            if ref:
                sync.connect(gate).fetch_snapshot(ref)
