"""Ruling out, for all waiting changes together, those that cannot have landed.

The search for a landing starts about ten gits. Only a change that is left over needs one.
"""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import ExitStack
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING

from gitmesh import paths
from gitmesh.domain.tasks.targets import Target
from gitmesh.git import merge, new_commits, worktree
from gitmesh.git.repo import Repo
from gitmesh.git.traces import Traces

if TYPE_CHECKING:
    from gitmesh.domain.core.bodies import CommittedChange


class Sieve:
    """Reads the target's new commits once for all changes that were last looked at together."""

    def __init__(self, repo: Repo, target: Target, changes: Iterable[CommittedChange]) -> None:
        self._repo = repo
        self._tips = target.tips
        self._gained = cache(partial(new_commits.since, repo, target.tips))
        self._carried_on = cache(partial(new_commits.carried_on, repo, target.tips))
        self._open = ExitStack()
        ends = [commit for change in changes for commit in _ends(change)]
        self._present = new_commits.present(repo, ends) if ends else set()

    def commits_here(self, change: CommittedChange) -> list[str]:
        """List which of a change's base and revision this clone has."""
        return [commit for commit in _ends(change) if commit in self._present]

    def is_left_alone(self, change: CommittedChange, since: list[str]) -> bool:
        """Say whether it is certain that nothing after the commits `since` bears on a change."""
        if not (change["complete"] and change["files"]):
            return False
        gained = self._gained(tuple(since))
        if gained is None or change["revision"] in (*gained.commits, *since):
            return False
        deleted = [path for path, blob in change["files"].items() if blob == worktree.ABSENT]
        ours, theirs = _canonical(change["files"]), _canonical(gained.paths)
        return not (
            ours & theirs
            or _reshapes(ours, _canonical(deleted), theirs)
            or _reshapes(theirs, _canonical(gained.deleted), ours)
        )

    def has_no_trace(self, change: CommittedChange, since: list[str]) -> bool:
        """Say whether no commit after `since` has a change's lines, and none goes on from it."""
        if self._repo.is_partial() or len(self.commits_here(change)) < len(_ends(change)):
            return False
        gained = self._gained(tuple(since))
        carried_on = self._carried_on(tuple(since))
        if gained is None or carried_on is None:
            return False
        if change["revision"] in (*gained.commits, *since, *carried_on):
            return False
        return self._traces.lacks_every_line(*_ends(change), self._tips, gained.versions)

    @cached_property
    def _traces(self) -> Traces:
        return Traces(self._open.enter_context(merge.merger([self._repo])))

    def close(self) -> None:
        self._open.close()


def _ends(change: CommittedChange) -> tuple[str, str]:
    return change["base"], change["revision"]


def _canonical(names: Iterable[str]) -> set[str]:
    return set(map(paths.canonical, names))


def _reshapes(changed: set[str], deleted: set[str], others: set[str]) -> bool:
    """Say whether a directory above the other paths may have become a file, or have moved."""
    return bool((changed | merge.directories(deleted)) & merge.directories(others))
