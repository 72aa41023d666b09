"""Write a plan: whatever its file has changed since the last import, and nothing else."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gitmesh.domain.core import kinds
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.reviews import close_ops
from gitmesh.domain.tasks import (
    author_ops,
    dependencies,
    epics,
    listing,
    task_fold,
    task_ops,
    tasks,
)
from gitmesh.domain.tasks.tasks import Task
from gitmesh.errors import Conflict, Invalid, Refused
from gitmesh.importers import fields, past
from gitmesh.importers.fields import Fields
from gitmesh.importers.items import Tracker
from gitmesh.importers.notes import Notes
from gitmesh.importers.plan import naming
from gitmesh.importers.plan.matching import EarlierTask, Matching
from gitmesh.importers.plan.outline import Item, comparable, error_at, walk
from gitmesh.importers.plan.translation import Translation
from gitmesh.records import ids

if TYPE_CHECKING:
    from gitmesh.domain.core.bodies import TaskClosed, TaskUpdated
    from gitmesh.json_types.clone import ImportedPlan, PlanItem

_PLAN = Tracker(key="plan", name="the plan")


class PlanWriter:
    """One import of one plan. Its words are the caller's own."""

    def __init__(self, tx: Tx, path: str, roots: list[Item], notes: Notes) -> None:
        self._tx = tx
        self._notes = notes
        self._name = naming.name_of(tx, path)
        self._items = list(walk(roots))
        self._translation = Translation(tx, self._name, roots, notes)
        self._titles = self._translation.titles
        self._matching = Matching(self._titles, self._read_earlier())
        self._ids = self._task_ids()
        self._changed: set[Item] = set()
        self._with_new_verify: set[Item] = set()

    def write(self, in_order: bool | None) -> ImportedPlan:
        """With `in_order` None, the plan keeps the order that it was last imported with."""
        if in_order is None:
            in_order = any(each.last.fields.in_order for each in self._matching.found.values())
        wanted = self._translation.wanted_fields(self._ids, in_order=in_order)
        cycles_before = dependencies.ignored_keys(self._tx.db)
        with self._tx.batch():
            for item in self._items:
                try:
                    self._write_item(item, wanted[item])
                except Invalid as error:
                    raise error_at(item.line, error.message, error.hint) from None
            self._note_removed_items()
        self._refuse_cycle(cycles_before)
        for earlier in self._matching.found.values():
            task_ops.require_safeguards_kept(self._tx, earlier.task)
        self._close_newly_ticked()
        if self._tx.actor.is_person:
            self._accept_words(wanted)
        epics.follow_parts(self._tx)
        return self._report(in_order)

    # Which task each item is.

    def _read_earlier(self) -> list[EarlierTask]:
        found = listing.of_plan(self._tx, self._name)
        if not found:
            titles = [title for item, title in self._titles.items() if not item.parts]
            if former := naming.former_name(self._tx, titles):
                self._notes.add("taken for a plan that has moved from", former)
                found = listing.of_plan(self._tx, former)
        earlier = []
        for task in found:
            history = self._tx.session.history(task.id, task_fold.CONCEPT)
            if edits := past.edits([record for record in history if "plan" in record.body]):
                earlier.append(EarlierTask(task=task, last=edits[-1]))
        return earlier

    def _task_ids(self) -> dict[Item, str]:
        """Give a new item the id that another clone's import of the same file would."""
        found: dict[Item, str] = {}
        repeats: dict[str, str] = {}  # the last id that was given for each first choice
        for item in self._items:
            if earlier := self._matching.found.get(item):
                found[item] = earlier.task.id
                continue
            first = _PLAN.derive(ids.TASK, self._name, comparable(item.id or item.title))
            task = _PLAN.derive(ids.TASK, repeats[first]) if first in repeats else first
            while self._tx.session.has(task):
                task = _PLAN.derive(ids.TASK, task)
            found[item] = repeats[first] = task
        return found

    # Records.

    def _write_item(self, item: Item, wanted: Fields) -> None:
        task = self._ids[item]
        earlier = self._matching.found.get(item)
        if earlier is None:
            self._tx.record(kinds.TASK_CREATED.of(task, fields.creation(wanted)), id=task)
            if item.is_ticked:
                self._close_new(task)
            self._changed.add(item)
            if wanted.verify:
                self._with_new_verify.add(item)
            return
        if item in self._matching.guessed:
            if earlier.task.is_closed and not item.is_ticked:
                event = "taken for a finished task in other words; if it is new, give it an `id`"
                self._notes.add(event, item.line, task)
                return
            self._notes.add("taken for an earlier task in other words", item.line, task)
        conflicts = fields.conflicts(earlier.task, earlier.last.fields, wanted)
        changes = fields.without(fields.changes(earlier.last.fields, wanted), conflicts)
        for field in conflicts:
            event = f"{field} changed in the mesh and in the plan; the mesh's is kept"
            self._notes.add(event, item.line, task)
        if changes:
            self._update(earlier, changes)
            self._changed.add(item)
        if "title" in changes and earlier.task.is_closed and not item.is_ticked:
            event = "has a new title, but stays finished; if it is new work, give it a new `id`"
            self._notes.add(event, item.line, task)
        if changes.get("verify"):
            self._with_new_verify.add(item)
        elif "verify" in changes:
            self._notes.add("verify command removed", item.line, task)

    def _update(self, earlier: EarlierTask, changes: TaskUpdated) -> None:
        changes["plan"] = self._name  # which tells it from a change made in the mesh
        record_id = past.update_id(_PLAN, changes, earlier.last.id)
        self._tx.record(kinds.TASK_UPDATED.of(earlier.task.id, changes), id=record_id)

    def _close_new(self, task: str) -> None:
        body: TaskClosed = {"status": "done", "holds": []}
        record_id = _PLAN.derive(ids.RECORD, task, "ticked")
        self._tx.record(kinds.TASK_CLOSED.of(task, body), id=record_id)

    def _note_removed_items(self) -> None:
        """A task whose item is gone stays as it is, but gives up an id that another now has."""
        names = {comparable(item.name) for item in self._items if item.name}
        for earlier in self._matching.left_over.values():
            task = earlier.task
            if not task.is_closed:
                event = (
                    "no longer in the plan, and left open; `mesh task close ID --drop` drops one"
                )
                self._notes.add(event, task.id)
            if earlier.name in names:
                self._update(earlier, {"external_id": None})

    def _refuse_cycle(self, before: set[tuple[str, str]]) -> None:
        link = dependencies.newly_ignored(self._tx.db, before)
        if link is None:
            return
        item_of = {task: item for item, task in self._ids.items()}
        cycle = [link.task, *dependencies.cycle_of(self._tx.db, link)]
        steps = [f"line {item_of[task].line}" if task in item_of else task for task in cycle]
        members = [item_of[task] for task in cycle if task in item_of] or self._items
        lines = [typed.line for item in members for typed in item.after] or [members[0].line]
        raise error_at(
            lines[0],
            f"that would make a cycle: {' waits for '.join(steps)}",
            "remove an `after`; a parent waits for its parts, and they for whatever it does",
        )

    def _close_newly_ticked(self) -> None:
        """Close the earlier tasks that are ticked now, parts first."""
        for item in reversed(self._items):
            task = self._task(item) if item.is_ticked and item in self._matching.found else None
            if task is None or task.is_closed:
                continue
            if task.reopened:
                event = "ticked, but reopened in the mesh, and so left open"
                self._notes.add(event, item.line, task.id)
            elif self._close_ticked(item, task):
                self._changed.add(item)

    def _close_ticked(self, item: Item, task: Task) -> bool:
        """Close a task by the rules of `mesh task close`, so that a tick skips no check."""
        try:
            close_ops.close(self._tx, task.id, result=None, share=False, drop=False)
        except (Conflict, Refused):
            event = "ticked, but left open; `mesh task close ID` says why"
            self._notes.add(event, item.line, task.id)
            return False
        return True

    def _accept_words(self, wanted: dict[Item, Fields]) -> None:
        """Take as the person's own the words of their file that someone else had imported."""
        with self._tx.batch():
            for item in self._matching.found:
                said = wanted[item]
                task = self._task(item)
                if task.is_closed:
                    continue
                texts = {
                    "title": said.title,
                    "description": said.description,
                    "verify": said.verify,
                }
                if "verify" in author_ops.accept_texts(self._tx, task, texts):
                    self._with_new_verify.add(item)

    # The report.

    def _task(self, item: Item) -> Task:
        task = tasks.get(self._tx, self._ids[item])
        assert task is not None
        return task

    def _report(self, in_order: bool) -> ImportedPlan:
        items = [self._describe(item) for item in self._items]
        return {
            "plan": self._name,
            "imported": len(self._changed),
            "unchanged": len(items) - len(self._changed),
            "skipped": 0,
            "notes": self._notes.lines(),
            "is_ordered": in_order or any(item.after for item in self._items),
            "needs_acceptance": bool(self._changed) and not self._tx.actor.is_person,
            "items": items,
        }

    def _describe(self, item: Item) -> PlanItem:
        task = self._task(item)
        if task.is_closed and task.has_unfinished_parts:
            self._notes.add(f"{task.status}, but has unfinished parts", item.line, task.id)
        described: PlanItem = {
            "id": task.id,
            "line": item.line,
            "depth": len(list(item.lineage())) - 1,
            "title": self._titles[item],
            "status": task.status,
            "change": "unchanged",
            "depends_on": tasks.dependency_ids(self._tx, task.id),
            "new_verify": task.verify if item in self._with_new_verify else None,
        }
        if item in self._changed:
            described["change"] = "updated" if item in self._matching.found else "added"
        return described
