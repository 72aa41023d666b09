"""`mesh task`, and its commands that make, change and list tasks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import click

from gitmesh.cli import output, rows
from gitmesh.cli.arguments import AGENT, PATH, PRIORITY, TASK, TEXT
from gitmesh.cli.command import command
from gitmesh.cli.layout import Part
from gitmesh.cli.output import Renderer
from gitmesh.cli.root import mesh as root
from gitmesh.mesh import Mesh

if TYPE_CHECKING:
    from gitmesh.json_types.common import Listing
    from gitmesh.json_types.tasks import (
        CommentedTask,
        GraphJson,
        TaskJson,
    )


# The commands in the order of the help, each with the module of this package that defines it.
_MODULES = {
    "create": "task",
    "list": "task",
    "ready": "task",
    "start": "task_steps",
    "update": "task",
    "comment": "task",
    "release": "task_steps",
    "submit": "task_steps",
    "review": "task_steps",
    "accept": "task_steps",
    "reopen": "task_steps",
    "close": "task_steps",
    "graph": "task",
}


@root.group(modules=_MODULES)
def task() -> None:
    """Create, start and finish tasks."""


def headline(verb: str, task: TaskJson) -> str:
    title = output.quoted(task["title"])
    return f"{verb} {task['id']} {title} ({rows.task_state(task)})"


def changed(verb: str, next_step: str) -> Renderer[TaskJson]:
    """Make a renderer for a task that was changed. `{id}` in `next_step` is the task's id."""

    def render(task: TaskJson) -> Iterator[Part]:
        yield headline(verb, task)
        if task["waiting"] and task["status"] == "open":
            output.hint(f"`mesh show {task['id']}` says what it waits for")
        else:
            output.hint(next_step.format(id=task["id"]))

    return render


def _render_graph(graph: GraphJson) -> Iterator[Part]:
    yield graph["text"].rstrip("\n")


id_argument = click.argument("task", type=TASK, metavar="ID")
optional_id_argument = click.argument("task", type=TASK, metavar="[ID]", required=False)
_description = click.option("-d", "--description", type=TEXT, help="What is to be done.")
_priority = click.option(
    "-p",
    "--priority",
    type=PRIORITY,
    metavar="N",
    help="From 0 (the highest) to 4, or P0 to P4. A new task has 2.",
)
_labels = click.option("--label", "labels", multiple=True, metavar="L", help="Add a label.")
_after = click.option(
    "--after",
    multiple=True,
    type=TASK,
    metavar="ID",
    help="A task that must be finished first.",
)
_for = click.option(
    "--for",
    "for_",
    type=click.Choice(["people", "agents"], case_sensitive=False),
    help="Who may do the task and its parts. A new task is for agents too.",
)
_paths = click.option(
    "--path",
    "paths",
    multiple=True,
    type=PATH,
    help="A file, folder or pattern that the task expects to touch.",
)
_with_label = click.option("--label", metavar="L", help="Only tasks with this label.")


@command(
    task,
    "create",
    example='mesh task create "Fix pairing" -p 1 --verify "pytest -q"',
    render=changed("Created", "mesh task start {id}"),
    creates=True,
)
@click.argument("title", type=TEXT)
@_description
@_priority
@_labels
@_after
@click.option("--parent", type=TASK, metavar="ID", help="The task that this is part of.")
@click.option(
    "--verify",
    metavar="COMMAND",
    help="A command that must pass before an agent can submit or close the task.",
)
@_for
@_paths
def create(
    mesh: Mesh,
    title: str,
    description: str | None,
    priority: int | None,
    labels: Sequence[str],
    after: Sequence[str],
    parent: str | None,
    verify: str | None,
    for_: str | None,
    paths: Sequence[str],
    key: str | None,
) -> TaskJson:
    """Create a task."""
    return mesh.task_create(
        title,
        description=description,
        priority=priority,
        labels=labels,
        after=after,
        parent=parent,
        verify=verify,
        for_people=for_ == "people",
        paths=paths,
        key=key,
    )


