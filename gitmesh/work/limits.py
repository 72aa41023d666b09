"""What bounds the spending: of one task on all computers, and of one worker."""

from __future__ import annotations

import threading
import time
from collections.abc import Sequence

from gitmesh import text
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.memory import launches, usage
from gitmesh.domain.memory.usage import Usage
from gitmesh.domain.tasks import submissions
from gitmesh.work import vouching
from gitmesh.work.options import Options

MOST_LAUNCHES = 10  # of one task, until a person acts on it
_MOST_IN_A_ROW = 3  # of the failures that say more of this computer than of a task
_FIRST_REST = 15 * 60  # seconds; it doubles each time that a client is unavailable again
_LONGEST_REST = 4 * 60 * 60


def why_exhausted(tx: Tx, task: str, tries: int) -> str | None:
    """Say why a task may have no more launches until a person acts on it, if that is so."""
    acted = vouching.last_act_of_person(tx, task)
    recent = [launch for launch in launches.of_task(tx, task) if launch.clock > acted]
    if len(recent) >= MOST_LAUNCHES:
        return f"it has had {MOST_LAUNCHES} launches since a person last acted on it"
    submitted = max((each.clock for each in submissions.of_task(tx, task)), default=0)
    failed = [each for each in recent if each.has_failed and each.clock > submitted]
    if len(failed) < tries:
        return None
    if len(failed) == 1:
        return "its one try failed"
    return f"{len(failed)} tries failed"


class Limits:
    """What a worker has spent, and which of its clients can be launched. Its threads share it."""

    def __init__(self, options: Options) -> None:
        self.spent = Usage()
        self._options = options
        self._lock = threading.Lock()
        self._quick_failures: set[str] = set()
        self._faults = 0
        self._rests: dict[str, int] = {}  # by client: how often in a row it was unavailable
        self._resting_until: dict[str, float] = {}
        self._halt: str | None = None

    @property
    def why_halted(self) -> str | None:
        """Why the worker starts nothing more, if that is so. What runs may finish."""
        options = self._options
        if self._halt:
            return self._halt
        if options.max_tokens and (self.spent.tokens or 0) >= options.max_tokens:
            return f"--max-tokens is reached: {text.count(self.spent.tokens or 0, 'token')} used"
        if options.max_cost and (self.spent.cost_usd or 0) >= options.max_cost:
            return f"--max-cost is reached: ${self.spent.cost_usd:,.2f} spent"
        return None

    def spend(self, used: Usage) -> None:
        with self._lock:
            self.spent = usage.total([self.spent, used])

    def halt_if_unmeasured(self, client: str, used: Usage) -> None:
        """Halt if a launch gave no figure for a budget, which could then never be reached."""
        if self._options.max_cost and used.cost_usd is None:
            self._halt = f"--max-cost cannot be kept: a launch of {client} reported no cost"
        if self._options.max_tokens and used.tokens is None:
            self._halt = f"--max-tokens cannot be kept: a launch of {client} reported no tokens"

    def note_quick_failure(self, what: str, reason: str) -> None:
        """Count a failure that came at once. `what` is a launch or a task, and each counts once."""
        with self._lock:
            self._quick_failures.add(what)
            if len(self._quick_failures) >= _MOST_IN_A_ROW:
                self._halt = f"{_MOST_IN_A_ROW} launches in a row failed at once: {reason}"

    def note_working(self, client: str) -> None:
        with self._lock:
            self._quick_failures.clear()
            self._rests.pop(client, None)

    def note_fault(self, reason: str) -> None:
        """Count a task that the worker's own steps have failed on, such as the setup or a push."""
        with self._lock:
            self._faults += 1
            if self._faults >= _MOST_IN_A_ROW:
                self._halt = f"{_MOST_IN_A_ROW} tasks in a row met a fault: {reason}"

    def note_submission(self) -> None:
        with self._lock:
            self._faults = 0

    def rest(self, client: str) -> None:
        """Leave a client alone that has hit a rate limit or cannot log in."""
        with self._lock:
            if not self.available([client]):
                return  # several of its launches met the same limit
            earlier = self._rests.get(client, 0)
            self._rests[client] = earlier + 1
            seconds = min(_FIRST_REST * 2**earlier, _LONGEST_REST)
            self._resting_until[client] = time.monotonic() + seconds

    def available(self, clients: Sequence[str]) -> list[str]:
        now = time.monotonic()
        return [client for client in clients if self._resting_until.get(client, now) <= now]
