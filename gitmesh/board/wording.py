"""Filters that put times, numbers and the mesh's own sentences into a page's words."""

from __future__ import annotations

import json
import time
from collections.abc import Callable

from markupsafe import Markup, escape

from gitmesh.records import clock


def _moment(when: str | int) -> int:
    if isinstance(when, int):
        return when
    return clock.from_rfc3339(when)


def age(when: str | int) -> str:
    """Say how long ago something was, in words that change at most once a minute."""
    elapsed = clock.now() - _moment(when)
    if elapsed < clock.MINUTE:
        return "just now"
    return f"{clock.span(elapsed)} ago"


def date(when: str | int, form: str = "%a %d %b %Y, %H:%M") -> str:
    """Write a time as this computer's clock had it."""
    return time.strftime(form, time.localtime(_moment(when) // clock.SECOND))


def short_number(number: int) -> str:
    for size, suffix in ((10**9, "B"), (10**6, "M"), (10**3, "k")):
        if number >= size:
            return f"{number / size:.1f}".removesuffix(".0") + suffix
    return str(number)


def sentence(words: str) -> Markup:
    """Make a sentence of a message or a hint, with its `commands` set as code."""
    pieces = (words[:1].upper() + words[1:]).split("`")
    pieces = [
        Markup("<code>{}</code>").format(piece) if place % 2 else escape(piece)
        for place, piece in enumerate(pieces)
    ]
    return Markup().join(pieces) + ("" if words.endswith((".", "?")) else ".")


def line_ranges(ranges: list[list[int]]) -> str:
    return ", ".join(
        str(first) if last <= first else f"{first}\u2013{last}" for first, last in ranges
    )


FILTERS: dict[str, Callable[..., object]] = {
    "age": age,
    "date": date,
    "span": clock.span,
    "number": "{:,}".format,
    "short_number": short_number,
    "sentence": sentence,
    "line_ranges": line_ranges,
    "as_json": lambda value: json.dumps(value, indent=2, ensure_ascii=False),
}
