"""What is known about files that an agent has just begun to change.

Mostly there is nothing, and that is found out without importing the code that would say it.
"""

from __future__ import annotations

from gitmesh import text
from gitmesh.domain.core import places, rows
from gitmesh.domain.core.tx import Tx
from gitmesh.views.sections import Item, Section, section

_EACH = 4  # decisions, and attempts


def about(tx: Tx, names: list[str]) -> list[Section]:
    known = _known(tx, names)
    if not known:
        return []
    return [section(f"Known about {text.some(names)}", len(known), known)]


def _known(tx: Tx, names: list[str]) -> list[Item]:
    touching = places.touching(tx.db, names)
    if not rows.selects_any(tx, touching):
        return []
    from gitmesh.domain.memory import attempts, decisions
    from gitmesh.views.brief_memory import attempt_item, decision_item

    decided = decisions.active_among(tx, touching, _EACH).rows
    tried = attempts.dead_ends_among(tx, touching, _EACH).rows
    return [decision_item(tx, each) for each in decided] + [
        attempt_item(tx, each) for each in tried
    ]
