"""Settings: the defaults, then the user's, then this clone's, narrowed by the project's.

Resolving them needs tomllib, pydantic and pathspec, so the result is cached by the files' content.
"""

from __future__ import annotations

import json
import os
import re
import stat
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from gitmesh import files
from gitmesh.errors import BadConfig
from gitmesh.git.repo import Repo
from gitmesh.records import clock
from gitmesh.version import __version__

PROJECT_FILE = ".gitmesh.toml"
_SIZE_LIMIT = 256 << 10
_CACHED = 4  # worktrees may be on branches with different project files


class Config:
    def __init__(self, resolved: dict[str, Any]) -> None:
        self.values: dict[str, Any] = resolved["values"]
        self.sources: dict[str, str] = resolved["sources"]
        self.warnings: list[str] = resolved["warnings"]
        self._expressions: dict[str, str] = resolved["expressions"]

    def __getitem__(self, key: str) -> Any:
        return self.values[key]

    def duration(self, key: str) -> int:
        return clock.duration(self.values[key])

    def timeout(self, *, in_hook: bool) -> float:
        """Seconds to wait for the remote."""
        return clock.duration(self["sync.timeout"] or ("10s" if in_hook else "60s")) / clock.SECOND

    def matches(self, key: str, path: str) -> bool:
        """Whether one of the patterns in `key` covers `path`."""
        expression = self._expressions[key]
        return bool(expression and re.search(expression, path, re.DOTALL | re.IGNORECASE))


def user_dir(env: Mapping[str, str]) -> str:
    home = env.get("HOME") or os.path.expanduser("~")
    return f"{env.get('XDG_CONFIG_HOME') or f'{home}/.config'}/gitmesh"


def locations(repo: Repo) -> dict[str, str]:
    found = {"user": f"{user_dir(repo.env)}/config.toml", "clone": f"{repo.mesh_dir}/config.toml"}
    return found | ({"project": f"{repo.root}/{PROJECT_FILE}"} if repo.root else {})


def read(path: str) -> str:
    """A config file's text. Only a file that is surely absent counts as empty."""
    try:
        # A committed link may lead to a pipe or a terminal, and reading that would never end.
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise BadConfig(f"{path} is not a regular file", "mend or remove it")
        with open(path, encoding="utf-8") as file:
            content = file.read(_SIZE_LIMIT + 1)
    except OSError as error:
        if isinstance(error, FileNotFoundError | NotADirectoryError) and not os.path.islink(path):
            return ""
        raise BadConfig(f"cannot read {path}: {error.strerror}", "mend or remove it") from None
    except UnicodeError:
        raise BadConfig(f"{path} is not UTF-8 text", "save it as UTF-8") from None
    if len(content) > _SIZE_LIMIT:
        raise BadConfig(f"{path} is over the limit of 256 KiB", "shorten it")
    return content.removeprefix("\ufeff")  # the utf-8-sig codec would cost every hook an import


def load(repo: Repo) -> Config:
    where = locations(repo)
    contents = {layer: read(path) for layer, path in where.items()}
    cache_path = f"{repo.mesh_dir}/config-{__version__}.json"
    try:
        cache = json.loads(files.read(cache_path) or b"[]")[:_CACHED]
        for seen, resolved in cache:
            if seen == contents:
                return Config(resolved)
    except (OSError, ValueError, TypeError, KeyError):
        cache = []  # it is only a cache
    from gitmesh.config.layers import resolve

    resolved = resolve(contents, where)
    if os.access(repo.mesh_dir, os.W_OK):
        with suppress(OSError):  # a full disk makes us slower, not wrong
            files.replace(cache_path, json.dumps([[contents, resolved], *cache][:_CACHED]).encode())
    return Config(resolved)
