"""Whether a launch has done its task. Commands decide that, and no model's opinion."""

from __future__ import annotations

from gitmesh import config, text
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.memory import commands
from gitmesh.domain.tasks import comments, submissions, targets, tasks
from gitmesh.domain.tasks.tasks import Task
from gitmesh.errors import Conflict
from gitmesh.flows import checking, shell
from gitmesh.git import landing, refs, task_branches
from gitmesh.records import clock
from gitmesh.structs import Struct
from gitmesh.work import byproducts, committing, vouching
from gitmesh.work.job import Job
from gitmesh.work.launching import Ended
from gitmesh.work.worker import Worker


class Judgement(Struct):
    """Whether a launch's work has passed, and if not, why."""

    ran: list[shell.Ran]  # the commands, up to the first that did not pass
    failure: str | None = None  # what was wrong, in our own words
    output: str = ""

    @property
    def failed_command(self) -> shell.Ran | None:
        if self.ran and not self.ran[-1].passed:
            return self.ran[-1]
        return None


def judge(job: Job, task: Task, ended: Ended, conflicts: list[str]) -> Judgement:
    """Commit what the agent left, and run the commands on it if it is worth checking.

    `task` is as it was when the agent started, and `conflicts` are the files that it was to merge.
    """
    if unresolved := task_branches.with_markers(job.repo, conflicts):
        return _failed(f"conflict markers are left in {text.some(unresolved, 10)}")
    committing.commit_and_warn(job)
    with job.reading() as tx:
        settings = tx.config
        has_change = _has_change(tx, task)
        # A person may have changed the verify command meanwhile. Nobody else's change counts.
        now = tasks.find(tx, task.id)
        if now.verify and not vouching.why_not_verify(tx, now):
            task = now
    if ended.stopped == "timeout":
        return _failed(f"the agent timed out after {clock.span(job.worker.options.timeout)}")
    # The check shows that nothing is broken. Only a verify command shows that a task is done.
    if ended.ending.outcome == "failed" and not (has_change and task.verify):
        return _failed("the agent ended with an error", ended.ending.error)
    if not has_change:
        return _failed("the agent made no change", ended.ending.message)
    wanted = commands_for(job.worker, task)
    job.tell("check", "; ".join(wanted))
    checked = refs.head(job.repo)
    with byproducts.noting(job.repo):
        judgement = _run_commands(job, wanted, settings)
    if refs.head(job.repo) != checked:
        message = f"a commit was made in {job.worktree.path} while the check ran, and is unchecked"
        raise Conflict(message, "see who made it, and unblock the task")
    return judgement


def unresolved_conflicts(job: Job) -> list[str]:
    """List the files in which a merge's conflicts are still to be resolved.

    git forgets a conflict once its file is staged, which an agent may do with the markers in it.
    """
    with job.reading() as tx:
        changed = changed_files(tx)
    marked = task_branches.with_markers_of_merge(job.repo, changed)
    return sorted({*task_branches.unmerged(job.repo), *marked})


def changed_files(tx: Tx) -> list[str]:
    """List what the task in the caller's worktree has changed so far, committed or not."""
    names = set(tx.content.status.changed)
    revision = tx.content.status.revision
    target = targets.find(tx)
    if revision and target and (base := target.merge_base(tx.repo, revision)):
        names.update(landing.changed_paths(tx.repo, base, revision))
    return sorted(names)


def _failed(failure: str, output: str = "") -> Judgement:
    return Judgement(ran=[], failure=failure, output=output)


def commands_for(worker: Worker, task: Task) -> list[str]:
    """Return the check and, if that is another command, the task's verify command."""
    if task.verify and commands.key_of(task.verify) != commands.key_of(worker.check):
        return [worker.check, task.verify]
    return [worker.check]


def _has_change(tx: Tx, task: Task) -> bool:
    """Say whether the caller's checkout has committed a change for a task.

    After a reviewer has asked for changes, it must differ from what they saw.
    """
    _, revision = refs.head(tx.repo)
    base = targets.require(tx).merge_base(tx.repo, revision) if revision else None
    if revision is None or base is None or not landing.changed_paths(tx.repo, base, revision):
        return False
    changes = comments.get(tx, task.id, task.changes)
    if changes is None or changes.is_from_landing:
        return True
    reviewed = submissions.of_task(tx, task.id)[-1].revision
    if not refs.commit(tx.repo, reviewed):
        return True
    return bool(landing.changed_paths(tx.repo, reviewed, revision))


def _run_commands(job: Job, wanted: list[str], settings: config.Config) -> Judgement:
    judgement = Judgement(ran=[])
    for command in wanted:
        ran = checking.run(command, job.repo, settings, job.worker.stop_if_interrupted)
        judgement.ran.append(ran)
        if not ran.passed:
            judgement.failure = f"{text.one_line(command, 300)} {ran.in_words}"
            judgement.output = ran.output
            break
    return judgement
