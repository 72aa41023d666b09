"""The command line: each command parses its arguments, calls `Mesh`, and prints the result."""

from __future__ import annotations

import os
import sys

import click

from gitmesh.cli import output
from gitmesh.cli.root import mesh
from gitmesh.errors import MeshError


def main() -> int:
    """The one place where an error becomes a message and an exit status."""
    args = sys.argv[1:]
    as_json = "--json" in args[: args.index("--") if "--" in args else None]
    try:
        try:
            status = mesh.main(args, prog_name="mesh", standalone_mode=False)
        except click.exceptions.NoArgsIsHelpError as asked:
            asked.show()
            status = 2
        except click.UsageError as error:
            command = error.ctx.command_path if error.ctx else "mesh"
            output.failure(
                "usage", error.format_message(), f"`{command} -h` shows an example", as_json
            )
            status = 2
        except MeshError as error:
            output.failure(error.code, error.message, error.hint, as_json, error.details)
            status = error.exit_status
        sys.stdout.flush()
    except (click.Abort, KeyboardInterrupt):
        return 130
    except BrokenPipeError:
        os._exit(141)  # as if by SIGPIPE, and without a last flush that would fail again
    except Exception as error:
        if os.environ.get("MESH_DEBUG"):
            raise
        hint = "this is a fault in gitmesh; MESH_DEBUG=1 shows where"
        output.failure("internal", f"{type(error).__name__}: {error}", hint, as_json)
        return 1
    return int(status or 0)
