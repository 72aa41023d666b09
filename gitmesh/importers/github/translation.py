"""Translate GitHub's issues into tasks."""

from __future__ import annotations

from gitmesh.importers.fields import DEFAULT_PRIORITY
from gitmesh.importers.fitting import Fitter
from gitmesh.importers.github import rows
from gitmesh.importers.github.export import Row
from gitmesh.importers.github.rows import Comment, Issue, ListedComment
from gitmesh.importers.items import ImportedComment, ImportedTask, Items, Tracker
from gitmesh.importers.moments import millis, optional_millis
from gitmesh.importers.notes import Notes
from gitmesh.records import clock, ids

GITHUB = Tracker(key="github", name="GitHub", is_public=True)

_NOT_DONE = {"not_planned": "Closed as not planned", "duplicate": "Closed as a duplicate"}
_MOST_LABELS = 100  # as on GitHub


def translate(found: list[Row], notes: Notes, home: str) -> Items:
    """Translate an export without looking at the mesh. Mentions of `home` become `~`."""
    tasks: dict[str, ImportedTask] = {}
    skipped = 0
    has_listed_comments = any(isinstance(row, ListedComment) for row in found)
    for issue in (row for row in found if isinstance(row, Issue)):
        name = rows.reference(issue.url)
        fit = Fitter(notes, name, home)
        if issue.is_pull_request:
            fit.note("skipped as a pull request")
            skipped += 1
            continue
        if isinstance(issue.comment_count, int) and issue.comment_count and not has_listed_comments:
            fit.note(
                "comments are not in the file; import `gh api repos/OWNER/REPO/issues/comments`"
            )
        task = _task(name, issue, fit)
        kept = tasks.setdefault(name, task)
        if (task.version or 0) >= (kept.version or 0):  # pages may overlap
            tasks[name] = task

    loose: dict[str, list[ImportedComment]] = {}
    for comment in (row for row in found if isinstance(row, ListedComment)):
        name = rows.reference(comment.issue_url)
        translated = _comments(name, [comment], Fitter(notes, name, home))
        if name in tasks:
            tasks[name].comments += translated
        else:
            loose.setdefault(name, []).extend(translated)
    return Items(
        tracker=GITHUB,
        tasks=list(tasks.values()),
        decisions=[],
        deletions=[],
        comments=loose,
        skipped=skipped,
    )


def _task(name: str, issue: Issue, fit: Fitter) -> ImportedTask:
    link = f"{GITHUB.facts_heading}- link: {issue.url}"
    body = fit.text(issue.body or "", "body", room=len(link) + len("\n\n"))
    labels = [fit.line(label, "label") for label in (issue.labels or [])[:_MOST_LABELS]]
    reason = (issue.reason or "").lower()
    version = optional_millis(issue.updated)
    is_given = {
        "description": "body" in issue.model_fields_set,
        "labels": "labels" in issue.model_fields_set,
        "status": issue.is_closed is not None,
        "reason": "reason" in issue.model_fields_set,
    }
    return ImportedTask(
        id=GITHUB.task_id(name),
        external_id=name,
        created=optional_millis(issue.created) or version or clock.now(),
        version=version,
        title=fit.line(issue.title, "title") or name,
        description=f"{body}\n\n{link}".lstrip("\n"),
        priority=DEFAULT_PRIORITY,
        labels=[label for label in labels if label],
        blocked=None,
        after=[],
        parents=[],
        is_closed=bool(issue.is_closed),
        is_dropped=reason in _NOT_DONE,
        closed_at=optional_millis(issue.closed_at),
        result=_NOT_DONE.get(reason, ""),
        comments=_comments(name, issue.comments, fit),
        author=_author(issue, fit),
        unknown=frozenset(field for field, given in is_given.items() if not given),
    )


def _comments(name: str, comments: list[Comment], fit: Fitter) -> list[ImportedComment]:
    """Translate an issue's comments.

    A comment's id follows from its time and words, as `gh` and the API number it differently.
    """
    found = []
    for comment in comments:
        if words := fit.text(comment.body or "", "comment"):
            dated = millis(comment.created)
            said = " ".join((comment.body or "").split())
            comment_id = GITHUB.derive(ids.RECORD, name, "comment", str(dated), said)
            author = _author(comment, fit)
            found.append(ImportedComment(id=comment_id, text=words, author=author, dated=dated))
    return found


def _author(row: Issue | Comment, fit: Fitter) -> str:
    return fit.line(row.author or "someone on GitHub", "author")
