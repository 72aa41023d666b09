"""The boundary for callers: who this is, and whether they may act. Every entry point ends here."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gitmesh import text
from gitmesh.domain import activity, agents, checkouts, computers, executions
from gitmesh.domain.tx import Actor, Tx
from gitmesh.errors import Ambiguous, NotFound, Refused
from gitmesh.events import Caller
from gitmesh.records import ids
from gitmesh.store.index import Row
from gitmesh.store.marks import Marks

if TYPE_CHECKING:
    from gitmesh.domain.bodies import ExecutionContinued, ExecutionStarted


def require_person(caller: Caller) -> None:
    if caller.agent or caller.client:
        who = f"agent {text.word(caller.agent)}" if caller.agent else f"an agent of {caller.client}"
        raise Refused(
            f"only a person may do that, and this is {who}",
            "a person runs it in their own terminal, without --as or MESH_AGENT",
        )


def admit(tx: Tx, caller: Caller, *, cleared: bool = False) -> None:
    """Set `tx.actor`, or refuse. In a write, first record whatever is new about the caller.

    `cleared` says that a new conversation carries on from one that the person just cleared.
    """
    agent, execution = _identify(tx, caller)
    if caller.agent or caller.client:
        tx.actor = _actor(tx, agent, execution, caller)
    owed = tx.actor.conversation and not tx.actor.tainted and _owes_taint(tx)
    if tx.session.lock is None:
        tx.actor.tainted |= bool(owed)
        return
    if tx.actor.is_person or execution is None:
        computers.introduce(tx)
        agents.introduce_person(tx)
    if not tx.actor.is_person:
        _attend(tx, caller, agent, execution, cleared)
        if owed or (execution is None and _owes_taint(tx)):
            executions.taint(tx)


def owe_taint(marks: Marks, caller: Caller) -> None:
    """A hook saw outside content reach a conversation, and could not record that."""
    marks.set(f"taint {_execution_key(caller, None)}", True)


def _owes_taint(tx: Tx) -> bool:
    keys = (mark.removeprefix("taint ") for mark in tx.marks.starting("taint "))
    owing = {ids.derive(ids.EXECUTION, tx.store.public_key, key) for key in keys}
    return (tx.actor.parent or tx.actor.execution) in owing


def is_due(tx: Tx, caller: Caller) -> bool:
    """Whether `admit` would have something to record about a client's agent."""
    row = executions.get(tx, tx.actor.execution)
    return row is None or bool(caller.subagent and not row["parent"]) or _lapsed(tx, row, caller)


def _actor(tx: Tx, agent: Row | None, execution: Row | None, caller: Caller) -> Actor:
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


def _identify(tx: Tx, caller: Caller) -> tuple[Row | None, Row | None]:
    """The caller's agent and execution, as far as the records have them."""
    named = _named(tx, caller.agent) if caller.agent else None
    execution = _conversation(tx, caller, named) if caller.client else None
    agent = agents.get(tx, execution["agent"]) if execution else named
    # A conversation may take a scripted agent's name once, and never another conversation's.
    another = named and (execution["agent"] != named["id"] if execution else named["client"])
    if caller.client and named and another:
        raise Refused(
            f"this conversation cannot act as {named['name']}", "drop --as and MESH_AGENT"
        )
    if caller.client and (agent is None or agent["client"]):
        _require_grant(tx, caller, known=agent is not None)
    if agent and execution is None and not _has_conversation(caller):
        mine = "agent = :agent AND checkout = :here AND conversation IS NULL"
        stretches = executions.live(tx, mine, agent=agent["id"], here=checkouts.id_of(tx))
        execution = stretches[0] if stretches else None
    return agent, execution


def _has_conversation(caller: Caller) -> bool:
    return bool(caller.client and caller.session and caller.certain)


