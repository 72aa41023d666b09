"""Creating, changing and commenting on tasks."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from gitmesh.domain.core import kinds, places
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.tasks import dependencies, hold_ops, task_json, tasks
from gitmesh.domain.tasks.task_fields import is_persons
from gitmesh.domain.tasks.tasks import Task
from gitmesh.errors import Invalid, Refused
from gitmesh.records import ids
from gitmesh.text import comma_separated, required, several, some

if TYPE_CHECKING:
    from gitmesh.domain.core.bodies import TaskCommented, TaskCreated, TaskFields, TaskUpdated
    from gitmesh.json_types.tasks import CommentedTask, TaskJson


def create(
    tx: Tx,
    title: str,
    *,
    description: str | None,
    priority: int | None,
    labels: Sequence[str],
    after: Sequence[str],
    parent: str | None,
    verify: str | None,
    for_people: bool,
    paths: Sequence[str],
    key: str | None,
) -> TaskJson:
    task = tx.new_id(ids.TASK, key)
    body: TaskCreated = {"title": required(title, "title")}
    _add_fields(tx, body, description, priority, labels, after)
    if parent:
        body["parent"] = tasks.find(tx, parent).id
    if verify is not None:
        body["verify"] = required(verify, "verify command")
        body["may_run"] = True
    if for_people:
        body["for_people"] = True
    if paths:
        body["places"] = places.typed_in(tx, paths)
    if (earlier := tasks.get(tx, task)) and earlier.title != body["title"]:
        tx.warn(f"that key made task {task} already, so nothing was created or changed")
    before = dependencies.ignored_keys(tx.db)
    tx.record(kinds.TASK_CREATED.of(task, body), id=task)
    _refuse_cycle(tx, before)
    _warn_of_closed_parent(tx, body)
    return task_json.describe_now(tx, task)


def _add_fields(
    tx: Tx,
    body: TaskFields,
    description: str | None,
    priority: int | None,
    labels: Sequence[str],
    after: Sequence[str],
) -> None:
    """Put into `body` those of the fields that were given."""
    if description is not None:
        body["description"] = description.rstrip()
    if priority is not None:
        if type(priority) is not int or not 0 <= priority <= 4:
            raise Invalid(f"{priority!r} is not a priority", "use 0 (first) to 4 (last)")
        body["priority"] = priority
    if labels:
        body["labels"] = [required(label, "label") for label in comma_separated(labels)]
    if after:
        body["after"] = _ids_of(tx, after)


def _ids_of(tx: Tx, typed: Sequence[str]) -> list[str]:
    return [tasks.find(tx, each).id for each in comma_separated(typed)]


def update(
    tx: Tx,
    typed: str,
    *,
    title: str | None,
    description: str | None,
    priority: int | None,
    labels: Sequence[str],
    unlabels: Sequence[str],
    after: Sequence[str],
    not_after: Sequence[str],
    parent: str | None,
    verify: str | None,
    for_people: bool | None,
    paths: Sequence[str],
    block: str | None,
    unblock: bool,
    answer: str | None,
    seen: str | None = None,
) -> TaskJson:
    """Change the fields that are given, and no others. `seen` is the digest of the texts before."""
    task = tasks.find(tx, typed)
    if seen is not None:
        from gitmesh.domain.tasks import authors  # only the board gives it

        authors.require_unchanged([task], seen)
    body: TaskUpdated = {}
    _add_fields(tx, body, description, priority, labels, after)
    if title is not None:
        body["title"] = required(title, "title")
    if unlabels:
        body["unlabels"] = _labels_to_remove(tx, task, unlabels)
    if not_after:
        body["not_after"] = _ids_of(tx, not_after)
    if parent is not None:
        body["parent"] = None if _means_none(parent) else tasks.find(tx, parent).id
    if verify is not None:
        body["verify"] = None if _means_none(verify) else verify.strip()
        body["may_run"] = True
    if for_people is not None:
        body["for_people"] = for_people
    if paths:
        wanted = [path for path in several(paths) if not _means_none(path)]
        body["places"] = places.typed_in(tx, wanted)
    if block is not None and unblock:
        raise Invalid("a task cannot be blocked and unblocked at once", "give one of the two")
    if block is not None:
        body["blocked"] = required(block, "reason")
    if unblock:
        body["blocked"] = None
    if verify is not None or unblock:
        hold_ops.refuse_if_launched(tx, "change a verify command, or unblock a task")
    if answer is not None and not unblock:
        raise Invalid("an answer goes with --unblock", "add it, or use `mesh task comment`")
    if not body:
        raise Invalid("nothing to change", "`mesh task update -h` lists the fields")
    if answer is not None:
        answered: TaskCommented = {"text": required(answer, "answer"), "purpose": "answer"}
        tx.record(kinds.TASK_COMMENTED.of(task.id, answered))
    _record_update(tx, task, body)
    return task_json.describe_now(tx, task.id)


def _means_none(typed: str) -> bool:
    """Say whether a value asks to clear its field. MCP clients cannot send an empty one."""
    return typed.strip().lower() in ("", "none")


def _labels_to_remove(tx: Tx, task: Task, typed: Sequence[str]) -> list[str]:
    by_lower_case = {label.lower() for label in task.labels}
    unwanted = set()
    for each in several(typed):
        whole = each.strip().lower()
        unwanted.update([whole] if whole in by_lower_case else comma_separated([whole]))
    if missing := sorted(unwanted - by_lower_case):
        tx.warn(f"task {task.id} has no label {some(missing)}")
    return [label for label in task.labels if label.lower() in unwanted]


def _record_update(tx: Tx, task: Task, body: TaskUpdated) -> None:
    """Record an update, unless what results from it is not allowed."""
    _warn_of_what_is_ignored(tx, task, body)
    _warn_of_what_is_erased(tx, task, body)
    before = dependencies.ignored_keys(tx.db)
    before -= {(task.id, other) for other in body.get("after", ())}
    tx.record(kinds.TASK_UPDATED.of(task.id, body))
    _refuse_cycle(tx, before)
    _warn_of_closed_parent(tx, body)
    require_safeguards_kept(tx, task)
    if body.get("for_people") is False and tasks.find(tx, task.id).kept_from_agents:
        tx.warn(f"task {task.id} is still for people, because its parent is")


def require_safeguards_kept(tx: Tx, before: Task) -> None:
    """Refuse an agent whose write has removed `for_people`, or a person's verify command."""
    if tx.actor.is_person:
        return
    after = tasks.find(tx, before.id)
    hint = "`mesh mail send @people ...` asks them"
    if before.kept_from_agents and not after.kept_from_agents:
        raise Refused(f"task {before.id} is for people, and only a person may change that", hint)
    is_removed = before.verify is not None and after.verify is None
    if is_removed and (before.verify_replaced or is_persons(before.authors["verify"])):
        raise Refused(f"only a person may remove the verify command of task {before.id}", hint)


