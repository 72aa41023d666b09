"""Starting a caller's execution, giving it an agent, keeping it alive and ending it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gitmesh import process, text
from gitmesh.domain.core import kinds
from gitmesh.domain.core.actors import Actor
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.identity import agents, checkouts, executions, taint
from gitmesh.domain.identity.agents import Agent
from gitmesh.domain.identity.executions import Execution
from gitmesh.errors import Refused
from gitmesh.events import Caller
from gitmesh.records import clock, ids

if TYPE_CHECKING:
    from gitmesh.domain.core.bodies import ExecutionContinued, ExecutionStarted, Runtime

_HEARTBEAT = 10 * clock.MINUTE  # of silence, after which a sign of life is recorded
_JUST_CLEARED = clock.MINUTE


def actor_of(tx: Tx, agent: Agent | None, execution: Execution | None, caller: Caller) -> Actor:
    """Return the actor for an agent in an execution, or refuse an agent that has been revoked."""
    if agent is None:
        return Actor("", caller.client or "")
    if not agent.capable:
        raise Refused(
            f"agent {agent.name} has been revoked",
            f"a person can run `mesh agent grant {agent.name}`",
        )
    actor = executions.as_actor(agent.id, agent.name, execution)
    actor.is_launched = agent.worker is not None
    if execution:
        actor.tainted = taint.is_tainted(tx, execution)
    return actor


def needs_record(tx: Tx, caller: Caller) -> bool:
    """Say whether `ensure_execution` would have something to record about a client's agent."""
    execution = executions.get(tx, tx.actor.execution)
    if execution is None:
        return True
    is_new_subagent = bool(caller.subagent) and not execution.parent
    return is_new_subagent or _needs_heartbeat(tx, execution, caller)


def _needs_heartbeat(tx: Tx, execution: Execution, caller: Caller) -> bool:
    if execution.ended:
        return True
    if caller.pid and execution.pid and caller.pid != execution.pid:
        return True
    if caller.model and not execution.model:
        return True  # some clients name the model only after the start
    return tx.now - executions.last_seen(tx, execution) >= _HEARTBEAT


def _runtime(model: str | None, pid: int | None) -> Runtime:
    body: Runtime = {}
    if model:
        body["model"] = text.one_line(model, 100) or "unknown"
    if pid and 0 < pid < 1 << 31:
        body["pid"] = pid
        if namespace := process.pid_namespace():
            body["pid_namespace"] = namespace
    return body


def ensure_execution(
    tx: Tx, caller: Caller, agent: Agent | None, execution: Execution | None, *, cleared: bool
) -> None:
    """Start the caller's execution, or keep it alive.

    `cleared` says that a new conversation carries on from one that the person has just cleared.
    """
    if execution is None:
        earlier = _end_cleared(tx, caller) if cleared else None
        if earlier and agent is None:
            agent = agents.get(tx, earlier.agent)
        agent = agent or _free_agent(tx, caller)
        execution = _start(tx, caller, agent, earlier.conversation if earlier else None)
    elif _needs_heartbeat(tx, execution, caller):
        body: ExecutionContinued = {}
        body = {**body, **_runtime(caller.model, caller.pid)}
        if execution.ended and execution.checkout != checkouts.id_of(tx):
            body["checkout"] = checkouts.introduce(tx)  # it was resumed somewhere else
        tx.record(kinds.EXECUTION_CONTINUED.of(execution.id, body), source="observed")
    if agent and caller.subagent and not execution.parent and caller.has_conversation:
        _start(tx, caller, agent, execution.conversation, parent=execution.id)


