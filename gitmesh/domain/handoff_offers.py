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
    handoff_source,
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
from gitmesh.records import ids, limits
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


class _Subject(NamedTuple):
    task: str
    hold: str | None
    giver: str
    making: list[Entry]  # the task's own record, where it is made for the offer


def create(
    tx: Tx, task: str | None, to: str, from_agent: str | None, notes: Notes, key: str | None
) -> Json:
    handoff = tx.new_id(ids.HANDOFF, key, "handoff")
    if tx.session.has(handoff):
        # A retry may still have the mail to write.
        outbox.post(tx, handoff, [_notice(handoff, handoffs.find(tx, handoff)["taker"])])
    elif not outbox.unsent(tx, handoff):
        _make(tx, handoff, _subject(tx, handoff, task, from_agent), to, notes)
    if draft := outbox.unsent(tx, handoff):
        body = outbox.contents(draft, "handoff.offered")[0]["body"]
        held = {"id": handoff, "task": body["task"], "state": draft["state"], "draft": draft["id"]}
        held |= tx.named(**{"from": body["giver"], "to": body["to"]})
        return held | {"checks": [], "capsule": None, "left_out": body.get("left_out", [])}
    return handoffs.describe(tx, handoffs.find(tx, handoff))


def _make(tx: Tx, handoff: str, subject: _Subject, to: str, notes: Notes) -> None:
    taker = agents.find_agent(tx, to)
    if subject.giver == taker["id"] or not taker["capable"]:
        why = "has it already" if taker["capable"] else "has been revoked"
        raise Invalid(f"{taker['name']} {why}", "choose another: `mesh agent list`")
    body = _offer(tx, subject, taker["id"])
    if notes.comment and notes.comment.strip():
        body["comment"] = notes.comment.strip()
    if notes.remaining:
        body["remaining"] = [text.required(step, "step") for step in text.several(notes.remaining)]
    if notes.with_changes:
        _attach_snapshot(tx, body)
    offer = outbox.entry("handoff.offered", handoff, body)
    outbox.post(tx, handoff, [*subject.making, offer, _notice(handoff, taker["id"])])
    if notes.with_changes:  # last, so that an offer that is refused leaves no ref
        tx.repo.git("update-ref", layout.SNAPSHOTS + handoff, body["snapshot"])


def notice_id(handoff: str) -> str:
    return ids.derive(ids.MESSAGE, handoff)


def _notice(handoff: str, taker: str) -> Entry:
    said = f"Handoff {handoff} offers you a task; `mesh show {handoff}` gives its capsule."
    return mail.entry(notice_id(handoff), {"to": taker, "body": said, "about": handoff})


def _subject(tx: Tx, handoff: str, task: str | None, from_agent: str | None) -> _Subject:
    if (task is None) == (from_agent is None):
        raise Invalid("name a task, or an agent with --from", "give one of the two")
    giver = tx.actor.id if from_agent is None else agents.find(tx, from_agent)["id"]
    owned = "SELECT * FROM tasks WHERE owner = ? AND status != 'review' ORDER BY updated DESC"
    row = tx.db.one(owned, [giver]) if task is None else tasks.find(tx, task)
    if row is None:
        return _from_activity(tx, ids.derive(ids.TASK, handoff, "task"), giver)
    _require_offerable(tx, row)
    return _Subject(row["id"], row["hold"], row["owner"] or giver, [])


def _require_offerable(tx: Tx, task: Row) -> None:
    name = task["id"]
    if task["status"] in tasks.CLOSED:
        raise Conflict(f"task {name} is {task['status']}", "`mesh task reopen` reopens it")
    if not tasks.is_stale(tx, task, tasks.hold_of(tx, task)):
        holds.require_say(tx, task)
    if not (task["hold"] or tx.actor.is_person or task["reserved_for"] in (None, tx.actor.id)):
        reserved = f"task {name} is reserved for {tx.name(task['reserved_for'])}"
        raise Conflict(reserved, "that agent, or a person, can offer it")
    if offered := handoffs.unanswered(tx, "task = ?", name):
        earlier = offered[0]["id"]
        hint = f"`mesh handoff cancel {earlier}` withdraws it"
        raise Conflict(f"handoff {earlier} offers that task already", hint)


def _from_activity(tx: Tx, task: str, giver: str) -> _Subject:
    working = executions.live(tx, "agent = :giver", giver=giver)
    if working and not (tx.actor.is_person or giver == tx.actor.id):
        raise Conflict(f"{tx.name(giver)} is still working", "it, or a person, can hand that over")
    written = """SELECT path FROM claims WHERE agent = ? AND task IS NULL AND NOT unattributed
        GROUP BY path ORDER BY max(clock) DESC LIMIT 40"""
    names = tx.db.column(written, [giver])
    on = f" on {text.some(names)}" if names else ""
    body = {"title": text.one_line(f"Continue {tx.name(giver)}'s work{on}")}
    if names:
        body["description"] = f"Files that it changed: {text.some(names, len(names))}"
    return _Subject(task, None, giver, [outbox.entry("task.created", task, body)])


def _source(tx: Tx, subject: _Subject) -> str | None:
    """The checkout in which the work was done. With no sign of one, the giver's own."""
    wrote = "SELECT 1 FROM claims WHERE task = ? AND agent = ?"
    if subject.giver == tx.actor.id and not tx.db.one(wrote, [subject.task, subject.giver]):
        return checkouts.introduce(tx)
    return handoff_source.checkout_of(tx, subject.task, subject.giver)


def _offer(tx: Tx, subject: _Subject, taker: str) -> HandoffOffered:
    checkout = _source(tx, subject)
    repo, known = checkouts.local(tx).get(checkout or ""), checkouts.get(tx, checkout)
    revision, dirty = None, []
    if repo:
        checkouts.note(tx, repo)  # the capsule names its branch
        content = Content(repo)
        revision = content.status.revision
        dirty = [name for name in content.uncommitted if not _is_protected(tx, name)]
    elif known:
        revision, since = known["revision"], known["clock"]
        task = None if subject.making else subject.task
        dirty = handoff_source.written_since(tx, task, checkout, since, by=subject.giver)
    return {
        "task": subject.task,
        "giver": subject.giver,
        "to": taker,
        "hold": subject.hold,
        "checkout": checkout,
        "revision": revision,
        "roots": roots(repo) if repo else [],
        "uncommitted": _recordable(dirty),
    }


def _is_protected(tx: Tx, name: str) -> bool:
    return tx.config.matches("files.protected", name)


def _recordable(names: list[str]) -> list[str]:
    return paths.roll_up(filter(limits.is_path, map(paths.canonical, names)))


def roots(repo: Repo) -> list[str]:
    """The first commits, which name a repository. Unknown in a shallow clone."""
    if os.path.exists(f"{repo.common_dir}/shallow"):
        return []
    return (repo.ask("rev-list", "--max-parents=0", "HEAD", "--") or "").split()[:16]


def _attach_snapshot(tx: Tx, body: HandoffOffered) -> None:
    from gitmesh.git import snapshot

    repo = checkouts.local(tx).get(body["checkout"] or "")
    if repo is None or repo.common_dir != tx.repo.common_dir:
        raise Invalid(
            "those changes are not in this clone", "run this there, or without --with-changes"
        )
    commit, left_out = snapshot.take(repo, lambda name: _is_protected(tx, name))
    body["snapshot"], body["left_out"] = commit, _recordable(left_out)
