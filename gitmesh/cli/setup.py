"""`mesh init`, `uninstall`, `sync`, `config` and `doctor`."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from typing import Any

import click

from gitmesh import clients, text
from gitmesh.cli import output
from gitmesh.cli.arguments import SETTING
from gitmesh.cli.command import command
from gitmesh.cli.layout import Part, Styled
from gitmesh.cli.progress import Bar
from gitmesh.cli.root import mesh as root
from gitmesh.mesh import Mesh
from gitmesh.records.envelope import Json


def _initialised(found: Json) -> Iterator[Part]:
    if found["dry_run"]:
        yield "A dry run: nothing was changed. Without --dry-run:"
    elif found["received"]:
        yield f"Joined the mesh on {found['remote']}: {text.count(found['received'], 'record')}."
    else:
        shared = f", shared through {found['remote']}" if found["remote"] else ""
        yield f"The mesh is ready{shared}."
    yield from (f"  {change}" for change in found["changes"])
    yield from found["notes"]
    if not found["dry_run"]:
        output.hint("start your agents as usual, and watch with `mesh status`")


@command(root, "init", "mesh init --remote origin", _initialised, opens=False)
@click.option("--remote", metavar="NAME", help="Share the mesh through this remote.")
@click.option("--auto-sync", is_flag=True, help="Sync in the background too.")
@click.option("--local", is_flag=True, help="Keep the mesh in this clone.")
@click.option(
    "--client",
    "named",
    multiple=True,
    type=click.Choice(clients.NAMES, case_sensitive=False),
    help="Set up this client. [those found]",
)
@click.option("--no-clients", is_flag=True, help="Set up none.")
@click.option("--no-hooks", is_flag=True, help="Leave git's hooks alone.")
@click.option("--dry-run", is_flag=True, help="Say what would change.")
def init(
    caller: str | None, named: list[str], no_clients: bool, no_hooks: bool, **options: Any
) -> Json:
    """Start a mesh here, or join the remote's. Safe to run again. For people."""
    if (named and no_clients) or (options["remote"] and options["local"]):
        raise click.UsageError("those options contradict each other")
    terminal = sys.stdin.isatty() and sys.stderr.isatty()
    ask = (lambda question: click.confirm(question, err=True)) if terminal else None
    chosen = [] if no_clients else named or None
    with Bar() as bar:
        options |= {"clients": chosen, "hooks": not no_hooks, "ask": ask, "progress": bar}
        return Mesh.init(".", caller, **options)


def _uninstalled(found: Json) -> list[str]:
    return [
        "Uninstalled. The records stay; `mesh init` undoes this.",
        *(f"  {c}" for c in found["changes"]),
    ]


@command(root, "uninstall", "mesh uninstall", _uninstalled)
def uninstall(mesh: Mesh) -> Json:
    """Undo init. The records stay. For people."""
    return mesh.uninstall()


def _synced(found: Json) -> Iterator[Part]:
    if "items" not in found:
        yield f"Synced with {found['remote']}: received {found['received']}, sent {found['sent']}."
        if found["received"]:
            output.hint("mesh status")
        return
    from gitmesh.cli.views import RECORD_HEADS, record_row

    yield from output.table(record_row, RECORD_HEADS, "No record would leave.")(found)
    yield from (f"and the snapshot {ref}" for ref in found["snapshots"])


@command(root, "sync", "mesh sync", _synced)
@click.option("--dry-run", is_flag=True, help="List what would leave, and use no network.")
@click.option("--adopt", is_flag=True, help="Join another workspace's mesh, for good. For people.")
def sync(mesh: Mesh, **options: Any) -> Json:
    """Fetch and publish the mesh, and nothing else."""
    return mesh.sync(**options)


def _checked(found: Json) -> Iterator[Part]:
    yield from (f"fixed: {done}" for done in found["fixed"])
    for check in found["checks"]:
        mark = Styled("ok  ", "green") if check["ok"] else Styled("FAIL", "bold red")
        yield mark, f"  {check['name']}: {check['detail']}"
        if check["fix"] and not check["ok"]:
            yield f"      fix: {check['fix']}"


@command(root, "doctor", "mesh doctor --fix", _checked, status=lambda found: int(not found["ok"]))
@click.option("--fix", is_flag=True, help="Mend what can be mended. For people.")
@click.option("--rebuild", is_flag=True, help="Make the index again from git.")
def doctor(mesh: Mesh, **options: Any) -> Json:
    """Check hooks, remote and records. Exit 1 while a check fails."""
    return mesh.doctor(**options)


@root.group()
def config() -> None:
    """Read and change settings."""


def _value(setting: Json) -> str:
    value = setting["value"]
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)


_settings = output.table(
    lambda each: [each["key"], each["source"], _value(each)], "key,source,value", "Nothing."
)


def _set(setting: Json) -> Iterator[Part]:
    yield f"{setting['key']} is {_value(setting) or 'unset'} ({setting['source']})"
    output.hint("it counts from the next command; `mesh config list` shows every value")


@command(config, "list", "mesh config list", _settings, lists=True)
def list_(mesh: Mesh, limit: int) -> Json:
    """Show every value, and where it came from."""
    return mesh.config_list(limit=limit)


@command(config, "get", "mesh config get claims.guard", lambda found: [_value(found)])
@click.argument("key", type=SETTING)
def get(mesh: Mesh, key: str) -> Json:
    """Show one value."""
    return mesh.config_get(key)


@command(
    config,
    "set",
    "mesh config set claims.guard block",
    _set,
)
@click.argument("key", type=SETTING)
@click.argument("value")
@click.option("--user", is_flag=True, help="For all your clones.")
@click.option("--project", is_flag=True, help="In .gitmesh.toml, to be committed.")
def set_(mesh: Mesh, key: str, value: str, user: bool, project: bool) -> Json:
    """Set a value for this clone. Lists take commas; "" unsets. For people."""
    if user and project:
        raise click.UsageError("give --user or --project, not both")
    return mesh.config_set(key, value, layer="user" if user else "project" if project else "clone")


@command(
    config,
    "accept",
    "mesh config accept",
    lambda found: ["Accepted .gitmesh.toml.", *_settings(found)],
)
def accept(mesh: Mesh) -> Json:
    """Let .gitmesh.toml, as it now stands, describe the project. For people."""
    return mesh.config_accept()
