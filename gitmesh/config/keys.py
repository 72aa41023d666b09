"""Every setting, with its type and default."""

import re
import shlex
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AfterValidator, BeforeValidator, Field, TypeAdapter, ValidationError

from gitmesh import paths
from gitmesh.errors import Invalid, NotFound
from gitmesh.git import refs
from gitmesh.records import clock, limits


def _duration(text: str) -> str:
    try:
        if clock.duration(text):
            return text
    except Invalid:
        pass
    raise ValueError


def _pattern(text: str) -> str:
    if not paths.regex(text):
        raise ValueError
    return text


def _namespace(text: str) -> str:
    text = text.rstrip("/")
    if not re.fullmatch(r"refs(/\w[\w-]*){2,}", text, re.ASCII):
        raise ValueError
    return text


def _identity(text: str) -> str:
    text = text.strip()
    if not (text.isprintable() and re.fullmatch(r"[^<>]*\w[^<>]*<[^<>\s@]+@[^<>\s]+>", text)):
        raise ValueError
    return text


def _subject(text: str) -> str:
    text = text.strip()
    if not text or not text.isprintable() or text.startswith("{"):  # which would be a record
        raise ValueError
    return text


def _branch(text: str) -> str:
    name = text.strip().removeprefix("refs/heads/").removeprefix("refs/remotes/")
    if not refs.is_branch_name(name):
        raise ValueError
    return name


def _arguments(text: str) -> str:
    if "\0" in text or not shlex.split(text):  # which raises ValueError for an open quote
        raise ValueError
    return text


def _lower_case(value: object) -> object:
    if isinstance(value, str):
        return value.strip().lower()
    return value


_ANY_CASE = BeforeValidator(_lower_case)
_RemoteName = Annotated[str, Field(pattern=r"^[^\s=-][^\s=]*$")]
_Branch = Annotated[str, AfterValidator(_branch)]
_Namespace = Annotated[str, AfterValidator(_namespace)]
_Line = Annotated[str, Field(max_length=limits.LINE)]
_Identity = Annotated[_Line, AfterValidator(_identity)]
_Subject = Annotated[_Line, AfterValidator(_subject)]
_Budget = Annotated[int, Field(ge=200, le=9000)]
_Duration = Annotated[str, AfterValidator(_duration), _ANY_CASE]
_Patterns = list[Annotated[str, AfterValidator(_pattern)]]
_Arguments = list[Annotated[str, AfterValidator(_arguments)]]
_Words = list[Annotated[str, Field(pattern=r"\S")]]
_Command = Annotated[str, Field(pattern=r"^\s*[^\s\x00][^\x00]*$")]
_Names = list[Annotated[str, Field(pattern=r"\S"), _ANY_CASE]]

# From the loosest to the strictest.
GUARD_LEVELS = ("off", "warn", "pause", "block")
OUTBOX_LEVELS = ("none", "tainted", "all")
WAKE_LEVELS = ("all", "people", "off")
DONE_LEVELS = ("closed", "landed")

_LOCK_FILES = [
    *("*.lock", "*.lockb", "*.lockfile", "package-lock.json", "npm-shrinkwrap.json"),
    *("pnpm-lock.yaml", "go.sum", "packages.lock.json", "Package.resolved", ".terraform.lock.hcl"),
]
_PROTECTED = [
    *(".env*", "*.pem", "*.key", "*.p12", "*.pfx", "*.jks", "*.keystore", "id_rsa*", "id_dsa*"),
    *("id_ecdsa*", "id_ed25519*", ".netrc", ".npmrc", ".pypirc", "credentials.json", ".ssh/"),
    *(".aws/", ".git-credentials"),
]
_REVIEW_PATHS = [
    # What a host runs.
    *(".github/", ".gitea/", ".forgejo/", ".gitlab/", ".gitlab-ci.yml", ".circleci/", ".ci/"),
    *(".buildkite/", ".woodpecker*", ".drone.yml", ".travis.yml", "Jenkinsfile", "CODEOWNERS"),
    *("azure-pipelines.yml", "bitbucket-pipelines.yml"),
    # What git runs.
    *(".githooks/", ".husky/", ".pre-commit-config.yaml", "lefthook*", ".lefthook*"),
    # What the mesh and the clients obey.
    *(".gitmesh.toml", ".worktreeinclude", ".mcp.json", ".claude/", ".codex/", ".gemini/"),
    *(".cursor/", ".opencode/", "opencode.json", "opencode.jsonc", ".vscode/"),
]
_CHECKS = [
    *("pytest", "unittest", "tox", "nox", "mypy", "ruff check", "jest", "vitest", "mocha", "tsc"),
    *(f"{tool} test" for tool in ("npm", "npm run", "pnpm", "pnpm run", "yarn", "bun", "deno")),
    *(f"{tool} test" for tool in ("cargo", "go", "make", "mvn", "gradle", "gradlew", "dotnet")),
    *("cargo nextest", "make check", "mix test", "swift test", "ctest", "rspec", "phpunit"),
]


