"""Every failure that gitmesh reports: a kind, a cause and a next step."""

from __future__ import annotations

NOT_SYNCED = "`mesh sync` tries again"  # among the notes of an `init` whose fetch has failed


class MeshError(Exception):
    """An operation failed. `details` has what is known besides, such as the entity written."""

    code = "failed"
    exit_status = 1

    def __init__(self, message: str, hint: str, details: dict[str, object] | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.details = details or {}


class Invalid(MeshError):
    """The input cannot be used."""

    code = "invalid"


class NotFound(MeshError):
    """Nothing has that id or name."""

    code = "not_found"


class Ambiguous(MeshError):
    """Several things have that id or name."""

    code = "ambiguous"


class Conflict(MeshError):
    """The thing belongs to someone else, or is not ready."""

    code = "conflict"
    exit_status = 3


class Refused(MeshError):
    """Not allowed: by capability or policy, or for another workspace or a read-only repository."""

    code = "refused"
    exit_status = 4


class Unreachable(MeshError):
    """The remote could not be reached, or a wait timed out. Local writes are kept."""

    code = "unreachable"
    exit_status = 5


class BadConfig(Invalid):
    """A config file cannot be read, so the policy is unknown."""


class NoMesh(NotFound):
    """There is no repository here, or `mesh init` has not run in it."""
