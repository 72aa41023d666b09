"""Accepting a task's texts, by which a person takes them as their own."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, cast

from gitmesh import text
from gitmesh.domain.core import kinds, rows
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.tasks import authors, task_json, tasks
from gitmesh.domain.tasks.task_fields import digest
from gitmesh.domain.tasks.tasks import Task
from gitmesh.errors import Invalid

if TYPE_CHECKING:
    from gitmesh.domain.core.bodies import TaskAccepted
    from gitmesh.json_types.common import Listing
    from gitmesh.json_types.tasks import AuthoredTask


def accept(tx: Tx, typed: Sequence[str], *, seen: str | None = None) -> Listing[AuthoredTask]:
    """Make the texts of these tasks and their unfinished parts, as they stand, the person's.

    `seen` is the digest of the `unvouched` texts, as the person read them.
    """
    named = [tasks.find(tx, each) for each in text.several(typed)]
    if seen is not None:
        authors.require_unchanged(authors.unvouched(tx, named), seen)
    chosen = authors.with_unfinished_parts(tx, named)
    if not chosen:
        raise Invalid("there is no task to accept", "give its id; `mesh task list` shows them")
    with tx.batch():
        for task in chosen:
            _record_acceptance(tx, task)
    accepted = [tasks.find(tx, task.id) for task in chosen]
    return rows.listed([_describe_task(tx, task) for task in accepted])


def accept_texts(tx: Tx, task: Task, texts: Mapping[str, str | None]) -> list[str]:
    """Accept those of a task's texts that are the same as `texts`, unless this computer has.

    Returns the names of their fields.
    """
    stored = {"title": task.title, "description": task.description, "verify": task.verify}
    digests = {}
    for field, words in stored.items():
        if words and words == texts[field]:
            vouchers = task.authors[field]["vouchers"]
            if all(voucher["computer"] != tx.computer for voucher in vouchers):
                digests[field] = digest(words)
    if digests:
        tx.record(kinds.TASK_ACCEPTED.of(task.id, cast("TaskAccepted", digests)))
    return list(digests)


def _record_acceptance(tx: Tx, task: Task) -> None:
    body: TaskAccepted = {"title": digest(task.title)}
    if task.description:
        body["description"] = digest(task.description)
    if task.verify:
        body["verify"] = digest(task.verify)
    tx.record(kinds.TASK_ACCEPTED.of(task.id, body))


def _describe_task(tx: Tx, task: Task) -> AuthoredTask:
    return {**task_json.describe(tx, task), "authors": authors.describe(tx, task)}
