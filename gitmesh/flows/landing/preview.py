"""The order in which the tasks in review would land. Nothing is fetched, checked out or run."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gitmesh.domain.core.tx import Tx
from gitmesh.errors import MeshError
from gitmesh.flows.landing import destinations, ordering, selection
from gitmesh.flows.landing.entries import undecided
from gitmesh.flows.landing.workbench import TrialMerges

if TYPE_CHECKING:
    from gitmesh.json_types.board import LandingOrder

_MOST = 30  # tasks. Each takes a few merges, and so does each pair that shares a file


def order(tx: Tx) -> LandingOrder:
    """Order all tasks in review, as `mesh land --all` would if it fetched nothing new."""
    chosen = selection.choose(tx, [], everything=True)
    found: LandingOrder = {
        "items": [],
        "total": len(chosen),
        "target": None,
        "fault": None,
        "approved": [],
    }
    if len(chosen) > _MOST:
        found["fault"] = (
            f"over {_MOST} tasks are in review; `mesh land --all --dry-run` orders them"
        )
    if found["fault"] or not chosen:
        return found
    try:
        destination = destinations.find(tx)
        entries = selection.entries_without_fetching(tx, chosen, destination)
        decided = [entry for entry in entries if entry.outcome]
        queued = ordering.order(TrialMerges(tx.repo), destination.tip, undecided(entries))
    except MeshError as error:
        found["fault"] = f"{error.message}; {error.hint}"
        return found
    for entry in queued:
        entry.outcome = "planned"
    found["items"] = [entry.describe() for entry in queued + decided]
    found["target"] = destination.name
    found["approved"] = [task.id for task in selection.choose(tx, [], everything=False)]
    return found
