"""How the config files combine. A cloned repository can tighten policy and never loosen it."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from gitmesh import paths, text
from gitmesh.config import PROJECT_FILE, keys
from gitmesh.errors import BadConfig
from gitmesh.records import ids

if TYPE_CHECKING:
    from gitmesh.config import Resolved

_LOOSE_TO_TIGHT = {
    "claims.guard": keys.GUARD_LEVELS,
    "mail.wake": keys.WAKE_LEVELS,
    "outbox.hold": keys.OUTBOX_LEVELS,
    "tasks.done": keys.DONE_LEVELS,
}
# These describe the project, and count only once a person has accepted its file.
DESCRIPTIVE = (
    "claims.ignore",
    "checks.commands",
    "land.branch",
    "land.check",
    "land.method",
    "land.propose",
    "land.timeout",
    "work.setup",
)
_ADDED_TO = ("files.protected", "land.review_paths")  # a longer list is a tighter one
PROJECT_KEYS = (*_LOOSE_TO_TIGHT, *_ADDED_TO, *DESCRIPTIVE)


def parse(content: str, path: str) -> dict[str, Any]:
    """Return a file's settings by dotted name, without validating them."""
    try:
        pairs = list(_flatten(tomllib.loads(content)))
    except (ValueError, RecursionError) as error:
        raise BadConfig(f"{path} is not valid TOML: {error}", "mend that line") from None
    settings = dict(pairs)
    if len(settings) < len(pairs):
        raise BadConfig(f"{path} sets one key twice, in different spellings", "remove one")
    return settings


def _flatten(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in table.items():
        key = prefix + name.lower()
        if isinstance(value, dict):
            yield from _flatten(value, f"{key}.")
        else:
            yield key, value


def digest(project: str) -> str:
    """Digest a project file's lines. Other line ends or blank lines do not undo its acceptance."""
    lines = [line.strip() for line in project.split("\n")]
    return ids.digest(*filter(None, lines)).hex()


def require_valid_descriptions(project: str, path: str) -> None:
    """Refuse values that would make a project's file unreadable once it is accepted."""
    for key, value in parse(project, path).items():
        if key in DESCRIPTIVE:
            _validated(key, value, path)


def resolve(contents: dict[str, str], where: dict[str, str]) -> Resolved:
    """Apply each layer's file to the defaults. `where` has the files' paths."""
    settings = _Settings()
    for layer, content in contents.items():
        if layer == "project":
            settings.apply_project(content, where[layer])
        else:
            settings.apply_own(layer, content, where[layer])
    values = settings.values
    return {
        "values": values,
        "sources": settings.sources,
        "warnings": settings.warnings,
        "attributes": keys.attributes(values),
        "expressions": {key: _expressions(values[key]) for key in keys.PATTERN_KEYS},
    }


class _Settings:
    """The settings so far, as the layers are applied one by one."""

    def __init__(self) -> None:
        self.values = {name: key.default for name, key in keys.KEYS.items()}
        self.sources = dict.fromkeys(self.values, "default")
        self.warnings: list[str] = []

    def apply_own(self, layer: str, content: str, path: str) -> None:
        """Apply the user's or the clone's file, which may set anything."""
        for key, value in parse(content, path).items():
            if key in keys.KEYS:
                self._set(key, _validated(key, value, path), layer)
            else:
                self._ignore(path, key, "there is no such setting")

    def apply_project(self, content: str, path: str) -> None:
        is_accepted = self.values["project.accepted"] == digest(content)
        for key, value in parse(content, path).items():
            if key not in keys.KEYS:
                self._ignore(PROJECT_FILE, key, "there is no such setting")
            elif key not in PROJECT_KEYS:
                self._ignore(PROJECT_FILE, key, "a project may not set it")
            elif key in DESCRIPTIVE and not is_accepted:
                reason = "it counts once a person has run `mesh config accept`"
                self._ignore(PROJECT_FILE, key, reason)
            elif key in _LOOSE_TO_TIGHT:
                self._tighten(key, _validated(key, value, path))
            elif keys.takes_list(key):
                self._extend(key, value, path)
            elif self.sources[key] == "default":  # the person's own value comes first
                self._set(key, _validated(key, value, path), "project")

    def _tighten(self, key: str, level: str) -> None:
        order = _LOOSE_TO_TIGHT[key]
        present = self.values[key]
        if order.index(level) < order.index(present):
            self._ignore(PROJECT_FILE, key, f"{level} is looser than {present}")
        else:
            self._set(key, level, "project")

    def _extend(self, key: str, value: object, path: str) -> None:
        """Add a project's list to the person's own."""
        if key in _ADDED_TO:
            kept = _without_exceptions(value)
            if kept != value:
                warning = f"{PROJECT_FILE}: each `!` pattern in {key} is ignored: it is looser"
                self.warnings.append(warning)
            value = kept
        both = self.values[key] + _validated(key, value, path)
        self._set(key, list(dict.fromkeys(both)), "project")

    def _set(self, key: str, value: object, layer: str) -> None:
        self.values[key] = value
        self.sources[key] = layer

    def _ignore(self, file: str, key: str, reason: str) -> None:
        self.warnings.append(f"{file}: {text.word(key)} is ignored: {reason}")


def _validated(key: str, value: object, path: str) -> Any:
    try:
        return keys.converted(key, value)
    except ValueError as error:
        raise BadConfig(f"{path}: {error}", "mend that line") from None


def _without_exceptions(patterns: object) -> object:
    """Drop the `!` patterns from a value that has not been validated yet."""
    if isinstance(patterns, list):
        return [each for each in patterns if not str(each).startswith("!")]
    if str(patterns).startswith("!"):
        return []
    return patterns


def _expressions(patterns: list[str]) -> list[tuple[str, str]]:
    return [(_clue(pattern), paths.regex(pattern)) for pattern in patterns]


def _clue(pattern: str) -> str:
    """Return a text, in lower case, that every ASCII path contains if the pattern covers it."""
    before_any_set = pattern.partition("[")[0]
    plain_parts: list[str] = re.findall(r"[A-Za-z0-9._-]+", before_any_set)
    return max(plain_parts, key=len, default="").lower()
