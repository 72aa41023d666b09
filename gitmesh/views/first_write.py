"""What is known about files that an agent has just begun to change."""

from __future__ import annotations

from functools import partial

from gitmesh import text
from gitmesh.domain import checkouts, claims, overlaps, places
from gitmesh.domain.tx import Tx
from gitmesh.git.repo import Repo
from gitmesh.views.sections import Item, Section, ready

_EACH = 4


def about(tx: Tx, repo: Repo, names: list[str]) -> list[Section]:
    """Mostly there is nothing, which is found out without importing what would say it."""
    found = {
        "Unmerged": _unmerged(tx, repo, names),
        f"Known about {text.some(names)}": _known(tx, names),
    }
    return [
        Section(title, len(items), items, len(items)) for title, items in found.items() if items
    ]


def _unmerged(tx: Tx, repo: Repo, names: list[str]) -> list[Item]:
    elsewhere = "SELECT 1 FROM claims WHERE anchor = ? AND expires > ? AND checkout != ?"
    items = []
    for name in names if tx.config["claims.guard"] != "off" else ():
        if tx.db.one(elsewhere, [name, tx.now - checkouts.RECENT, checkouts.id_of(tx, repo)]):
            from gitmesh.domain import merging

            met = overlaps.against(tx, repo, name, claims.on_file(tx, name))
            for overlap in merging.unmerged(tx, repo, name, met, untold=True):
                items.append(ready(overlaps.sentence(tx, overlap), overlaps.told_key(tx, overlap)))
    return items


def _known(tx: Tx, names: list[str]) -> list[Item]:
    touching, parameters = places.touching(tx.db, names)
    if not tx.db.one(touching, parameters):
        return []
    from gitmesh.views import memory

    newest = f"ORDER BY +clock DESC LIMIT {_EACH}"
    decided = f"SELECT * FROM decisions WHERE id IN ({touching}) AND +status = 'active' {newest}"
    tried = f"SELECT * FROM attempts WHERE id IN ({touching}) AND {memory.dead_ends(tx)} {newest}"
    return [
        Item(row["id"], partial(line, tx, row))
        for sql, line in ((decided, memory.decision_line), (tried, memory.attempt_line))
        for row in tx.db.all(sql, parameters)
    ]
