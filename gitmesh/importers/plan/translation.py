"""Translate a plan's items into the fields that their tasks should have."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gitmesh.domain.core import places
from gitmesh.domain.core.tx import Tx
from gitmesh.errors import Invalid
from gitmesh.importers import fields
from gitmesh.importers.fields import Fields
from gitmesh.importers.fitting import ELLIPSIS, Fitter
from gitmesh.importers.notes import Notes
from gitmesh.importers.plan import ordering
from gitmesh.importers.plan.outline import Item, error_at, walk
from gitmesh.importers.plan.references import References
from gitmesh.records import limits

if TYPE_CHECKING:
    from gitmesh.domain.core.bodies import Place


class Translation:
    """The `titles` are ready at once. The other fields need each item's task, found by those."""

    def __init__(self, tx: Tx, plan: str, roots: list[Item], notes: Notes) -> None:
        self._tx = tx
        self._plan = plan
        self._roots = roots
        self._notes = notes
        self.titles = {item: self._fitter(item).line(item.title, "title") for item in walk(roots)}

    def wanted_fields(self, task_ids: dict[Item, str], *, in_order: bool) -> dict[Item, Fields]:
        by_place = ordering.in_order(self._roots) if in_order else {}
        references = References(self._tx, task_ids)
        wanted = {}
        for item in walk(self._roots):
            after = {task_ids[other] for other in item.needs + by_place.get(item, [])}
            for typed in item.after:
                after.update(references.resolve(item, typed))
            parent = task_ids[item.parent] if item.parent else None
            wanted[item] = self._fields(item, parent, after, in_order)
        return wanted

    def _fitter(self, item: Item) -> Fitter:
        return Fitter(self._notes, item.line, self._tx.home)

    def _fields(self, item: Item, parent: str | None, after: set[str], in_order: bool) -> Fields:
        fit = self._fitter(item)
        description = item.description
        if self.titles[item].endswith(ELLIPSIS):
            description = f"{item.title}\n\n{description}"
        for field, words in (("description", description), ("verify command", item.verify or "")):
            if len(words.encode()) > limits.TEXT:
                cause = f"this task's {field} is over the limit of 64 KiB"
                raise error_at(item.line, cause, "shorten it, or point to a file")
        priorities = [each.priority for each in item.lineage() if each.priority is not None]
        return Fields(
            title=self.titles[item],
            description=fit.text(description, "description"),
            priority=priorities[0] if priorities else fields.DEFAULT_PRIORITY,
            parent=parent,
            blocked=None,
            labels={fit.line(label, "label") for each in item.lineage() for label in each.labels},
            after=after,
            external_id=item.name and fit.line(item.name, "id"),
            verify=item.verify and fit.text(item.verify, "verify command"),
            for_people=item.for_people,
            places=tuple(self._places(item)),
            plan=self._plan,
            in_order=in_order,
        )

    def _places(self, item: Item) -> list[Place]:
        found = []
        for path in item.paths:
            try:
                found += places.typed_in(self._tx, [path.words], start=self._tx.repo.root)
            except Invalid as error:
                raise error_at(path.line, error.message, "give paths from the root") from None
        return found
