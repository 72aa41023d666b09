"""Questions about the indexed records themselves, and about their authors."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING

from gitmesh.store import layout
from gitmesh.store.index import WHOLE_LINE, Db
from gitmesh.store.tables import Page, Sql, Table, values
from gitmesh.structs import Struct

if TYPE_CHECKING:
    from gitmesh.records.envelope import AnyRecord

# Without NOT INDEXED, SQLite may scan a whole index to spare itself a DISTINCT.
_ARRIVED = "records NOT INDEXED CROSS JOIN authors ON n = author WHERE seq > ?"

COUNTS = Sql("author NOT IN (SELECT n FROM authors WHERE standing IS NOT 'counts')")
NOT_DRAFTS = Sql("kind NOT LIKE 'draft.%'")
UNPUBLISHED = Sql(
    "commit_n IN (SELECT n FROM commits WHERE NOT published AND ref != :outbox)",
    outbox=layout.OUTBOX,
)


class IndexedLine(Struct):
    seq: int  # its place in the order of arrival
    seen: int
    line: str

    def record(self) -> AnyRecord:
        from gitmesh.records.envelope import Record  # most hooks read no record

        return Record.as_counted(json.loads(self.line), self.seen)

    def record_as_signed(self) -> AnyRecord:
        from gitmesh.records.envelope import Record  # likewise

        return Record.of(json.loads(self.line), self.seen)


class Arrival(Struct):
    entity: str
    kind: str
    by: str


_RECORDS = Table("records", IndexedLine, computed={"line": WHOLE_LINE})


def page(db: Db, where: Sql, order: str, limit: int) -> Page[IndexedLine]:
    """Return records by a condition on `id`, `kind`, `entity`, `clock` and `seq`."""
    return _RECORDS.page(db, where, order, limit)


def record(db: Db, record_id: str) -> AnyRecord | None:
    """Return the first record that has this id."""
    found = _RECORDS.first(db, "WHERE id = ? ORDER BY clock", [record_id])
    return found.record() if found else None


def last_record(db: Db, entity: str | None, kind: str, until: int) -> AnyRecord | None:
    """Return an entity's last record of one kind that counts, up to a reading of the clock."""
    clause = """CROSS JOIN authors ON n = author
        WHERE entity = ? AND kind = ? AND standing = 'counts' AND clock <= ? ORDER BY clock DESC"""
    found = _RECORDS.first(db, clause, [entity, kind, until])
    return found.record() if found else None


def records_of(db: Db, entity: str) -> list[AnyRecord]:
    """Return an entity's records that count, the oldest first."""
    clause = """CROSS JOIN authors ON n = author
        WHERE entity = ? AND standing = 'counts' ORDER BY clock, id"""
    return [found.record() for found in _RECORDS.all(db, clause, [entity])]


def signed_by(db: Db, public_key: str, entity: str) -> list[AnyRecord]:
    """Return the records that a computer has signed about an entity, whether or not they count."""
    clause = "CROSS JOIN authors ON n = author WHERE entity = ? AND computer = ?"
    return [found.record() for found in _RECORDS.all(db, clause, [entity, public_key])]


def record_ids(db: Db, entity: str, kind: str) -> list[str]:
    return db.column("SELECT id FROM records WHERE entity = ? AND kind = ?", [entity, kind])


def entities_starting_with(db: Db, prefix: str, limit: int) -> list[str]:
    sql = "SELECT DISTINCT entity FROM records WHERE entity >= ?1 AND entity < ?1 || '~' LIMIT ?2"
    return db.column(sql, [prefix, limit])


def record_ids_starting_with(db: Db, prefix: str, limit: int) -> list[str]:
    sql = "SELECT DISTINCT id FROM records WHERE id >= ?1 AND id < ?1 || '~' LIMIT ?2"
    return db.column(sql, [prefix, limit])


def lines(db: Db, where: Sql) -> Iterator[str]:
    """Yield the records that meet a condition, in order, and then the readable set-aside lines."""
    indexed = f"SELECT {WHOLE_LINE} FROM records WHERE {where} ORDER BY clock, id, sig"
    for (line,) in db.execute(indexed, where.parameters):
        yield line
    for (line,) in db.execute("SELECT line FROM aside WHERE line IS NOT NULL ORDER BY line"):
        yield line


def stored_lines(db: Db, where: Sql) -> Iterator[bytes]:
    """Yield the lines of the records that meet a condition, in any order."""
    for (line,) in db.execute(f"SELECT {WHOLE_LINE} FROM records WHERE {where}", where.parameters):
        yield line.encode()


