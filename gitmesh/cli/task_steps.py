"""The commands of `mesh task` that take a task a step on: from accepting it to closing it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import click

from gitmesh import text
from gitmesh.cli import output
from gitmesh.cli.arguments import AGENT, FINISHED_TASK, TASK, TEXT
from gitmesh.cli.command import command
from gitmesh.cli.layout import Part, Quote
from gitmesh.cli.task import changed, headline, id_argument, optional_id_argument, task
from gitmesh.mesh import Mesh
from gitmesh.records import limits

if TYPE_CHECKING:
    from gitmesh.json_types.common import Listing
    from gitmesh.json_types.handoffs import StartedTask
    from gitmesh.json_types.tasks import (
        AuthoredTask,
        ReviewedTask,
        TaskJson,
    )


def _render_started(task: StartedTask) -> Iterator[Part]:
    yield headline("Started", task)
    if changes := task["changes"]:
        branch = f"; start from branch {text.word(task['branch'])}" if task["branch"] else ""
        yield f"It was sent back by {output.name(changes['by_name'])}{branch}:"
        yield Quote(changes["text"])
    yield from _texts(task)
    for epic in task["epics"]:
        yield f"Part of {epic['id']} {output.quoted(epic['title'])}"
        yield Quote(epic["description"])
    if task["capsule"]:
        from gitmesh.cli import details  # the everyday task commands do not need it

        yield from details.capsule_parts(task["capsule"], details.INDENT)
    if task["applied"]:
        yield f"Applied, uncommitted: {text.some(task['applied'], 10)}"
    output.hint(
        "`mesh brief` says what is known; when it is finished, run its check, commit,"
        " and `mesh task submit --summary TEXT`"
    )


def _texts(task: TaskJson) -> Iterator[Part]:
    """Give a task's description and verify command in full."""
    if task["description"]:
        yield Quote(task["description"])
    if task["verify"]:
        yield "Verify:"
        yield Quote(task["verify"])


def _render_submitted(task: ReviewedTask) -> Iterator[Part]:
    if task["status"] not in ("review", "done"):  # under a worker
        yield headline("To be checked:", task)
        return
    yield headline("Submitted", task)
    if review := task["review"]:
        yield f"It is done when {review['revision'][:12]} lands on {output.name(review['target'])}."
        output.hint(
            f"a reviewer runs `mesh task review {task['id']} --approve` or `--changes TEXT`"
        )
    else:
        yield "Its change has landed already."
        output.hint("mesh task ready")


def _render_reviewed(task: ReviewedTask) -> Iterator[Part]:
    review = task["review"]
    assert review
    if review["changes"]:
        yield headline("Sent back", task)
        output.hint("its owner hears of it in the next brief, and submits again")
    else:
        yield f"{headline('Approved', task)} at {review['revision'][:12]}"
        target = output.name(review["target"])
        if review["may_land"]:
            output.hint(f"`mesh land` merges it into {target}, or merge it yourself")
        else:
            output.hint(f"a person approves it, or merges it into {target}")


def _render_accepted(accepted: Listing[AuthoredTask]) -> Iterator[Part]:
    for each in accepted["items"]:
        yield f"Accepted {each['id']} {output.quoted(each['title'], limits.LINE)}"
        yield from _texts(each)
    output.hint("a later edit by an agent needs accepting again")


@command(task, "accept", example="mesh task accept t-3k9", render=_render_accepted, writes=True)
@click.argument("tasks", type=TASK, metavar="ID...", nargs=-1, required=True)
def accept(mesh: Mesh, tasks: Sequence[str]) -> Listing[AuthoredTask]:
    """Take the text of tasks and their parts as your own words.

    `mesh work` needs that for a task from an agent or another tracker, and will then run its
    verify command. Agents cannot run this.
    """
    return mesh.task_accept(tasks)


@command(task, "start", example="mesh task start --next", render=_render_started, creates=True)
@optional_id_argument
@click.option("--next", "next_", is_flag=True, help="Start the first task that is ready.")
@click.option(
    "--takeover",
    is_flag=True,
    help="Take a stale task from its owner. A person can take any task.",
)
@click.option(
    "--apply", is_flag=True, help="With --takeover, bring the owner's work here, uncommitted."
)
@click.option(
    "--to",
    type=AGENT,
    metavar="AGENT",
    help="Assign the task to AGENT. Agents cannot run this.",
)
@click.option("--label", metavar="L", help="With --next, only a task with this label.")
def start(
    mesh: Mesh,
    task: str | None,
    next_: bool,
    takeover: bool,
    apply: bool,
    to: str | None,
    label: str | None,
    key: str | None,
) -> StartedTask:
    """Start a task, and own it until it is released or closed.

    `mesh handoff --help` says when to use --to, --takeover, a trigger or a handoff.
    """
    if next_ == (task is not None):  # both, or neither
        raise click.UsageError("give a task's ID, or --next")
    return mesh.task_start(task, takeover=takeover, apply=apply, to=to, label=label, key=key)


@command(
    task,
    "release",
    example="mesh task release t-3k9",
    render=changed("Released", "mesh task ready"),
    writes=True,
)
@id_argument
def release(mesh: Mesh, task: str) -> TaskJson:
    """Give up a task, so that someone else can start it."""
    return mesh.task_release(task)


@command(
    task,
    "submit",
    example='mesh task submit --summary "Retries twice, then gives up"',
    render=_render_submitted,
    writes=True,
)
@optional_id_argument
@click.option("--summary", type=TEXT, help="What was done, for the reviewer.")
def submit(mesh: Mesh, task: str | None, summary: str | None) -> ReviewedTask:
    """Put a task, by default your own, in review at the current commit."""
    return mesh.task_submit(task, summary=summary)


@command(
    task,
    "review",
    example='mesh task review t-3k9 --changes "Add a test for the timeout"',
    render=_render_reviewed,
    writes=True,
)
@id_argument
@click.option("--approve", is_flag=True, help="Approve the submitted commit.")
@click.option("--changes", type=TEXT, help="Send the task back to its owner, with what to change.")
def review(mesh: Mesh, task: str, approve: bool, changes: str | None) -> ReviewedTask:
    """Approve a submitted task, or send it back. Only a person's approval counts for landing."""
    if approve == (changes is not None):  # both, or neither
        raise click.UsageError("give --approve, or --changes TEXT")
    return mesh.task_review(task, approve=approve, changes=changes)


@command(
    task,
    "reopen",
    example="mesh task reopen t-3k9",
    render=changed("Reopened", "mesh task start {id}"),
    writes=True,
)
@click.argument("task", type=FINISHED_TASK, metavar="ID")
def reopen(mesh: Mesh, task: str) -> TaskJson:
    """Open a closed or submitted task again, with no owner."""
    return mesh.task_reopen(task)


@command(
    task,
    "close",
    example='mesh task close t-3k9 --result "Retries twice" --share',
    render=changed("Closed", "mesh task ready"),
    writes=True,
)
@id_argument
@click.option("--result", type=TEXT, help="A closing note on the outcome.")
@click.option("--share", is_flag=True, help="Show the task's attempts to the whole project.")
@click.option("--drop", is_flag=True, help="Close the task as dropped: it will not be done.")
def close(mesh: Mesh, task: str, result: str | None, share: bool, drop: bool) -> TaskJson:
    """Close a task without a landing. On a closed task, a person confirms the close."""
    return mesh.task_close(task, result=result, share=share, drop=drop)
