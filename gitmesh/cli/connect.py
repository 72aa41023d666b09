"""`mesh mcp` and `mesh export`."""

from __future__ import annotations

import json
from importlib.util import find_spec
from typing import TYPE_CHECKING, NoReturn

import click

from gitmesh.cli import output
from gitmesh.cli.command import command, command_without_mesh, flag_given
from gitmesh.cli.layout import Part
from gitmesh.cli.root import mesh as root
from gitmesh.errors import NotFound
from gitmesh.mcp import idle
from gitmesh.mesh import Mesh

if TYPE_CHECKING:
    from gitmesh.json_types.common import Output
    from gitmesh.json_types.views import Exported

    class ExportedRecords(Exported):
        items: list[object]


def _render_nothing(result: Output) -> list[Part]:
    return []


@command_without_mesh(root, "mcp", example="mesh mcp", render=_render_nothing)
@click.option(
    "--compact",
    is_flag=True,
    help="Answer lists with short rows, and offer no tools outside a mesh. `init` registers this.",
)
def mcp(caller: str | None, compact: bool) -> NoReturn:
    """Serve the mesh's MCP tools to a client, over stdio."""
    if find_spec("mcp") is None:
        raise NotFound("the MCP SDK is not installed", "install gitmesh with its `mcp` extra")
    if compact and not idle.is_in_mesh("."):
        idle.serve()
    else:
        from gitmesh.mcp import server  # the SDK is optional, and slow to load

        server.serve(".", caller, compact=compact)
    raise click.exceptions.Exit  # stdout is the protocol's, so no result may be printed


@command(root, "export", example="mesh export > mesh.jsonl", render=_render_nothing)
@click.option("--all", "everything", is_flag=True, help="Also fetch and print the archives.")
def export(mesh: Mesh, everything: bool) -> Output:
    """Print every record and message, as JSON Lines."""
    if flag_given("as_json"):
        return _export_as_document(mesh, everything)
    summary = mesh.export(print, all=everything)
    if taint_tag := output.taint_tag(summary):
        output.message(taint_tag)  # on stderr, because every line of stdout must be a record
    return {}


def _export_as_document(mesh: Mesh, everything: bool) -> ExportedRecords:
    lines: list[str] = []
    summary: Exported = mesh.export(lines.append, all=everything)
    return {**summary, "items": [json.loads(line) for line in lines]}
