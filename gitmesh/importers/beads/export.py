"""Reading a Beads export: one JSON object a line. Fields that we have no use for are ignored."""

import json
import os
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, BinaryIO

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    StringConstraints,
    ValidationError,
    model_validator,
)

from gitmesh import text
from gitmesh.errors import Invalid, NotFound
from gitmesh.events import Progress
from gitmesh.records import limits

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LATEST = datetime(9999, 1, 1, tzinfo=UTC)


def _storable(moment: datetime) -> datetime:
    """Go writes an unset time as the year 1."""
    return min(max(moment.replace(tzinfo=moment.tzinfo or UTC), _EPOCH), _LATEST)


def millis(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(milliseconds=1)


def _not_a_flag(value: object) -> object:
    return str(value) if isinstance(value, bool) else value


_Moment = Annotated[datetime, AfterValidator(_storable)]
_Id = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=limits.LINE)]
_Word = Annotated[str, AfterValidator(lambda word: word.strip().lower().replace("_", "-"))]


class _Object(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _without_empty(cls, fields: Any) -> Any:
        """Beads leaves an empty field out. Tools that rewrite its files put null or ""."""
        if not isinstance(fields, dict):
            return fields
        return {name: value for name, value in fields.items() if value not in (None, "")}


class Dependency(_Object):
    issue_id: _Id | None = None
    depends_on_id: _Id
    type: _Word = "blocks"


class Comment(_Object):
    author: str = ""
    text: str = ""
    created_at: _Moment | None = None


class Issue(_Object):
    id: _Id
    title: str
    priority: Annotated[int, Field(ge=0, le=4), BeforeValidator(_not_a_flag)] = 2
    created_at: _Moment
    updated_at: _Moment | None = None
    description: str = ""
    design: str = ""
    acceptance_criteria: str = ""
    notes: str = ""
    close_reason: str = ""
    status: _Word = "open"
    issue_type: _Word = "task"
    assignee: str = ""
    owner: str = ""
    created_by: str = ""
    external_ref: str = ""
    labels: list[str] = []
    closed_at: _Moment | None = None
    due_at: _Moment | None = None
    defer_until: _Moment | None = None
    dependencies: list[Dependency] = []
    comments: list[Comment] = []
    ephemeral: bool = False
    wisp: bool = False
    is_template: bool = False
    pinned: bool = False

    @property
    def version(self) -> int:
        return millis(self.updated_at or self.created_at)


class Memory(_Object):
    key: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    value: str = ""


Row = Issue | Memory | None  # None is a row of a `_type` that we do not know


def read(path: str, progress: Progress) -> list[Row]:
    """Every row, or an error that names the first bad line."""
    try:
        with open(path, "rb") as file:
            return [_row(line, number) for number, line in _lines(file, progress)]
    except FileNotFoundError:
        hint = "`bd export -o FILE` writes one; it is usually .beads/issues.jsonl"
        raise NotFound(f"there is no file {text.word(path, limits.PATH)}", hint) from None
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        hint = "name the export, usually .beads/issues.jsonl"
        raise Invalid(f"cannot read {text.word(path, limits.PATH)}: {cause}", hint) from None


def _lines(file: BinaryIO, progress: Progress) -> Iterator[tuple[int, bytes]]:
    size, done, number = os.fstat(file.fileno()).st_size, 0, 0
    # A pipe has no size, so what has been read counts too.
    while max(size, done) <= limits.IMPORT:
        if not (line := file.readline(limits.IMPORT + 1 - done)):
            return
        done, number = done + len(line), number + 1
        if number % 256 == 0:
            progress("Reading the export", done, size or None)
        if done <= limits.IMPORT and line.removeprefix(b"\xef\xbb\xbf").strip():
            yield number, line
    raise Invalid("the file is over the limit of 256 MiB", "split it, and import each part")


def _row(line: bytes, number: int) -> Row:
    try:
        return _validated(json.loads(line.decode("utf-8-sig")))
    except UnicodeDecodeError:
        fault = "it is not UTF-8 text"
    except json.JSONDecodeError as error:
        merging = line.startswith((b"<<<<<<<", b"=======", b">>>>>>>"))
        fault = f"it is not JSON: {error.msg} (column {error.pos + 1})"
        fault = "it is a marker of an unresolved merge" if merging else fault
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        fault = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    except RecursionError:
        fault = "it is nested too deeply"
    except ValueError as error:
        fault = str(error)
    hint = "nothing was imported; mend that line, or export again with `bd export`"
    raise Invalid(f"line {number}: {fault}", hint)


def _validated(fields: object) -> Row:
    if not isinstance(fields, dict):
        raise ValueError("it is not a JSON object")
    kind = str(fields.get("_type") or "issue").strip().lower()
    if kind == "issue":
        return Issue.model_validate(fields)
    return Memory.model_validate(fields) if kind == "memory" else None
