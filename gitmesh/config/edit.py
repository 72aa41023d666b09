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
    """A value as typed at a shell. None, from an empty text, removes the setting."""
    if not (value := typed.strip()):
        return None
    if not isinstance(keys.KEYS[key].default, list):
        return value
    # A bracket alone may begin a pattern, such as [Bb]uild/.
    if not "".join(value.split()).startswith(('["', "['", "[]")):
        return [item.strip() for item in value.split(",") if item.strip()]
    try:
        return tomllib.loads(f"list = {value}")["list"]
    except ValueError:
        raise Invalid(f"{value[:60]!r} is not a list", 'write a,b or ["a", "b"]') from None


def put(repo: Repo, layer: str, key: str, value: Any) -> None:
    """Set a key, or remove it for None. The file keeps its comments, line ends and BOM."""
    path = _path(repo, layer, key if value is not None else None)
    content = config.read(path)
    present = layers.parse(content, path)
    if value is not None:
        try:
            value = keys.checked(key, value)
        except ValueError as error:
            raise Invalid(str(error), "`mesh config list` shows the present values") from None
    elif key not in present:
        return
    saved = files.read(path) or b""
    edited = toml_text.with_setting(content, key, value).encode()
    edited = edited.replace(b"\n", b"\r\n") if b"\r\n" in saved else edited
    files.replace(path, codecs.BOM_UTF8 * saved.startswith(codecs.BOM_UTF8) + edited)


def _path(repo: Repo, layer: str, key: str | None) -> str:
    path = config.locations(repo).get(layer)
    if path is None:
        hint = "use clone, user or, in a checkout, project"
        raise Invalid(f"there is no {layer} config here", hint)
    if layer == "project" and key not in (None, *layers.PROJECT_KEYS):
        allowed = ", ".join(layers.PROJECT_KEYS)
        raise Invalid(f"{key} cannot be set in a project's file", f"it takes {allowed}")
    if layer == "project" and os.path.islink(path):
        # Whoever committed the link chose its target.
        raise Invalid(f"{config.PROJECT_FILE} is a symbolic link", "edit its target by hand")
    return path