def _warn_of_what_is_ignored(tx: Tx, task: Task, body: TaskUpdated) -> None:
    current = tasks.dependency_ids(tx, task.id)
    if missing := [other for other in body.get("not_after", ()) if other not in current]:
        tx.warn(f"task {task.id} did not come after {some(missing)}")
    if "blocked" not in body:
        return
    if body["blocked"] is None and task.blocked is None:
        tx.warn(f"task {task.id} was not blocked")
    if body["blocked"] is not None and (task.is_closed or task.status == "review"):
        tx.warn(f"task {task.id} stays {task.status}: the block counts only if it is reopened")


def _warn_of_what_is_erased(tx: Tx, task: Task, body: TaskUpdated) -> None:
    erased = {
        "description": task.description and body.get("description") == "",
        "verify command": task.verify and body.get("verify", task.verify) is None,
        "paths": "places" in body and any(place not in body["places"] for place in task.places),
    }
    for field, is_erased in erased.items():
        if is_erased:
            tx.warn(f"erased the earlier {field}; `mesh log --task {task.id} --json` still has it")


def _warn_of_closed_parent(tx: Tx, body: TaskFields) -> None:
    parent = tasks.get(tx, body.get("parent"))
    if parent and parent.is_closed and not parent.closed_by_parts:
        tx.warn(f"its parent is {parent.status}; `mesh task reopen {parent.id}` opens that again")
    elif parent and parent.out_of_step and not parent.is_closed:
        tx.warn(f"all the parts of {parent.id} are now finished, so it closes")


def _refuse_cycle(tx: Tx, ignored_before: set[tuple[str, str]]) -> None:
    """Raise if the last record made a cycle, so that it is not kept."""
    link = dependencies.newly_ignored(tx.db, ignored_before)
    if link is None:
        return
    cycle = [link.task, *dependencies.cycle_of(tx.db, link)]
    if link.is_parent:
        hint = "`mesh task update ID --parent none` takes a task out of its parent"
        raise Invalid(f"that would make a cycle: {' part of '.join(cycle)}", hint)
    raise Invalid(
        f"that would make a dependency cycle: {' after '.join(cycle)}",
        "a parent waits for its parts, and they wait for whatever it does;"
        " `mesh task update ID --not-after ID` removes a dependency",
    )


def comment(tx: Tx, typed: str, text: str, *, key: str | None) -> CommentedTask:
    task = tasks.find(tx, typed)
    change = kinds.TASK_COMMENTED.of(task.id, {"text": required(text, "comment")})
    comment_id = tx.record(change, id=tx.new_id(ids.RECORD, key, task.id))
    return {**task_json.describe_now(tx, task.id), "comment": comment_id}
