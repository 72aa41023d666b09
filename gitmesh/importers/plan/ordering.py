"""What each item waits for in a plan that is imported in order: what stands before it."""

from __future__ import annotations

from gitmesh.importers.plan.outline import Item, walk


def in_order(siblings: list[Item]) -> dict[Item, list[Item]]:
    """Return what each item comes after. Parts need no link to what their parent waits for."""
    found: dict[Item, list[Item]] = {}
    before: list[Item] = []
    for stage in _stages(siblings):
        for item in stage:
            found[item] = before
            found |= in_order(item.parts)
        required = [each for item in stage for each in _required(item)]
        if all(map(_is_done, required)):  # then it holds up nothing, so the stage before must
            required += [item for item in before if not _is_done(item)]
        if required:
            before = required
    return found


def _stages(siblings: list[Item]) -> list[list[Item]]:
    """Group the items that can be worked on together: each alone, but for a run marked `[P]`."""
    stages: list[list[Item]] = []
    for item in siblings:
        if item.is_parallel and stages and stages[-1][-1].is_parallel:
            stages[-1].append(item)
        else:
            stages.append([item])
    return stages


def _required(item: Item) -> list[Item]:
    """Return what must be done for an item to count as done. Nothing waits for what is optional."""
    if item.is_optional:
        return []
    if not any(each.is_optional for each in walk(item.parts)):
        return [item]
    return [each for part in item.parts for each in _required(part)]


def _is_done(item: Item) -> bool:
    return item.is_ticked or (bool(item.parts) and all(map(_is_done, item.parts)))