@command(
    task,
    "list",
    example="mesh task list --status active",
    render=output.table(
        rows.task_row,
        rows.TASK_HEADS,
        empty="No such tasks. --all has closed ones; `mesh task create` makes one.",
    ),
    lists=True,
)
@click.option(
    "--status",
    multiple=True,
    metavar="S",
    help="Only this status: open, active, blocked, review, done or dropped.",
)
@click.option("--all", is_flag=True, help="Include done and dropped tasks.")
@_with_label
@click.option("--owner", type=AGENT, metavar="AGENT", help="Only tasks that AGENT owns.")
@click.option("--parent", type=TASK, metavar="ID", help="Only the parts of this task.")
@click.option("--tree", is_flag=True, help="Show each task's parts beneath it.")
def list_tasks(
    mesh: Mesh,
    status: Sequence[str],
    all: bool,
    label: str | None,
    owner: str | None,
    parent: str | None,
    tree: bool,
    limit: int,
) -> Listing[TaskJson]:
    """List tasks, by priority and then age."""
    return mesh.task_list(
        status=status, all=all, label=label, owner=owner, parent=parent, tree=tree, limit=limit
    )


@command(
    task,
    "ready",
    example="mesh task ready --limit 5",
    render=output.table(
        rows.task_row,
        rows.TASK_HEADS,
        empty="No task is ready.",
        next_step="mesh task start --next",
    ),
    lists=True,
)
@_with_label
def ready(mesh: Mesh, label: str | None, limit: int) -> Listing[TaskJson]:
    """List the open tasks that wait on nothing."""
    return mesh.task_ready(label=label, limit=limit)


@command(
    task,
    "update",
    example="mesh task update t-3k9 -p 0 --after t-8fq",
    render=changed("Updated", "mesh show {id}"),
    writes=True,
)
@id_argument
@click.argument("answer", type=TEXT, required=False)
@click.option("--title", type=TEXT, help="A new title.")
@_description
@_priority
@_labels
@click.option("--unlabel", "unlabels", multiple=True, metavar="L", help="Remove a label.")
@_after
@click.option(
    "--not-after",
    multiple=True,
    type=TASK,
    metavar="ID",
    help="Stop waiting for this task.",
)
@click.option("--parent", type=TASK, metavar="ID", help="The task that this is part of, or none.")
@click.option("--verify", metavar="COMMAND", help="A new verify command, or none.")
@_for
@_paths
@click.option("--block", type=TEXT, metavar="REASON", help="Set the status to blocked.")
@click.option(
    "--unblock", is_flag=True, help="Clear the blocked status. An ANSWER reaches the owner."
)
def update(
    mesh: Mesh,
    task: str,
    answer: str | None,
    title: str | None,
    description: str | None,
    priority: int | None,
    labels: Sequence[str],
    unlabels: Sequence[str],
    after: Sequence[str],
    not_after: Sequence[str],
    parent: str | None,
    verify: str | None,
    for_: str | None,
    paths: Sequence[str],
    block: str | None,
    unblock: bool,
) -> TaskJson:
    """Change a task's fields, or block it. --path replaces all of its paths."""
    return mesh.task_update(
        task,
        title=title,
        description=description,
        priority=priority,
        labels=labels,
        unlabels=unlabels,
        after=after,
        not_after=not_after,
        parent=parent,
        verify=verify,
        for_people=None if for_ is None else for_ == "people",
        paths=paths,
        block=block,
        unblock=unblock,
        answer=answer,
    )


@command(
    task,
    "comment",
    example='mesh task comment t-3k9 "Only on BLE 4"',
    render=changed("Commented on", "mesh show {id}"),
    creates=True,
)
@id_argument
@click.argument("text", type=TEXT)
def comment(mesh: Mesh, task: str, text: str, key: str | None) -> CommentedTask:
    """Comment on a task."""
    return mesh.task_comment(task, text, key=key)


@command(task, "graph", example="mesh task graph t-3k9", render=_render_graph)
@optional_id_argument
def graph(mesh: Mesh, task: str | None) -> GraphJson:
    """Print the dependencies, or those around one task, for Mermaid."""
    return mesh.task_graph(task)
