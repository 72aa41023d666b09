"""Changing a JSON file's value while every untouched part keeps its exact text."""

import json
import re
from typing import Any, NamedTuple

_DECODER = json.JSONDecoder()
_SPACE = re.compile(r"[ \t\r\n]*")
_AROUND = "\ufeff \t\r\n"


class _Member(NamedTuple):
    lead: str  # the space before it
    key: str | None
    head: str  # `"key": `, or nothing in an array
    source: str
    value: Any


def load(text: str) -> dict[str, Any]:
    """The file's object; a blank file is an empty one. Raises ValueError for anything else."""
    value = json.loads(text.strip(_AROUND) or "{}")
    if not isinstance(value, dict):
        raise ValueError("it is not a JSON object")
    return value


def rewrite(text: str, value: dict[str, Any]) -> str:
    """`text`, changed as little as possible so that it holds `value`."""
    newline = "\r\n" if "\r\n" in text else "\n"
    body = text.strip(_AROUND)
    if not body:
        return text + _dump(value, newline, "  ") + newline
    before, _, after = text.partition(body)
    indented = re.search(r"\n([ \t]+)\S", body)
    return before + _rewrite(body, value, newline, indented[1] if indented else "  ") + after


def _rewrite(source: str, value: Any, lead: str, unit: str) -> str:
    old = json.loads(source)
    if old == value:
        return source
    if not (old and value and type(old) is type(value) and isinstance(old, dict | list)):
        return _dump(value, lead, unit)
    members, tail = _members(source)
    last = members[-1].lead
    parts = []
    for key, item in value.items() if isinstance(value, dict) else ((None, v) for v in value):
        same = (m for m in members if m.key == key and (key is not None or m.value == item))
        if kept := next(same, None):
            parts.append(kept.lead + kept.head + _rewrite(kept.source, item, kept.lead, unit))
        else:
            head = "" if key is None else f"{json.dumps(key)}: "
            parts.append(last + head + _dump(item, last, unit))
    return source[0] + ",".join(parts) + tail


def _members(source: str) -> tuple[list[_Member], str]:
    """The members of an object or array that has some, and the text after the last one."""
    members, position = [], 0
    while True:
        first = start = _skip(source, position + 1)
        key = None
        if source[0] == "{":
            key, end = _DECODER.raw_decode(source, first)
            start = _skip(source, _skip(source, end) + 1)
        value, end = _DECODER.raw_decode(source, start)
        lead = source[position + 1 : first]
        members.append(_Member(lead, key, source[first:start], source[start:end], value))
        position = _skip(source, end)
        if source[position] != ",":
            return members, source[end:]


def _skip(source: str, position: int) -> int:
    space = _SPACE.match(source, position)
    return space.end() if space else position


def _dump(value: Any, lead: str, unit: str) -> str:
    """New text, laid out like the line that it starts on."""
    if "\n" not in lead:
        return json.dumps(value)
    margin = ("\r\n" if "\r\n" in lead else "\n") + lead.rpartition("\n")[2]
    return json.dumps(value, indent=unit).replace("\n", margin)
