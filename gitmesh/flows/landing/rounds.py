"""A landing from start to end. It goes round again if the target or a task changes under it.

It keeps no state. The target's history says what has landed, so after a kill the next one goes on.
"""

from __future__ import annotations

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from gitmesh import files, text
from gitmesh.domain.identity import callers, taint
from gitmesh.domain.tasks.tasks import Task
from gitmesh.errors import Invalid, Unreachable
from gitmesh.flows import check_command, sync
from gitmesh.flows.checker import Checker, Report, say_nothing
from gitmesh.flows.landing import destinations, moving, ordering, proposing, recording, selection
from gitmesh.flows.landing.destinations import Destination
from gitmesh.flows.landing.entries import Entry, Options, undecided
from gitmesh.flows.landing.queue import Queue
from gitmesh.flows.landing.workbench import Workbench
from gitmesh.gate import Gate
from gitmesh.git import linked_worktrees, refs

if TYPE_CHECKING:
    from gitmesh.json_types.landing import Landing

_ROUNDS = 20
_LOCK_POLL_SECONDS = 0.1


def land(
    gate: Gate, tasks: Sequence[str], options: Options, report: Report | None = None
) -> Landing:
    """Land the tasks named, or else those that `options` selects, and return each one's outcome.

    `report` is given a line at each step. Landings in one clone take turns.
    """
    callers.require_person(gate.caller)
    if tasks and options.all:
        raise Invalid("--all takes every task in review", "give ids or --all, and not both")
    with _begin(gate, options, report or say_nothing) as landing:
        with gate.read() as tx:
            chosen = selection.choose(tx, text.several(tasks), everything=options.all)
        return landing.land(chosen)


def land_as_seen(gate: Gate, seen: list[Task], options: Options) -> Landing:
    """Land just the submissions that the caller has seen. A task with a later one is postponed."""
    callers.require_person(gate.caller)
    with _begin(gate, options, say_nothing) as landing:
        return landing.land(seen)


@contextmanager
def _begin(gate: Gate, options: Options, report: Report) -> Iterator[_Landing]:
    check = check_command.require(gate.repo, gate.store.config, options.check)
    with _landing_lock(gate, report) as lock:
        yield _Landing(gate, options, check, report, lock)


@contextmanager
def _landing_lock(gate: Gate, report: Report) -> Iterator[int]:
    path = f"{gate.repo.mesh_dir}/land.lock"
    lock = files.lock(path, 0)
    if lock is None:
        report("waiting for another landing in this clone")
    while lock is None:
        gate.stop_if_cancelled()
        time.sleep(_LOCK_POLL_SECONDS)
        lock = files.lock(path, 0)
    try:
        yield lock
    finally:
        os.close(lock)


