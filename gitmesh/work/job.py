"""A job is one task in its worktree. The steps of working on it are functions of a `Job`."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, TypeVar

from gitmesh.domain.core.tx import Tx
from gitmesh.domain.memory.usage import Usage
from gitmesh.flows.landing import destinations
from gitmesh.git import refs
from gitmesh.work import byproducts
from gitmesh.work.assignments import Assignment
from gitmesh.work.worker import Worker
from gitmesh.work.worktrees import Worktree

if TYPE_CHECKING:
    from gitmesh.json_types.work import Step

T = TypeVar("T")


class Job:
    """It reads and writes the mesh in the task's worktree, as the task's agent."""

    def __init__(self, worker: Worker, assignment: Assignment, worktree: Worktree) -> None:
        self.worker = worker
        self.assignment = assignment
        self.worktree = worktree
        self.repo = worktree.repo
        self.task = assignment.task
        self.client = assignment.client

    def reading(self) -> AbstractContextManager[Tx]:
        return self.worker.reading(self.repo, self.assignment.agent)

    def write(self, operation: Callable[[Tx], T]) -> T:
        return self.worker.write(operation, self.repo, self.assignment.agent)

    def tell(self, step: Step, detail: str = "", used: Usage | None = None) -> None:
        self.worker.tell(self.task, step, detail, client=self.client, used=used)

    def has_work(self) -> bool:
        """Say whether the worktree has anything that the target lacks, committed or not."""
        if byproducts.uncommitted_work(self.repo):
            return True
        with self.reading() as tx:
            base = destinations.tip(tx)
        return not refs.is_ancestor(self.repo, f"refs/heads/{self.worktree.branch}", base)
