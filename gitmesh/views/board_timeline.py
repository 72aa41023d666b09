"""What each agent did in a stretch of time: its runs, handoffs and landings, and their tokens."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from gitmesh.domain.core import rows
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.handoffs import handoffs
from gitmesh.domain.identity import agents
from gitmesh.domain.memory import runs, usage
from gitmesh.domain.memory.runs import Run
from gitmesh.domain.tasks import holds, listing, states, submissions, tasks
from gitmesh.domain.tasks.tasks import Task
from gitmesh.errors import Invalid
from gitmesh.records import clock
from gitmesh.views import status

if TYPE_CHECKING:
    from gitmesh.json_types.board import BoardTimeline, Lane, TaskTokens, TimelineHandoff
    from gitmesh.json_types.common import Listing

_COSTLIEST = 10  # tasks


def timeline(tx: Tx, span: str, until: int | None, limit: int) -> BoardTimeline:
    """Describe the `span` that ends at `until`, or else with the latest thing that happened.

    If it has over `limit` runs, it starts later.
    """
    if until is not None and not 0 <= until <= clock.horizon():
        raise Invalid(f"{until} is not a time", "give milliseconds since 1970")
    length = max(clock.duration(span), clock.MINUTE)
    end = until if until is not None else _end(tx, length)
    start = end - length
    ran = runs.between(tx, start, end, limit)
    if limit and len(ran) == limit:
        start = ran[-1].at - 1

    lanes = _Lanes(tx)
    for run in reversed(ran):
        lanes.add_run(run)
    for handoff in handoffs.between(tx, start, end):
        lanes.add_handoff(handoff)
    for task in listing.landed_between(tx, start, end):
        lanes.add_landing(task)
    if end >= tx.now:
        for task in listing.in_progress(tx):
            lanes.add_hold(task)
    return {
        "start": start,
        "end": end,
        "has_earlier": _latest(tx, start) is not None,
        "lanes": sorted(lanes.by_agent.values(), key=lambda lane: status.natural(lane["name"])),
        "tasks": {task.id: states.link(task) for task in tasks.by_ids(tx, lanes.tasks).rows},
        "usage": usage.describe(usage.total(map(usage.of_run, ran))),
        "tokens_by_task": _tokens_by_task(ran),
    }


def _end(tx: Tx, length: int) -> int:
    """Return the end of this minute or, if the span before that is empty, of the last activity."""
    now = tx.now - tx.now % clock.MINUTE + clock.MINUTE
    latest = _latest(tx, now)
    if latest is None or latest > now - length:
        return now
    return latest


def _latest(tx: Tx, until: int) -> int | None:
    """Return the time of the last run, handoff or landing up to a moment."""
    found = [run.at for run in runs.between(tx, 0, until, limit=1)]
    found += [handoff.at for handoff in handoffs.between(tx, 0, until, limit=1)]
    found += [task.closed or 0 for task in listing.landed_between(tx, 0, until, limit=1)]
    return max(found, default=None)


def _tokens_by_task(ran: list[Run]) -> Listing[TaskTokens]:
    totals: Counter[str | None] = Counter()
    for run in ran:
        if tokens := usage.of_run(run).tokens:
            totals[run.task] += tokens
    ranked: list[TaskTokens] = [{"task": task, "tokens": n} for task, n in totals.most_common()]
    return rows.listed(ranked, _COSTLIEST)


class _Lanes:
    def __init__(self, tx: Tx) -> None:
        self._tx = tx
        self.by_agent: dict[str, Lane] = {}
        self.tasks: set[str | None] = set()

    def _lane(self, agent: str, task: str | None) -> Lane:
        self.tasks.add(task)
        if agent not in self.by_agent:
            self.by_agent[agent] = {
                "agent": agent,
                "name": agents.name_of(self._tx, agent),
                "runs": [],
                "handoffs": [],
                "landings": [],
                "holds": [],
            }
        return self.by_agent[agent]

    def add_run(self, run: Run) -> None:
        self._lane(run.by, run.task)["runs"].append(
            {
                "id": run.id,
                "task": run.task,
                "began": run.at - run.duration,
                "at": run.at,
                "outcome": run.outcome,
                "tokens": usage.of_run(run).tokens,
            }
        )

    def add_handoff(self, handoff: handoffs.Handoff) -> None:
        described: TimelineHandoff = {
            "task": handoff.task,
            "at": handoff.at,
            "state": handoffs.state(self._tx, handoff),
            **agents.from_to(self._tx, handoff.giver, handoff.taker),
        }
        for agent in {handoff.giver, handoff.taker}:
            self._lane(agent, handoff.task)["handoffs"].append(described)

    def add_landing(self, task: Task) -> None:
        """Put a landing in the lane of whoever submitted the task, or else last held it."""
        assert task.landed and task.closed is not None
        workers = [task.by, *(hold.agent for hold in holds.of_task(self._tx, task.id))]
        submission = submissions.current(self._tx, task)
        lane = self._lane(submission.by if submission else workers[-1], task.id)
        lane["landings"].append({"task": task.id, "at": task.closed, "commit": task.landed})

    def add_hold(self, task: Task) -> None:
        hold = tasks.hold_of(self._tx, task)
        if hold and task.status == "active" and not tasks.is_stale(self._tx, task):
            began = min(hold.at, self._tx.now)  # another computer's clock may be ahead
            self._lane(hold.agent, task.id)["holds"].append({"task": task.id, "at": began})
