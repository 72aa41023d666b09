"""The one place where an error becomes a message and an exit status."""

from __future__ import annotations

import io
import os
import sys

import click

from gitmesh.cli import output
from gitmesh.cli.root import Mistyped, mesh
from gitmesh.errors import MeshError


def run(args: list[str]) -> int:
    as_json = "--json" in args[: args.index("--") if "--" in args else None]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # the locale may lack someone's letters
    try:
        status = _invoke(args)
        sys.stdout.flush()
        return status
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.Abort:
        return 130
    except click.exceptions.NoArgsIsHelpError as asked:
        asked.show()
        return 2
    except click.UsageError as error:
        output.failure("usage", error.format_message(), _usage_hint(error), as_json)
        return 2
    except MeshError as error:
        output.failure(error.code, error.message, error.hint, as_json, error.details)
        return error.exit_status
    except BrokenPipeError:
        raise
    except OSError as error:
        output.failure("failed", str(error), "check the disk's free space and permissions", as_json)
        return 1
    except Exception as error:
        if os.environ.get("MESH_DEBUG"):
            raise
        hint = "this is a fault in gitmesh; MESH_DEBUG=1 shows where"
        output.failure("internal", f"{type(error).__name__}: {error}", hint, as_json)
        return 1


def _invoke(args: list[str]) -> int:
    """Not through click's `main`, which has its own ideas of a closed pipe and of Ctrl-C."""
    if instruction := os.environ.get("_MESH_COMPLETE"):
        from click.shell_completion import shell_complete

        return shell_complete(mesh, {}, "mesh", "_MESH_COMPLETE", instruction)
    with mesh.make_context("mesh", list(args)) as ctx:
        return int(mesh.invoke(ctx) or 0)


def _usage_hint(error: click.UsageError) -> str:
    if isinstance(error, Mistyped):
        return error.hint
    if isinstance(error, click.NoSuchOption) and error.option_name in ("--json", "--as"):
        return f"{error.option_name} goes after the command's own name"
    return f"`{error.ctx.command_path if error.ctx else 'mesh'} -h` shows an example"
