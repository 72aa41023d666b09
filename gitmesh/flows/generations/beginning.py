"""Begin a generation: write it, put it on the remote in one step, and then follow it.

Nothing changes before that step. After it, any clone's next sync finishes the work.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Generic, TypeVar

from gitmesh import text
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.generations import generations
from gitmesh.errors import Conflict, MeshError, Refused
from gitmesh.flows import sync
from gitmesh.gate import Gate
from gitmesh.store import generations as stored
from gitmesh.store import health, layout, log, stored_lines
from gitmesh.store.generations import Generation
from gitmesh.store.stored_lines import Line, Tips

if TYPE_CHECKING:
    from gitmesh.domain.core.bodies import GenerationBegun
    from gitmesh.json_types.generations import NewGeneration

Report = TypeVar("Report", bound="NewGeneration")

_TRIES = 5  # each lost to another person's generation
_LINES_PER_STEP = 4096  # of the progress bar


class Plan(ABC, Generic[Report]):
    """How a generation differs from the last. `compacting` and `purging` each have a subclass."""

    report: Report  # its `generation` is None if none is called for
    body: GenerationBegun

    def is_empty(self) -> bool:
        return self.report["generation"] is None

    @abstractmethod
    def lines(self, old: Iterable[Line]) -> Iterator[Line]:
        """Yield the new generation's lines."""

    @abstractmethod
    def other_refs(self, old: Tips, new: Generation) -> tuple[dict[str, str], dict[str, str]]:
        """Return what else changes on the remote in the same step, and the values that it has."""

    def finish(self) -> None:
        """Do what is left to do in this clone."""


def begin(
    gate: Gate,
    make_plan: Callable[[Tx, int], Plan[Report]],
    *,
    dry_run: bool,
    force: bool,
    confirm: Callable[[Report], bool] | None,
) -> Report:
    """Plan the generation with the next number and, if the person agrees, begin it."""
    if not dry_run:
        with gate.write():  # which introduces this computer and its person
            pass
    for _ in range(_TRIES):
        number = _catch_up(gate)
        with gate.read() as tx:
            old = whole_tips(tx)
            plan = make_plan(tx, number)
            first_line = generations.beginning(tx, plan.body)
        if dry_run or plan.is_empty():
            return plan.report
        if not force:
            _require_that_all_can_follow(plan.report)
        if confirm and not confirm(plan.report):
            return plan.report
        confirm = None  # the answer also counts for a second try
        if plan.report["generation"] is None or _carry_out(gate, plan, old, first_line):
            plan.finish()
            plan.report["done"] = True
            return plan.report
    raise Conflict("other people keep beginning generations", "try again in a minute")


def report(tx: Tx, number: int | None) -> NewGeneration:
    """Return what the reports of both commands have in common."""
    old_computers = []
    if number and tx.store.remote:
        old_computers = generations.unable_to_follow(tx, tx.now - generations.RECENT)
    names = [text.one_line(each.name) for each in old_computers]
    return {"generation": number, "done": False, "old_computers": names}


def _catch_up(gate: Gate) -> int:
    """Fetch, and return the first number that no generation has."""
    store = gate.store
    if store.remote is None:
        stored.take_leftovers(store)
        return store.generation + 1
    remote = sync.connect(gate)
    remote.fetch()
    return remote.generations.next_number()


def whole_tips(tx: Tx) -> dict[str, str]:
    """Return the tips of the log and the mail, or raise if this clone lacks any of them."""
    log.require_whole(tx.session.tips, layout.SHARED)
    if tx.session.behind:
        raise Conflict("the index is busy", "try again in a moment")
    if health.count_missing_commits(tx.db):
        raise MeshError("this clone has only a part of the log", "run `mesh doctor`")
    heads = tx.session.state.heads
    return {ref: heads[ref] for ref in layout.SHARED if ref in heads}


def _require_that_all_can_follow(planned: NewGeneration) -> None:
    if names := planned["old_computers"]:
        raise Refused(
            f"{text.some([text.word(name) for name in names], most=10)} wrote in the last 30 days"
            " with a release of gitmesh that cannot follow a new generation",
            "upgrade gitmesh there and run `mesh sync`; or give --force, and such a clone gets no"
            " news, and publishes its old records again, until it is upgraded",
        )


def _carry_out(gate: Gate, plan: Plan[Report], old: Tips, first_line: bytes) -> bool:
    """Write the generation, and follow it. False if someone else has begun one first."""
    store = gate.store
    new = _write(gate, plan, old, first_line)
    if store.remote is None:
        stored.follow(store, new, [old])
    else:
        updates, expected = plan.other_refs(old, new)
        remote = sync.connect(gate)
        if not remote.generations.begin(new, updates, expected):
            return False
        remote.fetch()
        sync.publish(gate, remote)  # which deletes the last generation's refs
    store.reconcile()
    return any(line.text == first_line for line in stored.current(store).first_lines)


def _write(gate: Gate, plan: Plan[Report], old: Tips, first_line: bytes) -> Generation:
    """Write the new histories. The log's first commit has the beginnings of all generations."""
    store = gate.store
    number = plan.body["number"]
    last = Generation(store, store.generation, old)
    first_lines = [*last.first_lines, Line(first_line, layout.LOG)]
    root = stored_lines.write(store.repo, first_lines, {}, stored.BEGUN)
    lines = _once_each(plan.lines(read_with_progress(gate, old)), first_lines)
    return Generation(store, number, stored_lines.write(store.repo, lines, root, "kept"))


def _once_each(lines: Iterable[Line], known: list[Line]) -> Iterator[Line]:
    seen = {stored_lines.digest(line.text) for line in known}
    for line in lines:
        digest = stored_lines.digest(line.text)
        if digest not in seen:
            seen.add(digest)
            yield line


def read_with_progress(gate: Gate, tips: Mapping[str, str]) -> Iterator[Line]:
    count = 0
    for count, line in enumerate(stored_lines.read(gate.repo, tips), start=1):
        if gate.progress and count % _LINES_PER_STEP == 0:
            gate.progress("Reading records", count, None)
        yield line
    if gate.progress:
        gate.progress("Reading records", count, count)
