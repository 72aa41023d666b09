"""Writing a decision or a memory. A decision is never edited, so new words supersede the old."""

from __future__ import annotations

from gitmesh.domain.tx import Tx
from gitmesh.importers.beads.meaning import Decision, derive
from gitmesh.importers.beads.notes import Notes
from gitmesh.importers.beads.tasks import OLDER
from gitmesh.records import ids
from gitmesh.store.index import Row

_IMPORTED = "SELECT * FROM decisions WHERE external_id IS NOT NULL ORDER BY clock, id"


class DecisionWriter:
    """`age` is as for tasks. It is all that dates a memory."""

    def __init__(self, tx: Tx, notes: Notes, age: int) -> None:
        self._tx = tx
        self._notes = notes
        self._age = age
        self._earlier: dict[str, list[Row]] = {}
        for row in tx.db.all(_IMPORTED):
            self._earlier.setdefault(row["external_id"], []).append(row)

    def write(self, decision: Decision) -> None:
        earlier = self._earlier.get(decision.body["external_id"], [])
        current = self._unspent(decision, earlier)
        is_new = not self._tx.session.has(current)
        active = [row["id"] for row in earlier if row["status"] == "active"]
        others = [each for each in active if each != current]
        if (is_new or others) and self._is_behind(decision, current, earlier):
            self._notes.add(OLDER, decision.body["external_id"])
            return
        if is_new:
            body = decision.body.copy()
            if earlier:
                body["supersedes"] = others.pop() if others else earlier[-1]["id"]
            self._tx.record("decision.added", current, body, id=current)
        # Two clones that began from different exports each have a version of their own.
        for other in others:
            self._retire(other, f"Replaced in Beads by {current}")
        if decision.retired_why and (is_new or current in active):
            self._retire(current, decision.retired_why)

    def drop(self, external_id: str, version: int) -> None:
        for row in self._earlier.get(external_id, []):
            if row["status"] == "active" and row["at"] <= version:
                self._retire(row["id"], "Deleted in Beads")
                self._notes.add("deleted in Beads since the last import, and retired", external_id)

    def _unspent(self, decision: Decision, earlier: list[Row]) -> str:
        """Words that an import has replaced or retired need a new id, if Beads returns to them."""
        spent = {row["supersedes"] for row in earlier}
        for row in earlier:
            if not decision.retired_why and self._tx.session.has(_retirement(row["id"])):
                spent.add(row["id"])
        current = decision.id
        while current in spent:
            current = derive(ids.DECISION, current)
        return current

    def _is_behind(self, decision: Decision, current: str, earlier: list[Row]) -> bool:
        if not earlier:
            return False
        newest = max(row["at"] for row in earlier)
        lead = 0 if decision.version is None else decision.version - newest
        if current == decision.id:
            return (lead or self._age) < 0
        # These words were imported once and undone. Only an export that is newer brings them back.
        return min(lead, self._age) < 0 or lead == self._age == 0

    def _retire(self, decision: str, why: str) -> None:
        self._tx.record("decision.retired", decision, {"why": why}, id=_retirement(decision))


def _retirement(decision: str) -> str:
    return derive(ids.RECORD, decision, "retired")
