"""What a new owner needs. It is built from records, so it can be built for an agent that died.

It goes into prompts, so it is bounded, and tainted text is withheld from it.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from gitmesh import text
from gitmesh.domain import agents, attempts, decisions, handoff_source, places, relations, tasks
from gitmesh.domain.tx import Tx, origin
from gitmesh.records import clock
from gitmesh.records.envelope import Json
from gitmesh.store.index import Row

LIMIT = 8000  # characters of the whole, as JSON
_FILES = 40
_ITEMS = 8
_WORDS = 400


def _words(said: str | None, tainted: object = False, limit: int = _WORDS) -> str | None:
    return None if tainted or said is None else text.one_line(said, limit)


def _item(entity: Json, words: Sequence[str], *facts: str) -> Json:
    kept = {field: entity[field] for field in ("id", *facts)}
    said = {field: _words(entity[field], entity["tainted"]) for field in words}
    return kept | said | {"withheld": entity["tainted"]}


def _end(tx: Tx, actor: str) -> Json:
    row, seen = agents.get(tx, actor), agents.last_seen(tx, actor)
    known = tx.named(agent=actor, computer=row["computer"] if row else None)
    known |= {field: _words(known[field], limit=60) for field in ("agent_name", "computer_name")}
    provider = _words(row["provider"], limit=60) if row else None
    return known | {"provider": provider, "last_seen": clock.rfc3339(seen) if seen else None}


def of_offer(tx: Tx, task: Row, offer: Row) -> Json:
    place = handoff_source.state_at(tx, offer["checkout"], offer["clock"]) or {}
    place |= {"revision": offer["revision"], "uncommitted": json.loads(offer["uncommitted"])}
    return _build(tx, task, offer["giver"], offer["taker"], place, offer)


def of_hold(tx: Tx, task: Row) -> Json | None:
    """The capsule that the task's owner was given, if it came by handoff or takeover."""
    hold = tasks.hold_of(tx, task)
    if hold is None:
        return None
    if offer := tx.db.one("SELECT * FROM handoffs WHERE id = ?", [hold["handoff"]]):
        return of_offer(tx, task, offer)
    earlier = [task["id"], hold["took_from"]]
    giver = tx.db.value("SELECT agent FROM holds WHERE task = ? AND id = ?", earlier)
    if giver is None:
        return None
    checkout = handoff_source.checkout_of(tx, task["id"], giver)
    place = handoff_source.state_at(tx, checkout, hold["clock"]) or {"clock": 0}
    place["uncommitted"] = handoff_source.written_since(
        tx, task["id"], checkout, place["clock"], by=giver
    )
    # Its notes count even though nobody accepted the offer that they came with.
    offered = "SELECT * FROM handoffs WHERE task = ? AND hold = ? ORDER BY clock DESC"
    return _build(tx, task, giver, hold["agent"], place, tx.db.one(offered, earlier))


def _build(tx: Tx, task: Row, giver: str, taker: str, place: Json, notes: Row | None) -> Json:
    tainted, name = notes and notes["tainted"], task["id"]
    files = sorted({*handoff_source.changed_paths(tx, name), *place["uncommitted"]})
    claimed = "SELECT DISTINCT path FROM claims WHERE task = ? AND NOT released ORDER BY path"
    remaining = json.loads(notes["remaining"]) if notes and not tainted else []
    needs = filter(None, (tasks.get(tx, other) for other in tasks.depends_on(tx, name)))
    facts = {
        "task": name,
        "goal": _words(task["title"], task["tainted"]),
        "description": _words(task["description"], task["tainted"], 2 * _WORDS),
        "verify": _words(task["verify"], task["tainted"]),
        "status": task["status"],
        "from": _end(tx, giver),
        "to": _end(tx, taker),
        "repository": _repository(tx),
        "checkout": _words(place.get("name"), limit=60),
        "branch": _words(place.get("branch"), limit=120),
        "revision": place.get("revision"),
        "comment": _words(notes["comment"] if notes else None, tainted, 2 * _WORDS),
        "withheld": bool(task["tainted"] or tainted),
    }
    lists = {
        "remaining": _Part(remaining, 2 * _ITEMS, _words),
        "files": _Part(files, _FILES, _path),
        "uncommitted": _Part(place["uncommitted"], _FILES, _path),
        "attempts": _attempts(tx, name, taker),
        "comments": _comments(tx, name),
        "decisions": _decisions(tx, name, files[:_FILES]),
        "dependencies": _Part(
            sorted(needs, key=lambda need: need["status"] in tasks.CLOSED),
            _ITEMS,
            lambda row: _item(tasks.describe(tx, row), ["title"], "status"),
        ),
        "claims": _Part(tx.db.column(claimed, [name]), _FILES, _path),
        "relations": _Part(
            relations.relations(tx), _ITEMS, lambda found: _item(found, ["url"], "kind", "source")
        ),
    }
    return _fitted(facts, lists)


class _Part(NamedTuple):
    rows: Sequence[Any]
    most: int
    describe: Callable[[Any], object]


def _fitted(facts: Json, parts: dict[str, _Part]) -> Json:
    """The lists take an item each in turn, until there is no room. `omitted` counts the rest."""
    capsule: Json = facts | {name: [] for name in parts}
    capsule["omitted"] = sum(len(part.rows) for part in parts.values())
    room, full = LIMIT - _size(capsule), set()
    for number in range(max(part.most for part in parts.values())):
        for name, part in parts.items():
            if name in full or number >= min(part.most, len(part.rows)):
                continue
            item = part.describe(part.rows[number])
            if (cost := _size(item) + len(", ")) > room:
                full.add(name)
                continue
            capsule[name].append(item)
            capsule["omitted"] -= 1
            room -= cost
    return capsule


def _size(value: object) -> int:
    return len(json.dumps(value, ensure_ascii=False))


def _path(name: str) -> str:
    return text.one_line(name, 200)


def _repository(tx: Tx) -> str:
    url = tx.store.remote and tx.repo.ask("config", f"remote.{tx.store.remote}.url")
    place = text.without_credentials(url) if url else tx.repo.common_dir.removesuffix("/.git")
    return text.one_line(text.without_home(place, tx.repo.env.get("HOME", "")), 200)


def _comments(tx: Tx, task: str) -> _Part:
    def describe(row: Row) -> Json:
        return _item({**dict(row), **origin(tx, row)}, ["text"], "source", "by_name")

    sql = "SELECT * FROM comments WHERE task = ? ORDER BY clock DESC"
    return _Part(tx.db.all(sql, [task]), _ITEMS, describe)


def _decisions(tx: Tx, task: str, files: list[str]) -> _Part:
    def describe(row: Row) -> Json:
        return _item(decisions.describe(tx, row), ["text"], "source", "by_name", "accepted_by_name")

    touching, parameters = places.touching(tx.db, files)
    sql = f"""SELECT * FROM decisions WHERE status = 'active'
        ORDER BY task IS :task OR id IN ({touching}) DESC, clock DESC"""
    return _Part(tx.db.all(sql, {"task": task, **parameters}), _ITEMS, describe)


def _attempts(tx: Tx, task: str, taker: str) -> _Part:
    def describe(row: Row) -> Json:
        facts = ("cause", "source", "by_name", "evidence")
        return _item(attempts.describe(tx, row), ["text", "why"], *facts)

    # The one who is offered a task may see what was tried on it.
    scope = "1" if tx.actor.id == taker else attempts.visible(tx)
    sql = f"SELECT * FROM attempts WHERE task = ? AND NOT resolved AND {scope} ORDER BY clock DESC"
    return _Part(tx.db.all(sql, [task]), _ITEMS, describe)
