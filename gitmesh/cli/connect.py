"""`mesh mcp`, `mesh import` and `mesh export`."""

from __future__ import annotations

import json
from collections.abc import Iterator
from importlib.util import find_spec

import click

from gitmesh.cli import output
from gitmesh.cli.command import command
from gitmesh.cli.layout import Part
from gitmesh.cli.root import mesh as root
from gitmesh.errors import NotFound
from gitmesh.mesh import Mesh
from gitmesh.records.envelope import Json


@command(root, "mcp", "mesh mcp", lambda found: [], opens=False)
def mcp(caller: str | None) -> Json:
    """Serve the mesh's tools to a client, over stdio."""
    if find_spec("mcp") is None:
        raise NotFound("the MCP SDK is not installed", "install gitmesh with its `mcp` extra")
    from gitmesh.mcp import serve

    serve(".", caller)
    raise click.exceptions.Exit


@root.group("import")
def import_() -> None:
    """Bring in another tracker's export."""


def _imported(found: Json) -> Iterator[Part]:
    yield "Imported {imported:,}; unchanged {unchanged:,}; skipped {skipped:,}.".format(**found)
    yield from (f"  {note}" for note in found["notes"])
    output.hint("mesh task ready")


@command(import_, "beads", "mesh import beads .beads/issues.jsonl", _imported, writes=True)
@click.argument("file", type=click.Path(readable=False))
def beads(mesh: Mesh, file: str) -> Json:
    """Import a Beads export. Importing again doubles nothing. For people."""
    return mesh.import_beads(file)


@command(root, "export", "mesh export > mesh.jsonl", lambda found: [])
def export(mesh: Mesh) -> Json:
    """Print every record and message, as JSON Lines."""
    if click.get_current_context().params["as_json"]:
        items: list[Json] = []
        return mesh.export(lambda line: items.append(json.loads(line))) | {"items": items}
    if marker := mesh.export(print).get("marker"):
        output.message(marker)  # not among the lines, which must all be records
    return {}
