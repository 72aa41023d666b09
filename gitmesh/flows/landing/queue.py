"""Testing tasks together, and bisecting when that fails.

A task is blamed only where a commit that passed fails once the task is merged into it.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from gitmesh import text
from gitmesh.flows.checking import what_happened
from gitmesh.flows.landing import blame
from gitmesh.flows.landing.entries import Entry, named, undecided
from gitmesh.flows.landing.workbench import Workbench
from gitmesh.flows.shell import Ran
from gitmesh.structs import Struct

if TYPE_CHECKING:
    from gitmesh.json_types.landing import Outcome


class _Step(Struct):
    """An entry, and the commit that lands it on the step before."""

    entry: Entry
    commit: str


class Queue:
    """Decides each entry's outcome."""

    def __init__(self, bench: Workbench, entries: list[Entry]) -> None:
        self._bench = bench
        self._name = bench.target_name
        self._entries = entries
        self._accepted: list[Entry] = []
        self._tip = bench.base  # the target with the accepted entries

    def plan(self) -> None:
        """Decide as if every check would pass."""
        self._accept(self._stack(self._entries, self._bench.trial), "planned")
        self._decide_the_rest()

    def run(self) -> None:
        """Check all that merge together, and go on with the rest after each one that fails."""
        while steps := self._stack(self._entries, self._bench.commit):
            ran = self._check(steps)
            if ran.passed:
                self._accept(steps, "landed")
            elif not ran.is_verdict and not self._check([]).is_verdict:
                self._give_up(self._check([]))
            else:
                self._bisect(steps)
        self._decide_the_rest()

    def _stack(self, entries: list[Entry], commit: Callable[[str, Entry], str]) -> list[_Step]:
        """Merge the undecided entries onto the tip, but for those that conflict or must wait."""
        steps = []
        included = set(self._accepted)
        tip = self._tip
        for entry in undecided(entries):
            if included.issuperset(entry.needs) and not self._bench.merged(tip, entry).conflicts:
                tip = commit(tip, entry)
                steps.append(_Step(entry=entry, commit=tip))
                included.add(entry)
        return steps

    def _check(self, steps: list[_Step]) -> Ran:
        """Run the check on the last of some steps, or with none on the tip."""
        count = len(self._accepted) + len(steps)
        what = f"{self._name} with {text.count(count, 'task')}" if count else f"{self._name} alone"
        return self._bench.checker.check(steps[-1].commit if steps else self._tip, what)

    def _accept(self, steps: list[_Step], outcome: Outcome) -> None:
        for step in steps:
            step.entry.outcome = outcome
            if outcome == "landed":
                step.entry.commit = step.commit
                step.entry.reason = f"as {step.commit[:12]}"
            self._accepted.append(step.entry)
            self._tip = step.commit

    def _bisect(self, steps: list[_Step]) -> None:
        """Accept the steps before the first that does not pass, and decide that one."""
        good, bad = 0, len(steps)  # numbers of steps
        while bad - good > 1:
            middle = (good + bad) // 2
            if self._check(steps[:middle]).passed:
                good = middle
            else:
                bad = middle
        if not self._check(steps[:good]).passed:
            self._find_repair()
            return
        ran = self._check(steps[:bad])
        culprit = steps[good].entry
        self._accept(steps[:good], "landed")
        culprit.output = ran.output
        if ran.is_verdict:
            blame.for_failure(self._bench, culprit, self._accepted, ran)
        else:
            culprit.decide("unchecked", f"with it, {what_happened(ran)}; nobody is blamed")

    def _find_repair(self) -> None:
        """The target does not pass by itself. Accept the first task with which it does."""
        for entry in undecided(self._entries):
            steps = self._stack(entry.with_needs(), self._bench.commit)
            if steps and self._check(steps).passed:
                self._accept(steps, "landed")
                return
        self._give_up(self._check([]))

    def _give_up(self, on_target: Ran) -> None:
        """Leave all undecided entries in review: the target does not pass, so none is to blame."""
        outcome: Outcome = "unchecked"
        reason = f"on {self._name} alone, {what_happened(on_target)}; nobody is blamed"
        if on_target.is_verdict and not self._bench.checker.stopped_in_setup(on_target):
            outcome = "postponed"
            reason = f"{self._name} already fails the check, and this task does not mend that"
        for entry in undecided(self._entries):
            entry.decide(outcome, reason)
            entry.output = on_target.output

    def _decide_the_rest(self) -> None:
        """Decide the entries that could not be merged: they conflict, or need one that does."""
        for entry in undecided(self._entries):
            if missing := [each for each in entry.needs if each not in self._accepted]:
                entry.decide("postponed", f"it needs {named(missing)}, which cannot land")
            else:
                blame.for_conflict(self._bench, self._tip, entry, self._accepted)
