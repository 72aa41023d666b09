"""Merging checkouts, uncommitted changes included. The repository gains no object.

The trees say which pairs cannot conflict, and `git merge-tree` merges the others in a scratch
repository. A hook waits for this, so it does without pygit2 until there are many pairs.
libgit2 never merges: it often names other conflicts than git does.
"""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from gitmesh.git import (
    branches,
    hashing,
    hunks,
    merge_tree,
    refs,
    scratch,
    settings,
    trees,
    worktree,
)
from gitmesh.git.hunks import Disputed, Hunk
from gitmesh.git.index_file import IndexFile
from gitmesh.git.repo import Repo
from gitmesh.git.trees import File as File
from gitmesh.git.trees import Files as Files
from gitmesh.git.trees import Missing as Missing

if TYPE_CHECKING:
    from gitmesh.git.history import History

Conflicts = dict[str, list[list[int]]]  # each path, with the first and last of our lines in each

_LOOKED_UP = 100  # files in the index. For more, asking git is quicker
_NOBODY = "gitmesh <mesh@gitmesh.invalid> 1 +0000"
_FEW = 16  # questions about history, for which a git each is quicker than importing pygit2
_FEW_OF_MANY = 4  # where many pairs are coming. None of them is then spent on a single pair
_MOST_AT_ONCE = 2000  # pairs of commits on one command line


class Side(NamedTuple):
    """A commit and, in the checkout `repo`, the files on disk that may differ from it."""

    revision: str
    repo: Repo | None = None
    changed: frozenset[str] = frozenset()


class Touched(NamedTuple):
    paths: set[str]
    added: set[str]
    deleted: set[str]


class Clash(NamedTuple):
    """A file on which a merge stops. It has no hunks if it conflicts as a whole."""

    base_blob: str | None
    ours: list[Hunk]
    theirs: list[Hunk]

    @property
    def lines(self) -> list[list[int]]:
        return [[hunk.first, hunk.last] for hunk in self.ours]


class Merged(NamedTuple):
    ours: str  # the commit that had our side
    tree: str
    clashes: dict[str, Clash]


