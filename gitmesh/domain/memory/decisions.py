"""A person's decision is active. An agent's is only proposed, until a person accepts it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gitmesh.domain.core import rows
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.identity import agents
from gitmesh.records import ids
from gitmesh.store.tables import ALWAYS, Page, Sql, Table

if TYPE_CHECKING:
    from gitmesh.json_types.memory import DecisionJson, DecisionStatus


class Decision(rows.Stamped):
    id: str
    text: str
    why: str | None
    paths: list[str]
    task: str | None
    supersedes: str | None
    external_id: str | None
    accepted_by: str | None
    retired_why: str | None
    status: DecisionStatus

    @property
    def digest(self) -> str:
        """What a person's acceptance names, to say which words they read."""
        return ids.digest(self.text, self.why or "").hex()[:40]


TABLE = Table(
    "decisions",
    Decision,
    f"""CREATE TABLE decisions (
        id TEXT PRIMARY KEY, text TEXT, why TEXT, paths JSON_TEXT, task TEXT, supersedes TEXT,
        external_id TEXT, accepted_by TEXT, retired_why TEXT, status TEXT, {rows.STAMP_COLUMNS});
    CREATE INDEX decisions_by_status ON decisions (status, clock);
    CREATE INDEX decisions_by_task ON decisions (task) WHERE task IS NOT NULL;
    CREATE INDEX decisions_by_older ON decisions (supersedes) WHERE supersedes IS NOT NULL;""",
)


def find(tx: Tx, typed: str) -> Decision:
    return rows.find(tx, TABLE, ids.DECISION, typed)


def successors(tx: Tx, decision: str | None) -> list[Decision]:
    """Return the accepted decisions that supersede this one."""
    clause = "WHERE supersedes = ? AND accepted_by IS NOT NULL ORDER BY clock"
    return TABLE.all(tx.db, clause, [decision])


def predecessors(tx: Tx, decision: Decision, limit: int) -> list[Decision]:
    """Return the decision that this one supersedes, the one which that does, and so on."""
    found: list[Decision] = []
    while decision.supersedes and len(found) < limit:
        earlier = TABLE.get(tx.db, decision.supersedes)
        if earlier is None:
            break
        found.append(earlier)
        decision = earlier
    return found


def not_superseded(tx: Tx, limit: int, skip: int) -> Page[Decision]:
    """Return the proposed decisions, then the active and then the retired, the newest first."""
    order = "status != 'proposed', status != 'active', clock DESC"
    where = Sql("status IN ('proposed', 'active', 'retired')")
    return TABLE.page(tx.db, where, order, limit, skip=skip)


def active_successors(tx: Tx, decision: str | None) -> list[str]:
    return [later.id for later in successors(tx, decision) if later.status == "active"]


def newest(tx: Tx, limit: int, *, all: bool) -> Page[Decision]:
    """Return the active and proposed decisions or, with `all`, every one."""
    where = ALWAYS if all else Sql("status IN ('active', 'proposed')")
    return TABLE.page(tx.db, where, "clock DESC, id", limit)


def of_task(tx: Tx, task: str) -> list[Decision]:
    return TABLE.all(tx.db, "WHERE task = ? ORDER BY clock", [task])


def retired(tx: Tx) -> list[Decision]:
    """Return the retired decisions, the newest first."""
    return TABLE.all(tx.db, "WHERE status = 'retired' ORDER BY clock DESC")


def proposed(tx: Tx, limit: int) -> Page[Decision]:
    return TABLE.page(tx.db, Sql("status = 'proposed'"), "clock", limit)


def in_conflict(tx: Tx, limit: int) -> Page[Decision]:
    """Return the active decisions that supersede the same one as another does."""
    contested = """SELECT supersedes FROM decisions
        WHERE supersedes IS NOT NULL AND +status = 'active'
        GROUP BY supersedes HAVING count(*) > 1"""
    where = Sql(f"status = 'active' AND supersedes IN ({contested})")
    return TABLE.page(tx.db, where, "clock", limit)


def among(tx: Tx, decision_ids: Sql, limit: int) -> Page[Decision]:
    """Return the decisions that a query names, the active and then the newest first."""
    where = Sql(f"id IN ({decision_ids})", decision_ids)
    return TABLE.page(tx.db, where, "status != 'active', clock DESC", limit)


def active_among(tx: Tx, decision_ids: Sql, limit: int, also: Sql = ALWAYS) -> Page[Decision]:
    """Return the active decisions that a query names, the newest first."""
    # A `+` keeps SQLite from going through all active decisions by their index.
    where = Sql(f"id IN ({decision_ids}) AND +status = 'active'", decision_ids)
    return TABLE.page(tx.db, where & also, "+clock DESC", limit)


def active_except(tx: Tx, decision_ids: Sql, limit: int, also: Sql = ALWAYS) -> Page[Decision]:
    where = Sql(f"status = 'active' AND id NOT IN ({decision_ids})", decision_ids)
    return TABLE.page(tx.db, where & also, "clock DESC", limit)


def relevant_ids(task_ids: Sql, touching: Sql) -> Sql:
    """Return a query for the decisions that are about these tasks, or that `touching` names."""
    return rows.ids_on_tasks(TABLE, task_ids) | touching


def imported(tx: Tx) -> list[Decision]:
    return TABLE.all(tx.db, "WHERE external_id IS NOT NULL ORDER BY clock, id")


def imported_as(tx: Tx, external_id: str) -> Decision | None:
    clause = "WHERE external_id = ? COLLATE NOCASE ORDER BY clock DESC"
    return TABLE.first(tx.db, clause, [external_id])


def describe(tx: Tx, decision: Decision) -> DecisionJson:
    rivals = []
    if decision.status == "active":
        rivals = active_successors(tx, decision.supersedes)
    return {
        "id": decision.id,
        "text": decision.text,
        "status": decision.status,
        "why": decision.why,
        "task": decision.task,
        "supersedes": decision.supersedes,
        "external_id": decision.external_id,
        "retired_why": decision.retired_why,
        "paths": decision.paths,
        "superseded_by": [later.id for later in successors(tx, decision.id)],
        "conflicts_with": [rival for rival in rivals if rival != decision.id],
        "accepted_by": decision.accepted_by,
        "accepted_by_name": agents.optional_name(tx, decision.accepted_by),
        **agents.origin(tx, decision),
    }
