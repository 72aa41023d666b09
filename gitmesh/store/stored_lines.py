"""Read and write whole histories as lines, without the index. Importing this imports pygit2."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from gitmesh.git import commits, refs
from gitmesh.git.objects import Missing, Objects
from gitmesh.git.repo import Repo
from gitmesh.records import ids, limits
from gitmesh.store import layout, mailboxes
from gitmesh.store.ingest import message_lines

Tips = Mapping[str, str]  # the last commit of a history's log and mail, by `layout.LOG` and so on

_COMMIT_BYTES = 2 << 20  # git inflates a whole commit whenever it looks at a ref to it
_ID = re.compile(rb'"id":"([a-z]-[0-9a-z]{12})"')
_ENTITY = re.compile(rb'"entity":"([^"]*)"')
_CLOCK = re.compile(rb'"clock":(\d{1,16})')


class Line(NamedTuple):
    """A stored line, which need not be a valid record."""

    text: bytes
    ref: str
    mailbox: str = ""

    @property
    def id(self) -> str:
        """The id of its record or, for a line that has none, one that its bytes give."""
        if found := _ID.search(self.text):
            return found[1].decode()
        return ids.derive(ids.RECORD, self.text.hex())

    @property
    def entity(self) -> bytes:
        """The id of what its record is about, or nothing for a line that names none."""
        found = _ENTITY.search(self.text)
        return found[1] if found else b""

    @property
    def is_json_object(self) -> bool:
        try:
            return self.text.isascii() and isinstance(json.loads(self.text), dict)
        except (ValueError, RecursionError):
            return False

    @property
    def clock(self) -> int:
        found = _CLOCK.search(self.text)
        return int(found[1]) if found else 0


def digest(text: bytes) -> bytes:
    """Return what stands for a line in a set: a million lines would not fit in memory."""
    return hashlib.blake2b(text, digest_size=16).digest()


def read(repo: Repo, tips: Tips, beyond: Sequence[Tips] = ()) -> Iterator[Line]:
    """Yield a history's lines. Those that it shares by ancestry with `beyond` may be left out."""
    objects = Objects(repo)
    for ref, tip in tips.items():
        known = [other[ref] for other in beyond if ref in other]
        if ref != layout.MAIL:
            yield from _log_lines(objects, ref, refs.history(repo, tip, beyond=known))
        elif not any(refs.is_ancestor(repo, tip, other) for other in known):
            for mailbox, text in mailboxes.everything(objects, objects.commit(tip).tree):
                yield Line(text, ref, mailbox)


def _log_lines(objects: Objects, ref: str, oids: Iterable[str]) -> Iterator[Line]:
    for oid in oids:
        for text in filter(None, message_lines(objects.commit(oid))):
            yield Line(text, ref)


def read_first(repo: Repo, log: str) -> list[Line]:
    """Return the lines of a log's first commit."""
    with suppress(Missing):
        return list(_log_lines(Objects(repo), layout.LOG, refs.root_commits(repo, log)))
    return []


def write(repo: Repo, lines: Iterable[Line], onto: Tips, subject: str) -> dict[str, str]:
    """Write commits that add lines to a history, and return its new tips. No ref moves."""
    writer = _Writer(repo, onto, subject)
    for line in lines:
        writer.add(line)
    return writer.finish()


class _Writer:
    def __init__(self, repo: Repo, onto: Tips, subject: str) -> None:
        self._repo = repo
        self._tips = dict(onto)
        self._subject = f"mesh: {subject}\n".encode()
        self._waiting: dict[str, list[Line]] = {}  # by ref
        self._size = 0

    def add(self, line: Line) -> None:
        # A log's first commit must have every `generation.begun`, so it may be larger.
        is_first_commit = layout.LOG not in self._tips
        most = limits.COMMIT if is_first_commit else _COMMIT_BYTES
        if self._size + len(line.text) > most:
            self.finish()
        self._waiting.setdefault(line.ref, []).append(line)
        self._size += len(line.text)

    def finish(self) -> dict[str, str]:
        for ref, lines in self._waiting.items():
            self._commit(ref, lines)
        self._waiting = {}
        self._size = 0
        return self._tips

    def _commit(self, ref: str, lines: list[Line]) -> None:
        repo = self._repo
        heads = [self._tips[ref]] if ref in self._tips else []
        message = self._subject
        if ref == layout.MAIL:
            tree = mailboxes.tree(repo, heads, [(line.mailbox, line.text) for line in lines])
        else:
            tree = commits.empty_tree(repo)
            message += b"\n" + b"\n".join(line.text for line in lines) + b"\n"
        parents = [commits.Parent(head, refs.committed_at(repo, head)) for head in heads]
        self._tips[ref], _ = commits.write(repo, tree, parents, "gitmesh", message)
