"""`mesh` itself. A command's module is imported only when that command is run."""

from __future__ import annotations

from collections.abc import Iterator
from importlib import import_module

import click

from gitmesh.version import __version__

# By purpose: each command, the module that holds it, and a few words for `mesh --help`.
PURPOSES = {
    "See": {
        "status": ("status", "what needs you"),
        "brief": ("views", "what an agent needs"),
        "show": ("show", "anything with an id"),
        "why": ("views", "what touches a path"),
        "search": ("views", "find by words"),
        "log": ("views", "the records"),
        "files": ("views", "a task's changes"),
        "stats": ("views", "runs and checks"),
    },
    "Work": {
        "task": ("task", "create, start, close"),
        "claim": ("claim", "who has which files"),
        "run": ("memory", "run and remember"),
        "conflicts": ("claim", "what will not merge"),
    },
    "Remember": {
        "decision": ("memory", "what was decided"),
        "attempt": ("memory", "what did not work"),
    },
    "Talk": {
        "mail": ("mail", "send and read"),
        "trigger": ("mail", "give an agent a task"),
        "handoff": ("handoff", "pass a task on"),
        "outbox": ("mail", "review agents' mail"),
    },
    "Who": {
        "whoami": ("agent", "who you are here"),
        "agent": ("agent", "add, rename, revoke"),
        "computer": ("agent", "trust and pause"),
        "repo": ("agent", "checkouts, relations"),
    },
    "Set up": {
        "init": ("setup", "start or join a mesh"),
        "sync": ("setup", "fetch and publish"),
        "config": ("setup", "settings"),
        "doctor": ("setup", "check and mend"),
        "demo": ("demo", "see it all work"),
        "uninstall": ("setup", "undo init"),
    },
    "Connect": {
        "mcp": ("connect", "serve MCP tools"),
        "import": ("connect", "from Beads"),
        "export": ("connect", "as JSON Lines"),
    },
}
_MODULES = {name: found[0] for commands in PURPOSES.values() for name, found in commands.items()}


_MEANT = {"add": "create", "new": "create", "create": "add", "done": "close", "ls": "list"}
_MEANT |= {"reject": "retire", "read": "inbox", "list": "inbox"}


class Mistyped(click.UsageError):
    def __init__(self, message: str, hint: str) -> None:
        super().__init__(message)
        self.hint = hint


class Command(click.Command):
    example = ""

    def format_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        formatter.write(f"Example: {self.example}\n\n")
        super().format_help(ctx, formatter)


class Group(click.Group):
    """Its commands keep the order in which they are used, and the first gives the example."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def format_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        first = next(iter(self.commands.values()))
        assert isinstance(first, Command)
        formatter.write(f"Example: {first.example}\n\n")
        super().format_help(ctx, formatter)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] == "help" and not ctx.resilient_parsing:
            click.echo(ctx.get_help())
            ctx.exit()
        if not ctx.resilient_parsing and self.get_command(ctx, args[0]) is None:
            typed = f"{ctx.command_path} {args[0][:40]}"
            raise Mistyped(f"there is no command {typed!r}", _suggestion(ctx, args[0].lower()))
        return super().resolve_command(ctx, args)


class Root(Group):
    group_class = Group

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in _MODULES:
            import_module(f"gitmesh.cli.{_MODULES[cmd_name]}")
        return self.commands.get(cmd_name)

    def format_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        formatter.write(f"Example: mesh status\n\n{self.help}\n\n")
        for purpose, commands in PURPOSES.items():
            cells = [f"{name:<11}{about:<23}" for name, (_, about) in commands.items()]
            for n in range(0, len(cells), 2):
                line = f"{'' if n else purpose:<10}{''.join(cells[n : n + 2])}"
                formatter.write(f"{line.rstrip()}\n")
        formatter.write(
            "\nAll take --json, --as AGENT and -h. `mesh --version` prints the version.\n"
        )


@click.group(cls=Root, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="gitmesh %(version)s")
def mesh() -> None:
    """Shared memory for coding agents and people, kept in the git repository."""


def every_command(
    group: click.Group = mesh, path: str = "mesh"
) -> Iterator[tuple[str, click.Command]]:
    """Each group and command, with the words that call it."""
    ctx = click.Context(group)
    for name in group.list_commands(ctx):
        found = group.get_command(ctx, name)
        assert found is not None
        yield f"{path} {name}", found
        if isinstance(found, click.Group):
            yield from every_command(found, f"{path} {name}")


def _suggestion(ctx: click.Context, typed: str) -> str:
    """A slip among this group's commands, or a command that lives in another group."""
    from difflib import get_close_matches

    paths = [path for path, _ in every_command()]
    beside = [
        path.rpartition(" ")[2] for path in paths if path.rpartition(" ")[0] == ctx.command_path
    ]
    near = [name for name in beside if name == _MEANT.get(typed)]
    near = near or get_close_matches(typed, beside, 2, 0.7)
    found = [f"{ctx.command_path} {name}" for name in near]
    found = found or [path for path in paths if path.endswith(f" {typed}")][:3]
    if not found:
        return f"`{ctx.command_path} -h` lists the commands"
    return f"did you mean {' or '.join(f'`{path}`' for path in found)}?"
