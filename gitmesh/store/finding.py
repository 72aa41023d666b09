"""Find the mesh of a directory. Hooks do this before they import anything else of the store."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import suppress

from gitmesh.errors import NoMesh
from gitmesh.git import refs
from gitmesh.git.repo import Repo
from gitmesh.store import layout


def find_mesh(path: str, env: Mapping[str, str]) -> Repo:
    """Return the repository that contains `path`. Raises NoMesh if it has no mesh."""
    repo = Repo.find(path, env)
    if os.path.exists(f"{repo.mesh_dir}/config.toml"):
        return repo
    if not refs.names_starting(repo, layout.LOG):
        raise NoMesh(
            "this repository has no mesh yet", "a person runs `mesh init` to start or join one"
        )
    with suppress(OSError):
        os.makedirs(repo.mesh_dir, exist_ok=True)
    return repo
