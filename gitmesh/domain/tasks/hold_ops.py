"""Starting, taking over, releasing, reopening and yielding a task."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from gitmesh.domain.core import kinds
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.identity import agents
from gitmesh.domain.tasks import epics, holds, targets, task_json, tasks
from gitmesh.domain.tasks.holds import Hold
from gitmesh.domain.tasks.tasks import Task
from gitmesh.errors import Conflict, Invalid, Refused
from gitmesh.git import refs
from gitmesh.records import ids
from gitmesh.records.envelope import Source
from gitmesh.store import mark_keys, queries

if TYPE_CHECKING:
    from gitmesh.domain.core.bodies import TaskReopened, TaskStarted
    from gitmesh.json_types.tasks import TaskJson

_TAKE_NEXT = "`mesh task start --next` takes the next free one"


def _held_by_another(tx: Tx, task: Task, hold: Hold) -> Conflict:
    if hold.agent == tx.actor.id:
        hint = f"an earlier conversation held it; `mesh task start {task.id}` carries it on"
    elif tx.actor.is_person or tasks.is_stale(tx, task):
        hint = f"`mesh task start {task.id} --takeover` takes it over"
    else:
        hint = f"{_TAKE_NEXT}; `mesh mail send {agents.word(tx, hold.agent)} ...` asks for this one"
    return Conflict(f"task {task.id} is held by {holds.holder_facts(tx, hold)}", hint)


def require_owner(tx: Tx, task: Task) -> None:
    """Refuse an agent that would give up or finish a task that someone else holds."""
    hold = tasks.hold_of(tx, task)
    if hold and not tx.actor.is_person and not holds.is_mine(tx, hold):
        raise _held_by_another(tx, task, hold)
    if hold is None and task.reserved_for != tx.actor.id:
        _require_not_for_people(tx, task)


def _require_not_for_people(tx: Tx, task: Task) -> None:
    if task.kept_from_agents and not tx.actor.is_person:
        raise Conflict(f"task {task.id} is for people", _TAKE_NEXT)


def refuse_if_launched(tx: Tx, action: str) -> None:
    """Refuse what is not for an agent to do while a worker runs it."""
    if tx.actor.is_launched:
        hint = "stop, and the worker checks your work; `mesh task update ID --block` asks a person"
        raise Refused(f"under `mesh work`, an agent may not {action}", hint)


def begin(tx: Tx, task: str, body: TaskStarted, id: str | None = None) -> str:
    """Begin a hold, end every other that this clone can see, and return the new hold's id."""
    if ending := holds.unended(tx, task):
        body["holds"] = ending
    if tx.actor.conversation:
        body["conversation"] = tx.actor.conversation
    _, revision = refs.head(tx.repo)
    if revision:
        body.setdefault("revision", revision)
    return tx.record(kinds.TASK_STARTED.of(task, body), id=id)


def start(
    tx: Tx,
    typed: str | None,
    *,
    takeover: bool,
    to: str | None,
    key: str | None,
    next_task: Callable[[Tx], Task],
) -> Task:
    """Start a task, or with none the `next_task`. A person may start it `to` an agent."""
    hold_id = _hold_id(tx, key)
    if earlier := queries.record(tx.db, hold_id):
        return tasks.find(tx, earlier.entity)
    if to is not None and not tx.actor.is_person:
        raise Refused("only a person may assign a task", "`mesh handoff create` offers it")
    task = next_task(tx) if typed is None else tasks.find(tx, typed)
    if to is None and holds.is_mine(tx, tasks.hold_of(tx, task)):
        return task
    refuse_if_launched(tx, "start another task")
    _require_free(tx, task, takeover=takeover or to is not None)
    body: TaskStarted = {}
    if to:
        assignee = agents.find(tx, to)
        if assignee.kind == "agent":
            agents.require_available(tx, assignee)
        body["agent"] = assignee.id
    begin(tx, task.id, body, hold_id)
    return tasks.find(tx, task.id)


def _hold_id(tx: Tx, key: str | None) -> str:
    """Make the id of a new hold. A start that yielded did not happen, so its key serves again."""
    hold_id = tx.new_id(ids.RECORD, key, "start")
    while (earlier := queries.record(tx.db, hold_id)) and _has_yielded(tx, earlier.entity, hold_id):
        hold_id = ids.derive(ids.RECORD, hold_id)
    return hold_id


