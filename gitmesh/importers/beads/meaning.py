"""What each row of an export means in a mesh, before the mesh is looked at."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from gitmesh.domain.bodies import DecisionAdded, TaskCommented
from gitmesh.importers.beads.export import Issue, Memory, millis
from gitmesh.importers.beads.notes import Fitter
from gitmesh.records import clock, ids
from gitmesh.records.envelope import Json

FACTS = "## From Beads\n"  # heads the end of a description: the fields that a task does not have
_BOOKKEEPING = {"event", "message", "molecule", "gate", "merge-request", "convoy", "agent", "rig"}
_BOOKKEEPING |= {"role", "slot"}
_BLOCKING = {"blocks", "blocked-by", "conditional-blocks", "waits-for"}
_TAKEN = {"in-progress", "hooked"}
_WITHDRAWN = r"(?i)\W*(supersed|duplicate|replaced|reject|withdrawn|obsolete)"
# With these, even an update that replaces every field fits in one record.
_LABEL_BYTES = 128 << 10
_MOST_DEPENDENCIES = 5000


class Task(NamedTuple):
    """`after` and `parents` hold Beads ids; `fields` and `result` are as they will be stored."""

    id: str
    external_id: str
    created: int
    version: int
    fields: Json
    after: list[str]
    parents: list[str]
    closed: bool
    closed_at: int | None
    result: str
    comments: dict[str, TaskCommented]


class Decision(NamedTuple):
    """`version` is None for a memory, which has no date."""

    id: str
    body: DecisionAdded
    version: int | None
    retired_why: str | None


def derive(letter: str, *parts: str) -> str:
    """Nothing of the importing person or clone goes in, so every import arrives at the same ids."""
    return ids.derive(letter, "beads", *parts)


def task_id(external_id: str) -> str:
    return derive(ids.TASK, external_id)


def why_skipped(issue: Issue) -> str | None:
    if issue.status == "tombstone":
        return "deleted"
    if issue.ephemeral or issue.wisp:
        return "ephemeral"
    if issue.is_template:
        return "a template"
    return "bookkeeping" if issue.issue_type in _BOOKKEEPING else None


def task(issue: Issue, fit: Fitter) -> Task:
    title = fit.line(issue.title, "title") or fit.line(issue.id, "id")
    whole_title = issue.title if title.endswith(" …") else ""
    fields = {
        "title": title,
        "description": fit.text(_joined(whole_title, *_sections(issue), _facts(issue)), "text"),
        "priority": issue.priority,
        "labels": _labels(issue, fit),
        "blocked": _blocked(issue, fit),
    }
    if "priority" not in issue.model_fields_set:
        fit.notes.add(f"no priority, so given {issue.priority}", issue.id)
    after = _targets(issue, _BLOCKING)
    if len(after) > _MOST_DEPENDENCIES:
        fit.notes.add(f"dependencies cut to {_MOST_DEPENDENCIES:,}", issue.id)
    closed = issue.status == "closed"
    return Task(
        id=task_id(issue.id),
        external_id=fit.line(issue.id, "id"),
        created=millis(issue.created_at),
        version=issue.version,
        fields=fields,
        after=after[:_MOST_DEPENDENCIES],
        parents=_targets(issue, {"parent-child"}),
        closed=closed,
        closed_at=(millis(issue.closed_at) or None) if issue.closed_at else None,
        result=fit.text(issue.close_reason, "close reason") if closed else "",
        comments=dict(_comments(issue, fit)),
    )


def _targets(issue: Issue, types: set[str]) -> list[str]:
    found = (link.depends_on_id for link in issue.dependencies if link.type in types)
    return list(dict.fromkeys(found))


def _joined(*parts: str) -> str:
    return "\n\n".join(part.rstrip() for part in parts if part.strip())


def _sections(issue: Issue) -> list[str]:
    named = {
        "Design": issue.design,
        "Acceptance criteria": issue.acceptance_criteria,
        "Notes": issue.notes,
    }
    return [issue.description, *(f"## {name}\n{words}" for name, words in named.items() if words)]


def _facts(issue: Issue) -> str:
    facts = [
        ("assignee", issue.assignee),
        ("owner", issue.owner),
        ("created by", issue.created_by),
        ("reference", issue.external_ref),
        ("due", clock.rfc3339(millis(issue.due_at)) if issue.due_at else ""),
        *sorted(
            (link.type, link.depends_on_id)
            for link in issue.dependencies
            if link.type not in (*_BLOCKING, "parent-child")
            or link.depends_on_id.startswith("external:")
        ),
    ]
    lines = [f"- {name}: {value}" for name, value in facts if value]
    return FACTS + "\n".join(lines) if lines else ""


def _labels(issue: Issue, fit: Fitter) -> list[str]:
    typed = [f"type:{issue.issue_type}"] * (issue.issue_type != "task")
    # A hold needs an agent of this mesh, so taken work arrives open, and says that it was taken.
    if issue.status in _TAKEN:
        fit.notes.add("in progress in Beads; open here, labelled beads:in-progress", issue.id)
        typed.append("beads:in-progress")
    kept, size = [], 0
    for label in dict.fromkeys(fit.line(label, "label") for label in (*typed, *issue.labels)):
        if (size := size + len(json.dumps(label)) + 1) > _LABEL_BYTES:
            fit.notes.add("labels cut to 128 KiB", issue.id)
            break
        kept.append(label)
    return sorted(filter(None, kept))


def _blocked(issue: Issue, fit: Fitter) -> str | None:
    """What Beads would not offer as ready work is not offered here either."""
    until = millis(issue.defer_until) if issue.defer_until else 0
    if issue.status == "closed":
        return None
    if issue.status == "deferred" or until > clock.now():
        return "Deferred in Beads" + (f" until {clock.rfc3339(until)}" if until else "")
    if issue.pinned or issue.status == "pinned":
        return "Pinned in Beads: a standing note, not work to start"
    if issue.status == "blocked":
        return "Blocked in Beads"
    if issue.status in ("open", *_TAKEN):
        return None
    fit.notes.add("a status of the project's own; blocked here", issue.id, issue.status)
    return fit.line(f"Its status in Beads is {issue.status}", "status")


def _comments(issue: Issue, fit: Fitter) -> Iterator[tuple[str, TaskCommented]]:
    # Beads has renumbered comments and rounded their times between versions; the words stay.
    repeats: Counter[tuple[str, str]] = Counter()
    for comment in issue.comments:
        if words := fit.text(comment.text, "comment"):
            said = (comment.author, " ".join(comment.text.split()))
            repeats[said] += 1
            dated = millis(comment.created_at or issue.created_at)
            body: TaskCommented = {"text": words, "dated": dated}
            if author := fit.line(comment.author, "author"):
                body["author"] = author
            yield derive(ids.RECORD, issue.id, "comment", *said, str(repeats[said])), body


def decision(issue: Issue, fit: Fitter) -> Decision:
    """Closing a decision usually means that it was made, so only a withdrawn one is retired."""
    replaced = _targets(issue, {"supersedes", "duplicates"})
    retired = issue.status == "closed" and (replaced or re.match(_WITHDRAWN, issue.close_reason))
    outcome = f"## Outcome\n{issue.close_reason}" if issue.close_reason and not retired else ""
    said = [f"## Comment by {each.author or 'someone'}\n{each.text}" for each in issue.comments]
    why = _joined(*_sections(issue), outcome, *said, _facts(issue))
    found = _decision(issue.id, issue.title.strip() or issue.id, why, fit)
    found.body["dated"] = issue.version
    reason = fit.text(issue.close_reason, "close reason") or "Replaced in Beads"
    return found._replace(version=issue.version, retired_why=reason if retired else None)


def memory(row: Memory, fit: Fitter) -> Decision:
    return _decision(row.key, row.value.strip(), f"Remembered in Beads as {row.key}", fit)


def _decision(external_id: str, words: str, why: str, fit: Fitter) -> Decision:
    body: DecisionAdded = {
        "text": fit.text(words, "text"),
        "external_id": fit.line(external_id, "id"),
    }
    if why:
        body["why"] = fit.text(why, "text")
    spelling = (" ".join(each.split()) for each in (words, why))
    return Decision(derive(ids.DECISION, external_id, *spelling), body, None, None)
