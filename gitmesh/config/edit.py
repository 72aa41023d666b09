"""Changing one setting in a file that a person also edits."""

import re
import tomllib
from typing import Any

import tomli_w

from gitmesh import config, files
from gitmesh.config import keys, layers
from gitmesh.errors import BadConfig, Invalid
from gitmesh.git.repo import Repo


def from_typed(key: str, typed: str) -> Any:
    """A value as typed at a shell. None, from an empty text, removes the setting."""
    value: Any = typed.strip()
    if not value:
        return None
    if isinstance(keys.KEYS[key].default, list):
        try:
            value = tomllib.loads(f"list = {value}")["list"]
        except ValueError:
            value = [item.strip() for item in value.split(",") if item.strip()]
    return value


def put(repo: Repo, layer: str, key: str, value: Any) -> None:
    """Set a key, or remove it for None. Comments stay, in any usual layout of the file."""
    path = config.locations(repo).get(layer)
    if path is None or (layer == "project" and key not in layers.PROJECT_KEYS):
        allowed = ", ".join(layers.PROJECT_KEYS)
        raise Invalid(
            f"{key} cannot be set in a project's file", f"in a checkout, it takes {allowed}"
        )
    content = config.read(path)
    wanted = layers.parse(content, path)
    wanted.pop(key, None)
    if value is not None:
        try:
            value = wanted[key] = keys.checked(key, value)
        except ValueError as error:
            raise Invalid(str(error), "`mesh config list` shows the present values") from None
    edited = _in_place(content, key, value)
    files.replace(path, (edited if _says(edited, wanted) else _whole(wanted)).encode())


def _in_place(content: str, key: str, value: Any) -> str:
    table, name = key.split(".")
    line = "" if value is None else tomli_w.dumps({name: value})
    content += "\n" if content and not content.endswith("\n") else ""
    section = re.search(rf"(?im)^\[{table}\].*\n((?:(?!\[).*\n)*)", content)
    if section is None:
        return f"{content}\n[{table}]\n{line}".lstrip("\n") if line else content
    rest = re.sub(rf"(?im)^[ \t]*{name}[ \t]*=[ \t]*(?:\[[^\]]*\])?.*\n", "", section[1])
    return content[: section.start(1)] + line + rest + content[section.end(1) :]


def _says(content: str, wanted: dict[str, Any]) -> bool:
    try:
        return layers.parse(content, "") == wanted
    except BadConfig:
        return False


def _whole(settings: dict[str, Any]) -> str:
    document: dict[str, Any] = {}
    for key, value in settings.items():
        table, dot, name = key.partition(".")
        (document.setdefault(table, {}) if dot else document)[name or key] = value
    return tomli_w.dumps(document)
