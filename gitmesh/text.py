"""The two boundaries for text: `accept` for what goes in, `quote` and `plain` for what goes out."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from gitmesh.errors import Invalid
from gitmesh.records import limits

MASK = "[masked]"
# Output that holds tainted text carries this, so that a hook can taint whoever read it.
TAINT_MARKER = "[mesh:tainted]"

# Each pattern is compiled only for text that holds one of its clues: most text needs none.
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
_ESCAPES = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))"


def accept(text: str, what: str, *, line: bool = False, home: str = "") -> tuple[str, int]:
    """The text as it may be stored, and the number of credentials masked in it."""
    _check_size(text, what, line)
    text = text.encode(errors="replace").decode().replace("\r\n", "\n")
    text, masked = mask(without_home(text, home))
    _check_size(text, what, line)
    return text, masked


def _check_size(text: str, what: str, line: bool) -> None:
    if line and len(text) > limits.LINE:
        raise Invalid(
            f"the {what} has {len(text):,} characters, and the limit is {limits.LINE}",
            "shorten it; longer text belongs in a description or body",
        )
    if len(text) > limits.TEXT or len(text.encode(errors="replace")) > limits.TEXT:
        raise Invalid(f"the {what} is over the limit of 64 KiB", "shorten it, or point to a file")


def required(text: str, what: str) -> str:
    if not text.strip():
        raise Invalid(f"the {what} is empty", f"give a {what} of a few words")
    return text.strip()


def several(words: Sequence[str]) -> list[str]:
    """A lone string is one word, and not a sequence of letters."""
    return [words] if isinstance(words, str) else list(dict.fromkeys(words))


def mask(text: str) -> tuple[str, int]:
    lowered, total = text.lower(), 0
    for clues, pattern in _SECRETS:
        if any(clue in lowered for clue in clues):
            text, count = re.subn(pattern, _masked, text)
            total += count
    return text, total


def _masked(match: re.Match[str]) -> str:
    return match[1] + MASK


def mask_values(text: str, env: Mapping[str, str]) -> tuple[str, int]:
    """Mask the values of the variables whose names look secret."""
    secret = {value for name, value in env.items() if re.search(_SECRET_NAME, name)}
    total = 0
    # Short values, such as "true", are everywhere and are no secret.
    for value in sorted((value for value in secret if len(value) >= 6), key=len, reverse=True):
        total += text.count(value)
        text = text.replace(value, MASK)
    return text, total


def without_home(text: str, home: str) -> str:
    home = home.rstrip("/")
    if not home or home not in text:
        return text
    return re.sub(rf"(?<![\w.-]){re.escape(home)}(?![\w.-])", "~", text)


def without_credentials(url: str) -> str:
    return re.sub(r"(?<=://)[^/]*@|[?#].*", "", url) if "://" in url else url


def plain(text: str) -> str:
    """The text with nothing that could drive a terminal, or hide from a reader."""
    if text.isprintable():
        return text
    text = re.sub(_ESCAPES, "", text)
    # The joiners are invisible too, but scripts and emoji need them.
    return "".join(c if c.isprintable() or c in "\n\t\u200c\u200d" else _blank(c) for c in text)


def _blank(character: str) -> str:
    return " " if character.isspace() and character != "\r" else ""


def one_line(text: str, limit: int = limits.LINE) -> str:
    text = " ".join(plain(text[: limit * 8]).split())
    return text if len(text) <= limit else text[: limit - 1] + "…"


def quote(text: str, limit: int = limits.LINE, *, prompt: bool = True) -> str:
    """Someone's text on one line, in quotes that it cannot close. In a prompt, it opens no tag."""
    inner = one_line(text, limit).replace("\\", "\\\\").replace('"', '\\"')
    return '"' + (inner.replace("<", "\\u003c") if prompt else inner) + '"'


def word(text: str, limit: int = 120) -> str:
    """A name or path: bare if it is plainly one, and otherwise quoted."""
    bare = 0 < len(text) <= limit and all(c.isalnum() or c in "._-/@+*" for c in text)
    return text if bare else quote(text, limit)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(words: list[str], most: int = 3) -> str:
    """The first few names or paths, and how many more there are."""
    rest = f" +{len(words) - most} more" if len(words) > most else ""
    return ", ".join(map(word, words[:most])) + rest
