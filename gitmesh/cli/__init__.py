"""The command line: each command parses its arguments, calls `Mesh`, and prints the result."""

import gc
import os
import sys


def main() -> None:
    """Ctrl-C and a closed pipe end it quietly, whenever they come."""
    gc.set_threshold(100_000)  # most commands are over before collecting cycles could pay
    try:
        from gitmesh.cli import boundary

        status = boundary.run(sys.argv[1:])
        sys.stdout.flush()
    except KeyboardInterrupt:
        status = 130
    except OSError as error:
        status = 141 if isinstance(error, BrokenPipeError) else 1  # 141 is as if by SIGPIPE
    os._exit(status)  # tearing the interpreter down would take a tenth of a command's time
