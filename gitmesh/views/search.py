"""Ranked full-text search. Any words are a valid query."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from gitmesh import text
from gitmesh.domain.core import rows, texts
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.identity import agents
from gitmesh.errors import Invalid
from gitmesh.store import queries
from gitmesh.views import visibility

if TYPE_CHECKING:
    from gitmesh.json_types.common import Listing
    from gitmesh.json_types.views import Hit


def search(tx: Tx, words: str | Sequence[str], limit: int) -> Listing[Hit]:
    """Find the texts that have all the words or, if none does, any of them."""
    terms = texts.terms(" ".join(text.several(words)))
    if limit < 0:
        raise Invalid("the limit is negative", "give a count, or 0 for all")
    visible = visibility.of_entity(tx)
    found = []
    if terms:
        found = texts.matching(tx.db, texts.all_of(terms), visible)
    if not found and len(terms) > 1:
        found = texts.matching(tx.db, texts.any_of(terms), visible)
    shown = rows.listed(found, limit)["items"]
    return {"items": [_hit(tx, texts.get(tx.db, number)) for number in shown], "total": len(found)}


def _hit(tx: Tx, found: texts.Text) -> Hit:
    record = queries.record(tx.db, found.id)
    author = record.by if record else None
    return {
        "id": found.id,
        "kind": found.kind,
        "entity": found.entity,
        "text": text.one_line(f"{found.head} {found.rest}", 200),
        "source": record.source if record else None,
        "by": author,
        "by_name": agents.optional_name(tx, author),
        "tainted": found.tainted,
    }
