"""Counts, from records alone. Nothing here estimates what the mesh saved."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from gitmesh.domain.claims import claims
from gitmesh.domain.claims.claims import Worker
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.identity import agents
from gitmesh.domain.memory import attempts, commands, runs
from gitmesh.domain.memory.attempts import Attempt
from gitmesh.domain.memory.runs import Run
from gitmesh.domain.tasks import comments, durations, holds, listing, tasks
from gitmesh.views import spending

if TYPE_CHECKING:
    from gitmesh.json_types.views import Counts, NamedCounts, StatsJson, TaskCounts


class _Tally:
    def __init__(self) -> None:
        self.outcomes: Counter[str] = Counter()
        self.causes: Counter[str] = Counter()
        self.passed: Counter[str] = Counter()  # by command
        self.failed: Counter[str] = Counter()
        self.tool_calls = 0
        self.errors = 0
        self.duration = 0
        self.landed = 0
        self.sent_back = 0
        self.overlaps = 0
        self.attempts = 0
        self.repeated_attempts = 0

    def add_run(self, run: Run) -> None:
        self.outcomes[run.outcome] += 1
        self.causes[run.cause] += 1
        self.tool_calls += run.tool_calls
        self.errors += run.errors
        self.duration += run.duration
        for check in run.checks:
            key = commands.key_of(check["command"])
            self.passed[key] += check["passed"]
            self.failed[key] += check["failed"]

    def describe(self) -> Counts:
        passed_once = [key for key, count in self.passed.items() if count]
        passed_always = [key for key in passed_once if not self.failed[key]]
        return {
            "landed": self.landed,
            "sent_back": self.sent_back,
            "runs": self.outcomes.total(),
            "duration": self.duration,
            "outcomes": dict(self.outcomes),
            "causes": dict(self.causes),
            "tool_calls": self.tool_calls,
            "errors": self.errors,
            "overlaps": self.overlaps,
            "attempts": self.attempts,
            "repeated_attempts": self.repeated_attempts,
            "checks": len(self.passed + self.failed),
            "checks_passed_once": len(passed_once),
            "checks_passed_always": len(passed_always),
        }


class _Tallies:
    """The total, and a tally for each agent, provider and task."""

    def __init__(self, tx: Tx) -> None:
        everyone = agents.by_name(tx).rows
        self._provider_of = {agent.id: agent.provider or agent.kind for agent in everyone}
        self.total = _Tally()
        self.agents: dict[str, _Tally] = defaultdict(_Tally)
        self.providers: dict[str, _Tally] = defaultdict(_Tally)
        self.tasks: dict[str, _Tally] = defaultdict(_Tally)

    def of(self, *workers: Worker) -> set[_Tally]:
        """Return the tallies in which something counts that these workers did."""
        found = {self.total}
        for agent, task in workers:
            found.add(self.agents[agent])
            found.add(self.providers[self._provider_of.get(agent, "unknown")])
            if task:
                found.add(self.tasks[task])
        return found


def stats(tx: Tx) -> StatsJson:
    tallies = _Tallies(tx)
    every_run = list(runs.every(tx))
    for run in every_run:
        for tally in tallies.of((run.by, run.task)):
            tally.add_run(run)
    seen = set()
    for attempt in attempts.completed(tx):
        gist = _gist(attempt)
        for tally in tallies.of((attempt.by, attempt.task)):
            tally.attempts += 1
            if gist in seen:
                tally.repeated_attempts += 1
        seen.add(gist)
    for pair in claims.past_overlaps(tx):
        for tally in tallies.of(*pair):
            tally.overlaps += 1
    for task in listing.all_landed(tx):
        for tally in tallies.of(*_last_worker(tx, task.id, before=None)):
            tally.landed += 1
    for changes in comments.asking_for_changes(tx):
        for tally in tallies.of(*_last_worker(tx, changes.task, before=changes.clock)):
            tally.sent_back += 1
    return {
        "total": tallies.total.describe(),
        "agents": _named(tallies.agents, partial(agents.name_of, tx)),
        "providers": _named(tallies.providers, str),
        "tasks": [_with_task(tx, counts) for counts in _named(tallies.tasks, str)],
        "usage": spending.describe(tx, every_run),
    }


def _last_worker(tx: Tx, task: str, before: int | None) -> list[Worker]:
    """Return who last held a task, at all or before a clock. Nobody may have."""
    held = [hold for hold in holds.of_task(tx, task) if not hold.has_yielded]
    earlier = [hold for hold in held if before is None or hold.clock < before]
    return [(hold.agent, task) for hold in earlier[-1:]]


def _with_task(tx: Tx, counts: NamedCounts) -> TaskCounts:
    task = tasks.get(tx, counts["id"])
    if task is None:
        return {**counts, "title": "", "took": None, "tainted": False}
    took = durations.took(tx, task)
    return {**counts, "title": task.title, "took": took, "tainted": task.is_tainted("title")}


def _gist(attempt: Attempt) -> tuple[str, ...]:
    """Return what a repeat would share: the same command on the same content, or the same words."""
    if attempt.key:
        return attempt.key, attempt.content
    return tuple(attempt.text.lower().split())


def _named(tallies: dict[str, _Tally], name_of: Callable[[str], str]) -> list[NamedCounts]:
    return [{"id": id, "name": name_of(id), **tallies[id].describe()} for id in sorted(tallies)]
