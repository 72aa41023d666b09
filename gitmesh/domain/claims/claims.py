"""A claim says that someone is changing a path. It informs; it never locks a file."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from gitmesh import paths
from gitmesh.domain.core import kinds
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.identity import agents, checkouts, computers, executions
from gitmesh.domain.tasks import tasks
from gitmesh.git.repo import Repo
from gitmesh.records import clock, ids, limits
from gitmesh.store.tables import ALWAYS, Sql, Table, values
from gitmesh.structs import Struct

if TYPE_CHECKING:
    from gitmesh.domain.core.bodies import ClaimMade
    from gitmesh.json_types.claims import Claimant, ClaimJson, ClaimTerms
    from gitmesh.records.envelope import Source

Worker = tuple[str, str | None]  # an agent or person, and their task


class Claim(Struct):
    id: str
    agent: str
    execution: str | None
    task: str | None
    checkout: str
    computer: str
    path: str
    anchor: str  # the path, or the directory in which its pattern can match
    expression: str | None = None  # the regular expression of a pattern
    directory: str  # that contains the anchor
    explicit: bool = False  # it was made by hand, ahead of any write
    unattributed: bool = False  # any of several agents may have made the change
    source: Source
    since: int  # the clock when it was first made, through any renewals
    clock: int
    at: int
    expires: int | None  # None for a change that was seen on disk, and has no record
    released: bool = False

    @property
    def is_recorded(self) -> bool:
        return self.expires is not None

    @property
    def is_pattern(self) -> bool:
        return self.expression is not None

    @property
    def is_rolled_up(self) -> bool:
        """Whether it names a directory only because too many files in it were written."""
        return not self.explicit and self.path.endswith("/")

    @property
    def may_cover_many(self) -> bool:
        return self.explicit or self.is_rolled_up

    def covers(self, path: str) -> bool:
        return paths.covers(self.path, self.expression, path)


TABLE = Table(
    "claims",
    Claim,
    """CREATE TABLE claims (
        id TEXT PRIMARY KEY, agent TEXT, execution TEXT, task TEXT, checkout TEXT, computer TEXT,
        path TEXT, anchor TEXT, expression TEXT, directory TEXT, explicit BOOL_INT,
        unattributed BOOL_INT, source TEXT, since INT, clock INT, at INT, expires INT,
        released BOOL_INT);
    CREATE INDEX claims_by_anchor ON claims (anchor, expires);
    CREATE INDEX claims_by_expiry ON claims (expires);
    CREATE INDEX claims_by_task ON claims (task) WHERE task IS NOT NULL;""",
)
# A subagent's claims last as long as its parent does. A task that has moved takes its claims along.
_LIVE = f"""claims.expires > :now AND NOT claims.released
    AND NOT {executions.root_has_ended_sql("claims.execution")}
    AND NOT {tasks.has_left_sql("claims.task", "claims.agent")}"""


def id_for(
    agent: str, execution: str | None, checkout: str, path: str, *, explicit: bool = False
) -> str:
    """Derive a claim's id, so that claiming a path again renews the same claim."""
    manner = "explicit" if explicit else ""
    return ids.derive(ids.CLAIM, agent, execution or "", checkout, path, manner)


def directory_of(path: str) -> str:
    return os.path.dirname(path.rstrip("/"))


# Live claims.


def live(tx: Tx) -> list[Claim]:
    return _live(tx, ALWAYS)


def _live(tx: Tx, where: Sql) -> list[Claim]:
    clause = f"WHERE {where} AND {_LIVE} ORDER BY +expires DESC, +id"
    found = TABLE.all(tx.db, clause, {"now": tx.now, **where.parameters})
    # A container that shares a directory with its host has another id for it.
    own_ids = {each: checkouts.own_id(tx, each) for each in {claim.checkout for claim in found}}
    for claim in found:
        claim.checkout = own_ids[claim.checkout]
    local = {claim.checkout for claim in found if claim.computer == tx.computer}
    gone = {checkout for checkout in local if checkouts.is_gone(tx, checkout)}
    return [claim for claim in found if claim.checkout not in gone]


def of_agent(tx: Tx, agent: str) -> list[Claim]:
    return _live(tx, Sql("agent = :agent", agent=agent))


def written_in(tx: Tx, checkout: str) -> list[Claim]:
    """Return the live claims that writes in a checkout have made."""
    same = values("same", checkouts.all_ids(tx, checkout))
    return _live(tx, Sql(f"checkout IN {same} AND NOT explicit", same))


def of_others(tx: Tx) -> list[Claim]:
    """Return the live claims, but for the caller's in its own checkout."""
    own = "agent = :me AND checkout = :here"
    return _live(tx, Sql(f"NOT ({own})", me=tx.actor.id, here=checkouts.id_of(tx)))


