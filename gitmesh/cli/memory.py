"""`mesh decision`, `mesh attempt` and `mesh run`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import click

from gitmesh import text
from gitmesh.cli import output
from gitmesh.cli.arguments import DECISION, TASK, TEXT
from gitmesh.cli.command import command
from gitmesh.cli.layout import Part, Styled
from gitmesh.cli.root import mesh as root
from gitmesh.mesh import Mesh
from gitmesh.records.envelope import Json

_id = click.argument("decision", type=DECISION, metavar="ID")
_text = click.argument("text", type=TEXT)
_why = click.option("--why", type=TEXT, help="The reason.")
_task = click.option("--task", type=TASK, metavar="ID", help="The task that it belongs to.")


@root.group()
def decision() -> None:
    """Keep what was decided, and why."""


def decision_row(decision: Json) -> list[str]:
    flags = output.flags(decision, "tainted") + ["conflict"] * bool(decision["conflicts_with"])
    return [
        output.ref(decision["id"]),
        output.state(decision["status"], *flags),
        output.name(decision, "by"),
        output.said(decision["text"]),
        text.some(decision["paths"]),
    ]


def _decided(decision: Json) -> Iterator[Part]:
    yield f"Decision {decision['id']} is {decision['status']}: {output.said(decision['text'])}"
    if decision["status"] == "proposed" and decision["tainted"]:
        output.hint("it is tainted, so a person who agrees states it anew with `mesh decision add`")
    elif decision["status"] == "proposed":
        output.hint(f"a person makes it active with `mesh decision accept {decision['id']}`")
    elif decision["status"] == "active":
        output.hint(f"briefs now carry it; `--supersedes {decision['id']}` corrects it")
    else:
        output.hint("`mesh decision list --all` still finds it")


@command(
    decision,
    "add",
    'mesh decision add "Retry in the client" --why "The server is shared" --path src/client',
    _decided,
    makes=True,
)
@_text
@_why
@click.option("--path", "paths", multiple=True, metavar="PATTERN", help="Where it applies.")
@_task
@click.option("--supersedes", type=DECISION, metavar="ID", help="The decision that it corrects.")
def add_decision(mesh: Mesh, **options: Any) -> Json:
    """State a decision. An agent's is a proposal until a person accepts it."""
    return mesh.decision_add(**options)


@command(
    decision,
    "list",
    "mesh decision list --all",
    output.table(decision_row, "id,status,by,text,paths", "No decisions."),
    lists=True,
)
@click.option("--all", is_flag=True, help="Superseded and retired ones too.")
def list_decisions(mesh: Mesh, **options: Any) -> Json:
    """List active and proposed decisions."""
    return mesh.decision_list(**options)


@command(decision, "accept", "mesh decision accept d-7hw", _decided, writes=True)
@_id
def accept(mesh: Mesh, decision: str) -> Json:
    """Make a proposal active. For people."""
    return mesh.decision_accept(decision)


@command(
    decision,
    "retire",
    'mesh decision retire d-7hw --why "We own the server now"',
    _decided,
    writes=True,
)
@_id
@click.option("--why", type=TEXT, required=True, help="Why it no longer holds.")
def retire(mesh: Mesh, **options: Any) -> Json:
    """Take a decision out of briefs. It stays findable. For people."""
    return mesh.decision_retire(**options)


@root.group()
def attempt() -> None:
    """Keep what was tried and did not work."""


def age(evidence: Json) -> str:
    changed = f" ({text.some(evidence['changed'], 2)})" if evidence["changed"] else ""
    flags = output.flags(evidence, "flaky", "resolved", "tainted")
    said = ", ".join([evidence["evidence"] + changed, *flags])
    return Styled(said, output.state(evidence["evidence"]).style)


def attempt_row(attempt: Json) -> list[str]:
    known = f"{attempt['source']} by {output.name(attempt, 'by')}"
    return [output.ref(attempt["id"]), known, age(attempt), output.said(attempt["text"])]


def _tried(attempt: Json) -> Iterator[Part]:
    seen = "the project" if attempt["visibility"] == "project" else f"task {attempt['task']}"
    yield f"Recorded {attempt['id']}, visible to {seen}: {output.said(attempt['text'])}"
    if attempt["visibility"] == "task":
        output.hint("--share, here or on `mesh task close`, shows an attempt to the project")
    else:
        output.hint("briefs now warn of it; `mesh attempt list` shows them all")


@command(
    attempt, "add", 'mesh attempt add "A longer timeout did not help" --share', _tried, makes=True
)
@_text
@_why
@click.option(
    "--path", "paths", multiple=True, metavar="PATH", help="What it touched. [changed files]"
)
@_task
@click.option("--share", is_flag=True, help="Show it to the project, not only its task.")
def add_attempt(mesh: Mesh, **options: Any) -> Json:
    """Report an approach that did not work."""
    return mesh.attempt_add(**options)


@command(
    attempt,
    "list",
    "mesh attempt list --task t-3k9",
    output.table(attempt_row, "id,source,evidence,text", "No attempts."),
    lists=True,
)
@click.option("--task", type=TASK, metavar="ID", help="Only this task's.")
def list_attempts(mesh: Mesh, **options: Any) -> Json:
    """List attempts, each with its age in this checkout."""
    return mesh.attempt_list(**options)


def _ran(run: Json) -> list[str]:
    if run["id"]:
        made = f"attempt {run['attempt']}" if run["attempt"] else f"result {run['result']}"
        output.message(f"mesh: {run['outcome']}; recorded {made}")
    return []


@command(
    root, "run", "mesh run -- pytest -q", _ran, makes=True, status=lambda run: run["exit_status"]
)
@_task
@click.argument("argv", metavar="-- COMMAND...", nargs=-1, required=True)
def run(mesh: Mesh, **options: Any) -> Json:
    """Run a command, and remember whether it passed.

    Its input, output, signals and exit status pass through. With --json, its output goes to
    stderr.
    """
    return mesh.run(**options, stdout=2 if click.get_current_context().params["as_json"] else 1)


run.allow_interspersed_args = False
