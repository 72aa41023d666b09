"""Saying why a task goes back to its owner, and which other tasks it broke with."""

from __future__ import annotations

import re
from collections import Counter
from contextlib import suppress

from gitmesh import paths, text
from gitmesh.domain.reviews import trailers
from gitmesh.flows.checking import what_happened
from gitmesh.flows.landing.entries import Entry, named
from gitmesh.flows.landing.workbench import Workbench
from gitmesh.flows.shell import Ran
from gitmesh.git import branches, integration, merge

_FILES_NAMED = 10
_RANGES_NAMED = 10  # of one file
_COMMITS_SEARCHED = 200


def for_conflict(bench: Workbench, tip: str, entry: Entry, accepted: list[Entry]) -> None:
    """Blame an entry that does not merge into `tip`: the target with the `accepted` ones."""
    names = bench.merged(tip, entry).conflicts
    lines: merge.Conflicts = {}
    with merge.merger([bench.repo]) as merger, suppress(merge.Missing):
        # With the task as our side, the lines are counted as its owner's files have them.
        target = merge.Side(bench.our_side(tip, entry))
        _, lines = merger.merge(merge.Side(entry.revision), target)
    entry.conflicts = [
        {"path": paths.canonical(name), "lines": lines.get(name, [])} for name in names
    ]
    entry.broke_with = _rivals(bench, entry, accepted, set(names))
    places = [
        _file_and_lines(each["path"], each["lines"]) for each in entry.conflicts[:_FILES_NAMED]
    ]
    if len(names) > _FILES_NAMED:
        places.append(f"{len(names) - _FILES_NAMED} more")
    rival = named(entry.broke_with) or bench.target_name
    entry.decide("conflict", f"it conflicts with {rival} in {', '.join(places)}")


def _rivals(bench: Workbench, entry: Entry, accepted: list[Entry], names: set[str]) -> list[Entry]:
    """List the accepted entries that an entry conflicts with, if it merges without them."""
    if bench.trial_of(bench.base, [entry]) is None:
        return []
    touching = []
    for other in accepted:
        # The changes of those that it needs are not its own.
        below = bench.trial_of(bench.base, list(other.needs)) or bench.base
        if other not in entry.needs and bench.touches(below, other, names):
            touching.append(other)
    conflicting = [each for each in touching if bench.trial_of(bench.base, [each, entry]) is None]
    return conflicting or touching  # it may take several of them to make the conflict


def _file_and_lines(path: str, lines: list[list[int]]) -> str:
    if not lines:
        return text.word(path)
    return f"{text.word(path)} ({text.line_ranges(lines[:_RANGES_NAMED])})"


def for_failure(bench: Workbench, entry: Entry, accepted: list[Entry], ran: Ran) -> None:
    """Blame an entry that fails the check after the `accepted` ones.

    This takes two more runs at most, or four if the target fails by itself.
    """
    others = [other for other in accepted if other not in entry.with_needs()]
    repairs: list[Entry] = []
    if others and _fails(bench, [entry]):
        repairs = _repairs_of_target(bench, accepted)
        others = [other for other in others if other not in repairs]
    if others and not _fails(bench, [*repairs, entry]):
        entry.broke_with = others
        suspect = _likeliest(bench, entry, others, ran.output)
        if len(others) > 1 and _fails(bench, [*repairs, suspect, entry]):
            entry.broke_with = [suspect]
        reason = f"together with {named(entry.broke_with)}, {what_happened(ran)}"
    else:
        after = f" after {named(repairs)}" if repairs else ""
        reason = f"merged into {bench.target_name}{after}, {what_happened(ran)}"
        if newer := _landed_since(bench, entry):
            gained = text.some(newer, 5)
            reason += f"; since it branched off, {bench.target_name} has gained {gained}"
    entry.decide("failed", reason)


def _repairs_of_target(bench: Workbench, accepted: list[Entry]) -> list[Entry]:
    """Return the first accepted entries with which a failing target is known to pass.

    On the target without them any task fails, which says nothing about that task.
    """
    if bench.checker.check(bench.base, f"{bench.target_name} alone").outcome != "failed":
        return []
    for count, entry in enumerate(accepted, 1):
        if entry.commit and bench.checker.has_passed(entry.commit):
            return accepted[:count]
    return accepted


def _fails(bench: Workbench, entries: list[Entry]) -> bool:
    commit = bench.trial_of(bench.base, entries)
    if commit is None:
        return False
    what = f"{bench.target_name} with only {named(entries)}"
    return bench.checker.check(commit, what).outcome == "failed"


def _likeliest(bench: Workbench, entry: Entry, others: list[Entry], output: str) -> Entry:
    """Guess which task another broke with, by the rare words that its diff shares with the failure.

    Bisecting for it would cost as many runs again. The caller confirms the guess with one.
    """

    def words_of(each: Entry) -> set[str]:
        return _words(integration.changed_lines(bench.repo, bench.base, each.revision))

    changed = {other: words_of(other) for other in others}
    uses = Counter(word for words in changed.values() for word in words)
    clues = [_words(output), words_of(entry)]

    def score(other: Entry) -> float:
        return sum(1 / uses[word] for clue in clues for word in clue & changed[other])

    return max(others, key=score)


def _words(content: str) -> set[str]:
    return set(re.findall(r"[^\W\d]\w+", content))


def _landed_since(bench: Workbench, entry: Entry) -> list[str]:
    """List the tasks that the target has and an entry's branch lacks, the newest first."""
    beyond = [entry.revision]
    found = branches.messages(bench.repo, [bench.base], beyond=beyond, most=_COMMITS_SEARCHED)
    return list(dict.fromkeys(task for each in found for task in trailers.tasks_named(each.text)))
