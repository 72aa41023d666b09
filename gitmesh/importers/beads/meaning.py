"""Translate one Beads issue or memory into a task or a decision."""

import json
import re
from collections import Counter

from gitmesh.importers.beads.rows import Issue, Memory
from gitmesh.importers.fitting import ELLIPSIS, Fitter
from gitmesh.importers.items import ImportedComment, ImportedDecision, ImportedTask, Tracker
from gitmesh.importers.moments import millis, optional_millis
from gitmesh.records import clock, ids

BEADS = Tracker(key="beads", name="Beads")

_BLOCKING_LINKS = {"blocks", "blocked-by", "conditional-blocks", "waits-for"}
_PARENT_LINKS = {"parent-child"}
_REPLACING_LINKS = {"supersedes", "duplicates"}
_IN_PROGRESS = {"in-progress", "hooked"}
_WITHDRAWN = r"(?i)\W*(supersed|duplicate|replaced|reject|withdrawn|obsolete)"
# With these limits, even an update that replaces every field fits in one record.
_LABEL_BYTES = 128 << 10
_MOST_DEPENDENCIES = 5000


# Tasks.


def task(issue: Issue, fit: Fitter) -> ImportedTask:
    """Translate an issue into a task."""
    title = fit.line(issue.title, "title") or fit.line(issue.id, "id")
    paragraphs = [*_sections(issue), _facts(issue)]
    if title.endswith(ELLIPSIS):
        paragraphs.insert(0, issue.title)
    description = fit.text(_joined(paragraphs), "text")
    labels = _labels(issue, fit)
    blocked = _why_blocked(issue, fit)
    if "priority" not in issue.model_fields_set:
        fit.note(f"no priority, so given {issue.priority}")
    after = _targets(issue, _BLOCKING_LINKS)
    if len(after) > _MOST_DEPENDENCIES:
        fit.note(f"dependencies cut to {_MOST_DEPENDENCIES:,}")
    is_closed = issue.status == "closed"
    return ImportedTask(
        id=BEADS.task_id(issue.id),
        external_id=fit.line(issue.id, "id"),
        created=millis(issue.created_at),
        version=issue.version,
        title=title,
        description=description,
        priority=issue.priority,
        labels=labels,
        blocked=blocked,
        after=after[:_MOST_DEPENDENCIES],
        parents=_targets(issue, _PARENT_LINKS),
        is_closed=is_closed,
        closed_at=optional_millis(issue.closed_at),
        result=fit.text(issue.close_reason, "close reason") if is_closed else "",
        comments=_comments(issue, fit),
    )


def _labels(issue: Issue, fit: Fitter) -> list[str]:
    """Return the issue's labels, with one for its type and one for being in progress."""
    wanted = []
    if issue.issue_type != "task":
        wanted.append(f"type:{issue.issue_type}")
    # A hold needs an agent of this mesh, so work in progress arrives open, with a label.
    if issue.status in _IN_PROGRESS:
        fit.note("in progress in Beads; open here, labelled beads:in-progress")
        wanted.append("beads:in-progress")
    wanted += issue.labels
    fitted = [fit.line(label, "label") for label in wanted]
    kept = []
    size = 0
    for label in dict.fromkeys(fitted):
        size += len(json.dumps(label)) + len(",")
        if size > _LABEL_BYTES:
            fit.note("labels cut to 128 KiB")
            break
        if label:
            kept.append(label)
    return kept


def _why_blocked(issue: Issue, fit: Fitter) -> str | None:
    """Give a reason to block whatever Beads would not list as ready work."""
    if issue.status == "closed":
        return None
    until = millis(issue.defer_until) if issue.defer_until else 0
    if issue.status == "deferred" or until > clock.now():
        if until:
            return f"Deferred in Beads until {clock.rfc3339(until)}"
        return "Deferred in Beads"
    if issue.pinned or issue.status == "pinned":
        return "Pinned in Beads: a standing note, not work to start"
    if issue.status == "blocked":
        return "Blocked in Beads"
    if issue.status == "open" or issue.status in _IN_PROGRESS:
        return None
    fit.note("a status of the project's own; blocked here", issue.status)
    return fit.line(f"Its status in Beads is {issue.status}", "status")


