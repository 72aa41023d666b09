"""Writing a task: whatever the export has changed since the last import, and nothing else."""

from __future__ import annotations

import json
import re

from gitmesh.domain import holds, tasks
from gitmesh.domain.bodies import TaskClosed, TaskReopened
from gitmesh.domain.tx import Tx
from gitmesh.importers.beads.meaning import FACTS, Task, derive, task_id
from gitmesh.importers.beads.notes import Notes
from gitmesh.importers.beads.past import BLANK, SCALARS, SETS, Past, reopen_id
from gitmesh.records import clock, ids
from gitmesh.records.envelope import Json

OLDER = "older than what was imported before, and left alone"
# Each importer's own home directory is stored as ~, which must not look like a change to the next.
_HOME = r"/(?:home|Users)/[\w.-]+|/root\b"


class TaskWriter:
    """`age` is the export's newest date less that of the earlier imports of the same rows."""

    def __init__(self, tx: Tx, notes: Notes, arriving: set[str], age: int) -> None:
        self._tx = tx
        self._notes = notes
        self._arriving = arriving
        self._age = age

    def write(self, task: Task, past: Past | None) -> None:
        wanted = task.fields | self._links(task)
        if past is None:
            self._create(task, wanted)
            self._close(task, Past([]))
        elif task.version < past.version:
            self._notes.add(OLDER, task.external_id)
        else:
            self._update(task, wanted, past)
            self._close(task, past)
        for comment, body in task.comments.items():
            self._tx.record("task.commented", task.id, body, id=comment)

    def drop(self, external_id: str, version: int, past: Past) -> None:
        """Follow a deletion. Beads also deletes finished work to save room, and that stays done."""
        task = task_id(external_id)
        if version < past.version or past.closes:
            return
        self._edit(task, {"dated": version}, past.edits[-1].id)
        self._end(task, {"status": "dropped", "holds": [], "dated": version}, past)
        self._notes.add("deleted in Beads since the last import, and dropped", external_id)

    def _links(self, task: Task) -> Json:
        parents = self._found(task, task.parents)
        if len(parents) > 1:
            self._notes.add("several parents; the first is kept", task.external_id)
        after = sorted(self._found(task, task.after))
        return {"after": after, "parent": parents[0] if parents else None}

    def _found(self, task: Task, targets: list[str]) -> list[str]:
        found = []
        for target in targets:
            other = task_id(target)
            if other == task.id:
                self._notes.add("links to itself, left out", task.external_id)
            elif other in self._arriving or self._tx.session.has(other):
                found.append(other)
            else:
                event = "dangling links, to what is missing or is not a task, left out"
                self._notes.add(event, task.external_id, target)
        return found

    def _create(self, task: Task, wanted: Json) -> None:
        body = _changes(BLANK, wanted) | {"external_id": task.external_id, "dated": task.created}
        self._tx.record("task.created", task.id, body, id=task.id)
        if task.version != task.created:
            self._edit(task.id, {"dated": task.version}, task.id)

    def _edit(self, task: str, body: Json, previous: str) -> None:
        """The id follows from the last import's, so a change that was undone can be made again."""
        said = re.sub(_HOME, "~", json.dumps(body, sort_keys=True))
        self._tx.record("task.updated", task, body, id=derive(ids.RECORD, previous, said))

    def _update(self, task: Task, wanted: Json, past: Past) -> None:
        changes = _changes(past.states[-1], wanted)
        if changes and task.version == past.version and self._is_behind(wanted, past):
            self._notes.add(OLDER, task.external_id)
            return
        if changes:
            self._weigh_local_edits(task, changes, past.states[-1])
        if changes or task.version > past.version:
            self._edit(task.id, changes | {"dated": task.version}, past.edits[-1].id)

    def _is_behind(self, wanted: Json, past: Past) -> bool:
        """Beads changes labels and links without dating the row, so other signs must decide."""
        if self._age:
            return self._age < 0
        history = zip(past.edits, past.states[1:], strict=True)
        peers = [state for edit, state in history if edit.body["dated"] == past.version]
        return past.in_order and any(not _changes(state, wanted) for state in peers)

    def _weigh_local_edits(self, task: Task, changes: Json, base: Json) -> None:
        row = tasks.get(self._tx, task.id)
        assert row is not None
        for field in SCALARS:
            if field not in changes or row[field] in (base[field], changes[field]):
                continue
            if field == "description" and _same(_words(base[field]), _words(changes[field])):
                del changes[field]  # a new assignee is no reason to lose someone's rewrite
            else:
                event = f"{field} changed here and in Beads; Beads' is taken"
                self._notes.add(event, task.external_id)

    def _close(self, task: Task, past: Past) -> None:
        if not task.closed:
            self._reopen(task.id, past)
            return
        if same := [close for close in past.closes if _is_same_close(close.body, task)]:
            row = tasks.get(self._tx, task.id)
            reopened_here = row and same[-1].id not in json.loads(row["closes"])
            if reopened_here or any(_same(c.body.get("result", ""), task.result) for c in same):
                return
        self._reopen(task.id, past)
        body: TaskClosed = {"status": "done", "holds": [], "dated": task.closed_at or task.version}
        if task.result:
            body["result"] = task.result
        self._end(task.id, body, past)
        if body["holds"]:
            self._notes.add("closed in Beads while someone held it here", task.external_id)

    def _end(self, task: str, body: TaskClosed, past: Past) -> None:
        body["holds"] = holds.unended(self._tx, task)
        close = derive(ids.RECORD, task, body["status"], str(body["dated"]))
        while close in past.undone or any(close == earlier.id for earlier in past.closes):
            close = derive(ids.RECORD, close)
        self._tx.record("task.closed", task, body, id=close)

    def _reopen(self, task: str, past: Past) -> None:
        """Undo the imports' closes. One that was made in the mesh stands, and so does a hold."""
        if closes := sorted(close.id for close in past.closes):
            body: TaskReopened = {"closes": closes, "holds": []}
            self._tx.record("task.reopened", task, body, id=reopen_id(closes))


def _changes(base: Json, wanted: Json) -> Json:
    changes = {field: wanted[field] for field in SCALARS if not _same(base[field], wanted[field])}
    for field, removal in SETS.items():
        old, new = set(base[field]), set(wanted[field])
        changes |= {k: sorted(v) for k, v in ((field, new - old), (removal, old - new)) if v}
    return changes


def _same(old: object, new: object) -> bool:
    if old == new or not (isinstance(old, str) and isinstance(new, str)):
        return old == new
    return re.sub(_HOME, "~", old) == re.sub(_HOME, "~", new)


def _is_same_close(body: Json, task: Task) -> bool:
    """To the second, because a change of database can round Beads' times."""
    apart = abs(body["dated"] - task.closed_at) if task.closed_at else 0
    return body["status"] == "done" and apart < clock.SECOND


def _words(description: str) -> str:
    return description.partition(FACTS)[0].rstrip()
