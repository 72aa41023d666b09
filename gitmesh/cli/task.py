"""`mesh task`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import click

from gitmesh.cli import output
from gitmesh.cli.arguments import AGENT, FINISHED_TASK, TASK, TEXT
from gitmesh.cli.command import command
from gitmesh.cli.layout import Part
from gitmesh.cli.output import Show
from gitmesh.cli.root import mesh as root
from gitmesh.mesh import Mesh
from gitmesh.records.envelope import Json


@root.group()
def task() -> None:
    """Create, start and finish tasks."""


HEADS = "id,pri,status,owner,title,labels"


def state(task: Json) -> str:
    flags = output.flags(task, "waiting", "provisional", "stale", "tainted")
    return output.state(task["status"], *flags)


def row(task: Json) -> list[str]:
    owner = output.name(task, "owner") if task["owner"] else ""
    if task["reserved_for"] and not owner:
        owner = f"for {output.name(task, 'reserved_for')}"
    labels = output.dim(" ".join(output.said(label, 30) for label in task["labels"]))
    title = output.said(task["title"])
    return [output.ref(task["id"]), f"P{task['priority']}", state(task), owner, title, labels]


def _changed(verb: str, then: str = "") -> Show:
    def show(task: Json) -> Iterator[Part]:
        yield f"{verb} {task['id']} {output.said(task['title'])} ({state(task)})"
        if task.get("capsule"):
            from gitmesh.cli.show import capsule_lines

            yield from capsule_lines(task["capsule"], 2)
        if task["waiting"] and task["status"] == "open":
            output.hint(f"`mesh show {task['id']}` says what it waits for")
        elif then:
            output.hint(then.format(id=task["id"]))

    return show


_id = click.argument("task", type=TASK, metavar="ID")
_description = click.option("-d", "--description", type=TEXT, help="What is to be done.")
_priority = click.option("-p", "--priority", type=click.IntRange(0, 4), help="0 is first. [2]")
_labels = click.option("--label", "labels", multiple=True, metavar="L", help="Add a label.")
_after = click.option("--after", multiple=True, type=TASK, metavar="ID", help="Wait for this task.")


@command(
    task,
    "create",
    'mesh task create "Fix pairing" -p 1 --verify "pytest -q"',
    _changed("Created", "mesh task start {id}"),
    makes=True,
)
@click.argument("title", type=TEXT)
@_description
@_priority
@_labels
@_after
@click.option("--parent", type=TASK, metavar="ID", help="The task that this is part of.")
@click.option("--verify", metavar="COMMAND", help="What must pass before an agent closes it.")
def create(mesh: Mesh, **options: Any) -> Json:
    """Create a task."""
    return mesh.task_create(**options)


@command(
    task,
    "list",
    "mesh task list --status active",
    output.table(row, HEADS, "No such tasks. --all has closed ones; `mesh task create` makes one."),
    lists=True,
)
@click.option(
    "--status", multiple=True, metavar="S", help="open, active, blocked, review, done or dropped."
)
@click.option("--all", is_flag=True, help="Done and dropped ones too.")
@click.option("--label", metavar="L", help="Only those with this label.")
@click.option("--owner", type=AGENT, metavar="AGENT", help="Only this owner's.")
def list_(mesh: Mesh, **options: Any) -> Json:
    """List tasks, by priority and then age."""
    return mesh.task_list(**options)


@command(
    task,
    "ready",
    "mesh task ready --limit 5",
    output.table(row, HEADS, "No task is ready.", "mesh task start --next"),
    lists=True,
)
def ready(mesh: Mesh, limit: int) -> Json:
    """List the open tasks that wait on nothing."""
    return mesh.task_ready(limit=limit)


@command(
    task,
    "start",
    "mesh task start --next",
    _changed(
        "Started", "`mesh brief` says what is known; `mesh task submit {id}` or `close` ends it"
    ),
    makes=True,
)
@click.argument("task", type=TASK, metavar="[ID]", required=False)
@click.option("--next", "next_", is_flag=True, help="The first task that is ready.")
@click.option("--takeover", is_flag=True, help="Take it from a stale owner; a person, from any.")
@click.option("--to", type=AGENT, metavar="AGENT", help="As a person, assign it to AGENT.")
def start(mesh: Mesh, task: str | None, next_: bool, **options: Any) -> Json:
    """Start a task, and own it until it is released or closed."""
    if next_ == (task is not None):
        raise click.UsageError("give a task's ID, or --next")
    return mesh.task_start(task, **options)


@command(
    task,
    "update",
    "mesh task update t-3k9 -p 0 --after t-8fq",
    _changed("Updated", "mesh show {id}"),
    writes=True,
)
@_id
@click.option("--title", type=TEXT, help="A new title.")
@_description
@_priority
@_labels
@click.option("--unlabel", "unlabels", multiple=True, metavar="L", help="Remove a label.")
@_after
@click.option(
    "--not-after", multiple=True, type=TASK, metavar="ID", help="Stop waiting for this task."
)
@click.option("--block", type=TEXT, metavar="REASON", help="Say that it cannot go on.")
@click.option("--unblock", is_flag=True, help="Say that it can.")
def update(mesh: Mesh, **options: Any) -> Json:
    """Change a task."""
    return mesh.task_update(**options)


@command(
    task,
    "comment",
    'mesh task comment t-3k9 "Only on BLE 4"',
    _changed("Commented on", "mesh show {id}"),
    makes=True,
)
@_id
@click.argument("text", type=TEXT)
def comment(mesh: Mesh, **options: Any) -> Json:
    """Comment on a task."""
    return mesh.task_comment(**options)


@command(
    task, "release", "mesh task release t-3k9", _changed("Released", "mesh task ready"), writes=True
)
@_id
def release(mesh: Mesh, task: str) -> Json:
    """Give a task up, so that another can start it."""
    return mesh.task_release(task)


@command(
    task,
    "submit",
    "mesh task submit t-3k9",
    _changed("Submitted", "it is done when this change reaches the default branch"),
    writes=True,
)
@_id
def submit(mesh: Mesh, task: str) -> Json:
    """Put a task in review, at the current commit."""
    return mesh.task_submit(task)


@command(
    task,
    "reopen",
    "mesh task reopen t-3k9",
    _changed("Reopened", "mesh task start {id}"),
    writes=True,
)
@click.argument("task", type=FINISHED_TASK, metavar="ID")
def reopen(mesh: Mesh, task: str) -> Json:
    """Open a closed or submitted task again."""
    return mesh.task_reopen(task)


@command(
    task,
    "close",
    'mesh task close t-3k9 --result "Retries twice" --share',
    _changed("Closed", "mesh task ready"),
    writes=True,
)
@_id
@click.option("--result", type=TEXT, help="What came of it.")
@click.option("--share", is_flag=True, help="Show its attempts to the whole project.")
@click.option("--drop", is_flag=True, help="It will not be done.")
def close(mesh: Mesh, **options: Any) -> Json:
    """Close a task."""
    return mesh.task_close(**options)


@command(task, "graph", "mesh task graph t-3k9", lambda found: [found["text"].rstrip("\n")])
@click.argument("task", type=TASK, metavar="[ID]", required=False)
def graph(mesh: Mesh, task: str | None) -> Json:
    """Print the dependencies as Mermaid: all, or those around one task."""
    return mesh.task_graph(task)
