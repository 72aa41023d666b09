"""The worker's loop: take what may be taken, run each in a thread, and say how it all ended."""

from __future__ import annotations

import signal
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from gitmesh import text
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.identity import agents
from gitmesh.domain.tasks import targets, tasks
from gitmesh.errors import Conflict, MeshError, Unreachable
from gitmesh.gate import Gate
from gitmesh.work import choosing, epics, preflight, recovering, report, steps, taking
from gitmesh.work.assignments import Assignment
from gitmesh.work.choosing import Candidate
from gitmesh.work.lander import Lander
from gitmesh.work.options import Options
from gitmesh.work.worker import Interrupted, Worker

if TYPE_CHECKING:
    from gitmesh.json_types.work import Worked, WorkEvent

_LOCAL_POLL_SECONDS = 2
_REMOTE_POLL_SECONDS = 10
_RETRY_SECONDS = (1, 3, 6)  # between tries of a remote that has stopped answering


def work(
    gate: Gate, options: Options, on_event: Callable[[WorkEvent], None] | None, *, dry_run: bool
) -> Worked:
    gate.warns_if_behind = False
    with gate.read() as tx:
        preflight.complete_options(tx, options)
    worker = Worker(gate, options, on_event)
    if not dry_run:
        recovering.clear_up_after_kills(worker)
    worker.fetch(with_target=True)
    if dry_run:
        return report.of_dry_run(worker)
    with _stopping_as_on_ctrl_c():
        preflight.try_setup_and_check(worker)
        loop = _Loop(worker)
        loop.run()
    reasons = loop.refusals | loop.lander.reasons
    stopped = worker.limits.why_halted or loop.outage
    return report.of_work(worker, text.several(loop.taken), reasons, stopped)


@contextmanager
def _stopping_as_on_ctrl_c() -> Iterator[None]:
    """Have SIGTERM, and the hangup of a terminal, stop the agents too."""
    before = {}
    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) == signal.SIG_DFL:  # `nohup` keeps its meaning
                before[number] = signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


