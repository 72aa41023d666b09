"""`show`: anything that has an id, or a commit, in full."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gitmesh import text
from gitmesh.domain.core import kinds
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.identity import agents
from gitmesh.domain.memory import decisions
from gitmesh.domain.tasks import tasks
from gitmesh.errors import Ambiguous, NotFound
from gitmesh.git import refs
from gitmesh.records import ids
from gitmesh.store import queries
from gitmesh.views import show_task

if TYPE_CHECKING:
    from gitmesh.json_types.show import Shown

_CANDIDATES = 6  # that an error names


def show(tx: Tx, typed: str) -> Shown:
    typed = text.one_line(typed, 200)
    entity = _identify(tx, typed)
    shown: Shown | None = None
    if entity and kinds.noun_of(entity) == "task":
        shown = show_task.describe(tx, tasks.find(tx, entity))
    elif entity:
        from gitmesh.views import show_other  # it imports every concept

        shown = show_other.describe(tx, entity)
    elif commit := refs.commit(tx.repo, typed):
        from gitmesh.views import commit_tasks

        shown = commit_tasks.show(tx, commit)
    if shown is None:
        hint = "`mesh search WORDS` finds things; `mesh sync` brings other computers' records"
        raise NotFound(f"nothing has the id {(entity or typed)[:80]!r}", hint)
    return shown


def _identify(tx: Tx, typed: str) -> str | None:
    """Return the id meant by a name, the start of an id, or an id from another tracker."""
    if task := tasks.imported_as(tx, typed):
        return task.id
    found = [agent.id for agent in agents.called(tx, typed)] or _starting_with(tx, typed.lower())
    if len(found) > 1:
        raise Ambiguous(f"{typed} could be {', '.join(found[:_CANDIDATES])}", "give more of the id")
    if found:
        return found[0]
    from gitmesh.domain.mail import drafts  # few ids get this far

    if decision := decisions.imported_as(tx, typed):
        return decision.id
    return drafts.containing(tx, typed.lower())


def _starting_with(tx: Tx, start: str) -> list[str]:
    if not start:
        return []
    if start.startswith(f"{ids.RECORD}-"):
        return queries.record_ids_starting_with(tx.db, start, _CANDIDATES)
    prefixes = [start]
    if start[1:2] != "-":
        prefixes = [f"{letter}-{start}" for letter in kinds.NOUN_BY_LETTER]
    found = []
    for prefix in prefixes:
        found += queries.entities_starting_with(tx.db, prefix, _CANDIDATES)
    return found