class Key(NamedTuple):
    default: Any
    type: Any  # what pydantic validates a value against
    takes: str  # that type in words, for an error


def _choice(default: str, *choices: str) -> Key:
    """Describe a setting that takes one of a few words, in any letter case."""
    in_words = f"{', '.join(choices[:-1])} or {choices[-1]}"
    return Key(default, Annotated[Literal[choices], _ANY_CASE], in_words)


_A_DURATION = "a duration such as 90s, 30m or 2h"
_PATTERNS = "a list of gitignore patterns, without `!`"
KEYS = {
    "sync.remote": Key(None, _RemoteName, "a remote's name"),
    "sync.auto": Key(False, bool, "true or false"),
    "sync.namespace": Key(None, _Namespace, "a prefix such as refs/heads/gitmesh-data"),
    "sync.timeout": Key(None, _Duration, _A_DURATION),
    "sync.identity": Key(None, _Identity, "a name and an address, as in Lee <lee@example.org>"),
    "sync.subject": Key(None, _Subject, "one line that does not begin with {"),
    "sync.sign": Key(False, bool, "true or false"),
    "claims.ttl": Key("30m", _Duration, _A_DURATION),
    "claims.guard": _choice("pause", *GUARD_LEVELS),
    "claims.ignore": Key(_LOCK_FILES, _Patterns, _PATTERNS),
    "tasks.stale_after": Key("1h", _Duration, _A_DURATION),
    "tasks.done": _choice("closed", *DONE_LEVELS),
    "checks.commands": Key(_CHECKS, _Words, "a list of commands"),
    "brief.budget": Key(2400, _Budget, "a number from 200 to 9000"),
    "land.branch": Key(None, _Branch, "a branch such as develop, or upstream/main"),
    "land.check": Key(None, _Command, "a shell command"),
    "land.method": _choice("merge", "merge", "squash", "rebase"),
    "land.push": Key(None, bool, "true or false"),
    "land.propose": Key(None, _Command, "a command such as gh pr create"),
    "land.review_paths": Key(_REVIEW_PATHS, _Patterns, _PATTERNS),
    "land.timeout": Key("1h", _Duration, _A_DURATION),
    "work.setup": Key(None, _Command, "a shell command"),
    "work.args": Key([], _Arguments, 'a list such as ["claude --model opus"]'),
    "work.from_agents": Key(False, bool, "true or false"),
    "work.relay": Key(False, bool, "true or false"),
    "mail.wake": _choice("people", *WAKE_LEVELS),
    "notify.command": Key(None, _Command, "a shell command"),
    "outbox.hold": _choice("none", *OUTBOX_LEVELS),
    "taint.exempt": Key([], _Words, "a list of tool names"),
    "trust.computers": _choice("remote", "remote", "listed"),
    "trust.listed": Key([], _Names, "a list of computer ids"),
    "trust.distrusted": Key([], _Names, "a list of computer ids"),
    "files.protected": Key(_PROTECTED, _Patterns, _PATTERNS),
    "clients.granted": Key([], _Names, "a list of client names"),
    "project.accepted": Key(None, str, "the digest that `mesh config accept` writes"),
}
PATTERN_KEYS = [name for name, key in KEYS.items() if key.type is _Patterns]


def attributes(values: dict[str, Any]) -> dict[str, object]:
    """Return the values as `Config` has them: named with `_`, and durations in milliseconds."""
    found = {}
    for key, value in values.items():
        if value and KEYS[key].type is _Duration:
            value = clock.duration(value)
        found[key.replace(".", "_")] = value
    return found


def takes_list(key: str) -> bool:
    return isinstance(KEYS[key].default, list)


def name(typed: str) -> str:
    """Return the key that someone typed, or raise NotFound with the closest key as a hint."""
    key = typed.strip().lower()
    if key in KEYS:
        return key
    from difflib import get_close_matches  # only a mistake pays for it

    hint = "`mesh config list` shows them all"
    if close := get_close_matches(key, KEYS, n=1):
        hint = f"did you mean {close[0]}?"
    raise NotFound(f"there is no setting {typed[:60]!r}", hint)


def converted(key: str, value: object) -> Any:
    """Convert a value to its key's type. Raises ValueError, saying what the key takes."""
    if takes_list(key) and isinstance(value, str):
        value = [value]
    try:
        return TypeAdapter(KEYS[key].type).validate_python(value)
    except ValidationError:
        raise ValueError(f"{key} takes {KEYS[key].takes}, not {str(value)[:60]!r}") from None
