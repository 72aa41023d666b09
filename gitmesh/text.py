"""The two boundaries for text: `accept` for what goes in, `quote` and `plain` for what goes out."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from gitmesh.errors import Invalid
from gitmesh.records import limits

MASK = "[masked]"

# Each pattern is compiled only for text that has one of its clues: most text needs none.
# What group 1 matches is kept.
_SECRETS = (
    (
        ("private key",),
        r"()-----BEGIN [A-Z ]{0,40}PRIVATE KEY[A-Z ]{0,9}-----[\s\S]*?"
        r"(?:-----END [A-Z ]{0,60}-----|\Z)",
    ),
    # The tail of a command's output may begin in the middle of a key.
    (("private key",), r"()\A[A-Za-z0-9+/=\s]*-----END [A-Z ]{0,40}PRIVATE KEY[A-Z ]{0,9}-----"),
    (("://",), r"(://[^\s/:@]{0,256}:)[^\s/]{1,512}(?=@)"),
    (("ghp_", "gho_", "ghu_", "ghs_", "ghr_"), r"()gh[pousr]_[A-Za-z0-9]{20,}"),
    (("github_pat_", "glpat-"), r"()(?:github_pat_|glpat-)[\w-]{20,}"),
    (("sk-",), r"()(?<![A-Za-z0-9])sk-(?:(?:ant|proj|svcacct|or)-[\w-]{16,}|[A-Za-z0-9]{20,})"),
    (("k_live_", "k_test_"), r"()[sr]k_(?:live|test)_[A-Za-z0-9]{16,}"),
    (("xox", "xapp-"), r"()(?:xox[a-z]|xapp)-[A-Za-z0-9-]{10,}"),
    (("hooks.slack.com",), r"(hooks\.slack\.com/services/)[\w/]{20,}"),
    (("akia", "asia"), r"()(?:AKIA|ASIA)[A-Z0-9]{16}\b"),
    (("aiza", "ya29."), r"()(?:AIza|ya29\.)[\w-]{30,}"),
    (("npm_", "hf_"), r"()(?:npm|hf)_[A-Za-z0-9]{30,}"),
    (("pypi-",), r"()pypi-Ag[\w-]{30,}"),
    (("sg.",), r"()\bSG\.[\w-]{16,}\.[\w-]{16,}"),
    (("eyj",), r"()(?<![\w-])eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*"),
    (
        ("authorization",),
        r"(?i)(authorization[\"']?: {0,3}[\"']?(?:bearer|basic|token) )[\w.~+/=-]{8,}",
    ),
    (("bearer ",), r"(?i)(\bbearer )(?=[\w.~+/=-]{0,200}\d)[\w.~+/=-]{20,}"),
    (
        ("passw", "secret", "token", "api_key", "apikey", "api-key", "access_key"),
        r"(?i)((?:password|passwd|secret|token|api[_-]?key|(?:access|secret)_key)[\"']?"
        # After a space and without quotes, only what looks random: the rest is prose or code.
        r"(?:=|(?: =|:) (?=[\"']|(?-i:(?=\S{0,40}\d)(?=\S{0,40}[A-Z]))[\w/+=-]{16,}(?![\w.(])))"
        r"[\"']?)(?!\[masked|\$)[^\s\"'&,;()]{8,}",
    ),
)
_SECRET_NAME = (
    r"(?i)TOKEN|SECRET|PASSW|PASSPHRASE|CREDENTIAL|PRIVATE_?KEY|API_?KEY|_(KEY|PASS|PAT|DSN)$"
)
_SHORTEST_SECRET = 6  # shorter values, such as "true", are everywhere and are no secret
# The joiners are invisible too, but scripts and emoji need them.
_KEPT_UNPRINTABLE = "\n\t\u200c\u200d"
_ESCAPES = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))"


def accept(text: str, what: str, *, line: bool = False, home: str = "") -> tuple[str, int]:
    """Return the text as it may be stored, and the number of credentials masked in it."""
    _require_size(text, what, line)
    text = text.encode(errors="replace").decode().replace("\r\n", "\n")
    text, masked = mask(without_home(text, home))
    _require_size(text, what, line)
    return text, masked


def _require_size(text: str, what: str, line: bool) -> None:
    if line and len(text) > limits.LINE:
        raise Invalid(
            f"the {what} has {len(text):,} characters, and the limit is {limits.LINE}",
            "shorten it; longer text belongs in a description or body",
        )
    if len(text) > limits.TEXT or len(text.encode(errors="replace")) > limits.TEXT:
        raise Invalid(f"the {what} is over the limit of 64 KiB", "shorten it, or point to a file")


def required(text: str, what: str) -> str:
    """Strip the text, and raise Invalid if nothing is left."""
    if not text.strip():
        raise Invalid(f"the {what} is empty", f"give a {what} of a few words")
    return text.strip()


def several(words: Sequence[str]) -> list[str]:
    """List words without repeats. A lone string is one word, and not a sequence of letters."""
    if isinstance(words, str):
        return [words]
    return list(dict.fromkeys(words))


def comma_separated(words: Sequence[str]) -> list[str]:
    """List words as `several` does, taking "api,db" for two."""
    found = []
    for word in several(words):
        pieces = [piece.strip() for piece in word.split(",") if piece.strip()]
        found += pieces or [word]
    return several(found)


def mask(text: str) -> tuple[str, int]:
    """Mask whatever looks like a credential. Returns the text, and how many were masked."""
    lowered = text.lower()
    total = 0
    for clues, pattern in _SECRETS:
        if any(clue in lowered for clue in clues):
            text, count = re.subn(pattern, _masked, text)
            total += count
    return text, total


def _masked(match: re.Match[str]) -> str:
    return match[1] + MASK


def mask_values(text: str, env: Mapping[str, str]) -> tuple[str, int]:
    """Mask the values of the variables whose names look secret."""
    secrets = set()
    for name, value in env.items():
        if len(value) >= _SHORTEST_SECRET and re.search(_SECRET_NAME, name):
            secrets.add(value)
    total = 0
    for value in sorted(secrets, key=len, reverse=True):
        total += text.count(value)
        text = text.replace(value, MASK)
    return text, total


def without_home(text: str, home: str) -> str:
    """Replace the home directory with `~`."""
    home = home.rstrip("/")
    if not home or home not in text:
        return text
    return re.sub(rf"(?<![\w.-]){re.escape(home)}(?![\w.-])", "~", text)


def without_credentials(url: str) -> str:
    """Remove a URL's user, password, query and fragment."""
    if "://" not in url:
        return url
    return re.sub(r"(?<=://)[^/]*@|[?#].*", "", url)


