"""The lines such as `verify: pytest -q` that set an item's fields."""

from __future__ import annotations

import re

from gitmesh import text
from gitmesh.importers.plan.outline import Item, Value, error_at
from gitmesh.records import limits
from gitmesh.structs import Struct

_KEY = re.compile(
    r"(?i)\s*(\*\*|__|)(id|after|verify|labels?|paths?|priority|for)(?:\1\s*:|:\1)(.*)"
)
_BULLET = re.compile(r"\s*[-*+]\s")
_NOTHING = ("", "-", "none")
_AUDIENCES = {"people": True, "person": True, "humans": True, "agents": False, "agent": False}


class KeyLine(Struct):
    key: str  # as typed
    value: str
    line: int
    is_decorated: bool  # it is a bullet, or its key is bold


def parse(words: str, whole_line: str, line: int) -> KeyLine | None:
    """Return the key that a paragraph's line sets, if it looks like one."""
    found = _KEY.fullmatch(words)
    if found is None:
        return None
    is_decorated = bool(found[1] or _BULLET.match(whole_line))
    return KeyLine(key=found[2], value=found[3].strip(), line=line, is_decorated=is_decorated)


def is_key(key: KeyLine, *, is_numbered: bool) -> bool:
    """Tell a key from prose, such as "- Verify: the page loads" in Spec Kit's and Kiro's files."""
    if not key.value:
        return False  # it introduces what follows
    return key.key.islower() or not (key.is_decorated and is_numbered)


def apply(item: Item, key: KeyLine) -> None:
    name = key.key.lower().removesuffix("s")
    value = without_quotes(key.value, "`")
    if value.lower() in _NOTHING:
        return
    if name == "after":
        item.after.append(Value(words=key.value, line=key.line))
    elif name == "label":
        item.labels += [_short(label, key) for label in _listed(key.value)]
    elif name == "path":
        item.paths += [Value(words=path, line=key.line) for path in _listed(key.value)]
    elif name == "id":
        _require_unset(item.id, key)
        item.id = _short(without_quotes(value), key)
    elif name == "verify":
        _require_unset(item.verify, key)
        item.verify = value
    elif name == "priority":
        _require_unset(item.priority, key)
        item.priority = _priority(value, key)
    else:
        item.for_people = _is_for_people(value, key)


def without_quotes(words: str, quotes: str = "`\"'") -> str:
    """Remove the quotes or backticks that are around all of `words`."""
    words = words.strip()
    quote = words[:1]
    if quote and quote in quotes and words.endswith(quote) and words.count(quote) == 2:
        return words[1:-1].strip()
    return words


def without_brackets(words: str) -> str:
    """Take a list that is written as in YAML, `[a, b]`."""
    if words.startswith("[") and words.endswith("]") and words.count("]") == 1:
        return words[1:-1]
    return words


def _listed(value: str) -> list[str]:
    pieces = without_brackets(without_quotes(value, "`")).split(",")
    return [without_quotes(piece) for piece in pieces if piece.strip()]


def _short(words: str, key: KeyLine) -> str:
    if len(words) > limits.LINE:
        raise error_at(key.line, f"it is over the limit of {limits.LINE} characters", "shorten it")
    return words


def _require_unset(value: object, key: KeyLine) -> None:
    if value is not None:
        hint = "keep one, and indent each key beneath its own item"
        raise error_at(key.line, f"`{key.key.lower()}` is given twice for one task", hint)


def _priority(value: str, key: KeyLine) -> int:
    found = re.fullmatch(r"[pP]?([0-4])", value)
    if found is None:
        cause = f"{text.quote(value, 40, prompt=False)} is not a priority"
        raise error_at(key.line, cause, "use 0 (first) to 4 (last)")
    return int(found[1])


def _is_for_people(value: str, key: KeyLine) -> bool:
    if value.lower() not in _AUDIENCES:
        cause = f"a task cannot be for {text.quote(value, 40, prompt=False)}"
        raise error_at(key.line, cause, "write `for: people`, or reword the line if it is no key")
    return _AUDIENCES[value.lower()]
