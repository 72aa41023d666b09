"""A task as the board shows it: in full, with its neighbours and what accepting it would mean."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gitmesh.domain.core import rows
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.memory import decisions
from gitmesh.domain.reviews import reviews
from gitmesh.domain.tasks import authors, listing, states, task_json, tasks
from gitmesh.domain.tasks.tasks import Task
from gitmesh.views import board, board_memory, show_task

if TYPE_CHECKING:
    from gitmesh.json_types.board import Acceptance, BoardTask, UnvouchedTexts

_MOST = 50  # of each list of other tasks


def describe(tx: Tx, typed: str) -> BoardTask:
    task = tasks.find(tx, typed)
    parts = tasks.page(tx, listing.is_part_of(task.id), _MOST)
    later = [states.link(each) for each in tasks.waiting_for(tx, task.id)]
    decided = decisions.of_task(tx, task.id)
    ends = task_json.describe_loose_ends(tx, task)
    return {
        **show_task.describe(tx, task, with_parts=False),
        "state": states.of(task),
        "worker": board.owner_of(tx, task),
        "ancestors": [states.link(each) for each in reversed(tasks.ancestors_of(tx, task))],
        "part_links": {"items": [states.link(part) for part in parts.rows], "total": parts.total},
        "after": [states.link(each) for each in tasks.dependencies_of(tx, task.id)],
        "before": rows.listed(later, _MOST),
        "task_decisions": [board_memory.describe_decision(tx, each) for each in decided],
        "loose_ends_in_words": reviews.loose_ends_in_words(ends) if ends else None,
        "acceptance": _acceptance(tx, task),
        "digest": authors.digest_of([task]),
    }


def _acceptance(tx: Tx, task: Task) -> Acceptance:
    unvouched = [] if task.is_closed else authors.unvouched(tx, [task])
    texts: list[UnvouchedTexts] = [
        {
            "id": each.id,
            "title": each.title,
            "description": each.description,
            "verify": each.verify,
            "tainted": each.tainted,
        }
        for each in unvouched[:_MOST]
    ]
    # Of what is shown, so that texts which did not fit cannot be accepted unread.
    digest = authors.digest_of(unvouched[:_MOST])
    return {"items": texts, "total": len(unvouched), "digest": digest}