def _start(
    tx: Tx, caller: Caller, agent: Agent, conversation: str | None, parent: str | None = None
) -> Execution:
    if not caller.has_conversation:
        key = ids.new(ids.RECORD)
    elif parent:
        key = executions.key_of(caller.client, caller.session, caller.subagent)
    else:
        key = executions.key_of(caller.client, caller.session)
    execution_id = executions.id_for(tx, key)

    body: ExecutionStarted = {"key": key, "checkout": checkouts.introduce(tx)}
    if caller.client and caller.has_conversation:
        body["client"] = caller.client
        body["conversation"] = conversation or execution_id
    if parent:
        body["parent"] = parent
    body = {**body, **_runtime(caller.model or agent.model, caller.pid)}
    starter = Actor(agent.id, agent.name)
    starter.execution = execution_id
    tx.record(kinds.EXECUTION_STARTED.of(execution_id, body), source="observed", actor=starter)

    execution = executions.get(tx, execution_id)
    assert execution is not None
    tx.actor = actor_of(tx, agent, execution, caller)
    return execution


def _end_cleared(tx: Tx, caller: Caller) -> Execution | None:
    """Find the conversation that was just cleared, end it, and return it."""
    cleared = _find_cleared(tx, caller)
    if cleared and not cleared.ended:
        _end_unheard(tx, cleared, "clear")
    return cleared


def _find_cleared(tx: Tx, caller: Caller) -> Execution | None:
    """Find the conversation that the person has just cleared.

    It is the same process's, or the one that reported a clear, or the only one that is left.
    """
    recent = executions.latest_of_client(tx, checkouts.id_of(tx), caller.client)
    for execution in recent:
        if caller.pid and execution.pid == caller.pid:
            return execution
    for execution in recent:
        if execution.cause == "clear" and tx.now - (execution.ended or 0) < _JUST_CLEARED:
            return execution
    unended = [each for each in recent if not each.ended and not (caller.pid and each.pid)]
    if len(unended) == 1:
        return unended[0]
    return None


def _free_agent(tx: Tx, caller: Caller) -> Agent:
    """Return an agent of this client and checkout that no conversation is using, or a new one."""
    assert caller.client
    busy = {execution.agent for execution in executions.live(tx)}
    for execution in executions.latest_of_client(tx, checkouts.id_of(tx), caller.client):
        agent = agents.get(tx, execution.agent)
        if agent and agent.client and agent.capable and agent.id not in busy:
            if not execution.ended:
                _end_unheard(tx, execution, "lost")
            return agent
    name = agents.next_name(tx, caller.client)
    return agents.create(
        tx, {"name": name, "provider": caller.client, "model": None, "client": caller.client}
    )


def _end_unheard(tx: Tx, execution: Execution, cause: str) -> None:
    """End an execution whose client never said that it had ended."""
    # Not in the agent's own name: that would count as a sign of life.
    change = kinds.EXECUTION_ENDED.of(execution.id, {"cause": cause})
    tx.record(change, source="inferred", actor=tx.person)


def begins_scripted_work(tx: Tx) -> bool:
    """Say whether this transaction has started an execution for a scripted agent."""
    if tx.actor.conversation or not tx.actor.execution:
        return False
    execution = executions.get(tx, tx.actor.execution)
    return execution is not None and execution.started == tx.now


def has_moved(tx: Tx) -> bool:
    """Say whether the caller's execution is recorded in another checkout than this."""
    execution = executions.get(tx, tx.actor.execution)
    return execution is not None and execution.checkout != checkouts.id_of(tx)


def move_here(tx: Tx) -> None:
    """Record that the caller's conversation is now in this checkout. Its MCP calls follow it."""
    assert tx.actor.execution
    body: ExecutionContinued = {"checkout": checkouts.introduce(tx)}
    tx.record(kinds.EXECUTION_CONTINUED.of(tx.actor.execution, body), source="observed")


def end(tx: Tx, cause: str | None) -> None:
    """End the caller's execution, for the cause that its client gave."""
    assert tx.actor.execution
    reason = text.one_line(cause or "ended", 60)
    tx.record(kinds.EXECUTION_ENDED.of(tx.actor.execution, {"cause": reason}), source="observed")
