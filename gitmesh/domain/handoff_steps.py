"""Answering an offer: checking, accepting, declining and cancelling it."""

from __future__ import annotations

import json
import os
from typing import TYPE_CHECKING

from gitmesh import paths, text
from gitmesh.domain import (
    checkouts,
    claims,
    handoffs,
    holds,
    mail,
    outbox,
    overlaps,
)
from gitmesh.domain.handoff_offers import notice_id, roots
from gitmesh.domain.tx import Tx
from gitmesh.errors import Conflict, Invalid, Refused
from gitmesh.git import refs
from gitmesh.records import ids
from gitmesh.records.envelope import Json
from gitmesh.store import layout
from gitmesh.store.index import Row

if TYPE_CHECKING:
    from gitmesh.domain.bodies import ClaimMade


def _open(tx: Tx, typed: str) -> Row:
    row = handoffs.find(tx, typed)
    if (state := handoffs.state(tx, row)) not in handoffs.OPEN:
        raise Conflict(
            f"handoff {row['id']} is {state}", f"`mesh show {row['task']}` shows its task"
        )
    return row


def _require_taker(tx: Tx, row: Row) -> None:
    if row["taker"] != tx.actor.id:
        name = tx.name(row["taker"])
        raise Refused(
            f"handoff {row['id']} is offered to {name}", f"only it can answer: `--as {name}`"
        )


def wanted_snapshot(tx: Tx, handoff: str) -> str | None:
    """The ref to fetch before the caller can check a handoff, if there is one."""
    row = handoffs.find(tx, handoff)
    if not row["snapshot"] or row["taker"] != tx.actor.id or row["answered"]:
        return None
    return None if refs.commit(tx.repo, row["snapshot"]) else layout.SNAPSHOTS + str(row["id"])


def wanted_objects(tx: Tx, handoff: str) -> list[str]:
    """What to fetch before the caller can apply a handoff's snapshot."""
    from gitmesh.git import snapshot

    row = handoffs.find(tx, handoff)
    mine = row["snapshot"] and row["taker"] == tx.actor.id and refs.commit(tx.repo, row["snapshot"])
    return snapshot.lacking(tx.repo, row["snapshot"]) if mine else []


def check(tx: Tx, handoff: str) -> Json:
    """As the destination, run the seven checks. As anyone else, see how they last went."""
    row = handoffs.find(tx, handoff)
    if row["taker"] == tx.actor.id and handoffs.state(tx, row) in handoffs.OPEN:
        found = [_writable(tx), *_history(tx, row), _claims(tx, row)]
        if found != json.loads(row["checks"]):
            tx.record("handoff.checked", row["id"], {"checks": found}, source="observed")
    return handoffs.describe(tx, handoffs.find(tx, row["id"]))


def _writable(tx: Tx) -> Json:
    ok = bool(tx.repo.root and os.access(tx.repo.root, os.W_OK))
    where = f"worktree {text.word(checkouts.name_of(tx.repo))}"
    reason = f"{where} is {'' if ok else 'not '}writable" if tx.repo.root else "a bare repository"
    return handoffs.check("writable", ok, reason)


def _history(tx: Tx, row: Row) -> list[Json]:
    theirs, ours = json.loads(row["roots"]), roots(tx.repo)
    same = not (theirs and ours) or not set(theirs).isdisjoint(ours)
    needed = row["snapshot"] or row["revision"]
    here = needed is None or bool(refs.commit(tx.repo, needed))
    what = "the snapshot" if row["snapshot"] else f"commit {(needed or '')[:12]}"
    mend = "the source must sync" if row["snapshot"] else "push it at the source, then fetch"
    has = f"the destination has {what}" if needed else "none is known"
    which = "the same" if same else "another"
    return [
        handoffs.check("repository", same, f"the destination is in {which} repository"),
        handoffs.check("revision", here, has if here else f"the destination lacks {what}; {mend}"),
    ]


def _moving(tx: Tx, row: Row) -> list[Row]:
    given = """agent = :giver AND NOT unattributed
        AND (task = :task OR task IS NULL AND checkout IS :checkout)"""
    return claims.live(tx, given, giver=row["giver"], task=row["task"], checkout=row["checkout"])


