"""A checkout is one worktree of one clone on one computer."""

from __future__ import annotations

import os

from gitmesh import text
from gitmesh.domain.tx import Tx
from gitmesh.git import refs
from gitmesh.git.repo import Repo
from gitmesh.records import clock, ids
from gitmesh.records.envelope import Json, Record
from gitmesh.store.catalog import Concept
from gitmesh.store.index import Db, Row
from gitmesh.store.trust import computer_id

RECENT = 14 * clock.DAY  # after this, a silent checkout's work is taken as abandoned
_FIELDS = ("name", "location", "branch", "revision")


def _fold(db: Db, entity: str, records: list[Record]) -> None:
    db.execute("DELETE FROM checkouts WHERE id = ?", [entity])
    for record in records:
        state = {field: record.body[field] for field in _FIELDS}
        state |= {"by": record.by, "clock": record.clock, "at": record.seen}
        db.insert("checkouts", id=entity, computer=computer_id(record.computer), **state)


CHECKOUT = Concept(
    """CREATE TABLE checkouts (
        id TEXT PRIMARY KEY, computer TEXT, name TEXT, location TEXT, branch TEXT, revision TEXT,
        by TEXT, clock INT, at INT);""",
    _fold,
    latest=True,
)


def _key(repo: Repo) -> str:
    return ids.digest(repo.git_dir)[:8].hex()


def id_of(tx: Tx, repo: Repo | None = None) -> str:
    """From the git directory, so that a moved worktree stays the same checkout."""
    return ids.derive(ids.CHECKOUT, tx.store.public_key, _key(repo or tx.repo))


def name_of(repo: Repo) -> str:
    return text.one_line(os.path.basename(repo.root or repo.git_dir), 60)


def get(tx: Tx, checkout: str | None) -> Row | None:
    return tx.db.one("SELECT * FROM checkouts WHERE id = ?", [checkout])


def describe(tx: Tx, row: Row) -> Json:
    return {
        "id": row["id"],
        **{field: row[field] for field in _FIELDS},
        **tx.named(computer=row["computer"]),
        "last_seen": clock.rfc3339(row["at"]),
    }


def local(tx: Tx) -> dict[str, Repo]:
    """This computer's checkouts: the clone's worktrees, and other clones that the mesh knows."""
    found = {id_of(tx, repo): repo for repo in tx.repo.worktrees()}
    for row in tx.db.all("SELECT * FROM checkouts WHERE computer = ?", [tx.computer]):
        if row["id"] not in found:
            root = _expanded(tx, row["location"])
            repo = Repo.around(root, tx.repo.env) if os.path.isdir(root) else None
            if repo and repo.root and id_of(tx, repo) == row["id"]:
                found[row["id"]] = repo
    return found


def pushed(tx: Tx, checkout: Row | None) -> str | None:
    """The revision at which another computer's checkout stands, if this clone has it."""
    if checkout is None or checkout["revision"] is None or checkout["computer"] == tx.computer:
        return None
    return refs.commit(tx.repo, checkout["revision"])


def is_gone(tx: Tx, checkout: str) -> bool:
    """Whether a checkout of this computer has been removed, and not merely moved."""
    row = None if checkout == id_of(tx) else get(tx, checkout)
    if row is None or os.path.isdir(_expanded(tx, row["location"])):
        return False
    return all(id_of(tx, repo) != checkout for repo in tx.repo.worktrees())


def _expanded(tx: Tx, location: str) -> str:
    return _home(tx) + location[1:] if location.startswith("~") else location


def _home(tx: Tx) -> str:
    return os.path.realpath(tx.repo.env.get("HOME", "/"))


def introduce(tx: Tx, repo: Repo | None = None) -> str:
    """The checkout's id, with a record of it if it is new."""
    checkout = id_of(tx, repo)
    if get(tx, checkout) is None:
        note(tx, repo or tx.repo)
    return checkout


def state(tx: Tx, repo: Repo) -> Json:
    branch, revision = refs.head(repo)
    return {
        "name": name_of(repo),
        "location": text.plain(text.without_home(repo.root or repo.git_dir, _home(tx))),
        "branch": branch and text.one_line(branch),
        "revision": revision,
    }


def note(tx: Tx, repo: Repo) -> None:
    """Record where the checkout stands, if that has changed."""
    body, known = {"key": _key(repo), **state(tx, repo)}, get(tx, id_of(tx, repo))
    if known is None or any(known[field] != body[field] for field in _FIELDS):
        tx.record("checkout.described", id_of(tx, repo), body, source="observed", actor=tx.person)