class Merger:
    """Compares and merges sides. Raises Missing where a shallow or partial clone lacks objects."""

    def __init__(self, repos: Sequence[Repo], folder: str, many: bool) -> None:
        self.repo = repos[0]
        self.scratch = scratch.create(folder, repos)
        self.store = f"{self.scratch.git_dir}/objects"
        self.objects = scratch.ScratchTrees(self.scratch)
        self._repos = repos
        self._many = many
        self._gits_left = _FEW_OF_MANY if many else _FEW
        self._bases: dict[tuple[str, str], str | None] = {}
        self._commits: dict[Side, str] = {}
        self._touched: dict[tuple[str, Side], Touched] = {}

    def base(self, ours: Side, theirs: Side) -> str | None:
        """Return the merge base, or None if the sides have no history in common."""
        if ours.revision == theirs.revision:
            return ours.revision
        pair = _revisions(ours, theirs)
        if pair not in self._bases:
            found = None
            if not self._many and self._may_start_git():
                found = refs.merge_base(self.scratch, *pair)
            # git's "none" may also mean that the history is cut.
            self._bases[pair] = found or self._history.base(*pair)
        return self._bases[pair]

    def expect(self, pairs: Iterable[tuple[Side, Side]]) -> None:
        """Find with one git the merge bases that `base` is about to be asked for."""
        asked = {_revisions(*pair) for pair in pairs} - self._bases.keys()
        unknown = [(one, other) for one, other in asked if one != other]
        if 1 < len(unknown) <= _MOST_AT_ONCE and self._may_start_git():
            self._bases.update(refs.merge_bases(self.scratch, unknown))

    def commits(self, tip: str, base: str) -> list[str]:
        """List the newest commits of `tip` that `base` lacks."""
        if not self._may_start_git():
            with suppress(Missing):
                return self._history.commits(tip, base)
        return branches.commits(self.scratch, tip, beyond=[base])

    def _may_start_git(self) -> bool:
        """Count one question about history, and say whether a git is the quicker way to answer."""
        self._gits_left -= 1
        return self._gits_left >= 0 and "_history" not in vars(self)

    @cached_property
    def _history(self) -> History:
        from gitmesh.git.history import History  # this imports pygit2

        return History(self._repos, self.scratch)

    def has_commit(self, revision: str) -> bool:
        return self.objects.find(revision, "^{commit}") == revision

    def commit(self, side: Side) -> str:
        """Return a commit that has the side as it is on disk."""
        if not (side.repo and side.changed):
            return side.revision
        if side not in self._commits:
            files = on_disk(side.repo, side.changed, self.store)
            tree = self.objects.with_files(side.revision, files)
            self._commits[side] = self._write_commit(tree, side.revision)
        return self._commits[side]

    def _write_commit(self, tree: str, *parents: str) -> str:
        lines = [f"tree {tree}", *(f"parent {parent}" for parent in parents)]
        raw = "\n".join([*lines, f"author {_NOBODY}", f"committer {_NOBODY}", "", ""])
        return self.objects.write("commit", raw.encode())

    def past_landing(self, side: Side, landed: str, landing: str) -> Side:
        """Return a side as if its commit `landed` had been merged, not squashed as `landing`."""
        as_merged = self._write_commit(self.objects.with_files(landing, {}), landing, landed)
        files, conflicts = self.merge(side, Side(as_merged))
        if conflicts:
            return side
        ours = self.commit(side)
        return Side(self._write_commit(self.objects.with_files(ours, files), ours, as_merged))

    def difference(self, old: str | None, new: str) -> Files:
        """Return each file that differs between two commits or trees, as `new` has it."""
        return dict(self.objects.difference(old, new))

    def file(self, commit: str, path: str) -> File:
        return self.objects.file(commit, path)

    def touched(self, base: str, side: Side) -> Touched:
        """Find what a side may have changed since `base`, without reading a file."""
        key = (base, side)
        if key not in self._touched:
            self._touched[key] = self._find_touched(base, side)
        return self._touched[key]

    def _find_touched(self, base: str, side: Side) -> Touched:
        committed = self.difference(base, side.revision)
        exists = {name: file is not None for name, file in committed.items()}
        if side.repo:
            for name in side.changed:
                exists[name] = bool(worktree.mode(side.repo, name))
        touched = Touched(paths=set(exists), added=set(), deleted=set())
        for name in exists:
            if not exists[name]:
                touched.deleted.add(name)
            elif not self.file(base, name):
                touched.added.add(name)
        return touched

    def conflicts(self, base: str, ours: Side, theirs: Side) -> Conflicts:
        """Return a merge's conflicts. Sides whose changes cannot meet are not merged at all."""
        if not self.can_meet(base, ours, theirs):
            return {}
        _, conflicts = self.merge(ours, theirs)
        return conflicts

    def can_meet(self, base: str, ours: Side, theirs: Side) -> bool:
        """Say whether two sides' changes could conflict, without merging them."""
        mine = self.touched(base, ours)
        other = self.touched(base, theirs)
        shared = mine.paths & other.paths
        if shared and self.repo.is_partial():
            self._require_files([base, ours.revision, theirs.revision], shared)
        return bool(shared) or _reshapes(mine, other) or _reshapes(other, mine)

    def _require_files(self, commits: list[str], names: set[str]) -> None:
        """Raise Missing now: git would give up at such a pair, and have to be started again."""
        for commit in commits:
            for name in names:
                blob, mode = self.file(commit, name) or (None, None)
                if blob and mode != trees.SUBMODULE and not self.objects.has(blob):
                    raise Missing(blob)

    def merge(self, ours: Side, theirs: Side) -> tuple[Files, Conflicts]:
        """Return the files that merging `theirs` would change for us, and the conflicts."""
        (merged,) = self.merge_all([(ours, theirs)])
        if merged is None:
            raise Missing(theirs.revision)
        conflicts = {path: clash.lines for path, clash in merged.clashes.items()}
        return self.difference(self.commit(ours), merged.tree), conflicts

    def merge_all(self, pairs: Sequence[tuple[Side, Side]]) -> list[Merged | None]:
        """Merge each pair of sides, with one git for all. None where objects are missing."""
        if not pairs:
            return []
        commits = [(self.commit(ours), self.commit(theirs)) for ours, theirs in pairs]
        # It runs in a checkout so that `.gitattributes` count. Nothing is written there.
        first, _ = pairs[0]
        root = (first.repo or self.repo).root or self.scratch.root
        results = merge_tree.merge_all(Repo(root, self.scratch.git_dir, self.scratch.env), commits)
        disputed = [
            {name: self._disputed(result, name, labels) for name in result.conflicted}
            if result
            else {}
            for result, labels in zip(results, commits, strict=True)
        ]
        sides = [side for by_name in disputed for both in by_name.values() for side in both]
        located = hunks.locate(self.scratch, self.objects, sides)
        return [
            self._merged(result, labels, by_name, located) if result else None
            for result, labels, by_name in zip(results, commits, disputed, strict=True)
        ]

    def _merged(
        self,
        result: merge_tree.Result,
        labels: tuple[str, str],
        disputed: dict[str, list[Disputed]],
        located: dict[Disputed, list[Hunk]],
    ) -> Merged:
        clashes = {}
        for name, versions in result.conflicted.items():
            # A file that a directory displaced is set down beside it, under its side's name.
            path = name.removesuffix(f"~{labels[0]}").removesuffix(f"~{labels[1]}")
            if disputed[name]:
                ours, theirs = disputed[name]
                clashes[path] = Clash(versions.base, located[ours], located[theirs])
            else:
                clashes[path] = Clash(versions.base, [], [])
        return Merged(labels[0], result.tree, clashes)

    def _disputed(
        self, result: merge_tree.Result, name: str, labels: tuple[str, str]
    ) -> list[Disputed]:
        """Return both sides of a file with conflict markers, or none if it conflicts as a whole."""
        _, ours, theirs = result.conflicted[name]
        blob, mode = self.file(result.tree, name) or (None, None)
        if not (blob and ours and theirs) or mode == trees.SUBMODULE:
            return []
        try:
            return hunks.of_both_sides(self.objects.read(blob), (ours, theirs), labels)
        except Missing:
            return []