def _claims(tx: Tx, row: Row) -> Json:
    for given in _moving(tx, row):
        others = [c for c in claims.on(tx, given["anchor"]) if c["agent"] != row["giver"]]
        others = [
            c for c in others if given["expression"] is None or claims.covers(given, c["path"])
        ]
        for overlap in overlaps.against(tx, tx.repo, given["path"], others):
            holder = text.word(tx.name(overlap.claim["agent"]) or "")
            claim = overlap.claim["id"]
            mend = f"ask it to let go, or a person runs `mesh claim release {claim}`"
            reason = f"{holder} has claimed {text.word(given['path'])}; {mend}"
            return handoffs.check("claims", False, reason)
    return handoffs.check("claims", True, "none conflicts")


def accept(tx: Tx, handoff: str, *, apply: bool = False) -> Json:
    """Take the task, its claims and its mail, if every check passes."""
    row = handoffs.find(tx, handoff)
    _require_taker(tx, row)
    if handoffs.state(tx, row) == "accepted":
        return handoffs.describe(tx, row) | {"applied": _apply(tx, row) if apply else []}
    checked = check(tx, _open(tx, handoff)["id"])
    if checked["state"] != "queued":
        return checked  # not an error yet: the failed checks must be recorded for the source
    moving = _moving(tx, row)
    hold = holds.begin(tx, row["task"], {"handoff": row["id"]})
    tx.record("handoff.accepted", row["id"], {"hold": hold})
    _move(tx, row, moving)
    if row["snapshot"] and not apply and row["checkout"] != checkouts.id_of(tx):
        tx.warn(f"the snapshot is not applied; `mesh handoff accept {row['id']} --apply` does that")
    # Files are written last, when nothing else can refuse.
    return _answered(tx, row) | {"applied": _apply(tx, row) if apply else []}


def _move(tx: Tx, row: Row, moving: list[Row]) -> None:
    """They become explicit: the new owner means to change these files, and has not yet."""
    checkout = checkouts.introduce(tx)
    with tx.batch():
        for old in moving:
            body: ClaimMade = {"path": old["path"], "checkout": checkout, "ttl": _ttl(old)}
            body |= {"explicit": True, "pattern": old["expression"] is not None}
            claims.make(tx, body, row["task"])
            tx.record("claim.moved", old["id"], {"handoff": row["id"]})


def _ttl(claim: Row) -> int:
    return int(claim["expires"] - claim["at"])


def _apply(tx: Tx, row: Row) -> list[str]:
    from gitmesh.git import snapshot

    if row["snapshot"] is None:
        raise Invalid(f"handoff {row['id']} has no snapshot", "accept it without --apply")
    if not refs.commit(tx.repo, row["snapshot"]):
        raise Conflict("the snapshot is no longer in this clone", "ask its sender for the changes")
    head, dirty = tx.content.status.revision, sorted(tx.content.status.changed)
    if dirty or head is None:
        why = f"has changes to {text.some(dirty)}" if dirty else "has no commit"
        raise Conflict(f"this checkout {why}", "accept it in a clean one, such as a new worktree")
    return [paths.canonical(name) for name in snapshot.apply(tx.repo, head, row["snapshot"])]


def _answered(tx: Tx, row: Row) -> Json:
    if row["taker"] == tx.actor.id and not tx.actor.parent and tx.session.has(notice_id(row["id"])):
        mail.acknowledge(tx, [notice_id(row["id"])])
    return handoffs.describe(tx, handoffs.find(tx, row["id"]))


def decline(tx: Tx, handoff: str, *, why: str) -> Json:
    """Turn an offer down. The task stays where it was."""
    row = _open(tx, handoff)
    _require_taker(tx, row)
    tx.record("handoff.declined", row["id"], {"why": text.required(why, "reason")})
    said = f"Handoff {row['id']} was declined; `mesh show {row['id']}` says why."
    notice = ids.derive(ids.MESSAGE, row["id"], "declined")
    outbox.post(
        tx, notice, [mail.entry(notice, {"to": row["by"], "body": said, "about": row["id"]})]
    )
    return _answered(tx, row)


def cancel(tx: Tx, handoff: str) -> Json:
    """Withdraw an offer."""
    row = _open(tx, handoff)
    if not tx.actor.is_person and tx.actor.id not in (row["by"], row["giver"]):
        raise Refused(f"handoff {row['id']} is not yours to cancel", "its sender or a person can")
    tx.record("handoff.cancelled", row["id"], {})
    return _answered(tx, row)
