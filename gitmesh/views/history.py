"""The records themselves: `log` and `export`."""

from __future__ import annotations

import json
from collections.abc import Callable

from gitmesh import text
from gitmesh.domain import attempts, messages, tasks
from gitmesh.domain.tx import Tx
from gitmesh.records import clock
from gitmesh.records.envelope import Json
from gitmesh.store.index import Row
from gitmesh.store.trust import computer_id
from gitmesh.views import cursors

_ABOUT_TASK = " UNION ".join(
    f"SELECT id FROM {table} WHERE {column} = :task"
    for table, column in (
        *((table, "task") for table in ("claims", "decisions", "attempts", "results", "runs")),
        *(("handoffs", "task"), ("messages", "mailbox"), ("tasks", "id")),
    )
)


def visible(tx: Tx) -> str:
    """SQL for the records that count and that the caller may see."""
    counts = "author NOT IN (SELECT n FROM authors WHERE standing IS NOT 'counts')"
    if tx.actor.is_person:
        return counts
    return f"""{counts} AND CASE substr(entity, 1, 1)
        WHEN 'x' THEN EXISTS (SELECT 1 FROM attempts WHERE attempts.id = entity
            AND {attempts.visible(tx)})
        WHEN 'm' THEN EXISTS (SELECT 1 FROM messages WHERE messages.id = entity
            AND {messages.visible(tx)})
        ELSE kind NOT LIKE 'draft.%' END"""


def describe(tx: Tx, row: Row) -> Json:
    record = json.loads(row["line"])
    kept = ("id", "kind", "entity", "execution", "source", "tainted", "body")
    who = tx.named(by=record["by"], computer=computer_id(record["computer"]))
    return {field: record[field] for field in kept} | who | {"at": clock.rfc3339(record["at"])}


def log(
    tx: Tx,
    *,
    task: str | None = None,
    kind: str | None = None,
    since: str | None = None,
    limit: int = 50,
) -> Json:
    """Records, newest first. With `since`, in order of arrival, and `cursor` goes on from there."""
    place, reason = cursors.read(tx, since)
    rows = f"records WHERE {visible(tx)}"
    parameters: Json = {"place": place, "kind": text.one_line(kind or "").lower()}
    if place is not None:
        rows += " AND seq > :place"
    if kind:
        rows += " AND (kind = :kind OR substr(kind, 1, length(:kind) + 1) = :kind || '.')"
    if task:
        rows += f" AND entity IN ({_ABOUT_TASK})"
        parameters["task"] = tasks.find(tx, task)["id"]
    seqs: list[int] = []

    def noting(tx: Tx, row: Row) -> Json:
        seqs.append(row["seq"])
        return describe(tx, row)

    found = tx.listing(rows, parameters, "clock DESC" if place is None else "seq", limit, noting)
    cursor = cursors.current(
        tx, seqs[-1] if place is not None and len(seqs) < found["total"] else None
    )
    return found | {"cursor": cursor, "reset": reason is not None, "reason": reason}


def export(tx: Tx, write: Callable[[str], object]) -> Json:
    """Give `write` every record and message as its signed line. Held drafts are not among them."""
    stored = "SELECT line FROM records WHERE kind NOT LIKE 'draft.%' ORDER BY clock, id, sig"
    total, tainted = 0, False
    for query in (stored, "SELECT line FROM aside WHERE line IS NOT NULL ORDER BY line"):
        for (line,) in tx.db.execute(query):
            write(line)
            total, tainted = total + 1, tainted or '"tainted":true' in line
    return {"total": total, "tainted": tainted}