def any_meets_callers(tx: Tx) -> bool:
    """Say whether one of the caller's claims may overlap another. It errs on the side of yes."""
    sql = """SELECT 1 FROM claims own INDEXED BY claims_by_expiry
        CROSS JOIN claims other INDEXED BY claims_by_expiry
        WHERE own.expires > :now AND own.agent = :me AND other.expires > :now
            AND (other.agent, other.execution, other.checkout, other.unattributed)
                IS NOT (own.agent, own.execution, own.checkout, own.unattributed)
            AND ('' IN (own.anchor, other.anchor)
                OR instr(own.anchor || '/', other.anchor || '/') = 1
                OR instr(other.anchor || '/', own.anchor || '/') = 1)"""
    return bool(tx.db.one(sql, {"now": tx.now, "me": tx.actor.id}))


def in_directories(tx: Tx, directories: Iterable[str]) -> list[Claim]:
    wanted = values("directories", directories)
    return _live(tx, Sql(f"directory IN {wanted}", wanted))


def on(tx: Tx, path: str) -> list[Claim]:
    """Return the live claims that cover `path`, or lie inside it."""
    name = path.rstrip("/")
    found = {
        claim.id: claim for claim in _above(tx, name) if claim.anchor == name or claim.covers(name)
    }
    is_inside = Sql("substr(anchor, 1, length(:under)) = :under", under=f"{name}/".lstrip("/"))
    for claim in _live(tx, is_inside):
        found.setdefault(claim.id, claim)
    return list(found.values())


def on_file(tx: Tx, path: str) -> list[Claim]:
    """Return the live claims that cover a file. This is quicker than `on`, and hooks use it."""
    return [claim for claim in _above(tx, path) if claim.covers(path)]


def _above(tx: Tx, path: str) -> list[Claim]:
    above = values("above", paths.ancestors(path))
    return _live(tx, Sql(f"anchor IN {above}", above))


# Claims as history, whether or not they are live.


def of_task(tx: Tx, task: str) -> list[Claim]:
    """Return every claim that was made for a task, the newest first."""
    return TABLE.all(tx.db, "WHERE task = ? ORDER BY clock DESC", [task])


def executions_of_task(tx: Tx, task: str) -> list[str | None]:
    return tx.db.column("SELECT DISTINCT execution FROM claims WHERE task = ?", [task])


def paths_written_for(tx: Tx, task: str) -> list[str]:
    return tx.db.column("SELECT DISTINCT path FROM claims WHERE task = ? AND NOT explicit", [task])


def writes_for(tx: Tx, task: str, path: str) -> list[Claim]:
    """Return the claims that writes of one file for a task have made, the oldest first."""
    above = values("above", paths.ancestors(path))
    clause = f"WHERE task = :task AND anchor IN {above} AND NOT explicit ORDER BY since"
    return TABLE.all(tx.db, clause, {"task": task, **above.parameters})


def paths_written_since(
    tx: Tx, agent: str, task: str | None, checkout: str | None, since: int
) -> list[str]:
    """Return what an agent has written in a checkout after the clock read `since`."""
    sql = """SELECT DISTINCT path FROM claims
        WHERE task IS ? AND checkout = ? AND clock > ? AND agent = ? AND NOT explicit ORDER BY 1"""
    return tx.db.column(sql, [task, checkout, since, agent])


def paths_without_task(tx: Tx, agent: str, limit: int) -> list[str]:
    """Return what an agent has claimed for no task, the latest first."""
    sql = """SELECT path FROM claims WHERE agent = ? AND task IS NULL AND NOT unattributed
        GROUP BY path ORDER BY max(clock) DESC LIMIT ?"""
    return tx.db.column(sql, [agent, limit])


def last_claimant(tx: Tx, checkout: str, path: str) -> str | None:
    clause = "WHERE anchor = ? AND checkout = ? ORDER BY expires DESC"
    claim = TABLE.first(tx.db, clause, [path, checkout])
    return claim.agent if claim else None


def recent_on(tx: Tx, path: str, limit: int) -> list[Claim]:
    """Return the latest claims on a file whose work does not count as abandoned yet."""
    clause = "WHERE anchor = ? AND expires > ? ORDER BY expires DESC LIMIT ?"
    return TABLE.all(tx.db, clause, [path, tx.now - checkouts.ABANDONED_AFTER, limit])


