"""A task's records, folded into the task, its holds, its dependencies and its comments.

A start begins a hold, and whatever ends a hold names it. A reopen names the closes that it undoes.
So no rule depends on which of two concurrent records is later, and a slow clock loses no close.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from gitmesh.domain.core import actors, kinds, rows, texts
from gitmesh.domain.tasks import comments, dependencies, holds, readiness, submissions, tasks
from gitmesh.domain.tasks.comments import Comment
from gitmesh.domain.tasks.holds import Hold
from gitmesh.domain.tasks.task_fields import Fields
from gitmesh.domain.tasks.tasks import Task
from gitmesh.records.envelope import AnyRecord, Record
from gitmesh.store.catalog import Concept
from gitmesh.store.index import Db
from gitmesh.store.trust import computer_id

if TYPE_CHECKING:
    from gitmesh.domain.core.bodies import TaskClosed, TaskCreated, TaskStarted


def _fold(db: Db, entity: str, records: list[AnyRecord]) -> None:
    if tasks.TABLE.delete(db, entity):
        for table in ("holds", "comments", "submissions", "approvals"):
            db.execute(f"DELETE FROM {table} WHERE task = ?", [entity])
    created = kinds.TASK_CREATED.first(records)
    if created is None:
        readiness.remove(db, entity)
        texts.put(db, entity)
        return

    fields = Fields(created)
    for update in kinds.TASK_UPDATED.among(records):
        fields.update(update)
    for acceptance in kinds.TASK_ACCEPTED.among(records):
        fields.accept(acceptance)
    task = _open_task(created, fields, records)
    task_holds = _holds(entity, records)
    task_comments = _comments(entity, records)
    _set_status(task, task_holds, records)
    if kinds.TASK_SUBMITTED.first(records):
        submissions.fold(db, task, records)
        for comment_record in kinds.TASK_COMMENTED.among(records):
            task.proposal = comment_record.body.get("proposal", task.proposal)

    tasks.TABLE.put(db, task)
    for hold in task_holds:
        holds.TABLE.put(db, hold)
    for comment in task_comments:
        comments.TABLE.put(db, comment)
    readiness.put(db, task, fields.edges)
    texts.put(db, entity, _text_of_task(task), *map(_text_of_comment, task_comments))


def _open_task(created: Record[TaskCreated], fields: Fields, records: list[AnyRecord]) -> Task:
    """Return the task as it would be if nobody had started, submitted or closed it."""
    body = created.body
    task = Task(
        id=created.entity,
        title=fields.title,
        description=fields.description,
        priority=fields.priority,
        labels=sorted(fields.labels),
        parent=fields.parent,
        blocked=fields.blocked,
        verify=fields.verify,
        for_people=fields.for_people,
        places=fields.places,
        external_id=fields.external_id,
        plan=fields.plan,
        author=body.get("author"),
        reserved_for=body.get("reserved_for"),
        status="open",
        owner=None,
        hold=None,
        closes=[],
        submission_id=None,
        submission=None,
        branch=None,
        summary=None,
        changes=None,
        reopened=None,
        landed=None,
        proposal=None,
        loose_ends=None,
        authors=fields.authors,
        verify_replaced=fields.is_verify_replaced,
        result=None,
        shared=False,
        updated=max(map(_date, records)),
        closed=None,
        **rows.stamp(created, body.get("dated")),
    )
    task.tainted = fields.tainted
    if task.reserved_for and kinds.TASK_RELEASED.first(records):
        task.reserved_for = None
    return task


def _date(record: AnyRecord) -> int:
    """Return when a record's event happened. An import gives the date from the other tracker."""
    dated = record.body.get("dated")
    return dated if isinstance(dated, int) else record.at


