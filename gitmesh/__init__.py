"""gitmesh: shared memory for coding agents and people, kept in the git repository."""

from gitmesh.errors import Ambiguous, Conflict, Invalid, MeshError, NotFound, Refused, Unreachable
from gitmesh.version import __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from gitmesh.mesh import Mesh

__all__ = [
    "Ambiguous",
    "Conflict",
    "Invalid",
    "Mesh",
    "MeshError",
    "NotFound",
    "Refused",
    "Unreachable",
    "__version__",
]


def __getattr__(name: str) -> object:
    if name != "Mesh":
        raise AttributeError(name)
    from gitmesh.mesh import Mesh

    return Mesh
