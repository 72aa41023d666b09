"""The sync sequence: on its own, around a write, and while waiting for mail."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from gitmesh import text
from gitmesh.domain import capability, tasks
from gitmesh.domain.tx import Tx
from gitmesh.errors import Unreachable
from gitmesh.gate import Gate
from gitmesh.records import clock, ids
from gitmesh.records.envelope import Json
from gitmesh.store import layout

if TYPE_CHECKING:
    from gitmesh.store.remote import Remote

_POLL = 0.2  # seconds between looks at the local refs
_FETCH_GAPS = (1.0, 30.0)  # the first and the longest


def connect(gate: Gate) -> Remote:
    from gitmesh.store.remote import Remote

    return Remote(gate.store, in_hook=gate.in_hook, prompt=gate.prompt)


def snapshot_updates(gate: Gate) -> dict[str, str]:
    with gate.read() as tx:
        if not tx.db.one("SELECT 1 FROM handoffs WHERE snapshot IS NOT NULL"):
            return {}
        from gitmesh.domain import handoffs

        return handoffs.snapshot_updates(tx)


def publish(gate: Gate, remote: Remote) -> None:
    snapshots = snapshot_updates(gate)
    try:
        remote.publish(snapshots)
    finally:
        gate.warnings += remote.notes
    for ref, commit in snapshots.items():
        gate.store.marks.set(f"published {ref}", commit)


def sync(gate: Gate, *, dry_run: bool = False, adopt: bool = False) -> Json:
    """Fetch and publish. A dry run lists what would leave; `adopt` joins another workspace."""
    from gitmesh.store.remote import maintain

    if adopt:
        capability.require_person(gate.caller)
    if dry_run:
        return gate.run(_leaving) | {
            "snapshots": [r for r, oid in snapshot_updates(gate).items() if oid]
        }
    with gate.read():
        remote = connect(gate)
    remote.fetch(adopt=adopt)
    gate.run(lambda tx: {})  # what has landed goes out too, and a lost task is told
    publish(gate, remote)
    gate.store.wrote = False  # nothing is left for a background sync
    maintain(gate.store)
    return gate.run(
        lambda tx: {"remote": remote.name, "received": remote.received, "sent": remote.sent}
    )


def _leaving(tx: Tx) -> Json:
    from gitmesh.views import history

    unpublished = "SELECT n FROM commits WHERE NOT published AND ref != :outbox"
    rows = f"records WHERE commit_n IN ({unpublished}) AND {history.visible(tx)}"
    found = tx.listing(rows, {"outbox": layout.OUTBOX}, "clock", 0, history.describe)
    return {"remote": tx.store.remote, **found}


def write(gate: Gate, operation: Callable[[Tx], Json], *, implied: bool = False) -> Json:
    """A write, between a fetch and a publish if that was asked for, or `implied` by `sync.auto`."""
    store = gate.store
    if not (gate.sync or (implied and store.config["sync.auto"] and store.remote)):
        return gate.run(operation, write=True)
    with gate.read():
        remote = connect(gate)
    failure = _attempt(remote.fetch)
    result = gate.run(operation, write=True)
    if failure := failure or _attempt(lambda: publish(gate, remote)):
        raise Unreachable(failure.message, failure.hint, result)
    store.wrote = False
    if "provisional" in result and result["id"][0] == ids.TASK:
        with gate.read() as tx:
            return result | {"provisional": tasks.described(tx, result["id"])["provisional"]}
    return result


def _attempt(step: Callable[[], None]) -> Unreachable | None:
    try:
        step()
    except Unreachable as failure:
        return failure
    return None


def wait(gate: Gate, *, timeout: str = "60s", limit: int = 50) -> Json:
    """Wait until the inbox holds something, fetching less and less often if there is a remote."""
    from gitmesh.domain import messages

    deadline = time.monotonic() + clock.duration(timeout) / clock.SECOND
    gap, next_fetch, seen = _FETCH_GAPS[0], time.monotonic(), None
    failure = None
    while True:
        if (tips := gate.store.tips()) != seen:
            seen = tips
            found = gate.run(lambda tx: messages.inbox(tx, limit=limit))
            if found["items"]:
                return found
        left = deadline - time.monotonic()
        if left <= 0:
            cause = f" ({failure.message})" if failure else ""
            raise Unreachable(
                f"no mail came in {text.word(timeout)}{cause}", "wait again, or carry on"
            )
        if gate.store.remote and gate.store.writable and time.monotonic() >= next_fetch:
            failure = _attempt(lambda: _fetch_until(gate, deadline))
            next_fetch, gap = time.monotonic() + gap, min(gap * 2, _FETCH_GAPS[1])
        else:
            time.sleep(min(_POLL, left))


def _fetch_until(gate: Gate, deadline: float) -> None:
    remote = connect(gate)
    remote.link.deadline = min(remote.link.deadline, deadline)
    remote.fetch()
