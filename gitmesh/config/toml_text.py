"""Editing one key in the text of a TOML file, so that its comments and layout stay."""

import tomllib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import tomli_w

from gitmesh.config import layers
from gitmesh.errors import BadConfig


class _Statement(NamedTuple):
    """A header, a key with its value, or a line with neither."""

    text: str
    table: str
    keys: list[str]  # in full, from the top of the file
    is_header: bool


def with_setting(content: str, key: str, value: Any) -> str:
    """`content` with `key` set, or removed for None. It must be valid TOML, with plain newlines."""
    wanted = layers.parse(content, "") | {key: value}
    wanted = {name: each for name, each in wanted.items() if each is not None}
    statements = list(_statements(content))
    edited = "".join(_edited(statements, key, value))
    with suppress(BadConfig):
        if layers.parse(edited, "") == wanted:
            return edited
    # An inline table cannot be added to, so the settings are written anew, below the comments.
    comments = (_comment(each.text).strip() for each in statements)
    return "".join(f"{line}\n" for line in comments if line) + _whole(wanted)


def _statements(content: str) -> Iterator[_Statement]:
    """tomllib says where each one ends: at the first line with which it parses."""
    text = table = ""
    for line in content.removesuffix("\n").split("\n") if content else ():
        text += f"{line}\n"
        if _parses(text):
            is_header = text.lstrip().startswith("[")
            table = next(iter(tomllib.loads(text))).lower() if is_header else table
            names = [] if is_header else layers.parse(text, "")
            keys = [f"{table}.{name}" if table else name for name in names]
            yield _Statement(text, table, keys, is_header)
            text = ""


def _parses(text: str) -> bool:
    try:
        tomllib.loads(text)
    except ValueError:
        return False
    return True


def _comment(statement: str) -> str:
    """The comment that ends a statement, with the space before it."""
    for at, character in enumerate(statement):
        if character == "#" and _parses(statement[:at]):
            return statement[len(statement[:at].rstrip()) :].rstrip()
    return ""


def _edited(statements: list[_Statement], key: str, value: Any) -> list[str]:
    texts = [each.text for each in statements]
    table, name = key.split(".")
    stated = "" if value is None else tomli_w.dumps({name: value}).rstrip()
    for at, old in enumerate(statements):
        if old.keys == [key]:
            spelled = old.text.partition("=")[0]
            line = spelled + stated.removeprefix(f"{name} ") if stated else ""
            # The comments between a list's items would go with it, so they move above it.
            lines = [*_inner_comments(old.text), (line + _comment(old.text)).rstrip()]
            texts[at] = "".join(f"{each}\n" for each in lines if each)
            return texts
    if not stated:
        return texts
    for at, old in reversed(list(enumerate(statements))):
        if (old.is_header and old.table == table) or any(
            each.startswith(f"{table}.") for each in old.keys
        ):
            texts.insert(at + 1, f"{'' if old.table else table + '.'}{stated}\n")
            return texts
    gap = "\n" if texts and texts[-1].strip() else ""
    return [*texts, f"{gap}[{table}]\n{stated}\n"]


def _inner_comments(statement: str) -> Iterator[str]:
    before = ""
    for line in statement.removesuffix("\n").split("\n")[:-1]:
        marks = (at for at, character in enumerate(line) if character == "#")
        start = next((at for at in marks if _parses(f"{before}{line[:at]}]")), None)
        if start is not None:
            yield line[start:]
        before += f"{line}\n"


def _whole(settings: dict[str, Any]) -> str:
    document: dict[str, Any] = {}
    for key, value in settings.items():
        table, dot, name = key.partition(".")
        (document.setdefault(table, {}) if dot else document)[name or key] = value
    return tomli_w.dumps(document)
