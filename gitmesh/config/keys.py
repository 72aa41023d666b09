"""Every setting, with its type and default."""

import re
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AfterValidator, BeforeValidator, Field, TypeAdapter, ValidationError

from gitmesh import paths
from gitmesh.errors import Invalid, NotFound
from gitmesh.records import clock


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
    if not re.fullmatch(r"refs(/\w[\w-]*){2,}", text := text.rstrip("/"), re.ASCII):
        raise ValueError
    return text


_ANY_CASE = BeforeValidator(lambda value: value.strip().lower() if type(value) is str else value)
_Duration = Annotated[str, AfterValidator(_duration), _ANY_CASE]
_Patterns = list[Annotated[str, AfterValidator(_pattern)]]
_Words = list[Annotated[str, Field(pattern=r"\S")]]
_Names = list[Annotated[str, Field(pattern=r"\S"), _ANY_CASE]]

_LOCK_FILES = [
    *("*.lock", "*.lockb", "*.lockfile", "package-lock.json", "npm-shrinkwrap.json"),
    *("pnpm-lock.yaml", "go.sum", "packages.lock.json", "Package.resolved", ".terraform.lock.hcl"),
]
_PROTECTED = [
    *(".env*", "*.pem", "*.key", "*.p12", "*.pfx", "*.jks", "*.keystore", "id_rsa*", "id_dsa*"),
    *("id_ecdsa*", "id_ed25519*", ".netrc", ".npmrc", ".pypirc", "credentials.json", ".ssh/"),
    *(".aws/", ".git-credentials"),
]
_CHECKS = [
    *("pytest", "unittest", "tox", "nox", "mypy", "ruff check", "jest", "vitest", "mocha", "tsc"),
    *(f"{tool} test" for tool in ("npm", "npm run", "pnpm", "pnpm run", "yarn", "bun", "deno")),
    *(f"{tool} test" for tool in ("cargo", "go", "make", "mvn", "gradle", "gradlew", "dotnet")),
    *("cargo nextest", "make check", "mix test", "swift test", "ctest", "rspec", "phpunit"),
]


class Key(NamedTuple):
    default: Any
    type: Any
    takes: str


_A_DURATION = "a duration such as 90s, 30m or 2h"
_PATTERNS = "a list of gitignore patterns, without `!`"
KEYS = {
    "sync.remote": Key(None, Annotated[str, Field(pattern=r"^[^\s=-][^\s=]*$")], "a remote's name"),
    "sync.auto": Key(False, bool, "true or false"),
    "sync.namespace": Key(
        None, Annotated[str, AfterValidator(_namespace)], "a prefix such as refs/heads/gitmesh-data"
    ),
    "sync.timeout": Key(None, _Duration, _A_DURATION),
    "claims.ttl": Key("30m", _Duration, _A_DURATION),
    "claims.guard": Key(
        "pause",
        Annotated[Literal["off", "warn", "pause", "block"], _ANY_CASE],
        "off, warn, pause or block",
    ),
    "claims.ignore": Key(_LOCK_FILES, _Patterns, _PATTERNS),
    "tasks.stale_after": Key("1h", _Duration, _A_DURATION),
    "checks.commands": Key(_CHECKS, _Words, "a list of commands"),
    "brief.budget": Key(2400, Annotated[int, Field(ge=200, le=9000)], "a number from 200 to 9000"),
    "outbox.hold": Key(
        "none", Annotated[Literal["none", "tainted", "all"], _ANY_CASE], "none, tainted or all"
    ),
    "taint.exempt": Key([], _Words, "a list of tool names"),
    "trust.computers": Key(
        "remote", Annotated[Literal["remote", "listed"], _ANY_CASE], "remote or listed"
    ),
    "trust.listed": Key([], _Names, "a list of computer ids"),
    "trust.distrusted": Key([], _Names, "a list of computer ids"),
    "files.protected": Key(_PROTECTED, _Patterns, _PATTERNS),
    "clients.granted": Key([], _Names, "a list of client names"),
    "project.accepted": Key(None, str, "the digest that `mesh config accept` writes"),
}
PATTERN_KEYS = ("claims.ignore", "files.protected")


def name(typed: str) -> str:
    if (key := typed.strip().lower()) in KEYS:
        return key
    from difflib import get_close_matches

    close = get_close_matches(key, KEYS, n=1)
    hint = f"did you mean {close[0]}?" if close else "`mesh config list` shows them all"
    raise NotFound(f"there is no setting {typed[:60]!r}", hint)


def checked(key: str, value: object) -> Any:
    """The value in its key's type. Raises ValueError, saying what the key takes."""
    if isinstance(KEYS[key].default, list) and isinstance(value, str):
        value = [value]
    try:
        return TypeAdapter(KEYS[key].type).validate_python(value)
    except ValidationError:
        raise ValueError(f"{key} takes {KEYS[key].takes}, not {str(value)[:60]!r}") from None
