"""Counts, from records alone. Nothing here estimates what the mesh saved."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Iterator

from gitmesh.domain import evidence
from gitmesh.domain.tx import Tx
from gitmesh.records.envelope import Json

Party = tuple[str, str | None]  # an agent or person, and a task


class _Tally:
    def __init__(self) -> None:
        self.outcomes: Counter[str] = Counter()
        self.causes: Counter[str] = Counter()
        self.counts: Counter[str] = Counter()
        self.passed: Counter[str] = Counter()
        self.failed: Counter[str] = Counter()

    def add_run(self, run: Json) -> None:
        self.outcomes[run["outcome"]] += 1
        self.causes[run["cause"]] += 1
        self.counts.update(tool_calls=run["tool_calls"], errors=run["errors"])
        for check in json.loads(run["checks"]):
            key = evidence.command_key(check["command"])
            self.passed[key] += check["passed"]
            self.failed[key] += check["failed"]

    def summary(self) -> Json:
        once = [key for key, count in self.passed.items() if count]
        counted = ("tool_calls", "errors", "overlaps", "attempts", "repeated_attempts")
        return {
            "runs": self.outcomes.total(),
            "outcomes": dict(self.outcomes),
            "causes": dict(self.causes),
            **{name: self.counts[name] for name in counted},
            "checks": len(self.passed + self.failed),
            "checks_passed_once": len(once),
            "checks_passed_always": sum(not self.failed[key] for key in once),
        }


def stats(tx: Tx) -> Json:
    """Runs, tool calls, checks, overlaps and repeated attempts: by agent, provider and task."""
    providers = dict(map(tuple, tx.db.all("SELECT id, coalesce(provider, kind) FROM actors")))
    groups: dict[str, dict[str, _Tally]] = {
        g: defaultdict(_Tally) for g in ("agents", "providers", "tasks")
    }
    total = _Tally()

    def tallies(*parties: Party) -> list[_Tally]:
        keys = {("agents", by) for by, _ in parties} | {
            ("tasks", task) for _, task in parties if task
        }
        keys |= {("providers", providers.get(by, "unknown")) for by, _ in parties}
        return [total, *(groups[group][key] for group, key in keys)]

    for run in tx.db.execute("SELECT * FROM runs"):
        for tally in tallies((run["by"], run["task"])):
            tally.add_run(run)
    for party, repeated in _attempts(tx):
        for tally in tallies(party):
            tally.counts.update(attempts=1, repeated_attempts=repeated)
    for pair in _overlaps(tx):
        for tally in tallies(*pair):
            tally.counts["overlaps"] += 1
    return {"total": total.summary()} | {
        group: [{"id": key, "name": tx.name(key), **found[key].summary()} for key in sorted(found)]
        for group, found in groups.items()
    }


def _attempts(tx: Tx) -> Iterator[tuple[Party, int]]:
    """A repeat says the same, or is the same command failing on the same content."""
    seen = set()
    for row in tx.db.execute("SELECT * FROM attempts WHERE cause != 'interrupted' ORDER BY clock"):
        same = (row["key"], row["content"]) if row["key"] else " ".join(row["text"].lower().split())
        yield (row["by"], row["task"]), int(same in seen)
        seen.add(same)


def _overlaps(tx: Tx) -> Iterator[tuple[Party, Party]]:
    """Each time that a path was claimed while another party's latest claim on it was live."""
    sql = """SELECT one.agent, one.task, other.agent, other.task
        FROM claims one JOIN claims other ON other.anchor = one.anchor AND other.expires > one.since
        LEFT JOIN executions ON executions.id = other.execution
        WHERE other.since < one.since AND coalesce(ended, other.expires) > one.since
            AND NOT (other.released OR one.unattributed OR other.unattributed)
            AND (other.agent != one.agent
                OR (one.agent LIKE 'p-%' AND other.checkout != one.checkout))"""
    for row in tx.db.execute(sql):
        yield (row[0], row[1]), (row[2], row[3])
