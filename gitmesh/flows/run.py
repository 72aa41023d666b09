"""`mesh run`: running a command, and journalling how it went."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

from gitmesh.domain.memory import run_ops
from gitmesh.domain.memory.run_ops import Ended, Started
from gitmesh.errors import Ambiguous, Invalid, MeshError, NotFound, Refused
from gitmesh.flows import passthrough, sync
from gitmesh.gate import Gate

if TYPE_CHECKING:
    from gitmesh.json_types.memory import RecordedRun, UnrecordedRun


def run(
    gate: Gate, argv: Sequence[str], *, task: str | None, key: str | None, stdout: int, stderr: int
) -> RecordedRun | UnrecordedRun:
    """Run a command. A mesh that cannot record it does not keep it from running."""
    if not argv or isinstance(argv, str):
        raise Invalid("there is no command to run", "give its words: `mesh run -- pytest -q`")
    started = _start(gate, task)
    ended = passthrough.execute(argv, gate.cwd, gate.repo.env, stdout, stderr)
    if ended.write_error:
        gate.warnings.append(f"the command's output could not be written: {ended.write_error}")
    if started and (recorded := _record(gate, started, ended, key)):
        return recorded
    return {"id": None, "exit_status": ended.exit_status, "attempt": None, "result": None}


def _start(gate: Gate, task: str | None) -> Started | None:
    def read() -> Started:
        gate.notice_landings()
        with gate.read() as tx:
            return run_ops.before_command(tx, task)

    try:
        return gate.guarded(read)
    except (NotFound, Ambiguous, Refused):
        raise
    except MeshError as error:
        gate.warnings.append(f"the run was not recorded: {error}")
        return None


def _record(gate: Gate, started: Started, ended: Ended, key: str | None) -> RecordedRun | None:
    def write() -> RecordedRun:
        return sync.write(gate, lambda tx: run_ops.after_command(tx, started, ended, key))

    try:
        return gate.guarded(write)
    except MeshError as error:
        if error.details:
            gate.warnings.append(f"the run is recorded, but not published: {error.message}")
            return cast("RecordedRun", error.details)
        gate.warnings.append(f"the run was not recorded: {error}")
        return None
