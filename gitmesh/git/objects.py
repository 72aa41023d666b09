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

from gitmesh import finder
from gitmesh.git import trees
from gitmesh.git.libgit2 import ObjectType, Option, pygit2
from gitmesh.git.repo import Repo
from gitmesh.git.trees import Missing as Missing

_DEPTH = 24  # deeper than any fan-out of notes; a fetched tree could nest without end
_MIB = 1 << 20
_LARGEST = 96 * _MIB  # of a commit: reading one takes twice its size
_READ_BITS = 0o444
_HEADER = re.compile(
    rb"tree ([0-9a-fA-F]+)\n((?:parent [0-9a-fA-F]+\n)*)(?:.*\ncommitter .*> (\d{1,10}) )?"
)

pygit2.option(Option.ENABLE_FSYNC_GITDIR, True)
# Packs are read once, front to back: keep memory flat however long the log is.
pygit2.option(Option.SET_MWINDOW_SIZE, _MIB // 2)  # small, so that many parts stay mapped
pygit2.option(Option.SET_MWINDOW_MAPPED_LIMIT, 16 * _MIB)
pygit2.option(Option.SET_CACHE_MAX_SIZE, 4 * _MIB)
pygit2.option(Option.SET_CACHE_OBJECT_LIMIT, ObjectType.COMMIT, 0)
# git has hashed what it fetched, zlib's checksum finds damage, and each record is signed.
# The option is the whole process's, so a program that uses our library keeps its own choice.
if finder.is_installed():
    pygit2.option(Option.ENABLE_STRICT_HASH_VERIFICATION, False)


class Commit(NamedTuple):
    tree: str
    parents: list[str]
    date: int
    raw: bytes  # empty if the commit is too large to read
    message_at: int


class Objects:
    """A clone's objects. With `scratch`, new objects go there, and `others` are read too."""

    def __init__(self, repo: Repo, scratch: str | None = None, others: Sequence[Repo] = ()) -> None:
        self.repo = repo
        self._directory = scratch or f"{repo.common_dir}/objects"
        self.odb = pygit2.Odb(self._directory)
        if scratch:
            for common_dir in {each.common_dir for each in (repo, *others)}:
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
            return self._share(self.odb.write(ObjectType.BLOB, content))
        except pygit2.GitError as error:
            raise trees.unwritten(error) from None

    def commit(self, oid: str) -> Commit:
        """Read a commit. It is parsed here because libgit2 would copy and decode its message."""
        if self.size(oid) > _LARGEST:
            shown = self.repo.ask("rev-list", "-1", "--no-commit-header", "--format=%T %P", oid)
            tree, *parents = (shown or "-").split()
            return Commit(tree, parents, 0, b"", 0)
        raw = self.read(oid, ObjectType.COMMIT)
        header = _HEADER.match(raw)
        if header is None:
            raise Missing(oid)
        tree_id, parent_lines, date = header.groups()
        parents = parent_lines.decode().split()[1::2]  # each line is "parent" and an id
        message_at = raw.find(b"\n\n") + 2
        return Commit(tree_id.decode(), parents, int(date or 0), raw, message_at)

    def changed(
        self, old: str | None, new: str, prefix: str = ""
    ) -> Iterator[tuple[str, str | None, str]]:
        """Yield the path, old blob and new blob of each file that tree `new` adds or changes."""
        if prefix.count("/") > _DEPTH:
            return
        before: frozenset[bytes] = frozenset()
        if old:
            before = self._entries(old)
        after = self._entries(new)
        removed = trees.entries(new, b"".join(before - after))
        added = trees.entries(new, b"".join(after - before))
        replaced = {(name, mode == trees.TREE): oid.hex() for mode, name, oid in removed}
        for mode, name, oid in sorted(added):
            path = prefix + os.fsdecode(name)
            previous = replaced.get((name, mode == trees.TREE))
            if mode == trees.TREE:
                yield from self.changed(previous, oid.hex(), f"{path}/")
            else:
                yield path, previous, oid.hex()

    def with_files(self, tree: str | None, files: Mapping[str, trees.File]) -> str:
        """Write a tree like `tree`, with each path set to a blob and mode, or removed.

        pygit2's TreeBuilder takes only UTF-8 names.
        """
        try:
            return trees.with_files(self, tree, files)
        except pygit2.GitError as error:
            raise trees.unwritten(error) from None

    def listing(self, tree: str | None) -> dict[bytes, trees.Entry]:
        return trees.by_name(tree, self.tree(tree).read_raw()) if tree else {}

    def has(self, oid: str) -> bool:
        return oid in self.odb

    def write_tree(self, content: bytes) -> str:
        return self._share(self.odb.write(ObjectType.TREE, content))

    def _share(self, written: pygit2.Oid) -> str:
        """Give a new object its directory's permissions, and return its id.

        libgit2 ignores `core.sharedRepository`, and would lock the group's gits out.
        """
        oid = str(written)
        mode = os.stat(self._directory).st_mode
        folder = f"{self._directory}/{oid[:2]}"
        with suppress(OSError):  # the directory is another user's, or the object is in a pack
            os.chmod(folder, mode)
        with suppress(OSError):
            os.chmod(f"{folder}/{oid[2:]}", mode & _READ_BITS)
        return oid

    def tree(self, oid: str) -> pygit2.Tree:
        """Return the tree with this id, or of this commit."""
        try:
            return self.git[oid].peel(pygit2.Tree)
        except (KeyError, ValueError, pygit2.GitError):
            raise Missing(oid) from None

    def _read_entries(self, tree: str) -> frozenset[bytes]:
        return frozenset(trees.unparsed(tree, self.read(tree, ObjectType.TREE)))
