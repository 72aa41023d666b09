"""The top-level `mesh` command. A command's module is imported only when that command is run."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from importlib import import_module
from typing import Any

import click

from gitmesh.version import __version__

# The top-level commands under their headings, each with the module of this package that defines it.
PURPOSES = {
    "Start here": {
        "init": "setup",
        "import": "importing",
        "task": "task",
        "work": "work",
        "status": "status",
        "board": "board",
        "land": "land",
        "digest": "digest",
    },
    "Look things up": {
        "show": "show",
        "search": "views",
        "why": "why",
        "files": "files",
        "brief": "views",
        "log": "views",
        "stats": "stats",
    },
    "See who changes what": {"claim": "claim", "conflicts": "claim"},
    "Remember": {"decision": "memory", "attempt": "memory", "run": "memory"},
    "Talk, and pass work on": {
        "mail": "mail",
        "trigger": "mail",
        "handoff": "handoff",
        "outbox": "mail",
    },
    "Say who and where": {
        "whoami": "agent",
        "agent": "agent",
        "computer": "agent",
        "repo": "agent",
    },
    "Set up and share": {
        "demo": "demo",
        "config": "setup",
        "sync": "setup",
        "doctor": "setup",
        "mcp": "connect",
        "uninstall": "setup",
    },
    "Look after the records": {
        "export": "connect",
        "compact": "generations",
        "purge": "generations",
    },
}
_MODULES = {name: module for names in PURPOSES.values() for name, module in names.items()}

# `mesh --help` explains the commands under the first heading, and only names the others.
_FIRST_STEPS = {
    "init": "Set up this clone and your coding agents",
    "import plan, task": "Make tasks from a checklist, or one by one",
    "work": "Have agents do them, each in a worktree",
    "status, board": "See what needs you, here or in a browser",
    "land": "Merge the approved work that passes together",
    "digest": "Read what has happened",
}
TRAILING = "trailing command"


class UnknownCommand(click.UsageError):
    """The group of `ctx` has no command called `typed`."""

    def __init__(self, ctx: click.Context, typed: str) -> None:
        path = f"{ctx.command_path} {typed[:40]}"
        super().__init__(f"there is no command {path!r}", ctx)
        self.group_path = ctx.command_path
        self.typed = typed


def _show_help(ctx: click.Context, _: click.Parameter, is_asked: bool) -> None:
    if is_asked and not ctx.resilient_parsing:
        click.echo(ctx.get_help(), color=ctx.color)
        ctx.exit()


def _show_version(ctx: click.Context, _: click.Parameter, is_asked: bool) -> None:
    if is_asked and not ctx.resilient_parsing:
        click.echo(f"gitmesh {__version__}")
        ctx.exit()


def _eager_flag(names: list[str], show: Callable[..., None], help: str) -> click.Option:
    return click.Option(
        names, is_flag=True, is_eager=True, expose_value=False, callback=show, help=help
    )


# click's own versions of these have every command search the disk for translations of their help.
_HELP = _eager_flag(["-h", "--help"], _show_help, "Show this message and exit.")
_VERSION = _eager_flag(["--version"], _show_version, "Show the version and exit.")


class Command(click.Command):
    """A command whose help starts with an example."""

    example = ""
    has_trailing_command = False  # what follows `--` is not its arguments, and is in `ctx.meta`

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if self.has_trailing_command:
            end = args.index("--") if "--" in args else len(args)
            ctx.meta[TRAILING] = args[end + 1 :]
            args = args[:end]
        return super().parse_args(ctx, args)

    def get_help_option(self, ctx: click.Context) -> click.Option:
        return _HELP

    def format_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        formatter.write(f"Example: {self.example}\n\n")
        super().format_help(ctx, formatter)


class Group(click.Group):
    """A group that lists its commands in the order of definition, with the first one's example.

    If it is given `modules`, it lists those commands, and imports each when it is asked for.
    """

    def __init__(self, *, modules: Mapping[str, str] | None = None, **settings: Any) -> None:
        super().__init__(**settings)
        self._modules = modules or {}

    def get_help_option(self, ctx: click.Context) -> click.Option:
        return _HELP

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._modules or self.commands)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in self._modules:
            import_module(f"gitmesh.cli.{self._modules[cmd_name]}")
        return self.commands.get(cmd_name)

    def format_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        first = next(iter(self.commands.values()))
        assert isinstance(first, Command)
        formatter.write(f"Example: {first.example}\n\n")
        super().format_help(ctx, formatter)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if not ctx.resilient_parsing:  # click sets this during shell completion
            if args[0] == "help":
                click.echo(_help_for(ctx, args[1:]))
                ctx.exit()
            if self.get_command(ctx, args[0]) is None:
                raise UnknownCommand(ctx, args[0])
        return super().resolve_command(ctx, args)


class Root(Group):
    """The top-level group, whose help leads with the first steps."""

    group_class = Group

    def format_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        first, *others = PURPOSES
        formatter.write(f"Example: mesh demo\n\n{self.help}\n\n{first}\n")
        for commands, summary in _FIRST_STEPS.items():
            formatter.write(f"  {commands:<24}{summary}\n")
        formatter.write("\nWhen you need more\n")
        for purpose in others:
            formatter.write(f"  {purpose:<24}{', '.join(PURPOSES[purpose])}\n")
        formatter.write(
            "\nAll take --json, --as AGENT and -h. `mesh --version` prints the version.\n"
        )


@click.group(
    cls=Root,
    modules=_MODULES,
    params=[_VERSION],
    context_settings={"help_option_names": _HELP.opts},
)
def mesh() -> None:
    """Have coding agents work through your plan, with a memory that git keeps."""


def every_command(
    group: click.Group = mesh,
    path: str = "mesh",
) -> Iterator[tuple[str, click.Command]]:
    """Yield every group and command with its full name, such as `mesh task create`."""
    ctx = click.Context(group)
    for name in group.list_commands(ctx):
        command = group.get_command(ctx, name)
        assert command is not None
        yield f"{path} {name}", command
        if isinstance(command, click.Group):
            yield from every_command(command, f"{path} {name}")


def _help_for(ctx: click.Context, words: list[str]) -> str:
    """Return the help of the command that `words` name, below the group of `ctx`."""
    for word in words:
        group = ctx.command
        if not isinstance(group, click.Group) or word == "help" or word.startswith("-"):
            break
        command = group.get_command(ctx, word)
        if command is None:
            raise UnknownCommand(ctx, word)
        ctx = click.Context(command, parent=ctx, info_name=word)
    return ctx.get_help()
