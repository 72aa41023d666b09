"""The state of the whole mesh, for the person who supervises it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gitmesh.domain.core import rows
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.identity import activity, agent_ops, agents, checkouts, executions, repositories
from gitmesh.domain.identity.agents import Agent
from gitmesh.domain.identity.executions import Execution
from gitmesh.domain.reviews import failed_tips
from gitmesh.domain.tasks import holds, listing, task_json, tasks
from gitmesh.domain.tasks.tasks import Task
from gitmesh.records import clock
from gitmesh.store import freshness
from gitmesh.views import status_claims, waiting

if TYPE_CHECKING:
    from gitmesh.json_types.common import Listing
    from gitmesh.json_types.status import (
        MeshStatus,
        StaleTask,
        StatusCounts,
        SyncState,
        WorkingAgent,
    )


def status(tx: Tx, limit: int) -> MeshStatus:
    """Return a list of at most `limit` items for each section. `totals` counts them all."""
    lists = waiting.lists(tx, limit)
    totals = lists["totals"]

    def counted(name: str, found: Listing[rows.Item]) -> list[rows.Item]:
        totals[name] = found["total"]
        return found["items"]

    claimed = status_claims.current(tx)
    in_progress = listing.in_progress(tx)
    stale = [task for task in in_progress if tasks.is_stale(tx, task)]
    in_hand = [task for task in in_progress if task not in stale]

    reserved = rows.listing(tx, listing.reserved(tx, limit), task_json.describe)
    ready = rows.listing(tx, tasks.ready(tx, limit), task_json.describe)
    return {
        "you": agent_ops.whoami(tx),
        **lists,
        "waiting": waiting.items(lists),
        "overlaps": counted("overlaps", rows.listed(status_claims.overlapping(tx, claimed), limit)),
        "agents": counted("agents", rows.listed(_at_work(tx, in_hand), limit)),
        "stale": counted("stale", rows.listed([_stale(tx, task) for task in stale], limit)),
        "reserved": counted("reserved", reserved),
        "ready": counted("ready", ready),
        "claims": counted("claims", rows.listed(status_claims.grouped(tx, claimed, limit), limit)),
        "relations": counted("relations", rows.listed(repositories.related(tx), limit)),
        "tasks": listing.count_by_status(tx),
        "sync": sync_state(tx),
        "failed_tip": failed_tips.describe(tx),
    }


def counts(tx: Tx) -> StatusCounts:
    """Count for the person, whoever asks: a client's status line runs as its agent."""
    tx.actor = tx.person
    states = [now.state for _, now in activity.present(tx)]
    totals = waiting.lists(tx, limit=1)["totals"]
    return {
        "waiting": totals["waiting"],
        "asking": totals["asking"],
        "working": states.count("working"),
        "limited": states.count("limited"),
        "idle": states.count("idle"),
        "ready": tasks.ready(tx, 1).total,
    }


def _at_work(tx: Tx, in_hand: list[Task]) -> list[WorkingAgent]:
    """Describe the live agents, and whoever else has a task. Those with a task come first."""
    live: dict[str, Execution] = {}
    for execution in executions.live(tx, subagents=False):
        live.setdefault(execution.agent, execution)
    for execution, _ in activity.present(tx):  # an open window, however long it has been idle
        live.setdefault(execution.agent, execution)
    owned: dict[str, list[Task]] = {}
    for task in in_hand:
        assert task.owner
        owned.setdefault(task.owner, []).append(task)
    found = []
    for actor in live.keys() | owned.keys():
        agent = agents.get(tx, actor)
        if agent is None:
            continue
        its_tasks = owned.get(actor, [])
        is_held_up = all(task.status == "blocked" for task in its_tasks)
        if agent.worker and actor not in live and is_held_up:
            continue  # its launch has ended, and its tasks are among what waits on a person
        if agent.capable or its_tasks:
            found.append(_working_agent(tx, agent, live.get(actor), its_tasks))
    return sorted(found, key=lambda each: (not each["tasks"], natural(each["name"]), each["id"]))


def _working_agent(tx: Tx, agent: Agent, live: Execution | None, owned: list[Task]) -> WorkingAgent:
    execution = live or executions.latest(tx, agent.id)
    return {
        **agents.describe(tx, agent),
        "checkout": execution.checkout if execution else None,
        "checkout_name": checkouts.name_of(tx, execution.checkout) if execution else None,
        "live": live is not None,
        "tasks": [task_json.describe(tx, task) for task in owned],
    }


def natural(name: str) -> tuple[str, int, str]:
    """Return a sort key by which claude-2 comes before claude-10."""
    return name.rstrip("0123456789").lower(), len(name), name


def _stale(tx: Tx, task: Task) -> StaleTask:
    hold = tasks.hold_of(tx, task)
    assert hold is not None
    return {
        **task_json.describe(tx, task),
        "last_seen": clock.rfc3339(holds.last_activity(tx, hold)),
    }


def sync_state(tx: Tx) -> SyncState:
    remote = tx.store.remote
    if remote is None:
        return {
            "remote": None,
            "auto": False,
            "fetched_at": None,
            "current": True,
            "unpublished": 0,
        }
    heard = freshness.last_heard(tx.store)
    return {
        "remote": remote,
        "auto": tx.config.sync_auto,
        "fetched_at": clock.rfc3339(heard) if heard else None,
        "current": heard is not None and tx.now - heard <= tx.config.claims_ttl,
        "unpublished": tx.session.unpublished(),
    }
