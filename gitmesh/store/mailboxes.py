"""The notes tree. A mailbox is a series of pages, and each page is a git note.

`git notes append` loses concurrent writes, so the tree is built here.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING

from gitmesh.errors import MeshError
from gitmesh.git import trees
from gitmesh.git.repo import Repo

if TYPE_CHECKING:
    from gitmesh.git.objects import Objects

_PAGE_LINES = 64
_PAGE_BYTES = 256 << 10
_LARGEST = 32 << 20  # no honest page comes near this, even merged from many clones
_NOTE = r"([0-9a-f]{2}/)*[0-9a-f]{2,64}"


def tree(repo: Repo, heads: Sequence[str], lines: Sequence[tuple[str, bytes]]) -> str:
    """The union of the commits' trees, with each line added to its mailbox."""
    try:
        root = _union(repo, heads) if len(heads) > 1 else heads[0] if heads else None
        with trees.opened(repo) as opened:
            pages = _Pages(opened, root)
            for mailbox, line in lines:
                pages.append(mailbox, line)
            return pages.write()
    except trees.Missing as missing:
        raise MeshError(f"the mail lacks object {missing}", "run `mesh sync`") from None


def added(objects: Objects, old: str | None, new: str) -> Iterator[bytes | None]:
    """The lines of tree `new` that `old` lacks; None for a page too large to read."""
    for path, before, after in objects.changed(old, new):
        if re.fullmatch(_NOTE, path):
            page = _page(objects, after)
            yield from [None] if page is None else _beyond(_page(objects, before) or b"", page)


def _beyond(old: bytes, page: bytes) -> list[bytes]:
    if old.endswith(b"\n") and page.startswith(old):
        return _split(page[len(old) :])  # an append, as nearly all are
    known = set(_split(old))
    return [line for line in _split(page) if line not in known]


def _page(objects: Objects, blob: str | None) -> bytes | None:
    if blob is None:
        return b""
    return None if objects.size(blob) > _LARGEST else objects.read(blob)


def _split(page: bytes) -> list[bytes]:
    return list(filter(bytes.strip, page.split(b"\n")))


def _join(lines: list[bytes]) -> bytes:
    return b"\n".join(lines) + b"\n"


def _union(repo: Repo, heads: Sequence[str]) -> str:
    from gitmesh.git.objects import Objects

    objects, file = Objects(repo), int(trees.FILE, 8)
    root, *others = (objects.commit(head).tree for head in heads)
    for other in others:
        merged = {}
        for path, ours, theirs in objects.changed(root, other):
            if ours is None and re.fullmatch(_NOTE, path.removeprefix("labels/")):
                merged[path] = (theirs, file)
            elif re.fullmatch(_NOTE, path):
                lines = _split(b"\n".join(_page(objects, blob) or b"" for blob in (ours, theirs)))
                merged[path] = (objects.write(_join(list(dict.fromkeys(lines)))), file)
        root = objects.with_files(root, merged)
    return root


class _Pages:
    """The pages under `root`, and the lines that are being added to them."""

    def __init__(self, opened: trees.Trees, root: str | None) -> None:
        self._trees = opened
        self._root = root
        self._listing = cache(opened.listing)
        self._files: dict[str, bytes] = {}

    def append(self, mailbox: str, line: bytes) -> None:
        page = self._last(mailbox)
        while (lines := self._with_room(_path(mailbox, page))) is None:
            page += 1
        path = _path(mailbox, page)
        self._files[path] = _join([*lines, line])
        if not lines:
            # A note whose object is unreachable would go at the next `git notes prune`.
            self._files[f"labels/{path}"] = _label(mailbox, page)

    def write(self) -> str:
        return self._trees.with_files(self._root, self._files)

    def _last(self, mailbox: str) -> int:
        """Pages are numbered from 0 without gaps, so the last is found by doubling and halving."""
        page, step = 0, 1
        while step:
            found = self._blob(_path(mailbox, page + step))
            page, step = (page + step, step * 2) if found else (page, step // 2)
        return page

    def _blob(self, path: str) -> str | None:
        folder, name = path.encode().split(b"/")
        outer = self._listing(self._root).get(folder)
        inner = outer and outer[0] == trees.TREE and self._listing(outer[2].hex()).get(name)
        return inner[2].hex() if inner and inner[0] != trees.TREE else None

    def _with_room(self, path: str) -> list[bytes] | None:
        """The page's lines, or None if it is full."""
        page = self._files.get(path)
        if page is None:
            blob = self._blob(path)
            page = self._trees.blob(blob, _PAGE_BYTES) if blob else b""
        if page is None or len(page) > _PAGE_BYTES:
            return None
        return lines if len(lines := _split(page)) < _PAGE_LINES else None


def _label(mailbox: str, page: int) -> bytes:
    return f"mailbox {mailbox} {page}\n".encode()


def _path(mailbox: str, page: int) -> str:
    """A note is filed under the id of the blob that it annotates."""
    label = _label(mailbox, page)
    name = hashlib.sha1(b"blob %d\0%s" % (len(label), label), usedforsecurity=False).hexdigest()
    return f"{name[:2]}/{name[2:]}"
