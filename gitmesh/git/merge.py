"""Merging checkouts, uncommitted changes included. The repository gains no object.

pygit2 builds the trees, and sees which pairs cannot conflict. `git merge-tree` merges the others,
because libgit2 knows nothing of renamed directories, nor here of `.gitattributes`. It runs in a
scratch repository without the user's config, whose merge drivers could change working files.
"""

from __future__ import annotations

import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

import pygit2
from pygit2.enums import FileMode, ObjectType, Option

from gitmesh.git import worktree
from gitmesh.git.objects import Missing, Objects
from gitmesh.git.repo import Repo

File = tuple[str, int] | None  # blob and mode; None where there is no file
Files = dict[str, File]
Conflicts = dict[str, list[list[int]]]  # each path, with the first and last of our lines in each

_NOBODY = "gitmesh <mesh@gitmesh.invalid> 1 +0000"
_NO_CONFIG = {
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_COUNT": "0",
    "GIT_CONFIG_PARAMETERS": "",
}


class Side(NamedTuple):
    """A commit and, in the checkout `repo`, the files on disk that may differ from it."""

    revision: str
    repo: Repo | None = None
    changed: frozenset[str] = frozenset()


class Touched(NamedTuple):
    paths: set[str]
    added: set[str]
    deleted: set[str]


class Merger:
    """Its methods raise Missing where a shallow or partial clone lacks what they need."""

    def __init__(self, repos: Sequence[Repo], scratch: str) -> None:
        self.repo = repos[0]
        self.scratch = scratch
        self.store = f"{scratch}/objects"
        _lay_out(scratch, repos)
        self.objects = Objects(self.repo, self.store, repos[1:])
        self._commits: dict[Side, str] = {}
        self._touched: dict[tuple[str, Side], Touched] = {}

    def base(self, ours: Side, theirs: Side) -> str | None:
        try:
            found = self.objects.git.merge_base(ours.revision, theirs.revision)
        except (KeyError, ValueError, pygit2.GitError):
            # libgit2 does not know where a shallow clone's history is cut.
            if asked := self.repo.ask("merge-base", ours.revision, theirs.revision):
                return asked
            raise Missing(theirs.revision) from None
        return str(found) if found else None

    def commit(self, side: Side) -> str:
        """A commit that holds the side as it is on disk."""
        if not (side.repo and side.changed):
            return side.revision
        if side not in self._commits:
            files = on_disk(side.repo, side.changed, self.store)
            tree = self.objects.with_files(side.revision, files)
            raw = f"tree {tree}\nparent {side.revision}\nauthor {_NOBODY}\ncommitter {_NOBODY}\n\n"
            self._commits[side] = str(self.objects.odb.write(ObjectType.COMMIT, raw.encode()))
        return self._commits[side]

    def difference(self, old: str | None, new: str) -> Files:
        """Each file that differs between two commits or trees, as `new` has it."""
        return dict(_difference(self.objects.tree(old) if old else None, self.objects.tree(new)))

    def file(self, commit: str, path: str) -> File:
        try:
            return _file(self.objects.tree(commit)[path])
        except KeyError:
            return None

    def touched(self, base: str, side: Side) -> Touched:
        """What a side may have changed since `base`, found without reading a file."""
        if (base, side) not in self._touched:
            exists = {name: bool(f) for name, f in self.difference(base, side.revision).items()}
            if side.repo:
                exists |= {name: bool(worktree.mode(side.repo, name)) for name in side.changed}
            added = {name for name in exists if exists[name] and not self.file(base, name)}
            deleted = {name for name in exists if not exists[name]}
            self._touched[base, side] = Touched(set(exists), added, deleted)
        return self._touched[base, side]

    def conflicts(self, base: str, ours: Side, theirs: Side) -> Conflicts:
        mine, other = self.touched(base, ours), self.touched(base, theirs)
        meet = mine.paths & other.paths or _reshapes(mine, other) or _reshapes(other, mine)
        return self.merge(ours, theirs)[1] if meet else {}

    def merge(self, ours: Side, theirs: Side) -> tuple[Files, Conflicts]:
        """The files that merging `theirs` would change for us, and the conflicts."""
        pair = self.commit(ours), self.commit(theirs)
        # It runs in the checkout so that `.gitattributes` count. Nothing is written there.
        root = (ours.repo or self.repo).root or self.scratch
        scratch = Repo(root, self.scratch, {**self.repo.env, **_NO_CONFIG, "GIT_DIR": self.scratch})
        done = scratch.run("merge-tree", "--write-tree", "-z", "--name-only", *pair)
        if done.returncode not in (0, 1) or not done.stdout:
            raise Missing(done.stderr.decode(errors="replace"))
        tree, *rest = os.fsdecode(done.stdout).split("\0")
        conflicts = {}
        for name in _conflicted(rest) if done.returncode else ():
            # A file that a directory displaced is set down beside it, under its side's name.
            path = re.sub(f"~({'|'.join(pair)})$", "", name)
            conflicts[path] = self._lines(self.file(pair[0], path), self.file(tree, name), *pair)
        return self.difference(pair[0], tree), conflicts

    def _lines(self, ours: File, merged: File, *labels: str) -> list[list[int]]:
        if not (ours and merged) or FileMode.COMMIT in (ours[1], merged[1]):
            return []
        taken, ranges = _taking_ours(self.objects.read(merged[0]), *labels)
        if not ranges:
            return []
        # Their other changes have moved our lines: count them as our file does.
        hunks = pygit2.Patch.create_from(taken, self.objects.read(ours[0]), context_lines=0).hunks

        def shift(line: int) -> int:
            return sum(hunk.new_lines - hunk.old_lines for hunk in hunks if hunk.old_start < line)

        return [[max(line + shift(first), 1) for line in (first, last)] for first, last in ranges]