def _has_yielded(tx: Tx, task: str, hold_id: str | None) -> bool:
    hold = holds.get(tx, task, hold_id)
    return hold is not None and hold.has_yielded


def _require_free(tx: Tx, task: Task, *, takeover: bool) -> None:
    """Refuse a task that the caller may not start. A person's takeover overrides most reasons."""
    if task.is_closed or task.status == "review":
        hint = f"`mesh task reopen {task.id}` reopens it"
        if task.status == "review":
            hint = f"`mesh task review {task.id} --changes TEXT` sends it back to its owner"
        raise Conflict(f"task {task.id} is {task.status}", hint)
    forced = takeover and tx.actor.is_person
    if hold := tasks.hold_of(tx, task):
        if forced or hold.agent == tx.actor.id or (takeover and tasks.is_stale(tx, task)):
            return
        raise _held_by_another(tx, task, hold)
    if task.status == "blocked":
        hint = f"`mesh show {task.id}` says why; {_TAKE_NEXT}"
        raise Conflict(f"task {task.id} is blocked", hint)
    if forced:
        return
    _require_not_for_people(tx, task)
    if task.waiting:
        raise Conflict(f"task {task.id} is not ready: {epics.why_waiting(tx, task)}", _TAKE_NEXT)
    if task.reserved_for is None or task.reserved_for == tx.actor.id:
        return
    silence = tx.now - max(agents.last_seen(tx, task.reserved_for) or 0, task.at)
    if not (takeover and silence >= tx.config.tasks_stale_after):
        name = agents.word(tx, task.reserved_for)
        raise Conflict(f"task {task.id} is reserved for {name}", _TAKE_NEXT)


def lost_to_remote(tx: Tx, task_id: str, hold_id: str | None) -> Conflict | None:
    """Return the error to give if a hold has yielded to one that reached the remote first."""
    if hold_id is None or not _has_yielded(tx, task_id, hold_id):
        return None
    tx.marks.once(mark_keys.told_of_lost_hold(hold_id))
    task = tasks.find(tx, task_id)
    if winner := tasks.hold_of(tx, task):
        return _held_by_another(tx, task, winner)
    return Conflict(f"task {task_id} is {task.status} by now", _TAKE_NEXT)


def release(tx: Tx, typed: str) -> TaskJson:
    """Give up a task, or a reservation, so that another can start it."""
    refuse_if_launched(tx, "release a task")
    task = tasks.find(tx, typed)
    require_owner(tx, task)
    ends_reservation = task.reserved_for and (
        tx.actor.is_person or task.reserved_for == tx.actor.id
    )
    if task.hold is None and not ends_reservation:
        raise Invalid(f"nobody holds task {task.id}", "`mesh task list` shows the owners")
    tx.record(kinds.TASK_RELEASED.of(task.id, {"holds": holds.unended(tx, task.id)}))
    return task_json.describe_now(tx, task.id)


def reopen(tx: Tx, typed: str) -> TaskJson:
    """Open a closed or submitted task again, with no owner."""
    task = tasks.find(tx, typed)
    if task.closes:
        if task.status == "review" and task.owner:
            hint = f"`mesh task review {task.id} --changes TEXT` would have kept it theirs"
            tx.warn(f"{agents.word(tx, task.owner)} no longer owns it; {hint}")
        undo_closes(tx, task, ending=holds.unended(tx, task.id))
    else:
        tx.warn(f"task {task.id} was not closed")
    return task_json.describe_now(tx, task.id)


def undo_closes(tx: Tx, task: Task, *, ending: list[str], source: Source | None = None) -> None:
    """Undo a task's closes and submissions, and end the holds in `ending`."""
    body: TaskReopened = {"closes": task.closes, "holds": ending}
    target = targets.find(tx)
    if tips := [*(target.tips if target else ()), *filter(None, [task.landed])]:
        body["tips"] = tips
    tx.record(kinds.TASK_REOPENED.of(task.id, body), source=source)


def yield_to_remote(tx: Tx) -> None:
    """End this clone's holds that have lost: the first hold to reach the remote keeps its task."""
    for task in holds.contested_tasks(tx):
        unended = holds.unended(tx, task)
        ours = [hold for hold in unended if not tx.session.is_published(hold)]
        if ours and len(ours) < len(unended):
            tx.record(kinds.TASK_YIELDED.of(task, {"holds": ours}), source="observed")
