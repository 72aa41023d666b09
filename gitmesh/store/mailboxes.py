"""The notes tree. A mailbox is a series of pages, and each page is a git note.

`git notes append` loses concurrent writes, so the tree is built here.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from gitmesh.errors import MeshError
from gitmesh.git.objects import Missing, Objects
from gitmesh.git.repo import Repo

_PAGE_LINES = 64
_PAGE_BYTES = 256 << 10
_LARGEST = 32 << 20  # no honest page comes near this, even merged from many clones
_FILE = 0o100644
_NOTE = re.compile(r"([0-9a-f]{2}/)*[0-9a-f]{2,64}")


def tree(repo: Repo, heads: Sequence[str], lines: Sequence[tuple[str, bytes]]) -> str:
    """The union of the commits' trees, with each line added to its mailbox."""
    objects = Objects(repo)
    try:
        root, *others = [objects.commit(head).tree for head in heads] or [""]
        for other in others:
            root = _union(objects, root, other)
        for mailbox, line in lines:
            root = _append(objects, root, mailbox, line)
    except Missing as missing:
        raise MeshError(f"the mail lacks object {missing}", "run `mesh sync`") from None
    return root


def added(objects: Objects, old: str | None, new: str) -> Iterator[bytes | None]:
    """The lines of tree `new` that `old` lacks; None for a page too large to read."""
    for path, before, after in objects.changed(old, new):
        if _NOTE.fullmatch(path):
            lines = _lines(objects, after)
            known = set(_lines(objects, before) or ())
            yield from [None] if lines is None else (line for line in lines if line not in known)


def _lines(objects: Objects, blob: str | None) -> list[bytes] | None:
    if blob and objects.size(blob) > _LARGEST:
        return None
    return [line for line in objects.read(blob).split(b"\n") if line.strip()] if blob else []


def _page(objects: Objects, lines: list[bytes]) -> tuple[str, int]:
    return objects.write(b"\n".join(lines) + b"\n"), _FILE


def _union(objects: Objects, ours: str, theirs: str) -> str:
    merged = {}
    for path, mine, other in objects.changed(ours, theirs):
        if mine is None and _NOTE.fullmatch(path.removeprefix("labels/")):
            merged[path] = (other, _FILE)
        elif _NOTE.fullmatch(path):
            lines = [*(_lines(objects, mine) or ()), *(_lines(objects, other) or ())]
            merged[path] = _page(objects, list(dict.fromkeys(lines)))
    return objects.with_files(ours, merged)


def _label(mailbox: str, page: int) -> bytes:
    return f"mailbox {mailbox} {page}\n".encode()


def _path(mailbox: str, page: int) -> str:
    name = Objects.name(_label(mailbox, page))
    return f"{name[:2]}/{name[2:]}"


def _append(objects: Objects, root: str, mailbox: str, line: bytes) -> str:
    page = _last_page(objects, root, mailbox)
    while True:
        path = _path(mailbox, page)
        lines = _lines(objects, objects.blob_at(root, path))
        if lines is not None and len(lines) < _PAGE_LINES and sum(map(len, lines)) < _PAGE_BYTES:
            break
        page += 1
    changes = {path: _page(objects, [*lines, line])}
    if not lines:
        # A note whose object is unreachable would go at the next `git notes prune`.
        changes[f"labels/{path}"] = (objects.write(_label(mailbox, page)), _FILE)
    return objects.with_files(root, changes)


def _last_page(objects: Objects, root: str, mailbox: str) -> int:
    """Pages are numbered from 0 without gaps, so the last is found by halving."""
    page = 0
    for step in (1 << bit for bit in range(20, -1, -1)):
        if objects.blob_at(root, _path(mailbox, page + step)):
            page += step
    return page
