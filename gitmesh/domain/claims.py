"""A claim says that someone is changing a path. It informs; it never locks a file."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from gitmesh import paths
from gitmesh.domain import catalog, checkouts, places, tasks
from gitmesh.domain.tx import Tx
from gitmesh.git.repo import Repo
from gitmesh.records import clock, ids, limits
from gitmesh.records.envelope import Json, Record
from gitmesh.store.catalog import Concept
from gitmesh.store.index import Db, Row
from gitmesh.store.trust import computer_id

if TYPE_CHECKING:
    from gitmesh.domain.bodies import ClaimMade

# A subagent's claims last as long as its parent does. A task that has moved takes its claims along.
LIVE = """claims.expires > :now AND NOT claims.released
    AND NOT EXISTS (SELECT 1 FROM executions own JOIN executions root
        ON root.id = coalesce(own.parent, own.id)
        WHERE own.id = claims.execution AND root.ended IS NOT NULL)
    AND NOT EXISTS (SELECT 1 FROM tasks WHERE tasks.id = claims.task
        AND (status IN ('done', 'dropped') OR owner != claims.agent))"""


def _fold(db: Db, claim: str, records: list[Record]) -> None:
    made, since, expires, released = None, 0, 0, False
    for record in records:
        if record.kind == "claim.made":
            if released or record.seen > expires:
                since = record.clock
            made, expires, released = record, record.seen + record.body["ttl"], False
        elif made and (
            record.kind == "claim.moved" or record.by == made.by or record.by[0] == ids.PERSON
        ):
            released = True
    if made is None:
        db.execute("DELETE FROM claims WHERE id = ?", [claim])
        return
    body = made.body
    anchor, expression = places.anchor(body["path"], body.get("pattern", False))
    who = (made.by, made.execution, body.get("task"), body["checkout"], computer_id(made.computer))
    what = (body["path"], anchor, expression, anchor.rpartition("/")[0])
    how = (body.get("explicit", False), body.get("unattributed", False), made.source)
    when = (since, made.clock, made.seen, expires, released)
    db.execute(f"REPLACE INTO claims VALUES (?{', ?' * 17})", (claim, *who, *what, *how, *when))


CLAIM = Concept(
    """CREATE TABLE claims (
        id TEXT PRIMARY KEY, agent TEXT, execution TEXT, task TEXT, checkout TEXT, computer TEXT,
        path TEXT, anchor TEXT, expression TEXT, directory TEXT, explicit INT, unattributed INT,
        source TEXT, since INT, clock INT, at INT, expires INT, released INT);
    CREATE INDEX claims_by_anchor ON claims (anchor, expires);
    CREATE INDEX claims_by_expiry ON claims (expires);
    CREATE INDEX claims_by_task ON claims (task) WHERE task IS NOT NULL;""",
    _fold,
)


def live(tx: Tx, where: str = "1", **parameters: object) -> list[Row]:
    sql = f"SELECT * FROM claims WHERE {where} AND {LIVE} ORDER BY +expires DESC, +id"
    rows = tx.db.all(sql, {"now": tx.now, **parameters})
    ours = {row["checkout"] for row in rows if row["computer"] == tx.computer}
    gone = {checkout for checkout in ours if checkouts.is_gone(tx, checkout)}
    return [row for row in rows if row["checkout"] not in gone]


def on(tx: Tx, path: str) -> list[Row]:
    """The live claims that cover `path`, or lie inside it."""
    name = path.rstrip("/")
    inside = live(tx, "substr(anchor, 1, length(:under)) = :under", under=f"{name}/".lstrip("/"))
    covering = [row for row in _above(tx, name) if row["anchor"] == name or covers(row, name)]
    return list({row["id"]: row for row in (*covering, *inside)}.values())


def on_file(tx: Tx, path: str) -> list[Row]:
    """As `on`, for a path that is known to be a file. This is what hooks ask."""
    return [row for row in _above(tx, path) if covers(row, path)]


def _above(tx: Tx, path: str) -> list[Row]:
    above = json.dumps(paths.ancestors(path))
    return live(tx, "anchor IN (SELECT value FROM json_each(:above))", above=above)


def covers(claim: Row | Json, path: str) -> bool:
    return paths.covers(claim["path"], claim["expression"], path)


def describe(tx: Tx, claim: Row | Json) -> Json:
    holder = None if claim["unattributed"] else claim["agent"]
    named = tx.named(agent=holder, checkout=claim["checkout"], computer=claim["computer"])
    return {
        **{field: claim[field] for field in ("id", "path", "task", "source")},
        **named,
        "explicit": bool(claim["explicit"]),
        "claimed_at": clock.rfc3339(claim["at"]),
        "expires_at": claim["expires"] and clock.rfc3339(claim["expires"]),
    }


def claimable(tx: Tx, names: Iterable[str]) -> list[str]:
    """The recorded spelling of each path, less lock files and the like."""
    spelled = (paths.canonical(name) for name in names)
    return [n for n in spelled if limits.is_path(n) and not tx.config.matches("claims.ignore", n)]


def unclaimed(tx: Tx, repo: Repo, names: Iterable[str]) -> list[str]:
    """Those of `names` whose write needs a record: one does not until half its claim has passed."""
    checkout, task = checkouts.id_of(tx, repo), tasks.current(tx)
    half = tx.now + tx.config.duration("claims.ttl") // 2
    fresh = "id = :id AND task IS :task AND expires > :half AND NOT unattributed"

    def is_fresh(path: str) -> bool:
        claim = catalog.claim_id(
            tx.actor.id, tx.actor.execution, {"checkout": checkout, "path": path}
        )
        return bool(live(tx, fresh, id=claim, task=task, half=half))

    return [path for path in paths.roll_up(claimable(tx, names)) if not is_fresh(path)]


def observe(
    tx: Tx, repo: Repo, names: Iterable[str], source: str, *, unattributed: bool = False
) -> None:
    """Claim what the caller has written in a checkout."""
    if wanted := unclaimed(tx, repo, names):
        checkout, ttl = checkouts.introduce(tx, repo), tx.config.duration("claims.ttl")
        task = None if unattributed else tasks.current(tx)
        with tx.batch():
            for path in wanted:
                body: ClaimMade = {"path": path, "checkout": checkout, "ttl": ttl}
                if unattributed:
                    body["unattributed"] = True
                make(tx, body, task, source)


def make(tx: Tx, body: ClaimMade, task: str | None, source: str | None = None) -> str:
    if task:
        body["task"] = task
    claim = catalog.claim_id(tx.actor.id, tx.actor.execution, dict(body))
    tx.record("claim.made", claim, body, source=source)
    return claim


def directory(path: str) -> str:
    return os.path.dirname(path.rstrip("/"))
