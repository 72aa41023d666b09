"""Everything that touches a file or a directory."""

from __future__ import annotations

import json

from gitmesh import paths
from gitmesh.domain import attempts, changes, claims, decisions, places, relations, tasks
from gitmesh.domain.overlaps import Claim
from gitmesh.domain.tx import Tx
from gitmesh.records.envelope import Json

_CLAIMS_READ = 500


def why(tx: Tx, path: str, *, limit: int = 10) -> Json:
    """The decisions, attempts, claims and tasks that touch a path: the newest `limit` of each."""
    name = paths.resolve(tx.repo, tx.cwd, path)[1]
    touching, parameters = places.touching(tx.db, [name])
    decided = tx.listing(
        f"decisions WHERE id IN ({touching})",
        parameters,
        "status != 'active', clock DESC",
        limit,
        decisions.describe,
    )
    rows = f"attempts WHERE id IN ({touching}) AND {attempts.visible(tx)}"
    newest = f"SELECT paths FROM {rows} ORDER BY +clock DESC LIMIT :most"
    attempts.expect(tx, tx.db.all(newest, parameters | {"most": min(limit, 50) or 50}))
    tried = tx.listing(rows, parameters, "+clock DESC", limit, attempts.describe)
    held: list[Claim] = [*claims.on(tx, name), *changes.inferred(tx, [name] if name else [])]
    under = "anchor = ?1 OR (anchor > ?1 || '/' AND anchor < ?1 || '0')" if name else "?1 = ''"
    recent = f"SELECT task FROM claims WHERE {under} ORDER BY expires DESC LIMIT {_CLAIMS_READ}"
    named = tx.db.column(recent, [name]) + [claim["task"] for claim in held]
    named += [entity["task"] for entity in (*decided["items"], *tried["items"])]
    rows = "tasks WHERE id IN (SELECT value FROM json_each(:named))"
    worked = tx.listing(rows, {"named": json.dumps(named)}, "updated DESC", limit, tasks.describe)
    claimed = {"items": [claims.describe(tx, c) for c in held[: limit or None]], "total": len(held)}
    found = {"decisions": decided, "attempts": tried, "claims": claimed, "tasks": worked}
    return {
        "path": name or ".",
        **{kind: listing["items"] for kind, listing in found.items()},
        "relations": [r for r in relations.relations(tx) if _concerns(r, name)],
        "totals": {kind: listing["total"] for kind, listing in found.items()},
    }


def _concerns(relation: Json, name: str) -> bool:
    place = relation["path"]
    return (
        not (place and name) or paths.covers(place, None, name) or paths.covers(name, None, place)
    )
