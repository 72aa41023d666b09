"""Merging tasks onto the target: on trial, or to land them. Nothing is merged twice."""

from __future__ import annotations

from gitmesh import text
from gitmesh.flows.checker import Checker
from gitmesh.flows.landing import methods
from gitmesh.flows.landing.destinations import Destination
from gitmesh.flows.landing.entries import Entry
from gitmesh.git import integration, merge
from gitmesh.git.integration import Merged
from gitmesh.git.repo import Repo


class TrialMerges:
    """Merges whose results are never published. They touch no worktree."""

    def __init__(self, repo: Repo) -> None:
        self.repo = repo
        self._merged: dict[tuple[str, Entry], Merged] = {}
        self._trials: dict[tuple[str, Entry], str] = {}
        self._paths: dict[tuple[str, Entry], set[str]] = {}

    def our_side(self, tip: str, entry: Entry) -> str:
        """Return `tip` as if the work that an entry is built on had been merged, not squashed.

        Otherwise the entry would bring that work again, and conflict with it.
        """
        if not entry.squashed:
            return tip
        return integration.stand_in(self.repo, f"{tip}^{{tree}}", [tip, *entry.squashed])

    def merged(self, tip: str, entry: Entry) -> Merged:
        """Merge an entry into `tip`, which must have all that the entry needs."""
        if (tip, entry) not in self._merged:
            ours = self.our_side(tip, entry)
            self._merged[tip, entry] = integration.merged(self.repo, ours, entry.revision)
        return self._merged[tip, entry]

    def trial(self, tip: str, entry: Entry) -> str:
        """Return an unsigned stand-in for the commit that would land an entry on `tip`."""
        if (tip, entry) not in self._trials:
            tree = self.merged(tip, entry).tree
            self._trials[tip, entry] = integration.stand_in(self.repo, tree, [tip, entry.revision])
        return self._trials[tip, entry]

    def trial_of(self, tip: str, entries: list[Entry]) -> str | None:
        """Merge some entries onto `tip`, each after what it needs. None if any conflicts."""
        wanted = [needed for entry in entries for needed in entry.with_needs()]
        for entry in dict.fromkeys(wanted):
            if self.merged(tip, entry).conflicts:
                return None
            tip = self.trial(tip, entry)
        return tip

    def touches(self, tip: str, entry: Entry, names: set[str]) -> bool:
        """Say whether an entry changes one of these paths, or one above or below it."""
        own = self.paths(tip, entry)
        if own & names:
            return True
        return bool(own & merge.directories(names) or names & merge.directories(own))

    def paths(self, tip: str, entry: Entry) -> set[str]:
        """Return the paths that an entry changes."""
        if (tip, entry) not in self._paths:
            self._paths[tip, entry] = integration.paths_changed_since(
                self.repo, tip, entry.revision
            )
        return self._paths[tip, entry]


class Workbench(TrialMerges):
    """What one round of a landing works with: the target, the check, and the real commits."""

    def __init__(self, checker: Checker, destination: Destination, method: str) -> None:
        super().__init__(checker.scratch)
        self.checker = checker
        self.base = destination.tip  # the target before this landing
        self.target_name = text.word(destination.name)
        self._method = method
        self._commits: dict[tuple[str, Entry], str] = {}

    def commit(self, tip: str, entry: Entry) -> str:
        """Return the commit that lands an entry, which must merge, on `tip`."""
        if (tip, entry) not in self._commits:
            tree = self.merged(tip, entry).tree
            self._commits[tip, entry] = methods.commit(self.repo, self._method, tip, entry, tree)
        return self._commits[tip, entry]
