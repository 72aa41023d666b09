"""Reading and changing settings."""

from __future__ import annotations

from gitmesh import config
from gitmesh.domain.tx import Tx, listed
from gitmesh.errors import Invalid, NotFound
from gitmesh.gate import Gate
from gitmesh.git import remotes
from gitmesh.records.envelope import Json


def _setting(settings: config.Config, key: str) -> Json:
    return {"key": key, "value": settings[key], "source": settings.sources[key]}


def list_settings(tx: Tx, *, limit: int = 50) -> Json:
    """Every resolved value, and where it came from."""
    return listed([_setting(tx.config, key) for key in tx.config.values], limit)


def get(tx: Tx, key: str) -> Json:
    """One resolved value, and where it came from."""
    from gitmesh.config import keys

    return _setting(tx.config, keys.name(key))


def put(gate: Gate, key: str, value: object, *, layer: str = "clone") -> Json:
    """Set a key in the `clone`, `user` or `project` file. None or an empty text removes it."""
    from gitmesh.config import edit, keys

    key = keys.name(key)
    value = edit.from_typed(key, value) if isinstance(value, str) else value
    if key == "sync.remote" and value and value not in remotes.names(gate.repo):
        raise NotFound(f"this clone has no remote {value!r}", "`git remote -v` lists them")
    edit.put(gate.repo, layer, key, value)
    gate.reload()
    if key in ("sync.remote", "sync.namespace"):
        follow_remote(gate)
    found = _setting(gate.store.config, key)
    if value is not None and found["source"] != layer:
        gate.warnings.append(f"{key} is saved, but the {found['source']} value is the one in force")
    return found


def follow_remote(gate: Gate) -> None:
    """Have an ordinary fetch bring the mesh from the remote that the config names, and no other."""
    from gitmesh.store import layout

    remote, namespace = gate.store.remote, gate.store.config["sync.namespace"]
    known = remote in remotes.names(gate.repo)
    wanted = {remote: layout.refspecs(remote, namespace)} if remote and known else {}
    remotes.set_refspecs(gate.repo, wanted)


def accept(gate: Gate) -> Json:
    """Let `.gitmesh.toml`, as it now stands, describe the project."""
    from gitmesh.config import edit, layers

    path = config.locations(gate.repo).get("project", "")
    content = config.read(path)
    if not content.strip():
        raise Invalid(f"there is no {config.PROJECT_FILE} here", "there is nothing to accept")
    layers.check_descriptions(content, path)
    edit.put(gate.repo, "clone", "project.accepted", layers.digest(content))
    gate.reload()
    settings = gate.store.config
    return listed(
        [_setting(settings, k) for k in layers.DESCRIPTIVE if settings.sources[k] == "project"]
    )
