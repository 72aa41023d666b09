"""The SQLite index: a cache of the refs, which anyone may delete."""

from __future__ import annotations

import _sqlite3 as sqlite3  # the `sqlite3` package only adds dates, and datetime is slow to import
import json
import os
from binascii import crc32
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING, Any

from gitmesh import files
from gitmesh.config import fingerprint

if TYPE_CHECKING:
    from gitmesh.records.envelope import AnyRecord

_READING = "PRAGMA mmap_size=2000000000"  # pages are then read in place, and not copied first
_WRITING = "PRAGMA synchronous=NORMAL; PRAGMA cache_size=-48000"
_PRIMARY_CODE = 0xFF  # the part of an extended result code that names the kind of error
_DAMAGE_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
# Garbled text and a garbled header, which have no code of their own.
_DAMAGE_MESSAGES = ("Could not decode to UTF-8", "unsupported file format")
_BUG_CODES = (
    sqlite3.SQLITE_ERROR,
    sqlite3.SQLITE_CONSTRAINT,
    sqlite3.SQLITE_MISMATCH,
    sqlite3.SQLITE_MISUSE,
    sqlite3.SQLITE_RANGE,
)

Row = sqlite3.Row
Parameters = Sequence[object] | dict[str, object]

# A column that is declared with one of these types is decoded as it is read.
sqlite3.register_converter("JSON_TEXT", json.loads)
sqlite3.register_converter("BOOL_INT", lambda stored: stored != b"0")

TABLES = """
CREATE TABLE state (value TEXT);
INSERT INTO state VALUES (NULL);

-- Exactly the ancestors of the live refs. `published`: the remote is known to have it.
CREATE TABLE commits (
    n INTEGER PRIMARY KEY, oid TEXT UNIQUE, ref TEXT, parents TEXT, date INT, lines INT,
    published INT);
CREATE INDEX unpublished ON commits (ref, lines) WHERE NOT published;
-- Where the walk had to stop: a shallow fetch cut the history, or an object is damaged.
CREATE TABLE missing (oid TEXT PRIMARY KEY, ref TEXT, published INT);

-- `standing` is counts, untrusted or impostor. `seen` is when the author last wrote.
CREATE TABLE authors (
    n INTEGER PRIMARY KEY, by TEXT, execution TEXT, computer TEXT, standing TEXT, seen INT,
    UNIQUE (by, execution, computer));
CREATE INDEX authors_doubted ON authors (standing) WHERE standing IS NOT 'counts';
CREATE INDEX authors_by_time ON authors (seen);

-- `seq` is the order of arrival, which cursors count in. Read `line` as `WHOLE_LINE`.
CREATE TABLE records (
    seq INTEGER PRIMARY KEY, id TEXT, sig TEXT, entity TEXT, kind TEXT, clock INT, seen INT,
    author INT, commit_n INT, at INT, source TEXT, line TEXT, UNIQUE (id, sig));
CREATE INDEX records_by_entity ON records (entity, clock);
CREATE INDEX records_by_clock ON records (clock);

CREATE TABLE aside (
    digest BLOB PRIMARY KEY, fault TEXT, detail TEXT, ref TEXT, commit_n INT, line TEXT, due INT);
"""
HAS_COMMIT = "SELECT 1 FROM commits WHERE oid = ?"

# Two fifths of a line say what the other columns of its row do. Once a mesh has needed a
# generation, that head is left out. Python's `%` and SQLite's `printf` both fill it in.
_HEAD = (
    '{"v":1,"id":"%s","kind":"%s","entity":"%s","clock":%d,"at":%d,"computer":"%s","by":"%s",'
    '"execution":%s,"source":"%s","tainted":'
)
# Only a row whose line lacks its head has `at` and `source`.
WHOLE_LINE = f"""iif(source IS NULL, line, (
    SELECT printf('{_HEAD}', id, kind, entity, clock, at, computer, by,
        json_quote(nullif(execution, '')), source)
    FROM authors WHERE n = author) || line)"""
StoredLine = tuple[int | None, str | None, str]  # the columns `at`, `source` and `line`


class Db(sqlite3.Connection):
    """A connection, with a short way to ask for each shape of answer."""

    inode: int | None = None  # for a reader of the index, that of the file which it has open

    def one(self, sql: str, parameters: Parameters = ()) -> Row | None:
        """Return the first row of a query, or None."""
        rows = self.all(f"{sql} LIMIT 1", parameters)
        if not rows:
            return None
        return rows[0]

    def all(self, sql: str, parameters: Parameters = ()) -> list[Row]:
        return self.execute(sql, parameters).fetchall()

    def value(self, sql: str, parameters: Parameters = ()) -> Any:
        """Return the first column of the first row, or None."""
        row = self.one(sql, parameters)
        if row is None:
            return None
        return row[0]

    def column(self, sql: str, parameters: Parameters = ()) -> list[Any]:
        """Return the first column of every row."""
        return [row[0] for row in self.execute(sql, parameters)]


def connect(path: str, mode: str, timeout: float = 5) -> Db:
    """Open a database. `mode` is SQLite's: ro, rw, or rwc to create the file."""
    escaped = path.replace("%", "%25").replace("?", "%3f").replace("#", "%23")
    db = sqlite3.connect(
        f"file:{escaped}?mode={mode}",
        timeout=timeout,
        detect_types=sqlite3.PARSE_DECLTYPES,
        isolation_level=None,
        factory=Db,
        uri=True,
    )
    db.row_factory = Row
    return db


