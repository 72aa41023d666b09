"""The boundary for paths: one name for each file, however it was typed, and none outside."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable

from gitmesh.errors import Invalid
from gitmesh.git.repo import Repo
from gitmesh.records import limits


def canonical(path: str) -> str:
    """A path from a checkout's root, as records spell it: valid Unicode, composed."""
    if path.isascii():
        return path
    from unicodedata import normalize

    return normalize("NFC", os.fsencode(path).decode(errors="replace"))


def locate(repo: Repo, cwd: str, typed: str) -> tuple[Repo, str] | None:
    """The checkout of this clone that holds a path, and the path from its root.

    Links are resolved first, so one that leads out of the clone gives None. The root is "".
    """
    if "\0" in typed or len(typed) > limits.PATH:
        return None
    full = os.path.realpath(os.path.join(cwd, typed))
    holder = Repo.around(full, repo.env)
    if holder is None or holder.common_dir != repo.common_dir:
        # A work tree that only GIT_WORK_TREE names has no `.git` to find it by.
        nested = holder and holder.root and holder.root.startswith(f"{repo.root}/")
        holder = None if nested else repo
    if holder is None or holder.root is None or not f"{full}/".startswith(f"{holder.root}/"):
        return None
    path = full[len(holder.root) + 1 :]
    return (holder, path) if not path or limits.is_path(path) else None


def resolve(repo: Repo, cwd: str, typed: str) -> tuple[Repo, str]:
    """As `locate`, for a path that someone typed: in its recorded spelling, or an error."""
    if found := locate(repo, cwd, typed):
        return found[0], canonical(found[1])
    raise Invalid(
        f"{typed[:200]!r} is not inside a checkout of this repository",
        "give a path from the current directory, or an absolute one",
    )


def pattern(repo: Repo, cwd: str, typed: str) -> tuple[Repo, str, bool]:
    """What someone typed as a pattern: its checkout, its text from the root, and if it is one.

    Text without a wildcard, or the name of a file that exists, is a name and not a pattern.
    """
    if not any(c in typed for c in "*?[") or os.path.lexists(os.path.join(cwd, typed)):
        checkout, path = resolve(repo, cwd, typed)
        return (checkout, path, False) if path else (checkout, "**", True)
    directory = prefix(typed)
    checkout, base = resolve(repo, cwd, directory or ".")
    rest = canonical(typed[len(directory) :].lstrip("/"))
    base = re.sub(r"[*?\[\\]|^[!#]", r"\\\g<0>", base)
    # As in a .gitignore of that directory: without a slash, it matches at any depth.
    anywhere = "/" not in typed.rstrip("/")
    text = f"{base}/{'**/' if anywhere else ''}{rest}" if base else rest
    if not limits.is_path(text) or not regex(text):
        raise Invalid(
            f"{typed[:200]!r} is not a usable pattern",
            f"use gitignore syntax, with no `!` and at most {limits.WILDCARDS} stars",
        )
    return checkout, text, True


def prefix(text: str) -> str:
    """The directory that holds all that a pattern can match."""
    fixed = re.split(r"[*?\[\\]", text, maxsplit=1)[0]
    return fixed.rpartition("/")[0] or ("/" if fixed.startswith("/") else "")


def regex(text: str) -> str:
    """A gitignore pattern as a regular expression to search with, or "" if it is unusable.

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
    return (
        _without_backtracking(compiled.regex.pattern) if compiled.include and compiled.regex else ""
    )


def _without_backtracking(expression: str) -> str:
    """Between two stars in one name, the first place that fits is as good as any later one."""
    star = "[^/]*"
    first, *rest = expression.split(star)
    for number, fixed in enumerate(rest, 1):
        between = number < len(rest) and "/" not in fixed.replace("[^/]", "")
        first += f"(?>{star}?{fixed})" if between else star + fixed
    return first


def covers(name: str, expression: str | None, path: str) -> bool:
    """Whether `path` is the file `name`, is in the directory `name`, or matches its pattern."""
    if expression is not None:
        return bool(expression and re.search(expression, path, re.DOTALL))
    return f"{path}/".startswith(f"{name.rstrip('/')}/")


def ancestors(path: str) -> list[str]:
    """`path` and each directory above it, the root last."""
    parts = path.rstrip("/").split("/")
    return ["/".join(parts[:end]) for end in range(len(parts), -1, -1)]


def roll_up(names: Iterable[str]) -> list[str]:
    """At most the limit of paths: where there are more, crowded directories stand for theirs."""
    rolled = set(filter(limits.is_path, names))
    while len(rolled) > limits.PATHS:
        groups: dict[str, list[str]] = {}
        for name in rolled:
            groups.setdefault(os.path.dirname(name.rstrip("/")), []).append(name)
        nested = groups.keys() - {""}
        if not nested:
            break
        crowded = {directory for directory in nested if len(groups[directory]) > 4}
        deepest = max(directory.count("/") for directory in nested)
        for directory in crowded or {d for d in nested if d.count("/") == deepest}:
            rolled.difference_update(groups[directory])
            rolled.add(f"{directory}/")
    return sorted(rolled, key=lambda name: (not name.endswith("/"), name))[: limits.PATHS]
