"""The sync sequence: on its own, around a write, and while waiting for mail."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from gitmesh import text
from gitmesh.domain import capability, tasks
from gitmesh.domain.tx import Tx
from gitmesh.errors import MeshError, Unreachable
from gitmesh.gate import Gate
from gitmesh.records import clock, ids
from gitmesh.records.envelope import Json
from gitmesh.store import background, layout

if TYPE_CHECKING:
    from gitmesh.store.remote import Remote

_POLL = 0.2  # seconds between looks at the local refs
_FETCH_GAPS = (1.0, 15.0)  # the first and the longest
_LAST_FETCH = 2.0  # this long before a wait ends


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
    background.maintain(gate.store)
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
    try:
        if failure:
            raise failure
        publish(gate, remote)
    except MeshError as error:
        error.details = result  # which is written, whatever kept it from the remote
        raise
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
    deadline = time.monotonic() + clock.duration(timeout) / clock.SECOND
    fetches = _fetch_times(deadline)
    next_fetch = next(fetches) if gate.store.remote and gate.store.writable else math.inf
    seen, failure = None, None
    while True:
        if (tips := gate.store.tips()) != seen:
            found = gate.run(lambda tx: _inbox(tx, limit))
            # An index that was behind may catch up although no ref moves again.
            seen = None if found.pop("behind") and gate.store.writable else tips
            if found["items"]:
                return found
        left = deadline - time.monotonic()
        if left <= 0:
            cause = f" ({failure.message})" if failure else ""
            raise Unreachable(
                f"no mail came in {text.word(timeout)}{cause}", "wait again, or carry on"
            )
        if time.monotonic() >= next_fetch:
            failure = _attempt(lambda: _fetch_until(gate, deadline))
            next_fetch = next(fetches, math.inf)
        else:
            time.sleep(min(_POLL, left))


def _inbox(tx: Tx, limit: int) -> Json:
    from gitmesh.domain import messages

    return messages.inbox(tx, limit=limit) | {"behind": tx.session.behind}


def _fetch_times(deadline: float) -> Iterator[float]:
    """At once, after gaps that double, and near the end, so that "no mail" is recent news."""
    gap, last = _FETCH_GAPS[0], deadline - _LAST_FETCH
    yield 0
    while (due := time.monotonic() + gap) < last:
        yield due
        gap = min(gap * 2, _FETCH_GAPS[1])
    if time.monotonic() < last:
        yield last


def _fetch_until(gate: Gate, deadline: float) -> None:
    """As in a hook: briefly, as local mail goes unseen meanwhile, and without a prompt."""
    from gitmesh.store.remote import Remote

    remote = Remote(gate.store, in_hook=True)
    left = deadline - time.monotonic()
    if cut_short := left < remote.link.seconds:
        remote.link.seconds, remote.link.deadline = round(left, 1), deadline
    remote.fetch(quietly=cut_short)
    gate.warnings += remote.notes
