"""The tokens of each answer of a conversation's models, read from what its client keeps.

Only a turn's end loads this. A transcript is no stable interface, so what cannot be read is
skipped. Input tokens include the cached ones, and output tokens the reasoning.
"""

from __future__ import annotations

import json
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress

from gitmesh.clients import shared
from gitmesh.clients.shared import Payload, optional, section
from gitmesh.events import Event
from gitmesh.records import clock
from gitmesh.structs import Struct

_BLOCK = 256 << 10  # bytes by which a transcript is searched from its end
_HEAD = 1 << 20  # bytes within which a transcript says whose it is
_LOOKS = 15
_PAUSE = 0.02  # seconds
_TIMESTAMP = rb'"timestamp": ?"([^"]{20,30})"'


class Answer(Struct):
    id: str
    at: str  # as `timestamp` writes it
    input_tokens: int
    output_tokens: int
    cost_usd: float | None = None


class _Source(Struct):
    """A conversation, and the time from which its answers are wanted."""

    session: str
    payload: Payload
    env: Mapping[str, str]
    since: int

    @property
    def transcript(self) -> str:
        return optional(self.payload, "transcript_path") or ""


def timestamp(moment: int) -> str:
    """Write a time as all the clients do. Such texts sort by their times."""
    return f"{clock.rfc3339(moment).removesuffix('Z')}.{moment % clock.SECOND:03}Z"


def answers(event: Event, env: Mapping[str, str], since: int) -> list[Answer]:
    """Return the answers that a conversation and its subagents have had since a time, each once."""
    read = _READERS.get(event.caller.client or "")
    if read is None or event.payload is None or event.caller.session is None:
        return []
    source = _Source(session=event.caller.session, payload=event.payload, env=env, since=since)
    found: dict[str, Answer] = {}
    for answer in filter(None, read(source)):
        # One answer may stand on several lines, and its first may have only part of its output.
        earlier = found.get(answer.id)
        if earlier is None or answer.output_tokens >= earlier.output_tokens:
            found[answer.id] = answer
    return list(found.values())


def is_named_in(event: Event) -> bool:
    """Say whether an event names a transcript, in which answers may yet be written down."""
    payload = event.payload or {}
    return bool(optional(payload, "transcript_path") or optional(payload, "transcriptPath"))


def _claude(source: _Source) -> Iterator[Answer | None]:
    subagents = source.transcript.removesuffix(".jsonl") + "/subagents"
    inputs = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
    for path in (source.transcript, *_transcripts_in(subagents)):
        for entry in _entries(path, source.since, b'"usage"'):
            if entry.get("type") == "assistant" and not entry.get("isApiErrorMessage"):
                message = section(entry, "message")
                counts = section(message, "usage")
                yield _answer(message.get("id"), entry, counts, inputs, ["output_tokens"])


def _codex(source: _Source) -> Iterator[Answer | None]:
    """Read the tokens of each answer from Codex's transcripts.

    Its `token_count` events are running totals, so only the records of single answers count.
    """
    for path in _codex_threads(source):
        for entry in _entries(path, source.since, b'"token_usage_record"'):
            record = section(entry, "payload")
            thread = optional(record, "thread_id")
            # A subagent's transcript may replay its parent's records, with new times.
            if entry.get("type") == "token_usage_record" and path.endswith(f"{thread}.jsonl"):
                counts = section(record, "usage")
                name = record.get("response_id")
                yield _answer(name, entry, counts, ["input_tokens"], ["output_tokens"])


def _codex_threads(source: _Source) -> Iterator[str]:
    """Yield the transcripts of a conversation. Each is in the folder of the day when it began."""
    yield source.transcript
    root, separator, _ = source.transcript.rpartition("/sessions/")
    if not separator:
        return
    for path in _transcripts_in(f"{root}/sessions", not_before=os.path.dirname(source.transcript)):
        if path != source.transcript and _has_changed(path, source.since):
            with suppress(OSError), open(path, "rb") as file:
                about = section(_object(file.readline(_HEAD)), "payload")
                if about.get("session_id") == source.session:
                    yield path


def _gemini(source: _Source) -> Iterator[Answer | None]:
    subagents = os.path.join(os.path.dirname(source.transcript), source.session)
    for path in (source.transcript, *_transcripts_in(subagents)):
        for entry in _entries(path, source.since, b'"tokens"'):
            counts = section(entry, "tokens")
            yield _answer(entry.get("id"), entry, counts, ["input", "tool"], ["output", "thoughts"])


