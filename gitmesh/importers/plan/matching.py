"""Which task each item of an edited plan is: items get reworded, renumbered and moved."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable
from difflib import SequenceMatcher

from gitmesh.domain.tasks.tasks import Task
from gitmesh.importers.past import Edit
from gitmesh.importers.plan.outline import Item, comparable
from gitmesh.records import masking
from gitmesh.records.envelope import PURGED
from gitmesh.structs import Struct

_ALIKE = 0.7  # of difflib's ratio
_NEARBY = 20  # how many of the tasks that are left over an item is compared with


class EarlierTask(Struct):
    """A task that an import of the plan has made."""

    task: Task
    last: Edit  # what the plan last said of it

    @property
    def title(self) -> str:
        return comparable(self.last.fields.title)

    @property
    def name(self) -> str | None:
        name = self.last.fields.external_id
        return name and comparable(name)

    @property
    def parent(self) -> str | None:
        return self.last.fields.parent


class Matching:
    """Pairs items with earlier tasks, by the surest signs first. `titles` are as stored."""

    def __init__(self, titles: dict[Item, str], earlier: list[EarlierTask]) -> None:
        self._titles = {item: comparable(title) for item, title in titles.items()}
        self._known = {each.task.id: each for each in earlier}
        self._items = dict.fromkeys(titles)  # those that have no task yet, as an ordered set
        self.left_over = dict(self._known)
        self.found: dict[Item, EarlierTask] = {}
        self.guessed: set[Item] = set()  # matched by neither an id nor a title
        # A file may be written anew for the next piece of work, and use the same ids again.
        known_titles = {each.title for each in earlier}
        has_known_title = not known_titles.isdisjoint(self._titles.values())
        has_purged_title = any(PURGED in title for title in known_titles)
        self._is_written_anew = len(titles) > 1 and not (has_known_title or has_purged_title)
        if not (self._is_written_anew and all(each.task.is_closed for each in earlier)):
            self._match()

    def _match(self) -> None:
        self._pair(lambda item: item.id and comparable(item.id), lambda each: each.name)
        self._pair(self._titles_above_item, self._titles_above_task)
        self._pair(self._titles.get, lambda each: each.title)
        self._match_purged()
        for item in reversed(list(self._items)):  # parts before their parents
            self._match_by_parts(item)
        by_name = {each.name: each for each in self.left_over.values() if each.name}
        for item in list(self._items):
            same_number = by_name.get(comparable(item.number or ""))
            if same_number and self._may_be_reworded(item, same_number):
                self._take(item, same_number, guessed=True)
        self._match_siblings([item for item in self._titles if item.parent is None], None)

    def _take(self, item: Item, earlier: EarlierTask, *, guessed: bool = False) -> None:
        if self.left_over.pop(earlier.task.id, None):
            del self._items[item]
            self.found[item] = earlier
            if guessed:
                self.guessed.add(item)

    def _pair(
        self, of_item: Callable[[Item], Hashable], of_task: Callable[[EarlierTask], Hashable]
    ) -> None:
        """Pair those that have the same key. Where several have, they pair in order."""
        waiting: dict[Hashable, list[EarlierTask]] = {}
        for earlier in reversed(self.left_over.values()):
            waiting.setdefault(of_task(earlier), []).append(earlier)
        for item in list(self._items):
            key = of_item(item)
            if key and waiting.get(key):
                self._take(item, waiting[key].pop())

    def _match_purged(self) -> None:
        """Match the titles that a purge has masked, whose words the file still has."""
        purged = [each for each in self.left_over.values() if PURGED in each.title]
        for earlier in sorted(purged, key=lambda each: -len(each.title)):
            for item in self._items:
                if masking.may_have_been(earlier.title, self._titles[item]):
                    self._take(item, earlier)
                    break

    def _titles_above_item(self, item: Item) -> tuple[str, str | None]:
        return self._titles[item], self._titles[item.parent] if item.parent else None

    def _titles_above_task(self, earlier: EarlierTask) -> tuple[str, str | None]:
        parent = self._known.get(earlier.parent or "")
        return earlier.title, parent.title if parent else None

    def _match_by_parts(self, item: Item) -> None:
        """Match a parent that has a new title with the task that most of its parts were under."""
        parents = Counter(self.found[part].parent for part in item.parts if part in self.found)
        for parent, _ in parents.most_common():
            if parent in self.left_over:
                self._take(item, self.left_over[parent])
                return

    def _may_be_reworded(self, item: Item, earlier: EarlierTask) -> bool:
        """Say whether an item may be a task in other words. Begun work needs a similar title."""
        is_untouched = earlier.task.status == "open" and not item.is_ticked
        if is_untouched and not self._is_written_anew:
            return True
        return self._likeness(item, earlier) >= _ALIKE

    def _likeness(self, item: Item, earlier: EarlierTask) -> float:
        title = self._titles[item]
        if title.startswith(f"{earlier.title} ") or earlier.title.startswith(f"{title} "):
            return _ALIKE
        return SequenceMatcher(None, title, earlier.title).ratio()

    def _match_siblings(self, siblings: list[Item], parent: str | None) -> None:
        """Match reworded items among the parts of one parent, and so on down."""
        items = [item for item in siblings if item in self._items and not item.id]
        if items:
            gone = [each for each in self.left_over.values() if each.parent == parent]
            self._match_reworded(items, gone)
        for item in siblings:
            if item.parts and item in self.found:
                self._match_siblings(item.parts, self.found[item].task.id)

    def _match_reworded(self, items: list[Item], gone: list[EarlierTask]) -> None:
        for item in items:
            nearby = gone[:_NEARBY]
            best = max(nearby, key=lambda each: self._likeness(item, each), default=None)
            if best and self._likeness(item, best) >= _ALIKE:
                self._take(item, best, guessed=True)
                gone.remove(best)
        items = [item for item in items if item in self._items]
        if len(items) == len(gone) == 1 and self._may_be_reworded(items[0], gone[0]):
            self._take(items[0], gone[0], guessed=True)
