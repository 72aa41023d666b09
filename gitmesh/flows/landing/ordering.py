"""The order of a landing: what others need goes first, then what leaves the fewest conflicts."""

from __future__ import annotations

from itertools import combinations, islice

from gitmesh.flows.landing.entries import Entry, named
from gitmesh.flows.landing.workbench import TrialMerges

_PAIRS_MERGED = 500  # past that, an order may leave more conflicts than it had to

Rivals = dict[Entry, list[Entry]]


def order(merges: TrialMerges, tip: str, entries: list[Entry]) -> list[Entry]:
    """Put entries in order, and give each the reason for its place."""
    mergeable = [entry for entry in entries if merges.trial_of(tip, [entry])]
    rivals = _rivals(merges, tip, mergeable)
    placed: list[Entry] = []
    while ready := [entry for entry in mergeable if all(each in placed for each in entry.needs)]:
        # min takes the first of equals, so priority and age settle a tie.
        best = min(ready, key=lambda entry: len(_shut_out_by(entry, mergeable, rivals)))
        shut_out = _shut_out_by(best, mergeable, rivals)
        mergeable = [entry for entry in mergeable if entry is not best and entry not in shut_out]
        best.reason = _reason(best, rivals[best])
        placed.append(best)
    # The others still get their turn: what they conflict with may fail its check.
    for entry in entries:
        for each in entry.with_needs():
            if each in entries and each not in placed:
                each.reason = "it may conflict, so it goes last"
                placed.append(each)
    return placed


def _rivals(merges: TrialMerges, tip: str, entries: list[Entry]) -> Rivals:
    """Find the pairs that conflict with each other. Only those that share a path are merged."""
    rivals: Rivals = {entry: [] for entry in entries}
    pairs = (
        (one, other)
        for one, other in combinations(entries, 2)
        if merges.touches(tip, one, merges.paths(tip, other))
    )
    for one, other in islice(pairs, _PAIRS_MERGED):
        if merges.trial_of(tip, [one, other]) is None:
            rivals[one].append(other)
            rivals[other].append(one)
    return rivals


def _shut_out_by(entry: Entry, mergeable: list[Entry], rivals: Rivals) -> list[Entry]:
    """List those that cannot land once `entry` has: its rivals, and whatever needs them."""
    if not rivals[entry]:
        return []
    return [other for other in mergeable if set(other.with_needs()) & set(rivals[entry])]


def _reason(entry: Entry, rivals: list[Entry]) -> str:
    reasons = []
    if entry.needs:
        reasons.append(f"after {named(entry.needs)}, which it needs")
    if rivals:
        reasons.append(f"before {named(rivals)}, to leave the fewest conflicts")
    return "; ".join(reasons) or "it conflicts with nothing, so it goes by priority and age"
