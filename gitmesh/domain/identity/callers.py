"""The boundary for callers: who this is, and whether they may act. Every entry point ends here.

A conversation is one agent through its hooks, its shell and its MCP server. Only an id that the
client sent with this very call starts a conversation. Any other sign can pick one that is known;
if it picks none, a write is refused.
"""

from __future__ import annotations

from gitmesh import text
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.identity import (
    agents,
    checkouts,
    computers,
    execution_ops,
    executions,
    taint,
    turns,
)
from gitmesh.domain.identity.agents import Agent
from gitmesh.domain.identity.executions import Execution
from gitmesh.errors import Ambiguous, NotFound, Refused
from gitmesh.events import Caller
from gitmesh.store import mark_keys


def require_person(caller: Caller) -> None:
    if caller.agent:
        who = f"agent {text.word(caller.agent)}"
    elif caller.client:
        who = f"an agent of {caller.client}{_recognised_by(caller)}"
    else:
        return
    raise Refused(
        f"only a person may do that, and this is {who}",
        "a person runs it in their own terminal, without --as or MESH_AGENT",
    )


def _recognised_by(caller: Caller) -> str:
    """Name the variables that made the caller an agent. A person's shell can inherit them."""
    if not caller.variables:
        return ""
    return f" (the environment has {', '.join(caller.variables)})"


def admit(tx: Tx, caller: Caller, *, cleared: bool = False) -> None:
    """Set `tx.actor`, or refuse. In a write, first record whatever is new about the caller.

    `cleared` says that a new conversation carries on from one that the person has just cleared.
    """
    agent, execution = _identify(tx, caller)
    if caller.agent or caller.client:
        tx.actor = execution_ops.actor_of(tx, agent, execution, caller)
    if not tx.is_writing:
        if taint.is_deferred(tx):
            tx.actor.tainted = True
        return
    from gitmesh.domain.identity import introductions  # a read needs none

    introductions.introduce_computer(tx)
    checkouts.note_use(tx, tx.repo)
    if tx.actor.is_person or execution is None:
        introductions.introduce_person(tx)
    if not tx.actor.is_person:
        execution_ops.ensure_execution(tx, caller, agent, execution, cleared=cleared)
        if taint.is_deferred(tx):
            taint.taint_caller(tx)


def _identify(tx: Tx, caller: Caller) -> tuple[Agent | None, Execution | None]:
    """Return the caller's agent and execution, as far as the records have them."""
    named = _named_agent(tx, caller.agent) if caller.agent else None
    agent = named
    execution = None
    if caller.client:
        execution = _conversation(tx, caller, named)
        if execution:
            agent = agents.get(tx, execution.agent)
        if named:
            _require_own_name(named, execution)
        if agent is None or agent.client:
            _require_grant(tx, caller, is_known=agent is not None)
    if agent and execution is None and not caller.has_conversation:
        execution = _scripted_execution(tx, agent)
    return agent, execution


def _require_own_name(named: Agent, execution: Execution | None) -> None:
    """Refuse a conversation that asks to act under a name that it may not take.

    A conversation may take a scripted agent's name once, and never another conversation's.
    """
    is_anothers = execution.agent != named.id if execution else named.client is not None
    if is_anothers:
        raise Refused(f"this conversation cannot act as {named.name}", "drop --as and MESH_AGENT")


def _require_grant(tx: Tx, caller: Caller, *, is_known: bool) -> None:
    if set(caller.clients).isdisjoint(tx.config.clients_granted):
        raise Refused(
            f"agents of {caller.client} have no mesh capability in this clone"
            f"{_recognised_by(caller)}",
            f"a person can run `mesh init --client {caller.clients[0]}`",
        )
    may_read = bool(caller.session) and not tx.is_writing
    if not (is_known or caller.has_conversation or may_read):
        raise Refused(
            f"no conversation of {caller.client} is known in this checkout{_recognised_by(caller)}",
            "its hooks are not running here; a person can run `mesh doctor`",
        )


