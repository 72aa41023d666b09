"""Typed access to a table of the index."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from operator import attrgetter
from typing import Generic, TypeVar

from gitmesh.errors import Invalid
from gitmesh.store.index import Db, Parameters
from gitmesh.structs import Struct

R = TypeVar("R", bound=Struct)

_LARGEST_LIMIT = 1 << 31
_NO_LIMIT = -1  # as SQLite spells it


class Sql:
    """A piece of SQL with its named parameters.

    It is how the module that owns a table lends a condition or a subquery to another module.
    """

    __slots__ = ("parameters", "text")

    def __init__(self, text: str, /, *parts: Sql, **parameters: object) -> None:
        """`parts` are the pieces that were formatted into `text`."""
        self.text = text
        self.parameters = parameters
        for part in parts:
            self.parameters |= part.parameters

    def __str__(self) -> str:
        return self.text

    def __and__(self, other: Sql) -> Sql:
        """Join two conditions by AND."""
        return Sql(f"({self}) AND ({other})", self, other)

    def __or__(self, other: Sql) -> Sql:
        """Join two queries by UNION."""
        return Sql(f"{self} UNION {other}", self, other)


ALWAYS = Sql("1")


def values(name: str, items: Iterable[object]) -> Sql:
    """Return a subquery that selects `items`, passed as one parameter called `name`."""
    return Sql(f"(SELECT value FROM json_each(:{name}))", **{name: json.dumps(list(items))})


class Page(Generic[R]):
    """The first rows that a query found, and how many it found in all."""

    __slots__ = ("rows", "total")

    def __init__(self, rows: list[R], total: int) -> None:
        self.rows = rows
        self.total = total


class Table(Generic[R]):
    """A table whose columns are the fields of `row_type`.

    A column that is declared as JSON_TEXT or BOOL_INT is decoded as it is read. A `clause` is the
    SQL that follows the table's name. `computed` has the SQL of each field that is not read as it
    is stored.
    """

    def __init__(
        self,
        name: str,
        row_type: type[R],
        schema: str = "",
        *,
        computed: Mapping[str, str] | None = None,
    ) -> None:
        self.name = name
        self.row_type = row_type
        self.schema = schema
        fields = row_type._fields
        selected = {field: f'{name}."{field}"' for field in fields}
        selected.update(computed or {})
        self.select = f"SELECT {', '.join(selected.values())}"
        columns = '", "'.join(fields)
        placeholders = ", ".join("?" * len(fields))
        self._replace = f'REPLACE INTO {name} ("{columns}") VALUES ({placeholders})'
        self._values_of = attrgetter(*fields)

    def query(self, db: Db, sql: str, parameters: Parameters = ()) -> Iterator[R]:
        """Run a whole query that begins with `self.select`."""
        fields = self.row_type._fields
        for stored in db.execute(sql, parameters):
            row = object.__new__(self.row_type)
            for field, value in zip(fields, stored, strict=True):
                setattr(row, field, value)
            yield row

    def all(self, db: Db, clause: str, parameters: Parameters = ()) -> list[R]:
        return list(self.query(db, f"{self.select} FROM {self.name} {clause}", parameters))

    def first(self, db: Db, clause: str, parameters: Parameters = ()) -> R | None:
        rows = self.all(db, f"{clause} LIMIT 1", parameters)
        return rows[0] if rows else None

    def get(self, db: Db, id: str | None) -> R | None:
        return self.first(db, "WHERE id = ?", [id])

    def page(
        self, db: Db, where: Sql, order: str, limit: int, *, index: str = "", skip: int = 0
    ) -> Page[R]:
        """Return `limit` rows that meet a condition, or for 0 all, after the first `skip`."""
        if limit < 0:
            raise Invalid("the limit is negative", "give a count, or 0 for all")
        clause = f"WHERE {where}"
        if index:
            clause = f"INDEXED BY {index} {clause}"
        most = min(limit, _LARGEST_LIMIT) or _NO_LIMIT
        window = f"ORDER BY {order} LIMIT {most:d} OFFSET {skip:d}"
        rows = self.all(db, f"{clause} {window}", where.parameters)
        if len(rows) != most and not skip:
            return Page(rows, len(rows))
        total = db.value(f"SELECT count(*) FROM {self.name} {clause}", where.parameters)
        return Page(rows, total)

    def ids_where(self, where: Sql) -> Sql:
        """Return a query for the ids of the rows that meet a condition."""
        return Sql(f"SELECT id FROM {self.name} WHERE {where}", where)

    def has_sql(self, id: str, where: Sql) -> Sql:
        """Return SQL for whether the row whose id is in the column `id` meets a condition."""
        sql = f"EXISTS (SELECT 1 FROM {self.name} WHERE {self.name}.id = {id} AND {where})"
        return Sql(sql, where)

    def put(self, db: Db, row: R) -> None:
        """Insert a row, in place of any that has its key."""
        stored = [
            _ENCODERS[type(value)](value) if type(value) in _ENCODERS else value
            for value in self._values_of(row)
        ]
        db.execute(self._replace, stored)

    def delete(self, db: Db, id: str) -> bool:
        """Delete a row, and say whether there was one."""
        return db.execute(f"DELETE FROM {self.name} WHERE id = ?", [id]).rowcount > 0


def _list_as_json(items: list[object]) -> str:
    return json.dumps(items) if items else "[]"  # most are empty, and `dumps` is slow to start


# sqlite3 would take a bool, but only after a slow search for an adapter.
_ENCODERS: dict[type, Callable[..., object]] = {
    list: _list_as_json,
    dict: json.dumps,
    bool: int,
}
