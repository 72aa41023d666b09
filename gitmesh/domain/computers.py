"""A computer is a key. Whether its records count is the user's own choice, kept in their config."""

from __future__ import annotations

import os

from gitmesh import text
from gitmesh.domain.tx import Tx
from gitmesh.errors import Invalid
from gitmesh.records import clock, ids
from gitmesh.records.envelope import Json, Record
from gitmesh.store.catalog import Concept
from gitmesh.store.index import Db, Row


def _fold(db: Db, entity: str, records: list[Record]) -> None:
    db.execute("DELETE FROM computers WHERE id = ?", [entity])
    for record in records:
        db.insert("computers", id=entity, key=record.computer, **_state(record))


def _state(record: Record) -> Json:
    return {"name": record.body["name"], "paused": record.body["paused"]}


COMPUTER = Concept(
    "CREATE TABLE computers (id TEXT PRIMARY KEY, key TEXT, name TEXT, paused INT);",
    _fold,
    latest=True,
    public=True,
)


def get(tx: Tx, computer: str) -> Row | None:
    return tx.db.one("SELECT * FROM computers WHERE id = ?", [computer])


def last_seen(tx: Tx, computer: Row) -> int:
    sql = "SELECT seen FROM authors WHERE computer = ? ORDER BY seen DESC"
    return int(tx.db.value(sql, [computer["key"]]) or 0)


def describe(tx: Tx, row: Row) -> Json:
    return {
        "id": row["id"],
        "name": row["name"],
        "trusted": tx.session.trust.admits(row["key"]),
        "paused": bool(row["paused"]),
        "last_seen": clock.rfc3339(last_seen(tx, row)),
        "self": row["id"] == tx.computer,
    }


def find(tx: Tx, typed: str) -> Row:
    named = tx.db.all(
        "SELECT * FROM computers WHERE name = ? COLLATE NOCASE", [text.one_line(typed)]
    )
    return named[0] if len(named) == 1 else tx.find(ids.COMPUTER, "computers", typed)


def introduce(tx: Tx) -> None:
    if get(tx, tx.computer) is None:
        _describe_self(tx, paused=False)


def _describe_self(tx: Tx, *, paused: bool) -> Json:
    name = tx.repo.env.get("MESH_COMPUTER") or os.uname().nodename.partition(".")[0]
    body = {"name": text.one_line(name, 60), "paused": paused}
    tx.record("computer.described", tx.computer, body, source="observed", actor=tx.person)
    return describe(tx, find(tx, tx.computer))


def list_computers(tx: Tx, *, limit: int = 50) -> Json:
    """Every computer that has written to the mesh."""
    return tx.listing("computers", {}, "name, id", limit, describe)


def pause(tx: Tx) -> Json:
    """Have this computer take no handoff or trigger."""
    return _describe_self(tx, paused=True)


def resume(tx: Tx) -> Json:
    """Have this computer take handoffs and triggers again."""
    return _describe_self(tx, paused=False)


def trust(tx: Tx, computer: str) -> Json:
    """Let a computer's records count, past ones too."""
    return _set_trust(tx, find(tx, computer), trusted=True)


def distrust(tx: Tx, computer: str) -> Json:
    """Keep and sync a computer's records, but let them count for nothing."""
    row = find(tx, computer)
    if row["id"] == tx.computer:
        raise Invalid("that is this computer", "`mesh agent revoke` stops one of its agents")
    return _set_trust(tx, row, trusted=False)


def _set_trust(tx: Tx, row: Row, *, trusted: bool) -> Json:
    from gitmesh.config import edit

    for key, wanted in (("trust.listed", trusted), ("trust.distrusted", not trusted)):
        others = [computer for computer in tx.config[key] if computer != row["id"]]
        edit.put(tx.repo, "user", key, [*others, row["id"]] if wanted else others or None)
    return describe(tx, row) | {"trusted": trusted}
