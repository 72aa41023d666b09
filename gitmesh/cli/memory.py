"""`mesh decision`, `mesh attempt` and `mesh run`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import click

from gitmesh.cli import output, rows
from gitmesh.cli.arguments import DECISION, TASK, TEXT
from gitmesh.cli.command import command, flag_given
from gitmesh.cli.layout import Part
from gitmesh.cli.root import mesh as root
from gitmesh.mesh import Mesh

if TYPE_CHECKING:
    from gitmesh.json_types.common import Listing
    from gitmesh.json_types.memory import AttemptJson, DecisionJson, RecordedRun, UnrecordedRun

_STDOUT = 1
_STDERR = 2

_id = click.argument("decision", type=DECISION, metavar="ID")
_text = click.argument("text", type=TEXT)
_why = click.option("--why", type=TEXT, help="The reason.")
_task = click.option("--task", type=TASK, metavar="ID", help="The task that this belongs to.")


@root.group()
def decision() -> None:
    """Record what was decided, and why."""


def _render_decision(decision: DecisionJson) -> Iterator[Part]:
    id = decision["id"]
    status = decision["status"]
    yield f"Decision {id} is {status}: {output.quoted(decision['text'])}"
    if status == "proposed" and decision["tainted"]:
        output.hint("it is tainted, so a person who agrees states it anew with `mesh decision add`")
    elif status == "proposed":
        output.hint(f"a person makes it active with `mesh decision accept {id}`")
    elif status == "active":
        output.hint(f"briefs now carry it; `--supersedes {id}` corrects it")
    else:
        output.hint("`mesh decision list --all` still finds it")


@command(
    decision,
    "add",
    example=(
        'mesh decision add "Retry in the client" --why "The server is shared" --path src/client'
    ),
    render=_render_decision,
    creates=True,
)
@_text
@_why
@click.option(
    "--path",
    "paths",
    multiple=True,
    metavar="PATTERN",
    help="The files that the decision applies to.",
)
@_task
@click.option("--supersedes", type=DECISION, metavar="ID", help="The decision that this replaces.")
def add_decision(
    mesh: Mesh,
    text: str,
    why: str | None,
    paths: Sequence[str],
    task: str | None,
    supersedes: str | None,
    key: str | None,
) -> DecisionJson:
    """Record a decision. An agent's decision is a proposal until a person accepts it."""
    return mesh.decision_add(text, why=why, paths=paths, task=task, supersedes=supersedes, key=key)


@command(
    decision,
    "list",
    example="mesh decision list --all",
    render=output.table(rows.decision_row, rows.DECISION_HEADS, empty="No decisions."),
    lists=True,
)
@click.option("--all", is_flag=True, help="Include superseded and retired decisions.")
def list_decisions(mesh: Mesh, all: bool, limit: int) -> Listing[DecisionJson]:
    """List active and proposed decisions."""
    return mesh.decision_list(all=all, limit=limit)


@command(
    decision,
    "accept",
    example="mesh decision accept d-7hw",
    render=_render_decision,
    writes=True,
)
@_id
def accept(mesh: Mesh, decision: str) -> DecisionJson:
    """Make a proposed decision active. Agents cannot run this."""
    return mesh.decision_accept(decision)


@command(
    decision,
    "retire",
    example='mesh decision retire d-7hw --why "We own the server now"',
    render=_render_decision,
    writes=True,
)
@_id
@click.option("--why", type=TEXT, required=True, help="Why the decision no longer applies.")
def retire(mesh: Mesh, decision: str, why: str) -> DecisionJson:
    """Take a decision out of briefs. Search still finds it. Agents cannot run this."""
    return mesh.decision_retire(decision, why=why)


@root.group()
def attempt() -> None:
    """Record what was tried and did not work."""


def _render_attempt(attempt: AttemptJson) -> Iterator[Part]:
    if attempt["visibility"] == "project":
        audience = "the project"
        next_step = "briefs now warn of it; `mesh attempt list` shows them all"
    else:
        audience = f"task {attempt['task']}"
        next_step = "--share, here or on `mesh task close`, shows an attempt to the project"
    yield f"Recorded {attempt['id']}, visible to {audience}: {output.quoted(attempt['text'])}"
    output.hint(next_step)


@command(
    attempt,
    "add",
    example='mesh attempt add "A longer timeout did not help" --share',
    render=_render_attempt,
    creates=True,
)
@_text
@_why
@click.option(
    "--path",
    "paths",
    multiple=True,
    metavar="PATH",
    help="A file that the attempt touched. [changed files]",
)
@_task
@click.option(
    "--share",
    is_flag=True,
    help="Show the attempt to the whole project, not only to its task.",
)
def add_attempt(
    mesh: Mesh,
    text: str,
    why: str | None,
    paths: Sequence[str],
    task: str | None,
    share: bool,
    key: str | None,
) -> AttemptJson:
    """Record an approach that did not work."""
    return mesh.attempt_add(text, why=why, paths=paths, task=task, share=share, key=key)


@command(
    attempt,
    "list",
    example="mesh attempt list --task t-3k9",
    render=output.table(rows.attempt_row, rows.ATTEMPT_HEADS, empty="No attempts."),
    lists=True,
)
@click.option("--task", type=TASK, metavar="ID", help="Only this task's attempts.")
def list_attempts(mesh: Mesh, task: str | None, limit: int) -> Listing[AttemptJson]:
    """List attempts. Each says whether its files have since changed in this checkout."""
    return mesh.attempt_list(task=task, limit=limit)


def _render_run(run: RecordedRun | UnrecordedRun) -> list[Part]:
    """Say on stderr what was recorded. stdout is left to the command that was run."""
    if run["id"] is None:
        return []
    if run["attempt"]:
        output.message(f"mesh: {run['outcome']}; recorded attempt {run['attempt']}")
    else:
        output.message(f"mesh: {run['outcome']}; recorded result {run['result']}")
    return []


def _run_status(run: RecordedRun | UnrecordedRun) -> int:
    return run["exit_status"]


@command(
    root,
    "run",
    example="mesh run -- pytest -q",
    render=_render_run,
    creates=True,
    exit_status=_run_status,
)
@_task
@click.argument("argv", metavar="-- COMMAND...", nargs=-1, required=True)
def run(
    mesh: Mesh,
    task: str | None,
    argv: Sequence[str],
    key: str | None,
) -> RecordedRun | UnrecordedRun:
    """Run a command, and record whether it passed.

    The command's input, output, signals and exit status pass through. It can read from the
    terminal, but writes to a pipe. With --json, its output goes to stderr.
    """
    stdout = _STDOUT
    if flag_given("as_json"):
        stdout = _STDERR
    return mesh.run(argv, task=task, key=key, stdout=stdout)


run.allow_interspersed_args = False  # options after the command's first word are its own
