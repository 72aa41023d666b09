"""Whether a shell command is a check, such as a test run, and if its exit status is the check's."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Sequence

_RUNNERS = {"uv", "poetry", "pdm", "hatch", "pipenv", "pnpm", "bundle", "npx", "bunx", "uvx"}
_WRAPPER = r"\w+=.*|-.*|\d+[smh]?|env|time|timeout|nice|run|exec|python[\d.]*"


def recognise(command: str, checks: Sequence[str]) -> tuple[bool, bool]:
    """Whether `command` runs a check, and whether nothing after it can mask its exit status."""
    if not any(check.split()[0] in command for check in checks) or len(command) > 4096:
        return False, False
    lexer = shlex.shlex(command.strip().replace("\n", " ; "), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        words = list(lexer)
    except ValueError:
        return False, False
    found, decisive = False, False
    simple: list[str] = []
    for word in [*words, "&&"]:
        if word not in ("&&", "||", ";", "|", "|&", "&"):
            simple.append(word)
            continue
        if _is_check(simple, checks):
            found = decisive = True
        decisive &= word == "&&"
        simple = []
    return found, decisive


def _is_check(words: list[str], checks: Sequence[str]) -> bool:
    for start, word in enumerate(words):
        for check in map(str.split, checks):
            program = os.path.basename(check[0]) == os.path.basename(word)
            if program and words[start + 1 : start + len(check)] == check[1:]:
                return True
        name = word if "=" in word else os.path.basename(word)
        if name not in _RUNNERS and not re.fullmatch(_WRAPPER, name):
            break
    return False
