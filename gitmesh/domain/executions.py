"""An execution is one conversation of a client, or one stretch of a scripted agent's work."""

from __future__ import annotations

from gitmesh import process
from gitmesh.domain.tx import Tx
from gitmesh.records import clock
from gitmesh.records.envelope import Json, Record
from gitmesh.store.catalog import Concept
from gitmesh.store.index import Db, Row
from gitmesh.store.trust import computer_id

HEARTBEAT = 10 * clock.MINUTE
# Any record counts as activity, so a heartbeat is written only in a silence.
SEEN = """(SELECT max(seen) FROM authors
    WHERE by = executions.agent AND execution = executions.id AND standing = 'counts')"""
_STATED = ("checkout", "client", "model", "conversation", "parent", "pid")


def _fold(db: Db, entity: str, records: list[Record]) -> None:
    db.execute("DELETE FROM executions WHERE id = ?", [entity])
    first = next((record for record in records if record.kind == "execution.started"), None)
    if first is None or first.execution != entity:
        return
    row = {field: first.body.get(field) for field in _STATED}
    row |= {"started": first.at, "ended": None, "cause": None, "tainted": False}
    for record in records:
        if record.computer != first.computer:
            continue
        if record.kind == "execution.continued":
            row |= {field: record.body.get(field, row[field]) for field in ("pid", "model")}
            row |= {"ended": None, "cause": None}
        elif record.kind == "execution.ended":
            row |= {"ended": record.at, "cause": record.body["cause"]}
        elif record.kind == "execution.tainted":
            row["tainted"] = True
    db.insert("executions", id=entity, agent=first.by, computer=computer_id(first.computer), **row)


EXECUTION = Concept(
    """CREATE TABLE executions (
        id TEXT PRIMARY KEY, agent TEXT, computer TEXT, checkout TEXT, client TEXT, model TEXT,
        conversation TEXT, parent TEXT, pid INT, started INT, ended INT, cause TEXT, tainted INT);
    CREATE INDEX executions_by_agent ON executions (agent, started);
    CREATE INDEX executions_by_checkout ON executions (checkout, client, started);
    CREATE INDEX executions_by_conversation ON executions (conversation);""",
    _fold,
)


def get(tx: Tx, execution: str | None) -> Row | None:
    return tx.db.one(f"SELECT *, {SEEN} AS seen FROM executions WHERE id = ?", [execution])


def latest(tx: Tx, agent: str | None) -> Row | None:
    """The agent's most recently active execution, subagents aside."""
    recent = "SELECT * FROM executions WHERE agent = ? AND parent IS NULL ORDER BY started DESC"
    sql = f"SELECT *, {SEEN} AS seen FROM ({recent} LIMIT 8) executions ORDER BY seen DESC"
    return tx.db.one(sql, [agent])


def live(tx: Tx, where: str = "1", **parameters: object) -> list[Row]:
    """Those that have not ended, gone stale or lost their process, the most active first."""
    rows = tx.db.all(
        "SELECT executions.*, max(authors.seen) AS seen FROM authors INDEXED BY authors_by_time"
        " CROSS JOIN executions ON id = execution AND agent = by"
        f" WHERE authors.seen > :since AND standing = 'counts' AND ended IS NULL AND {where}"
        " AND NOT EXISTS (SELECT 1 FROM executions up WHERE up.id = executions.parent AND up.ended)"
        " GROUP BY id ORDER BY seen DESC",
        {"since": tx.now - tx.config.duration("tasks.stale_after"), **parameters},
    )
    return [row for row in rows if not _lost_process(tx, row)]


def _lost_process(tx: Tx, row: Row) -> bool:
    # A sandbox has process ids of its own, and would take every client for dead.
    local = row["pid"] and row["computer"] == tx.computer and tx.store.writable
    return bool(local and not process.alive(row["pid"]))


def conversation_seen(tx: Tx, conversation: str) -> int | None:
    sql = f"SELECT max({SEEN}) FROM executions WHERE conversation = ?"
    seen: int | None = tx.db.value(sql, [conversation])
    return seen


def is_tainted(tx: Tx, row: Row) -> bool:
    """A conversation and its subagents pass text to each other, so they share their taint."""
    if row["conversation"] is None:
        tainted = "SELECT 1 FROM executions WHERE agent = ? AND tainted"
        return bool(
            tx.db.one(tainted, [row["agent"]])
            and live(tx, "agent = :agent AND tainted AND conversation IS NULL", agent=row["agent"])
        )
    sql = "SELECT 1 FROM executions WHERE conversation = ? AND ? IN (id, parent) AND tainted"
    return bool(tx.db.one(sql, [row["conversation"], row["parent"] or row["id"]]))


def taint(tx: Tx) -> None:
    if tx.actor.execution and not tx.actor.tainted:
        tx.record("execution.tainted", tx.actor.execution, {}, source="observed")
        tx.actor.tainted = True


def describe(tx: Tx, row: Row) -> Json:
    provider = row["client"] or tx.db.value(
        "SELECT provider FROM actors WHERE id = ?", [row["agent"]]
    )
    seen = tx.db.value(f"SELECT {SEEN} FROM executions WHERE id = ?", [row["id"]])
    return {
        "id": row["id"],
        **tx.named(agent=row["agent"], computer=row["computer"], checkout=row["checkout"]),
        "provider": provider,
        "model": row["model"],
        "parent": row["parent"],
        "started_at": clock.rfc3339(row["started"]),
        "ended_at": row["ended"] and clock.rfc3339(row["ended"]),
        "last_seen": clock.rfc3339(seen or row["started"]),
        "under_taint": is_tainted(tx, row),
    }
