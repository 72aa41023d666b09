"""`mesh whoami`, `mesh agent`, `mesh computer` and `mesh repo`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import click

from gitmesh import text
from gitmesh.cli import output
from gitmesh.cli.arguments import AGENT
from gitmesh.cli.command import command
from gitmesh.cli.layout import Part
from gitmesh.cli.output import Show
from gitmesh.cli.root import mesh as root
from gitmesh.mesh import Mesh
from gitmesh.records.envelope import Json


def _me(me: Json) -> list[str]:
    facts = [me["kind"], me["id"] or "no id yet", *["tainted"] * me["under_taint"]]
    return [f"{text.word(me['name'])} ({', '.join(facts)}) on {output.name(me, 'computer')}"]


@command(root, "whoami", "mesh whoami --as ann", _me)
def whoami(mesh: Mesh) -> Json:
    """Say who the mesh takes you for."""
    return mesh.whoami()


@root.group()
def agent() -> None:
    """Add, list, rename and revoke agents."""


def _agent(agent: Json) -> list[str]:
    kind = output.state(
        text.word(agent["provider"] or agent["kind"]), *["revoked"] * (not agent["capable"])
    )
    where = [output.name(agent, "computer"), output.when(agent["last_seen"])]
    return [output.ref(agent["id"]), text.word(agent["name"]), kind, *where]


def _changed(verb: str, then: str = "") -> Show:
    def show(found: Json) -> Iterator[Part]:
        yield f"{verb} {text.word(found['name'])} ({found['id']})"
        if then:
            output.hint(then.format(name=text.word(found["name"]), id=found["id"]))

    return show


@command(
    agent,
    "add",
    "mesh agent add ann",
    _changed("Added agent", "act as it with `--as {name}` or `export MESH_AGENT={name}`"),
    makes=True,
)
@click.argument("name")
@click.option("--provider", metavar="P", help="Who makes it.")
@click.option("--model", metavar="M", help="The model that it runs.")
def add(mesh: Mesh, **options: Any) -> Json:
    """Add an agent that a script drives. Clients' agents add themselves. For people."""
    return mesh.agent_add(**options)


@command(
    agent,
    "list",
    "mesh agent list",
    output.table(_agent, "id,name,kind,computer,last seen", "Nobody is here yet."),
    lists=True,
)
def list_agents(mesh: Mesh, limit: int) -> Json:
    """List agents and people."""
    return mesh.agent_list(limit=limit)


@command(
    agent,
    "rename",
    "mesh agent rename claude-1 reviewer",
    _changed("Renamed to", "its tasks and mail stay; it now answers to `--as {name}`"),
    writes=True,
)
@click.argument("agent", type=AGENT)
@click.argument("name")
def rename(mesh: Mesh, **options: Any) -> Json:
    """Give an agent another name. Its id, tasks and mail stay."""
    return mesh.agent_rename(**options)


@command(
    agent,
    "revoke",
    "mesh agent revoke ann",
    _changed("Revoked", "`mesh agent grant {name}` undoes it"),
    writes=True,
)
@click.argument("agent", type=AGENT)
def revoke(mesh: Mesh, agent: str) -> Json:
    """Take away an agent's capability. For people."""
    return mesh.agent_revoke(agent)


@command(
    agent,
    "grant",
    "mesh agent grant ann",
    _changed("Granted capability to", "mesh whoami --as {name}"),
    writes=True,
)
@click.argument("agent", type=AGENT)
def grant(mesh: Mesh, agent: str) -> Json:
    """Give an agent its capability back. For people."""
    return mesh.agent_grant(agent)


@root.group()
def computer() -> None:
    """List, trust and pause computers."""


def _computer(computer: Json) -> list[str]:
    flags = ["this one"] * computer["self"] + ["paused"] * computer["paused"]
    flags.append("trusted" if computer["trusted"] else "not trusted")
    return [
        output.ref(computer["id"]),
        text.word(computer["name"]),
        output.state(*flags),
        output.when(computer["last_seen"]),
    ]


@command(
    computer,
    "list",
    "mesh computer list",
    output.table(_computer, "id,name,standing,last seen", "No computers."),
    lists=True,
)
def list_computers(mesh: Mesh, limit: int) -> Json:
    """List the computers that have written to the mesh."""
    return mesh.computer_list(limit=limit)


@command(
    computer,
    "trust",
    "mesh computer trust c-9dq",
    _changed("Trusted", "`mesh status` now counts its records"),
)
@click.argument("computer", metavar="ID")
def trust(mesh: Mesh, computer: str) -> Json:
    """Let a computer's records count, past ones too. For people."""
    return mesh.computer_trust(computer)


@command(
    computer,
    "distrust",
    "mesh computer distrust c-9dq",
    _changed("Distrusted", "`mesh computer trust {id}` undoes it"),
)
@click.argument("computer", metavar="ID")
def distrust(mesh: Mesh, computer: str) -> Json:
    """Keep a computer's records, but let them count for nothing. For people."""
    return mesh.computer_distrust(computer)


@command(
    computer,
    "pause",
    "mesh computer pause",
    _changed("Paused", "mesh computer resume"),
    writes=True,
)
def pause(mesh: Mesh) -> Json:
    """Have this computer take no handoff or trigger. For people."""
    return mesh.computer_pause()


@command(
    computer,
    "resume",
    "mesh computer resume",
    _changed("Resumed", "`mesh handoff list` shows what is on offer"),
    writes=True,
)
def resume(mesh: Mesh) -> Json:
    """Have this computer take them again. For people."""
    return mesh.computer_resume()


@root.group()
def repo() -> None:
    """List this repository's checkouts and relations."""


def _place(item: Json) -> list[str]:
    if item["kind"] != "checkout":
        return [
            output.ref(item["id"]),
            item["kind"],
            item["source"],
            output.said(item["url"], 200),
            "",
        ]
    branch = text.word(item["branch"] or "detached")
    where = f"{text.word(item['location'], 200)} on {output.name(item, 'computer')} ({branch})"
    age = output.dim(output.when(item["last_seen"]) if item["last_seen"] else "")
    return [output.ref(item["id"]), item["kind"], item["source"], where, age]


def _linked(relation: Json) -> Iterator[Part]:
    yield f"Linked {output.said(relation['url'], 200)} ({relation['kind']})"
    output.hint("mesh repo list")


@command(
    repo,
    "list",
    "mesh repo list",
    output.table(_place, "id,kind,source,where,last seen", "No checkouts."),
    lists=True,
)
def list_repositories(mesh: Mesh, limit: int) -> Json:
    """List the checkouts on each computer, and related repositories."""
    return mesh.repo_list(limit=limit)


@command(
    repo,
    "link",
    "mesh repo link https://example.com/firmware.git --as-dependency",
    _linked,
    makes=True,
)
@click.argument("url")
@click.option("--as-dependency", "dependency", is_flag=True, help="This repository depends on it.")
def link(mesh: Mesh, **options: Any) -> Json:
    """Declare a relation to another repository. No record crosses it."""
    return mesh.repo_link(**options)
