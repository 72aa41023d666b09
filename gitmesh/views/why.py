"""`why`: everything that touches a file or a directory, or that led to a line."""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING

from gitmesh import paths, text
from gitmesh.domain.claims import changes, claims
from gitmesh.domain.core import places
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.identity import repositories
from gitmesh.domain.memory import attempts, decisions
from gitmesh.domain.tasks import task_json, tasks
from gitmesh.errors import Invalid, NotFound
from gitmesh.git import past
from gitmesh.git.repo import GitError, Repo
from gitmesh.records import clock
from gitmesh.store import queries

if TYPE_CHECKING:
    from gitmesh.json_types.identity import RelationJson
    from gitmesh.json_types.views import CommitJson, WhyJson

_CLAIMS_READ = 500
_MOST_COMMITS = 10  # of a range of lines
# As compilers, grep and git hosts write it: a.py:9, a.py:9:4:, a.py:9-12, a.py#L9-L12.
_LINES = r"(?s)(.+?)(?::|#L)(\d{1,9})(?:-L?(\d{1,9})|:\d+)?:?"


def why(tx: Tx, typed: str, limit: int) -> WhyJson:
    typed, lines = _split(tx, typed)
    checkout, located = paths.locate(tx.repo, tx.cwd, typed) or paths.resolve(
        tx.repo, tx.cwd, typed
    )
    path = paths.canonical(located)
    former = _former_names(tx, checkout, located)
    decision_ids = attempt_ids = places.touching(tx.db, [path, *former])
    commits: list[CommitJson] = []
    is_uncommitted = False
    task_ids: list[str | None] = []
    if lines:
        from gitmesh.views import commit_tasks  # most calls name no line

        written = _blame(checkout, located, lines)
        is_uncommitted = None in written
        commits = [commit_tasks.describe(tx, oid) for oid in written[:_MOST_COMMITS] if oid]
        if own := [task for commit in commits for task in commit["task_ids"]]:
            task_ids += own
            of_tasks, attempt_ids = commit_tasks.memory_ids(own)
            decision_ids |= of_tasks

    decided = decisions.among(tx, decision_ids, limit)
    tried = attempts.among(tx, attempt_ids, limit)
    claimed = claims.on(tx, path) + changes.inferred(tx, [path] if path else [])
    if not task_ids:
        for name in (path, *former):
            task_ids += claims.tasks_under(tx, name, _CLAIMS_READ)
        task_ids += [claim.task for claim in claimed]
        task_ids += [decision.task for decision in decided.rows]
        task_ids += [attempt.task for attempt in tried.rows]
    worked_on = tasks.by_ids(tx, task_ids, limit)
    return {
        "path": path or ".",
        "former_paths": former,
        "line": lines.start if lines else None,
        "commits": commits,
        "uncommitted": is_uncommitted,
        "decisions": [decisions.describe(tx, decision) for decision in decided.rows],
        "attempts": attempts.describe_all(tx, tried)["items"],
        "claims": [claims.describe(tx, claim) for claim in claimed[: limit or None]],
        "tasks": [task_json.describe(tx, task) for task in worked_on.rows],
        "relations": [each for each in repositories.related(tx) if _concerns(each, path)],
        "totals": {
            "decisions": decided.total,
            "attempts": tried.total,
            "claims": len(claimed),
            "tasks": worked_on.total,
        },
    }


def _split(tx: Tx, typed: str) -> tuple[str, range | None]:
    """Take the lines off a path, unless a file has that very name."""
    found = re.fullmatch(_LINES, typed)
    if found is None or os.path.lexists(os.path.join(tx.cwd, typed)):
        return typed, None
    first = int(found[2])
    last = int(found[3] or first)
    if not 0 < first <= last:
        raise Invalid("those are no lines of a file", "lines count from 1: FILE:9, or FILE:9-12")
    return found[1], range(first, last + 1)


def _blame(checkout: Repo, path: str, lines: range) -> list[str | None]:
    full = os.path.join(checkout.root or "", path)
    if not os.path.isfile(full):
        hint = "`mesh why PATH`, without a line, also knows files that are gone"
        raise NotFound(f"there is no file {text.word(path or '.')} in this checkout", hint)
    with open(full, "rb") as file:
        length = sum(1 for _ in file)
    if lines.start > length:
        message = f"{text.word(path)} has only {text.count(length, 'line')}"
        raise Invalid(message, "give a line of the file as it is now")
    try:
        return past.blame(checkout, path, lines.start, min(lines[-1], length))
    except GitError:
        if past.is_tracked(checkout, path):
            raise
        return [None]


def _former_names(tx: Tx, checkout: Repo, path: str) -> list[str]:
    """Return the names that a file had before it was renamed.

    A rename from before the mesh began cannot matter, so git looks back no further.
    """
    if not path:
        return []
    began = max(queries.first_clock(tx.db) - clock.DAY, 0) // clock.SECOND
    return [paths.canonical(name) for name in past.former_names(checkout, path, began)]


def _concerns(relation: RelationJson, path: str) -> bool:
    """Say whether a relation to another repository bears on a path.

    A submodule concerns the paths in and above it, and any other relation every path.
    """
    place = relation["path"]
    if not place or not path:
        return True
    return paths.covers(place, None, path) or paths.covers(path, None, place)