@contextmanager
def merger(repos: Sequence[Repo], *, many: bool = False) -> Iterator[Merger]:
    """Yield a Merger that reads the objects of these checkouts. `many` pairs may be coming."""
    with tempfile.TemporaryDirectory(prefix="gitmesh-") as folder:
        made = Merger(repos, os.path.realpath(folder), many)
        with closing(made.objects):
            made.objects.start()
            yield made


def _revisions(one: Side, other: Side) -> tuple[str, str]:
    """Return two sides' commits, in an order that does not depend on which is ours."""
    return min(one.revision, other.revision), max(one.revision, other.revision)


def on_disk(repo: Repo, names: Iterable[str], objects: str | None = None) -> Files:
    """Store these files as blobs, in the directory `objects` or else in the repository."""
    stored = hashing.blobs(repo, names, store=objects or f"{repo.common_dir}/objects")
    present = {path: blob for path, blob in stored.items() if blob != worktree.ABSENT}
    modes = _modes(repo, list(present))
    files: Files = dict.fromkeys(stored)
    for path, blob in present.items():
        files[path] = (blob, modes[path])
    return files


def _modes(repo: Repo, names: list[str]) -> dict[str, int]:
    """Return the mode that git would give each file.

    Where executable bits mean nothing, as on a Windows drive, git goes by its index.
    """
    modes = {name: worktree.mode(repo, name) for name in names}
    if _agree_with_index(repo, modes) or settings.get_bool(repo, "core.fileMode") is not False:
        return modes
    executable = set()
    for entry in repo.git("ls-files", "-sz").split("\0"):
        info, _, name = entry.partition("\t")
        if info.startswith("100755"):
            executable.add(name)
    for name in names:
        if modes[name] == trees.LINK:
            continue
        if name in executable:
            modes[name] = trees.EXECUTABLE
        else:
            modes[name] = trees.FILE
    return modes


def _agree_with_index(repo: Repo, modes: dict[str, int]) -> bool:
    """Say, without starting git, whether going by the index would give these same modes."""
    if not modes:
        return True
    if len(modes) > _LOOKED_UP:
        return False
    index = IndexFile(repo)
    return index.is_readable and all(
        mode == (index.mode(name) or trees.FILE) for name, mode in modes.items()
    )


def _reshapes(one: Touched, other: Touched) -> bool:
    """Say whether `one` may have replaced with a file, or moved, a directory that `other` needs."""
    if not (one.added and other.paths):
        return False
    if one.added & directories(other.paths):
        return True
    return bool(directories(one.deleted) & directories(other.added))


def directories(paths: Iterable[str]) -> set[str]:
    """Return every directory above these paths, except the root."""
    found = set()
    for path in paths:
        while "/" in path:
            path, _, _ = path.rpartition("/")
            found.add(path)
    return found
