"""One use of the index: the records in it, their folds, and what waits to be appended."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal

from gitmesh.records import clock
from gitmesh.records.signing import SIG_LENGTH
from gitmesh.store import index, layout
from gitmesh.store.catalog import Catalog, Concept
from gitmesh.store.trust import Trust

if TYPE_CHECKING:
    from gitmesh.records.envelope import AnyRecord

_INSERT = "INSERT OR IGNORE INTO records VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
# In a line, enough of the signature to tell two apart, and to order them as the whole would.
_SIG_START = -SIG_LENGTH - len('"}')
_SIG_PREFIX = slice(_SIG_START, _SIG_START + 16)


class Pending:
    """A record that is in the index, and waits to be committed."""

    __slots__ = ("kind", "line", "mailbox", "seq")

    def __init__(self, seq: int, kind: str, line: bytes, mailbox: str | None) -> None:
        self.seq = seq
        self.kind = kind
        self.line = line
        self.mailbox = mailbox


class State:
    """What the index knows of itself. It is stored as one JSON object."""

    def __init__(self, stored: str | None) -> None:
        self.epoch = ""
        self.generation = layout.FIRST_GENERATION
        # The settings that the index was brought up to date under.
        self.remote: str | None = None
        self.trust: list[object] | None = None
        # The value of each watched ref that the index has caught up with.
        self.tips: dict[str, str] = {}
        # The last sound commit of each live ref.
        self.heads: dict[str, str] = {}
        # For each ref, the commits that the remote has and that have no published child.
        self.published: dict[str, list[str]] = {}
        # For each damaged live ref, the commits that were indexed and are not in it yet.
        self.unmerged: dict[str, list[str]] = {}
        # Each copy of the remote's log that was not merged, with its commit if it has one.
        self.refused: dict[str, str | None] = {}
        # Those of the refused copies that hold another workspace's log.
        self.foreign: list[str] = []
        # When the first record that was dated too far ahead can be taken up.
        self.due: int | None = None
        # The repository's housekeeping stamp when the live refs' objects were last examined.
        self.housekeeping: str | None = None
        # The last commit that was written to each live ref since then.
        self.loose_heads: dict[str, str] = {}
        # The id of the empty tree, once it has been written.
        self.empty_tree: str | None = None
        if stored:
            vars(self).update(json.loads(stored))

    def is_due(self) -> bool:
        """Say whether a record that was set aside for its date can now be taken up."""
        return self.due is not None and self.due <= clock.now()


class _Author:
    """An author's row number, and the time of its latest record since the last fold."""

    __slots__ = ("number", "seen")

    def __init__(self, number: int) -> None:
        self.number = number
        self.seen = 0


