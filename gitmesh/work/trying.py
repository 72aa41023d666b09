"""One try at a task: launch its agent, have what it leaves judged, and record that."""

from __future__ import annotations

from typing import Literal

from gitmesh import text
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.handoffs import handoffs
from gitmesh.domain.identity import checkouts, worker_agents
from gitmesh.domain.memory import commands, launches
from gitmesh.domain.memory.launches import Launch
from gitmesh.domain.memory.usage import Usage
from gitmesh.domain.tasks import tasks
from gitmesh.domain.tasks.tasks import Task
from gitmesh.git import refs, task_branches
from gitmesh.records import clock
from gitmesh.store import mark_keys
from gitmesh.structs import Struct
from gitmesh.work import accounting, byproducts, committing, journal, judging, prompt
from gitmesh.work.job import Job
from gitmesh.work.launching import Ended, LaunchRunner
from gitmesh.work.options import COMMAND
from gitmesh.work.worker import Interrupted

_SIGN_OF_LIFE = 5 * clock.MINUTE


class TryResult(Struct):
    outcome: Literal["passed", "failed", "asked", "client unavailable", "no longer ours"]
    detail: str = ""  # the agent's question, or what went wrong


def try_once(job: Job) -> TryResult:
    conflicts = judging.unresolved_conflicts(job)
    task, launch, conversation = job.write(lambda tx: _begin(tx, job))
    runner = LaunchRunner(job, launch)
    wanted = judging.commands_for(job.worker, task)
    instructions = _prompt(job, task, wanted, conflicts)

    job.tell("agent", "resuming its conversation" if conversation else "")
    before = _state_of_files(job)
    ended = runner.run(instructions, conversation, wanted, _Monitor(job).check)
    _report(job, ended)
    accounting.count_usage(job, ended)
    has_worked = _state_of_files(job) != before
    has_asked = _has_asked(job, ended)
    accounting.count_quick_failure(job, launch, ended, has_worked=has_worked, has_asked=has_asked)

    judgement = None
    try:
        if result := _result_without_judging(job, ended):
            return result
        judgement = judging.judge(job, task, ended, conflicts)
        if judgement.failure:
            return TryResult(outcome="failed", detail=judgement.failure)
        _keep_summary(job, ended)
        return TryResult(outcome="passed")
    except Interrupted:
        ended.stopped = "signal"
        raise
    finally:
        job.write(lambda tx: journal.end(tx, launch, ended, judgement))
        runner.tidy()


def record_killed_launch(job: Job) -> None:
    """Record from its log the run of a launch whose worker was killed: its usage counts too."""
    with job.reading() as tx:
        launched = launches.of_task(tx, job.task)
        checkout = checkouts.id_of(tx)
    if not launched or launched[-1].run or launched[-1].checkout != checkout:
        return
    launch = launched[-1]
    runner = LaunchRunner(job, launch)
    ended = Ended(ending=runner.finish(None), stopped="worker killed", duration=0)
    job.write(lambda tx: journal.end(tx, launch, ended, None))
    runner.tidy()


# Before the agent starts.


def _begin(tx: Tx, job: Job) -> tuple[Task, Launch, str | None]:
    """Record a launch. Returns the task as it is now, the launch, and a conversation to resume."""
    task = tasks.find(tx, job.task)
    conversation = _conversation_to_resume(tx, job)
    is_tainted = (
        prompt.has_tainted_instructions(tx, task)
        or any(offer.tainted for offer in handoffs.of_task(tx, task.id))
        or journal.has_run_tainted(tx, task.id)
    )
    worker_agents.end_others(tx)
    worker_agents.begin_launch(tx, tainted=is_tainted)
    lands = job.worker.options.land
    launch = journal.begin(tx, task.id, job.client, job.worktree.branch, lands=lands)
    return task, launch, conversation


def _conversation_to_resume(tx: Tx, job: Job) -> str | None:
    """Return the last launch's conversation, if it was this agent's, here, and did not crash."""
    here = (job.assignment.agent, checkouts.id_of(tx))
    launched = launches.of_task(tx, job.task)
    if not launched or (launched[-1].agent, launched[-1].checkout) != here:
        return None
    last = launched[-1]
    if last.run is None or last.run.cause == "failed":
        return None
    return last.ending.get("conversation")


def _prompt(job: Job, task: Task, wanted: list[str], conflicts: list[str]) -> str:
    has_work = job.has_work()
    situation = prompt.Situation(commands=wanted, conflicts=conflicts, has_earlier_work=has_work)
    with job.reading() as tx:
        return prompt.build(tx, task, situation)


# While it runs.


class _Monitor:
    """Reports a running agent's usage, and keeps its hold from going stale."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._last_sign = clock.now()

    def check(self, used: Usage) -> bool:
        """Say whether the task is still the agent's own."""
        job = self._job
        if used.tokens:
            job.tell("progress", used=used)
        if clock.now() - self._last_sign >= _SIGN_OF_LIFE:
            self._last_sign = clock.now()
            job.write(worker_agents.show_life)
            job.worker.sync_if_possible()
        return job.assignment.still_holds(_task_now(job))


def _task_now(job: Job) -> Task:
    with job.worker.reading() as tx:
        return tasks.find(tx, job.task)


def _state_of_files(job: Job) -> tuple[str | None, dict[str, str]]:
    """Return a value that changes whenever the agent commits or writes a file."""
    return refs.head(job.repo)[1], byproducts.stamps(job.repo)


# When it has ended.


def _report(job: Job, ended: Ended) -> None:
    job.tell("ended", ended.cause, used=ended.usage)
    if denied := ended.ending.denied:
        job.tell("denied", f"{text.some(list(denied), 5)}; work.args can allow more")


def _has_asked(job: Job, ended: Ended) -> bool:
    """Say whether the agent has blocked its task, or ended with a question."""
    is_blocked = _task_now(job).status == "blocked"
    return is_blocked or prompt.question_in(ended.ending.message) is not None


def _result_without_judging(job: Job, ended: Ended) -> TryResult | None:
    """Return the result of a launch that is not to be judged, and so does not count as a try."""
    if ended.stopped == "signal":
        raise Interrupted
    task = _task_now(job)
    if not job.assignment.still_holds(task) or task.status == "review":
        detail = f"it is {task.status}, and no longer this worker's"
        return TryResult(outcome="no longer ours", detail=detail)
    if _has_asked(job, ended):
        if not task_branches.is_merging(job.repo):
            committing.commit_and_warn(job)
        question = None if task.blocked else prompt.question_in(ended.ending.message)
        return TryResult(outcome="asked", detail=question or "")
    if ended.ending.outcome == "rate_limited":
        return TryResult(outcome="client unavailable", detail=f"{job.client} has hit a rate limit")
    if ended.ending.outcome == "logged_out":
        return TryResult(outcome="client unavailable", detail=f"{job.client} cannot log in")
    return None


def _keep_summary(job: Job, ended: Ended) -> None:
    """Keep the agent's last message. A program's output serves only if it gave no summary."""
    with job.reading() as tx:
        asked = tx.marks.get(mark_keys.asked_summary(job.task)) or ""
        said = ended.ending.message
        if asked and (job.client == COMMAND or not said):
            said = asked
        tx.marks.set(mark_keys.asked_summary(job.task), commands.masked_tail(tx, said))
