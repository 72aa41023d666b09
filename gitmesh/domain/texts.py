"""The words of tasks, comments, decisions, attempts and mail, for full-text search."""

from __future__ import annotations

from gitmesh.store.index import Db

TABLES = """
CREATE TABLE texts (
    n INTEGER PRIMARY KEY, entity TEXT, id TEXT, kind TEXT, tainted INT, head TEXT, rest TEXT);
CREATE INDEX texts_by_entity ON texts (entity);
CREATE VIRTUAL TABLE words USING fts5(
    head, rest, content=texts, content_rowid=n, tokenize='porter unicode61');
"""

Text = tuple[str, str, bool, str, str]  # id, kind, tainted, head, rest


def put(db: Db, entity: str, *texts: Text) -> None:
    """Make these the entity's texts. Most folds change none, and cost one query."""
    wanted = dict.fromkeys(texts)
    sql = "SELECT n, id, kind, tainted, head, rest FROM texts WHERE entity = ?"
    for n, *text in db.all(sql, [entity]):
        if tuple(text) in wanted:
            del wanted[tuple(text)]
            continue
        forget = "INSERT INTO words (words, rowid, head, rest) VALUES ('delete', ?, ?, ?)"
        db.execute(forget, (n, *text[-2:]))
        db.execute("DELETE FROM texts WHERE n = ?", [n])
    for new in wanted:
        n = db.execute(
            "INSERT INTO texts VALUES (NULL, ?, ?, ?, ?, ?, ?)", (entity, *new)
        ).lastrowid
        db.execute("INSERT INTO words (rowid, head, rest) VALUES (?, ?, ?)", (n, *new[-2:]))
