"""What all steps of a worker share: the way to the mesh, its limits, and whom to tell."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

from gitmesh import text
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.memory import launches
from gitmesh.domain.memory.usage import Usage
from gitmesh.errors import Unreachable
from gitmesh.events import Caller
from gitmesh.flows import sync
from gitmesh.gate import Gate
from gitmesh.git.repo import Repo
from gitmesh.records import clock
from gitmesh.work.limits import Limits
from gitmesh.work.options import Options

if TYPE_CHECKING:
    from gitmesh.json_types.work import Step, WorkEvent

T = TypeVar("T")


class Interrupted(Exception):
    """The person has stopped the worker."""


class Worker:
    """One running `mesh work`. Its threads share it."""

    def __init__(
        self, gate: Gate, options: Options, on_event: Callable[[WorkEvent], None] | None
    ) -> None:
        assert options.check
        self.repo = gate.repo
        self.options = options
        self.check = options.check
        self.is_shared = gate.store.remote is not None
        self.limits = Limits(options)
        self.interrupted = threading.Event()
        self._on_event = on_event
        self._event_lock = threading.Lock()
        self._warned: set[str] = set()
        self.why_left: dict[str, str] = {}  # by task: why the worker left it unfinished

    def stop_if_interrupted(self) -> None:
        if self.interrupted.is_set():
            raise Interrupted

    # The mesh. Each use has a gate of its own, as a thread needs its own connection to the index.

    def gate(self, checkout: Repo | None = None, agent: str | None = None) -> Gate:
        """Return a gate: the person's where the worker was started, or an agent's in a worktree."""
        repo = checkout or self.repo
        gate = Gate(repo, repo.root or repo.git_dir, Caller(agent=agent))
        gate.configured_by = self.repo  # an agent can edit its worktree's project file
        gate.warns_if_behind = False  # its own threads write all the time, and it reads again
        gate.is_cancelled = self.interrupted.is_set
        return gate

    def with_gate(
        self, steps: Callable[[Gate], T], checkout: Repo | None = None, agent: str | None = None
    ) -> T:
        """Run steps with a new gate, and pass on its warnings."""
        gate = self.gate(checkout, agent)
        try:
            return gate.guarded(lambda: steps(gate))
        finally:
            for warning in gate.warnings:
                self.warn(warning)

    @contextmanager
    def reading(self, checkout: Repo | None = None, agent: str | None = None) -> Iterator[Tx]:
        gate = self.gate(checkout, agent)
        try:
            with gate.read() as tx:
                yield tx
        finally:
            gate.store.close()

    def write(
        self, operation: Callable[[Tx], T], checkout: Repo | None = None, agent: str | None = None
    ) -> T:
        def steps(gate: Gate) -> T:
            with gate.write() as tx:
                result = operation(tx)
            gate.store.wrote = False  # the worker publishes, and wants no background sync
            return result

        return self.with_gate(steps, checkout, agent)

    def fetch(self, *, with_target: bool) -> None:
        """Get other computers' records, if the mesh is shared, and notice what has landed."""

        def steps(gate: Gate) -> None:
            if self.is_shared:
                sync.connect(gate).fetch()
            if with_target:
                sync.fetch_target(gate)
            gate.notice_landings()
            gate.store.wrote = False

        self.with_gate(steps)

    def publish(self) -> None:
        if self.is_shared:
            self.with_gate(lambda gate: sync.publish(gate, sync.connect(gate)))

    def sync_if_possible(self) -> None:
        """Fetch and publish, or warn that the remote is unreachable. A later sync catches up."""
        try:
            self.fetch(with_target=False)
            self.publish()
        except Unreachable as error:
            self.warn(error.message)

    def folder_of(self, task: str) -> str:
        return launches.folder_of(self.repo, task)

    # Telling the person.

    def tell(
        self,
        task: str | None,
        step: Step,
        detail: str = "",
        *,
        client: str | None = None,
        used: Usage | None = None,
    ) -> None:
        masked, _ = text.mask(detail)
        if task and step in ("stopped", "offered", "relay", "sent back"):
            self.why_left[task] = text.one_line(masked)
        if self._on_event is None:
            return
        event: WorkEvent = {
            "at": clock.rfc3339(clock.now()),
            "task": task,
            "client": client,
            "step": step,
            "detail": text.one_line(masked),
            "tokens": used.tokens if used else None,
        }
        with self._event_lock:
            self._on_event(event)

    def warn(self, warning: str) -> None:
        """Pass a warning on, once."""
        if warning not in self._warned:
            self._warned.add(warning)
            self.tell(None, "warning", warning)
