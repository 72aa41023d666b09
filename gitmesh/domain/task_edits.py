"""Creating a task, changing its fields and commenting on it."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

from gitmesh.domain import dependencies, tasks
from gitmesh.domain.tx import Tx
from gitmesh.errors import Invalid
from gitmesh.records import ids
from gitmesh.records.envelope import Json
from gitmesh.text import required, several

if TYPE_CHECKING:
    from gitmesh.domain.bodies import TaskCreated, TaskFields, TaskUpdated


def create(
    tx: Tx,
    title: str,
    *,
    description: str | None = None,
    priority: int | None = None,
    labels: Sequence[str] = (),
    after: Sequence[str] = (),
    parent: str | None = None,
    verify: str | None = None,
    key: str | None = None,
) -> Json:
    """Create a task. An agent can close it only with a passing result for `verify`, if given."""
    task = tx.new_id(ids.TASK, key)
    body: TaskCreated = {"title": required(title, "title")}
    _fill(tx, body, description, priority, labels, after)
    if parent:
        body["parent"] = tasks.find(tx, parent)["id"]
    if verify is not None:
        body["verify"] = required(verify, "verify command")
    tx.record("task.created", task, body, id=task)
    return tasks.described(tx, task)


def _fill(
    tx: Tx,
    body: TaskFields,
    description: str | None,
    priority: int | None,
    labels: Sequence[str],
    after: Sequence[str],
) -> None:
    if description is not None:
        body["description"] = description.rstrip()
    if priority is not None:
        if type(priority) is not int or not 0 <= priority <= 4:
            raise Invalid(f"{priority!r} is not a priority", "use 0 (first) to 4 (last)")
        body["priority"] = priority
    if labels:
        body["labels"] = [required(label, "label") for label in several(labels)]
    if after:
        body["after"] = [tasks.find(tx, other)["id"] for other in several(after)]


def update(
    tx: Tx,
    task: str,
    *,
    title: str | None = None,
    description: str | None = None,
    priority: int | None = None,
    labels: Sequence[str] = (),
    unlabels: Sequence[str] = (),
    after: Sequence[str] = (),
    not_after: Sequence[str] = (),
    block: str | None = None,
    unblock: bool = False,
) -> Json:
    """Change the fields that are given, and no others."""
    row = tasks.find(tx, task)
    body: TaskUpdated = {}
    _fill(tx, body, description, priority, labels, after)
    if title is not None:
        body["title"] = required(title, "title")
    if unlabels:
        unwanted = {label.strip().lower() for label in several(unlabels)}
        body["unlabels"] = [old for old in json.loads(row["labels"]) if old.lower() in unwanted]
    if not_after:
        body["not_after"] = [tasks.find(tx, other)["id"] for other in several(not_after)]
    if block is not None and unblock:
        raise Invalid("a task cannot be blocked and unblocked at once", "give one of the two")
    if block is not None or unblock:
        body["blocked"] = None if block is None else required(block, "reason")
    if not body:
        raise Invalid("nothing to change", "`mesh task update -h` lists the fields")
    for other in body.get("after", ()):
        _refuse_cycle(tx, row["id"], other)
    tx.record("task.updated", row["id"], body)
    return tasks.described(tx, row["id"])


def _refuse_cycle(tx: Tx, task: str, after: str) -> None:
    sql = "SELECT after FROM edges WHERE task = ? AND NOT ignored"
    if chain := dependencies.route(after, task, lambda other: tx.db.column(sql, [other])):
        raise Invalid(
            f"that would make a dependency cycle: {' after '.join([task, *chain])}",
            "remove one of its edges with `mesh task update ID --not-after ID`",
        )


def comment(tx: Tx, task: str, text: str, *, key: str | None = None) -> Json:
    """Add a comment, and return the task with its id in `comment`."""
    found = tasks.find(tx, task)["id"]
    body = {"text": required(text, "comment")}
    made = tx.record("task.commented", found, body, id=tx.new_id(ids.RECORD, key, found))
    return tasks.described(tx, found) | {"comment": made}
