"""Ranked full-text search. Any words are a valid query."""

from __future__ import annotations

import re
from collections.abc import Sequence

from gitmesh import text
from gitmesh.domain import attempts, messages
from gitmesh.domain.tx import Tx
from gitmesh.errors import Invalid
from gitmesh.records.envelope import Json
from gitmesh.store.index import Row

_WORDS = 32
_AUTHOR = "SELECT by FROM records CROSS JOIN authors ON n = author WHERE id = ? ORDER BY clock"


def search(tx: Tx, words: str | Sequence[str], *, limit: int = 50) -> Json:
    """Tasks, comments, decisions, attempts and the caller's mail that hold all the words, or else any."""
    typed = " ".join(text.several(words))
    if len(typed) > 4096:
        raise Invalid("the query is over the limit of 4,096 characters", "search for fewer words")
    # Quoted, so that nothing the user types is the query language's.
    terms = [f'"{term}"' for term in dict.fromkeys(re.findall(r"[^\W_]+", typed))][:_WORDS]
    found: Json = {"items": [], "total": 0}
    for query in dict.fromkeys([" AND ".join(terms), " OR ".join(terms)]) if terms else ():
        found = _matches(tx, query, limit)
        if found["total"]:
            break
    return found


def _matches(tx: Tx, query: str, limit: int) -> Json:
    scope = f"""CASE kind
        WHEN 'attempt' THEN EXISTS (SELECT 1 FROM attempts WHERE attempts.id = entity AND {attempts.visible(tx)})
        WHEN 'message' THEN EXISTS (SELECT 1 FROM messages WHERE messages.id = entity AND {messages.visible(tx)})
        ELSE 1 END"""
    ranked = "SELECT rowid AS n, bm25(words, 3.0, 1.0) AS score FROM words WHERE words MATCH :query"
    rows = f"({ranked}) CROSS JOIN texts USING (n) WHERE {scope}"
    return tx.listing(rows, {"query": query}, "score, id", limit, _hit)


def _hit(tx: Tx, row: Row) -> Json:
    return {
        "id": row["id"],
        "kind": row["kind"],
        "entity": row["entity"],
        "text": text.one_line(f"{row['head']} {row['rest']}", 200),
        **tx.named(by=tx.db.value(_AUTHOR, [row["id"]])),
        "tainted": bool(row["tainted"]),
    }
