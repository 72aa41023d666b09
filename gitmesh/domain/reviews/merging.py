"""Whether a submission merges into the target, and telling its owner when it no longer does."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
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
from gitmesh.git.repo import GitError, Repo
from gitmesh.records import ids
from gitmesh.store import mark_keys

if TYPE_CHECKING:
    from gitmesh.domain.core.bodies import MessageSent

_Files = list[str] | None  # that conflict. None if that is unknown


def conflicts(tx: Tx, revision: str, target: Target) -> list[str] | None:
    """Return the files in which a commit conflicts with the target. None if that is unknown."""
    return _conflicts_of(tx, [revision], target)[revision]


def try_together(tx: Tx, tasks: Iterable[Task], target: Target) -> None:
    """Merge the submissions of these tasks with one git, so that `conflicts` has their answers."""
    revisions = [
        task.submission["revision"] for task in tasks if task.submission and task.status == "review"
    ]
    with suppress(GitError):  # then each is tried alone
        _conflicts_of(tx, revisions, target)


def _conflicts_of(tx: Tx, revisions: list[str], target: Target) -> dict[str, _Files]:
    known: dict[str, _Files] = {}
    for revision in revisions:
        verdict = tx.marks.get(mark_keys.merge_verdict(revision))
        if verdict and verdict["tips"] == target.tips and verdict["conflicts"] is not None:
            known[revision] = verdict["conflicts"]
    untried = tuple(revision for revision in revisions if revision not in known)
    if not untried:
        return known
    tried = tx.slow_work.ask(_try_merges, tx.repo, untried, targets.newest_tip(tx, target))
    for revision, files in tried.items():
        verdict = {"tips": target.tips, "conflicts": files}
        tx.marks.set(mark_keys.merge_verdict(revision), verdict)
    return known | tried


def _try_merges(repo: Repo, revisions: tuple[str, ...], tip: str) -> dict[str, _Files]:
    from gitmesh.git import merge  # slow to import

    found: dict[str, _Files] = dict.fromkeys(revisions)
    target = merge.Side(tip)
    with merge.merger([repo]) as merger:
        sides = [merge.Side(revision) for revision in revisions if merger.has_commit(revision)]
        merger.expect((target, side) for side in sides)
        meeting = []
        for side in sides:
            with suppress(merge.Missing):
                base = merger.base(target, side)
                have_parted = base not in (tip, side.revision)
                if base and have_parted and merger.can_meet(base, target, side):
                    meeting.append(side)
                elif base:
                    found[side.revision] = []
        results = merger.merge_all([(target, side) for side in meeting])
    for side, merged in zip(meeting, results, strict=True):
        if merged:
            found[side.revision] = sorted(map(paths.canonical, merged.clashes))
    return found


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
