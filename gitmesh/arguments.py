"""Validating the arguments of a `Mesh` method against its annotations.

Python programs and MCP clients can pass anything. Past this point, a value has its declared type,
and a text can be stored and given to SQLite.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeVar

from gitmesh import text
from gitmesh.errors import Invalid

# These are not texts, and keep any bytes that are not UTF-8.
_RAW = ("path", "paths", "patterns", "names", "file", "argv", "key")
# Any value counts by its truth, as it always has, but these would do the opposite of what is meant.
_MEANT_AS_FALSE = ("no", "false", "off", "0")
_NOT_AN_ESCAPED_BYTE = "[\ud800-\udc7f\udd00-\udfff]"

T = TypeVar("T")


def call_validated(
    method: Callable[..., T], mesh: object, args: Sequence[object], kwargs: Mapping[str, object]
) -> T:
    """Call a method with each of its arguments validated. None means the default."""
    # `inspect.signature` knows these too, but importing it takes a twelfth of a command's time.
    names = method.__code__.co_varnames[1 : method.__code__.co_argcount]
    defaults = dict(zip(reversed(names), reversed(method.__defaults__ or ()), strict=False))
    defaults |= method.__kwdefaults__ or {}

    def usable(name: str, value: object) -> object:
        if value is None and name in defaults:
            return defaults[name]
        return _validated(name, method.__annotations__.get(name, ""), value)

    # An argument that the method does not have is passed on, for Python to refuse.
    by_position = [*map(usable, names, args), *args[len(names) :]]
    by_name = {name: usable(name, value) for name, value in kwargs.items()}
    return method(mesh, *by_position, **by_name)


def _validated(name: str, annotation: str, value: object) -> object:
    """Return an argument as its method can use it, or raise Invalid."""
    types = annotation.split(" | ")
    if "Sequence[str]" in types:
        return _strings(name, value)
    if "str" in types:
        return _string(name, value)
    if "int" in types and not isinstance(value, int):
        raise _wrong_type(name, value, "a whole number")
    if "float" in types and not isinstance(value, int | float):
        raise _wrong_type(name, value, "a number")
    if "bool" in types and isinstance(value, str) and value.lower() in _MEANT_AS_FALSE:
        raise _wrong_type(name, value, "True or False")
    if types[0].startswith("Callable") and not callable(value):
        raise _wrong_type(name, value, "a function")
    if "object" in types and isinstance(value, str):
        return _string(name, value)
    return value


def _strings(name: str, value: object) -> str | list[str]:
    if isinstance(value, str | os.PathLike):
        return _string(name, value)
    if not isinstance(value, Iterable):
        raise _wrong_type(name, value, "a list of strings")
    return [_string(name, item) for item in value]


def _string(name: str, value: object) -> str:
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if not isinstance(value, str):
        raise _wrong_type(name, value, "a string")
    if value.isascii():
        return value
    if name in _RAW:
        return re.sub(_NOT_AN_ESCAPED_BYTE, "?", value)
    return value.encode(errors="replace").decode()


def _wrong_type(name: str, value: object, wanted: str) -> Invalid:
    return Invalid(f"{text.one_line(repr(value), 80)} cannot be the {name}", f"give {wanted}")
