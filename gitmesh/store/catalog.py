"""What the store must be told about records, by the layer that knows what they mean."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from gitmesh.store.index import Db
from gitmesh.structs import Struct

if TYPE_CHECKING:
    from gitmesh.records.envelope import AnyRecord, Json


class Concept(Struct):
    """How one type of entity is kept in the index."""

    tables: str  # the SQL that creates them
    # Replaces one entity's rows, given its records in order. Reads no clock, config or ref.
    fold: Callable[[Db, str, list[AnyRecord]], None]
    # After a batch of folds, updates what is derived from several entities.
    settle: Callable[[Db], None] | None = None
    # Each record states the whole entity, so the fold is given only the last.
    latest: bool = False
    # Folded whoever wrote it, so that a person can see whom to trust.
    public: bool = False


class Catalog(Struct):
    tables: Callable[[], str]  # the SQL that creates all of them
    concept: Callable[[str], Concept]  # of an entity
    body_type: Callable[[str], type | None]  # of a kind
    # Why a well-formed record that was found in a ref cannot count, if there is a reason.
    objection: Callable[[Json, str], str | None]
    # The kinds that count whatever their date, as later records depend on them.
    timeless: tuple[str, ...]
    mailbox: Callable[[Db, str], str]  # in which the records about a message are kept
    # Whether a computer may write as an agent or person.
    speaks_for: Callable[[Db, str, str], bool]
