"""Markdown, for a pull request or for a teammate who has no gitmesh.

Others' words cannot add HTML, load an image, mention anybody or close an issue.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from gitmesh import text
from gitmesh.cli import details, output, rows
from gitmesh.records import limits

if TYPE_CHECKING:
    from gitmesh.json_types.memory import AttemptJson, DecisionJson
    from gitmesh.json_types.show import Shown, ShownCommit, ShownTask
    from gitmesh.json_types.tasks import TaskJson

_CODE_SPAN = r"(?<![`\\])(`[^`]+`)(?!`)"
_REFERENCE = r"(?<![\w/])@[\w/-]+|(?<![\w/&])(?:[\w.-]+/[\w.-]+)?#\d+|\bGH-\d+|https?://[^\s<>`]+"
_FENCE = r"(`{3,})[^`]*"


def inline(words: str | None, limit: int = limits.LINE) -> str:
    """Put someone's words on one line, where they format nothing but their own `code`."""
    return _escaped(text.one_line(words or "", limit), r"[\\`*_\[\]<>&|~#$]")


def code(words: str) -> str:
    words = text.one_line(words, limits.TEXT)
    ticks = "`" * (max(map(len, re.findall("`+", words)), default=0) + 1)
    space = " " if "`" in words else ""
    return f"{ticks}{space}{words}{space}{ticks}"


def quote(words: str) -> Iterator[str]:
    """Quote someone's words, which keep their lists, emphasis and code blocks."""
    fence = None
    for line in text.plain(words).split("\n"):
        if fence:
            if re.fullmatch(rf" {{0,3}}{fence}`*\s*", line):
                fence = None
        elif opening := re.fullmatch(_FENCE, line):
            fence = opening[1]
        else:
            line = _escaped(line, r"[\\`<&]|\[(?![ xX]\] )|~(?=~~)")
        yield f"> {line}".rstrip()


def _escaped(line: str, special: str) -> str:
    """Escape what is `special` outside code spans, and make code of what a host would act on."""
    pieces = re.split(f"{_CODE_SPAN}|({_REFERENCE})", line)
    result = ""
    for number, piece in enumerate(pieces):
        if not piece:
            continue
        if number % 3 == 0:
            result += re.sub(special, r"\\\g<0>", piece)
        else:
            result += " " if result.endswith("`") else ""  # or two spans would join
            result += piece if number % 3 == 1 else f"`{piece}`"
    return result


def entity(shown: Shown) -> Iterator[str]:
    """Yield the lines of whatever `show` found."""
    if shown["type"] == "task":
        yield from _task(shown)
    elif shown["type"] == "commit":
        yield from _commit(shown)
    else:
        yield f"## {shown['type'].capitalize()} {code(shown['id'])}"
        for label, words in details.words_of(shown):
            yield from _section(label.capitalize(), words)
    if output.taint_tag(shown):
        yield ""  # or the taint tag, which follows, would join the last quote


def _section(title: str, words: str | None) -> Iterator[str]:
    if words:
        yield from ("", f"### {title}", "")
        yield from quote(words)


def _list(title: str, items: list[str]) -> Iterator[str]:
    if items:
        yield from ("", f"### {title}", "")
        yield from (f"- {item}" for item in items)


def _task_head(task: TaskJson) -> Iterator[str]:
    facts = [f"Task {code(task['id'])}", str(rows.task_state(task))]
    if output.source(task["source"], task["by"]) == "imported":
        facts.append(f"imported from {code(task['external_id'] or 'a tracker')}")
    if task["owner_name"]:
        facts.append(f"with {inline(task['owner_name'])}")
    if task["branch"]:
        facts.append(f"branch {code(task['branch'])}")
    if task["landed"]:
        facts.append(f"landed as {task['landed'][:12]}")
    yield from (f"## {inline(task['title'])}", "", ", ".join(facts) + ".")
    yield from _section("Summary", task["summary"])
    yield from _section("Description", task["description"])
    yield from _section("Blocked", task["blocked"] if task["status"] == "blocked" else None)
    yield from _section("Result", task["result"])


def _task(task: ShownTask) -> Iterator[str]:
    yield from _task_head(task)
    yield from _list("Checks", _checks(task))
    yield from _list("Parts", [_part(part) for part in task["parts"]])
    needs = [f"{inline(each['title'])} ({each['status']})" for each in task["needs"]]
    yield from _list("Comes after", needs)
    yield from _memory(task["decisions"], task["attempts"])
    for comment in task["comments"]:
        speaker = inline(comment["by_name"])
        if rows.is_imported(comment):
            speaker = f"{inline(comment['author'] or 'someone')}, imported"
        what = "Changes asked for" if comment["purpose"] == "changes" else "Comment"
        yield from _section(f"{what} by {speaker}", comment["text"])
    if task["status"] == "review":  # a squash that keeps this line is known for the task's
        yield from ("", f"Mesh-Task: {task['id']}")


def _checks(task: ShownTask) -> list[str]:
    found = []
    if task["verify"]:
        found.append(f"Must pass: {code(task['verify'])}")
    if review := task["review"]:
        verdict = "Passed" if review["passed"] else "No pass is recorded"
        found.append(f"{verdict} on {review['revision'][:12]}")
        if review["moved_to"]:
            found.append(f"The branch has moved since, to {review['moved_to'][:12]}")
        if review["approved_by_name"]:
            kind = "" if review["may_land"] else ", an agent"
            found.append(f"Approved by {inline(review['approved_by_name'])}{kind}")
    return found


def _part(part: TaskJson) -> str:
    tick = "x" if part["status"] == "done" else " "
    state = "" if part["status"] in ("open", "done") else f" ({part['status']})"
    return f"[{tick}] {inline(part['title'])}{state}"


def _memory(decided: list[DecisionJson], tried: list[AttemptJson]) -> Iterator[str]:
    lines = [f"{_with_reason(each)} ({each['status']})" for each in decided]
    yield from _list("Decisions", lines)
    yield from _list("What did not work", [_with_reason(each) for each in tried])


def _with_reason(said: DecisionJson | AttemptJson) -> str:
    return ": ".join(inline(words) for words in (said["text"], said["why"]) if words)


def _commit(commit: ShownCommit) -> Iterator[str]:
    yield f"# {inline(commit['subject'])}"
    yield ""
    yield f"Commit {commit['id'][:12]}, by {inline(commit['author'])}. {rows.whose_commit(commit)}"
    for task in commit["tasks"]:
        yield ""
        yield from _task_head(task)
    yield from _memory(commit["decisions"], commit["attempts"])
