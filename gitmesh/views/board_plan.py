"""A page of the dependency graph, in which an epic is either one node or a box of its parts."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Sequence
from typing import TYPE_CHECKING

from gitmesh import text
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.identity import agents
from gitmesh.domain.tasks import dependencies, listing, states, tasks
from gitmesh.domain.tasks.chains import Remaining
from gitmesh.domain.tasks.tasks import Task
from gitmesh.views import paging

if TYPE_CHECKING:
    from gitmesh.json_types.board import BoardPlan, PlanArrow, PlanNode

_ROOM_FOR_PARTS = 2  # times the page's size, for the epics that nobody asked to unfold


def plan(
    tx: Tx, epic: str | None, fold: Sequence[str], unfold: Sequence[str], page: int, limit: int
) -> BoardPlan:
    """Return the top of the plan, or else the parts of an `epic`."""
    skip = paging.skipped(page, limit)
    top = tasks.find(tx, epic) if epic else None
    picture = _Picture(tx, limit or None)
    shown, total = picture.members(top, skip)
    items = picture.draw(shown, set(text.several(fold)), set(text.several(unfold)))
    above = [*reversed(tasks.ancestors_of(tx, top)), top] if top else []
    return {
        **paging.paged(items, total, page, limit),
        "within": [states.link(each) for each in above],
        "arrows": picture.arrows(),
        "chain": len(picture.chain),
    }


class _Picture:
    def __init__(self, tx: Tx, limit: int | None) -> None:
        self._tx = tx
        self._limit = limit
        self._remaining = Remaining(tx.db)
        self.chain = self._remaining.longest_chain()
        self._steps_in: dict[str, list[int]] = {}  # of the chain: a task's own, or its parts'
        for step, task in enumerate(self.chain, 1):
            for member in self._remaining.lineage(task):
                self._steps_in.setdefault(member, []).append(step)
        self._nodes: dict[str, PlanNode] = {}
        self._stand_ins: dict[str, str] = {}  # for each part of a folded epic, that epic

    def members(self, epic: Task | None, skip: int) -> tuple[list[Task], int]:
        """Return a page of an epic's parts or of the top level, and how many there are."""
        every = listing.members(self._tx, epic.id if epic else None)
        if epic is None and self._limit and len(every) < self._limit:
            every += self._finished_context(every, self._limit)[: self._limit - len(every)]
        ordered = every
        if self._limit and len(every) > self._limit:
            ordered = self._linked_first(every)
        wanted = ordered[skip:][: self._limit]
        by_id = {task.id: task for task in tasks.by_ids(self._tx, wanted).rows}
        return [by_id[task] for task in wanted], len(every)

    def _finished_context(self, unfinished: list[str], limit: int) -> list[str]:
        """Return the finished tasks at the top that are worth their room, the latest first."""
        awaited = {edge.after for edge in dependencies.of_tasks(self._tx.db, unfinished)}
        found = tasks.by_ids(self._tx, awaited).rows + listing.epics_unfinished_first(
            self._tx, limit
        )
        if not unfinished:
            found += states.page(self._tx, "done", listing.AT_THE_TOP, limit, skip=0).rows
        return list(dict.fromkeys(each.id for each in found if each.is_closed and not each.parent))

    def _linked_first(self, members: list[str]) -> list[str]:
        """Order tasks so that a page parts few that are linked: the chain first, then by group."""
        wanted = set(members)
        found = dict.fromkeys(task for task in self._steps_in if task in wanted)
        neighbours: dict[str, list[str]] = defaultdict(list)
        for task, after in self._remaining.edges:
            if task in wanted and after in wanted:
                neighbours[task].append(after)
                neighbours[after].append(task)
        epics = set(self._remaining.parent.values())
        linked = [task for task in members if task in neighbours or task in epics]
        visited = set()
        for first in (*found, *linked):
            queue = deque([first])
            while queue:
                task = queue.popleft()
                if task not in visited:
                    visited.add(task)
                    found[task] = None
                    queue += neighbours.get(task, ())
        return list(dict.fromkeys([*found, *members]))

    def draw(self, shown: list[Task], fold: set[str], unfold: set[str]) -> list[PlanNode]:
        """Describe tasks, with the unfinished epics unfolded for as long as there is room."""
        items = [self._node(task) for task in shown]
        queue = deque(task for task in shown if task.parts)
        is_finished = all(task.is_closed for task in shown)
        while queue:
            epic = queue.popleft()
            is_worth_it = (is_finished or not epic.is_closed) and self._has_room_for(epic)
            if epic.id in unfold or (epic.id not in fold and is_worth_it):
                parts, total = self.members(epic, skip=0)
                parts = [part for part in parts if part.id not in self._nodes]
                node = self._nodes[epic.id]
                node["unfolded"] = True
                node["parts"] = [self._node(part) for part in parts]
                node["more"] = total - len(parts)
                queue += [part for part in parts if part.parts]
            else:
                self._stand_ins |= dict.fromkeys(listing.family_ids(self._tx, epic.id), epic.id)
        return items

    def _has_room_for(self, epic: Task) -> bool:
        return not self._limit or len(self._nodes) + epic.parts <= self._limit * _ROOM_FOR_PARTS

    def _node(self, task: Task) -> PlanNode:
        steps = self._steps_in.get(task.id)
        self._nodes[task.id] = {
            **states.link(task),
            "owner_name": agents.optional_name(self._tx, task.owner),
            "step": steps[0] if steps and self.chain[steps[0] - 1] == task.id else None,
            "has_chain": steps is not None,
            "unfolded": False,
            "parts": [],
            "more": 0,
            "elsewhere": 0,
        }
        return self._nodes[task.id]

    def arrows(self) -> list[PlanArrow]:
        """Return the edges between the nodes, and count on each node those that lead outside."""
        drawn = self._stand_ins | {task: task for task in self._nodes}
        found: dict[tuple[str, str], PlanArrow] = {}
        outside = []
        for edge in dependencies.of_tasks(self._tx.db, drawn):
            task = drawn[edge.task]
            after = drawn.get(edge.after)
            if after is None:
                outside.append(edge)
            elif after != task and not edge.inner:
                new: PlanArrow = {"after": after, "task": task, "in_chain": False, "ignored": True}
                arrow = found.setdefault((after, task), new)
                arrow["in_chain"] |= self._is_in_chain(edge)
                arrow["ignored"] &= edge.ignored
        unfinished = set(self._remaining.edges)
        for edge in outside:
            if (edge.task, edge.after) in unfinished:
                self._nodes[drawn[edge.task]]["elsewhere"] += 1
        return list(found.values())

    def _is_in_chain(self, edge: dependencies.Edge) -> bool:
        """Say whether an edge joins two steps of the chain, or epics that have those steps."""
        later = self._steps_in.get(edge.task)
        earlier = self._steps_in.get(edge.after)
        return bool(later and earlier and later[0] == earlier[-1] + 1)
