"""A caller's execution: starting it, giving it an agent, and keeping it alive."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gitmesh import text
from gitmesh.domain import agents, checkouts, executions
from gitmesh.domain.actors import Actor
from gitmesh.domain.tx import Tx
from gitmesh.errors import Refused
from gitmesh.events import Caller
from gitmesh.records import ids
from gitmesh.store.index import Row

if TYPE_CHECKING:
    from gitmesh.domain.bodies import ExecutionContinued, ExecutionStarted


def key_of(caller: Caller, subagent: str | None) -> str:
    """From which a conversation's execution gets its id, so that every hook finds the same."""
    return ids.digest(caller.client or "", caller.session or "", subagent or "")[:10].hex()


def actor_of(tx: Tx, agent: Row | None, execution: Row | None, caller: Caller) -> Actor:
    if agent is None:
        return Actor("", caller.client or "")
    if not agent["capable"]:
        raise Refused(
            f"agent {agent['name']} has been revoked",
            f"a person can run `mesh agent grant {agent['name']}`",
        )
    actor = Actor(agent["id"], agent["name"], execution)
    if execution:
        actor.tainted = executions.is_tainted(tx, execution)
    return actor


def is_due(tx: Tx, caller: Caller) -> bool:
    """Whether `attend` would have something to record about a client's agent."""
    row = executions.get(tx, tx.actor.execution)
    return row is None or bool(caller.subagent and not row["parent"]) or _lapsed(tx, row, caller)


def _lapsed(tx: Tx, row: Row, caller: Caller) -> bool:
    moved = caller.pid and row["pid"] and caller.pid != row["pid"]
    learnt = caller.model and not row["model"]  # some clients name it only after the start
    return bool(row["ended"] or moved or learnt or tx.now - row["seen"] >= executions.HEARTBEAT)


def _with_runtime(body: ExecutionContinued, caller: Caller) -> ExecutionContinued:
    if caller.model:
        body["model"] = text.one_line(caller.model, 100) or "unknown"
    if caller.pid and 0 < caller.pid < 1 << 31:
        body["pid"] = caller.pid
    return body


def attend(tx: Tx, caller: Caller, agent: Row | None, row: Row | None, cleared: bool) -> None:
    """Start the caller's execution, or keep it alive."""
    if row is None:
        before = _cleared(tx, caller) if cleared else None
        agent = agent or (before and agents.get(tx, before["agent"])) or _agent_for(tx, caller)
        row = _start(tx, caller, agent, {"conversation": before["conversation"]} if before else {})
    elif _lapsed(tx, row, caller):
        tx.record("execution.continued", row["id"], _with_runtime({}, caller), source="observed")
    if agent and caller.subagent and not row["parent"] and caller.has_conversation:
        _start(tx, caller, agent, {"conversation": row["conversation"], "parent": row["id"]})


def _start(tx: Tx, caller: Caller, agent: Row, links: dict[str, str]) -> Row:
    if caller.has_conversation:
        key = key_of(caller, caller.subagent if "parent" in links else None)
    else:
        key = ids.new(ids.RECORD)
    execution = ids.derive(ids.EXECUTION, tx.store.public_key, key)
    body: ExecutionStarted = {"key": key, "checkout": checkouts.introduce(tx)}
    if caller.client and caller.has_conversation:
        body["client"] = caller.client
        body["conversation"] = links.get("conversation", execution)
    if "parent" in links:
        body["parent"] = links["parent"]
    _with_runtime(body, caller._replace(model=caller.model or agent["model"]))
    starter = Actor(agent["id"], agent["name"])
    starter.execution = execution
    tx.record("execution.started", execution, body, source="observed", actor=starter)
    row = executions.get(tx, execution)
    assert row is not None
    tx.actor = actor_of(tx, agent, row, caller)
    return row


def _neighbours(tx: Tx, caller: Caller) -> list[Row]:
    """The latest conversations of this client in this checkout."""
    sql = f"""SELECT *, {executions.SEEN} AS seen FROM executions
        WHERE checkout = ? AND client = ? AND computer = ? AND parent IS NULL
        ORDER BY started DESC LIMIT 50"""
    rows = tx.db.all(sql, [checkouts.id_of(tx), caller.client, tx.computer])
    return sorted(rows, key=lambda row: -row["seen"])


def _cleared(tx: Tx, caller: Caller) -> Row | None:
    """The conversation that was just cleared: the same process's, or the one that said so."""
    rows = _neighbours(tx, caller)
    same = [row for row in rows if caller.pid and row["pid"] == caller.pid]
    said = [row for row in rows if row["cause"] == "clear" and tx.now - row["ended"] < 60_000]
    unended = [row for row in rows if not row["ended"] and not (caller.pid and row["pid"])]
    found = same or said or (unended if len(unended) == 1 else [])
    if found and not found[0]["ended"]:
        _end(tx, found[0], "clear")
    return found[0] if found else None


def _agent_for(tx: Tx, caller: Caller) -> Row:
    """An agent of this client and checkout that no conversation is using, or else a new one."""
    assert caller.client
    busy = {row["agent"] for row in executions.live(tx)}
    for row in _neighbours(tx, caller):
        agent = agents.get(tx, row["agent"])
        if agent and agent["client"] and agent["capable"] and agent["id"] not in busy:
            if not row["ended"]:
                _end(tx, row, "lost")
            return agent
    name, client = agents.next_name(tx, caller.client), caller.client
    return agents.create(tx, {"name": name, "provider": client, "model": None, "client": client})


def _end(tx: Tx, row: Row, cause: str) -> None:
    # Not in the agent's own name: that would count as a sign of life.
    tx.record("execution.ended", row["id"], {"cause": cause}, source="inferred", actor=tx.person)
