"""Running the check on one commit after another, in a scratch worktree."""

from __future__ import annotations

import time
from collections.abc import Callable

from gitmesh.domain.core.contents import Content
from gitmesh.domain.reviews import failed_tips
from gitmesh.flows import checking, shell
from gitmesh.gate import Gate
from gitmesh.git import linked_worktrees
from gitmesh.git.repo import Repo

Report = Callable[[str], None]  # takes a line that says what is happening

_ACTIVITY = "Seconds in the check"


def say_nothing(line: str) -> None:
    """Stand in for the `report` of a caller that gave none."""


class Checker:
    """Runs the check on commits, in a scratch worktree. No commit is checked twice."""

    def __init__(self, gate: Gate, scratch: Repo, command: str, report: Report) -> None:
        self.scratch = scratch
        self.command = command
        self._gate = gate
        self._report = report
        self._results: dict[str, shell.Ran] = {}

    @property
    def runs(self) -> int:
        return len(self._results)

    def has_passed(self, commit: str) -> bool:
        return commit in self._results and self._results[commit].passed

    def stopped_in_setup(self, ran: shell.Ran) -> bool:
        """Say whether `work.setup` did not pass, so that the check itself never ran."""
        return ran.command != self.command

    def check(self, commit: str, what: str) -> shell.Ran:
        """Return how the setup and the check go on a commit. `what` names it for the person."""
        if commit not in self._results:
            self._report(f"checking {what}")
            linked_worktrees.reset(self.scratch, commit)
            linked_worktrees.copy_included(self._gate.repo, self.scratch)
            ran = self._run_showing_time()
            took = "" if ran.outcome == "timed_out" else f" ({ran.seconds:.1f}s)"
            step = "work.setup" if self.stopped_in_setup(ran) else "the check"
            self._report(f"  {step} {ran.in_words}{took}")
            self._results[commit] = ran
        return self._results[commit]

    def _run_showing_time(self) -> shell.Ran:
        gate = self._gate
        began = time.monotonic()

        def while_waiting() -> None:
            gate.stop_if_cancelled()
            if gate.progress:
                gate.progress(_ACTIVITY, int(time.monotonic() - began), None)

        try:
            settings = gate.store.config
            return checking.set_up_and_run(self.command, self.scratch, settings, while_waiting)
        finally:
            if gate.progress:
                gate.progress(_ACTIVITY, 1, 1)

    def record_verdict_on_target(self, tip: str, name: str) -> bool:
        """Record that the target's tip fails the check, or passes it again. Says if it failed."""
        if any(each.passed for each in self._results.values()):
            with self._gate.read() as tx:
                failed_tips.note_pass(tx, self.command)
        ran = self._results.get(tip)
        if ran is None or not ran.is_verdict or self.stopped_in_setup(ran):
            return False
        with self._gate.read() as tx:
            if ran.passed and not failed_tips.failures(tx, tip):
                return False
        linked_worktrees.reset(self.scratch, tip)
        pin = Content(self.scratch).pin()
        with self._gate.write() as tx:
            if ran.exit_status:
                failed_tips.record_failure(tx, name, pin, ran.command, ran.exit_status, ran.output)
            else:
                failed_tips.record_pass(tx, pin, ran.command)
        return not ran.passed
