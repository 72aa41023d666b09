"""The command line: each command parses its arguments, calls `Mesh`, and prints the result."""

from __future__ import annotations

import os
import sys


def main() -> int:
    """Ctrl-C and a closed pipe end it quietly, whenever they come."""
    try:
        from gitmesh.cli import boundary

        status = boundary.run(sys.argv[1:])
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os._exit(141)  # as if by SIGPIPE, and without a last flush that would fail again
    return status
