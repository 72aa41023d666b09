"""A task that a worker has taken, and the locks by which this clone's other workers see that."""

from __future__ import annotations

import os

from gitmesh import files
from gitmesh.domain.memory import launches
from gitmesh.domain.tasks.tasks import Task
from gitmesh.git.repo import Repo
from gitmesh.structs import Struct


class Assignment(Struct):
    """A task that a worker has taken, for one of its clients."""

    task: str
    client: str
    clients: list[str]  # all that may do it
    agent: str = ""
    hold: str = ""
    locks: list[int]  # on the task and on the agent, for other workers of this clone to see

    def still_holds(self, task: Task) -> bool:
        """Say whether the task, as it is now, is still under this hold."""
        return task.hold == self.hold

    def may_go_on(self, task: Task) -> bool:
        """Say whether it is also still active: not blocked, submitted or closed."""
        return self.still_holds(task) and task.status == "active"

    def unlock(self) -> None:
        while self.locks:
            os.close(self.locks.pop())


def lock_task(repo: Repo, task: str) -> int | None:
    """Lock a task, and return the descriptor. None if another worker of this clone has it."""
    folder = launches.folder_of(repo, task)
    os.makedirs(folder, exist_ok=True)
    return files.lock(f"{folder}/worker.lock", 0)


def lock_agent(repo: Repo, agent: str) -> int | None:
    """Lock one of the workers' agents, and return the descriptor. None if it is at work."""
    return files.lock(f"{repo.mesh_dir}/work/{agent}.lock", 0)