class _Loop:
    """Runs in the main thread. Each task, and each landing, gets a thread of its own."""

    def __init__(self, worker: Worker) -> None:
        self.worker = worker
        self.lander = Lander(worker)
        self.taken: list[str] = []
        self.refusals: dict[str, str] = {}  # why a task that looked free could not be taken
        self._running: dict[Future[None], Assignment] = {}
        self._landing: Future[None] | None = None
        self._threads = ThreadPoolExecutor(worker.options.jobs + 1)
        self._left_alone: set[str] = set()  # tasks that met a fault, until the loop next waits
        self._has_said_waiting = False
        self.outage: str | None = None  # why the last look for tasks failed
        self._retries = list(_RETRY_SECONDS)
        with worker.reading() as tx:
            has_remote = worker.is_shared or targets.require(tx).remote
        self._poll_seconds = _REMOTE_POLL_SECONDS if has_remote else _LOCAL_POLL_SECONDS

    def run(self) -> None:
        try:
            while True:
                self._start_landing()
                self._start_tasks()
                if self._under_way():
                    self._wait_for_any()
                elif self.worker.options.watch and not self.worker.limits.why_halted:
                    self._wait_for_tasks()
                elif self.outage and self._retries:
                    self.worker.interrupted.wait(self._retries.pop(0))
                    self._left_alone.clear()
                else:
                    return
        except BaseException:
            self.worker.interrupted.set()
            raise
        finally:
            self._join()

    def _join(self) -> None:
        """Wait for the threads. A second Ctrl-C must not leave an agent running."""
        while True:
            with suppress(KeyboardInterrupt):
                self._threads.shutdown()
                return

    def _under_way(self) -> list[Future[None]]:
        return [*self._running, *filter(None, [self._landing])]

    def _wait_for_any(self) -> None:
        """Wait until a task or a landing ends, or it is time to look for new tasks."""
        self._has_said_waiting = False
        finished, _ = wait(self._under_way(), self._poll_seconds, FIRST_COMPLETED)
        for future in finished:
            if future is self._landing:
                self._landing = None
            self._running.pop(future, None)
            future.result()

    def _wait_for_tasks(self) -> None:
        if not self._has_said_waiting:
            self.worker.tell(None, "waiting", "nothing to take now; Ctrl-C stops")
        self._has_said_waiting = True
        self.worker.interrupted.wait(self._poll_seconds)
        self._left_alone.clear()

    def _start_landing(self) -> None:
        if not self.worker.options.land or self._landing:
            return
        if batch := self.lander.next_batch({each.task for each in self._running.values()}):
            self.taken += [task.id for task in batch]
            self._landing = self._threads.submit(self.lander.land, batch)

    def _start_tasks(self) -> None:
        """Start as many tasks as there is room for."""
        if self._landing and self.lander.is_behind():
            return
        try:
            has_lost_race = True
            while has_lost_race and self._room() and not self.worker.limits.why_halted:
                self.worker.fetch(with_target=True)
                if self.outage:
                    self.worker.publish()  # or each look would add a hold that cannot leave
                has_lost_race = self._take_and_start()
            self.outage = None
            self._retries = list(_RETRY_SECONDS)
        except Unreachable as error:
            if not (self.taken or self.worker.options.watch):
                raise
            self.outage = f"no task is taken until the remote answers: {error.message}"
            self.worker.warn(self.outage)

    def _room(self) -> int:
        return self.worker.options.jobs - len(self._running)

    def _take_and_start(self) -> bool:
        """Take tasks, and start those that the remote confirms. Says whether it refused any."""
        assignments: list[Assignment] = []
        try:
            for assignment in self._take():
                assignments.append(assignment)
            self.worker.publish()
            with self.worker.reading() as tx:
                confirmed = [each for each in assignments if taking.is_confirmed(tx, each)]
                titles = {each.task: tasks.find(tx, each.task).title for each in confirmed}
            for assignment in confirmed:
                self.taken.append(assignment.task)
                self.worker.tell(
                    assignment.task, "taken", titles[assignment.task], client=assignment.client
                )
                self._running[self._threads.submit(self._work_on, assignment)] = assignment
                assignments.remove(assignment)
            return bool(assignments)
        finally:
            for assignment in assignments:
                assignment.unlock()

    def _take(self) -> Iterator[Assignment]:
        """Begin a hold on as many tasks as there is room for."""
        room = self._room()
        busy = Counter(each.client for each in self._running.values())
        passed_over = self._left_alone.union(each.task for each in self._running.values())
        while room:
            with self.worker.reading() as tx:
                chosen = self._choose(tx, passed_over, busy)
            if chosen is None:
                return
            candidate, client = chosen
            passed_over.add(candidate.task.id)
            try:
                yield taking.take(self.worker, candidate, client)
            except Conflict as error:
                self.refusals[candidate.task.id] = error.message
            else:
                busy[client] += 1
                room -= 1

    def _choose(
        self, tx: Tx, passed_over: set[str], busy: Counter[str]
    ) -> tuple[Candidate, str] | None:
        """Return the next task, with the client that began it, or else the least busy one."""
        for candidate in choosing.candidates(tx, self.worker.options, but=passed_over):
            if candidate.why_not:
                continue
            if candidate.task.parts:  # an epic needs no client
                return candidate, candidate.clients[0]
            available = self.worker.limits.available(candidate.clients)
            owner = agents.get(tx, candidate.task.owner)
            if owner and owner.worker and owner.worker["client"] in available:
                return candidate, owner.worker["client"]
            if available:
                return candidate, min(available, key=busy.__getitem__)
        return None

    def _work_on(self, assignment: Assignment) -> None:
        """Work on one task, in its thread."""
        task = assignment.task
        try:
            with self.worker.reading() as tx:
                is_epic = tasks.find(tx, task).parts > 0
            if is_epic:
                epics.verify(self.worker, assignment)
            else:
                steps.work_on(self.worker, assignment)
            self.worker.publish()
        except Interrupted:
            self.worker.tell(task, "stopped", "interrupted; the next `mesh work` goes on with it")
        except (MeshError, OSError) as error:
            self._left_alone.add(task)
            self.worker.tell(task, "stopped", str(error))
        finally:
            assignment.unlock()
