"""Which tasks an item's `after` names."""

from __future__ import annotations

from gitmesh import text
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.tasks import tasks
from gitmesh.errors import Ambiguous, NotFound
from gitmesh.importers.plan import keys
from gitmesh.importers.plan.outline import Item, Value, comparable, error_at
from gitmesh.records import ids

_MOST_COMMAS = 8  # in a title that is one of several in an `after`


class References:
    """Finds the task that an `after` means: by id or title in the plan, or else in the mesh."""

    def __init__(self, tx: Tx, task_ids: dict[Item, str]) -> None:
        self._tx = tx
        self._task_ids = task_ids
        self._by_id: dict[str, list[Item]] = {}
        self._by_title: dict[str, list[Item]] = {}
        for item in task_ids:
            self._by_title.setdefault(comparable(item.title), []).append(item)
            for name in {item.id, item.number}:
                if name:
                    self._by_id.setdefault(comparable(name), []).append(item)

    def resolve(self, item: Item, after: Value) -> list[str]:
        """Return the ids of the tasks in a list. A comma may also be part of a title."""
        if whole := self._find(item, after.words, after.line):
            return [whole]
        pieces = [piece for piece in keys.without_brackets(after.words).split(",") if piece.strip()]
        found = []
        while pieces:
            task, length = self._first_of(item, pieces, after.line)
            found.append(task)
            pieces = pieces[length:]
        return found

    def _first_of(self, item: Item, pieces: list[str], line: int) -> tuple[str, int]:
        """Return the task that the first pieces name, and how many of them it takes."""
        for length in range(1, min(len(pieces), _MOST_COMMAS + 1) + 1):
            if task := self._find(item, ",".join(pieces[:length]), line):
                return task, length
        cause = f"`after` names {_quoted(pieces[0])}, which is no task here or in the mesh"
        raise error_at(line, cause, "give an item's id or title, or a task's; commas separate them")

    def _find(self, item: Item, typed: str, line: int) -> str | None:
        typed = keys.without_quotes(typed)
        name = comparable(typed)
        found = self._by_id.get(name.removesuffix(".")) or self._by_title.get(name)
        if not found:
            return self._in_mesh(typed, line)
        others = [each for each in found if each is not item] or found
        near = [each for each in others if each.parent is item.parent] or others
        if len(near) > 1:
            cause = f"{_quoted(typed)} could be line {near[0].line} or line {near[1].line}"
            raise error_at(line, cause, "give the one that is meant an `id`, and name that")
        return self._task_ids[near[0]]

    def _in_mesh(self, typed: str, line: int) -> str | None:
        try:
            if typed.lower().startswith(f"{ids.TASK}-"):
                return tasks.find(self._tx, typed).id
            task = tasks.imported_as(self._tx, typed) or tasks.titled(self._tx, typed)
        except Ambiguous as error:
            raise error_at(line, error.message, error.hint) from None
        except NotFound:
            return None
        return task.id if task else None


def _quoted(words: str) -> str:
    return text.quote(words, 80, prompt=False)
