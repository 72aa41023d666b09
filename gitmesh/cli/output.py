"""Results go to stdout and messages to stderr, with nothing in either that can drive a terminal."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, TypeVar

import click

from gitmesh import text
from gitmesh.cli import layout
from gitmesh.cli.layout import QUOTES, Part, Row, Styled, Table
from gitmesh.domain.core import actors
from gitmesh.records import clock

if TYPE_CHECKING:
    from gitmesh.json_types.common import Listing, Output
    from gitmesh.json_types.identity import ActivityJson

Item = TypeVar("Item")
Result = TypeVar("Result", bound="Output")

# Turns an operation's result into the parts that are printed for it.
Renderer = Callable[[Item], Iterable[Part]]

# How many characters of a path, a URL or a command are shown.
LONG = 200
_TAIL_LINES = 12
# A time that is less than this far ahead counts as now.
_CLOCK_SLACK = 2 * clock.SECOND

_STATE_STYLES = {
    "green": "working active done accepted passed current ok acknowledged clean landed planned",
    "yellow": "review proposed postponed held offline stale provisional waiting unknown logical"
    " unmerged interrupted tainted paused unchecked asking limited",
    "red": "blocked failed exact conflict revoked",
    "dim": "dropped superseded retired cancelled declined neighbor idle gone",
}
_STYLE_OF = {word: style for style, words in _STATE_STYLES.items() for word in words.split()}


def print_result(result: Result, render: Renderer[Result], as_json: bool) -> None:
    """Print an operation's result, as JSON or as `render` words it."""
    if as_json:
        print(json.dumps(result))
        return
    print_parts(render(result))
    if tag := taint_tag(result):
        print(f"{tag} Some of this was written after reading outside content.")


def taint_tag(result: Output) -> str | None:
    """Return the taint tag of a result that contains tainted text."""
    return result.get("marker")


def print_parts(parts: Iterable[Part]) -> None:
    """Print to stdout: with colour and fitted tables on a terminal, and plainly in a pipe."""
    for part in parts:
        if type(part) is not str and sys.stdout.isatty():
            from gitmesh.cli import terminal  # it imports rich, which is slow to load

            terminal.draw([part])
        else:
            for line in layout.lines(part):
                sys.stdout.write(f"{line}\n")


def message(words: str, label: str = "", colour: str | None = None) -> None:
    """Print a message on stderr, after a `label` such as "warning:" in `colour`."""
    sys.stdout.flush()  # so that the two streams keep their order in one pipe
    _print_on_stderr(words, label, colour)


def _print_on_stderr(words: str, label: str, colour: str | None) -> None:
    line = text.plain(words)
    if label:
        if not os.environ.get("NO_COLOR"):
            label = click.style(label, fg=colour, bold=bool(colour), dim=not colour)
        line = f"{label} {line}"
    click.echo(line, err=True)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        message(warning, "warning:", "yellow")


def hint(next_step: str) -> None:
    """Suggest the next command. It goes to stderr, so that stdout has only the result."""
    message(next_step, "next:")


def failure(
    code: str,
    cause: str,
    next_step: str,
    as_json: bool,
    details: Mapping[str, object] | None = None,
) -> None:
    """Print an error and its hint. `details` go beside the error in JSON."""
    cause, _ = text.mask(cause)
    if as_json:
        document = dict(details or {})
        document["error"] = {"code": code, "message": cause, "hint": next_step}
        print(json.dumps(document))
        return
    # stdout is not flushed first, because the error may be that it cannot be written.
    _print_on_stderr(cause, "error:", "red")
    _print_on_stderr(next_step, "hint:", "cyan")


def quoted(words: str | None, limit: int = 100) -> str:
    """Format someone's words: in quotes, on one line, and cut at `limit` characters."""
    line = text.one_line(words or "", limit)
    if sys.stdout.isatty():  # a person reads it: as typed, in quotes that it does not contain
        for opening, closing in QUOTES:
            if opening not in line and closing not in line:
                return opening + line + closing
    return text.quote(line, limit, prompt=False)


def word(value: str, limit: int = 120) -> str:
    """Format a name or a path: bare if it has only usual characters, and otherwise quoted."""
    if sys.stdout.isatty() and text.word(value, limit) != value:
        return quoted(value, limit)
    return text.word(value, limit)


def tail(printed: str | None) -> list[str]:
    """Format the last lines of a command's output, set off from the mesh's own words."""
    return [f"    | {line}".rstrip() for line in (printed or "").splitlines()[-_TAIL_LINES:]]


def name(value: str | None) -> str:
    """Format the name of an actor, a computer or a checkout, with a dash for none."""
    if not value:
        return "-"
    return word(value)


def source(source: str, actor: str) -> str:
    """Say how a record is known. What a person imported is not what they report."""
    return "imported" if actors.is_import(source, actor) else source


def path(value: str) -> str:
    return word(value, LONG)


def place(checkout_name: str | None, computer_name: str | None) -> str:
    return f"{name(checkout_name)} on {name(computer_name)}"


def dim(words: str) -> Styled:
    return Styled(words, "dim")


def bold(words: str) -> Styled:
    return Styled(words, "bold")


def entity_id(id: str | None) -> Styled:
    return Styled(id or "", "cyan")


def state(*words: str) -> Styled:
    """Join state words, as in `active, stale`, in the colour of the last word that has a colour."""
    style = ""
    for word in words:
        style = _STYLE_OF.get(word, style)
    return Styled(", ".join(words), style)


def flags(**values: object) -> list[str]:
    """Return the names of the arguments that are true."""
    return [flag for flag, value in values.items() if value]


def when(moment: str | None) -> str:
    """Format a time: relative on a terminal, and as RFC 3339 in a pipe."""
    if moment is None:
        return "never"
    if sys.stdout.isatty():
        return relative(moment)
    return moment


def last_seen(moment: str | None) -> str:
    if not moment:
        return "never seen"
    return f"last seen {when(moment)}"


def activity(agent: ActivityJson) -> str:
    """Word an agent's activity as "idle 5m", with its age if it is hearsay. "" if it has none."""
    if not agent["activity"] or not agent["activity_since"]:
        return ""
    elapsed = clock.now() - clock.from_rfc3339(agent["activity_since"])
    words = f"{agent['activity']} {clock.span(max(elapsed, 0))}"
    if agent["activity_as_of"]:
        words += f", as of {relative(agent['activity_as_of'])}"
    return Styled(words, _STYLE_OF.get(agent["activity"], ""))


def relative(moment: str) -> str:
    """Format an RFC 3339 time as "5m ago" or "in 2h"."""
    then = clock.from_rfc3339(moment)
    ahead = then - clock.now()
    if ahead > _CLOCK_SLACK:
        return f"in {clock.span(ahead)}"
    return clock.ago(then)


def table(
    row: Callable[[Item], Row],
    heads: Sequence[str],
    *,
    empty: str,
    next_step: str = "",
) -> Renderer[Listing[Item]]:
    """Make a renderer that shows a listing as a table, or says `empty` if it has no items."""

    def render(listing: Listing[Item]) -> Iterator[Part]:
        if listing["items"]:
            yield Table(map(row, listing["items"]), heads)
        end_listing(listing, empty=empty, next_step=next_step)

    return render


def end_listing(listing: Listing[Item], *, empty: str, next_step: str = "") -> None:
    """Say that a listing is empty, or that it was cut short, or else what to do next."""
    shown = len(listing["items"])
    if shown == 0:
        message(empty)
    elif shown < listing["total"]:
        message(f"{shown} of {listing['total']:,}; --limit 0 shows all")
    elif next_step:
        hint(next_step)