def _copilot(source: _Source) -> Iterator[Answer | None]:
    home = shared.user_folder(source.env, ".copilot", "COPILOT_HOME")
    usual = f"{home}/session-state/{source.session}/events.jsonl"  # not every hook names it
    named = optional(source.payload, "transcriptPath")
    if named and (fired_at := shared.integer(source.payload.get("timestamp"))):
        _await_entry(named, max(fired_at, source.since))
    for entry in _entries(named or usual, source.since, b'"session.usage_record"'):
        if entry.get("type") == "session.usage_record":
            counts = section(entry, "data", "usage")
            yield _answer(entry.get("id"), entry, counts, ["inputTokens"], ["outputTokens"])


def _await_entry(path: str, moment: int) -> None:
    """Wait briefly for a transcript that is written in batches to catch up with a moment.

    A quick first turn can end before the first batch, when only the transcript's folder is there.
    """
    if not os.path.isdir(os.path.dirname(path)):
        return
    for _ in range(_LOOKS):
        if any(_entries(path, min(moment, clock.now()), b"")):
            return
        time.sleep(_PAUSE)


def _opencode(source: _Source) -> Iterator[Answer | None]:
    """Read the tokens of each answer from an OpenCode payload.

    OpenCode has no transcript. Our plugin gathers the steps, and sends each once.
    """
    steps = source.payload.get("steps")
    when = {"timestamp": timestamp(clock.now())}
    for step in steps if isinstance(steps, list) else ():
        if not isinstance(step, dict):
            continue
        counts = section(step, "tokens") | section(step, "tokens", "cache")
        inputs = ["input", "read", "write"]
        answer = _answer(step.get("id"), when, counts, inputs, ["output", "reasoning"])
        if answer and isinstance(step.get("cost"), int | float):
            answer.cost_usd = step["cost"] or None  # it says 0 for a model that has no known price
        yield answer


_READERS: dict[str, Callable[[_Source], Iterator[Answer | None]]] = {
    "claude": _claude,
    "codex": _codex,
    "gemini": _gemini,
    "copilot": _copilot,
    "opencode": _opencode,
}


def _answer(
    name: object, entry: Payload, counts: Payload, inputs: Iterable[str], outputs: Iterable[str]
) -> Answer | None:
    at = optional(entry, "timestamp")
    input_tokens = _sum(counts, inputs)
    output_tokens = _sum(counts, outputs)
    if not isinstance(name, str) or at is None or input_tokens is None or output_tokens is None:
        return None
    return Answer(id=name, at=at, input_tokens=input_tokens, output_tokens=output_tokens)


def _sum(counts: Payload, keys: Iterable[str]) -> int | None:
    numbers = [shared.integer(counts.get(key)) for key in keys]
    known = [number for number in numbers if number is not None and number >= 0]
    return sum(known) if known else None


def _transcripts_in(folder: str, not_before: str = "") -> Iterator[str]:
    """Yield the JSON Lines files under a folder, but for those whose folders sort too early."""
    if not os.path.isabs(folder):
        return
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if f"{parent}/{name}/~" >= not_before]
        yield from (f"{parent}/{name}" for name in names if name.endswith(".jsonl"))


def _has_changed(path: str, since: int) -> bool:
    """Say whether a file may have been written since then.

    A file system may keep its times in whole seconds.
    """
    try:
        return os.path.isfile(path) and os.path.getmtime(path) + 2 >= since / clock.SECOND
    except OSError:
        return False


def _entries(path: str, since: int, word: bytes) -> Iterator[Payload]:
    """Yield a transcript's entries that have this word and are from a time on."""
    if not _has_changed(path, since):
        return
    earliest = timestamp(since)
    with suppress(OSError), open(path, "rb") as file:
        file.seek(_start_of_news(file.fileno(), earliest.encode()))
        for line in file:
            entry = _object(line) if word in line else {}
            if (optional(entry, "timestamp") or "") >= earliest:
                yield entry


def _start_of_news(descriptor: int, earliest: bytes) -> int:
    """Go back from the end to a whole block that is older, so a long past is never read."""
    start = os.fstat(descriptor).st_size
    while start > 0:
        start = max(start - _BLOCK, 0)
        times = re.findall(_TIMESTAMP, os.pread(descriptor, _BLOCK, start))
        if times and max(times) < earliest:
            break
    return start


def _object(line: bytes) -> Payload:
    try:
        value = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}
