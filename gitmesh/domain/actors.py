"""In whose name a record is written."""

from __future__ import annotations

from functools import cached_property

from gitmesh import text
from gitmesh.git.repo import Repo
from gitmesh.records import ids
from gitmesh.store.index import Row


class Actor:
    """An agent in one of its executions. `id` is "" for a conversation that has none yet."""

    is_person = False

    def __init__(self, id: str, name: str, execution: Row | None = None) -> None:
        self.id = id
        self.name = name
        self.execution: str | None = execution["id"] if execution else None
        self.conversation: str | None = execution["conversation"] if execution else None
        self.parent: str | None = execution["parent"] if execution else None
        self.tainted = False

    @property
    def party(self) -> str:
        """Two conversations of one agent are as separate as two agents."""
        return self.conversation or self.id


class Person(Actor):
    """Asking git who this is takes a process, so it waits until something needs to know."""

    is_person = True
    execution = conversation = parent = None
    tainted = False

    def __init__(self, repo: Repo) -> None:
        self._repo = repo

    @cached_property
    def identity(self) -> tuple[str, str]:
        name, email = self._repo.identity()
        return text.one_line(name), text.one_line(email)

    @cached_property
    def id(self) -> str:  # type: ignore[override]
        return ids.derive(ids.PERSON, self.identity[1].lower())

    @cached_property
    def name(self) -> str:  # type: ignore[override]
        return self.identity[0]
