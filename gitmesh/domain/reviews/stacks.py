"""Whose work a submitted commit contains besides its own, because its branch was built on it."""

from __future__ import annotations

from gitmesh.domain.core.tx import Tx
from gitmesh.domain.identity import checkouts, executions
from gitmesh.domain.tasks import holds, listing, submissions, tasks
from gitmesh.domain.tasks.submissions import Submission
from gitmesh.domain.tasks.tasks import Task
from gitmesh.git import refs
from gitmesh.git.ancestry import Ancestry
from gitmesh.structs import Struct


class Contained(Struct):
    """Another task's work, in a submission."""

    task: Task
    tip: str  # of that task's work, which may have gone on since the two parted


class _Work(Struct):
    """One version of a task's work."""

    task: Task
    tip: str
    is_submitted: bool
    start: str | None  # the commit at which the task was first started
    started_at: int


class Stacks:
    """The commits that the target's `tips` lack, and the tasks that they belong to."""

    def __init__(self, tx: Tx, wanted: list[Submission], tips: list[str]) -> None:
        self._tx = tx
        revisions = [submission.revision for submission in wanted]
        self._works = _unfinished_work(tx)
        asked = [work.tip for work in self._works]
        asked += [work.start for work in self._works if work.start]
        self.ancestry = Ancestry(tx.repo, [*revisions, *asked], beyond=tips)
        commits = {commit for revision in revisions for commit in self.ancestry.of(revision)}
        known = {(work.task.id, work.tip) for work in self._works}
        for found in submissions.at_revisions(tx, commits):
            task = tasks.get(tx, found.task)
            if task and (task.id, found.revision) not in known:
                self._works.append(_work(tx, task, found.revision, is_submitted=True))

    def contained_in(self, task: Task, revision: str) -> list[Contained]:
        """List the other tasks' work that a task's commit has, landed by a squash or not at all."""
        own = _work(self._tx, task, revision, is_submitted=True)
        return [
            Contained(task=other.task, tip=other.tip)
            for other in self._works
            if other.task.id != task.id and self._contains(own, other)
        ]

    def _contains(self, own: _Work, other: _Work) -> bool:
        history = self.ancestry.of(own.tip)
        if other.is_submitted and other.tip in history:
            return True
        shared = history & self.ancestry.of(other.tip)
        if shared:
            shared -= self._built_on(other)
        if not shared:
            return False
        if other.tip in history:
            return True
        # The branches have parted, so the commits that they share could be either's.
        shared &= self.ancestry.mainline(other.tip)
        was_merged_in = bool(shared - self.ancestry.mainline(own.tip))
        was_there = bool(shared & self.ancestry.of(own.start))
        return was_merged_in or was_there or (bool(shared) and other.started_at < own.started_at)

    def _built_on(self, work: _Work) -> set[str]:
        """Return the commits that some work was built on, which are therefore not its own."""
        history = self.ancestry.of(work.tip)
        found = set(self.ancestry.of(work.start))
        for other in self._works:
            if other.is_submitted and other.task.id != work.task.id and other.tip in history:
                found |= self.ancestry.of(other.tip)
        return found


def _unfinished_work(tx: Tx) -> list[_Work]:
    """List what has been submitted and has not landed, and where each task in hand stands now."""
    found = []
    for task in tasks.awaiting_landing(tx):
        if change := task.change_to_land:
            found.append(_work(tx, task, change["revision"], is_submitted=True))
    local = checkouts.local(tx)
    for task in listing.in_progress(tx):
        hold = tasks.hold_of(tx, task)
        execution = executions.get(tx, hold.execution) if hold else None
        if execution is None:
            continue
        tip = None
        if execution.checkout in local:
            _, tip = refs.head(local[execution.checkout])
        elif checkout := checkouts.get(tx, execution.checkout):
            tip = checkout.revision
        if tip:
            found.append(_work(tx, task, tip, is_submitted=False))
    return found


def _work(tx: Tx, task: Task, tip: str, *, is_submitted: bool) -> _Work:
    work = _Work(task=task, tip=tip, is_submitted=is_submitted, start=None, started_at=task.clock)
    if started := holds.of_task(tx, task.id):
        work.start = started[0].revision
        work.started_at = started[0].clock
    return work
