"""Offering a task to an agent, with what is known of the checkout where it was worked on."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from gitmesh import paths, text
from gitmesh.domain import (
    agents,
    checkouts,
    executions,
    handoffs,
    holds,
    mail,
    outbox,
    tasks,
)
from gitmesh.domain.evidence import Content
from gitmesh.domain.tx import Tx
from gitmesh.errors import Conflict, Invalid
from gitmesh.git.repo import Repo
from gitmesh.records import ids
from gitmesh.records.envelope import Json
from gitmesh.store import layout
from gitmesh.store.index import Row

if TYPE_CHECKING:
    from gitmesh.domain.bodies import Entry, HandoffOffered


class Notes(NamedTuple):
    """What the giver adds to what the records say."""

    comment: str | None
    remaining: Sequence[str]
    with_changes: bool


def create(
    tx: Tx, task: str | None, to: str, from_agent: str | None, notes: Notes, key: str | None
) -> Json:
    handoff, taker = tx.new_id(ids.HANDOFF, key), agents.find_agent(tx, to)
    if tx.session.has(handoff):
        return handoffs.describe(tx, handoffs.find(tx, handoff))
    row, giver = _subject(tx, task, from_agent)
    if giver == taker["id"] or not taker["capable"]:
        why = "has it already" if taker["capable"] else "has been revoked"
        raise Invalid(f"{taker['name']} {why}", "choose another: `mesh agent list`")
    body = _offer(tx, row, giver, taker["id"])
    if notes.comment:
        body["comment"] = notes.comment.strip()
    if notes.remaining:
        body["remaining"] = text.several(notes.remaining)
    if notes.with_changes:
        _attach_snapshot(tx, handoff, body)
    offer: Entry = {
        "id": handoff,
        "kind": "handoff.offered",
        "entity": handoff,
        "body": dict(body),
        "mailbox": None,
    }
    said = f"Handoff {handoff} offers you task {row['id']}."
    notice = mail.entry(notice_id(handoff), {"to": taker["id"], "body": said, "about": handoff})
    if draft := outbox.post(tx, handoff, [offer, notice]):
        held = {"id": handoff, "task": row["id"], "state": draft["state"], "draft": draft["id"]}
        return (
            held | tx.named(**{"from": giver, "to": taker["id"]}) | {"checks": [], "capsule": None}
        )
    return handoffs.describe(tx, handoffs.find(tx, handoff))


def notice_id(handoff: str) -> str:
    return ids.derive(ids.MESSAGE, handoff)


def _subject(tx: Tx, task: str | None, from_agent: str | None) -> tuple[Row, str]:
    """The task to offer, and who is giving it."""
    if (task is None) == (from_agent is None):
        raise Invalid("name a task, or an agent with --from", "give one of the two")
    giver = agents.find(tx, from_agent)["id"] if from_agent else None
    owned = "SELECT * FROM tasks WHERE owner = ? ORDER BY status = 'review', updated DESC"
    row = tasks.find(tx, task) if task else tx.db.one(owned, [giver])
    row = row or _task_from_activity(tx, giver or "")
    if row["status"] in tasks.CLOSED:
        raise Conflict(f"task {row['id']} is {row['status']}", "`mesh task reopen` reopens it")
    if not tasks.is_stale(tx, row, tasks.hold_of(tx, row)):
        holds.require_say(tx, row)
    if offered := handoffs.unanswered(tx, "task = ?", row["id"]):
        earlier = offered[0]["id"]
        raise Conflict(
            f"handoff {earlier} offers that task already", f"`mesh handoff cancel {earlier}`"
        )
    return row, row["owner"] or giver or tx.actor.id


def _task_from_activity(tx: Tx, giver: str) -> Row:
    working = executions.live(tx, "agent = :giver", giver=giver)
    if working and not (tx.actor.is_person or giver == tx.actor.id):
        raise Conflict(f"{tx.name(giver)} is still working", "it, or a person, can hand that over")
    written = "SELECT DISTINCT path FROM claims WHERE agent = ? AND task IS NULL ORDER BY at DESC"
    names = tx.db.column(f"{written} LIMIT 40", [giver])
    on = f" on {text.some(names)}" if names else ""
    task, title = ids.new(ids.TASK), text.one_line(f"Continue {tx.name(giver)}'s work{on}")
    body = {
        "title": title,
        "description": "\n".join(["Files that it changed:", *names]) if names else "",
    }
    tx.record("task.created", task, body, id=task, source="inferred")
    return tasks.find(tx, task)


def _source(tx: Tx, task: Row, giver: str) -> str | None:
    """The checkout in which the task's work was done."""
    if giver == tx.actor.id:
        return checkouts.introduce(tx)
    claimed = "SELECT checkout FROM claims WHERE task = ? AND agent = ? ORDER BY clock DESC"
    latest = executions.latest(tx, giver)
    found: str | None = tx.db.value(claimed, [task["id"], giver]) or (
        latest["checkout"] if latest else None
    )
    return found


def _offer(tx: Tx, task: Row, giver: str, taker: str) -> HandoffOffered:
    checkout = _source(tx, task, giver)
    repo, known = checkouts.local(tx).get(checkout or ""), checkouts.get(tx, checkout)
    if repo:
        content = Content(repo)
        revision = content.status.revision
        dirty = [
            name for name in content.uncommitted if not tx.config.matches("files.protected", name)
        ]
    else:
        # On another computer, a write that came after the last commit is all that can be known.
        since = (
            "SELECT path FROM claims WHERE task = ? AND checkout = ? AND clock > ? AND NOT explicit"
        )
        revision = known["revision"] if known else None
        dirty = tx.db.column(since, [task["id"], checkout, known["clock"]]) if known else []
    return {
        "task": task["id"],
        "giver": giver,
        "to": taker,
        "hold": task["hold"],
        "checkout": checkout,
        "revision": revision,
        "roots": roots(repo) if repo else [],
        "uncommitted": paths.roll_up(map(paths.canonical, dirty)),
    }


def roots(repo: Repo) -> list[str]:
    """The first commits, which name a repository. Unknown in a shallow clone."""
    if os.path.exists(f"{repo.common_dir}/shallow"):
        return []
    return (repo.ask("rev-list", "--max-parents=0", "HEAD", "--") or "").split()[:16]


def _attach_snapshot(tx: Tx, handoff: str, body: HandoffOffered) -> None:
    from gitmesh.git import snapshot, worktree

    tx.accept(dict(body))  # text past a limit is refused before a ref is made
    repo = checkouts.local(tx).get(body["checkout"] or "")
    if repo is None or repo.common_dir != tx.repo.common_dir:
        raise Invalid(
            "those changes are in another clone", "run this there, or without --with-changes"
        )
    commit, left_out = snapshot.take(
        repo, worktree.status(repo), lambda name: tx.config.matches("files.protected", name)
    )
    tx.repo.git("update-ref", layout.SNAPSHOTS + handoff, commit)
    body["snapshot"], body["left_out"] = commit, paths.roll_up(map(paths.canonical, left_out))
