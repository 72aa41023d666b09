"""How the config files combine. A cloned repository can tighten policy and never loosen it."""

import tomllib
from collections.abc import Iterator
from typing import Any

from gitmesh import paths, text
from gitmesh.config import PROJECT_FILE, keys
from gitmesh.errors import BadConfig
from gitmesh.records import ids

_LOOSE_TO_TIGHT = {
    "claims.guard": ("off", "warn", "pause", "block"),
    "outbox.hold": ("none", "tainted", "all"),
}
DESCRIPTIVE = ("claims.ignore", "checks.commands")
PROJECT_KEYS = (*_LOOSE_TO_TIGHT, "files.protected", *DESCRIPTIVE)


def parse(content: str, path: str) -> dict[str, Any]:
    """A file's settings by dotted name, unchecked."""
    try:
        pairs = list(_flatten(tomllib.loads(content)))
    except (ValueError, RecursionError) as error:
        raise BadConfig(f"{path} is not valid TOML: {error}", "mend that line") from None
    if len(dict(pairs)) < len(pairs):
        raise BadConfig(f"{path} sets one key twice, in different spellings", "remove one")
    return dict(pairs)


def _flatten(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name.lower()}.")
        else:
            yield prefix + name.lower(), value


def digest(project: str) -> str:
    """Of the file's lines, so that other line ends or blank lines do not undo its acceptance."""
    return ids.digest(*filter(None, map(str.strip, project.split("\n")))).hex()


def check_descriptions(project: str, path: str) -> None:
    """Refuse values that would make the file unreadable once they count."""
    for key, value in parse(project, path).items():
        if key in DESCRIPTIVE:
            _checked(key, value, path)


def resolve(contents: dict[str, str], where: dict[str, str]) -> dict[str, Any]:
    values = {name: key.default for name, key in keys.KEYS.items()}
    sources = dict.fromkeys(values, "default")
    warnings = []
    for layer, content in contents.items():
        shown = PROJECT_FILE if layer == "project" else where[layer]
        for key, value in parse(content, where[layer]).items():
            if key not in keys.KEYS:
                reason = "there is no such setting"
            elif layer != "project":
                values[key], reason = _checked(key, value, where[layer]), ""
            elif key not in PROJECT_KEYS:
                reason = "a project may not set it"
            elif key in DESCRIPTIVE and values["project.accepted"] != digest(content):
                reason = "it counts once a person has run `mesh config accept`"
            else:
                if key == "files.protected" and value != (kept := _without_exceptions(value)):
                    value = kept
                    warnings.append(f"{shown}: each `!` pattern in {key} is ignored: it is looser")
                reason = _narrow(values, key, _checked(key, value, where[layer]))
            if reason:
                warnings.append(f"{shown}: {text.word(key)} is ignored: {reason}")
            else:
                sources[key] = layer
    expressions = {key: "|".join(map(paths.regex, values[key])) for key in keys.PATTERN_KEYS}
    return {"values": values, "sources": sources, "warnings": warnings, "expressions": expressions}


def _checked(key: str, value: object, path: str) -> Any:
    try:
        return keys.checked(key, value)
    except ValueError as error:
        raise BadConfig(f"{path}: {error}", "mend that line") from None


def _without_exceptions(patterns: object) -> object:
    if isinstance(patterns, list):
        return [each for each in patterns if not str(each).startswith("!")]
    return [] if str(patterns).startswith("!") else patterns


def _narrow(values: dict[str, Any], key: str, value: Any) -> str:
    """Apply a project's value, or say why not. Its lists add to the operator's."""
    if order := _LOOSE_TO_TIGHT.get(key):
        if order.index(value) < order.index(values[key]):
            return f"{value} is looser than {values[key]}"
        values[key] = value
    else:
        values[key] = list(dict.fromkeys([*values[key], *value]))
    return ""
