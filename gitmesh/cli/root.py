"""`mesh` itself. A command's module is imported only when that command is run."""

from __future__ import annotations

from importlib import import_module

import click

from gitmesh.version import __version__

# By purpose: each command, and the module that holds it.
PURPOSES = {
    "See": {
        "status": "status",
        "brief": "views",
        "show": "show",
        "why": "views",
        "search": "views",
        "log": "views",
        "files": "views",
        "stats": "views",
    },
    "Work": {"task": "task", "claim": "claim", "conflicts": "claim", "run": "memory"},
    "Remember": {"decision": "memory", "attempt": "memory"},
    "Talk": {"mail": "mail", "trigger": "mail", "handoff": "handoff", "outbox": "mail"},
    "Who and where": {"whoami": "agent", "agent": "agent", "computer": "agent", "repo": "agent"},
    "Set up": {
        "init": "setup",
        "sync": "setup",
        "config": "setup",
        "doctor": "setup",
        "uninstall": "setup",
        "demo": "demo",
    },
    "Connect": {"mcp": "connect", "import": "connect", "export": "connect"},
}
MODULES = {name: module for commands in PURPOSES.values() for name, module in commands.items()}


class Root(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in MODULES:
            import_module(f"gitmesh.cli.{MODULES[cmd_name]}")
        return self.commands.get(cmd_name)


@click.group(cls=Root, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="gitmesh %(version)s")
def mesh() -> None:
    """Shared memory for coding agents and people, kept in the git repository."""
