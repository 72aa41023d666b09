"""The table rows that several commands share."""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

from gitmesh import text
from gitmesh.cli import output
from gitmesh.cli.layout import Row, Styled

if TYPE_CHECKING:
    from gitmesh.json_types.claims import Claimant, ClaimJson
    from gitmesh.json_types.memory import AttemptJson, DecisionJson, UsageJson
    from gitmesh.json_types.tasks import CommentJson, PartCounts, TaskJson
    from gitmesh.json_types.views import CommitJson, RecordJson

TASK_HEADS = ["id", "pri", "status", "owner", "title", "labels"]
CLAIM_HEADS = ["path", "who", "where", "task", "source", "until"]
DECISION_HEADS = ["id", "status", "by", "text", "paths"]
ATTEMPT_HEADS = ["id", "source", "evidence", "text"]
RECORD_HEADS = ["when", "by", "kind", "entity", ""]

_LABEL_WIDTH = 30
_SUMMARY_WIDTH = 70
# A record is summed up by the first of these fields that its body has.
_CENT = 0.01
_SUMMARY_FIELDS = (
    "title",
    "text",
    "subject",
    "body",
    "path",
    "name",
    "command",
    "outcome",
    "summary",
    "blocked",
    "why",
    "status",
)


def task_state(task: TaskJson) -> str:
    counts = task["progress"]
    waits_for_parts = counts is not None and counts["done"] < counts["total"]
    flags = output.flags(
        waiting=task["waiting"] and not waits_for_parts,
        provisional=task["provisional"],
        stale=task["stale"],
        tainted=task["tainted"],
    )
    if counts:
        flags.insert(0, progress(counts))
    return output.state(task["status"], *flags)


def usage(used: UsageJson) -> str:
    """Say what is known of a usage, as in "1,200 tokens in, 340 out, $0.02"."""
    pieces = []
    if used["input_tokens"] is not None:
        pieces.append(f"{text.count(used['input_tokens'], 'token')} in")
    if used["output_tokens"] is not None:
        unit = "" if pieces else " tokens"
        pieces.append(f"{used['output_tokens']:,}{unit} out")
    if used["cost_usd"] is not None:
        is_tiny = 0 < used["cost_usd"] < _CENT
        cost = "under $0.01" if is_tiny else f"${used['cost_usd']:,.2f}"
        if used.get("cost_is_partial"):
            cost += " for some of them"
        pieces.append(cost)
    return ", ".join(pieces)


def progress(counts: PartCounts) -> str:
    """Say how many of a task's parts are done, as in "3 of 11"."""
    said = f"{counts['done']} of {counts['total']}"
    if counts["dropped"]:
        said += f", {counts['dropped']} dropped"
    return said


def task_row(task: TaskJson) -> Row:
    owner = ""
    if task["owner"]:
        owner = output.name(task["owner_name"])
    elif task["reserved_for"]:
        owner = f"for {output.name(task['reserved_for_name'])}"
    elif task["for_people"]:
        owner = "for people"
    depth = cast(int, task.get("depth", 0))  # only the tasks of a tree have one
    labels = [output.quoted(label, _LABEL_WIDTH) for label in task["labels"]]
    return [
        output.entity_id(task["id"]),
        f"P{task['priority']}",
        task_state(task),
        owner,
        "  " * depth + output.quoted(task["title"]),
        output.dim(" ".join(labels)),
    ]


def claimant(claim: Claimant) -> str:
    """Name who has a claim: "someone", if several agents could have made the change."""
    if not claim["agent"]:
        return "someone"
    return output.name(claim["agent_name"])


def claim_row(claim: ClaimJson) -> Row:
    until = "uncommitted"
    if claim["expires_at"]:
        until = f"expires {output.when(claim['expires_at'])}"
    return [
        output.path(claim["path"]),
        claimant(claim),
        output.place(claim["checkout_name"], claim["computer_name"]),
        output.entity_id(claim["task"]),
        claim["source"],
        output.dim(until),
    ]


def decision_row(decision: DecisionJson) -> Row:
    flags = output.flags(tainted=decision["tainted"], conflict=decision["conflicts_with"])
    return [
        output.entity_id(decision["id"]),
        output.state(decision["status"], *flags),
        writer(decision["source"], decision["by"], decision["by_name"]),
        output.quoted(decision["text"]),
        text.some(decision["paths"]),
    ]


def attempt_row(attempt: AttemptJson) -> Row:
    return [
        output.entity_id(attempt["id"]),
        f"{attempt['source']} by {output.name(attempt['by_name'])}",
        _evidence(attempt),
        output.quoted(attempt["text"]),
    ]


def _evidence(attempt: AttemptJson) -> Styled:
    """Say whether an attempt is current or outdated, and which of its files have changed."""
    age: str = attempt["evidence"]
    style = output.state(age).style
    if attempt["changed"]:
        age += f" ({text.some(attempt['changed'], 2)})"
    flags = output.flags(
        flaky=attempt["flaky"],
        resolved=attempt["resolved"],
        tainted=attempt["tainted"],
    )
    return Styled(", ".join([age, *flags]), style)


def writer(source: str, actor: str, name: str | None) -> str:
    """Name who wrote a record, and say so if the words are only imported."""
    if output.source(source, actor) == "imported":
        return f"imported by {output.name(name)}"
    return output.name(name)


def is_imported(comment: CommentJson) -> bool:
    """Say whether a comment came from a tracker, which need not have named its author."""
    return bool(comment["author"]) or output.source(comment["source"], comment["by"]) == "imported"


def whose_commit(commit: CommitJson) -> str:
    """Return the sentence that leads from a commit to its tasks."""
    if not commit["task_ids"]:
        return "No task is known for it."
    return "Probably made for:" if commit["inferred"] else "Made for:"


def record_row(record: RecordJson) -> Row:
    return [
        output.dim(output.when(record["at"])),
        writer(record["source"], record["by"], record["by_name"]),
        record["kind"],
        output.entity_id(record["entity"]),
        _summary(record),
    ]


def _summary(record: RecordJson) -> str:
    for field in _SUMMARY_FIELDS:
        value = record["body"].get(field)
        if isinstance(value, str):
            return output.quoted(value, _SUMMARY_WIDTH)
    return ""
