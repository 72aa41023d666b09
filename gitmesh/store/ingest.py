"""Read commits into the index. Importing this imports pygit2 and pydantic."""

from __future__ import annotations

import hashlib
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from itertools import chain, islice

from gitmesh.git.objects import Commit, Missing, Objects
from gitmesh.git.repo import Repo
from gitmesh.records import clock, limits
from gitmesh.records.envelope import Json, Record
from gitmesh.records.signers import Signers
from gitmesh.records.validation import Fault, Reader, Validated
from gitmesh.store import index, layout, mailboxes, mark_keys, skew
from gitmesh.store.marks import Marks
from gitmesh.store.session import Session

# Each step is done for a whole batch. A short loop stays in the processor's cache.
_BATCH_BYTES = 256 << 10
_OVERHEAD_BYTES = 64  # of a commit or a line, so that those with nothing in them fill a batch too
_BATCHES_FOR_HELPER = 4  # from this many, a second process is worth starting
_BATCHES_AHEAD = 12  # that it may be given before their turn
# Ids arrive in random order, and past this many batches their indexes outgrow SQLite's usual cache.
_BATCHES_FOR_LARGE_CACHE = 400
_LARGE_CACHE_KIB = 115_000

_Line = bytes | None  # None stands for a line or a page that is too large to read
_Batch = list[tuple[int | None, _Line]]  # each line, with its commit's number

# Lines with these faults may count one day, so their text is kept.
_MAY_COUNT_LATER: tuple[Fault, ...] = ("unknown", "future")


class Ingest:
    """Indexes the records in commits. `tick` is called for each line, and may raise to give up."""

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
        self.first_seen = marks.under(mark_keys.first_seen(""))
        self.readings = skew.Readings(session.db, marks, self.now)

    def walk(self, ref: str, tip: str, published: bool) -> list[str]:
        """Index `tip` and its ancestors. Returns the already indexed commits where that stopped."""
        reached: list[str] = []
        batches = self._read_unindexed(ref, tip, published, reached)
        with closing(_with_signers(batches)) as verified:
            for number, (batch, signed_by) in enumerate(verified):
                if number == _BATCHES_FOR_LARGE_CACHE:
                    self.db.execute(f"PRAGMA cache_size=-{_LARGE_CACHE_KIB}")
                self._index_batch(ref, batch, signed_by)
        return reached

    def _read_unindexed(
        self, ref: str, tip: str, published: bool, reached: list[str]
    ) -> Iterator[_Batch]:
        """Yield the new commits' lines in batches, and add the known commits to `reached`."""
        stack = [tip]
        number = self.db.value("SELECT max(n) FROM commits") or 0
        while stack:
            batch: _Batch = []
            rows: dict[str, tuple[object, ...]] = {}
            size = 0
            while stack and size < _BATCH_BYTES:
                oid = stack.pop()
                if oid in rows or self.db.execute(index.HAS_COMMIT, [oid]).fetchone():
                    reached.append(oid)
                    continue
                try:
                    commit = self.objects.commit(oid)
                    if ref == layout.MAIL:
                        lines = self._mail_lines(commit)
                    else:
                        lines = message_lines(commit)
                except Missing:
                    self.db.execute("REPLACE INTO missing VALUES (?, ?, ?)", (oid, ref, published))
                    continue
                number += 1
                parents = " ".join(commit.parents)
                rows[oid] = (number, oid, ref, parents, commit.date, len(lines), int(published))
                stack += commit.parents
                size += _OVERHEAD_BYTES
                for line in lines:
                    batch.append((number, line))
                    size += len(line or b"") + _OVERHEAD_BYTES
                    if size > 2 * _BATCH_BYTES:
                        yield batch
                        batch = []
                        size = 0
            self.db.executemany("INSERT INTO commits VALUES (?, ?, ?, ?, ?, ?, ?)", rows.values())
            yield batch

    def _mail_lines(self, commit: Commit) -> list[_Line]:
        """Return the lines that no parent has. A merge has none of its own."""
        if not commit.parents:
            return self._all_mail(commit)
        lines = self._mail_since(commit.parents[0], commit)
        for parent in commit.parents[1:]:
            lacking = set(self._mail_since(parent, commit))
            lines = [line for line in lines if line in lacking]
        return lines

    def _mail_since(self, parent: str, commit: Commit) -> list[_Line]:
        try:
            before = self.objects.commit(parent).tree
            return list(mailboxes.added(self.objects, before, commit.tree))
        except Missing:
            # The history is cut here, and this commit's tree has all that came before.
            return self._all_mail(commit)

    def _all_mail(self, commit: Commit) -> list[_Line]:
        return list(mailboxes.added(self.objects, None, commit.tree))

    def _index_batch(self, ref: str, batch: _Batch, signed_by: Signers) -> None:
        judged = []
        for place, (_, line) in enumerate(batch):
            judged.append(self._judge(ref, line, signed_by.get(place)))
        counting = []
        for (commit, line), validated in zip(batch, judged, strict=True):
            self.tick()
            if validated.fault:
                self._set_aside(ref, commit, line, validated)
            fields = validated.fields
            if line and fields and validated.fault != "future":
                record = Record.of(fields, self._time_seen(fields))
                counting.append((record, line, commit))
                self.readings.note(fields)
        self.session.insert(counting)

    def _judge(self, ref: str, line: _Line, signer: str | None) -> Validated:
        if line is None:
            return Validated(None, "limit", "too large to read")
        validated = self.reader.read(line, signer)
        if fields := validated.fields:
            if objection := self.session.catalog.objection(fields, ref):
                return Validated(None, "impostor", objection)
            is_far_ahead = max(fields["clock"], fields["at"]) > self.now + clock.YEAR
            if is_far_ahead and fields["kind"] not in self.session.catalog.timeless:
                return Validated(fields, "future", "dated more than a year ahead")
        return validated

    def _time_seen(self, fields: Json) -> int:
        """Return a record's date or, if that was ahead of us, when this clone first saw it.

        A mark keeps that time through any rebuild.
        """
        record_id: str = fields["id"]
        dated: int = fields["at"]
        first_seen = self.first_seen.get(record_id)
        if first_seen is not None and first_seen <= self.now + clock.MINUTE:
            return first_seen
        if first_seen is None and dated <= self.now + clock.MINUTE:
            return dated
        self.first_seen[record_id] = self.now
        self.marks.set(mark_keys.first_seen(record_id), self.now)
        return self.now

    def _set_aside(self, ref: str, commit: int | None, line: _Line, validated: Validated) -> None:
        if not line:
            line = b"%d" % (commit or 0)  # what could not be read is known by its commit
        kept_text = None
        if validated.fault in _MAY_COUNT_LATER:
            kept_text = line.decode()
        due = None
        if validated.fault == "future" and validated.fields:
            due = max(validated.fields["clock"], validated.fields["at"]) - clock.YEAR
        digest = hashlib.sha256(line).digest()
        row = (digest, validated.fault, validated.detail, ref, commit, kept_text, due)
        self.db.execute("REPLACE INTO aside VALUES (?, ?, ?, ?, ?, ?, ?)", row)

    def retry(self) -> None:
        """Take up what could not be read before, and what is no longer too far ahead."""
        for oid, ref, published in self.db.all("DELETE FROM missing RETURNING oid, ref, published"):
            self.walk(ref, oid, published)
        due = "DELETE FROM aside WHERE due <= ? RETURNING ref, commit_n, line"
        for ref, commit, line in self.db.all(due, [self.now]):
            self._index_batch(ref, [(commit, line.encode())], {})


