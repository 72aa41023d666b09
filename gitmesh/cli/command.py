"""What all commands share: their common options, text from stdin, and how a result is printed."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable
from typing import Any

import click

from gitmesh.cli import output
from gitmesh.errors import Invalid
from gitmesh.mesh import Mesh
from gitmesh.records import limits
from gitmesh.records.envelope import Json
from gitmesh.store.store import ReadOnly

Action = Callable[..., Json]
Show = Callable[[Json], Iterable[str]]

# The MCP tool that does a command's write, for an agent whose shell cannot write to `.git`.
_TOOLS = {"mail send": "mail_send", "mail reply": "mail_send", "mail": "mail"} | {
    name: name for name in ("task", "claim", "decision", "attempt", "trigger", "handoff")
}


class Text(click.ParamType[str]):
    """`-` reads stdin, and no further than it takes to know that it is too long."""

    name = "text"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        if value != "-" or (ctx and ctx.resilient_parsing):
            return str(value)
        content = sys.stdin.buffer.read(4 * limits.TEXT)
        if len(content) == 4 * limits.TEXT:
            raise Invalid("the text on stdin is over the limit of 64 KiB", "shorten it")
        try:
            return content.decode("utf-8-sig")
        except UnicodeError:
            raise Invalid("the text on stdin is not UTF-8", "convert it, with iconv") from None


TEXT = Text()


class Command(click.Command):
    example = ""

    def format_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        formatter.write(f"Example: {self.example}\n\n")
        super().format_help(ctx, formatter)


def command(
    group: click.Group,
    name: str,
    example: str,
    show: Show,
    *,
    writes: bool = False,
    makes: bool = False,
    lists: bool = False,
    status: Callable[[Json], int] | None = None,
    opens: bool = True,
) -> Callable[[Action], click.Command]:
    """Add a command that calls an action with the open `Mesh`, and prints what that returns.

    One that `writes` takes --sync; one that `makes` something, --key too; one that `lists`, --limit.
    Where it `opens` no mesh, the action is given the name after --as instead.
    """

    def add(action: Action) -> click.Command:
        def call(as_json: bool, as_agent: str | None, sync: bool = False, **options: Any) -> int:
            if not opens:
                result = action(as_agent, **options)
            else:
                result = _perform(action, Mesh.open(".", as_agent, sync=sync), options)
            output.result(result, show, as_json)
            return status(result) if status else 0

        options = [*reversed(getattr(action, "__click_params__", []))]
        if lists:
            limit: Json = {"type": click.IntRange(0), "default": 50, "metavar": "N"}
            options.append(click.Option(["--limit"], help="At most N; 0 for all. [50]", **limit))
        if makes:
            options.append(
                click.Option(["--key"], metavar="KEY", help="A retry with KEY makes no second.")
            )
        if writes or makes:
            options.append(click.Option(["--sync"], is_flag=True, help="Fetch, write, publish."))
        options.append(click.Option(["--as", "as_agent"], metavar="AGENT", help="Act as AGENT."))
        options.append(
            click.Option(["--json", "as_json"], is_flag=True, help="Print one JSON document.")
        )
        made = Command(name, callback=call, params=options, help=action.__doc__)
        made.example = example
        group.add_command(made)
        return made

    return add


def _perform(action: Action, mesh: Mesh, options: Json) -> Json:
    mesh.interactive = sys.stdin.isatty() and sys.stderr.isatty()
    try:
        return action(mesh, **options)
    except ReadOnly as error:
        path = click.get_current_context().command_path.removeprefix("mesh ")
        if tool := _TOOLS.get(path) or _TOOLS.get(path.partition(" ")[0]):
            error.hint = f"from a sandbox, use the `{tool}` tool of the mesh MCP server"
        raise
    finally:
        for warning in mesh.warnings:
            output.message(f"warning: {warning}")
