"""The sections of an entity's details that have a layout of their own, such as its comments."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from gitmesh import text
from gitmesh.cli import output
from gitmesh.cli.layout import Part, Quote, Row, Styled, Table
from gitmesh.cli.rows import is_imported, task_row, usage

if TYPE_CHECKING:
    from gitmesh.json_types.handoffs import Precondition
    from gitmesh.json_types.identity import ExecutionJson, ExecutionTree
    from gitmesh.json_types.memory import CheckCount, LaunchJson
    from gitmesh.json_types.tasks import AuthorJson, CommentJson, NeededTask, ReviewJson, TaskJson

_SHORT_REVISION = 12
_PRECONDITION_VERDICTS = {
    True: Styled("ok", "green"),
    False: Styled("FAILED", "red"),
    None: "not run",
}


def precondition_parts(preconditions: list[Precondition], indent: int) -> Iterator[Part]:
    # These are lines, because a table would cut the reason short.
    for precondition in preconditions:
        name = " " * indent + precondition["name"].ljust(12)
        verdict = _PRECONDITION_VERDICTS[precondition["ok"]]
        padding = " " * (9 - len(verdict))
        yield name, verdict, padding, text.one_line(precondition["reason"])


def comment_parts(comments: list[CommentJson], indent: int) -> Iterator[Part]:
    for comment in comments:
        notes = f", {output.when(comment['created_at'])}"
        if comment["purpose"]:
            notes = f", {comment['purpose']}{notes}"
        speaker = output.name(comment["by_name"])
        if is_imported(comment):
            notes = f", imported by {speaker}{notes}"
            speaker = text.word(comment["author"] or "someone")
        elif comment["source"] == "observed":  # a program's finding, and nobody's words
            notes = f", in a command of {speaker}{notes}"
            speaker = "observed"
        if comment["tainted"]:
            notes += ", tainted"
        yield " " * indent + speaker, output.dim(notes)
        yield Quote(comment["text"], indent)


def author_parts(authors: dict[str, AuthorJson], indent: int) -> Iterator[Part]:
    rows = []
    for field, author in authors.items():
        notes = output.flags(tainted=author["tainted"])
        if author["accepted_by"]:
            notes.append(f"accepted by {output.name(author['accepted_by_name'])}")
        origin = (
            f"{output.source(author['source'], author['by'])} by {output.name(author['by_name'])}"
        )
        rows.append([output.dim(field), origin, ", ".join(notes)])
    yield Table(rows, indent=indent)


def review_parts(review: ReviewJson, indent: int) -> Iterator[Part]:
    commit = review["revision"][:_SHORT_REVISION]
    lines: list[str] = [review["state"]]
    if review["passed"]:
        lines.append(f"passed, on the submitted commit {commit}")
    else:
        lines.append(f"no pass is recorded on the submitted commit {commit}")
    if review["moved_to"]:
        lines.append(f"the branch has moved since, to {review['moved_to'][:_SHORT_REVISION]}")
    if review["approved_by"]:
        counts = "" if review["may_land"] else ", an agent, which does not count for landing"
        lines.append(f"approved by {output.name(review['approved_by_name'])}{counts}")
    target = output.name(review["target"])
    if review["conflicts"]:
        lines.append(f"conflicts with {target} in {text.some(review['conflicts'], 10)}")
        lines.append("if it was merged already, with changes, a person runs `mesh task close`")
    elif review["merges"]:
        lines.append(f"merges into {target}")
    if review["frees"]:
        lines.append(f"frees {text.count(review['frees'], 'task')}")
    for line in lines:
        yield " " * indent + line


def needed_task_parts(needed: list[NeededTask], indent: int) -> Iterator[Part]:
    rows = []
    for task in needed:
        note = ""
        if task["unlanded"]:
            note = "its code has not landed"
        elif task["missing"]:
            note = "this checkout lacks it"
        state = output.state(task["status"], *output.flags(tainted=task["tainted"]))
        rows.append([output.entity_id(task["id"]), state, output.quoted(task["title"]), note])
    yield Table(rows, indent=indent)


def task_parts(parts: list[TaskJson], indent: int) -> Iterator[Part]:
    yield Table(map(task_row, parts), indent=indent)


def launch_parts(launches: list[LaunchJson], indent: int) -> Iterator[Part]:
    # These are lines, because a table would cut the log's path short.
    margin = " " * indent
    for launch in launches:
        facts = [text.word(launch["cause"] or ""), usage(launch["usage"])]
        if launch["cause"] in (None, "finished"):
            del facts[0]
        facts.append(output.when(launch["started_at"]))
        state = output.state(launch["outcome"] or "not ended")
        yield f"{margin}{launch['client']} ", state, "".join(f", {each}" for each in facts if each)
        if launch["denied"]:
            yield f"{margin}  denied: {text.some(launch['denied'], 10)}"
        if launch["log"]:
            yield f"{margin}  log: {launch['log']}"


def execution_parts(executions: list[ExecutionTree], indent: int) -> Iterator[Part]:
    rows = []
    for execution in executions:
        rows.append(_execution_row(execution, output.name(execution["agent_name"])))
        for subagent in execution["subagents"]:
            rows.append(_execution_row(subagent, "  subagent"))
    yield Table(rows, indent=indent)


def _execution_row(execution: ExecutionJson, who: str) -> Row:
    program = [text.word(name) for name in (execution["provider"], execution["model"]) if name]
    if execution["ended_at"]:
        latest = f"ended {output.when(execution['ended_at'])}"
    else:
        latest = f"seen {output.when(execution['last_seen'])}"
    return [
        output.entity_id(execution["id"]),
        who,
        " ".join(program),
        output.place(execution["checkout_name"], execution["computer_name"]),
        output.dim(latest),
    ]


def check_parts(checks: list[CheckCount], indent: int) -> Iterator[Part]:
    rows = []
    for check in checks:
        counts = f"passed {check['passed']}, failed {check['failed']}"
        rows.append([counts, output.quoted(check["command"], output.LONG)])
    yield Table(rows, indent=indent)
