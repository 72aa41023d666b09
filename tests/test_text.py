import json
import re
import uuid

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gitmesh import Invalid, text

TAIL = "aB3dE5fG7hJ9kL1mN3pQ5rS7tU9vW1xY3zA5"
KEY_BODY = "b3BlbnNzaC1rZXktdjEAAAAA\nQyNTUxOQAAACD0c2VjcmV0"


@pytest.mark.parametrize(
    ("before", "secret", "after"),
    [
        *(("use ", start + TAIL, " now") for start in ("ghp_", "github_pat_", "glpat-", "npm_")),
        *(("use ", start + TAIL, "") for start in ("sk-", "sk-proj-", "sk_live_", "xoxb-", "AIza")),
        ("id=", "AKIA" + "ABCDEFGH12345678", ";"),
        ("", f"eyJ{TAIL}.eyJ{TAIL}.{TAIL}", ""),
        ("postgres://app:", "p@ss:w0rd", "@db/app"),
        ("Authorization: Basic ", "dXNlcjpwYXNz", "\n"),
        ("DB_PASSWORD=", "hunter2hunter2", " make"),
        ("aws_secret_access_key = ", f"{TAIL}/x+y", "\n"),
        ('{"api_key": "', TAIL, '"}'),
        (
            "key:\n",
            f"-----BEGIN RSA PRIVATE KEY-----\n{KEY_BODY}\n-----END RSA PRIVATE KEY-----",
            "\n",
        ),
        ("cut: ", f"-----BEGIN PRIVATE KEY-----\n{KEY_BODY}", ""),
        ("", f"{KEY_BODY}\n-----END OPENSSH PRIVATE KEY-----", " and on"),
    ],
)
def test_credentials_are_masked(before, secret, after):
    assert text.accept(before + secret + after, "text") == (before + text.MASK + after, 1)


@pytest.mark.parametrize(
    "words",
    [
        "commit 3f786850e387550fdab836ed7e6dc881de23001b",
        str(uuid.UUID(int=1 << 100)),
        "the task-sk-and-a-long-hyphenated-branch-name",
        "token = tokenizer.next_token(stream)",
        "the password: forgotten passwords are reset",
        "https://example.invalid:8080/a@b and git@example.invalid:a/b.git",
        "export TOKEN=$GITHUB_TOKEN",
    ],
)
def test_ordinary_text_survives(words):
    assert text.accept(words, "text") == (words, 0)


def test_the_home_directory_goes_and_its_lookalikes_stay():
    accepted, _ = text.accept("/home/al/x /home/alex /mnt/home/al", "text", home="/home/al")
    assert accepted == "~/x /home/alex /mnt/home/al"


def test_limits_count_characters_of_a_line_and_bytes_of_other_text():
    assert text.accept("é" * 500, "title", line=True)[0] == "é" * 500
    assert text.accept("x" * 65536, "text")[0] == "x" * 65536
    for words, line in [("é" * 501, True), ("é" * 32769, False)]:
        with pytest.raises(Invalid, match="limit"):
            text.accept(words, "text", line=line)


awkward = st.sampled_from(
    ['"', "\\", "\n", "\r", "\x1b[", "\x1b]", "\x9b", "<", "\u2028", "\u202e"]
)
anything = st.lists(awkward | st.text(st.characters(), max_size=8)).map("".join)


@given(anything, st.integers(1, 80))
def test_no_text_escapes_its_quotes(words, limit):
    quoted = text.quote(words, limit)
    assert re.fullmatch(r'"(\\["\\]|\\u003c|[^"\\<])*"', quoted)
    assert re.sub("[\u200c\u200d]", "", quoted).isprintable()
    assert len(json.loads(quoted)) <= limit


@given(anything)
def test_a_name_is_bare_only_if_it_is_plainly_one_word(words):
    shown = text.word(words)
    assert shown == text.quote(words, 120) or (shown == words and not re.search(r'[\s"<\[]', shown))


@given(anything)
def test_whatever_is_accepted_can_be_stored_and_whatever_is_shown_is_inert(words):
    accepted, _ = text.accept(words, "text")
    assert accepted.encode().decode() == accepted
    assert not re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u202e]", text.plain(words))
