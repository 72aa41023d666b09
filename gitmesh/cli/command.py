"""What all commands share: their common options, and how a result is printed."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

import click

from gitmesh.cli import output
from gitmesh.cli.arguments import AGENT
from gitmesh.cli.output import Show
from gitmesh.cli.progress import Bar
from gitmesh.cli.root import Command
from gitmesh.mesh import Mesh
from gitmesh.records.envelope import Json
from gitmesh.store.lock import ReadOnly

Action = Callable[..., Json]

# The MCP tool that does a command's write, for an agent whose shell cannot write to `.git`.
_TOOLS = {"mail send": "mail_send", "mail reply": "mail_send", "mail": "mail"} | {
    name: name for name in ("task", "claim", "decision", "attempt", "trigger", "handoff")
}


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

    One that `writes` takes --sync, one that `makes` something --key too, and one that `lists`
    --limit. Where it `opens` no mesh, the action is given the name after --as.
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
        options.append(
            click.Option(["--as", "as_agent"], type=AGENT, metavar="AGENT", help="Act as AGENT.")
        )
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
        with Bar() as mesh.progress:
            return action(mesh, **options)
    except ReadOnly as error:
        path = click.get_current_context().command_path.removeprefix("mesh ")
        if tool := _TOOLS.get(path) or _TOOLS.get(path.partition(" ")[0]):
            error.hint = f"from a sandbox, use the `{tool}` tool of the mesh MCP server"
        raise
    finally:
        output.warn(mesh.warnings)