def _set_status(task: Task, task_holds: list[Hold], records: list[AnyRecord]) -> None:
    undone = set()
    for reopen in kinds.TASK_REOPENED.among(records):
        undone.update(reopen.body["closes"])
        task.reopened = {"at": reopen.at, "tips": reopen.body.get("tips", [])}
    every_close = kinds.TASK_CLOSED.among(records)
    closes = [close for close in every_close if close.id not in undone]
    submitted = [each for each in kinds.TASK_SUBMITTED.among(records) if each.id not in undone]
    task.closes = [record.id for record in (*closes, *submitted)]
    task.shared = any(close.body.get("share") for close in every_close)
    if submitted:
        task.submission_id = submitted[-1].id
        task.submission = submitted[-1].body

    if closes:
        is_done = any(close.body["status"] == "done" for close in closes)
        task.status = "done" if is_done else "dropped"
        task.closed = _date(closes[0])
        task.closed_by_parts = all(close.body.get("by_parts") for close in closes)
        if noted := [close for close in closes if "result" in close.body]:
            task.result = noted[-1].body["result"]
            task.tainted |= bool(task.result and noted[-1].tainted)
        _set_landing(task, closes)
        return

    if unended := [hold for hold in task_holds if hold.ended is None]:
        task.owner = unended[0].agent
        task.hold = unended[0].id
    if submitted:
        task.status = "review"
    elif task.blocked is not None:
        task.status = "blocked"
    elif task.hold:
        task.status = "active"


def _set_landing(task: Task, closes: list[Record[TaskClosed]]) -> None:
    """Set the commit that landed a closed task, or what an agent closed it over."""
    for close in closes:
        task.landed = task.landed or close.body.get("commit")
        task.loose_ends = close.body.get("loose_ends", task.loose_ends)
    if task.landed or any(actors.is_person(close.by) for close in closes):
        task.loose_ends = None


def _holds(task: str, records: list[AnyRecord]) -> list[Hold]:
    starts = kinds.TASK_STARTED.among(records)
    if not starts:
        return []
    ends: dict[str, AnyRecord] = {}
    for record in records:
        for hold in _holds_ended_by(record):
            ends.setdefault(hold, record)
    known = {start.id for start in starts}
    found = []
    for start in starts:
        end = ends.get(start.id)
        taken = [hold for hold in start.body.get("holds", ()) if hold in known]
        found.append(
            Hold(
                id=start.id,
                task=task,
                agent=_holder(start),
                execution=start.execution,
                conversation=start.body.get("conversation"),
                handoff=start.body.get("handoff"),
                revision=start.body.get("revision"),
                took_from=taken[0] if taken else None,
                ended=end.kind if end else None,
                ended_at=end.at if end else None,
                lost_to=end.by if end and _takes_by_surprise(end, _holder(start)) else None,
                clock=start.clock,
                at=start.seen,
            )
        )
    return found


def _takes_by_surprise(end: AnyRecord, holder: str) -> bool:
    """Say whether the record that ended a hold is one of which its owner must be told."""
    if kinds.TASK_YIELDED.matches(end) or kinds.TASK_STARTED.matches(end):
        return True
    if kinds.TASK_CLOSED.matches(end) and end.body["status"] == "done":
        return False
    return end.by != holder


def _holds_ended_by(record: AnyRecord) -> list[str]:
    """Return the holds that a start, a release, a yield, a close or a reopen ends."""
    ended = record.body.get("holds")
    return ended if isinstance(ended, list) else []


def _holder(start: Record[TaskStarted]) -> str:
    """Return whose hold a start begins. Only a person can begin one for someone else."""
    if actors.is_person(start.by):
        return start.body.get("agent", start.by)
    return start.by


def _comments(task: str, records: list[AnyRecord]) -> list[Comment]:
    return [
        Comment(
            task=task,
            id=record.id,
            text=record.body["text"],
            author=record.body.get("author"),
            purpose=record.body.get("purpose"),
            computer=computer_id(record.computer),
            **rows.stamp(record, record.body.get("dated")),
        )
        for record in kinds.TASK_COMMENTED.among(records)
    ]


def _text_of_task(task: Task) -> texts.Text:
    notes = (task.blocked, task.verify, task.summary, task.result)
    rest = texts.joined(task.description, *notes, *task.labels)
    return texts.Text(task.id, task.id, "task", task.tainted, task.title, rest)


def _text_of_comment(comment: Comment) -> texts.Text:
    return texts.Text(comment.task, comment.id, "comment", comment.tainted, "", comment.text)


CONCEPT = Concept(
    tables=tasks.TABLE.schema
    + holds.TABLE.schema
    + comments.TABLE.schema
    + submissions.TABLES
    + dependencies.TABLES,
    fold=_fold,
    settle=readiness.settle,
)
