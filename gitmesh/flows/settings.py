"""Changing settings."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gitmesh import config
from gitmesh.config import edit, keys, layers
from gitmesh.domain.core import rows
from gitmesh.errors import Invalid, NotFound
from gitmesh.gate import Gate
from gitmesh.git import remotes
from gitmesh.store import layout, shortcuts
from gitmesh.views.setting_values import describe

if TYPE_CHECKING:
    from gitmesh.json_types.clone import Setting
    from gitmesh.json_types.common import Listing


def put(gate: Gate, key: str, value: object, layer: str) -> Setting:
    """Set a key in one layer's file, and return the value that is then in force."""
    key = keys.name(key)
    if isinstance(value, str):
        value = edit.from_typed(key, value)
    if key == "sync.remote" and value and value not in remotes.names(gate.repo):
        raise NotFound(f"this clone has no remote {value!r}", "`git remote -v` lists them")
    edit.put(gate.repo, layer, key, value)
    shortcuts.remove_all(gate.repo)
    gate.reload()
    if key in ("sync.remote", "sync.namespace"):
        follow_remote(gate)
    setting = describe(gate.store.config, key)
    if value is not None and setting["source"] != layer:
        gate.warnings.append(
            f"{key} is saved, but the {setting['source']} value is the one in force"
        )
    return setting


def follow_remote(gate: Gate) -> None:
    """Have an ordinary fetch bring the mesh from the remote that the config names, and no other."""
    remote = gate.store.remote
    wanted = {}
    if remote and remote in remotes.names(gate.repo):
        wanted[remote] = layout.refspecs(remote, gate.store.config.sync_namespace)
    remotes.set_refspecs(gate.repo, wanted)


def accept(gate: Gate) -> Listing[Setting]:
    """Accept the project's file as it now stands, and list the settings that it then decides."""
    path = config.locations(gate.repo).get("project", "")
    content = config.read(path)
    if not content.strip():
        raise Invalid(f"there is no {config.PROJECT_FILE} here", "there is nothing to accept")
    layers.require_valid_descriptions(content, path)
    edit.put(gate.repo, "clone", "project.accepted", layers.digest(content))
    gate.reload()
    settings = gate.store.config
    decided = [key for key in layers.DESCRIPTIVE if settings.sources[key] == "project"]
    return rows.listed([describe(settings, key) for key in decided])