def recent_writes_of(tx: Tx, path: str) -> list[Claim]:
    """As `recent_on`, but only claims that writes made, and with those that were rolled up."""
    above = values("above", paths.ancestors(path))
    clause = f"WHERE anchor IN {above} AND expires > :since AND NOT explicit ORDER BY expires DESC"
    parameters = {"since": tx.now - checkouts.ABANDONED_AFTER, **above.parameters}
    return TABLE.all(tx.db, clause, parameters)


def tasks_under(tx: Tx, path: str, limit: int) -> list[str | None]:
    """Return the task of each of the latest claims on a path, or inside it. "" is the root."""
    where = "?1 = ''"
    if path:
        where = "anchor = ?1 OR (anchor > ?1 || '/' AND anchor < ?1 || '0')"  # "0" follows "/"
    sql = f"SELECT task FROM claims WHERE {where} ORDER BY expires DESC LIMIT ?2"
    return tx.db.column(sql, [path, limit])


def past_overlaps(tx: Tx) -> Iterator[tuple[Worker, Worker]]:
    """Yield a pair for each time that a path was claimed while another party's claim was live."""
    ended = executions.ended_at_sql("other.execution")
    sql = f"""SELECT one.agent, one.task, other.agent, other.task
        FROM claims one JOIN claims other ON other.anchor = one.anchor AND other.expires > one.since
        WHERE other.since < one.since AND coalesce({ended}, other.expires) > one.since
            AND NOT (other.released OR one.unattributed OR other.unattributed)
            AND (other.agent != one.agent
                OR (one.agent LIKE '{ids.PERSON}-%' AND other.checkout != one.checkout))"""
    for agent, task, other_agent, other_task in tx.db.execute(sql):
        yield (agent, task), (other_agent, other_task)


# Describing a claim.


def describe_claimant(tx: Tx, claim: Claim) -> Claimant:
    agent = None if claim.unattributed else claim.agent
    return {
        "agent": agent,
        "agent_name": agents.optional_name(tx, agent),
        **checkouts.named(tx, claim.checkout),
        **computers.named(tx, claim.computer),
        "task": claim.task,
        "source": claim.source,
    }


def describe_terms(tx: Tx, claim: Claim) -> ClaimTerms:
    return {
        **describe_claimant(tx, claim),
        "explicit": claim.explicit,
        "claimed_at": clock.rfc3339(claim.at),
        "expires_at": None if claim.expires is None else clock.rfc3339(claim.expires),
    }


def describe(tx: Tx, claim: Claim) -> ClaimJson:
    return {"id": claim.id, "path": claim.path, **describe_terms(tx, claim)}


# Claiming what has been written.


def claimable(tx: Tx, names: Iterable[str]) -> list[str]:
    """Return the recorded spelling of each path, without lock files and the like."""
    spelled = map(paths.canonical, names)
    return [name for name in spelled if limits.is_path(name) and not tx.config.is_unclaimable(name)]


def unclaimed(tx: Tx, repo: Repo, names: Iterable[str]) -> list[str]:
    """Return the paths whose write needs a record. A claim is renewed once it is half over."""
    checkout = checkouts.id_of(tx, repo)
    is_fresh = Sql(
        "task IS :task AND expires > :half AND NOT unattributed",
        task=tasks.current(tx),
        half=tx.now + tx.config.claims_ttl // 2,
    )
    found = []
    for path in paths.roll_up(claimable(tx, names)):
        claim = id_for(tx.actor.id, tx.actor.execution, checkout, path)
        if not _live(tx, Sql("id = :id", id=claim) & is_fresh):
            found.append(path)
    return found


def claim_written(
    tx: Tx, repo: Repo, names: Iterable[str], source: Source, *, unattributed: bool = False
) -> None:
    """Claim what the caller has written in a checkout."""
    wanted = unclaimed(tx, repo, names)
    if not wanted:
        return
    checkout = checkouts.introduce(tx, repo)
    task = None if unattributed else tasks.current(tx)
    with tx.batch():
        for path in wanted:
            body: ClaimMade = {"path": path, "checkout": checkout, "ttl": tx.config.claims_ttl}
            if unattributed:
                body["unattributed"] = True
            make(tx, body, task, source)


def make(tx: Tx, body: ClaimMade, task: str | None, source: Source | None = None) -> str:
    """Record a claim of the caller's, and return its id."""
    if task:
        body["task"] = task
    claim = id_for(
        tx.actor.id,
        tx.actor.execution,
        body["checkout"],
        body["path"],
        explicit=body.get("explicit", False),
    )
    tx.record(kinds.CLAIM_MADE.of(claim, body), source=source)
    return claim


def ended_by(moment: int) -> Sql:
    """Return the condition that a claim was released, or had expired by then."""
    return Sql("released OR expires < :moment", moment=moment)
