"""What the store must be told about records, by the layer that knows what they mean."""

from collections.abc import Callable
from typing import NamedTuple

from gitmesh.records.envelope import Json, Record
from gitmesh.store.index import Db


class Concept(NamedTuple):
    tables: str
    # Replaces one entity's rows, given its records in order. Reads no clock, config or ref.
    fold: Callable[[Db, str, list[Record]], None]
    # After a batch of folds, updates what is derived from several entities.
    settle: Callable[[Db], None] | None = None
    # Each record states the whole entity, so the fold is given only the last.
    latest: bool = False
    # Folded whoever wrote it, so that a person can see whom to trust.
    public: bool = False


class Catalog(NamedTuple):
    tables: Callable[[], str]
    concept: Callable[[str], Concept]  # of an entity
    body_type: Callable[[str], type | None]  # of a kind
    # Why a well-formed record that was found in a ref cannot count, if there is a reason.
    objection: Callable[[Json, str], str | None]
    # Whether a computer may write as an agent or person.
    speaks_for: Callable[[Db, str, str], bool]
