"""Agents and people. Ids are stable; names may change, and need not be unique."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from gitmesh import text
from gitmesh.domain.tx import Tx
from gitmesh.errors import Ambiguous, Conflict, Invalid, NotFound, Refused
from gitmesh.records import clock, ids
from gitmesh.records.envelope import Json, Record
from gitmesh.store.catalog import Concept
from gitmesh.store.index import Db, Row
from gitmesh.store.trust import computer_id

if TYPE_CHECKING:
    from gitmesh.domain.bodies import AgentAdded


def _fold_agent(db: Db, entity: str, records: list[Record]) -> None:
    db.execute("DELETE FROM actors WHERE id = ?", [entity])
    added = next((record for record in records if record.kind == "agent.added"), None)
    if added is None:
        return
    agent = {field: added.body[field] for field in ("name", "provider", "model", "client")}
    agent |= {"computer": computer_id(added.computer), "capable": True}
    for record in records:
        if record.kind == "agent.renamed" and (record.by == entity or record.by[0] == ids.PERSON):
            agent["name"] = record.body["name"]
        elif record.kind in ("agent.revoked", "agent.granted"):
            agent["capable"] = record.kind == "agent.granted"
    db.insert("actors", id=entity, kind="agent", **agent)


def _fold_person(db: Db, entity: str, records: list[Record]) -> None:
    db.execute("DELETE FROM actors WHERE id = ?", [entity])
    for record in records:
        person = {"name": record.body["name"], "email": record.body["email"], "capable": True}
        db.insert(
            "actors", id=entity, kind="person", computer=computer_id(record.computer), **person
        )


AGENT = Concept(
    """CREATE TABLE actors (
        id TEXT PRIMARY KEY, kind TEXT, name TEXT COLLATE NOCASE, email TEXT COLLATE NOCASE,
        provider TEXT, model TEXT, client TEXT, computer TEXT, capable INT);
    CREATE INDEX actors_by_name ON actors (name);""",
    _fold_agent,
)
PERSON = Concept("", _fold_person, latest=True)


def get(tx: Tx, actor: str | None) -> Row | None:
    return tx.db.one("SELECT * FROM actors WHERE id = ?", [actor])


def last_seen(tx: Tx, actor: str | None) -> int | None:
    sql = "SELECT max(seen) FROM authors WHERE by = ? AND standing = 'counts'"
    seen: int | None = tx.db.value(sql, [actor])
    return seen


def describe(tx: Tx, row: Row) -> Json:
    seen = last_seen(tx, row["id"])
    latest = "SELECT model FROM executions WHERE agent = ? AND parent IS NULL ORDER BY started DESC"
    return {
        **{field: row[field] for field in ("id", "name", "kind", "provider")},
        "model": row["model"] or tx.db.value(latest, [row["id"]]),
        **tx.named(computer=row["computer"]),
        "capable": bool(row["capable"]),
        "last_seen": clock.rfc3339(seen) if seen else None,
    }


def find(tx: Tx, typed: str, *, prefer_home: bool = False) -> Row:
    """By name, `name@computer`, a person's email, or the start of an id."""
    typed = text.one_line(typed)
    name, _, computer = typed.rpartition("@")
    rows = tx.db.all("SELECT * FROM actors WHERE name = ?1 OR email = ?1", [typed]) or [
        row
        for row in tx.db.all("SELECT * FROM actors WHERE name = ?", [name])
        if (tx.name(row["computer"]) or "").lower() == computer.lower()
    ]
    if not rows and typed[:2].lower() in ("a-", "p-"):
        rows = tx.db.all("SELECT * FROM actors WHERE id >= ?1 AND id < ?1 || '~'", [typed.lower()])
    if prefer_home and len(rows) > 1:
        rows = [row for row in rows if row["computer"] == tx.computer] or rows
    if len(rows) > 1:
        named = (f"{row['id']} ({_label(tx, row)})" for row in rows[:8])
        raise Ambiguous(f"{typed!r} could be {', '.join(named)}", "give the id instead")
    if not rows:
        raise NotFound(f"nobody is called {typed[:80]!r}", _suggestion(tx, typed) + tx.or_sync)
    return rows[0]


def find_agent(tx: Tx, typed: str) -> Row:
    row = find(tx, typed)
    if row["kind"] != "agent":
        raise Invalid(f"{text.word(row['name'])} is a person", "name an agent: `mesh agent list`")
    return row


