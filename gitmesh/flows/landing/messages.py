"""The words of a landing's commits and pull requests, and the trailer that closes their task."""

from __future__ import annotations

import re
from collections.abc import Sequence

from gitmesh import text
from gitmesh.domain.reviews import trailers
from gitmesh.domain.tasks.tasks import Task

_TRAILER_LINE = r"[\w-]+: \S.*"


def subject(task: Task) -> str:
    """Return a task's title for a commit or a pull request. Tainted words stay in the mesh."""
    title = (
        ""
        if task.is_tainted("title")
        else _without_trailers(text.one_line(task.title)).lstrip("- ")
    )
    return title or f"Land task {task.id}"


def summary(task: Task) -> str:
    if task.tainted:
        return ""
    return _without_trailers(text.plain(task.summary or "")).strip()


def trailer(task: Task) -> str:
    return f"{trailers.NAME}: {task.id}"


def _without_trailers(words: str) -> str:
    """Take the colon out of each `Mesh-Task:`, which would close another task."""
    return re.sub(rf"(?i)({trailers.NAME})[ \t]*:", r"\1", words)


def for_commit(task: Task, credits: Sequence[str] = ()) -> str:
    paragraphs = [subject(task), summary(task), "\n".join([*credits, trailer(task)])]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def with_trailer(message: str, task: Task) -> str:
    """Add the task's trailer to a message, among those that it has."""
    message = message.strip() or subject(task)
    if task.id in trailers.tasks_named(message):
        return f"{message}\n"
    before, _, last_paragraph = message.rpartition("\n\n")
    lines = last_paragraph.split("\n")
    has_trailers = bool(before) and all(re.fullmatch(_TRAILER_LINE, line) for line in lines)
    gap = "\n" if has_trailers else "\n\n"
    return f"{message}{gap}{trailer(task)}\n"
