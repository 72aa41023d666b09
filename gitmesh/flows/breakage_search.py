"""Searching among checkouts for the smallest sets that fail the check together."""

from __future__ import annotations

from itertools import combinations

from gitmesh import text
from gitmesh.domain.identity import checkouts
from gitmesh.flows import checking, shell
from gitmesh.flows.checker import Checker
from gitmesh.git import integration
from gitmesh.git.repo import GitError, Repo
from gitmesh.structs import Struct

_SETS_TRIED = 30  # to find a smaller set than one from which no member can be left out


class CheckoutWork(Struct):
    """One checkout's unfinished work."""

    checkout: str
    repo: Repo
    agent: str | None  # who works there
    commit: str = ""  # that has its files as they are on disk
    left_out: str = ""  # why it is not checked with the others


class Search:
    """Merges sets of checkouts into the target, whose tip is `base`, and checks them."""

    def __init__(self, checker: Checker, base: str, name: str) -> None:
        self._checker = checker
        self._repo = checker.scratch
        self._base = base
        self._name = name
        self._merges: dict[tuple[str, str], str | None] = {}
        self.no_verdict: str | None = None  # why the check said nothing, if it ever did

    def mergeable(self, works: list[CheckoutWork]) -> list[CheckoutWork]:
        """Drop the work that changes nothing, and leave out what does not merge with the rest."""
        kept = []
        merging: list[CheckoutWork] = []
        for work in works:
            if not work.left_out:
                if self._merge([work]) is None:
                    work.left_out = f"it does not merge into {self._name}"
                elif self.tree_of([work]) == self.tree_of([]):
                    continue
                elif self._merge([*merging, work]) is None:
                    work.left_out = "it conflicts with another checkout"
                else:
                    merging.append(work)
            kept.append(work)
        return kept

    def _merge(self, works: list[CheckoutWork]) -> str | None:
        """Return the target with some work merged in, or None if that conflicts."""
        tip: str | None = self._base
        for work in works:
            if tip is None:
                break
            if (tip, work.commit) not in self._merges:
                self._merges[tip, work.commit] = self._merge_one(tip, work.commit)
            tip = self._merges[tip, work.commit]
        return tip

    def _merge_one(self, tip: str, commit: str) -> str | None:
        try:
            merged = integration.merged(self._repo, tip, commit)
        except GitError:  # it has another history, as a branch of documentation may
            return None
        if merged.conflicts:
            return None
        return integration.stand_in(self._repo, merged.tree, [tip, commit])

    def tree_of(self, works: list[CheckoutWork]) -> str:
        commit = self._merge(works)
        assert commit
        return integration.tree_of(self._repo, commit)

    def _run(self, works: list[CheckoutWork]) -> shell.Ran | None:
        commit = self._merge(works)
        if commit is None:
            return None
        names = text.some([checkouts.folder_name(work.repo) for work in works], 5)
        what = f"{self._name} with {names}" if works else f"{self._name} alone"
        ran = self._checker.check(commit, what)
        is_setup_of_target = not works and self._checker.stopped_in_setup(ran)
        if not ran.is_verdict or is_setup_of_target:
            self.no_verdict = checking.what_happened(ran)
        return ran

    def _failure(self, works: list[CheckoutWork]) -> shell.Ran | None:
        ran = self._run(works)
        return ran if ran and ran.outcome == "failed" else None

    def breaking_sets(
        self, works: list[CheckoutWork]
    ) -> list[tuple[list[CheckoutWork], shell.Ran]]:
        """Return each set that fails together, with its failure. No two sets share a member."""
        if not works or not self._failure(works):
            return []
        for work in works:
            ran = self._run([work])
            if ran and not ran.passed:
                work.left_out = f"by itself, {checking.what_happened(ran)}"
        if all(work.left_out for work in works):
            on_target = self._run([])
            if on_target and not on_target.passed:
                for work in works:
                    work.left_out = f"on {self._name} alone, {checking.what_happened(on_target)}"
        found = []
        rest = [work for work in works if not work.left_out]
        while len(rest) > 1 and self._failure(rest):
            members = self._smallest(rest)
            failure = self._failure(members)
            assert failure
            found.append((members, failure))
            rest = [work for work in rest if work not in members]
        return found

    def _smallest(self, works: list[CheckoutWork]) -> list[CheckoutWork]:
        """Shrink a failing set whose members each pass alone."""
        members = works
        for work in works:
            without = [other for other in members if other is not work]
            if len(without) > 1 and self._failure(without):
                members = without
        tried = 0
        for size in range(2, len(members)):
            for smaller in map(list, combinations(works, size)):
                tried += 1
                if tried > _SETS_TRIED:
                    return members
                if self._failure(smaller):
                    return smaller
        return members
