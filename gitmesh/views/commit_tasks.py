"""The task for which a commit was made, however its branch was merged."""

from __future__ import annotations

from collections.abc import Container
from typing import TYPE_CHECKING

from gitmesh import paths
from gitmesh.domain.claims import claims
from gitmesh.domain.core import rows
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.memory import attempts, decisions
from gitmesh.domain.reviews import trailers
from gitmesh.domain.tasks import holds, listing, submissions, targets, task_json, tasks
from gitmesh.domain.tasks.tasks import Task
from gitmesh.git import landing, past, refs
from gitmesh.git.past import Commit
from gitmesh.records import clock
from gitmesh.store.tables import Sql, values

if TYPE_CHECKING:
    from gitmesh.json_types.show import ShownCommit
    from gitmesh.json_types.views import CommitJson

_LANDINGS_TRIED = 5  # the nearest that come after the commit
_SUBMISSIONS_TRIED = 500  # the first that come after it
_CLOCKS_APART = clock.HOUR
_FILES_TRIED = 20
_CLAIMS_READ = 50
_MOST = 20  # decisions, and attempts


def describe(tx: Tx, oid: str) -> CommitJson:
    (commit,) = past.read(tx.repo, "-1", oid)
    found, is_certain = _tasks_of(tx, commit)
    return {
        "id": commit.oid,
        "subject": commit.subject,
        "author": commit.author,
        "at": clock.rfc3339(_time_of(commit)),
        "task_ids": list(dict.fromkeys(found)),
        "inferred": bool(found) and not is_certain,
    }


def show(tx: Tx, oid: str) -> ShownCommit:
    """Describe a commit with its tasks, and their decisions and attempts."""
    commit = describe(tx, oid)
    decided, tried = memory_ids(commit["task_ids"])
    return {
        "type": "commit",
        **commit,
        "tasks": [
            task_json.describe(tx, task) for task in tasks.by_ids(tx, commit["task_ids"]).rows
        ],
        "decisions": [
            decisions.describe(tx, each) for each in decisions.among(tx, decided, _MOST).rows
        ],
        "attempts": attempts.describe_all(tx, attempts.among(tx, tried, _MOST))["items"],
    }


def _time_of(commit: Commit) -> int:
    return min(commit.seconds * clock.SECOND, clock.horizon())  # git takes any date


def memory_ids(task_ids: list[str]) -> tuple[Sql, Sql]:
    """Return queries for the ids of these tasks' decisions, and of their attempts."""
    wanted = values("of_tasks", task_ids)
    return rows.ids_on_tasks(decisions.TABLE, wanted), rows.ids_on_tasks(attempts.TABLE, wanted)


def _tasks_of(tx: Tx, commit: Commit) -> tuple[list[str], bool]:
    """Return the ids of a commit's tasks, and whether records say so or only suggest it."""
    named = [task for task in trailers.tasks_named(commit.message) if tasks.get(tx, task)]
    named += [task.id for task in listing.landed_by(tx, [commit.oid])]
    if named:
        return named, True
    later = {oid: place for place, oid in enumerate([commit.oid, *_descendants(tx, commit)])}
    if submitted := _submitted(tx, later):
        return [submitted], True
    landed = [
        task
        for task in listing.landed_by(tx, later)
        if task.submission and task.submission["base"] not in later
    ]
    landed = sorted(landed, key=lambda task: later[task.landed or ""])[:_LANDINGS_TRIED]
    if rebased := _rebased(tx, commit, landed):
        return [rebased], True
    return _added_after_submitting(tx, commit, landed, later) or _in_hand(tx, commit), False


def _descendants(tx: Tx, commit: Commit) -> list[str]:
    target = targets.find(tx)
    tips = ["HEAD", *(target.tips if target else ())]
    # A branch that was squashed or rebased is known only by its submission.
    written = _time_of(commit) - _CLOCKS_APART
    tips += [each.revision for each in submissions.first_since(tx, written, _SUBMISSIONS_TRIED)]
    return past.descendants(tx.repo, commit.oid, tips)


def _submitted(tx: Tx, later: dict[str, int]) -> str | None:
    """Find the submission that has the commit. Of branches that are stacked, the lowest has."""
    found = submissions.at_revisions(tx, later)
    for submission in sorted(found, key=lambda each: later[each.revision]):
        if submission.body["base"] not in later:
            return submission.task
    return None


def _rebased(tx: Tx, commit: Commit, landed: list[Task]) -> str | None:
    """Find the task that submitted this commit under another id."""
    patch = landing.patch_id(tx.repo, commit.oid) if landed else None
    for task in landed:
        assert task.submission
        if patch in task.submission["patches"]:
            return task.id
        span = f"{task.submission['base']}..{task.submission['revision']}"
        is_alike = any(each.authorship == commit.authorship for each in past.read(tx.repo, span))
        # One author can make several commits in a second.
        if is_alike and _touches_any(tx, commit, task.submission["files"]):
            return task.id
    return None


def _touches_any(tx: Tx, commit: Commit, names: Container[str]) -> bool:
    if not commit.parents:
        return False
    changed = landing.changed_paths(tx.repo, commit.parents[0], commit.oid)
    return any(paths.canonical(path) in names for path in changed)


def _added_after_submitting(
    tx: Tx, commit: Commit, landed: list[Task], later: dict[str, int]
) -> list[str]:
    """Find a task whose branch went on from its submission to this commit, and was then merged."""
    for task in landed:
        assert task.submission and task.landed
        (merge,) = past.read(tx.repo, "-1", task.landed)
        is_on_branch = len(merge.parents) > 1 and merge.parents[0] not in later
        if is_on_branch and refs.is_ancestor(tx.repo, task.submission["revision"], commit.oid):
            return [task.id]
    return []


def _in_hand(tx: Tx, commit: Commit) -> list[str]:
    """Find the tasks for which the commit's files were claimed, and that were held at its time.

    Work that was never submitted leaves no other trace.
    """
    if len(commit.parents) != 1:
        return []
    claimed: list[str | None] = []
    for path in landing.changed_paths(tx.repo, commit.parents[0], commit.oid)[:_FILES_TRIED]:
        claimed += claims.tasks_under(tx, paths.canonical(path), _CLAIMS_READ)
    found = [task for task in tasks.by_ids(tx, claimed).rows if task.submission is None]
    return [task.id for task in found if _was_held(tx, task, commit)]


def _was_held(tx: Tx, task: Task, commit: Commit) -> bool:
    for hold in holds.of_task(tx, task.id):
        ended = hold.ended_at or tx.now
        if hold.at // clock.SECOND <= commit.seconds <= ended // clock.SECOND:
            return not (hold.revision and refs.is_ancestor(tx.repo, commit.oid, hold.revision))
    return False