def _require_grant(tx: Tx, caller: Caller, *, known: bool) -> None:
    if set(caller.clients).isdisjoint(tx.config["clients.granted"]):
        raise Refused(
            f"agents of {caller.client} have no mesh capability in this clone",
            f"a person can run `mesh init --client {caller.clients[0]}`",
        )
    if not known and not _has_conversation(caller):
        raise Refused(
            f"no conversation of {caller.client} is known in this checkout",
            "its hooks are not running here; a person can run `mesh doctor`",
        )


def _named(tx: Tx, typed: str) -> Row:
    try:
        row = agents.find(tx, typed, prefer_home=True)
    except NotFound as unknown:
        hint = f"{unknown.hint.removesuffix(tx.or_sync)} (a person adds one with `mesh agent add`)"
        raise Refused(f"there is no agent {typed[:80]!r}", hint) from None
    if row["kind"] == "person":
        raise Refused("--as and MESH_AGENT name agents, never a person", "a person leaves them out")
    if row["computer"] != tx.computer:
        home = f"{text.word(tx.name(row['computer']) or '')} ({row['computer']})"
        raise Refused(
            f"only its home, {home}, may act as {row['name']}", "`mesh agent add` one here"
        )
    return row


def _execution_key(caller: Caller, subagent: str | None) -> str:
    return ids.digest(caller.client or "", caller.session or "", subagent or "")[:10].hex()


def _known(tx: Tx, caller: Caller, subagent: str | None) -> Row | None:
    key = _execution_key(caller, subagent)
    return executions.get(tx, ids.derive(ids.EXECUTION, tx.store.public_key, key))


def _conversation(tx: Tx, caller: Caller, named: Row | None) -> Row | None:
    if caller.session:
        row = _known(tx, caller, caller.subagent) if caller.subagent else None
        if row := row or _known(tx, caller, None):
            return _successor(tx, row)
    if _has_conversation(caller):
        return None
    rows = executions.live(tx, "executions.computer = :here AND parent IS NULL", here=tx.computer)
    rows = [row for row in rows if row["client"] in caller.clients]
    rows = [row for row in rows if row["checkout"] == checkouts.id_of(tx)] or rows
    # Only a conversation whose turn is running can be running a command.
    rows = [row for row in rows if activity.turn(tx, row["id"])] or rows
    if named:
        rows = [row for row in rows if row["agent"] == named["id"]][:1] or rows[:1]
    if len(rows) > 1:
        names = text.some([tx.name(row["agent"]) or "" for row in rows], 8)
        raise Ambiguous(f"this could be any of {names}", "add --as with the name in your brief")
    return rows[0] if rows else None


def _successor(tx: Tx, row: Row) -> Row:
    """A client's MCP server keeps the id that the conversation had before it was cleared."""
    if row["cause"] != "clear":
        return row
    later = executions.live(tx, "conversation = :it AND parent IS NULL", it=row["conversation"])
    return later[0] if later else row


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


def _attend(tx: Tx, caller: Caller, agent: Row | None, row: Row | None, cleared: bool) -> None:
    """Start the caller's execution, or keep it alive."""
    if row is None:
        before = _cleared(tx, caller) if cleared else None
        agent = agent or (before and agents.get(tx, before["agent"])) or _agent_for(tx, caller)
        row = _start(tx, caller, agent, {"conversation": before["conversation"]} if before else {})
    elif _lapsed(tx, row, caller):
        tx.record("execution.continued", row["id"], _with_runtime({}, caller), source="observed")
    if agent and caller.subagent and not row["parent"] and _has_conversation(caller):
        _start(tx, caller, agent, {"conversation": row["conversation"], "parent": row["id"]})


def _start(tx: Tx, caller: Caller, agent: Row, links: dict[str, str]) -> Row:
    if _has_conversation(caller):
        key = _execution_key(caller, caller.subagent if "parent" in links else None)
    else:
        key = ids.new(ids.RECORD)
    execution = ids.derive(ids.EXECUTION, tx.store.public_key, key)
    body: ExecutionStarted = {"key": key, "checkout": checkouts.introduce(tx)}
    if caller.client and _has_conversation(caller):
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
    tx.actor = _actor(tx, agent, row, caller)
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
