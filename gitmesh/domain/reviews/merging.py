"""Whether a submission merges into the target, and telling its owner when it no longer does."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from gitmesh import paths, text
from gitmesh.domain.core import kinds
from gitmesh.domain.core.tx import Step, Tx
from gitmesh.domain.reviews import moved_branches
from gitmesh.domain.tasks import submissions, targets
from gitmesh.domain.tasks.submissions import Submission
from gitmesh.domain.tasks.targets import Target
from gitmesh.domain.tasks.tasks import Task
from gitmesh.git import refs
from gitmesh.git.repo import Repo
from gitmesh.records import ids
from gitmesh.store import mark_keys

if TYPE_CHECKING:
    from gitmesh.domain.core.bodies import MessageSent


def conflicts(tx: Tx, revision: str, target: Target) -> list[str] | None:
    """Return the files in which a commit conflicts with the target. None if that is unknown."""
    mark = mark_keys.merge_verdict(revision)
    verdict = tx.marks.get(mark)
    if verdict is None or verdict["tips"] != target.tips or verdict["conflicts"] is None:
        found = tx.slow_work.ask(_try_merge, tx.repo, revision, targets.newest_tip(tx, target))
        verdict = {"tips": target.tips, "conflicts": found}
        tx.marks.set(mark, verdict)
    return verdict["conflicts"]


def _try_merge(repo: Repo, revision: str, tip: str) -> list[str] | None:
    base = refs.merge_base(repo, revision, tip) if refs.commit(repo, revision) else None
    if base is None:
        return None
    if base in (tip, revision):
        return []
    from gitmesh.git import merge  # slow to import

    with merge.merger([repo]) as merger:
        try:
            found = merger.conflicts(base, merge.Side(tip), merge.Side(revision))
        except merge.Missing:
            return None
    return sorted(map(paths.canonical, found))


def plan_notice(tx: Tx, task: Task, target: Target) -> Step | None:
    """Plan a message to the owner of a task in review that has stopped merging. It is sent once."""
    submission = submissions.current(tx, task)
    if task.status != "review" or submission is None or submission.body.get("conflicted"):
        return None
    if tx.session.has(_notice_id(submission)):
        return None
    files = conflicts(tx, submission.revision, target)
    if not files or moved_branches.moved_to(tx, submission):
        return None
    return partial(_send_notice, task=task, submission=submission, target=target, files=files)


def _notice_id(submission: Submission) -> str:
    return ids.derive(ids.MESSAGE, submission.id, "conflicts")


def _send_notice(
    tx: Tx, task: Task, submission: Submission, target: Target, files: list[str]
) -> None:
    name = text.word(target.name)
    said = (
        f"Task {task.id} no longer merges into {name}: it conflicts in {text.some(files)}."
        f" Merge {name} into your branch, run the check, and submit again."
    )
    mailbox = task.id if task.owner else submission.by
    body: MessageSent = {"to": mailbox, "body": said, "about": task.id}
    notice = _notice_id(submission)
    change = kinds.MESSAGE_SENT.of(notice, body)
    tx.record(change, id=notice, mailbox=mailbox, source="observed", actor=tx.person)