@contextmanager
def merger(repos: Sequence[Repo]) -> Iterator[Merger]:
    with tempfile.TemporaryDirectory(prefix="gitmesh-") as scratch:
        pygit2.option(Option.ENABLE_FSYNC_GITDIR, False)
        try:
            yield Merger(repos, os.path.realpath(scratch))
        finally:
            pygit2.option(Option.ENABLE_FSYNC_GITDIR, True)


def _lay_out(scratch: str, repos: Sequence[Repo]) -> None:
    """Make a repository that borrows the objects of these."""
    os.makedirs(f"{scratch}/objects/info")
    os.mkdir(f"{scratch}/refs")
    os.mkdir(f"{scratch}/info")
    borrowed = "".join({f"{repo.common_dir}/objects\n" for repo in repos})
    for name, content in (("HEAD", "ref: refs/heads/-\n"), ("objects/info/alternates", borrowed)):
        with open(f"{scratch}/{name}", "wb") as file:
            file.write(os.fsencode(content))
    for name in ("shallow", "info/attributes"):
        with suppress(FileNotFoundError):
            shutil.copyfile(f"{repos[0].common_dir}/{name}", f"{scratch}/{name}")


def on_disk(repo: Repo, names: Iterable[str], objects: str | None = None) -> Files:
    """Store these files as blobs, in the directory `objects` or else in the repository."""
    stored = worktree.blobs(repo, names, store=objects or f"{repo.common_dir}/objects")
    present = {path: blob for path, blob in stored.items() if blob != worktree.ABSENT}
    modes = _modes(repo, list(present))
    return dict.fromkeys(stored) | {path: (blob, modes[path]) for path, blob in present.items()}


def _modes(repo: Repo, names: list[str]) -> dict[str, int]:
    """Where executable bits mean nothing, as on a Windows drive, git goes by the index."""
    modes = {name: worktree.mode(repo, name) for name in names}
    if not names or repo.ask("config", "--bool", "core.fileMode") != "false":
        return modes
    entries = (entry.partition("\t") for entry in repo.git("ls-files", "-sz").split("\0"))
    executable = {name for info, _, name in entries if info.startswith("100755")}
    for name in names:
        if modes[name] != FileMode.LINK:
            modes[name] = FileMode.BLOB_EXECUTABLE if name in executable else FileMode.BLOB
    return modes


def _file(entry: pygit2.Object | None) -> File:
    if entry is None or entry.filemode == FileMode.TREE:
        return None
    return str(entry.id), int(entry.filemode or 0)


def _difference(
    old: pygit2.Tree | None, new: pygit2.Tree | None, prefix: str = ""
) -> Iterator[tuple[str, File]]:
    """libgit2's own diff visits every file; this skips the directories that are equal."""
    if old is not None and new is not None and old.id == new.id:
        return
    before, after = ({e.raw_name or b"": e for e in tree or ()} for tree in (old, new))
    for name in before.keys() | after.keys():
        was, now = before.get(name), after.get(name)
        if was is not None and now is not None and (was.id, was.filemode) == (now.id, now.filemode):
            continue
        path = prefix + os.fsdecode(name)
        if _file(was) != _file(now):
            yield path, _file(now)
        trees = [entry if isinstance(entry, pygit2.Tree) else None for entry in (was, now)]
        if trees[0] is not None or trees[1] is not None:
            yield from _difference(trees[0], trees[1], f"{path}/")


def _reshapes(one: Touched, other: Touched) -> bool:
    """Whether `one` may have put a file in the place of, or moved, a directory `other` needs."""
    if not (one.added and other.paths):
        return False
    return bool(
        one.added & _directories(other.paths)
        or _directories(one.deleted) & _directories(other.added)
    )


def _directories(names: Iterable[str]) -> set[str]:
    return {name[:end] for name in names for end, c in enumerate(name) if c == "/"}


def _conflicted(fields: list[str]) -> list[str]:
    """The unmerged paths or, for a conflict that leaves none, those that its message names."""
    end = fields.index("")
    found, messages = fields[:end], fields[end + 1 : -1]
    while not end and messages:
        count = int(messages[0])
        found += messages[1:2] if messages[count + 1].startswith("CONFLICT") else []
        messages = messages[count + 3 :]
    return found


def _taking_ours(merged: bytes, ours: str, theirs: str) -> tuple[bytes, list[list[int]]]:
    """A file with our side of each conflict taken, and the first and last line of each."""
    marked = rf"(?ms)^<+ {ours}[^\n]*\n(.*?)^={{7,}}\r?\n.*?^>+ {theirs}[^\n]*\n"
    parts = re.split(marked.encode(), merged)
    taken, ranges = [parts[0]], []
    line = parts[0].count(b"\n")
    for mine, after in zip(parts[1::2], parts[2::2], strict=True):
        ranges.append([line + 1, line + max(mine.count(b"\n"), 1)])
        line += (mine + after).count(b"\n")
        taken += [mine, after]
    return b"".join(taken), ranges
