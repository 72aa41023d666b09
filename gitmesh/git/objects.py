"""The object database, through pygit2.

It is opened alone, without refs or config, because libgit2 cannot open a reftable repository.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import pygit2
from pygit2.enums import FileMode, ObjectType, Option

from gitmesh.errors import MeshError
from gitmesh.git.repo import Repo

_DEPTH = 24  # deeper than any fan-out of notes; a fetched tree could nest without end
_MIB = 1 << 20
_LARGEST = 96 * _MIB  # of a commit: reading one takes twice its size

pygit2.option(Option.ENABLE_FSYNC_GITDIR, True)
# Packs are read once, front to back: keep memory flat however long the log is.
pygit2.option(Option.SET_MWINDOW_SIZE, 8 * _MIB)
pygit2.option(Option.SET_MWINDOW_MAPPED_LIMIT, 48 * _MIB)
pygit2.option(Option.SET_CACHE_MAX_SIZE, 16 * _MIB)


class Missing(Exception):
    """An object is absent, as in a shallow or partial clone, or is damaged."""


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
        self.odb = pygit2.Odb(scratch or f"{repo.common_dir}/objects")
        for common_dir in {other.common_dir for other in (repo, *others)} if scratch else ():
            self.odb.add_disk_alternate(f"{common_dir}/objects")
        self.git = pygit2.Repository()
        self.git.set_odb(self.odb)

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
            return str(self.odb.write(ObjectType.BLOB, content))
        except pygit2.GitError as error:
            raise _unwritten(error) from None

    @staticmethod
    def name(content: bytes) -> str:
        """The id that a blob of `content` has."""
        return str(pygit2.hash(content))

    def commit(self, oid: str) -> Commit:
        """Parsed here because libgit2 would copy the message, and decode it."""
        if self.size(oid) > _LARGEST:
            shown = self.repo.ask("rev-list", "-1", "--no-commit-header", "--format=%T %P", oid)
            tree, *parents = (shown or "-").split()
            return Commit(tree, parents, 0, b"", 0)
        raw = self.read(oid, ObjectType.COMMIT)
        end = raw.find(b"\n\n")
        tree, parents, date = "", [], 0
        for line in raw[: max(end, 0)].decode("latin-1").split("\n"):
            field, _, value = line.partition(" ")
            if field == "tree":
                tree = value
            elif field == "parent":
                parents.append(value)
            elif field == "committer":
                stamp = value.rpartition("> ")[2].partition(" ")[0]
                date = int(stamp) if stamp.isdecimal() and len(stamp) <= 10 else 0
        return Commit(tree, parents, date, raw, end + 2)

    def blob_at(self, tree: str | None, path: str) -> str | None:
        try:
            found = self.tree(tree)[path] if tree else None
        except KeyError:
            return None
        return str(found.id) if isinstance(found, pygit2.Blob) else None

    def changed(
        self, old: str | None, new: str, prefix: str = ""
    ) -> Iterator[tuple[str, str | None, str]]:
        """Path, old blob and new blob of each file that `new` adds or changes."""
        if prefix.count("/") > _DEPTH:
            return
        before = self._entries(old) if old else {}
        for name, (oid, is_tree) in self._entries(new).items():
            was, was_tree = before.get(name, (None, is_tree))
            if was == oid:
                continue
            previous = str(was) if was and was_tree == is_tree else None
            if is_tree:
                yield from self.changed(previous, str(oid), f"{prefix}{name}/")
            else:
                yield prefix + name, previous, str(oid)

    def with_files(self, tree: str | None, files: Mapping[str, tuple[str, int] | None]) -> str:
        """A tree like `tree`, with each path set to a blob and mode, or removed."""
        try:
            return str(self._edit(self.tree(tree) if tree else None, files).write())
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
                builder.insert(name, child.write(), FileMode.TREE)
            elif isinstance(there, pygit2.Tree):
                builder.remove(name)
        return builder

    def tree(self, oid: str) -> pygit2.Tree:
        """The tree with this id, or of this commit."""
        try:
            return self.git[oid].peel(pygit2.Tree)
        except (KeyError, ValueError, pygit2.GitError):
            raise Missing(oid) from None

    def merged_text(self, *entries: pygit2.IndexEntry | None) -> bytes:
        """The file that merging three versions gives, with its conflict markers; empty if binary."""
        versions = []
        for entry in entries:
            content = self.read(str(entry.id)) if entry else b""
            if b"\0" in content[:8000]:
                return b""
            # pygit2 decodes the result as UTF-8, and only the line breaks matter here.
            blob = self.write(content.decode("latin-1").encode())
            versions.append(pygit2.IndexEntry("file", pygit2.Oid(hex=blob), FileMode.BLOB))
        merged = self.git.merge_file_from_index(versions[0], versions[1], versions[2])
        return merged.contents.encode() if merged and merged.contents else b""

    def _entries(self, tree: str) -> dict[str, tuple[pygit2.Oid, bool]]:
        return {
            entry.name or "": (entry.id, entry.filemode == FileMode.TREE)
            for entry in self.tree(tree)
        }


def _unwritten(error: Exception) -> MeshError:
    return MeshError(f"cannot write to the repository: {error}", "check the disk's free space")