def _with_signers(batches: Iterator[_Batch]) -> Generator[tuple[_Batch, Signers]]:
    """Yield each batch with its signers, which a helper verifies some batches ahead."""
    first = list(islice(batches, _BATCHES_FOR_HELPER))
    if len(first) < _BATCHES_FOR_HELPER:
        for batch in first:
            yield batch, {}
        return
    from gitmesh.records.signers_helper import Helper  # few walks are this long

    with closing(Helper()) as helper:
        waiting: deque[_Batch] = deque()
        for batch in chain(first, batches):
            helper.ask([line for _, line in batch])
            waiting.append(batch)
            if len(waiting) > _BATCHES_AHEAD:
                yield waiting.popleft(), helper.next_answer()
        while waiting:
            yield waiting.popleft(), helper.next_answer()


def message_lines(commit: Commit) -> list[_Line]:
    """Return the lines after a commit's subject. A line that is too long is not even copied."""
    raw = commit.raw
    if not raw:
        return [None]
    lines: list[_Line] = []
    start = commit.message_at
    is_subject = not raw.startswith(b"{", start)
    if len(raw) <= limits.RECORD:  # as nearly all are, and then no line can be too long
        parts = raw[start:].split(b"\n")
        return list(filter(None, parts[1:] if is_subject else parts))
    while start < len(raw):
        end = raw.find(b"\n", start)
        if end < 0:
            end = len(raw)
        if end > start and not is_subject:
            if end - start > limits.RECORD:
                lines.append(None)
            else:
                lines.append(raw[start:end])
        start = end + 1
        is_subject = False
    return lines
