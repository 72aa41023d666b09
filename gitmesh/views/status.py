"""The state of the whole mesh, for the person who supervises it."""

from __future__ import annotations

from gitmesh.domain import (
    agents,
    decisions,
    dependencies,
    executions,
    handoffs,
    messages,
    outbox,
    relations,
    tasks,
)
from gitmesh.domain.tx import Tx, listed
from gitmesh.records import clock
from gitmesh.records.envelope import Json
from gitmesh.store import freshness
from gitmesh.store.index import Row
from gitmesh.views import status_claims


def status(tx: Tx, *, limit: int = 50) -> Json:
    """A list for each section, of at most `limit` items. `totals` counts them all."""
    held = status_claims.current(tx)
    working = tx.db.all(
        "SELECT * FROM tasks WHERE status IN ('active', 'blocked') AND owner IS NOT NULL"
        f" ORDER BY {tasks.ORDER}"
    )
    stale = {row["id"]: row for row in working if tasks.is_stale(tx, row, tasks.hold_of(tx, row))}
    reserved = "tasks WHERE status = 'open' AND reserved_for IS NOT NULL"
    sections = {
        "mail": messages.inbox(tx, limit=limit),
        "blocked": tasks.list_tasks(tx, status=["blocked"], limit=limit),
        "proposals": _decisions(tx, "status = 'proposed'", limit),
        "outbox": outbox.list_drafts(tx, limit=limit),
        "reviews": tasks.list_tasks(tx, status=["review"], limit=limit),
        "handoffs": listed(_offers(tx), limit),
        "conflicting_decisions": _decisions(tx, _IN_CONFLICT, limit),
        "cycles": tx.listing("edges WHERE ignored", {}, "rank", limit, _cycle),
        "overlaps": listed(status_claims.meetings(tx, held), limit),
        "agents": listed(_at_work(tx, [row for row in working if row["id"] not in stale]), limit),
        "stale": listed([_stale(tx, row) for row in stale.values()], limit),
        "reserved": tx.listing(reserved, {}, tasks.ORDER, limit, tasks.describe),
        "ready": tasks.ready(tx, limit=limit),
        "claims": listed(status_claims.by_holder(tx, held, limit), limit),
        "relations": listed(relations.relations(tx), limit),
    }
    counts = tx.db.all("SELECT status, count(*) FROM tasks GROUP BY status")
    return {
        "you": agents.whoami(tx),
        **{name: section["items"] for name, section in sections.items()},
        "totals": {name: section["total"] for name, section in sections.items()},
        "tasks": dict.fromkeys(tasks.STATUSES, 0) | {row[0]: row[1] for row in counts},
        "sync": _sync(tx),
    }


_IN_CONFLICT = """status = 'active' AND supersedes IN (SELECT supersedes FROM decisions
    WHERE supersedes IS NOT NULL AND +status = 'active' GROUP BY supersedes HAVING count(*) > 1)"""


def _decisions(tx: Tx, where: str, limit: int) -> Json:
    return tx.listing(f"decisions WHERE {where}", {}, "clock", limit, decisions.describe)


def _offers(tx: Tx) -> list[Json]:
    """Unanswered handoffs, the blocked first. Their capsules are for `show`."""
    found = [
        {
            "id": row["id"],
            "task": row["task"],
            **tx.named(**{"from": row["giver"], "to": row["taker"]}),
            "state": handoffs.state(tx, row),
            "checks": [check for check in handoffs.checks(tx, row) if check["ok"] is False],
            "created_at": clock.rfc3339(row["at"]),
        }
        for row in handoffs.unanswered(tx)
    ]
    return sorted(found, key=lambda offer: offer["state"] != "blocked")


def _cycle(tx: Tx, edge: Row) -> Json:
    kept = "SELECT after FROM edges WHERE task = ? AND NOT ignored"
    chain = dependencies.route(edge["after"], edge["task"], lambda t: tx.db.column(kept, [t]))
    return {"task": edge["task"], "after": edge["after"], "cycle": chain or []}


def _at_work(tx: Tx, working: list[Row]) -> list[Json]:
    """Live agents, and whoever else has a task in hand. Those with a task come first, by name."""
    live: dict[str, Row] = {}
    for row in executions.live(tx, "parent IS NULL"):
        live.setdefault(row["agent"], row)
    owned: dict[str, list[Row]] = {}
    for task in working:
        owned.setdefault(task["owner"], []).append(task)
    found = []
    for actor in filter(None, (agents.get(tx, id) for id in {*live, *owned})):
        if actor["capable"] or actor["id"] in owned:
            where = live.get(actor["id"]) or executions.latest(tx, actor["id"])
            found.append(
                agents.describe(tx, actor)
                | tx.named(checkout=where["checkout"] if where else None)
                | {"live": actor["id"] in live}
                | {"tasks": [tasks.describe(tx, task) for task in owned.get(actor["id"], ())]}
            )
    return sorted(found, key=lambda a: (not a["tasks"], *_natural(a["name"]), a["id"]))


def _natural(name: str) -> tuple[str, int, str]:
    """So that claude-2 comes before claude-10."""
    return name.rstrip("0123456789").lower(), len(name), name


def _stale(tx: Tx, task: Row) -> Json:
    hold = tasks.hold_of(tx, task)
    assert hold is not None
    return tasks.describe(tx, task) | {"last_seen": clock.rfc3339(tasks.last_activity(tx, hold))}


def _sync(tx: Tx) -> Json:
    remote = tx.store.remote
    heard = freshness.last_heard(tx.store) if remote else None
    recent = heard is not None and tx.now - heard <= tx.config.duration("claims.ttl")
    return {
        "remote": remote,
        "auto": bool(remote and tx.config["sync.auto"]),
        "fetched_at": heard and clock.rfc3339(heard),
        "current": remote is None or recent,
        "unpublished": tx.session.unpublished() if remote else 0,
    }
