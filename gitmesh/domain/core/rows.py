"""What the concepts' rows have in common: a stamp, an id, often a task, and how they are listed."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, TypedDict, TypeVar

from gitmesh import text
from gitmesh.domain.core import kinds
from gitmesh.domain.core.tx import Tx
from gitmesh.errors import Ambiguous, NotFound
from gitmesh.store.tables import ALWAYS, Page, R, Sql, Table, values
from gitmesh.structs import Struct

if TYPE_CHECKING:
    from gitmesh.json_types.common import Listing
    from gitmesh.records.envelope import AnyRecord, Source

    class Stamp(TypedDict):
        by: str
        source: Source
        tainted: bool
        clock: int
        at: int


Item = TypeVar("Item")

STAMP_COLUMNS = "by TEXT, source TEXT, tainted BOOL_INT, clock INT, at INT"
_CANDIDATES = 5  # that an error names
_LIST_COMMANDS = {
    "message": "mail inbox --all",
    "draft": "outbox list",
    "repository": "repo list",
    **{noun: f"log --kind {noun}" for noun in ("run", "result", "execution", "checkout")},
}


class Stamped(Struct):
    """A row that says who stated it, how that is known, and when."""

    by: str
    source: Source
    tainted: bool
    clock: int
    at: int


def stamp(record: AnyRecord, dated: int | None = None) -> Stamp:
    """Return a record's values for the fields of `Stamped`. An import gives the original date."""
    return {
        "by": record.by,
        "source": record.source,
        "tainted": record.tainted,
        "clock": record.clock,
        "at": record.at if dated is None else dated,
    }


def find(tx: Tx, table: Table[R], letter: str, typed: str, where: Sql = ALWAYS) -> R:
    """Find the row whose id starts with `typed`, in any letter case, with or without its letter."""
    start = text.one_line(typed, 80).lower()
    rows = []
    if start:
        prefix = f"{letter}-{start.removeprefix(f'{letter}-')}"
        clause = f"WHERE id >= :prefix AND id < :prefix || '~' AND {where} LIMIT {_CANDIDATES + 1}"
        rows = table.all(tx.db, clause, {"prefix": prefix, **where.parameters})
    if len(rows) > 1:
        candidates = [getattr(row, "id") for row in rows[:_CANDIDATES]]  # noqa: B009
        if len(rows) > _CANDIDATES:
            candidates.append("...")
        raise Ambiguous(f"{start} could be {', '.join(candidates)}", "give more of the id")
    if not rows:
        noun = kinds.NOUN_BY_LETTER[letter].name
        command = _LIST_COMMANDS.get(noun, f"{noun} list")
        hint = f"`mesh {command}` shows the ids{tx.sync_hint}"
        raise NotFound(f"there is no {noun} {start!r}", hint)
    return rows[0]


def with_ids(wanted: Iterable[str]) -> Sql:
    """Return the condition for a row of any table to have one of these ids."""
    listed = values("row_ids", wanted)
    return Sql(f"id IN {listed}", listed)


def ids_on_tasks(table: Table[R], task_ids: Sql) -> Sql:
    """Return a query for the ids of a table's rows whose `task` is one of these."""
    return table.ids_where(Sql(f"task IN {task_ids}", task_ids))


def by_letter(column: str, conditions: Mapping[str, Sql | None]) -> Sql:
    """Return the condition that is given for the letter of the id in `column`.

    None refuses every id with that letter. A letter that is not given passes.
    """
    cases = " ".join(f"WHEN '{letter}' THEN {each or 0}" for letter, each in conditions.items())
    parts = filter(None, conditions.values())
    return Sql(f"CASE substr({column}, 1, 1) {cases} ELSE 1 END", *parts)


def selected(tx: Tx, query: Sql) -> set[str]:
    """Run a query for ids."""
    return set(tx.db.column(query.text, query.parameters))


def selects_any(tx: Tx, query: Sql) -> bool:
    return bool(tx.db.one(query.text, query.parameters))


def listing(tx: Tx, page: Page[R], describe: Callable[[Tx, R], Item]) -> Listing[Item]:
    """Describe each row of a page."""
    return {"items": [describe(tx, row) for row in page.rows], "total": page.total}


def listed(items: list[Item], limit: int = 0) -> Listing[Item]:
    """Return the first `limit` items, or for 0 all of them, with their total."""
    if limit <= 0:
        return {"items": items, "total": len(items)}
    return {"items": items[:limit], "total": len(items)}
