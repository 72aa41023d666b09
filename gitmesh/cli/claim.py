"""`mesh claim` and `mesh conflicts`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import click

from gitmesh import text
from gitmesh.cli import output
from gitmesh.cli.command import command
from gitmesh.cli.root import mesh as root
from gitmesh.errors import Conflict
from gitmesh.mesh import Mesh
from gitmesh.records.envelope import Json


@root.group()
def claim() -> None:
    """See and say who is changing which files."""


def _where(claim: Json) -> str:
    return f"{output.name(claim, 'checkout')} on {output.name(claim, 'computer')}"


def row(claim: Json) -> list[str]:
    until = f"expires {output.when(claim['expires_at'])}" if claim["expires_at"] else "uncommitted"
    holder = output.name(claim, "agent")
    return [
        text.word(claim["path"], 200),
        holder,
        _where(claim),
        claim["task"] or "",
        claim["source"],
        until,
    ]


def _overlap(overlap: Json) -> list[str]:
    merge = {"clean": "merges cleanly", "conflict": "conflicts"}.get(overlap["merge"], "")
    theirs = "" if overlap["claimed"] == overlap["path"] else text.word(overlap["claimed"], 200)
    who = [output.name(overlap, "agent"), theirs, _where(overlap), overlap["task"] or ""]
    return [
        text.word(overlap["path"] or ".", 200),
        overlap["kind"],
        *who,
        output.when(overlap["claimed_at"]),
        merge,
    ]


def _added(found: Json) -> Iterator[str]:
    for each in found["items"]:
        yield f"Claimed {text.word(each['path'], 200)} ({each['id']}, expires {output.when(each['expires_at'])})"
    output.hint("`mesh claim release` when you are done")


@command(claim, "add", "mesh claim add 'src/auth/**' --for 2h", _added, makes=True)
@click.argument("patterns", metavar="PATTERN...", nargs=-1, required=True)
@click.option("--for", "duration", metavar="DURATION", help="How long. [claims.ttl]")
def add(mesh: Mesh, **options: Any) -> Json:
    """Claim paths or gitignore patterns before writing them."""
    return mesh.claim_add(**options)


@command(claim, "list", "mesh claim list", output.table(row, "Nothing is claimed."), lists=True)
def list_(mesh: Mesh, limit: int) -> Json:
    """List live claims, and the changed files of this computer's checkouts."""
    return mesh.claim_list(limit=limit)


@command(
    claim,
    "release",
    "mesh claim release src/api.py",
    output.table(lambda each: ["Released", *row(each)[:2]], "You had no claims."),
    writes=True,
)
@click.argument("patterns", metavar="[PATTERN]...", nargs=-1)
def release(mesh: Mesh, **options: Any) -> Json:
    """Release your claims, or those that match. A person may release another's."""
    return mesh.claim_release(**options)


@command(
    claim,
    "check",
    "mesh claim check src/api.py",
    output.table(_overlap, "No overlap is known."),
    lists=True,
    status=lambda found: Conflict.exit_status if found["serious"] else 0,
)
@click.argument("names", metavar="PATH...", nargs=-1, required=True)
def check(mesh: Mesh, **options: Any) -> Json:
    """List the overlaps on paths, and claim nothing. Exit 3 on an exact or logical one."""
    return mesh.claim_check(**options)


def _conflict(conflict: Json) -> list[str]:
    sides = zip(conflict["agent_names"], conflict["checkout_names"], strict=True)
    who = " and ".join(f"{text.word(agent)} in {text.word(checkout)}" for agent, checkout in sides)
    spans = [
        f"{first}" if first == last else f"{first}-{last}" for first, last in conflict["lines"]
    ]
    return [
        text.word(conflict["path"], 200),
        f"lines {', '.join(spans)}" if spans else "whole file",
        who,
    ]


def _conflicts(found: Json) -> Iterator[str]:
    yield from output.table(
        _conflict,
        "No conflicts among what could be compared." if found["unknown"] else "No conflicts.",
    )(found)
    for other in found["unknown"]:
        on = f" on {output.name(other, 'computer')}" if "computer" in other else ""
        paths = f" ({text.some(other['paths'])})" if other["paths"] else ""
        yield f"unknown: {output.name(other, 'checkout')}{on}: {other['reason']}{paths}"


@command(
    root,
    "conflicts",
    "mesh conflicts",
    _conflicts,
    lists=True,
    status=lambda found: Conflict.exit_status if found["total"] else 0,
)
def conflicts(mesh: Mesh, limit: int) -> Json:
    """Show which checkouts would really conflict. Exit 3 if any."""
    return mesh.conflicts(limit=limit)
