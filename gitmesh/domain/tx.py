"""What every operation is given: the index, the caller, and the one way to write a record."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any

from gitmesh import text
from gitmesh.domain import catalog
from gitmesh.domain.actors import Actor, Person
from gitmesh.errors import Ambiguous, Invalid, NotFound
from gitmesh.records import clock, envelope, ids, limits
from gitmesh.records.envelope import Json, Record
from gitmesh.store.index import Row
from gitmesh.store.session import Session
from gitmesh.store.store import Store
from gitmesh.store.trust import computer_id

if TYPE_CHECKING:
    from gitmesh.domain.evidence import Content

# The fields that hold someone's words, wherever they stand in a body. These carry taint.
_LINES = {"title", "subject", "labels", "unlabels", "author", "external_id"}
_TEXTS = {"description", "text", "why", "body", "comment", "remaining", "blocked", "result"}
_TEXTS |= {"verify", "command", "output", "url"}
# These describe a program or a place. They are masked and limited too, and carry no taint.
_FACTS = {"name", "provider", "model", "branch", "cause"}
_NAMES = {
    ids.COMPUTER: "SELECT name FROM computers WHERE id = ?",
    ids.CHECKOUT: "SELECT name FROM checkouts WHERE id = ?",
}
# Two computers can each make a claude-1 before they sync. `name@computer` then tells them apart.
_ACTOR_NAME = """SELECT actors.name || iif(
        EXISTS (SELECT 1 FROM actors twin WHERE twin.name = actors.name AND twin.id != actors.id),
        coalesce('@' || computers.name, ''), '')
    FROM actors LEFT JOIN computers ON computers.id = computer WHERE actors.id = ?"""


class Tx:
    def __init__(self, store: Store, session: Session, cwd: str, warnings: list[str]) -> None:
        self.store = store
        self.session = session
        self.db = session.db
        self.repo = store.repo
        self.config = store.config
        self.marks = store.marks
        self.cwd = cwd
        self.warnings = warnings
        self.now = clock.now()
        self.person = Person(store.repo)
        self.actor: Actor = self.person
        self._names: dict[str, str] = {}
        self._batched = False

    @cached_property
    def computer(self) -> str:
        return computer_id(self.store.public_key)

    @cached_property
    def content(self) -> Content:
        """What the caller's checkout holds."""
        from gitmesh.domain.evidence import Content

        return Content(self.repo)

    @property
    def or_sync(self) -> str:
        """The end of a hint about something that is not here."""
        return "; if another computer made it, `mesh sync` first" if self.store.remote else ""

    def warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)

    def new_id(self, letter: str, key: str | None, *scope: str) -> str:
        """With a `key`, a retry by the same caller gets the same id."""
        return ids.new(letter) if key is None else ids.derive(letter, self.actor.id, key, *scope)

    def record(
        self,
        kind: str,
        entity: str,
        body: Mapping[str, object],
        *,
        id: str | None = None,
        source: str | None = None,
        mailbox: str | None = None,
        actor: Actor | None = None,
    ) -> str:
        """Write a record, unless one with this `id` exists. All text goes in through here."""
        assert self.session.lock is not None
        if id and self.session.has(id):
            return id
        actor = actor or self.actor
        record = Record(
            id=id or ids.new(ids.RECORD),
            kind=kind,
            entity=entity,
            clock=self.session.next_clock(self.now),
            at=self.now,
            computer=self.store.key.public,
            by=actor.id,
            execution=actor.execution,
            source=source or ("decided" if actor.is_person else "reported"),
            tainted=actor.tainted and _has_words(body),
            body=self.accept(dict(body)),
            seen=self.now,
        )
        line = envelope.seal(record, self.store.key)
        if len(line) > limits.RECORD:
            raise Invalid("that would make a record over the limit of 1 MiB", "give less at once")
        self.session.append(record, line, catalog.ref_of(kind), mailbox)
        if not self._batched:
            self.session.fold()
        return record.id

    @contextmanager
    def batch(self) -> Iterator[None]:
        """Fold once, at the end. Until then, queries do not see the new records."""
        outer, self._batched = self._batched, True
        yield
        self._batched = outer
        if not outer:
            self.session.fold()

    def accept(self, value: Any, field: str = "") -> Any:
        """A body as it may be stored: its texts masked, and within the limits."""
        if isinstance(value, dict) and field != "files":
            return {name: self.accept(inner, name) for name, inner in value.items()}
        if isinstance(value, list):
            return [self.accept(inner, field) for inner in value]
        if not (isinstance(value, str) and (field in _TEXTS or field in _LINES or field in _FACTS)):
            return value
        home = self.repo.env.get("HOME", "")
        accepted, masked = text.accept(value, field, line=field not in _TEXTS, home=home)
        if masked and accepted != value:
            self.warn(f"masked {text.count(masked, 'credential')} in the {field}")
        return accepted

    def name(self, entity: str | None) -> str | None:
        """What an agent, person, computer or checkout is called; for anything else, its id."""
        if entity and entity not in self._names:
            found = self.db.value(_NAMES.get(entity[0], _ACTOR_NAME), [entity])
            self._names[entity] = text.one_line(found or "") or entity
        return entity and self._names[entity]

    def remember(self, entity: str, name: str) -> None:
        """The name of something that may have no record yet."""
        self._names[entity] = name

    def named(self, **references: str | None) -> Json:
        """Each reference, and beside it its name."""
        names = {f"{field}_name": self.name(entity) for field, entity in references.items()}
        return {**references, **names}

    def find(self, letter: str, table: str, typed: str, where: str = "1") -> Row:
        """The row whose id starts with `typed`, in any letter case, with or without its letter."""
        noun, start = catalog.NOUN_OF[letter], text.one_line(typed, 80).lower()
        full = start if start.startswith(f"{letter}-") else f"{letter}-{start}"
        sql = f"SELECT * FROM {table} WHERE id >= ?1 AND id < ?1 || '~' AND {where} LIMIT 6"
        rows = self.db.all(sql, [full]) if start else []
        if len(rows) > 1:
            candidates = ", ".join(row["id"] for row in rows[:5]) + ", ..." * (len(rows) > 5)
            raise Ambiguous(f"{start} could be {candidates}", "give more of the id")
        if not rows:
            listing = {"message": "mail inbox --all", "draft": "outbox list"}.get(
                noun, f"{noun} list"
            )
            hint = f"`mesh {listing}` shows the ids{self.or_sync}"
            raise NotFound(f"there is no {noun} {start!r}", hint)
        return rows[0]

    def listing(
        self,
        rows: str,
        parameters: dict[str, object],
        order: str,
        limit: int,
        describe: Callable[[Tx, Row], Json],
    ) -> Json:
        """`rows` is the SQL after FROM. A `limit` of 0 gives them all."""
        if limit < 0:
            raise Invalid("the limit is negative", "give a count, or 0 for all")
        page = self.db.all(
            f"SELECT * FROM {rows} ORDER BY {order} LIMIT :limit",
            {**parameters, "limit": min(limit, 1 << 31) or -1},
        )
        cut = 0 < limit == len(page)
        total = self.db.value(f"SELECT count(*) FROM {rows}", parameters) if cut else len(page)
        return {"items": [describe(self, row) for row in page], "total": total}


Step = Callable[[Tx], None]  # a write that was planned during a read, without the lock


def listed(items: list[Json], limit: int = 0) -> Json:
    return {"items": items[:limit] if limit > 0 else items, "total": len(items)}


def origin(tx: Tx, row: Row | Json) -> Json:
    """Who said a thing, how it is known, and when."""
    when = clock.rfc3339(row["at"])
    taint = bool(row["tainted"])
    return {**tx.named(by=row["by"]), "source": row["source"], "created_at": when, "tainted": taint}


def stamp(record: Record) -> Json:
    """The columns that `origin` reads."""
    at = record.body.get("dated", record.at)
    fields = ("by", "source", "tainted", "clock")
    return {"at": at, **{field: getattr(record, field) for field in fields}}


STAMP = "by TEXT, source TEXT, tainted INT, clock INT, at INT"


def _has_words(body: Mapping[str, object]) -> bool:
    return any(body[field] for field in body.keys() & (_LINES | _TEXTS | {"entries", "checks"}))
