"""What a hook says: the brief at first, then only what is new, and mostly nothing.

Views, claims and overlaps are imported only when there is something to say.
"""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from gitmesh.domain.core import kinds
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.identity import checkouts
from gitmesh.events import Event, Reply
from gitmesh.hook import tally, writes
from gitmesh.store import mark_keys, queries
from gitmesh.views import cursors

if TYPE_CHECKING:
    from gitmesh.domain.claims.overlaps import Overlap
    from gitmesh.store.mark_values import Briefed
    from gitmesh.views.fitting import Fitted
    from gitmesh.views.sections import Section

# Others' records that are worth a notice in mid-turn, and those that wait for a prompt.
_URGENT_NOUNS = ("task", "decision", "attempt")
_LATER_NOUNS = ("run", "execution")
_FIRST_WRITES = 8  # of one event that are looked into


def answer(tx: Tx, event: Event) -> Reply:
    mark = mark_keys.briefed_up_to(tx.actor.execution)
    if event.kind == "session_start" and (event.heard or event.cause != "startup"):
        tx.marks.take(mark)  # after a compaction or a resume, all that is open is told again
    if not event.heard:
        return Reply()
    if event.kind == "stop":
        is_ordinary = event.cause in (None, "completed") and not tx.actor.parent
        return _delay_stop(tx) if is_ordinary else Reply()

    now = cursors.current(tx)
    briefed = tx.marks.get(mark)
    fitted = _notice(tx, event, briefed)
    if event.may_be_dropped:  # so nothing counts as told, and the next event tells it again
        return Reply(fitted.text if fitted else "")
    caught_up: Briefed = {"urgent": now, "all": now, "more": bool(fitted and fitted.omitted)}
    if briefed and event.kind != "prompt":
        caught_up["all"] = briefed["all"]
    if caught_up != briefed:
        tx.marks.set(mark, caught_up)
    return _reply(tx, fitted) if fitted else Reply()


def _notice(tx: Tx, event: Event, briefed: Briefed | None) -> Fitted | None:
    at_prompt = event.kind == "prompt"
    first_writes = _first_writes(tx, event) if event.kind == "after_write" else []
    arrivals = _Arrivals(tx, briefed, at_prompt)
    conflicts = _conflicts(tx, event, arrivals)
    if briefed is None or briefed["more"] or arrivals.may_be_news():
        from gitmesh.views import brief

        urgent = cursors.read(tx, briefed["urgent"]).seq if briefed else None
        later = cursors.read(tx, briefed["all"]).seq if briefed and at_prompt else None
        return brief.for_hook(tx, urgent, later, conflicts, first_writes)
    if conflicts or first_writes:
        from gitmesh.views import fitting

        return fitting.news(tx, conflicts + first_writes)
    return None


class _Arrivals:
    """The records that have arrived since the last notice."""

    def __init__(self, tx: Tx, briefed: Briefed | None, at_prompt: bool) -> None:
        self._tx = tx
        self._at_prompt = at_prompt
        self._since = None
        self._own: set[str] = set()
        self._others: set[str] = set()
        if briefed:
            self._since = cursors.read(tx, briefed["all"] if at_prompt else briefed["urgent"]).seq
        if self._since is not None:
            self._own, self._others = queries.arrived_kinds(tx.db, self._since, tx.actor.id)

    @cached_property
    def overlaps(self) -> list[Overlap]:
        """The caller's overlaps, if a new claim may have added to them."""
        if self._since is not None and kinds.CLAIM_MADE.name not in self._own | self._others:
            return []
        from gitmesh.domain.claims import claims

        if not claims.any_meets_callers(self._tx):
            return []
        from gitmesh.domain.claims import overlaps

        return overlaps.of_caller(self._tx)

    def may_be_news(self) -> bool:
        """Say whether any new record could concern the caller.

        Most records are the caller's own, or others' claims on other files, and are not.
        """
        if self._since is None:
            return True
        if kinds.TASK_STARTED.name in self._own or kinds.MESSAGE_SENT.name in self._others:
            return True
        nouns = {kinds.BY_NAME[kind].noun.name for kind in self._others}
        if not nouns.isdisjoint(_URGENT_NOUNS):
            return True
        if self._at_prompt and not nouns.isdisjoint(_LATER_NOUNS):
            return True
        if not self.overlaps:
            return False
        from gitmesh.domain.claims import overlaps

        return any(overlaps.is_news(self._tx, each, self._at_prompt) for each in self.overlaps)


def _conflicts(tx: Tx, event: Event, arrivals: _Arrivals) -> list[Section]:
    """Merge what this event, or another checkout, may have changed, and return what is new."""
    if tx.config.claims_guard == "off" or not checkouts.has_others(tx):
        return []
    written = writes.all_written(tx, event, tally.started_at(tx))
    _, here = written.setdefault(tx.repo.git_dir, (tx.repo, []))
    for overlap in arrivals.overlaps:
        if overlap.kind == "logical":
            here += writes.files_in(tx.repo, overlap.path)
    sections = []
    for repo, names in written.values():
        sections += writes.conflicts(tx, repo, names)
    return sections


def _first_writes(tx: Tx, event: Event) -> list[Section]:
    """Return what is known of the files that this conversation has written for the first time."""
    sections = []
    for _, names in writes.located(tx, event):
        first = [
            name
            for name in names[:_FIRST_WRITES]
            if tx.marks.once(mark_keys.has_written(tx.actor.execution, name))
        ]
        if first:
            from gitmesh.views import first_write

            sections += first_write.about(tx, first)
    return sections


def _delay_stop(tx: Tx) -> Reply:
    """Keep an agent from stopping, once for each thing that it should hear first."""
    from gitmesh.views import stopping

    fitted = stopping.reasons(tx)
    if not fitted.shown:
        return Reply()
    tally.start_turn(tx, delayed_stop=True)
    return _reply(tx, fitted)._replace(block=True)


def _reply(tx: Tx, fitted: Fitted) -> Reply:
    for item in fitted.shown:
        if item.told:
            tx.marks.set(item.told, True)
        if item.when_told:
            item.when_told()
    delivered = tuple(item.message for item in fitted.shown if item.message)
    return Reply(fitted.text, delivered=delivered)
