"""Changing one setting in a file that a person also edits."""

import codecs
import os
import tomllib
from typing import Any

from gitmesh import config, files
from gitmesh.config import keys, layers, toml_text
from gitmesh.errors import Invalid
from gitmesh.git.repo import Repo


def from_typed(key: str, typed: str) -> Any:
    """Parse a value as typed at a shell. Empty text gives None, which removes the setting."""
    value = typed.strip()
    if not value:
        return None
    if not keys.takes_list(key):
        return value
    # A bracket alone may begin a pattern, such as [Bb]uild/.
    is_toml = "".join(value.split()).startswith(('["', "['", "[]"))
    if not is_toml:
        items = [item.strip() for item in value.split(",")]
        return list(filter(None, items))
    try:
        return tomllib.loads(f"list = {value}")["list"]
    except ValueError:
        raise Invalid(f"{value[:60]!r} is not a list", 'write a,b or ["a", "b"]') from None


def put(repo: Repo, layer: str, key: str, value: Any) -> None:
    """Set a key, or remove it for None. The file keeps its comments, line ends and BOM."""
    path = _path(repo, layer)
    if layer == "project" and value is not None:
        _require_project_key(key)
    content = config.read(path)
    present = layers.parse(content, path)
    if value is not None:
        try:
            value = keys.converted(key, value)
        except ValueError as error:
            raise Invalid(str(error), "`mesh config list` shows the present values") from None
    elif key not in present:
        return
    saved = files.read(path) or b""
    edited = toml_text.with_setting(content, key, value).encode()
    if b"\r\n" in saved:
        edited = edited.replace(b"\n", b"\r\n")
    if saved.startswith(codecs.BOM_UTF8):
        edited = codecs.BOM_UTF8 + edited
    files.replace(path, edited)


def _require_project_key(key: str) -> None:
    if key not in layers.PROJECT_KEYS:
        allowed = ", ".join(layers.PROJECT_KEYS)
        raise Invalid(f"{key} cannot be set in a project's file", f"it takes {allowed}")


def _path(repo: Repo, layer: str) -> str:
    path = config.locations(repo).get(layer)
    if path is None:
        hint = "use clone, user or, in a checkout, project"
        raise Invalid(f"there is no {layer} config here", hint)
    if layer == "project" and os.path.islink(path):
        # Whoever committed the link chose its target.
        raise Invalid(f"{config.PROJECT_FILE} is a symbolic link", "edit its target by hand")
    return path