def _comments(issue: Issue, fit: Fitter) -> list[ImportedComment]:
    """Translate an issue's comments.

    A comment's id follows from its author and words, because Beads has renumbered comments and
    rounded their times between versions.
    """
    found = []
    repeats: Counter[tuple[str, str]] = Counter()
    for comment in issue.comments:
        words = fit.text(comment.text, "comment")
        if not words:
            continue
        said = (comment.author, _one_line(comment.text))
        repeats[said] += 1
        imported = ImportedComment(
            id=BEADS.derive(ids.RECORD, issue.id, "comment", *said, str(repeats[said])),
            text=words,
            author=fit.line(comment.author, "author"),
            dated=millis(comment.created_at or issue.created_at),
        )
        found.append(imported)
    return found


# Decisions.


def decision(issue: Issue, fit: Fitter) -> ImportedDecision:
    """Translate an issue of the type "decision"."""
    is_withdrawn = _is_withdrawn(issue)
    paragraphs = _sections(issue)
    if issue.close_reason and not is_withdrawn:
        paragraphs.append(f"## Outcome\n{issue.close_reason}")
    for comment in issue.comments:
        paragraphs.append(f"## Comment by {comment.author or 'someone'}\n{comment.text}")
    paragraphs.append(_facts(issue))
    imported = _decision(issue.id, issue.title.strip() or issue.id, _joined(paragraphs), fit)
    imported.version = issue.version
    if is_withdrawn:
        imported.retired_why = fit.text(issue.close_reason, "close reason") or "Replaced in Beads"
    return imported


def remembered(memory: Memory, fit: Fitter) -> ImportedDecision:
    """Translate a memory into a decision."""
    return _decision(memory.key, memory.value.strip(), f"Remembered in Beads as {memory.key}", fit)


def _is_withdrawn(issue: Issue) -> bool:
    """Say whether a decision is obsolete. Closing one usually means only that it was made."""
    if issue.status != "closed":
        return False
    if _targets(issue, _REPLACING_LINKS):
        return True
    return re.match(_WITHDRAWN, issue.close_reason) is not None


def _decision(external_id: str, words: str, why: str, fit: Fitter) -> ImportedDecision:
    return ImportedDecision(
        id=BEADS.derive(ids.DECISION, external_id, _one_line(words), _one_line(why)),
        text=fit.text(words, "text"),
        external_id=fit.line(external_id, "id"),
        why=fit.text(why, "text") if why else None,
    )


# The parts of an issue.


def _targets(issue: Issue, link_types: set[str]) -> list[str]:
    """Return the Beads ids that the issue's links of these types lead to, each once."""
    found = [link.depends_on_id for link in issue.dependencies if link.type in link_types]
    return list(dict.fromkeys(found))


def _sections(issue: Issue) -> list[str]:
    """Return the description, and then the issue's other texts under headings."""
    by_heading = {
        "Design": issue.design,
        "Acceptance criteria": issue.acceptance_criteria,
        "Notes": issue.notes,
    }
    sections = [issue.description]
    for heading, words in by_heading.items():
        if words:
            sections.append(f"## {heading}\n{words}")
    return sections


def _facts(issue: Issue) -> str:
    """List the fields and links that a task has no place for, under a heading."""
    facts = [
        ("assignee", issue.assignee),
        ("owner", issue.owner),
        ("created by", issue.created_by),
        ("reference", issue.external_ref),
    ]
    if issue.due_at:
        facts.append(("due", clock.rfc3339(millis(issue.due_at))))
    other_links = []
    for link in issue.dependencies:
        has_place = link.type in _BLOCKING_LINKS or link.type in _PARENT_LINKS
        if not has_place or link.depends_on_id.startswith("external:"):
            other_links.append((link.type, link.depends_on_id))
    facts += sorted(other_links)
    lines = [f"- {name}: {value}" for name, value in facts if value]
    if not lines:
        return ""
    return BEADS.facts_heading + "\n".join(lines)


def _joined(paragraphs: list[str]) -> str:
    return "\n\n".join(paragraph.rstrip() for paragraph in paragraphs if paragraph.strip())


def _one_line(words: str) -> str:
    return " ".join(words.split())
