"""A record, and the line of ASCII JSON that stores it."""

import json
from operator import itemgetter
from typing import Any, NamedTuple

from gitmesh.records.signing import Key

VERSION = 1
SIG_FIELD = b',"sig":"'
SIG_LENGTH = 86
SIG_TAIL = len(SIG_FIELD) + SIG_LENGTH + len(b'"}')

Json = dict[str, Any]


class Record(NamedTuple):
    id: str
    kind: str
    entity: str
    clock: int
    at: int
    computer: str
    by: str
    execution: str | None
    source: str
    tainted: bool
    body: Json
    # Not stored: `at`, or when this clone first saw the record if that was earlier.
    seen: int = 0

    @classmethod
    def of(cls, fields: Json, seen: int) -> "Record":
        return tuple.__new__(cls, (*_stored(fields), seen))


_STORED = Record._fields[:-1]
_stored = itemgetter(*_STORED)


def seal(record: Record, key: Key) -> bytes:
    """The stored line. `sig` comes last, and signs the bytes before it."""
    fields = {"v": VERSION, **dict(zip(_STORED, record, strict=False))}
    signed = json.dumps(fields, separators=(",", ":"), allow_nan=False).encode()[:-1]
    return signed + SIG_FIELD + key.sign(signed).encode() + b'"}'