def without_head(record: AnyRecord, line: str) -> StoredLine:
    """Return what stores a line without its head. One that is spelled unusually stays whole."""
    execution = f'"{record.execution}"' if record.execution else "null"
    what = (record.id, record.kind, record.entity, record.clock, record.at)
    head = _HEAD % (*what, record.computer, record.by, execution, record.source)
    if not line.startswith(head):
        return None, None, line
    return record.at, record.source, line.removeprefix(head)


def has_commit(db: Db, oid: str) -> bool:
    """Say whether a commit is indexed."""
    return db.one(HAS_COMMIT, [oid]) is not None


def is_damage(error: sqlite3.Error) -> bool:
    """Say whether the file is damaged, so that starting it afresh would cure `error`.

    "No such table" is not damage: an index whose tables have changed is never opened.
    """
    return _code(error) in _DAMAGE_CODES or str(error).startswith(_DAMAGE_MESSAGES)


def is_bug(error: sqlite3.Error) -> bool:
    """Say whether our own SQL caused `error`, and not the file, the disk or another process."""
    if is_damage(error):
        return False
    code = _code(error)
    return code is None or code in _BUG_CODES


def _code(error: sqlite3.Error) -> int | None:
    """Return SQLite's result code, or None for an error that Python's own module raised."""
    extended: int | None = getattr(error, "sqlite_errorcode", None)
    if extended is None:
        return None
    return extended & _PRIMARY_CODE


def _schema_checksum(db: Db) -> int:
    """Sum up the definitions of all the tables, in the 31 bits that `user_version` has."""
    definitions = db.value("SELECT CAST(group_concat(sql) AS BLOB) FROM sqlite_schema")
    return crc32(definitions or b"") >> 1


def _is_whole(db: Db) -> bool:
    """Say whether an index has the tables that it was built with, and a readable state."""
    (built_with,) = db.column("PRAGMA user_version")
    if built_with != _schema_checksum(db):
        return False
    return bool(db.value("SELECT value IS NULL OR json_valid(value) FROM state"))


class Index:
    """The index's file. It is named after the code, so two versions never read each other's."""

    def __init__(self, mesh_dir: str) -> None:
        self._mesh_dir = mesh_dir
        self.path = f"{mesh_dir}/index-{fingerprint.of_code(mesh_dir)}.db"
        self._idle: Db | None = None

    def reader(self) -> Db | None:
        """Return a connection that needs no write access. None if there is no usable index."""
        idle, self._idle = self._idle, None
        if idle and idle.inode == self._inode():
            return idle
        if idle:
            idle.close()
        return self._open_reader()

    def _open_reader(self) -> Db | None:
        inode = self._inode()
        try:
            db = connect(self.path, "ro")
        except sqlite3.OperationalError:
            return None
        with suppress(sqlite3.DatabaseError):
            db.execute(_READING)
            # If it was replaced meanwhile, this is the old file paired with the new one's -wal.
            if inode and _is_whole(db) and self._inode() == inode:
                db.inode = inode
                return db
        db.close()
        return None

    def _inode(self) -> int | None:
        try:
            return os.stat(self.path).st_ino
        except OSError:
            return None

    @contextmanager
    def using(self, reader: Db) -> Iterator[None]:
        """Release a reader at the end of a block."""
        try:
            yield
        except BaseException:
            reader.close()  # a query that was cut short would keep it at an old snapshot
            raise
        self.release(reader)

    def release(self, reader: Db) -> None:
        """Keep a reader for the next use. Opening one costs as much as twenty queries."""
        if self._idle or reader.inode is None:
            reader.close()
        else:
            reader.rollback()
            self._idle = reader

    def close(self) -> None:
        """Close the reader that is kept for the next use."""
        if self._idle:
            self._idle.close()
            self._idle = None

    def delete(self) -> None:
        self.close()
        for suffix in ("", "-wal", "-shm", ".new"):
            files.remove(self.path + suffix)

    @contextmanager
    def replacement(self, tables: str) -> Iterator[Db]:
        """Yield an empty index, which replaces this one once it is filled. Needs the write lock.

        Until then nobody else opens it, so it needs no journal, and each page is written once.
        """
        self.delete()
        fingerprint.remove_superseded(self._mesh_dir, "index-")
        new = f"{self.path}.new"
        try:
            with closing(connect(new, "rwc")) as db:
                db.executescript(f"PRAGMA page_size=16384; PRAGMA journal_mode=OFF; {_WRITING}")
                db.executescript(f"BEGIN; {TABLES} {tables} COMMIT;")
                yield db
                db.executescript(f"PRAGMA user_version={_schema_checksum(db)}")
                db.executescript("PRAGMA journal_mode=WAL")
            os.replace(new, self.path)
        finally:
            files.remove(new)

    @contextmanager
    def writer(self) -> Iterator[Db | None]:
        """Yield a connection that writes, or None without a usable index. Needs the write lock.

        A read-only `.git` cannot be read without the -wal and -shm files. SQLite removes them when
        the last connection closes, unless that one is read-only, so a reader outlasts the writer.
        """
        reader = self.reader()
        if reader is None:
            yield None
            return
        with self.using(reader), closing(connect(self.path, "rw")) as db:
            db.executescript(_WRITING)
            try:
                yield db
            finally:
                with suppress(sqlite3.Error):  # the next writer does it
                    db.rollback()
                    db.executescript("PRAGMA busy_timeout=20; PRAGMA wal_checkpoint(TRUNCATE)")


def temporary(tables: str) -> Db:
    """Create a private index, for when the shared one can be neither used nor mended."""
    db = connect("", "rwc")
    db.executescript(TABLES + tables)
    return db


def new_epoch() -> str:
    return os.urandom(4).hex()
