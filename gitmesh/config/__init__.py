"""Settings: the defaults, then the user's, then this clone's, narrowed by the project's.

Resolving them needs tomllib, pydantic and pathspec, so the result is cached by the files' content.
To add a setting, give it a row in `keys.KEYS`, an attribute of `Config` and a row in the manual.
"""

from __future__ import annotations

import json
import os
import re
import stat
from binascii import crc32
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from gitmesh import files
from gitmesh.config import fingerprint
from gitmesh.errors import BadConfig
from gitmesh.git.repo import Repo
from gitmesh.records import clock

if TYPE_CHECKING:  # defining a TypedDict would cost every hook time

    class Resolved(TypedDict):
        """The outcome of combining the config files, as it is cached."""

        values: dict[str, Any]  # by key, as a person writes them
        sources: dict[str, str]  # the layer that set each key
        warnings: list[str]
        attributes: dict[str, object]  # of `Config`
        expressions: dict[str, list[tuple[str, str]]]  # by key, each pattern's clue and regex


PROJECT_FILE = ".gitmesh.toml"
_SIZE_LIMIT = 256 << 10
_CACHED = 4  # worktrees may be on branches with different project files
_HOOK_TIMEOUT = 10 * clock.SECOND
_COMMAND_TIMEOUT = 60 * clock.SECOND


class Config:
    """The settings in force. Each key is an attribute, and durations are in milliseconds."""

    sync_remote: str | None
    sync_auto: bool
    sync_namespace: str | None
    sync_timeout: int | None
    sync_identity: str | None
    sync_subject: str | None
    sync_sign: bool
    claims_ttl: int
    claims_guard: Literal["off", "warn", "pause", "block"]
    claims_ignore: list[str]
    tasks_stale_after: int
    tasks_done: Literal["closed", "landed"]
    checks_commands: list[str]
    brief_budget: int
    land_branch: str | None
    land_check: str | None
    land_method: Literal["merge", "squash", "rebase"]
    land_push: bool | None
    land_propose: str | None
    land_review_paths: list[str]
    land_timeout: int
    work_setup: str | None
    work_args: list[str]
    work_from_agents: bool
    work_relay: bool
    mail_wake: Literal["all", "people", "off"]
    notify_command: str | None
    outbox_hold: Literal["none", "tainted", "all"]
    taint_exempt: list[str]
    trust_computers: Literal["remote", "listed"]
    trust_listed: list[str]
    trust_distrusted: list[str]
    files_protected: list[str]
    clients_granted: list[str]
    project_accepted: str | None

    def __init__(self, resolved: Resolved) -> None:
        self.values = resolved["values"]
        self.sources = resolved["sources"]
        self.warnings = resolved["warnings"]
        self._expressions = resolved["expressions"]
        vars(self).update(resolved["attributes"])

    @property
    def styles_commits(self) -> bool:
        """Whether the commits that are pushed need an identity, a subject or a signature."""
        return bool(self.sync_identity or self.sync_subject or self.sync_sign)

    def timeout(self, *, in_hook: bool) -> float:
        """Return how many seconds to wait for the remote."""
        if self.sync_timeout:
            return self.sync_timeout / clock.SECOND
        if in_hook:
            return _HOOK_TIMEOUT / clock.SECOND
        return _COMMAND_TIMEOUT / clock.SECOND

    def is_protected(self, path: str) -> bool:
        """Say whether a pattern in `files.protected` covers `path`."""
        return self._matches("files.protected", path)

    def needs_review(self, path: str) -> bool:
        """Say whether a pattern in `land.review_paths` covers `path`."""
        return self._matches("land.review_paths", path)

    def is_unclaimable(self, path: str) -> bool:
        """Say whether a pattern in `claims.ignore` covers `path`."""
        return self._matches("claims.ignore", path)

    def _matches(self, key: str, path: str) -> bool:
        """Say whether one of the patterns in `key` covers `path`."""
        lower_case = path.lower()
        for clue, expression in self._expressions[key]:
            # Compiling an expression is slow, and most paths can be ruled out without.
            if path.isascii() and clue not in lower_case:
                continue
            if re.search(expression, path, re.DOTALL | re.IGNORECASE):
                return True
        return False


def user_dir(env: Mapping[str, str]) -> str:
    """Return the directory of the user's config file and signing key."""
    home = env.get("HOME") or os.path.expanduser("~")
    config_home = env.get("XDG_CONFIG_HOME") or f"{home}/.config"
    return f"{config_home}/gitmesh"


def user_dir_of(repo: Repo) -> str:
    """Return the user's directory for a clone, even in a process that has lost XDG_CONFIG_HOME.

    A GUI's git and some clients' MCP servers lose it. Going by their environment would make a
    second key, and skip the user's policy.
    """
    if not repo.env.get("XDG_CONFIG_HOME"):
        remembered = _remembered_user_dir(repo)
        if remembered:
            return remembered
    return user_dir(repo.env)


def remember_user_dir(repo: Repo, *, replace: bool = False) -> None:
    """Note where the environment puts the user's directory, for `user_dir_of`.

    Only `replace` overrides an earlier note, so one command with another setting changes nothing.
    """
    if not replace and (not repo.env.get("XDG_CONFIG_HOME") or _remembered_user_dir(repo)):
        return
    directory = os.path.abspath(user_dir_of(repo))
    files.save_cache(_user_dir_note(repo), os.fsencode(directory))


def _remembered_user_dir(repo: Repo) -> str | None:
    directory = os.fsdecode(files.read(_user_dir_note(repo)) or b"")
    if directory and os.path.exists(f"{directory}/key"):
        return directory
    return None


def _user_dir_note(repo: Repo) -> str:
    """Return the file that notes where the user's directory is.

    Each home has its own note, because a host and a container can share a clone.
    """
    home = os.fsencode(repo.env.get("HOME", ""))
    return f"{repo.mesh_dir}/user-dir-{crc32(home):08x}"


def locations(repo: Repo) -> dict[str, str]:
    """Return the path of each layer's file, in the order in which the layers apply."""
    found = {
        "user": f"{user_dir_of(repo)}/config.toml",
        "clone": f"{repo.mesh_dir}/config.toml",
    }
    if repo.root:
        found["project"] = f"{repo.root}/{PROJECT_FILE}"
    return found


def read(path: str) -> str:
    """Return a config file's text. Only a file that is surely absent counts as empty."""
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
    """Read the config files, and resolve them unless the cache has that very content."""
    where = locations(repo)
    contents = {layer: read(path) for layer, path in where.items()}
    cache_path = f"{repo.mesh_dir}/config-{fingerprint.of_code(repo.mesh_dir)}.json"
    try:
        cache = json.loads(files.read(cache_path) or b"[]")[:_CACHED]
        for cached_contents, resolved in cache:
            if cached_contents == contents:
                return Config(resolved)
    except (OSError, ValueError, TypeError, KeyError):
        cache = []  # it is only a cache
    from gitmesh.config.layers import resolve  # loads tomllib and pydantic

    resolved = resolve(contents, where)
    cache.insert(0, [contents, resolved])
    files.save_cache(cache_path, json.dumps(cache[:_CACHED]).encode())
    fingerprint.remove_superseded(repo.mesh_dir, "config-")
    return Config(resolved)
