"""Finishing a task: closing it, or submitting it and noticing when its change has landed."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

from gitmesh import text
from gitmesh.domain import holds, results, tasks
from gitmesh.domain.tx import Tx
from gitmesh.errors import Conflict, Invalid
from gitmesh.git import landing, refs
from gitmesh.git.repo import GitError
from gitmesh.records import ids, limits
from gitmesh.records.envelope import Json
from gitmesh.store.index import Row

if TYPE_CHECKING:
    from gitmesh.domain.bodies import TaskClosed, TaskSubmitted


def close(
    tx: Tx, task: str, *, result: str | None = None, share: bool = False, drop: bool = False
) -> Json:
    """Close a task as done, or dropped. `share` shows its attempts to the whole project."""
    row = tasks.find(tx, task)
    closed = row["status"] in tasks.CLOSED
    if closed and not (result or share):
        tx.warn(f"task {row['id']} was {row['status']} already")
        return tasks.describe(tx, row)
    holds.require_say(tx, row)
    if not closed:
        _require_verified(tx, row)
    dropped = row["status"] == "dropped" if closed else drop
    body: TaskClosed = {
        "status": "dropped" if dropped else "done",
        "holds": holds.unended(tx, row["id"]),
    }
    if result:
        body["result"] = result.strip()
    if share:
        body["share"] = True
    tx.record("task.closed", row["id"], body)
    return tasks.described(tx, row["id"])


def _require_verified(tx: Tx, task: Row) -> None:
    if task["verify"] is None or tx.actor.is_person:
        return
    found = results.latest(tx, task["verify"])
    if found and found["evidence"] == "current":
        return
    why = "it has not passed here"
    if found and found["changed"]:
        why = f"{text.some(found['changed'])} changed since it passed"
    command = "its verify command" if task["tainted"] else text.quote(task["verify"], prompt=False)
    raise Conflict(
        f"task {task['id']} needs a current passing result for {command}: {why}",
        "`mesh run -- COMMAND` records one, if the words are the same",
    )


def _default_tips(tx: Tx) -> list[str]:
    branches = refs.default_branches(tx.repo, tx.store.remote or "origin")
    return list(dict.fromkeys(refs.read(tx.repo, branches).values()))


def submit(tx: Tx, task: str) -> Json:
    """Put a task in review at this revision. It is done once that reaches the default branch."""
    row = tasks.find(tx, task)
    if row["status"] in tasks.CLOSED:
        raise Conflict(f"task {row['id']} is {row['status']}", "`mesh task reopen` reopens it")
    holds.require_say(tx, row)
    revision, tips = tx.content.status.revision, _default_tips(tx)
    _require_committed(tx, row)
    base = refs.merge_base(tx.repo, revision, *tips) if revision and tips else None
    if revision is None or base is None:
        raise Invalid(
            "this checkout shares no commit with a default branch",
            "`git remote set-head origin --auto` names it; `mesh task close` needs none",
        )
    began = "SELECT revision FROM holds WHERE task = ? ORDER BY clock"
    if revision == base == tx.db.value(began, [row["id"]]):
        raise Conflict(
            f"nothing has been committed here since task {row['id']} was started",
            "submit it from the branch that has its work; `mesh task close` needs no commit",
        )
    _require_verified(tx, row)
    change = landing.change(tx.repo, base, revision, _fits)
    body: TaskSubmitted = {
        "revision": revision,
        "base": base,
        "files": change.files,
        "complete": bool(change.files),
        "patch": change.patch,
        "patches": change.patches,
    }
    tx.record("task.submitted", row["id"], body)
    land(tx, landed(tx))
    return tasks.described(tx, row["id"])


def _require_committed(tx: Tx, task: Row) -> None:
    """An untracked file is in the way only if it was written for the task."""
    written = tx.db.column("SELECT path FROM claims WHERE task = ? AND NOT explicit", [task["id"]])
    stray = tx.content.status.untracked.difference(written)
    if dirty := sorted(tx.content.uncommitted.keys() - stray):
        hint = "commit first: a submission names a commit"
        raise Conflict(f"not committed: {text.some(dirty)}", hint)


def _fits(names: list[str]) -> bool:
    return len(names) <= limits.PATHS and all(n.isprintable() and limits.is_path(n) for n in names)


def landed(tx: Tx) -> list[tuple[str, str]]:
    """Each task in review whose change is on the default branch, with its submission."""
    found, tips = [], _default_tips(tx)
    for task in tx.db.all("SELECT id, submission FROM tasks WHERE status = 'review'"):
        body = json.loads(task["submission"])
        mark = f"unlanded {body['id']}"
        if tx.marks.get(mark) == tips or tx.session.has(_landing_id(body["id"])):
            continue
        if any(_has_landed(tx, body, tip) for tip in tips):
            found.append((task["id"], body["id"]))
        else:
            tx.marks.set(mark, tips)
    return found


def _has_landed(tx: Tx, body: Json, tip: str) -> bool:
    files, repo = body["files"] if body["complete"] else {}, tx.repo
    change = landing.Change(body["base"], body["revision"], files, body["patch"], body["patches"])
    try:
        return landing.has_landed(repo, change, tip) or any(
            landing.has_landed(repo, landing.change(repo, base, end, _fits), tip)
            for base, end in landing.continuations(repo, change.revision, tip)
        )
    except GitError:
        return False  # every command asks this, and a damaged branch must not stop them all


def _landing_id(submission: str) -> str:
    return ids.derive(ids.RECORD, submission, "landed")


def land(tx: Tx, found: list[tuple[str, str]]) -> None:
    for task, submission in found:
        body: TaskClosed = {"status": "done", "holds": holds.unended(tx, task)}
        close = _landing_id(submission)
        tx.record("task.closed", task, body, id=close, source="observed", actor=tx.person)
