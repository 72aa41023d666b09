"""The boundary for paths: one name for each file, however it was typed, and none outside."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from gitmesh import files
from gitmesh.errors import Invalid
from gitmesh.git.repo import Repo
from gitmesh.records import limits

_CROWDED = 4  # a directory with more paths than this is rolled up before the others
_ANY_NAME = "[^/]*"  # how pathspec translates a star


def canonical(path: str) -> str:
    """Spell a path from a checkout's root as records do: in valid Unicode, composed."""
    if path.isascii():
        return path
    from unicodedata import normalize  # few paths need it

    try:
        raw = os.fsencode(path)
    except UnicodeEncodeError:
        raw = path.encode(errors="surrogatepass")
    return normalize("NFC", raw.decode(errors="replace"))


def locate(repo: Repo, cwd: str, typed: str) -> tuple[Repo, str] | None:
    """Find the checkout of this clone that contains a path, and the path from its root.

    Links are resolved first, so a link that leads out of the clone gives None. The root is "".
    """
    joined = os.path.join(cwd, typed)
    if len(typed) > limits.PATH or not files.is_possible_name(joined):
        return None
    full = os.path.realpath(joined)
    checkout = _checkout_around(repo, full)
    if checkout is None or checkout.root is None:
        return None
    inside = f"{checkout.root}/"
    if full == checkout.root:
        return checkout, ""
    path = full.removeprefix(inside)
    if full.startswith(inside) and limits.is_path(path):
        return checkout, path
    return None


@lru_cache(1)  # several steps of a hook ask
def locate_written(repo: Repo, cwd: str, written: tuple[str, ...]) -> list[tuple[Repo, str]]:
    """Locate the paths that a tool call writes, and leave out those that are not in this clone."""
    return list(filter(None, (locate(repo, cwd, typed) for typed in written)))


def _checkout_around(repo: Repo, full: str) -> Repo | None:
    """Return the only checkout of this clone that could contain an absolute path."""
    found = Repo.around(full, repo.env)
    if found and found.common_dir == repo.common_dir:
        return found
    if found and found.root and found.root.startswith(f"{repo.root}/"):
        return None  # it belongs to another repository, nested in this one
    # A work tree that only GIT_WORK_TREE names has no `.git` to find it by.
    return repo


def resolve(repo: Repo, cwd: str, typed: str) -> tuple[Repo, str]:
    """Locate a path that someone typed, and spell it as records do. Raises Invalid for None."""
    found = locate(repo, cwd, typed)
    if found is None:
        raise Invalid(
            f"{typed[:200]!r} is not inside a checkout of this repository",
            "give a path from the current directory, or an absolute one",
        )
    checkout, path = found
    return checkout, canonical(path)


def pattern(repo: Repo, cwd: str, typed: str) -> tuple[Repo, str, bool]:
    """Resolve a name or a pattern: its checkout, its text from the root, and if it is a pattern.

    Text without a wildcard, or the name of a file that exists, is a name and not a pattern.
    """
    has_wildcard = any(char in typed for char in "*?[")
    if not has_wildcard or os.path.lexists(os.path.join(cwd, typed)):
        checkout, path = resolve(repo, cwd, typed)
        if not path:
            return checkout, "**", True
        return checkout, path, False
    directory = prefix(typed)
    checkout, base = resolve(repo, cwd, directory or ".")
    text = canonical(typed.removeprefix(directory).lstrip("/"))
    if base:
        if "/" not in typed.rstrip("/"):
            # As in a .gitignore of that directory: without a slash, it matches at any depth.
            text = f"**/{text}"
        text = f"{_escaped(base)}/{text}"
    if not (files.is_possible_name(typed) and limits.is_path(text) and regex(text)):
        raise Invalid(
            f"{typed[:200]!r} is not a usable pattern",
            f"use gitignore syntax, with no `!` and at most {limits.WILDCARDS} stars",
        )
    return checkout, text, True