class Session:
    """A connection to the index, within one transaction."""

    def __init__(
        self, db: index.Db, catalog: Catalog, trust: Trust, lock: int | None = None
    ) -> None:
        self.db = db
        self.catalog = catalog
        self.trust = trust
        self.state = State(db.value("SELECT value FROM state"))
        self.lock = lock  # the write lock, where this session may move refs
        self.behind = False  # whether the refs have records that the index lacks
        self.pending: dict[str, list[Pending]] = {}  # by ref
        self._authors: dict[tuple[str, str, str], _Author] = {}
        self._folded_up_to = self.last_seq()

    @property
    def epoch(self) -> str:
        """A random name that changes whenever the index is built again."""
        return self.state.epoch

    @property
    def tips(self) -> dict[str, str]:
        """The value of each watched ref that the index has caught up with."""
        return self.state.tips

    @property
    def remote_is_foreign(self) -> bool:
        """Whether the mesh that was last fetched belongs to another workspace."""
        return bool(self.state.foreign)

    def last_seq(self) -> int:
        """Return the number of the record that arrived last, or 0."""
        return int(self.db.value("SELECT max(seq) FROM records") or 0)

    def first_clock(self) -> int:
        return int(self.db.value("SELECT min(clock) FROM records") or 0)

    def next_clock(self, now: int) -> int:
        """Return a clock that orders a new record after all those that count."""
        sql = "SELECT max(clock) FROM records WHERE clock <= ?"
        latest: int = self.db.value(sql, [clock.horizon()]) or 0
        return max(now, latest + 1)

    def is_ahead_of_time(self) -> bool:
        """Say whether this computer's time was set back after a record was indexed."""
        latest: int = self.db.value("SELECT max(seen) FROM authors") or 0
        return latest > clock.now() + clock.TOLERANCE

    def has(self, record_id: str) -> bool:
        """Say whether a record with this id is indexed, and counts."""
        sql = (
            "SELECT 1 FROM records JOIN authors ON n = author WHERE id = ? AND standing = 'counts'"
        )
        return bool(self.db.one(sql, [record_id]))

    def unpublished(self) -> int:
        """Count the records that the remote is not known to have."""
        sql = "SELECT total(lines) FROM commits WHERE NOT published AND ref IN (?, ?)"
        return int(self.db.value(sql, layout.SHARED))

    def is_published(self, record_id: str) -> bool:
        sql = "SELECT min(published) FROM records LEFT JOIN commits ON n = commit_n WHERE id = ?"
        return bool(self.db.value(sql, [record_id]))

    def append(self, record: AnyRecord, line: bytes, ref: str, mailbox: str | None = None) -> None:
        """Add a record that this computer has signed. It reaches git when the write ends."""
        inserted = self.db.execute(_INSERT, self._row(record, line, None))
        if inserted.rowcount and inserted.lastrowid:
            entry = Pending(inserted.lastrowid, record.kind, line, mailbox)
            self.pending.setdefault(ref, []).append(entry)

    def insert(self, found: Iterable[tuple[AnyRecord, bytes, int | None]]) -> None:
        """Index records, each with its line and commit, for the next `fold`."""
        rows = [self._row(record, line, commit) for record, line, commit in found]
        self.db.executemany(_INSERT, rows)

    def _row(self, record: AnyRecord, line: bytes, commit: int | None) -> tuple[object, ...]:
        stored: index.StoredLine
        if self.state.generation == layout.FIRST_GENERATION:
            stored = (None, None, line.decode())
        else:
            stored = index.without_head(record, line.decode())
        return (
            record.id,
            line[_SIG_PREFIX].decode(),
            record.entity,
            record.kind,
            record.clock,
            record.seen,
            self._author_number(record),
            commit,
            *stored,
        )

    def _author_number(self, record: AnyRecord) -> int:
        who = (record.by, record.execution or "", record.computer)
        author = self._authors.get(who)
        if author is None:
            self.db.execute("INSERT OR IGNORE INTO authors VALUES (NULL, ?, ?, ?, NULL, 0)", who)
            sql = "SELECT n FROM authors WHERE by = ? AND execution = ? AND computer = ?"
            author = _Author(self.db.value(sql, who))
            self._authors[who] = author
        if record.seen > author.seen:
            author.seen = record.seen
        return author.number

    def fold(self) -> None:
        """Fold again each entity that has a new record, or whose authors' standing has changed."""
        self._save_times_seen()
        touched = "SELECT DISTINCT entity FROM records NOT INDEXED WHERE seq > ?"
        if changed := self._review_authors():
            numbers = ", ".join(map(str, changed))
            touched += f" OR author IN ({numbers})"
        concepts: dict[str, Concept] = {}  # by the first letter of an entity's id
        # In order, so that each concept's rows are written one after another.
        for (entity,) in self.db.execute(f"{touched} ORDER BY entity", [self._folded_up_to]):
            concept = concepts.get(entity[0])
            if concept is None:
                concept = self.catalog.concept(entity)
                concepts[entity[0]] = concept
            concept.fold(self.db, entity, self.history(entity, concept))
        for concept in concepts.values():
            if concept.settle:
                concept.settle(self.db)
        self._folded_up_to = self.last_seq()

    def _save_times_seen(self) -> None:
        times = [(author.seen, author.number) for author in self._authors.values()]
        self._authors = {}
        self.db.executemany("UPDATE authors SET seen = max(seen, ?) WHERE n = ?", times)

    def _review_authors(self) -> list[int]:
        """Judge new and doubted authors, or all if the trust has changed. Returns who changed."""
        sql = "SELECT n, computer, by, standing FROM authors"
        if self.state.trust == self.trust.stamp:
            sql += " WHERE standing IS NOT 'counts'"
        self.state.trust = self.trust.stamp
        changed = []
        for number, computer, by, before in self.db.all(sql):
            standing = self._standing(computer, by)
            if standing != before:
                self.db.execute("UPDATE authors SET standing = ? WHERE n = ?", (standing, number))
                if before is not None:  # a new author's records are folded anyway
                    changed.append(number)
        return changed

    def _standing(self, computer: str, by: str) -> Literal["counts", "untrusted", "impostor"]:
        if not self.catalog.speaks_for(self.db, computer, by):
            return "impostor"
        if not self.trust.admits(computer):
            return "untrusted"
        return "counts"

    def history(self, entity: str, concept: Concept) -> list[AnyRecord]:
        """Return an entity's records that count, in order. Of those that share an id, the first."""
        from gitmesh.records.envelope import Record  # most hooks fold nothing

        standing = "= 'counts'"
        if concept.public:
            standing = "!= 'impostor'"
        order = "clock, id, sig"
        if concept.latest:
            order = "clock DESC, id DESC, sig DESC LIMIT 1"
        found: dict[str, AnyRecord] = {}
        for record_id, line, seen in self.db.execute(
            f"SELECT id, {index.WHOLE_LINE}, records.seen"
            " FROM records CROSS JOIN authors ON n = author"
            f" WHERE entity = ? AND standing {standing} ORDER BY {order}",
            [entity],
        ):
            if record_id not in found:
                found[record_id] = Record.as_counted(json.loads(line), seen)
        return list(found.values())

    def save(self) -> None:
        """Store the state, and commit the index's transaction."""
        self.db.execute("UPDATE state SET value = ?", [json.dumps(vars(self.state))])
        self.db.execute("COMMIT")
