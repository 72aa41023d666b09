"""Results go to stdout and messages to stderr, with nothing in either that can drive a terminal."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence

import click

from gitmesh import text
from gitmesh.records import clock
from gitmesh.records.envelope import Json


def result(found: Json, show: Callable[[Json], Iterable[str]], as_json: bool) -> None:
    if as_json:
        print(json.dumps(found))
        return
    for line in show(found):
        click.echo(text.plain(line))
    if "marker" in found:
        click.echo(f"{found['marker']} Some of this was written after reading outside content.")


def message(said: str) -> None:
    click.echo(text.plain(said), err=True)


def failure(code: str, cause: str, hint: str, as_json: bool, details: Json | None = None) -> None:
    cause = text.mask(cause)[0]
    if as_json:
        print(
            json.dumps((details or {}) | {"error": {"code": code, "message": cause, "hint": hint}})
        )
        return
    if details and details.get("id") and code == "unreachable":
        message(f"{details['id']} is written here, and not yet published.")
    message(f"error: {cause}\nhint: {hint}")


def hint(said: str) -> None:
    """What comes next. It is a message, so that stdout holds only the result."""
    message(f"next: {said}")


def said(words: str | None, limit: int = 100) -> str:
    """Someone's words, on one line."""
    return text.quote(words or "", limit, prompt=False)


def block(words: str | None) -> Iterator[str]:
    """Someone's words in full, with a mark on every line so that none can pass for ours."""
    return (f"  > {line}" for line in text.plain(words or "").split("\n") if words)


def name(entity: Json, field: str) -> str:
    return text.word(entity[f"{field}_name"]) if entity.get(field) else "-"


def when(moment: str | None) -> str:
    """Relative on a terminal."""
    if moment is None:
        return "never"
    if not sys.stdout.isatty():
        return moment
    from datetime import datetime

    then = int(datetime.fromisoformat(moment).timestamp() * clock.SECOND)
    return f"in {clock.span(then - clock.now())}" if then > clock.now() + 2000 else clock.ago(then)


def table(row: Callable[[Json], Sequence[object]], empty: str) -> Callable[[Json], Iterator[str]]:
    """Show a list with its columns aligned, and say how many are not shown."""

    def show(found: Json) -> Iterator[str]:
        yield from columns([[str(cell) for cell in row(item)] for item in found["items"]])
        if not found["items"]:
            message(empty)
        elif found["total"] > len(found["items"]):
            message(f"{len(found['items'])} of {found['total']:,}; --limit 0 shows all")

    return show


def columns(rows: list[list[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (cell.ljust(width) for cell, width in zip(row, widths, strict=True) if width)
        yield "  ".join(cells).rstrip()
