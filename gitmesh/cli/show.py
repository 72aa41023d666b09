"""`mesh show`: every field that has a value, with others' words marked as theirs."""

from __future__ import annotations

import json
from collections.abc import Iterator

import click

from gitmesh import text
from gitmesh.cli import output
from gitmesh.cli.command import command
from gitmesh.cli.root import mesh as root
from gitmesh.mesh import Mesh
from gitmesh.records.envelope import Json

_WORDS = {"title", "description", "text", "why", "retired_why", "subject", "body", "comment"}
_WORDS |= {"blocked", "result", "verify", "command", "output", "goal", "url"}
_HIDDEN = {"id", "type", "marker", "hold"}


def fields(entity: Json) -> Iterator[str]:
    for field, value in entity.items():
        is_name = field.endswith("_name") and field.removesuffix("_name") in entity
        if field in _HIDDEN or is_name or value is False or value in (None, "", [], {}):
            continue
        label = field.replace("_", " ")
        if f"{field}_name" in entity:
            yield f"{label}: {output.name(entity, field)}"
        elif isinstance(value, str) and field in _WORDS:
            short = "\n" not in value and len(value) < 200
            yield from (
                [f"{label}: {output.said(value, 200)}"]
                if short
                else [f"{label}:", *output.block(value)]
            )
        elif isinstance(value, dict) and field != "body":
            yield from [f"{label}:", *(f"  {line}" for line in fields(value))]
        elif isinstance(value, list) and isinstance(value[0], dict):
            yield f"{label}:"
            for item in value:
                lines = [*([item["id"]] if "id" in item else []), *fields(item)]
                yield from (f"  {'-' if n == 0 else ' '} {line}" for n, line in enumerate(lines))
        else:
            yield f"{label}: {_value(field, value)}"


def _value(field: str, value: object) -> str:
    if isinstance(value, list):
        return ", ".join(_value(field, each) for each in value)
    if not isinstance(value, str):
        return "yes" if value is True else json.dumps(value, ensure_ascii=False)
    return output.when(value) if field.endswith(("_at", "seen")) else text.word(value, 500)


def _entity(entity: Json) -> list[str]:
    return [f"{entity['type']} {entity['id']}", *fields(entity)]


@command(root, "show", "mesh show t-3k9", _entity)
@click.argument("id")
def show(mesh: Mesh, id: str) -> Json:
    """Show anything that has an id, in full."""
    return mesh.show(id)
