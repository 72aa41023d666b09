"""The section of a brief about the reader's own tasks."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from gitmesh import text
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.tasks import comments, needs, tasks
from gitmesh.domain.tasks.comments import Comment
from gitmesh.domain.tasks.task_fields import digest
from gitmesh.domain.tasks.tasks import Task
from gitmesh.store import mark_keys
from gitmesh.views import capsule, lines
from gitmesh.views.reader import Reader
from gitmesh.views.sections import Item, Section, item, section

_TITLE = "Your task"
_SHARE = 12
_MOST_EPICS = 6
_MOST_PROBLEMS = 5


def own_tasks(reader: Reader) -> Section:
    tx = reader.tx
    items = []
    for task in reader.tasks:
        items += _changes(reader, task)
    for task in reader.tasks:
        items += _own_task(reader, task)
    for lost, sentence in tasks.lost_by_caller(tx):
        told = mark_keys.briefed_on_lost_hold(lost.id)
        if reader.should_hear(told, lost.task):
            items.append(item(f"{sentence} [observed]", told))
            comment = comments.last(tx, lost.task)
            if comment and comment.by == lost.lost_to:
                items.append(item(lines.last_comment(tx, comment)))

    own = {task.id for task in reader.tasks}
    earlier = [task for task in tasks.in_my_name(tx) if task.id not in own]
    reserved = tasks.reserved_for_caller(tx)
    for task in earlier:
        items += _changes(reader, task)
    items += _labelled(reader, "an earlier conversation's, yours if you start it:", earlier)
    items += _labelled(reader, "reserved for you:", reserved)
    is_free = all(task.status == "review" for task in reader.tasks + earlier) and not reserved
    if is_free and reader.since is None:
        label = "you have none in hand; `mesh task start --next` takes"
        items += _labelled(reader, label, tasks.ready(tx, limit=1).rows)
    return section(_TITLE, _SHARE, items)


def _own_task(reader: Reader, task: Task) -> list[Item]:
    """Say what a task is. Its description can be long, so what must not be lost comes first."""
    tx = reader.tx
    is_new = reader.is_new(task.id)
    items = _capsule(reader, task)
    if is_new:
        items.append(item(lines.own_task(tx, task)))
    if task.status == "review":
        return items + (_last_comment(tx, task) if is_new else [])

    items += _text(reader, task, "verify", "is done only after a pass of", task.verify)
    if answer := comments.last_answer(tx, task.id):
        items += _comment(reader, answer, f"{task.id} was unblocked with the answer")
    problems, other_needs = _needs(reader, task)
    items += problems
    items += _text(reader, task, "description", "is about", task.description)
    items += _epics(reader, task)
    if is_new:
        items += _last_comment(tx, task)
    return items + other_needs


def _epics(reader: Reader, task: Task) -> list[Item]:
    """Say what a task is part of, nearest first. An epic's description applies to its parts."""
    items = []
    for epic in tasks.ancestors_of(reader.tx, task)[:_MOST_EPICS]:
        if reader.is_new(task.id):
            items.append(item(f"part of {lines.task(reader.tx, epic)}"))
        if epic.description:
            label = "says, for all its parts,"
            line = partial(lines.task_text, reader.tx, epic, "description", label, epic.description)
            words = f"{epic.id} {epic.description}"
            items += _in_full(reader, task.id, words, line, also_if_new=epic.id)
    return items


def _in_full(
    reader: Reader, task: str, words: str, line: Callable[[int], str], also_if_new: str = ""
) -> list[Item]:
    """Return an item that is cut only if the budget forces it. A hook gives those words once."""
    told = mark_keys.briefed_on_words(reader.tx.actor.execution, digest(f"{task} {words}"))
    if not (reader.should_hear(told, task) or reader.should_hear(told, also_if_new)):
        return []
    return [Item(line=lambda: line(lines.WHOLE), told=told, shortened=line)]


def _text(reader: Reader, task: Task, field: str, label: str, words: str | None) -> list[Item]:
    if not words:
        return []
    line = partial(lines.task_text, reader.tx, task, field, label, words)
    return _in_full(reader, task.id, f"{field} {words}", line)


def _comment(reader: Reader, comment: Comment, label: str) -> list[Item]:
    line = partial(lines.whole_comment, reader.tx, comment, label)
    return _in_full(reader, comment.task, comment.id, line)


def _changes(reader: Reader, task: Task) -> list[Item]:
    changes = comments.get(reader.tx, task.id, task.changes) if task.changes else None
    if changes is None:
        return []
    branch = f", on branch {text.word(task.branch)}," if task.branch else ""
    return _comment(reader, changes, f"{task.id} was sent back; submit again{branch} after")


def _last_comment(tx: Tx, task: Task) -> list[Item]:
    comment = comments.last(tx, task.id)
    if comment is None or comment.purpose:
        return []
    return [item(lines.last_comment(tx, comment))]


def _needs(reader: Reader, task: Task) -> tuple[list[Item], list[Item]]:
    """List a task's dependencies: the closed ones whose code is not here, and the others."""
    tx = reader.tx
    needed = [each for each in tasks.dependencies_of(tx, task.id) if reader.is_new(each.id)]
    indirect = [each for each in needs.through_epics(tx, task) if reader.is_new(each.id)]
    missing = needs.missing_here(tx, needed + indirect)
    problems = []
    others = []
    for other in needed + indirect:
        if problem := needs.problem(tx, other, missing):
            problems.append(item(f"needs {lines.task(tx, other)}: {problem}"))
        elif other in needed:
            others.append(other)
    return problems[:_MOST_PROBLEMS], _labelled(reader, "needs", others)


def before_stopping(reader: Reader) -> Section:
    """List what an agent should hear, once, before it stops with a task in hand."""
    items = []
    for task in reader.tasks:
        # A worker commits and submits. One more turn would cost money, and replace the summary.
        if task.status == "active" and not reader.tx.actor.is_launched:
            items += _changes(reader, task) or _uncommitted(reader, task)
    return section(_TITLE, _SHARE, items)


def _uncommitted(reader: Reader, task: Task) -> list[Item]:
    assert task.hold
    told = mark_keys.stop_delayed_by_work(task.hold)
    if not reader.is_untold(told):
        return []
    from gitmesh.domain.reviews import own_work  # most stops have no task, or have been told

    files = own_work.uncommitted(reader.tx, task, reader.tx.content)
    if not files:
        return []
    line = (
        f"{task.id} is still active, with uncommitted work in {text.some(files)}."
        " If it is finished: run its check, commit, then `mesh task submit --summary TEXT`."
        f" If you are stuck: `mesh task update {task.id} --block REASON`."
        " Otherwise just stop. [observed]"
    )
    return [item(line, told)]


def _labelled(reader: Reader, label: str, found: list[Task]) -> list[Item]:
    def item_of(task: Task) -> Item:
        return Item(line=lambda: f"{label} {lines.task(reader.tx, task)}")

    return [item_of(task) for task in found if reader.is_new(task.id)]


def _capsule(reader: Reader, task: Task) -> list[Item]:
    assert task.hold
    told = mark_keys.briefed_on_capsule(task.hold)
    if reader.should_hear(told, task.id) and (found := capsule.of_owner(reader.tx, task)):
        return [item(lines.capsule(found), told)]
    return []
