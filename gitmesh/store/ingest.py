"""Reading commits into the index. Importing this imports pygit2 and pydantic."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Iterator

from gitmesh.git.objects import Commit, Missing, Objects
from gitmesh.git.repo import Repo
from gitmesh.records import clock, limits
from gitmesh.records.envelope import Json, Record
from gitmesh.records.validation import Reader, Verdict
from gitmesh.store import layout, mailboxes
from gitmesh.store.marks import Marks
from gitmesh.store.session import Session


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
        """Index `tip` and its ancestors, back to commits that are indexed already, and name those."""
        stack, met = [tip], []
        while stack:
            oid = stack.pop()
            if self.db.execute("SELECT 1 FROM commits WHERE oid = ?", [oid]).fetchone():
                met.append(oid)
                continue
            try:
                commit = self.objects.commit(oid)
                lines = self._mail(commit) if ref == layout.MAIL else _message(commit)
            except Missing:
                self.db.insert("missing", oid=oid, ref=ref, published=published)
                continue
            row = (oid, ref, " ".join(commit.parents), commit.date, len(lines), published)
            n = self.db.execute(
                "INSERT INTO commits VALUES (NULL, ?, ?, ?, ?, ?, ?)", row
            ).lastrowid
            self.lines(ref, n, lines)
            stack += commit.parents
        return met

    def _mail(self, commit: Commit) -> list[bytes | None]:
        try:
            before = self.objects.commit(commit.parents[0]).tree if commit.parents else None
            return list(mailboxes.added(self.objects, before, commit.tree))
        except Missing:
            # The history is cut here, and this commit's tree holds all that came before.
            return list(mailboxes.added(self.objects, None, commit.tree))

    def lines(self, ref: str, commit: int | None, lines: Iterable[bytes | None]) -> None:
        for line in lines:
            self.tick()
            verdict = self._judge(ref, line)
            if verdict.fault:
                self._set_aside(ref, commit, line or b"%d" % (commit or 0), verdict)
            if line and (fields := verdict.fields) and verdict.fault != "future":
                self.session.insert(Record.of(fields, self._seen(fields)), line, commit)

    def _judge(self, ref: str, line: bytes | None) -> Verdict:
        if line is None:
            return Verdict(None, "limit", "too large to read")
        verdict = self.reader.read(line)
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
            self.lines(row["ref"], row["commit_n"], [row["line"].encode()])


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
