"""The checks on a line that arrives. What fails them is set aside, and never dropped."""

from __future__ import annotations

from collections.abc import Callable
from typing import Annotated, Any, Literal, NamedTuple, NotRequired

from pydantic import Field, TypeAdapter, ValidationError
from pydantic_core import from_json
from typing_extensions import TypedDict

from gitmesh.records import fields, limits
from gitmesh.records.envelope import VERSION, Json
from gitmesh.records.signers import is_signed


class Envelope(TypedDict):
    v: Literal[1]
    id: fields.Id
    kind: fields.ExactLine
    entity: fields.Id
    clock: fields.Time
    at: fields.Time
    computer: Annotated[str, Field(pattern="^[A-Za-z0-9+/]{42}[AEIMQUYcgkosw048]$")]
    by: fields.ActorId
    execution: fields.Id | None
    source: Literal["observed", "inferred", "reported", "decided"]
    tainted: bool
    body: dict[str, Any]
    masked: NotRequired[fields.Count]
    sig: Annotated[str, Field(pattern="^[A-Za-z0-9+/]{85}[AQgw]$")]


# What can be wrong with a line. `Reader` finds the first five, and the store the last two.
Fault = Literal["limit", "malformed", "signature", "unknown", "extended", "impostor", "future"]


class Validated(NamedTuple):
    """`fields` is there if the record counts. `fault` says why not, or is `extended`."""

    fields: Json | None
    fault: Fault | None = None
    detail: str = ""


class Reader:
    """`body_type` gives the type of a kind's body, or None for a kind that is not known."""

    def __init__(self, body_type: Callable[[str], type | None]) -> None:
        self._body_type = body_type
        self._envelope = TypeAdapter(Envelope).validator
        self._bodies: dict[str, TypeAdapter[Any]] = {}

    def read(self, line: bytes, signer: str | None = None) -> Validated:
        """Parse and validate one stored line.

        `signer` is the key that `line` is already known to be signed with.
        """
        if len(line) > limits.RECORD:
            return Validated(None, "limit", "larger than 1 MiB")
        try:
            found = from_json(line, allow_inf_nan=False, cache_strings="keys")
        except ValueError as error:
            return Validated(None, "malformed", str(error))
        if not isinstance(found, dict) or not line.isascii():
            return Validated(None, "malformed", "not an object in ASCII")
        if line.count(b"{") + line.count(b"[") > limits.NESTING and _too_deep(found):
            return Validated(None, "limit", f"nested more than {limits.NESTING} deep")
        if type(found.get("v")) is int and found["v"] != VERSION:
            return Validated(None, "unknown", "a later version of the format")
        try:
            return self._typed(line, found, signer)
        except ValidationError as error:
            first = error.errors(include_input=False, include_url=False)[0]
            place = ".".join(str(part)[:40] for part in first["loc"])
            detail = f"{place}: {first['msg']}"
            if first["type"].endswith("too_long"):
                return Validated(None, "limit", detail)
            return Validated(None, "malformed", detail)

    def _typed(self, line: bytes, found: Json, signer: str | None) -> Validated:
        envelope = self._envelope.validate_python(found, strict=True)
        if envelope["computer"] != signer and not is_signed(line, envelope["computer"]):
            return Validated(None, "signature", "altered, or signed with another key")
        adapter = self._adapter(envelope["kind"])
        if adapter is None:
            return Validated(None, "unknown", "a kind that this version does not know")
        envelope["body"] = adapter.validator.validate_python(found["body"], strict=True)
        if envelope != found:
            return Validated(envelope, "extended", "has fields that this version does not know")
        return Validated(envelope)

    def _adapter(self, kind: str) -> TypeAdapter[Any] | None:
        if kind not in self._bodies and (body := self._body_type(kind)):
            self._bodies[kind] = TypeAdapter(body)
        return self._bodies.get(kind)


def _too_deep(value: object, depth: int = 1) -> bool:
    if not isinstance(value, dict | list):
        return False
    inner = value.values() if isinstance(value, dict) else value
    return depth > limits.NESTING or any(_too_deep(item, depth + 1) for item in inner)
