"""Starting, taking over, releasing and yielding a task."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

from gitmesh import text
from gitmesh.domain import agents, dependencies, tasks
from gitmesh.domain.tx import Tx
from gitmesh.errors import Conflict, Invalid, Refused
from gitmesh.git import refs
from gitmesh.records import clock, ids
from gitmesh.records.envelope import Json
from gitmesh.store.index import Row

if TYPE_CHECKING:
    from gitmesh.domain.bodies import TaskStarted

_NEXT = "`mesh task start --next` takes the next free one"


def unended(tx: Tx, task: str) -> list[str]:
    return tx.db.column("SELECT id FROM holds WHERE task = ? AND ended IS NULL", [task])


def held_by_another(tx: Tx, task: Row, hold: Row) -> Conflict:
    name = text.word(tx.name(hold["agent"]) or "")
    hint = f"{_NEXT}; `mesh mail send {name} ...` asks for this one"
    if hold["agent"] == tx.actor.id:
        hint = f"an earlier conversation held it; `mesh task start {task['id']}` carries it on"
    elif tx.actor.is_person or tasks.is_stale(tx, task, hold):
        hint = f"`mesh task start {task['id']} --takeover` takes it over"
    return Conflict(f"task {task['id']} is held by {tasks.holder_facts(tx, hold)}", hint)


def require_say(tx: Tx, task: Row) -> None:
    """A held task is its owner's to give up or finish, or a person's."""
    hold = tasks.hold_of(tx, task)
    if hold and not tx.actor.is_person and not tasks.is_mine(tx, hold):
        raise held_by_another(tx, task, hold)


def begin(tx: Tx, task: str, body: TaskStarted, id: str | None = None) -> str:
    """Begin a hold, and end every other that this clone can see."""
    if ending := unended(tx, task):
        body["holds"] = ending
    if tx.actor.conversation:
        body["conversation"] = tx.actor.conversation
    if revision := refs.head(tx.repo)[1]:
        body["revision"] = revision
    return tx.record("task.started", task, body, id=id)


def start(
    tx: Tx,
    task: str | None = None,
    *,
    takeover: bool = False,
    to: str | None = None,
    key: str | None = None,
) -> Json:
    """Start a task, or with none the next that is ready. A person may start it `to` an agent."""
    hold = _hold_id(tx, key)
    if earlier := tx.db.value("SELECT entity FROM records WHERE id = ?", [hold]):
        return tasks.described(tx, earlier)
    if to is not None and not tx.actor.is_person:
        raise Refused("only a person may assign a task", "`mesh handoff create` offers it")
    row = _next(tx, takeover) if task is None else tasks.find(tx, task)
    if to is None and tasks.is_mine(tx, tasks.hold_of(tx, row)):
        return tasks.describe(tx, row)
    _require_free(tx, row, takeover=takeover or to is not None)
    begin(tx, row["id"], {"agent": agents.find(tx, to)["id"]} if to else {}, hold)
    return tasks.described(tx, row["id"])


def _hold_id(tx: Tx, key: str | None) -> str:
    """A start that yielded did not happen, so its key is good for another."""
    yielded = """SELECT 1 FROM records CROSS JOIN holds ON task = entity AND holds.id = records.id
        WHERE records.id = ? AND ended = 'task.yielded'"""
    hold = tx.new_id(ids.RECORD, key, "start")
    while tx.db.one(yielded, [hold]):
        hold = ids.derive(ids.RECORD, hold)
    return hold


def _next(tx: Tx, takeover: bool) -> Row:
    if takeover:
        active = tx.db.all(f"SELECT * FROM tasks WHERE status = 'active' ORDER BY {tasks.ORDER}")
        for row in active:
            if tasks.is_stale(tx, row, tasks.hold_of(tx, row)):
                return row
    if first := tasks.ready(tx, limit=1)["items"]:
        return tasks.find(tx, first[0]["id"])
    raise Conflict("no task is ready", "`mesh task list` shows what they wait for")


def _require_free(tx: Tx, task: Row, *, takeover: bool) -> None:
    name, hold = task["id"], tasks.hold_of(tx, task)
    forced = takeover and tx.actor.is_person
    if task["status"] in (*tasks.CLOSED, "review"):
        raise Conflict(f"task {name} is {task['status']}", f"`mesh task reopen {name}` reopens it")
    if hold:
        stale = takeover and tasks.is_stale(tx, task, hold)
        if not (forced or stale or hold["agent"] == tx.actor.id):
            raise held_by_another(tx, task, hold)
    elif task["status"] == "blocked":
        raise Conflict(f"task {name} is blocked", f"`mesh show {name}` says why; {_NEXT}")
    elif task["waiting"] and not forced:
        others = text.some(dependencies.waits_for(tx.db, name, task["parent"]))
        raise Conflict(f"task {name} is not ready: it waits for {others}", _NEXT)
    elif task["reserved_for"] not in (None, tx.actor.id):
        quiet = tx.now - max(agents.last_seen(tx, task["reserved_for"]) or 0, task["at"])
        if not (forced or (takeover and quiet >= tx.config.duration("tasks.stale_after"))):
            raise Conflict(
                f"task {name} is reserved for {text.word(tx.name(task['reserved_for']) or '')}",
                _NEXT,
            )


def lost_to_remote(tx: Tx, task: str, hold: str | None) -> Conflict | None:
    """The error to give if a hold has yielded to one that reached the remote first."""
    yielded = "SELECT 1 FROM holds WHERE task = ? AND id = ? AND ended = 'task.yielded'"
    if not tx.db.one(yielded, [task, hold]):
        return None
    tx.marks.once(f"told {hold}")
    row = tasks.find(tx, task)
    winner = tasks.hold_of(tx, row)
    closed = Conflict(f"task {task} is {row['status']} by now", _NEXT)
    return held_by_another(tx, row, winner) if winner else closed


def release(tx: Tx, task: str) -> Json:
    """Give a task up, so that another can start it."""
    row = tasks.find(tx, task)
    require_say(tx, row)
    reserved = row["reserved_for"] and (tx.actor.is_person or row["reserved_for"] == tx.actor.id)
    if row["hold"] is None and not reserved:
        raise Invalid(f"nobody holds task {row['id']}", "`mesh task list` shows the owners")
    tx.record("task.released", row["id"], {"holds": unended(tx, row["id"])})
    return tasks.described(tx, row["id"])


def reopen(tx: Tx, task: str) -> Json:
    """Open a closed or submitted task again, with no owner."""
    row = tasks.find(tx, task)
    if closes := json.loads(row["closes"]):
        tx.record("task.reopened", row["id"], {"closes": closes, "holds": unended(tx, row["id"])})
    else:
        tx.warn(f"task {row['id']} was not closed")
    return tasks.described(tx, row["id"])


def yield_to_remote(tx: Tx) -> None:
    """The first hold to reach the remote keeps its task. This clone's later ones give way."""
    contested = "SELECT task FROM holds WHERE ended IS NULL GROUP BY task HAVING count(*) > 1"
    for task in tx.db.column(contested):
        holds = unended(tx, task)
        ours = [hold for hold in holds if not tx.session.is_published(hold)]
        if ours and len(ours) < len(holds):
            tx.record("task.yielded", task, {"holds": ours}, source="observed")


def losses(tx: Tx) -> list[tuple[Row, str]]:
    """Each hold that the caller lost in the last day, with a sentence that says to whom."""
    sql = """SELECT * FROM holds WHERE ended IN ('task.yielded', 'task.started') AND ended_at > ?
        ORDER BY ended_at DESC"""
    found = []
    for lost in tx.db.all(sql, [tx.now - clock.DAY]):
        task = tasks.get(tx, lost["task"]) if tasks.is_mine(tx, lost) else None
        if task and task["owner"] != lost["agent"]:
            hold = tasks.hold_of(tx, task)
            now = f"{tasks.holder_facts(tx, hold)} has it" if hold else f"it is {task['status']}"
            why = "your start yielded to an earlier one" if "yield" in lost["ended"] else "it moved"
            found.append((lost, f"task {task['id']} is no longer yours: {why}, and {now}"))
    return found
