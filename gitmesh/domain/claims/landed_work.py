"""Leaving landed work out of a trial merge.

git does not know that a squashed or rebased branch has landed, and would merge it a second time.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import cache, cached_property

from gitmesh.domain.core.tx import Tx
from gitmesh.domain.tasks import submissions, targets, tasks
from gitmesh.git import landing
from gitmesh.git.merge import Merged, Merger, Missing, Side
from gitmesh.git.repo import GitError
from gitmesh.git.traces import Traces
from gitmesh.records import limits
from gitmesh.store import mark_keys


class LandedWork:
    """Work has landed if the target has it, or if the commit `also_on` has all of it."""

    def __init__(self, tx: Tx, merger: Merger, also_on: str | None = None) -> None:
        self._tx = tx
        self._merger = merger
        self._also_on = also_on
        self._traces = Traces(merger)
        self._rebased: dict[Side, Side] = {}
        self._landed_part = cache(self._find_landed_part)

    def merge_all(self, pairs: Sequence[tuple[Side, Side]]) -> list[Merged | None]:
        """Merge each pair, and keep only the conflicts that remain without their landed work."""
        results = self._merger.merge_all(pairs)
        again = {}
        for number, (ours, theirs) in enumerate(pairs):
            first = results[number]
            if first and first.clashes:
                sides = (self._without_landed(ours), self._without_landed(theirs))
                if sides != (ours, theirs):
                    again[number] = sides
        for number, second in zip(again, self._merger.merge_all([*again.values()]), strict=True):
            first = results[number]
            if first and second:
                # The first merge's lines are those of the files as they are.
                kept = {
                    path: each for path, each in first.clashes.items() if path in second.clashes
                }
                second = second._replace(clashes=kept)
            results[number] = second
        return results

    def has_all_of(self, revision: str) -> bool:
        """Say whether a commit has landed with all its history, in any form."""
        try:
            bases = (self._merger.base(Side(revision), Side(tip)) for tip in self._tips)
            if revision in bases:
                return True
            part = self._landed_part(revision)
        except (GitError, Missing):
            return False
        return part is not None and part[0] == revision

    def _without_landed(self, side: Side) -> Side:
        if side not in self._rebased:
            try:
                pair = self._landed_part(side.revision)
                self._rebased[side] = self._merger.past_landing(side, *pair) if pair else side
            except (GitError, Missing):
                self._rebased[side] = side
        return self._rebased[side]

    def _find_landed_part(self, revision: str) -> tuple[str, str] | None:
        """Return the newest commit of a branch that has landed in another form, and that form."""
        for tip in self._tips:
            if commit := self._landing(revision, tip):
                return revision, commit
        for tip in self._target_tips:
            if part := self._landed_submission(revision, tip):
                return part
        return None

    @cached_property
    def _target_tips(self) -> list[str]:
        target = targets.find(self._tx)
        return target.tips if target else []

    @property
    def _tips(self) -> list[str]:
        return list(dict.fromkeys(filter(None, [*self._target_tips, self._also_on])))

    def _landing(self, revision: str, tip: str) -> str | None:
        """Return the commit that brought a whole branch to `tip`. Each write would ask again."""
        base = self._merger.base(Side(revision), Side(tip))
        if base is None or not self._traces.may_have_landed(base, revision, tip):
            return None
        key = mark_keys.landing_of(revision, tip)
        commit = self._tx.marks.get(key)
        if commit is None:
            commit = self._found_before(revision, tip) or self._search(base, revision, tip)
            self._tx.marks.set(key, commit)
        return commit or None

    def _found_before(self, revision: str, tip: str) -> str | None:
        """Return a landing that was found on an earlier tip, and that this one still has."""
        found = self._tx.marks.under(mark_keys.landing_of(revision, ""))
        for commit in filter(None, found.values()):
            with suppress(GitError, Missing):
                if self._merger.base(Side(commit), Side(tip)) == commit:
                    return commit
        return None

    def _search(self, base: str, revision: str, tip: str) -> str:
        repo = self._tx.repo
        change = landing.change(repo, base, revision, lambda names: len(names) <= limits.PATHS)
        return landing.landed_in(repo, change, tip) or ""

    def _landed_submission(self, revision: str, tip: str) -> tuple[str, str] | None:
        """Find an earlier commit of the branch that was submitted, and has landed."""
        base = self._merger.base(Side(revision), Side(tip))
        if base is None or base == revision:
            return None
        own = self._merger.commits(revision, base)
        for submission in reversed(submissions.at_revisions(self._tx, own)):
            task = tasks.get(self._tx, submission.task)
            if task and task.landed and self._merger.has_commit(task.landed):
                return submission.revision, task.landed
        return None
