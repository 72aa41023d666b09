"""The words of tasks, comments, decisions, attempts and mail, indexed for full-text search."""

import re
from typing import NamedTuple

from gitmesh.errors import Invalid
from gitmesh.store.index import Db
from gitmesh.store.tables import Sql

TABLES = """
CREATE TABLE texts (
    n INTEGER PRIMARY KEY, entity TEXT, id TEXT, kind TEXT, tainted BOOL_INT, head TEXT, rest TEXT);
CREATE INDEX texts_by_entity ON texts (entity);
CREATE VIRTUAL TABLE words USING fts5(
    head, rest, content=texts, content_rowid=n, tokenize='porter unicode61');
"""
_FIELDS = "entity, id, kind, tainted, head, rest"
_WORDS = 32  # of a query
_LONGEST = 4096


class Text(NamedTuple):
    entity: str
    id: str  # the entity's, or a comment's
    kind: str
    tainted: bool
    head: str  # a match here ranks higher
    rest: str


def joined(*parts: str | None) -> str:
    """Join the parts that are not empty, one to a line."""
    return "\n".join(part for part in parts if part)


def put(db: Db, entity: str, *texts: Text) -> None:
    """Make these the entity's texts. Most folds change none, and cost one query."""
    missing = dict.fromkeys(texts)
    for number, *fields in db.all(f"SELECT n, {_FIELDS} FROM texts WHERE entity = ?", [entity]):
        stored = Text(*fields)
        if stored in missing:
            del missing[stored]
        else:
            _remove(db, number, stored)
    for text in missing:
        _add(db, text)


def _add(db: Db, text: Text) -> None:
    number = db.execute("INSERT INTO texts VALUES (NULL, ?, ?, ?, ?, ?, ?)", text).lastrowid
    sql = "INSERT INTO words (rowid, head, rest) VALUES (?, ?, ?)"
    db.execute(sql, (number, text.head, text.rest))


def _remove(db: Db, number: int, text: Text) -> None:
    sql = "INSERT INTO words (words, rowid, head, rest) VALUES ('delete', ?, ?, ?)"
    db.execute(sql, (number, text.head, text.rest))
    db.execute("DELETE FROM texts WHERE n = ?", [number])


def terms(typed: str) -> list[str]:
    """Return the words of a query, quoted so that nothing typed is the query language's."""
    if len(typed) > _LONGEST:
        message = f"the query is over the limit of {_LONGEST:,} characters"
        raise Invalid(message, "search for fewer words")
    return [f'"{term}"' for term in dict.fromkeys(re.findall(r"[^\W_]+", typed))][:_WORDS]


def all_of(terms: list[str]) -> str:
    """Return an FTS5 query for the texts that have every one of these terms."""
    return " AND ".join(terms)


def any_of(terms: list[str]) -> str:
    return " OR ".join(terms)


def entities_matching(query: str) -> Sql:
    """Return a query for the entities that have a text which matches an FTS5 query."""
    sql = "SELECT entity FROM words CROSS JOIN texts ON n = words.rowid WHERE words MATCH :query"
    return Sql(sql, query=query)


def matching(db: Db, query: str, where: Sql) -> list[int]:
    """Return the numbers of the texts that match an FTS5 query, the best first.

    `where` is a condition on `entity` and `kind`.
    """
    sql = f"""SELECT n FROM words CROSS JOIN texts ON n = words.rowid
        WHERE words MATCH :query AND {where} ORDER BY bm25(words, 3.0, 1.0), id"""
    return db.column(sql, {"query": query, **where.parameters})


def get(db: Db, number: int) -> Text:
    return Text(*db.all(f"SELECT {_FIELDS} FROM texts WHERE n = ?", [number])[0])
