"""What a brief is made of."""

from collections.abc import Callable
from typing import NamedTuple


class Item(NamedTuple):
    key: str  # its id, or the mark that says it has been told
    line: Callable[[], str]  # an attempt's age takes git, so it is found only for those shown


class Section(NamedTuple):
    title: str
    share: int  # the items that it gets before any section gets more
    items: list[Item]
    total: int


def ready(line: str, key: str = "") -> Item:
    return Item(key, lambda: line)