def arrivals(db: Db, since: int) -> list[Arrival]:
    """Return what the records that arrived after `since` are about, and who wrote them."""
    rows = db.execute(f"SELECT DISTINCT entity, kind, by FROM {_ARRIVED}", [since])
    return [Arrival(entity=entity, kind=kind, by=by) for entity, kind, by in rows]


def with_id(record_id: str) -> Sql:
    return Sql("id = :id", id=record_id)


def of_kind(kind: str) -> Sql:
    return Sql("kind = :kind", kind=kind)


def of_kind_or_group(name: str) -> Sql:
    """Return the condition for one kind, such as `task.closed`, or for a group, such as `task`."""
    return Sql("kind = :kind OR substr(kind, 1, length(:kind) + 1) = :kind || '.'", kind=name)


def not_of_kinds(kinds: list[str]) -> Sql:
    hidden = values("hidden_kinds", kinds)
    return Sql(f"kind NOT IN {hidden}", hidden)


def about(entities: Sql) -> Sql:
    """Return the condition for a record to be about one of the entities that a query selects."""
    return Sql(f"entity IN ({entities})", entities)


def arrived_after(seq: int) -> Sql:
    return Sql("seq > :since", since=seq)


def since(moment: int) -> Sql:
    """Return the condition for a record to be from a moment on. No clock is before its time."""
    return Sql("clock >= :moment AND records.seen >= :moment", moment=moment)


def entities_since(moment: int, letter: str) -> Sql:
    """Return a query for the entities of one type that have a record from a moment on."""
    where = since(moment)
    sql = f"SELECT entity FROM records WHERE {where} AND substr(entity, 1, 1) = :letter"
    return Sql(sql, where, letter=letter)


def activity_since(db: Db, moment: int, letter: str) -> list[Arrival]:
    """Return what the records from a moment on, of one type of entity, are about, and by whom."""
    sql = f"""SELECT DISTINCT entity, kind, by FROM records INDEXED BY records_by_clock
        CROSS JOIN authors ON n = author
        WHERE {since(moment)} AND substr(entity, 1, 1) = :letter AND standing = 'counts'"""
    rows = db.execute(sql, {"moment": moment, "letter": letter})
    return [Arrival(entity=entity, kind=kind, by=by) for entity, kind, by in rows]


def first_arrival_since(db: Db, moment: int) -> int | None:
    """Return the `seq` of the first to arrive of the records from a moment on."""
    sql = f"SELECT min(seq) FROM records INDEXED BY records_by_clock WHERE {since(moment)}"
    seq: int | None = db.value(sql, {"moment": moment})
    return seq


def first_clock(db: Db) -> int:
    return int(db.value("SELECT min(clock) FROM records") or 0)


def arrived_kinds(db: Db, since: int, actor: str) -> tuple[set[str], set[str]]:
    """Return the kinds of the records that arrived after `since`: `actor`'s, and others'."""
    own: set[str] = set()
    others: set[str] = set()
    for kind, is_own in db.execute(f"SELECT DISTINCT kind, by = ? FROM {_ARRIVED}", [actor, since]):
        if is_own:
            own.add(kind)
        else:
            others.add(kind)
    return own, others


def actor_last_seen(db: Db, actor: str | None) -> int | None:
    sql = "SELECT max(seen) FROM authors WHERE by = ? AND standing = 'counts'"
    seen: int | None = db.value(sql, [actor])
    return seen


def computer_last_seen(db: Db, public_key: str) -> int:
    sql = "SELECT seen FROM authors WHERE computer = ? ORDER BY seen DESC"
    return int(db.value(sql, [public_key]) or 0)


def last_seen_sql(actor: str, execution: str) -> str:
    """Return SQL for when an execution last wrote. Both arguments are SQL too."""
    return f"""(SELECT max(seen) FROM authors
        WHERE by = {actor} AND execution = {execution} AND standing = 'counts')"""


def active_since(moment: int) -> Sql:
    """Return a subquery of the authors that have written since then: by, execution and seen."""
    sql = """(SELECT by, execution, max(seen) AS seen FROM authors INDEXED BY authors_by_time
        WHERE seen > :active_since AND standing = 'counts' GROUP BY by, execution)"""
    return Sql(sql, active_since=moment)


def first_seen(db: Db, entity: str) -> int | None:
    """Return the time of an entity's first record."""
    seen: int | None = db.value("SELECT min(seen) FROM records WHERE entity = ?", [entity])
    return seen
