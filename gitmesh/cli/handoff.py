"""`mesh handoff`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import click

from gitmesh import text
from gitmesh.cli import output
from gitmesh.cli.arguments import AGENT, HANDOFF, TASK, TEXT
from gitmesh.cli.command import command
from gitmesh.cli.layout import Part, Styled
from gitmesh.cli.root import mesh as root
from gitmesh.errors import Conflict
from gitmesh.mesh import Mesh
from gitmesh.records.envelope import Json

_id = click.argument("handoff", type=HANDOFF, metavar="ID")
_NEXT = {
    "held": "a person sends it with `mesh outbox release {id}`",
    "queued": "{to} runs `mesh handoff accept {id}{apply}`",
    "offline": "{to} runs `mesh handoff accept {id}{apply}` when it is back",
    "blocked": "mend what failed; {to} then runs `mesh handoff check {id}`",
    "accepted": "`mesh brief` leads with the capsule",
    "declined": "the task stays with its owner, who can offer it to another",
    "cancelled": "the task stays with its owner",
}


@root.group()
def handoff() -> None:
    """Pass a task to another agent, on any computer."""


def _row(handoff: Json) -> list[str]:
    route = f"from {output.name(handoff, 'from')} to {output.name(handoff, 'to')}"
    return [output.ref(handoff["id"]), output.state(handoff["state"]), handoff["task"], route]


def checks(handoff: Json, *, failing: bool = False) -> Iterator[Part]:
    marks = {True: Styled("ok", "green"), False: Styled("FAILED", "red"), None: "not run"}
    for check in handoff["checks"]:
        if not failing or check["ok"] is False:
            mark = marks[check["ok"]]
            # Not a table, which would cut the reason short.
            gap = " " * (9 - len(mark))
            yield f"  {check['name']:<12}", mark, gap, text.one_line(check["reason"])


def _state(handoff: Json, *, failing: bool = True) -> Iterator[Part]:
    _, state, task, route = _row(handoff)
    yield f"Handoff {handoff['id']} of {task} {route} is {state}"
    if state in ("queued", "offline", "blocked") or not failing:
        yield from checks(handoff, failing=failing)
    if handoff.get("left_out"):
        yield f"Left out of the snapshot: {text.some(handoff['left_out'], 8)}"
    if handoff.get("applied"):
        yield f"Applied, uncommitted: {text.some(handoff['applied'], 8)}"
    if not failing and handoff["checked_at"]:
        yield output.dim(f"The destination last checked {output.when(handoff['checked_at'])}.")
    if then := _next(handoff):
        apply = " --apply" if handoff.get("snapshot") else ""
        output.hint(then.format(id=handoff["id"], to=output.name(handoff, "to"), apply=apply))


def _next(handoff: Json) -> str | None:
    if handoff["state"] == "blocked" and any(
        check["name"] == "changes" and check["ok"] is False for check in handoff["checks"]
    ):
        return "`mesh handoff cancel {id}`, then offer it again: after a commit, or --with-changes"
    return _NEXT.get(handoff["state"])


@command(
    handoff,
    "create",
    'mesh handoff create t-3k9 --to codex-1 --remaining "Add a test" --with-changes',
    _state,
    makes=True,
)
@click.argument("task", type=TASK, required=False)
@click.option(
    "--from", "from_agent", type=AGENT, metavar="AGENT", help="Hand over what AGENT was doing."
)
@click.option("--to", required=True, type=AGENT, metavar="AGENT", help="Who is offered it.")
@click.option("--comment", type=TEXT, help="What the records do not say.")
@click.option("--remaining", type=TEXT, multiple=True, help="A step that is left.")
@click.option("--with-changes", is_flag=True, help="Send uncommitted and unpushed work too.")
def create(mesh: Mesh, **options: Any) -> Json:
    """Offer a task to an agent, with a capsule of what is known."""
    if (options["task"] is None) == (options["from_agent"] is None):
        raise click.UsageError("give a TASK, or --from AGENT")
    return mesh.handoff_create(**options)


@command(
    handoff,
    "list",
    "mesh handoff list",
    output.table(_row, "id,state,task,route", "No handoffs."),
    lists=True,
)
def list_(mesh: Mesh, limit: int) -> Json:
    """List handoffs, the unanswered first."""
    return mesh.handoff_list(limit=limit)


@command(
    handoff,
    "check",
    "mesh handoff check h-2mv",
    lambda found: _state(found, failing=False),
    writes=True,
    status=lambda found: 0 if found["state"] in ("queued", "accepted") else Conflict.exit_status,
)
@_id
def check(mesh: Mesh, handoff: str) -> Json:
    """Run the seven checks, as the destination. Exit 3 while one fails."""
    return mesh.handoff_check(handoff)


@command(handoff, "accept", "mesh handoff accept h-2mv --apply", _state, writes=True)
@_id
@click.option("--apply", is_flag=True, help="Bring its snapshot into this clean checkout.")
def accept(mesh: Mesh, **options: Any) -> Json:
    """Take the task, with its claims and mail. Exit 3 while a check fails."""
    return mesh.handoff_accept(**options)


@command(
    handoff, "decline", 'mesh handoff decline h-2mv --why "No device here"', _state, writes=True
)
@_id
@click.option("--why", type=TEXT, required=True, help="The reason.")
def decline(mesh: Mesh, **options: Any) -> Json:
    """Turn an offer down."""
    return mesh.handoff_decline(**options)


@command(handoff, "cancel", "mesh handoff cancel h-2mv", _state, writes=True)
@_id
def cancel(mesh: Mesh, handoff: str) -> Json:
    """Withdraw an offer."""
    return mesh.handoff_cancel(handoff)