class _Landing:
    """One call of `land`."""

    def __init__(self, gate: Gate, options: Options, check: str, report: Report, lock: int) -> None:
        self.gate = gate
        self.options = options
        self.check = check
        self.report = report
        self.lock = lock
        self.method = gate.store.config.land_method
        self.runs = 0
        self.target_failed = False
        self.destination = self._catch_up()

    def land(self, chosen: list[Task]) -> Landing:
        entries = self._rounds(chosen) if chosen else []
        result: Landing = {
            "items": [entry.describe() for entry in entries],
            "total": len(entries),
            "target": self.destination.name,
            "push": self.destination.push,
            "method": self.method,
            "runs": self.runs,
            "target_failed": self.target_failed,
        }
        taint.tag(result)
        return result

    def _catch_up(self) -> Destination:
        """Fetch the target and the mesh, and close what has landed meanwhile."""
        destination = destinations.fetch(self.gate, always_push=self.options.propose)
        if self._should_sync(destination):
            try:
                sync.connect(self.gate).fetch()
            except Unreachable as error:
                self.gate.warn(f"others' reviews are unknown: {error.message}")
        self.gate.notice_landings()
        return destination

    def _should_sync(self, destination: Destination) -> bool:
        """Say whether to sync the mesh. Whoever sees pushed commits should see the records too."""
        is_implied = destination.push or self.gate.store.config.sync_auto
        return bool(self.gate.store.remote) and (is_implied or self.gate.sync)

    def _rounds(self, chosen: list[Task]) -> list[Entry]:
        proposer = None
        if self.options.propose:
            proposer = proposing.Proposer(self.gate, self.destination, self.report)
        self.report(self._opening_line(len(chosen)))
        for _ in range(_ROUNDS):
            self.gate.stop_if_cancelled()
            entries = selection.entries_for(self.gate, chosen, self.destination)
            decided = [entry for entry in entries if entry.outcome]
            queued = self._decide(undecided(entries), proposer)
            if self.options.dry_run or not queued or self._carry_out(queued, proposer):
                break
            self.report(f"{text.word(self.destination.name)} or a task has changed; starting again")
        else:
            for entry in queued:
                _hold(entry, f"the target moved under each of {_ROUNDS} tries; land it again")
        destinations.warn_of_other_copy(self.gate, self.destination)
        if not self.options.dry_run:
            self._share_records()
        return queued + decided

    def _opening_line(self, count: int) -> str:
        tasks = text.count(count, "task")
        name = text.word(self.destination.name)
        if self.options.propose:
            said = f"proposing {tasks} for {name}; each branch that passes is pushed"
        elif self.destination.push:
            said = f"landing {tasks} on {name} by {self.method}; what passes is pushed"
        else:
            said = f"landing {tasks} on the local {name} by {self.method}; nothing is pushed"
        return f"dry run: {said}" if self.options.dry_run else said

    def _decide(self, entries: list[Entry], proposer: proposing.Proposer | None) -> list[Entry]:
        """Merge and check the entries, and return them in order, each with its outcome."""
        base = self.destination.tip
        name = self.destination.name
        for entry in entries:
            if refs.merge_base(self.gate.repo, base, entry.revision) is None:
                hint = "a shallow clone needs `git fetch --unshallow`"
                entry.decide(
                    "postponed", f"it shares no commit with {text.word(name)} here; {hint}"
                )
        if proposer:
            proposer.decide_without_check(entries)
        decided = [entry for entry in entries if entry.outcome]
        entries = undecided(entries)
        if not entries:
            return decided
        with linked_worktrees.scratch(self.gate.repo, base) as scratch:
            checker = Checker(self.gate, scratch, self.check, self.report)
            bench = Workbench(checker, self.destination, self.method)
            if proposer:  # pull requests are merged one by one, and in any order
                batches = [[entry] for entry in entries]
                for entry in entries:
                    entry.reason = "it is checked alone, as its request will be merged alone"
            else:
                batches = [ordering.order(bench, base, entries)]
            for batch in batches:
                queue = Queue(bench, batch)
                if self.options.dry_run:
                    queue.plan()
                else:
                    queue.run()
            self.runs += checker.runs
            self.target_failed = checker.record_verdict_on_target(base, name)
        with self.gate.read() as tx:
            recording.mask_outputs(tx, entries)
        return [entry for batch in batches for entry in batch] + decided

    def _carry_out(self, entries: list[Entry], proposer: proposing.Proposer | None) -> bool:
        """Move the target or open the pull requests, and record the outcomes.

        Returns False, having done nothing, if the outcomes are out of date.
        """
        passed = [entry for entry in entries if entry.outcome == "landed"]
        if self._is_outdated(entries):
            return False
        if proposer:
            for entry in passed:
                proposer.propose(entry)
        elif passed and (obstacle := self._move(passed)):
            if self._is_outdated(entries):
                return False
            for entry in entries:
                if entry in passed:
                    _hold(entry, obstacle)
                elif entry.is_sent_back and (entry.broke_with or entry.needs):
                    entry.decide(
                        "postponed", f"{entry.reason}; it stays in review, as nothing landed"
                    )
        with self.gate.write() as tx:
            recording.record(tx, entries, self.destination.name)
        return True

    def _is_outdated(self, entries: list[Entry]) -> bool:
        """Fetch again, and say whether the target or a task has changed since the check."""
        tested_on = self.destination.tip
        self.destination = self._catch_up()
        with self.gate.read() as tx:
            is_unchanged = all(recording.is_unchanged(tx, entry) for entry in entries)
        return self.destination.tip != tested_on or not is_unchanged

    def _move(self, passed: list[Entry]) -> str | None:
        commit = passed[-1].commit
        assert commit
        verb = "pushing" if self.destination.push else "moving"
        self.report(f"{verb} {text.word(self.destination.name)} to {commit[:12]}")
        return moving.move(self.gate, self.destination, commit, self.lock)

    def _share_records(self) -> None:
        if not (self._should_sync(self.destination) and self.gate.store.wrote):
            return
        try:
            sync.publish(self.gate, sync.connect(self.gate))
            self.gate.store.wrote = False
        except Unreachable as error:
            self.gate.warn(f"the records wait for `mesh sync`: {error.message}")


def _hold(entry: Entry, reason: str) -> None:
    entry.decide("postponed", reason)
    entry.commit = None
