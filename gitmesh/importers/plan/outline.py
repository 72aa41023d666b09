"""A plan as its file gives it: a tree of items."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from gitmesh.errors import Invalid
from gitmesh.structs import Struct


class Value(Struct):
    """What a key says, and the line on which it does."""

    words: str
    line: int


class Item:
    """A checkbox, or a heading. `line` counts from 1."""

    def __init__(self, line: int, title: str, *, mark: str | None = None) -> None:
        self.line = line
        self.title = title
        self.mark = mark  # what is between a checkbox's brackets; None for a heading
        self.is_optional = False
        self.is_parallel = False
        self.number: str | None = None  # such as T001 or 1.1
        self.description = ""
        self.id: str | None = None
        self.verify: str | None = None
        self.priority: int | None = None
        self.for_people = False
        self.labels: list[str] = []
        self.paths: list[Value] = []
        self.after: list[Value] = []  # as typed
        self.needs: list[Item] = []  # what the plan's own notation makes it wait for
        self.parent: Item | None = None
        self.parts: list[Item] = []

    @property
    def is_heading(self) -> bool:
        return self.mark is None

    @property
    def is_ticked(self) -> bool:
        return self.mark in ("x", "X")

    @property
    def name(self) -> str | None:
        """The id by which the file refers to it."""
        return self.id or self.number

    def add_part(self, part: Item) -> None:
        part.parent = self
        self.parts.append(part)

    def lineage(self) -> Iterator[Item]:
        """Yield the item, its parent, and so on up."""
        item: Item | None = self
        while item:
            yield item
            item = item.parent


def walk(items: Iterable[Item]) -> Iterator[Item]:
    """Yield each item, and then its parts."""
    for item in items:
        yield item
        yield from walk(item.parts)


def error_at(line: int, cause: str, hint: str) -> Invalid:
    """Return the error that refuses a plan because of one of its lines."""
    return Invalid(f"line {line}: {cause}", f"nothing was imported; {hint}")


def comparable(title: str) -> str:
    """Return a title without what may differ between two spellings of it."""
    return " ".join(title.replace("`", "").replace("*", "").casefold().split())
