"""Ranked full-text search. Any words are a valid query."""

from __future__ import annotations

import json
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
    """Tasks, comments, decisions, attempts and own mail that hold all the words, or else any."""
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
    """Ranks and counts in one pass over the matches, and reads the texts of one page alone."""
    ranked = f"""SELECT n FROM words CROSS JOIN texts ON n = words.rowid
        WHERE words MATCH ? AND CASE kind
            WHEN 'attempt' THEN EXISTS (
                SELECT 1 FROM attempts WHERE attempts.id = entity AND {attempts.visible(tx)})
            WHEN 'message' THEN EXISTS (
                SELECT 1 FROM messages WHERE messages.id = entity AND {messages.visible(tx)})
            ELSE 1 END
        ORDER BY bm25(words, 3.0, 1.0), id"""
    found = tx.db.column(ranked, [query])
    page = json.dumps(found[: limit or None])
    rows = "(SELECT key, value AS n FROM json_each(:page)) CROSS JOIN texts USING (n)"
    return tx.listing(rows, {"page": page}, "key", limit, _hit) | {"total": len(found)}


def _hit(tx: Tx, row: Row) -> Json:
    return {
        "id": row["id"],
        "kind": row["kind"],
        "entity": row["entity"],
        "text": text.one_line(f"{row['head']} {row['rest']}", 200),
        **tx.named(by=tx.db.value(_AUTHOR, [row["id"]])),
        "tainted": bool(row["tainted"]),
    }
