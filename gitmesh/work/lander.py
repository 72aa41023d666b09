"""`--land`: putting the worker's submissions through the merge queue."""

from __future__ import annotations

import time
from collections.abc import Iterator

from gitmesh.domain.core.tx import Tx
from gitmesh.domain.identity import agents, worker_agents
from gitmesh.domain.tasks import listing, submissions
from gitmesh.domain.tasks.submissions import Submission
from gitmesh.domain.tasks.tasks import Task
from gitmesh.errors import MeshError
from gitmesh.flows import landing as merge_queue
from gitmesh.flows.landing import destinations
from gitmesh.work import choosing, cleaning, review_rules, worktrees
from gitmesh.work.worker import Worker

_RETRY_SECONDS = 5 * 60  # for a task that was postponed, while the target has not moved
_WAITING_PER_JOB = 2


class Lander:
    """Lands a worker's submissions, one batch at a time. What passes meanwhile is the next."""

    def __init__(self, worker: Worker) -> None:
        self.worker = worker
        self.reasons: dict[str, str] = {}  # by task: why it has not landed
        self._tried: dict[str, tuple[str, float]] = {}  # by submission: on which tip, and when

    def next_batch(self, busy: set[str]) -> list[Task]:
        """Return the tasks to land now, which may be an earlier worker's of this clone."""
        batch = []
        with self.worker.reading() as tx:
            tip = destinations.tip(tx)
            for task, submission in self._own_submissions(tx):
                if task.id in busy:
                    continue
                if reason := review_rules.why_review_is_needed(tx, task, submission):
                    self._leave_in_review(task.id, f"it waits for a person, as {reason}")
                elif self._is_due(submission, tip):
                    self._tried[submission.id] = (tip, time.monotonic())
                    batch.append(task)
        return batch

    def is_behind(self) -> bool:
        """Say whether so much waits to land that more would only grow stale, and slow it down."""
        with self.worker.reading() as tx:
            waiting = [task for task, _ in self._own_submissions(tx) if task.id not in self.reasons]
        return len(waiting) > _WAITING_PER_JOB * self.worker.options.jobs

    def _own_submissions(self, tx: Tx) -> Iterator[tuple[Task, Submission]]:
        options = self.worker.options
        for task in listing.with_status(tx, ["review"], label=options.label).rows:
            submission = submissions.current(tx, task)
            assert submission
            if choosing.is_selected(tx, options, task) and self._is_ours(tx, submission):
                yield task, submission

    def _is_ours(self, tx: Tx, submission: Submission) -> bool:
        """Say whether a submission is from a worker of this clone, or a stale one of this computer.

        Another machine with this key may have been thrown away before it could land.
        """
        if worker_agents.is_of_this_clone(tx, submission.by):
            return True
        author = agents.get(tx, submission.by)
        is_old = tx.now - submission.at >= tx.config.tasks_stale_after
        return bool(author and author.worker and author.computer == tx.computer and is_old)

    def _is_due(self, submission: Submission, tip: str) -> bool:
        if submission.id not in self._tried:
            return True
        tried_on, tried_at = self._tried[submission.id]
        return tried_on != tip or time.monotonic() - tried_at >= _RETRY_SECONDS

    def _leave_in_review(self, task: str, reason: str) -> None:
        if self.reasons.get(task) != reason:
            self.reasons[task] = reason
            self.worker.tell(task, "review", reason)

    def land(self, batch: list[Task]) -> None:
        """Put tasks through the merge queue. One that it sends back is the loop's to take again."""
        worker = self.worker
        for task in batch:
            self.reasons.pop(task.id, None)
            worker.tell(task.id, "landing")
        options = merge_queue.Options(check=worker.check)
        try:
            landing = worker.with_gate(lambda gate: merge_queue.land_as_seen(gate, batch, options))
        except MeshError as error:
            for task in batch:
                self._leave_in_review(task.id, f"it has not landed: {error.message}")
            return
        for each in landing["items"]:
            if each["outcome"] == "landed":
                worker.tell(each["task"], "done", f"landed {each['reason']}")
                self._remove_worktree(each["task"])
            elif each["outcome"] in merge_queue.SENT_BACK:
                worker.tell(each["task"], "sent back", each["reason"])
            else:
                self._leave_in_review(each["task"], f"it has not landed: {each['reason']}")
        worker.sync_if_possible()

    def _remove_worktree(self, task: str) -> None:
        with self.worker.reading() as tx:
            repo = worktrees.every(tx.repo).get(task)
            if repo is None:
                return
            try:
                reason = cleaning.remove(tx, task, repo)["reason"]
            except (MeshError, OSError) as error:  # no cause to stop the other agents
                reason = str(error)
        if reason:
            self.worker.warn(f"{repo.root} is kept: {reason}")
