"""`mesh status`: one screen, the most urgent first."""

from __future__ import annotations

import shutil
import sys
import time
from collections.abc import Iterator

import click
from click.core import ParameterSource

from gitmesh import text
from gitmesh.cli import layout, output, status_plan
from gitmesh.cli.command import command
from gitmesh.cli.layout import Part, Styled, Table
from gitmesh.cli.output import dim
from gitmesh.cli.root import mesh as root
from gitmesh.cli.status_rows import Row, Rows, Section
from gitmesh.errors import MeshError
from gitmesh.mesh import Mesh
from gitmesh.records.envelope import Json

_WIDE = 120  # columns, from which there is room for each item's command
_DOUBLE = 150  # and from which agents can stand in two columns
_OF_HOOKS = ("hooks", "program", "clients", "hook errors")  # of the doctor's checks
_REFRESH = 2.0  # seconds


def screen(found: Json, columns: int | None, lines: int | None, *, whole: bool) -> Iterator[Part]:
    """The screen for a terminal of that size, or for a pipe. `whole` leaves nothing out."""
    rows = Rows(found, terminal=columns is not None, wide=(columns or _WIDE) >= _WIDE)
    sections, foot = rows.sections(), list(_foot(found, rows.next_step()))
    if columns and lines and not whole:
        room = lines - 1 - sum(-(-layout.width("".join(line)) // columns) for line in foot)
        plan = status_plan.fitted(sections, room, abreast=2 if columns >= _DOUBLE else 1)
    else:
        plan = status_plan.unbounded(sections, whole=whole)
    yield _head(found)
    for section, share, abreast in plan.shown:
        yield from [""] * plan.spaced
        yield from _section(section, share, abreast)
    yield from [""] * plan.spaced
    if plan.counted:
        counts = ", ".join(f"{each.title.lower()} {each.total:,}" for each in plan.counted)
        yield Styled("Also   ", "bold"), counts
    yield from foot


def _section(section: Section, lines: int, abreast: int) -> Iterator[Part]:
    rows = section.rows[: lines * abreast]
    count = f" {section.total:,}"
    if len(rows) < section.total:
        count = f" {len(rows)} of {section.total:,}; `{section.rest}` has the rest"
    yield Styled(section.title, f"bold {section.style}"), dim(count)
    yield Table(_side_by_side(rows) if abreast == 2 else rows, indent=2, one_line=True)


def _side_by_side(rows: list[Row]) -> list[Row]:
    half = (len(rows) + 1) // 2
    right = [*rows[half:], [""] * len(rows[0])]
    return [[*one, dim("│"), *other] for one, other in zip(rows[:half], right, strict=False)]


def _head(found: Json) -> tuple[str, ...]:
    you = found["you"]
    counts = [
        f"{n:,} {status}" for status, n in found["tasks"].items() if n and status != "dropped"
    ]
    tasks = f"tasks: {', '.join(counts)}" if counts else "no tasks"
    return Styled(f"{text.word(you['name'])} on {output.name(you, 'computer')}", "bold"), dim(
        f"  {tasks}"
    )


def _foot(found: Json, step: str | None) -> Iterator[tuple[str, ...]]:
    failing = [check for check in found["checks"] if not check["ok"]]
    yield Styled("Sync   ", "bold"), *_sync(found["sync"])
    if not any(check["name"] in _OF_HOOKS for check in failing):
        hooks = next(check for check in found["checks"] if check["name"] == "hooks")
        yield Styled("Hooks  ", "bold"), hooks["detail"]
    for check in failing:
        detail = f"{check['name']}: {text.one_line(check['detail'], 200)}"
        yield Styled("Fault  ", "bold red"), detail, dim(f"; fix: {check['fix'] or 'mesh doctor'}")
    if step:
        yield Styled("Next   ", "bold"), step


def _sync(sync: Json) -> Iterator[str]:
    if sync["remote"] is None:
        yield "local to this clone"
        return
    fetched = f"fetched {output.relative(sync['fetched_at'])}" if sync["fetched_at"] else None
    yield f"{text.word(sync['remote'])}{', automatic' * sync['auto']}, {fetched or 'never fetched'}"
    if sync["unpublished"]:
        yield f", {text.count(sync['unpublished'], 'record')} to publish"
    if not sync["current"]:
        yield Styled("; other computers' work is unknown until `mesh sync`", "yellow")


def _show(found: Json) -> Iterator[Part]:
    source = click.get_current_context().get_parameter_source("limit")
    whole = source is ParameterSource.COMMANDLINE
    if not sys.stdout.isatty():
        return screen(found, None, None, whole=whole)
    columns, lines = shutil.get_terminal_size()
    return screen(found, columns, lines - 2, whole=whole)  # the command and the prompt stay in view


@command(root, "status", "mesh status --watch", _show, lists=True)
@click.option("--watch", is_flag=True, help="Keep it live, until Ctrl-C.")
def status(mesh: Mesh, watch: bool, limit: int) -> Json:
    """Show what waits on you, overlaps, who is at work, and what is ready.

    On a terminal it is cut to one screen, unless --limit is given. In a pipe, --watch prints it
    again whenever it changes; with --json, as one document a line.
    """
    as_json = click.get_current_context().params["as_json"]
    found = mesh.status(limit=limit)
    if watch and sys.stdout.isatty() and not as_json:
        _watch(mesh, found, limit)
    last = None
    while watch:
        if found != last:
            output.result(found, _show, as_json)
            output.warn(mesh.warnings)
            sys.stdout.flush()
        time.sleep(_REFRESH)
        last, found = found, mesh.status(limit=limit)
    return found


def _watch(mesh: Mesh, found: Json, limit: int) -> None:
    from rich.live import Live

    from gitmesh.cli import terminal

    console, mesh.progress = terminal.console(), None
    notes, due = list(mesh.warnings), time.monotonic() + _REFRESH
    drawn = None
    with Live(console=console, screen=True, auto_refresh=False) as live:
        while True:
            if (now := time.monotonic()) >= due:
                try:
                    found, notes = mesh.status(limit=limit), list(mesh.warnings)
                except MeshError as error:  # a config file that is half saved, for one
                    notes = [f"this is not current: {error.message}"]
                # A large repository is looked at less often, and never kept busy.
                due = time.monotonic() + max(_REFRESH, 4 * (time.monotonic() - now))
            if drawn != (drawn := (console.size, due)):
                parts = screen(found, console.width, console.height - len(notes), whole=False)
                warned = (Styled(f"warning: {note}", "yellow") for note in notes)
                live.update(terminal.page(console, [*parts, *warned]), refresh=True)
            time.sleep(0.2)
