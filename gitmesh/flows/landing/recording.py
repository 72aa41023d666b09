"""Recording what a landing found: the tasks that landed, and those that go back."""

from __future__ import annotations

from gitmesh import text
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.memory import commands
from gitmesh.domain.reviews import landed, review_ops
from gitmesh.domain.tasks import tasks
from gitmesh.flows.landing.entries import Entry

_OUTPUT_SENT = 3000  # characters, from its end


def is_unchanged(tx: Tx, entry: Entry) -> bool:
    """Say whether a task is still in review with the submission that was taken."""
    task = tasks.get(tx, entry.id)
    if task is None or task.status != "review":
        return False
    return task.submission_id == entry.task.submission_id


def mask_outputs(tx: Tx, entries: list[Entry]) -> None:
    for entry in entries:
        if entry.output:
            entry.output = commands.masked_tail(tx, entry.output)


def record(tx: Tx, entries: list[Entry], name: str) -> None:
    """Close the tasks that landed, and send back those that conflicted or failed."""
    for entry in entries:
        if entry.outcome == "landed" and entry.commit:
            landed.record(tx, entry.id, entry.commit)
        elif entry.is_sent_back and is_unchanged(tx, entry):
            changes = _changes(tx, entry, text.word(name))
            review_ops.send_back(tx, tasks.find(tx, entry.id), changes, source="observed")


def _changes(tx: Tx, entry: Entry, name: str) -> str:
    reason, _ = text.mask_values(entry.reason, tx.repo.env)
    work = "resolve the conflicts" if entry.outcome == "conflict" else "mend what fails"
    changes = (
        f"Commit {entry.revision[:12]} did not land: {reason}."
        f" Merge the latest {name} into your branch, {work}, run the check, and submit again."
    )
    if entry.output:
        changes += f"\n\nThe output ended with:\n{entry.output[-_OUTPUT_SENT:]}"
    return changes
