"""Which decisions and attempts touch which paths, so that a path finds them by index."""

from __future__ import annotations

import json
from collections.abc import Iterable

from gitmesh import paths
from gitmesh.store.index import Db

TABLES = """
-- `anchor` is a name itself, or the directory under which a pattern can match.
CREATE TABLE places (entity TEXT, anchor TEXT, expression TEXT);
CREATE INDEX places_by_entity ON places (entity);
CREATE INDEX places_by_anchor ON places (anchor, expression, entity);
"""


def anchor(path: str, pattern: bool) -> tuple[str, str | None]:
    return (paths.prefix(path), paths.regex(path)) if pattern else (path.rstrip("/"), None)


def put(db: Db, entity: str, touched: Iterable[tuple[str, bool]] = ()) -> None:
    db.execute("DELETE FROM places WHERE entity = ?", [entity])
    rows = [(entity, *anchor(path, pattern)) for path, pattern in touched]
    db.executemany("INSERT INTO places VALUES (?, ?, ?)", rows)


def exist(db: Db) -> bool:
    return bool(db.one("SELECT 1 FROM places"))


def touching(db: Db, names: Iterable[str]) -> tuple[str, dict[str, object]]:
    """SQL for the entities that touch these files, or anything in these directories."""
    names = [name.rstrip("/") for name in names]
    above = json.dumps(sorted({anchor for name in names for anchor in paths.ancestors(name)}))
    patterns = """SELECT DISTINCT expression FROM places
        WHERE anchor IN (SELECT value FROM json_each(?)) AND expression > ''"""
    matching = [
        expression
        for expression in db.column(patterns, [above])
        if any(paths.covers("", expression, name + end) for name in names for end in ("", "/"))
    ]
    sql = """
        SELECT entity FROM places WHERE anchor IN (SELECT value FROM json_each(:above))
            AND (expression IS NULL OR expression IN (SELECT value FROM json_each(:matching)))
        UNION ALL SELECT entity FROM json_each(:names) CROSS JOIN places
            ON anchor BETWEEN iif(value = '', '', value) AND iif(value = '', x'ff', value || '0')
            WHERE value = '' OR substr(anchor || '/', 1, length(value) + 1) = value || '/'"""
    return sql, {"above": above, "matching": json.dumps(matching), "names": json.dumps(names)}