def _label(tx: Tx, row: Row) -> str:
    return f"{text.word(row['name'])} on {text.word(tx.name(row['computer']) or '')}"


def _suggestion(tx: Tx, typed: str) -> str:
    from difflib import get_close_matches

    names = tx.db.column("SELECT DISTINCT name FROM actors WHERE capable ORDER BY name")
    if close := get_close_matches(typed.lower(), names):
        return f"did you mean {text.some(close)}?"
    return f"`mesh agent list` shows who is here: {text.some(names, 6)}"


def introduce_person(tx: Tx) -> None:
    name, email = tx.person.identity
    known = get(tx, tx.person.id)
    if known is None or (known["name"] != name and known["computer"] == tx.computer):
        body = {"name": name, "email": email}
        tx.record("person.described", tx.person.id, body, source="observed", actor=tx.person)


def create(tx: Tx, body: AgentAdded, key: str | None = None) -> Row:
    """The id is derived from this computer's key, which makes this its home."""
    nonce = ids.derive(ids.RECORD, tx.computer, key) if key else ids.new(ids.RECORD)
    agent = ids.derive(ids.AGENT, tx.store.public_key, nonce)
    if get(tx, agent) is None:
        _check_name(tx, body["name"])
        source = "observed" if body["client"] else None
        tx.record("agent.added", agent, body, id=nonce, source=source, actor=tx.person)
    return find(tx, agent)


def next_name(tx: Tx, client: str) -> str:
    taken = tx.db.column("SELECT lower(name) FROM actors WHERE name LIKE ?", [f"{client}-%"])
    return next(n for i in range(1, len(taken) + 2) if (n := f"{client}-{i}") not in taken)


def _check_name(tx: Tx, name: str, owner: str | None = None) -> None:
    if tx.accept(name, "name") != name or not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]*", name):
        raise Invalid(f"{name[:80]!r} cannot be a name", "use letters, digits, `.`, `_` and `-`")
    if re.fullmatch(r"(?i)[a-z]-\w{12}", name):
        raise Invalid(f"{name} looks like an id", "choose another name")
    if taken := tx.db.one("SELECT * FROM actors WHERE name = ? AND id IS NOT ?", [name, owner]):
        raise Conflict(f"the name is taken, by {_label(tx, taken)}", "choose another name")


def add(
    tx: Tx,
    name: str,
    *,
    provider: str | None = None,
    model: str | None = None,
    key: str | None = None,
) -> Json:
    """Add an agent that a script or a person drives. Clients' agents add themselves."""
    body: AgentAdded = {"name": name.strip(), "provider": provider, "model": model, "client": None}
    return describe(tx, create(tx, body, key))


def list_agents(tx: Tx, *, limit: int = 50) -> Json:
    """Agents, then people."""
    return tx.listing("actors", {}, "kind, name, id", limit, describe)


def rename(tx: Tx, agent: str, name: str) -> Json:
    """Give an agent another name. Its id, tasks and mail stay."""
    row = find_agent(tx, agent)
    if not tx.actor.is_person and (row["id"] != tx.actor.id or tx.actor.tainted):
        raise Refused("an agent may rename only itself, and not while tainted", "ask a person")
    _check_name(tx, name.strip(), row["id"])
    tx.record("agent.renamed", row["id"], {"name": name.strip()})
    return describe(tx, find(tx, row["id"]))


def revoke(tx: Tx, agent: str) -> Json:
    """Take away an agent's capability: it can do nothing, and its hooks record nothing."""
    return _set_capable(tx, find_agent(tx, agent), capable=False)


def grant(tx: Tx, agent: str) -> Json:
    """Give an agent its capability back."""
    return _set_capable(tx, find_agent(tx, agent), capable=True)


def _set_capable(tx: Tx, row: Row, *, capable: bool) -> Json:
    if row["capable"] != capable:
        tx.record("agent.granted" if capable else "agent.revoked", row["id"], {})
    return describe(tx, row) | {"capable": capable}


def whoami(tx: Tx) -> Json:
    """The caller."""
    if row := get(tx, tx.actor.id):
        found = describe(tx, row)
    else:
        kind = "person" if tx.actor.is_person else "agent"
        found = {"id": tx.actor.id or None, "name": tx.actor.name, "kind": kind, "capable": True}
        found |= {"provider": None, "model": None, "last_seen": None}
    here = tx.named(computer=tx.computer)
    return found | here | {"execution": tx.actor.execution, "under_taint": tx.actor.tainted}
