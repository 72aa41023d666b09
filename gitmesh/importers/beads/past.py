"""What earlier imports said of a task: the base against which a new export is compared.

Only an import writes `dated`, so its records can be told from the changes made in the mesh.
"""

from __future__ import annotations

from gitmesh.domain.task_state import TASK
from gitmesh.domain.tx import Tx
from gitmesh.importers.beads.meaning import derive
from gitmesh.records import ids
from gitmesh.records.envelope import Json, Record

SCALARS = ("title", "description", "priority", "parent", "blocked")
SETS = {"labels": "unlabels", "after": "not_after"}  # each with the field that removes from it
BLANK: Json = dict.fromkeys(SCALARS) | {"description": "", "labels": [], "after": []}


class Past:
    def __init__(self, records: list[Record]) -> None:
        dated = [record for record in records if "dated" in record.body]
        self.edits = [record for record in dated if record.kind == "task.created"]
        self.edits += [record for record in dated if record.kind == "task.updated"]
        self.states = [BLANK]
        for record in self.edits:
            self.states.append(_applied(self.states[-1], record.body))
        # The creation's date is `created_at`, which a wrong clock can put after `updated_at`.
        versions = [record.body["dated"] for record in self.edits[1:] or self.edits]
        self.version: int = max(versions, default=0)
        self.in_order = not versions or versions[-1] == self.version
        self.undone = {
            close
            for record in records
            if record.kind == "task.reopened" and record.id == reopen_id(record.body["closes"])
            for close in record.body["closes"]
        }
        self.closes = [r for r in dated if r.kind == "task.closed" and r.id not in self.undone]

    @classmethod
    def of(cls, tx: Tx, task: str) -> Past | None:
        past = cls(tx.session.history(task, TASK)) if tx.session.has(task) else None
        return past if past and past.edits else None


def reopen_id(closes: list[str]) -> str:
    return derive(ids.RECORD, "reopen", *closes)


def _applied(state: Json, body: Json) -> Json:
    state = state | {field: body[field] for field in SCALARS if field in body}
    for field, removal in SETS.items():
        state[field] = sorted({*state[field]} - {*body.get(removal, ())} | {*body.get(field, ())})
    return state