def plain(text: str) -> str:
    """Remove whatever could drive a terminal, or hide from a reader."""
    if text.replace("\n", "").isprintable():
        return text
    kept = []
    for char in re.sub(_ESCAPES, "", text):
        if char.isprintable() or char in _KEPT_UNPRINTABLE:
            kept.append(char)
        elif char.isspace() and char != "\r":
            kept.append(" ")
    return "".join(kept)


def one_line(text: str, limit: int = limits.LINE) -> str:
    """Put text on one plain line of at most `limit` characters."""
    start = text[: limit * 8]  # enough to fill the line, even if most of it is then removed
    line = " ".join(plain(start).split())
    if len(line) <= limit:
        return line
    return line[: limit - 1] + "…"


def quote(text: str, limit: int = limits.LINE, *, prompt: bool = True) -> str:
    """Put someone's text on one line, in quotes that it cannot close.

    For a prompt, it cannot open a tag either.
    """
    inner = one_line(text, limit)
    inner = inner.replace("\\", "\\\\").replace('"', '\\"')
    if prompt:
        inner = inner.replace("<", "\\u003c")
    return f'"{inner}"'


def word(text: str, limit: int = 120) -> str:
    """Show a name or a path: bare if it has only usual characters, and otherwise quoted."""
    fits = 0 < len(text) <= limit
    if fits and all(char.isalnum() or char in "._-/@+*" for char in text):
        return text
    return quote(text, limit)


def count(number: int, noun: str) -> str:
    """Write a number with its noun, such as "1 task" or "2,000 tasks"."""
    if number == 1:
        return f"1 {noun}"
    return f"{number:,} {noun}s"


def some(words: list[str], most: int = 3) -> str:
    """Show the first few names or paths, and how many more there are."""
    shown = ", ".join(map(word, words[:most]))
    if len(words) <= most:
        return shown
    return f"{shown} +{len(words) - most} more"


def line_ranges(ranges: Sequence[Sequence[int]], most: int | None = None) -> str:
    """Word each first and last line, such as "line 5" or "lines 5-7, 12". With none, ""."""
    spans = [str(first) if first == last else f"{first}-{last}" for first, last in ranges]
    if not spans:
        return ""
    if len(spans) == 1 and "-" not in spans[0]:
        return f"line {spans[0]}"
    shown = spans[:most]
    if len(shown) < len(spans):
        return f"lines {', '.join(shown)} +{len(spans) - len(shown)} more"
    return f"lines {', '.join(shown)}"
