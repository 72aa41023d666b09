"""Results go to stdout and messages to stderr, with nothing in either that can drive a terminal."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence

import click

from gitmesh import text
from gitmesh.cli import layout
from gitmesh.cli.layout import Part, Styled, Table
from gitmesh.records import clock
from gitmesh.records.envelope import Json

Show = Callable[[Json], Iterable[Part]]

_STYLES = {
    "green": "active done accepted passed current ok acknowledged clean",
    "yellow": "review proposed held offline stale provisional waiting unknown logical unmerged"
    " interrupted tainted paused",
    "red": "blocked failed exact conflict revoked",
    "dim": "dropped superseded retired cancelled declined neighbor",
}
_STYLE_OF = {word: style for style, words in _STYLES.items() for word in words.split()}


def result(found: Json, show: Show, as_json: bool) -> None:
    if as_json:
        print(json.dumps(found))
        return
    for part in show(found):
        if type(part) is not str and sys.stdout.isatty():
            from gitmesh.cli import terminal

            terminal.draw([part])
        else:
            sys.stdout.writelines(f"{line}\n" for line in layout.lines(part))
    if "marker" in found:
        print(f"{found['marker']} Some of this was written after reading outside content.")


def message(said: str, label: str = "", colour: str | None = None) -> None:
    """`label` says what kind of message it is, and has the colour."""
    if label not in ("error:", "hint:"):  # the error may be that stdout cannot be written
        sys.stdout.flush()  # so that the two streams keep their order in one pipe
    if label and not os.environ.get("NO_COLOR"):
        label = click.style(label, fg=colour, bold=bool(colour), dim=not colour)
    click.echo(f"{label} {text.plain(said)}" if label else text.plain(said), err=True)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        message(warning, "warning:", "yellow")


def failure(code: str, cause: str, hint: str, as_json: bool, details: Json | None = None) -> None:
    cause = text.mask(cause)[0]
    if as_json:
        error = {"code": code, "message": cause, "hint": hint}
        print(json.dumps((details or {}) | {"error": error}))
        return
    if details and details.get("id") and code == "unreachable":
        message(f"{details['id']} is written here, and not yet published.")
    message(cause, "error:", "red")
    message(hint, "hint:", "cyan")


def hint(said: str) -> None:
    """What comes next. It is a message, so that stdout holds only the result."""
    message(said, "next:")


def said(words: str | None, limit: int = 100) -> str:
    """Someone's words, on one line."""
    return text.quote(words or "", limit, prompt=False)


def name(entity: Json, field: str) -> str:
    return text.word(entity[f"{field}_name"]) if entity.get(field) else "-"


def place(entity: Json) -> str:
    return f"{name(entity, 'checkout')} on {name(entity, 'computer')}"


def dim(words: str) -> Styled:
    return Styled(words, "dim")


def ref(id: str | None) -> Styled:
    return Styled(id or "", "cyan")


def state(*words: str) -> Styled:
    """Words such as `active, stale`, in the colour of the last that has one."""
    styles = [_STYLE_OF[word] for word in words if word in _STYLE_OF]
    return Styled(", ".join(words), styles[-1] if styles else "")


def flags(entity: Json, *names: str) -> list[str]:
    return [name for name in names if entity.get(name)]


def when(moment: str | None) -> str:
    """Relative on a terminal."""
    if moment is None:
        return "never"
    return relative(moment) if sys.stdout.isatty() else moment


def seen(moment: str | None) -> str:
    return f"last seen {when(moment)}" if moment else "never seen"


def relative(moment: str) -> str:
    from datetime import datetime

    then = int(datetime.fromisoformat(moment).timestamp() * clock.SECOND)
    return f"in {clock.span(then - clock.now())}" if then > clock.now() + 2000 else clock.ago(then)


def table(row: Callable[[Json], Sequence[str]], heads: str, empty: str, then: str = "") -> Show:
    """Show a list. `heads` are separated by commas."""

    def show(found: Json) -> Iterator[Part]:
        if found["items"]:
            yield Table(map(row, found["items"]), heads.split(",") if heads else ())
        after_list(found, empty, then)

    return show


def after_list(found: Json, empty: str, then: str = "") -> None:
    if not found["items"]:
        message(empty)
    elif found["total"] > len(found["items"]):
        message(f"{len(found['items'])} of {found['total']:,}; --limit 0 shows all")
    elif then:
        hint(then)
