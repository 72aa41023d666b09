"""`mesh claim` and `mesh conflicts`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import click

from gitmesh import text
from gitmesh.cli import output
from gitmesh.cli.command import command
from gitmesh.cli.layout import Part, Styled
from gitmesh.cli.root import mesh as root
from gitmesh.errors import Conflict
from gitmesh.mesh import Mesh
from gitmesh.records.envelope import Json


@root.group()
def claim() -> None:
    """See and say who is changing which files."""


def _holder(claim: Json) -> str:
    return output.name(claim, "agent") if claim["agent"] else "someone"


def row(claim: Json) -> list[str]:
    until = f"expires {output.when(claim['expires_at'])}" if claim["expires_at"] else "uncommitted"
    whose = [_holder(claim), output.place(claim), output.ref(claim["task"])]
    return [text.word(claim["path"], 200), *whose, claim["source"], output.dim(until)]


def _overlap(overlap: Json) -> list[str]:
    merges = {"clean": Styled("merges cleanly", "green"), "conflict": Styled("conflicts", "red")}
    theirs = "" if overlap["claimed"] == overlap["path"] else text.word(overlap["claimed"], 200)
    return [
        text.word(overlap["path"] or ".", 200),
        output.state(overlap["kind"]),
        _holder(overlap),
        theirs,
        output.place(overlap),
        output.ref(overlap["task"]),
        output.dim(output.when(overlap["claimed_at"])),
        merges.get(overlap["merge"], ""),
    ]


def _overlaps(found: Json) -> Iterator[Part]:
    heads = "path,overlap,holder,claimed,where,task,when,merge"
    yield from output.table(_overlap, heads, "No overlap is known.")(found)
    if found["serious"] and (first := found["items"][0])["agent"]:
        output.hint(f"`mesh mail send {output.name(first, 'agent')} TEXT` reaches them")


def _added(found: Json) -> Iterator[Part]:
    for each in found["items"]:
        until = output.when(each["expires_at"])
        yield f"Claimed {text.word(each['path'], 200)} ({each['id']}, expires {until})"
    output.hint("`mesh claim release` when you are done")


def _released(found: Json) -> Iterator[Part]:
    for each in found["items"]:
        yield f"Released {text.word(each['path'], 200)}, which {_holder(each)} had claimed"
    output.after_list(found, "You had no claims.", "`mesh claim list` shows what is left")


@command(claim, "add", "mesh claim add 'src/auth/**' --for 2h", _added, makes=True)
@click.argument("patterns", metavar="PATTERN...", nargs=-1, required=True)
@click.option("--for", "duration", metavar="DURATION", help="How long. [claims.ttl]")
def add(mesh: Mesh, **options: Any) -> Json:
    """Claim paths or gitignore patterns before writing them."""
    return mesh.claim_add(**options)


@command(
    claim,
    "list",
    "mesh claim list",
    output.table(row, "path,holder,where,task,source,until", "Nothing is claimed."),
    lists=True,
)
def list_(mesh: Mesh, limit: int) -> Json:
    """List live claims, and the changed files of this computer's checkouts."""
    return mesh.claim_list(limit=limit)


@command(
    claim,
    "release",
    "mesh claim release src/api.py",
    _released,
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
    _overlaps,
    lists=True,
    status=lambda found: Conflict.exit_status if found["serious"] else 0,
)
@click.argument(
    "names", type=click.Path(readable=False), metavar="PATH...", nargs=-1, required=True
)
def check(mesh: Mesh, **options: Any) -> Json:
    """List the overlaps on paths, and claim nothing. Exit 3 on an exact or logical one."""
    return mesh.claim_check(**options)


def _conflict(conflict: Json) -> list[str]:
    def side(n: int) -> str:
        agent, checkout = (text.word(conflict[f][n]) for f in ("agent_names", "checkout_names"))
        if (moment := conflict["last_seen"][n]) is None:
            return f"{agent} in {checkout}"
        computer = text.word(conflict["computer_names"][n])
        return f"{agent} in {checkout} on {computer} (as of {output.when(moment)})"

    spans = [
        f"{first}" if first == last else f"{first}-{last}" for first, last in conflict["lines"]
    ]
    noun = "line" if len(spans) == 1 and spans[0].isdigit() else "lines"
    return [
        text.word(conflict["path"], 200),
        f"{noun} {', '.join(spans)}" if spans else "whole file",
        f"{side(0)} and {side(1)}",
    ]


def _conflicts(found: Json) -> Iterator[Part]:
    yield from output.table(
        _conflict,
        "path,where,between",
        "No conflicts among what could be compared." if found["unknown"] else "No conflicts.",
    )(found)
    for other in found["unknown"]:
        age = f", {output.seen(other['last_seen'])}" if other["last_seen"] else ""
        paths = f" ({text.some(other['paths'])})" if other["paths"] else ""
        yield f"unknown: {output.place(other)}{age}: {other['reason']}{paths}"
    if found["items"]:
        output.hint("`mesh why PATH` says what each side is doing")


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
