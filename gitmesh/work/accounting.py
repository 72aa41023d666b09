"""Counting a launch that has ended against the worker's `Limits`."""

from __future__ import annotations

from gitmesh import text
from gitmesh.domain.memory.launches import Launch
from gitmesh.records import clock
from gitmesh.work.job import Job
from gitmesh.work.launching import Ended
from gitmesh.work.options import COMMAND

_AT_ONCE = 10 * clock.SECOND


def count_usage(job: Job, ended: Ended) -> None:
    """Count what a launch used. Some clients report that only if they run to their end."""
    worker, used = job.worker, ended.usage
    worker.limits.spend(used)
    has_run_through = ended.stopped == "timeout" or ended.ending.outcome == "finished"
    if job.client != COMMAND and has_run_through:
        worker.limits.halt_if_unmeasured(job.client, used)
    elif worker.options.max_tokens and used.tokens is None:
        worker.warn(f"a launch of {job.client} reported no tokens for --max-tokens")
    elif worker.options.max_cost and used.cost_usd is None:
        worker.warn(f"a launch of {job.client} reported no cost for --max-cost")


def count_quick_failure(
    job: Job, launch: Launch, ended: Ended, *, has_worked: bool, has_asked: bool
) -> None:
    """Count a launch that failed at once, or else note that its client works."""
    if ended.is_cut_off:
        return
    limits = job.worker.limits
    is_quick = ended.duration < _AT_ONCE
    # A client that cannot reach its model may retry for minutes before it gives up.
    is_unanswered = job.client != COMMAND and not ended.usage.tokens
    if has_worked:
        limits.note_working(job.client)
    elif ended.ending.outcome == "failed" and (is_quick or is_unanswered):
        limits.note_quick_failure(launch.id, text.one_line(ended.ending.error, 200))
    elif is_quick and not ended.usage.tokens and not has_asked:
        # One task may need no change. Three in a row mean that the program does nothing.
        limits.note_quick_failure(job.task, "the agent made no change")
    else:
        limits.note_working(job.client)
