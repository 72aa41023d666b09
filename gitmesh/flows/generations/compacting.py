"""`mesh compact`: begin a generation without the records that no longer bear on anything."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from gitmesh.domain.core.tx import Tx
from gitmesh.domain.generations.leaving import Leftovers
from gitmesh.flows.generations import beginning
from gitmesh.gate import Gate
from gitmesh.records import clock
from gitmesh.store import layout, stored_lines
from gitmesh.store.generations import Generation
from gitmesh.store.stored_lines import Line, Tips

if TYPE_CHECKING:
    from gitmesh.json_types.generations import Compacted


def compact(
    gate: Gate,
    older_than: str,
    *,
    dry_run: bool,
    force: bool,
    confirm: Callable[[Compacted], bool] | None,
) -> Compacted:
    before = clock.now() - clock.duration(older_than)

    def make_plan(tx: Tx, number: int) -> _Compaction:
        return _Compaction(tx, number, before)

    return beginning.begin(gate, make_plan, dry_run=dry_run, force=force, confirm=confirm)


class _Compaction(beginning.Plan["Compacted"]):
    def __init__(self, tx: Tx, number: int, before: int) -> None:
        leftovers = Leftovers(tx, before)
        self._totals = list(leftovers.totals())
        self._left = set()
        counts: Counter[str] = Counter()
        for noun, line in leftovers.lines():
            self._left.add(stored_lines.digest(line))
            counts[noun] += 1
        self.body = {"number": number, "before": before}
        self.report = {
            **beginning.report(tx, number if counts else None),
            "before": clock.rfc3339(before),
            "kept": tx.session.last_seq() - counts.total(),
            "left": dict(counts),
        }

    def lines(self, old: Iterable[Line]) -> Iterator[Line]:
        log = []
        for line in old:
            if stored_lines.digest(line.text) in self._left:
                continue
            if line.ref == layout.LOG:
                log.append(line)
            else:
                yield line
        # A new clone folds one entity after another, and finds its lines sooner if they adjoin.
        yield from sorted(log, key=lambda line: line.entity)
        yield from (Line(total, layout.LOG) for total in self._totals)

    def other_refs(self, old: Tips, new: Generation) -> tuple[dict[str, str], dict[str, str]]:
        """Return the refs that keep the ending generation as an archive."""
        number = new.number - 1
        return {layout.archived(layout.ARCHIVES, number, ref): tip for ref, tip in old.items()}, {}
