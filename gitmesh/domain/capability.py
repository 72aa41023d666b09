"""The boundary for callers: who this is, and whether they may act. Every entry point ends here."""

from __future__ import annotations

from gitmesh import text
from gitmesh.domain import activity, agents, attendance, checkouts, computers, executions
from gitmesh.domain.tx import Tx
from gitmesh.errors import Ambiguous, NotFound, Refused
from gitmesh.events import Caller
from gitmesh.records import ids
from gitmesh.store.index import Row
from gitmesh.store.marks import Marks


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
        tx.actor = attendance.actor_of(tx, agent, execution, caller)
    owed = tx.actor.conversation and not tx.actor.tainted and _owes_taint(tx)
    if tx.session.lock is None:
        tx.actor.tainted |= bool(owed)
        return
    if tx.actor.is_person or execution is None:
        computers.introduce(tx)
        agents.introduce_person(tx)
    if not tx.actor.is_person:
        attendance.attend(tx, caller, agent, execution, cleared)
        if owed or (execution is None and _owes_taint(tx)):
            executions.taint(tx)


def owe_taint(marks: Marks, caller: Caller) -> None:
    """A hook saw outside content reach a conversation, and could not record that."""
    marks.set(f"taint {attendance.key_of(caller, None)}", True)


def _owes_taint(tx: Tx) -> bool:
    keys = (mark.removeprefix("taint ") for mark in tx.marks.starting("taint "))
    owing = {ids.derive(ids.EXECUTION, tx.store.public_key, key) for key in keys}
    return (tx.actor.parent or tx.actor.execution) in owing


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
    if agent and execution is None and not caller.has_conversation:
        mine = "agent = :agent AND checkout = :here AND conversation IS NULL"
        stretches = executions.live(tx, mine, agent=agent["id"], here=checkouts.id_of(tx))
        execution = stretches[0] if stretches else None
    return agent, execution


def _require_grant(tx: Tx, caller: Caller, *, known: bool) -> None:
    if set(caller.clients).isdisjoint(tx.config["clients.granted"]):
        raise Refused(
            f"agents of {caller.client} have no mesh capability in this clone",
            f"a person can run `mesh init --client {caller.clients[0]}`",
        )
    if not known and not caller.has_conversation:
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


def _known(tx: Tx, caller: Caller, subagent: str | None) -> Row | None:
    key = attendance.key_of(caller, subagent)
    return executions.get(tx, ids.derive(ids.EXECUTION, tx.store.public_key, key))


def _conversation(tx: Tx, caller: Caller, named: Row | None) -> Row | None:
    if caller.session:
        row = _known(tx, caller, caller.subagent) if caller.subagent else None
        if row := row or _known(tx, caller, None):
            return _successor(tx, row)
    if caller.has_conversation:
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
