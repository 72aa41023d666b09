"""The notation of Spec Kit's and Kiro's `tasks.md`: numbers, and marks such as `[P]`."""

from __future__ import annotations

import re

from gitmesh.importers.plan.outline import Item, error_at, walk

_SPEC_KIT_NUMBER = re.compile(r"(\*\*|)\[?(T\d{3,}[a-z]?)\]?[:.]?\1[:.]?\s+")
_KIRO_NUMBER = re.compile(r"(\*\*|)(\d+[a-z]?(?:(?:\.\d+[a-z]?)+\.?|\.))\1\s+")
_TAG = re.compile(r"\[(P|p|US\d+)\]\s*")
_DEPENDS_ON = re.compile(r"(?i)\(depends on:? ([^()]*)\)")
_NUMBER_OR_RANGE = re.compile(r"(T\d{3,}[a-z]?)(?:\s*[-\u2013]\s*(T\d{3,}))?")
_OPTIONAL_PRIORITY = 4


def is_numbered(roots: list[Item]) -> bool:
    """Say whether most checkboxes are numbered. If not, "2.5 GB uploads fail" has no number."""
    titles = [item.title for item in walk(roots) if not item.is_heading]
    numbered = [title for title in titles if _number_of(title)]
    return 2 * len(numbered) > len(titles)


def _number_of(title: str) -> re.Match[str] | None:
    return _SPEC_KIT_NUMBER.match(title) or _KIRO_NUMBER.match(title)


def interpret(roots: list[Item]) -> list[Item]:
    """Take numbers and marks out of the titles, and return the roots of the tree that they give."""
    has_numbers = is_numbered(roots)
    for item in walk(roots):
        if not item.is_heading:
            _read_title(item, has_numbers)
        if not item.title:
            raise error_at(item.line, "this task has no title", "give it one, or delete the line")
    _link_what_titles_depend_on(list(walk(roots)))
    return _arranged(roots, parent=None)


def _read_title(item: Item, has_numbers: bool) -> None:
    number = _number_of(item.title) if has_numbers else _SPEC_KIT_NUMBER.match(item.title)
    if number:
        item.number = number[2].removesuffix(".")
        item.title = item.title[number.end() :]
    while tag := _TAG.match(item.title):
        if tag[1].upper() == "P":
            item.is_parallel = True
        else:
            item.labels.append(tag[1])
        item.title = item.title[tag.end() :]
    if item.mark == "-":
        item.labels.append("begun")  # a hold needs an agent of this mesh
    if item.is_optional:
        item.labels.append("optional")
        if item.priority is None:
            item.priority = _OPTIONAL_PRIORITY


def _link_what_titles_depend_on(items: list[Item]) -> None:
    """Follow Spec Kit's "(depends on T012, T013)"."""
    position = {item.number: index for index, item in enumerate(items) if item.number}
    for item in items:
        for listed in _DEPENDS_ON.findall(item.title):
            for first, last in _NUMBER_OR_RANGE.findall(listed):
                if first in position:
                    end = position.get(last, position[first])
                    named = items[position[first] : end + 1]
                    item.needs += [each for each in named if each.number and each is not item]


def _arranged(siblings: list[Item], parent: Item | None) -> list[Item]:
    """Nest 1.1 under the 1 that it follows in a flat list, and move optional follow-ups out."""
    by_number: dict[str, Item] = {}
    kept = []
    for item in siblings:
        number = item.number or ""
        if above := by_number.get(number.rpartition(".")[0]):
            above.add_part(item)
        else:
            kept.append(item)
        if number:
            by_number[number] = item
    arranged = []
    for item in kept:
        item.parts = _arranged(item.parts, item)
        arranged += [item, *_optional_follow_ups(item)]
    for item in arranged:
        item.parent = parent
    return arranged


def _optional_follow_ups(item: Item) -> list[Item]:
    """Put an item's parts after it, if all are optional.

    The work is then in the item itself. As a parent it would never be handed out, and would close
    with its last part.
    """
    if item.is_heading or not all(part.is_optional for part in item.parts):
        return []
    follow_ups = item.parts
    item.parts = []
    for follow_up in follow_ups:
        follow_up.needs.append(item)
    return follow_ups
