"""`doctor`: checks, each with a one-line fix."""

from gitmesh.domain import capability
from gitmesh.gate import Gate
from gitmesh.install import git_hooks
from gitmesh.records.envelope import Json
from gitmesh.store import faults


def doctor(gate: Gate, *, fix: bool = False, rebuild: bool = False) -> Json:
    """Check the clone. `fix` mends what it can, and `rebuild` makes the index again from git."""
    if fix:
        capability.require_person(gate.caller)
    if rebuild:
        with gate.read():
            pass
        gate.store.discard_index()
    found = checks(gate)
    return {"checks": found, "ok": all(check["ok"] for check in found), "fixed": []}


def checks(gate: Gate) -> list[Json]:
    """Quick enough for every `status`."""
    with gate.read() as tx:
        aside = tx.db.value("SELECT count(*) FROM aside")
    unobserved, errors = git_hooks.unobserved(gate.repo), faults.recent(gate.repo)
    return [
        {
            "name": "hooks",
            "ok": not unobserved,
            "detail": f"{len(unobserved)} unobserved",
            "fix": "mesh init",
        },
        {"name": "records", "ok": not aside, "detail": f"{aside} set aside", "fix": None},
        {"name": "hook errors", "ok": not errors, "detail": str(errors[-1:]), "fix": None},
    ]
