"""This clone's notes to itself. Losing them repeats a notice, and loses no record.

They have a file of their own so that hooks need not wait for the index's writer.
"""

from __future__ import annotations

import _sqlite3 as sqlite3  # as in `store.index`
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from gitmesh import files
from gitmesh.records import clock
from gitmesh.store import index
from gitmesh.store.mark_keys import Key, T

_KEPT = 30 * clock.DAY
_HAS_PREFIX = "key >= ?1 AND key < ?1 || x'ff'"
# A hook sets several marks. Emptying the journal is quicker than deleting it and making it again.
_OPENING = """
PRAGMA synchronous=OFF;
PRAGMA journal_mode=TRUNCATE;
CREATE TABLE IF NOT EXISTS marks (key TEXT PRIMARY KEY, value TEXT, at INT) WITHOUT ROWID;
"""


class Marks:
    """Small JSON values by key. `mark_keys` has every key, and the type of its value."""

    def __init__(self, mesh_dir: str) -> None:
        self._path = f"{mesh_dir}/marks-1.db"
        self._db: index.Db | None = None

    def get(self, key: Key[T]) -> T | None:
        rows = self._run("SELECT value FROM marks WHERE key = ?", _storable(key))
        return json.loads(rows[0]["value"]) if rows else None

    def under(self, prefix: Key[T]) -> dict[str, T]:
        """Return the marks whose keys start with `prefix`, each by the rest of its key."""
        start = _storable(prefix)
        rows = self._run(f"SELECT key, value FROM marks WHERE {_HAS_PREFIX}", start) or []
        return {row["key"].removeprefix(start): json.loads(row["value"]) for row in rows}

    def set(self, key: Key[T], value: T) -> None:
        sql = "REPLACE INTO marks VALUES (?, json(?), ?)"
        self._run(sql, _storable(key), json.dumps(value), clock.now())

    def set_all(self, values: Mapping[Key[T], T]) -> None:
        """Set many marks in one transaction."""
        pairs = {_storable(key): json.dumps(value) for key, value in values.items()}
        if pairs:
            sql = "REPLACE INTO marks SELECT key, value, ? FROM json_each(?)"
            self._run(sql, clock.now(), json.dumps(pairs))

    def written_at(self, key: Key[T]) -> int | None:
        """Return when a mark was last set or added to."""
        rows = self._run("SELECT at FROM marks WHERE key = ?", _storable(key))
        return int(rows[0]["at"]) if rows else None

    def take(self, key: Key[T]) -> T | None:
        """Remove and return a mark. Of several processes, one gets it."""
        rows = self._run("DELETE FROM marks WHERE key = ? RETURNING value", _storable(key))
        return json.loads(rows[0]["value"]) if rows else None

    def forget(self, prefix: Key[T]) -> None:
        """Remove the marks whose keys start with `prefix`."""
        self._run(f"DELETE FROM marks WHERE {_HAS_PREFIX}", _storable(prefix))

    def forget_containing(self, texts: list[str]) -> None:
        """Remove the marks that have one of these texts, and leave no trace of them in the file."""
        for text in texts:
            self._run("DELETE FROM marks WHERE instr(key || ' ' || value, ?)", _storable(text))
        self._run("VACUUM")

    def once(self, key: Key[bool]) -> bool:
        """Set a mark, and say whether it is new. Where marks cannot be stored, it always is."""
        sql = "INSERT OR IGNORE INTO marks VALUES (?, 'true', ?) RETURNING 1"
        return self._run(sql, _storable(key), clock.now()) != []

    def add(self, key: Key[int], amount: int = 1) -> None:
        """Add to a counter, which starts at 0."""
        sql = """INSERT INTO marks VALUES (?1, ?2, ?3)
            ON CONFLICT DO UPDATE SET value = value + ?2, at = ?3"""
        self._run(sql, _storable(key), amount, clock.now())

    def forget_old(self) -> None:
        sql = "DELETE FROM marks WHERE at < iif(key LIKE 'seen %', ?, ?)"
        self._run(sql, clock.now() - 2 * clock.YEAR, clock.now() - _KEPT)

    @contextmanager
    def together(self) -> Iterator[None]:
        """Store a block's changes in one transaction. Others wait for it, so it must be brief."""
        self._run("BEGIN IMMEDIATE")
        try:
            yield
        finally:
            if self._db and self._db.in_transaction:
                self._run("COMMIT")

    def close(self) -> None:
        if self._db:
            self._db.close()
            self._db = None

    def _run(self, sql: str, *parameters: object) -> list[index.Row] | None:
        """Run a statement. Returns None for a read-only `.git`, a full disk or a damaged file."""
        try:
            if self._db is None:
                self._db = index.connect(self._path, "rwc", timeout=1)
                self._db.executescript(_OPENING)
            return self._db.all(sql, parameters)
        except sqlite3.Error as error:
            self.close()
            if index.is_bug(error):
                raise
            if index.is_damage(error) and os.access(self._path, os.W_OK):
                files.remove(self._path)
            return None


def _storable(key: str) -> str:
    """Escape lone surrogates, which SQLite refuses. A file name that is not UTF-8 has them."""
    return key.encode(errors="backslashreplace").decode()
