"""Highlighted lines of a file, and a diff as files of numbered lines."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING, Literal

from markupsafe import Markup, escape
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
from pygments.token import Token, _TokenType
from pygments.util import ClassNotFound

if TYPE_CHECKING:
    from gitmesh.json_types.views import FileDiff

_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@")
_FILE = "diff --git "
_NOT_NEWS = ("index ", "--- ", "+++ ")
_CLASSES = {
    Token.Comment: "comment",
    Token.Keyword: "keyword",
    Token.Operator.Word: "keyword",
    Token.Literal.String: "string",
    Token.Literal.Number: "constant",
    Token.Name.Builtin: "constant",
    Token.Name.Function: "name",
    Token.Name.Class: "name",
    Token.Name.Decorator: "name",
    Token.Name.Tag: "name",
    Token.Generic.Heading: "name",
    Token.Generic.Subheading: "name",
}


@dataclass
class Line:
    kind: Literal["same", "added", "deleted", "note"]
    text: str  # Markup, once it is highlighted
    old: int | None = None
    new: int | None = None
    is_cut: bool = False


@dataclass
class Hunk:
    header: str
    lines: list[Line] = field(default_factory=list)


@dataclass
class Patch:
    """The change to one file."""

    path: str
    notes: list[str] = field(default_factory=list)  # such as that it is new, or binary
    hunks: list[Hunk] = field(default_factory=list)


def highlighted(path: str, lines: list[str]) -> list[Markup]:
    return _highlight(_lexer_for_file(os.path.basename(path)), lines)


def in_language(language: str, lines: list[str]) -> list[Markup]:
    return _highlight(_lexer_called(language), lines)


@lru_cache(256)
def _lexer_for_file(name: str) -> Lexer | None:
    try:
        return get_lexer_for_filename(name)
    except ClassNotFound:
        return None


@lru_cache(256)
def _lexer_called(language: str) -> Lexer | None:
    try:
        return get_lexer_by_name(language)
    except ClassNotFound:
        return None


def _highlight(lexer: Lexer | None, lines: list[str]) -> list[Markup]:
    lines = [line.replace("\r", "\u240d") for line in lines]
    source = "\n".join(lines) + "\n"
    tokens = list(lexer.get_tokens_unprocessed(source)) if lexer else []
    # A few lexers drop or rewrite text, and a reviewer must see all of it.
    if "".join(value for _, _, value in tokens) != source:
        return [escape(line) for line in lines]
    html = []
    for _, token_type, value in tokens:
        name = _class_of(token_type)
        escaped = str(escape(value))
        if name:
            start = f'<span class="tok-{name}">'
            escaped = start + escaped.replace("\n", f"</span>\n{start}") + "</span>"
        html.append(escaped)
    return [Markup(line) for line in "".join(html).split("\n")[: len(lines)]]


@lru_cache(256)
def _class_of(token_type: _TokenType) -> str | None:
    while token_type not in _CLASSES and token_type.parent is not None:
        token_type = token_type.parent
    return _CLASSES.get(token_type)


def patches(diff: FileDiff) -> list[Patch]:
    """Parse a page of a diff."""
    found: list[Patch] = []
    old = new = 0
    for place, line in enumerate([*diff["resumes"], *diff["lines"]], -len(diff["resumes"])):
        if line.startswith(_FILE):
            found.append(Patch(_path_in(line)))
        elif start := _HUNK.match(line):
            found[-1].hunks.append(Hunk(line))
            old, new = int(start[1]), int(start[2])
        elif not found[-1].hunks:
            if not line.startswith(_NOT_NEWS):
                found[-1].notes.append(line.replace("file mode 100644", "file"))
        else:
            parsed = _line(line, old, new)
            parsed.is_cut = place in diff["cut"]
            found[-1].hunks[-1].lines.append(parsed)
            old += parsed.old is not None
            new += parsed.new is not None
    for patch in found:
        for hunk in patch.hunks:
            _highlight_hunk(patch.path, hunk)
    return found


def _line(line: str, old: int, new: int) -> Line:
    if line.startswith("+"):
        return Line("added", line[1:], new=new)
    if line.startswith("-"):
        return Line("deleted", line[1:], old=old)
    if line.startswith("\\"):
        return Line("note", line[2:])
    return Line("same", line[1:], old=old, new=new)


def _path_in(header: str) -> str:
    """Return the path in `diff --git a/PATH b/PATH`. The mesh's diffs have no renames."""
    both = header.removeprefix(_FILE)
    first = both[: len(both) // 2]
    if first.startswith('"'):  # as a string of C
        first = os.fsdecode(first[1:-1].encode().decode("unicode_escape").encode("latin-1"))
    return first.removeprefix("a/")


def _highlight_hunk(path: str, hunk: Hunk) -> None:
    """Highlight the old and the new text apart, since only each alone is the file's language."""
    before = [line for line in hunk.lines if line.old is not None]
    after = [line for line in hunk.lines if line.new is not None]
    coloured = [highlighted(path, [line.text for line in side]) for side in (before, after)]
    for line, html in zip([*before, *after], [*coloured[0], *coloured[1]], strict=True):
        line.text = html