def _named_agent(tx: Tx, typed: str) -> Agent:
    """Find the agent that --as or MESH_AGENT names."""
    try:
        agent = agents.find(tx, typed, prefer_home=True)
    except NotFound as unknown:
        suggestion = unknown.hint.removesuffix(tx.sync_hint)
        hint = f"{suggestion} (a person adds one with `mesh agent add`)"
        raise Refused(f"there is no agent {typed[:80]!r}", hint) from None
    if agent.kind == "person":
        raise Refused("--as and MESH_AGENT name agents, never a person", "a person leaves them out")
    if agent.computer != tx.computer:
        home = f"{text.word(computers.name_of(tx, agent.computer))} ({agent.computer})"
        message = f"only its home, {home}, may act as {agent.name}"
        from gitmesh.domain.identity import lost_keys  # only a refusal needs it

        if agent.computer in lost_keys.former_computers(tx):
            cause, fix = lost_keys.explanation([agent])
            raise Refused(f"{message}: {cause}", f"a person can {fix}")
        raise Refused(message, "`mesh agent add` one here")
    return agent


def _scripted_execution(tx: Tx, agent: Agent) -> Execution | None:
    for execution in executions.live(tx, agent=agent.id, checkout=checkouts.id_of(tx)):
        if execution.conversation is None:
            return execution
    return None


def _conversation(tx: Tx, caller: Caller, named: Agent | None) -> Execution | None:
    """Find the execution of a client's caller: by process, by session id, or by elimination."""
    if execution := _by_call(tx, caller) or _by_process(tx, caller):
        return execution
    if execution := _by_session(tx, caller):
        execution = _successor(tx, execution)
        # A server outlives the conversation that it was started for, and must not revive it.
        if not (execution.ended and caller.started_by):
            return execution
    if caller.has_conversation:
        return None
    candidates = _likely_conversations(tx, caller)
    if named:
        own = [each for each in candidates if each.agent == named.id]
        candidates = (own or candidates)[:1]
    if len(candidates) > 1:
        names = text.some([agents.name_of(tx, each.agent) for each in candidates], 8)
        raise Ambiguous(f"this could be any of {names}", "add --as with the name in your brief")
    return candidates[0] if candidates else None


def _by_call(tx: Tx, caller: Caller) -> Execution | None:
    """Find the subagent whose hook announced an MCP call. It may have a worktree of its own."""
    if not caller.call:
        return None
    return executions.get(tx, tx.marks.get(mark_keys.execution_of_call(caller.call)))


def _by_process(tx: Tx, caller: Caller) -> Execution | None:
    """Find the conversation that is open in the client's process that started an MCP server."""
    if not caller.started_by:
        return None
    found = [
        each
        for each in executions.unended_in_processes(tx, caller.started_by)
        if each.client in caller.clients and executions.has_visible_process(tx, each)
    ]
    # One process may have several conversations, and then the session id tells them apart.
    found = [each for each in found if turns.running(tx, each.id)] or found
    given = _by_session(tx, caller)
    if given and any(each.id == given.root for each in found):
        return given
    return found[0] if found else None


def _by_session(tx: Tx, caller: Caller) -> Execution | None:
    """Find the caller's execution by its session id.

    A subagent that has no execution yet is taken for its parent.
    """
    if not caller.session:
        return None
    if caller.subagent:
        key = executions.key_of(caller.client, caller.session, caller.subagent)
        if execution := executions.get(tx, executions.id_for(tx, key)):
            return execution
    key = executions.key_of(caller.client, caller.session)
    return executions.get(tx, executions.id_for(tx, key))


def _likely_conversations(tx: Tx, caller: Caller) -> list[Execution]:
    live = [
        each
        for each in executions.live(tx, subagents=False)
        if each.client in caller.clients and executions.is_local(tx, each)
    ]
    if caller.started_by:  # those whose process is known are in other windows
        live = [each for each in live if not executions.has_visible_process(tx, each)]
    here = checkouts.id_of(tx)
    near = [each for each in live if here in (each.checkout, each.first_checkout)] or live
    # Only a conversation whose turn is running can be running a command.
    return [each for each in near if turns.running(tx, each.id)] or near


def _successor(tx: Tx, execution: Execution) -> Execution:
    """Follow a `clear`: a program that was started before it keeps the old session id."""
    if execution.cause != "clear" or execution.conversation is None:
        return execution
    later = executions.live(tx, conversation=execution.conversation, subagents=False)
    return later[0] if later else execution
