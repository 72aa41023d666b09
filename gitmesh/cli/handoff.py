"""`mesh handoff`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import click

from gitmesh import text
from gitmesh.cli import detail_sections, details, output
from gitmesh.cli.arguments import AGENT, HANDOFF, TASK, TEXT
from gitmesh.cli.command import command
from gitmesh.cli.layout import Part, Row
from gitmesh.cli.root import mesh as root
from gitmesh.errors import Conflict
from gitmesh.mesh import Mesh

if TYPE_CHECKING:
    from gitmesh.json_types.common import Listing
    from gitmesh.json_types.handoffs import (
        AcceptedHandoff,
        DraftedHandoff,
        HandoffJson,
        Precondition,
    )

    Handoff = HandoffJson | DraftedHandoff

_FILES_NAMED = 8
_UNANSWERED = ("queued", "offline", "blocked")
_NEXT_STEPS = {
    "held": "a person sends it with `mesh outbox release {id}`",
    "queued": "{to} runs `mesh handoff accept {id}{apply}`",
    "offline": "{to} runs `mesh handoff accept {id}{apply}` when it is back",
    "blocked": "mend what failed; {to} then runs `mesh handoff check {id}`",
    "accepted": "`mesh brief` leads with the capsule",
    "declined": "the task stays with its owner, who can offer it to another",
    "cancelled": "the task stays with its owner",
}
_OFFER_AGAIN = "`mesh handoff cancel {id}`, then offer it again: after a commit, or --with-changes"

_id = click.argument("handoff", type=HANDOFF, metavar="ID")


@root.group()
def handoff() -> None:
    """Pass a task to another agent, on any computer.

    There is often no need: `mesh work` and `mesh task start --next` take whatever is ready. To
    choose who does a task, there are four ways.

    \b
    mesh task start ID --to AGENT
        A person assigns a task that exists. The agent owns it at once.
    mesh trigger AGENT TITLE
        A new task, which is reserved until that agent or client starts it.
    mesh handoff create ID --to AGENT
        Work that is begun goes on elsewhere, if the other accepts.
        --with-changes sends the uncommitted files too.
    mesh task start ID --takeover
        The owner has gone silent, so the caller goes on without asking.
        --apply brings the owner's files, if this computer has them.
    """


def _route(handoff: Handoff) -> str:
    return f"from {output.name(handoff['from_name'])} to {output.name(handoff['to_name'])}"


def _row(handoff: HandoffJson) -> Row:
    return [
        output.entity_id(handoff["id"]),
        output.state(handoff["state"]),
        handoff["task"],
        _route(handoff),
    ]


def _failed_preconditions(handoff: Handoff) -> list[Precondition]:
    return [each for each in handoff["checks"] if each["ok"] is False]


def _summary(handoff: Handoff, preconditions: list[Precondition]) -> Iterator[Part]:
    yield f"Handoff {handoff['id']} of {handoff['task']} {_route(handoff)} is {handoff['state']}"
    yield from detail_sections.precondition_parts(preconditions, details.INDENT)
    if handoff["left_out"]:
        yield f"Left out of the snapshot: {text.some(handoff['left_out'], _FILES_NAMED)}"


def _hint_next_step(handoff: Handoff) -> None:
    next_step = _NEXT_STEPS.get(handoff["state"])
    failed = [each["name"] for each in _failed_preconditions(handoff)]
    if handoff["state"] == "blocked" and "changes" in failed:
        next_step = _OFFER_AGAIN
    if next_step is None:
        return
    apply = ""
    if handoff.get("snapshot"):  # a draft has none
        apply = " --apply"
    to = output.name(handoff["to_name"])
    output.hint(next_step.format(id=handoff["id"], to=to, apply=apply))


def _render(handoff: Handoff) -> Iterator[Part]:
    failed = []
    if handoff["state"] in _UNANSWERED:
        failed = _failed_preconditions(handoff)
    yield from _summary(handoff, failed)
    _hint_next_step(handoff)


def _render_accepted(handoff: AcceptedHandoff) -> Iterator[Part]:
    yield from _summary(handoff, [])
    if handoff["applied"]:
        yield f"Applied, uncommitted: {text.some(handoff['applied'], _FILES_NAMED)}"
    _hint_next_step(handoff)


def _render_preconditions(handoff: HandoffJson) -> Iterator[Part]:
    yield from _summary(handoff, handoff["checks"])
    if handoff["checked_at"]:
        yield output.dim(f"The destination last checked {output.when(handoff['checked_at'])}.")
    _hint_next_step(handoff)


def _preconditions_status(handoff: HandoffJson) -> int:
    if handoff["state"] in ("queued", "accepted"):
        return 0
    return Conflict.exit_status


@command(
    handoff,
    "create",
    example='mesh handoff create t-3k9 --to codex-1 --remaining "Add a test" --with-changes',
    render=_render,
    creates=True,
)
@click.argument("task", type=TASK, required=False)
@click.option(
    "--from",
    "from_agent",
    type=AGENT,
    metavar="AGENT",
    help="Hand over the task that AGENT was working on.",
)
@click.option(
    "--to",
    required=True,
    type=AGENT,
    metavar="AGENT",
    help="Offer it to AGENT, or to the workers of CLIENT or CLIENT@COMPUTER.",
)
@click.option("--comment", type=TEXT, help="A note for the new owner.")
@click.option("--remaining", type=TEXT, multiple=True, help="A step that is left to do.")
@click.option("--with-changes", is_flag=True, help="Send uncommitted and unpushed work too.")
def create(
    mesh: Mesh,
    task: str | None,
    from_agent: str | None,
    to: str,
    comment: str | None,
    remaining: Sequence[str],
    with_changes: bool,
    key: str | None,
) -> Handoff:
    """Offer a task to an agent. It gets a capsule: a summary of the work so far."""
    if (task is None) == (from_agent is None):  # neither, or both
        raise click.UsageError("give a TASK, or --from AGENT")
    return mesh.handoff_create(
        task,
        to=to,
        from_agent=from_agent,
        comment=comment,
        remaining=remaining,
        with_changes=with_changes,
        key=key,
    )


@command(
    handoff,
    "list",
    example="mesh handoff list",
    render=output.table(_row, ["id", "state", "task", "route"], empty="No handoffs."),
    lists=True,
)
def list_handoffs(mesh: Mesh, limit: int) -> Listing[HandoffJson]:
    """List handoffs, with the unanswered ones first."""
    return mesh.handoff_list(limit=limit)


@command(
    handoff,
    "check",
    example="mesh handoff check h-2mv",
    render=_render_preconditions,
    writes=True,
    exit_status=_preconditions_status,
)
@_id
def check(mesh: Mesh, handoff: str) -> HandoffJson:
    """Test the seven preconditions for accepting a handoff here. Exits 3 if any fails."""
    return mesh.handoff_check(handoff)


@command(
    handoff,
    "accept",
    example="mesh handoff accept h-2mv --apply",
    render=_render_accepted,
    writes=True,
)
@_id
@click.option(
    "--apply",
    is_flag=True,
    help="Apply the changes that came with the handoff to this checkout, which must be clean.",
)
def accept(mesh: Mesh, handoff: str, apply: bool) -> AcceptedHandoff:
    """Take the offered task, with its claims and mail. Exits 3 if a precondition fails."""
    return mesh.handoff_accept(handoff, apply=apply)


@command(
    handoff,
    "decline",
    example='mesh handoff decline h-2mv --why "No device here"',
    render=_render,
    writes=True,
)
@_id
@click.option("--why", type=TEXT, required=True, help="The reason.")
def decline(mesh: Mesh, handoff: str, why: str) -> HandoffJson:
    """Decline a task that was offered to you."""
    return mesh.handoff_decline(handoff, why=why)


@command(handoff, "cancel", example="mesh handoff cancel h-2mv", render=_render, writes=True)
@_id
def cancel(mesh: Mesh, handoff: str) -> HandoffJson:
    """Withdraw the offer of a task."""
    return mesh.handoff_cancel(handoff)
