"""Merging checkouts in memory, uncommitted changes included. The repository gains no object."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import pygit2
from pygit2.enums import FileMode, Option

from gitmesh.git import worktree
from gitmesh.git.objects import Missing, Objects
from gitmesh.git.repo import Repo

File = tuple[str, int] | None  # blob and mode; None where there is no file
Files = dict[str, File]


class Side(NamedTuple):
    revision: str
    uncommitted: Files


class Merger:
    def __init__(self, repos: Sequence[Repo], scratch: str) -> None:
        self.objects = Objects(repos[0], scratch, repos[1:])
        self.scratch = scratch
        self._differences: dict[tuple[str, str], dict[str, tuple[File, File]]] = {}

    def side(self, repo: Repo, revision: str, changed: Iterable[str]) -> Side:
        """A checkout as it is on disk."""
        return Side(revision, on_disk(repo, changed, self.scratch))

    def base(self, one: str, other: str) -> str | None:
        try:
            found = self.objects.git.merge_base(one, other)
        except (KeyError, ValueError, pygit2.GitError):
            # libgit2 does not know where a shallow clone's history is cut.
            return self.objects.repo.ask("merge-base", one, other)
        return str(found) if found else None

    def changes(self, base: str, side: Side) -> dict[str, tuple[File, File]]:
        """Each file that `side` has changed since `base`: as it was, and as it is."""
        if (base, side.revision) not in self._differences:
            old, new = map(self.objects.tree, (base, side.revision))
            self._differences[base, side.revision] = dict(_difference(old, new))
        found = dict(self._differences[base, side.revision])
        for path, now in side.uncommitted.items():
            found[path] = (found[path][0] if path in found else self.file(base, path), now)
        return {path: (was, now) for path, (was, now) in found.items() if was != now}

    def file(self, commit: str, path: str) -> File:
        try:
            return _file(self.objects.tree(commit)[path])
        except KeyError:
            return None

    def conflicts(self, base: str, ours: Side, theirs: Side) -> dict[str, list[list[int]]]:
        """Each path that conflicts, with the ranges of our lines. Raises Missing for lost objects."""
        return self.merge(base, ours, theirs)[1]

    def merge(
        self, base: str, ours: Side, theirs: Side
    ) -> tuple[Files, dict[str, list[list[int]]]]:
        """The files that merging `theirs` would change for us, and the conflicts."""
        mine, other = self.changes(base, ours), self.changes(base, theirs)
        if not _meet(mine, other):
            return {path: now for path, (_, now) in other.items()}, {}
        # Trees of the changed files alone: libgit2 would otherwise index the whole repository.
        before = {path: was for path, (was, _) in (mine | other).items()}
        states = [before | {path: now for path, (_, now) in side.items()} for side in (mine, other)]
        trees = [self._tree(files) for files in (before, *states)]
        try:
            index = self.objects.git.merge_trees(trees[0], trees[1], trees[2])
            conflicts = dict(self._conflict(*entries) for entries in index.conflicts or ())
        except (KeyError, pygit2.GitError) as error:
            raise Missing(str(error)) from None
        merged: Files = dict.fromkeys(before)
        merged |= {str(entry.path): (str(entry.id), int(entry.mode)) for entry in index}
        return {
            path: file for path, file in merged.items() if file != states[0].get(path)
        }, conflicts

    def _tree(self, files: Files) -> pygit2.Tree:
        present = {path: file for path, file in files.items() if file}
        return self.objects.tree(self.objects.with_files(None, present))

    def _conflict(
        self,
        was: pygit2.IndexEntry | None,
        ours: pygit2.IndexEntry | None,
        theirs: pygit2.IndexEntry | None,
    ) -> tuple[str, list[list[int]]]:
        path = next(str(entry.path) for entry in (ours, theirs, was) if entry)
        if not (ours and theirs) or FileMode.COMMIT in (ours.mode, theirs.mode):
            return path, []
        return path, _ranges(self.objects.merged_text(was, ours, theirs))


@contextmanager
def merger(repos: Sequence[Repo]) -> Iterator[Merger]:
    with tempfile.TemporaryDirectory(prefix="gitmesh-") as scratch:
        pygit2.option(Option.ENABLE_FSYNC_GITDIR, False)
        try:
            yield Merger(repos, scratch)
        finally:
            pygit2.option(Option.ENABLE_FSYNC_GITDIR, True)


def on_disk(repo: Repo, names: Iterable[str], objects: str | None = None) -> Files:
    """Store these files as blobs, in the directory `objects` or else in the repository."""
    stored = worktree.blobs(repo, names, store=objects or f"{repo.common_dir}/objects")
    return {
        path: None if blob == worktree.ABSENT else (blob, worktree.mode(repo, path))
        for path, blob in stored.items()
    }


def _file(entry: pygit2.Object | None) -> File:
    if entry is None or entry.filemode == FileMode.TREE:
        return None
    return str(entry.id), int(entry.filemode or 0)


def _difference(
    old: pygit2.Tree | None, new: pygit2.Tree | None, prefix: str = ""
) -> Iterator[tuple[str, tuple[File, File]]]:
    """libgit2's own diff visits every file; this skips the directories that are equal."""
    before, after = ({e.raw_name or b"": e for e in tree or ()} for tree in (old, new))
    for name in before.keys() | after.keys():
        was, now = before.get(name), after.get(name)
        if was is not None and now is not None and (was.id, was.filemode) == (now.id, now.filemode):
            continue
        path = prefix + os.fsdecode(name)
        if _file(was) != _file(now):
            yield path, (_file(was), _file(now))
        trees = [entry if isinstance(entry, pygit2.Tree) else None for entry in (was, now)]
        if trees != [None, None]:
            yield from _difference(trees[0], trees[1], f"{path}/")


def _meet(ours: Iterable[str], theirs: Iterable[str]) -> bool:
    """Whether both changed one path, or one made a file where the other needs a directory."""

    def with_directories(names: Iterable[str]) -> set[str]:
        return {name[:end] for name in names for end, c in enumerate(f"{name}/") if c == "/"}

    return not (
        with_directories(ours).isdisjoint(theirs) and with_directories(theirs).isdisjoint(ours)
    )


def _ranges(merged: bytes) -> list[list[int]]:
    """The first and last line of each conflict, counted as if our side had been taken."""
    ranges, line, in_theirs = [], 0, False
    for content in merged.split(b"\n"):
        if content.startswith(b"<<<<<<< "):
            ranges.append([line + 1, line + 1])
        elif ranges and content.rstrip(b"\r") == b"=======":
            ranges[-1][1], in_theirs = max(line, ranges[-1][0]), True
        elif content.startswith(b">>>>>>> "):
            in_theirs = False
        elif not in_theirs:
            line += 1
    return ranges
