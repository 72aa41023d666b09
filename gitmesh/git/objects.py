"""The object database, through pygit2.

It is opened alone, without refs or config, because libgit2 cannot open a reftable repository.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

import pygit2
from pygit2.enums import FileMode, ObjectType, Option

from gitmesh.errors import MeshError
from gitmesh.git import trees
from gitmesh.git.repo import Repo
from gitmesh.git.trees import Missing as Missing

_DEPTH = 24  # deeper than any fan-out of notes; a fetched tree could nest without end
_MIB = 1 << 20
_LARGEST = 96 * _MIB  # of a commit: reading one takes twice its size
_HEADER = re.compile(
    rb"tree ([0-9a-fA-F]+)\n((?:parent [0-9a-fA-F]+\n)*)(?:.*\ncommitter .*> (\d{1,10}) )?"
)

pygit2.option(Option.ENABLE_FSYNC_GITDIR, True)
# Packs are read once, front to back: keep memory flat however long the log is.
pygit2.option(Option.SET_MWINDOW_SIZE, 4 * _MIB)
pygit2.option(Option.SET_MWINDOW_MAPPED_LIMIT, 16 * _MIB)
pygit2.option(Option.SET_CACHE_MAX_SIZE, 4 * _MIB)
pygit2.option(Option.SET_CACHE_OBJECT_LIMIT, ObjectType.COMMIT, 0)


class Commit(NamedTuple):
    tree: str
    parents: list[str]
    date: int
    raw: bytes  # empty if the commit is too large to read
    message_at: int


class Objects:
    """With `scratch`, new objects go to that directory, and `others` are read too."""

    def __init__(self, repo: Repo, scratch: str | None = None, others: Sequence[Repo] = ()) -> None:
        self.repo = repo
        self._directory = scratch or f"{repo.common_dir}/objects"
        self.odb = pygit2.Odb(self._directory)
        for common_dir in {other.common_dir for other in (repo, *others)} if scratch else ():
            self.odb.add_disk_alternate(f"{common_dir}/objects")
        self.git = pygit2.Repository()
        self.git.set_odb(self.odb)
        # In a walk, the trees of one commit's parent are the next commit's own.
        self._entries = lru_cache(8)(self._read_entries)

    def read(self, oid: str, kind: ObjectType = ObjectType.BLOB) -> bytes:
        try:
            found, content = self.odb.read(oid)
        except (KeyError, ValueError, OSError, pygit2.GitError):
            raise Missing(oid) from None
        if found != kind:
            raise Missing(oid)
        return content

    def size(self, oid: str) -> int:
        try:
            return self.odb.read_header(oid)[1]
        except (KeyError, ValueError, OSError, pygit2.GitError):
            raise Missing(oid) from None

    def write(self, content: bytes) -> str:
        try:
            return self._shared(self.odb.write(ObjectType.BLOB, content))
        except pygit2.GitError as error:
            raise _unwritten(error) from None

    def commit(self, oid: str) -> Commit:
        """Parsed here because libgit2 would copy the message, and decode it."""
        if self.size(oid) > _LARGEST:
            shown = self.repo.ask("rev-list", "-1", "--no-commit-header", "--format=%T %P", oid)
            tree, *parents = (shown or "-").split()
            return Commit(tree, parents, 0, b"", 0)
        raw = self.read(oid, ObjectType.COMMIT)
        if (header := _HEADER.match(raw)) is None:
            raise Missing(oid)
        tree, parents = header[1].decode(), header[2].decode().split()[1::2]
        return Commit(tree, parents, int(header[3] or 0), raw, raw.find(b"\n\n") + 2)

    def changed(
        self, old: str | None, new: str, prefix: str = ""
    ) -> Iterator[tuple[str, str | None, str]]:
        """Path, old blob and new blob of each file that tree `new` adds or changes."""
        if prefix.count("/") > _DEPTH:
            return
        before, after = self._entries(old) if old else frozenset(), self._entries(new)
        gone, come = (trees.entries(new, b"".join(one)) for one in (before - after, after - before))
        replaced = {(name, mode == trees.TREE): oid.hex() for mode, name, oid in gone}
        for mode, name, oid in sorted(come):
            path, previous = prefix + os.fsdecode(name), replaced.get((name, mode == trees.TREE))
            if mode == trees.TREE:
                yield from self.changed(previous, oid.hex(), f"{path}/")
            else:
                yield path, previous, oid.hex()

    def with_files(self, tree: str | None, files: Mapping[str, tuple[str, int] | None]) -> str:
        """A tree like `tree`, with each path set to a blob and mode, or removed."""
        try:
            return self._shared(self._edit(self.tree(tree) if tree else None, files).write())
        except pygit2.GitError as error:
            raise _unwritten(error) from None

    def _edit(
        self, tree: pygit2.Tree | None, files: Mapping[str, tuple[str, int] | None]
    ) -> pygit2.TreeBuilder:
        builder = self.git.TreeBuilder(tree) if tree is not None else self.git.TreeBuilder()
        below: dict[str, dict[str, tuple[str, int] | None]] = {}
        for path, entry in files.items():
            name, slash, rest = path.partition("/")
            if slash:
                below.setdefault(name, {})[rest] = entry
            elif entry:
                builder.insert(name, entry[0], entry[1])
            elif builder.get(name) is not None:
                builder.remove(name)
        for name, inner in below.items():
            there = builder.get(name)
            child = self._edit(there if isinstance(there, pygit2.Tree) else None, inner)
            if len(child):
                builder.insert(name, self._shared(child.write()), FileMode.TREE)
            elif isinstance(there, pygit2.Tree):
                builder.remove(name)
        return builder

    def _shared(self, written: pygit2.Oid) -> str:
        """libgit2 ignores `core.sharedRepository`, and would lock the group's gits out."""
        oid, mode = str(written), os.stat(self._directory).st_mode
        with suppress(OSError):  # the directory is another user's, or the object is in a pack
            os.chmod(f"{self._directory}/{oid[:2]}", mode)
        with suppress(OSError):
            os.chmod(f"{self._directory}/{oid[:2]}/{oid[2:]}", mode & 0o444)
        return oid

    def tree(self, oid: str) -> pygit2.Tree:
        """The tree with this id, or of this commit."""
        try:
            return self.git[oid].peel(pygit2.Tree)
        except (KeyError, ValueError, pygit2.GitError):
            raise Missing(oid) from None

    def _read_entries(self, tree: str) -> frozenset[bytes]:
        return frozenset(trees.unparsed(tree, self.read(tree, ObjectType.TREE)))


def _unwritten(error: Exception) -> MeshError:
    return MeshError(f"cannot write to the repository: {error}", "check the disk's free space")
