"""A record, and the line of ASCII JSON that stores it."""

import json
import re
from collections.abc import Mapping
from operator import itemgetter
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from gitmesh.records.signing import SIG_LENGTH, Key

VERSION = 1
PURGED = "[purged]"  # in place of text that a purge has taken out of a record
SIG_FIELD = b',"sig":"'
SIG_TAIL = len(SIG_FIELD) + SIG_LENGTH + len(b'"}')

# A host acts on the references in a commit message: "fixes #1", "!1", "@lee", "GH-1", "JIRA-1" or
# an issue's URL. These characters occur only in JSON's strings, where an escape means the same.
_REFERENCE = r"[#@]|!(?=\d)|:(?=//)|-(?=\d)(?:(?<=[A-Z][A-Z\d]-)|(?<=[Gg][Hh]-))"

Json = dict[str, Any]  # JSON that has not been given a type: a stored line, or another program's
Source = Literal["observed", "inferred", "reported", "decided"]
Body_co = TypeVar("Body_co", bound=Mapping[str, object], covariant=True)


class Record(NamedTuple, Generic[Body_co]):
    id: str
    kind: str
    entity: str
    clock: int
    at: int
    computer: str
    by: str
    execution: str | None
    source: Source
    tainted: bool
    body: Body_co
    # Not stored: `at`, or when this clone first saw the record if that was earlier.
    seen: int = 0

    @classmethod
    def of(cls, fields: Mapping[str, object], seen: int) -> "Record[Any]":
        """Build a record from the fields of its stored line."""
        return tuple.__new__(cls, (*_stored_values(fields), seen))

    @classmethod
    def as_counted(cls, fields: Json, seen: int) -> "Record[Any]":
        """Like `of`, but a masked line is from no computer: its signer does not vouch for it."""
        if "masked" in fields:
            fields["computer"] = ""
        return cls.of(fields, seen)


AnyRecord = Record[Mapping[str, object]]

_STORED_FIELDS = Record._fields[:-1]
_stored_values = itemgetter(*_STORED_FIELDS)


def seal(record: AnyRecord, key: Key) -> bytes:
    """Return the record's stored line."""
    return sign({"v": VERSION, **dict(zip(_STORED_FIELDS, record, strict=False))}, key)


def sign(fields: Json, key: Key) -> bytes:
    """Return the line that has these fields. `sig` comes last, and signs the bytes before it."""
    encoded = hide_references(json.dumps(fields, separators=(",", ":"), allow_nan=False)).encode()
    signed = encoded.removesuffix(b"}")
    return signed + SIG_FIELD + key.sign(signed).encode() + b'"}'


def hide_references(line: str) -> str:
    """Spell JSON so that a host finds no reference in it."""
    return re.sub(_REFERENCE, lambda found: f"\\u{ord(found[0]):04x}", line)
