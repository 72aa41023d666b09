"""The board's header, what waits on its person, and its columns of tasks."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from gitmesh import text
from gitmesh.domain.claims import conflicts
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.handoffs import workplaces
from gitmesh.domain.identity import agent_ops, agents, checkouts, computers
from gitmesh.domain.memory import decisions
from gitmesh.domain.reviews import failed_tips, reviews
from gitmesh.domain.tasks import listing, states, tasks
from gitmesh.domain.tasks.tasks import Task
from gitmesh.errors import Invalid
from gitmesh.store.tables import ALWAYS, Sql
from gitmesh.views import cursors, paging, status, waiting

if TYPE_CHECKING:
    from gitmesh.json_types.board import BoardColumns, BoardHeader, BoardWaiting, Card, Column
    from gitmesh.json_types.identity import AgentJson

_EPICS = 100  # that are listed as filters


def header(tx: Tx) -> BoardHeader:
    others = [each for each in computers.by_name(tx, 0).rows if each.id != tx.computer]
    described = [computers.describe(tx, each) for each in others]
    return {
        "project": os.path.basename(tx.repo.common_dir.removesuffix(".git").rstrip("/")),
        "you": agent_ops.whoami(tx),
        "sync": status.sync_state(tx),
        "computers": sorted(described, key=lambda each: each["last_seen"], reverse=True),
        "cursor": cursors.current(tx),
    }


def waiting_on_person(tx: Tx, limit: int) -> BoardWaiting:
    lists = waiting.lists(tx, limit)
    proposals = decisions.proposed(tx, limit).rows
    return {
        **lists,
        "items": waiting.items(lists),
        "digests": {proposal.id: proposal.digest for proposal in proposals},
        "failed_tip": failed_tips.describe(tx),
    }


def chosen_tasks(tx: Tx, epic: str | None, label: str | None, words: str | None) -> Sql:
    """Return the condition for a task to pass the board's filters."""
    where = ALWAYS
    if epic:
        where &= listing.in_family(tasks.find(tx, epic).id)
    if label:
        where &= tasks.has_label(label)
    if words:
        where &= listing.has_words(words)
    return where


def columns(tx: Tx, among: Sql, state: str | None, page: int, limit: int) -> BoardColumns:
    """Return a page of each state's tasks, or of one state's."""
    wanted = [each for each in states.LISTED if state in (None, each)]
    if not wanted:
        raise Invalid(f"{text.word(state or '')} is not a state", f"use {', '.join(states.LISTED)}")
    skip = paging.skipped(page, limit)
    cards = _Cards(tx)
    found: list[Column] = []
    for each in wanted:
        listed = states.page(tx, each, among, limit, skip)
        reviews.prepare(tx, listed.rows)
        items = [cards.describe(task) for task in listed.rows]
        found.append({"state": each, **paging.paged(items, listed.total, page, limit)})
    epics = [states.link(epic) for epic in listing.epics_unfinished_first(tx, _EPICS)]
    return {"columns": found, "epics": epics}


def owner_of(tx: Tx, task: Task) -> AgentJson | None:
    owner = agents.get(tx, task.owner) if task.owner else None
    return agents.describe(tx, owner) if owner else None


class _Cards:
    """Describes tasks. The checkouts are merged once, and only if a task is in someone's hands."""

    def __init__(self, tx: Tx) -> None:
        self._tx = tx
        self._conflicts: dict[str, set[str]] | None = None

    def describe(self, task: Task) -> Card:
        described = reviews.describe_task(self._tx, task)
        epic = tasks.get(self._tx, task.parent) if task.parent else None
        conflicting = self._conflicts_of(task)
        if described["review"]:
            conflicting = conflicting.union(described["review"]["conflicts"])
        return {
            **described,
            "state": states.of(task),
            "epic": states.link(epic) if epic else None,
            "worker": owner_of(self._tx, task),
            "conflicts": sorted(conflicting),
        }

    def _conflicts_of(self, task: Task) -> set[str]:
        if task.owner is None or task.is_closed:
            return set()
        by_checkout = self._conflicts_by_checkout()
        checkout = workplaces.checkout_of(self._tx, task.id, task.owner) if by_checkout else None
        if checkout not in by_checkout:
            return set()
        known = checkouts.get(self._tx, checkout)
        if task.status == "review" and known and known.branch != task.branch:
            return set()  # its owner has gone on to other work there
        return by_checkout[checkout]

    def _conflicts_by_checkout(self) -> dict[str, set[str]]:
        if self._conflicts is None:
            self._conflicts = {}
            for conflict in conflicts.conflicts(self._tx, limit=0)["items"]:
                for checkout in conflict["checkouts"]:
                    self._conflicts.setdefault(checkout, set()).add(conflict["path"])
        return self._conflicts
