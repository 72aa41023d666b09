"""Reading commits into the index. Importing this imports pygit2 and pydantic."""

from __future__ import annotations

import hashlib
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from itertools import chain, islice

from gitmesh.git.objects import Commit, Missing, Objects
from gitmesh.git.repo import Repo
from gitmesh.records import clock, limits, signers
from gitmesh.records.envelope import Json, Record
from gitmesh.records.validation import Reader, Verdict
from gitmesh.store import layout, mailboxes
from gitmesh.store.marks import Marks
from gitmesh.store.session import Session

# Each step is done for a whole batch. A short loop stays in the processor's cache.
_BATCH = 256 << 10  # bytes
_ALONE = 4  # batches from which a second process is worth starting
_AHEAD = 12  # batches that it may be given before their turn
# Ids arrive in random order, and past this many batches their indexes outgrow SQLite's usual cache.
_LONG = 400
_LONG_CACHE = 115_000  # KiB
_IS_INDEXED = "SELECT 1 FROM commits WHERE oid = ?"
_Batch = list[tuple[int | None, bytes | None]]  # each line, with its commit's number


class Ingest:
    """`tick` is called for each line, and may raise to give up."""

    def __init__(
        self, repo: Repo, session: Session, marks: Marks, tick: Callable[[], None]
    ) -> None:
        self.objects = Objects(repo)
        self.session = session
        self.db = session.db
        self.marks = marks
        self.tick = tick
        self.reader = Reader(session.catalog.body_type)
        self.now = clock.now()
        self.first_seen = marks.starting("seen ")

    def walk(self, ref: str, tip: str, published: bool) -> list[str]:
        """Index `tip` and its ancestors, back to commits that are indexed, and name those."""
        met: list[str] = []
        with closing(_with_signers(self._unindexed(ref, tip, published, met))) as batches:
            for number, (batch, signed) in enumerate(batches):
                if number == _LONG:
                    self.db.execute(f"PRAGMA cache_size=-{_LONG_CACHE}")
                self._take(ref, batch, signed)
        return met

    def _unindexed(self, ref: str, tip: str, published: bool, met: list[str]) -> Iterator[_Batch]:
        stack, n = [tip], self.db.value("SELECT max(n) FROM commits") or 0
        while stack:
            batch: _Batch = []
            rows: dict[str, tuple[object, ...]] = {}
            size = 0
            while stack and size < _BATCH:
                oid = stack.pop()
                if oid in rows or self.db.execute(_IS_INDEXED, [oid]).fetchone():
                    met.append(oid)
                    continue
                try:
                    commit = self.objects.commit(oid)
                    lines = self._mail(commit) if ref == layout.MAIL else _message(commit)
                except Missing:
                    self.db.insert("missing", oid=oid, ref=ref, published=published)
                    continue
                n += 1
                parents = " ".join(commit.parents)
                rows[oid] = (n, oid, ref, parents, commit.date, len(lines), published)
                stack += commit.parents
                size += 64  # so that commits and lines with nothing in them fill a batch too
                for line in lines:
                    batch.append((n, line))
                    size += len(line or b"") + 64
                    if size > 2 * _BATCH:
                        yield batch
                        batch, size = [], 0
            self.db.executemany("INSERT INTO commits VALUES (?, ?, ?, ?, ?, ?, ?)", rows.values())
            yield batch

    def _mail(self, commit: Commit) -> list[bytes | None]:
        """The lines that no parent has. A merge has none of its own."""
        lines = self._beyond(next(iter(commit.parents), None), commit)
        for parent in commit.parents[1:]:
            lacking = set(self._beyond(parent, commit))
            lines = [line for line in lines if line in lacking]
        return lines

    def _beyond(self, parent: str | None, commit: Commit) -> list[bytes | None]:
        try:
            before = self.objects.commit(parent).tree if parent else None
            return list(mailboxes.added(self.objects, before, commit.tree))
        except Missing:
            # The history is cut here, and this commit's tree holds all that came before.
            return list(mailboxes.added(self.objects, None, commit.tree))

    def _take(self, ref: str, batch: _Batch, signed: dict[int, str]) -> None:
        verdicts = [self._judge(ref, line, signed.get(n)) for n, (_, line) in enumerate(batch)]
        counting = []
        for (commit, line), verdict in zip(batch, verdicts, strict=True):
            self.tick()
            if verdict.fault:
                self._set_aside(ref, commit, line or b"%d" % (commit or 0), verdict)
            if line and (fields := verdict.fields) and verdict.fault != "future":
                counting.append((Record.of(fields, self._seen(fields)), line, commit))
        self.session.insert(counting)

    def _judge(self, ref: str, line: bytes | None, signer: str | None) -> Verdict:
        if line is None:
            return Verdict(None, "limit", "too large to read")
        verdict = self.reader.read(line, signer)
        if fields := verdict.fields:
            if objection := self.session.catalog.objection(fields, ref):
                return Verdict(None, "impostor", objection)
            if max(fields["clock"], fields["at"]) > self.now + clock.YEAR:
                return Verdict(fields, "future", "dated more than a year ahead")
        return verdict

    def _seen(self, fields: Json) -> int:
        """A record dated ahead of us counts from when we first saw it, through any rebuild."""
        key = f"seen {fields['id']}"
        if key not in self.first_seen and fields["at"] > self.now + clock.MINUTE:
            self.first_seen[key] = self.now
            self.marks.set(key, self.now)
        return int(self.first_seen.get(key) or fields["at"])

    def _set_aside(self, ref: str, commit: int | None, line: bytes, verdict: Verdict) -> None:
        dated = verdict.fields if verdict.fault == "future" else None
        self.db.insert(
            "aside",
            digest=hashlib.sha256(line).digest(),
            fault=verdict.fault,
            detail=verdict.detail,
            ref=ref,
            commit_n=commit,
            line=line.decode() if verdict.fault in ("unknown", "future") else None,
            due=max(dated["clock"], dated["at"]) - clock.YEAR if dated else None,
        )

    def retry(self) -> None:
        """Take up what could not be read before, and what is no longer too far ahead."""
        for row in self.db.all("DELETE FROM missing RETURNING *"):
            self.walk(row["ref"], row["oid"], row["published"])
        for row in self.db.all("DELETE FROM aside WHERE due <= ? RETURNING *", [self.now]):
            self._take(row["ref"], [(row["commit_n"], row["line"].encode())], {})


def _with_signers(batches: Iterator[_Batch]) -> Generator[tuple[_Batch, dict[int, str]]]:
    """Signatures are checked some batches ahead of the one that is being indexed."""
    first = list(islice(batches, _ALONE))
    if len(first) < _ALONE:
        yield from ((batch, {}) for batch in first)
        return
    with closing(signers.Helper()) as helper:
        asked = ((b, helper.ask([line for _, line in b])) for b in chain(first, batches))
        waiting = deque(islice(asked, _AHEAD))
        while waiting:
            waiting.extend(islice(asked, 1))
            batch, signed = waiting.popleft()
            yield batch, signed.result()


def _message(commit: Commit) -> list[bytes | None]:
    return list(_split(commit.raw, commit.message_at)) if commit.raw else [None]


def _split(raw: bytes, start: int) -> Iterator[bytes | None]:
    """The lines after the subject. One that is too long is not even copied."""
    subject = raw[start : start + 1] != b"{"
    while start < len(raw):
        end = raw.find(b"\n", start)
        end = len(raw) if end < 0 else end
        if end > start and not subject:
            yield raw[start:end] if end - start <= limits.RECORD else None
        start, subject = end + 1, False