def comma_separated(cwd: str, typed: Sequence[str]) -> list[str]:
    """Take "a.py,b.py" for two names, unless a file or a folder on its way has that very name."""
    found = []
    for name in [typed] if isinstance(typed, str) else typed:
        rest_of_last_name = name.rpartition(",")[2].partition("/")[0]
        with_commas = f"{name.rpartition(',')[0]},{rest_of_last_name}"
        pieces = [piece.strip() for piece in name.split(",") if piece.strip()]
        if "," not in name or not pieces or os.path.lexists(os.path.join(cwd, with_commas)):
            pieces = [name]
        found += pieces
    return list(dict.fromkeys(found))


def _escaped(path: str) -> str:
    """Turn a path into a gitignore pattern that matches only that path."""
    return re.sub(r"[*?\[\\]|^[!#]", r"\\\g<0>", path)


def prefix(text: str) -> str:
    """Return the directory that contains all that a pattern can match."""
    before_wildcard = re.split(r"[*?\[\\]", text, maxsplit=1)[0]
    directory, _, _ = before_wildcard.rpartition("/")
    if not directory and text.startswith("/"):
        return "/"
    return directory


def regex(text: str) -> str:
    """Turn a gitignore pattern into a regular expression to search with, or "" if it is unusable.

    Callers keep the result, so that matching does not import pathspec.
    """
    import warnings

    from pathspec.patterns.gitignore.basic import GitIgnoreBasicPattern

    if text.count("*") > limits.WILDCARDS:
        return ""
    try:
        with warnings.catch_warnings(action="error"):
            compiled = GitIgnoreBasicPattern(text)
    except (ValueError, Warning, re.error):
        return ""
    if not (compiled.include and compiled.regex):
        return ""
    return _without_backtracking(compiled.regex.pattern)


def _without_backtracking(expression: str) -> str:
    """Make the text between two stars in one name match only at the first place that it fits.

    That place is as good as any later one, and trying them all could take for ever.
    """
    result, *after_stars = expression.split(_ANY_NAME)
    for number, fixed in enumerate(after_stars, 1):
        is_last = number == len(after_stars)
        ends_name = "/" in fixed.replace("[^/]", "")
        if is_last or ends_name:
            result += _ANY_NAME + fixed
        else:
            result += f"(?>{_ANY_NAME}?{fixed})"
    return result


def covers(name: str, expression: str | None, path: str) -> bool:
    """Say whether `path` is the file `name`, is in the directory `name`, or fits its pattern."""
    if expression is not None:
        return bool(expression and re.search(expression, path, re.DOTALL))
    return f"{path}/".startswith(f"{name.rstrip('/')}/")


def ancestors(path: str) -> list[str]:
    """List `path` and each directory above it, the root last."""
    parts = path.rstrip("/").split("/")
    return ["/".join(parts[:end]) for end in range(len(parts), -1, -1)]


def roll_up(names: Iterable[str], most: int = limits.PATHS) -> list[str]:
    """Fit paths within a record's limit, by letting directories stand for the paths in them."""
    rolled = set(filter(limits.is_path, names))
    while len(rolled) > most:
        by_directory: dict[str, list[str]] = {}
        for name in rolled:
            if directory := os.path.dirname(name.rstrip("/")):
                by_directory.setdefault(directory, []).append(name)
        if not by_directory:
            break
        for directory in _next_to_roll_up(by_directory):
            rolled.difference_update(by_directory[directory])
            rolled.add(f"{directory}/")
    directories_first = sorted(rolled, key=lambda name: (not name.endswith("/"), name))
    return directories_first[:most]


def _next_to_roll_up(by_directory: dict[str, list[str]]) -> set[str]:
    """Choose the crowded directories or, if there are none, the deepest."""
    crowded = {directory for directory, names in by_directory.items() if len(names) > _CROWDED}
    if crowded:
        return crowded
    deepest = max(directory.count("/") for directory in by_directory)
    return {directory for directory in by_directory if directory.count("/") == deepest}
