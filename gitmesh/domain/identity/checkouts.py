"""A checkout is one worktree of one clone: one directory on one disk.

Its id is derived from the computer's key, so a host and a container that share the directory each
have an id for it. `own_id` takes either for the same checkout. Two machines that share a key and a
path have different ids, because `init` gives each new clone a random token.
"""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from gitmesh import files, text
from gitmesh.domain.core import kinds
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.identity import computers
from gitmesh.git import refs
from gitmesh.git.repo import Repo
from gitmesh.records import clock, ids
from gitmesh.store import mark_keys, queries
from gitmesh.store.tables import Table
from gitmesh.structs import Struct

if TYPE_CHECKING:
    from gitmesh.json_types.common import InCheckout
    from gitmesh.json_types.identity import CheckoutJson, CheckoutState
    from gitmesh.store.mark_values import Directory

ABANDONED_AFTER = 14 * clock.DAY  # of silence


class Checkout(Struct):
    id: str
    computer: str
    name: str
    location: str  # with `~` for the home directory
    branch: str | None
    revision: str | None
    by: str  # the person who last described it
    clock: int
    at: int

    def state(self) -> CheckoutState:
        return {
            "name": self.name,
            "location": self.location,
            "branch": self.branch,
            "revision": self.revision,
        }


TABLE = Table(
    "checkouts",
    Checkout,
    """CREATE TABLE checkouts (
        id TEXT PRIMARY KEY, computer TEXT, name TEXT, location TEXT, branch TEXT, revision TEXT,
        by TEXT, clock INT, at INT);""",
)


def _token_file(repo: Repo) -> str:
    """Return the file with the clone's token.

    It is outside the mesh's directory, so that deleting that changes no checkout's id.
    """
    return f"{repo.common_dir}/gitmesh-clone"


def give_token(repo: Repo) -> None:
    """Give a clone that has never been used a random token, which goes into its checkouts' ids."""
    if not os.path.exists(_token_file(repo)):
        files.replace(_token_file(repo), os.urandom(8).hex().encode())


def _key(repo: Repo, git_dir: str | None = None) -> str:
    """Return what a checkout's id is derived from. `git_dir` names another of `repo`'s clone."""
    git_dir = git_dir or repo.git_dir
    token = files.read(_token_file(repo))
    if token:
        return ids.digest(git_dir, os.fsdecode(token))[:8].hex()
    return ids.digest(git_dir)[:8].hex()  # a clone that was set up without one keeps its ids


def id_of(tx: Tx, repo: Repo | None = None) -> str:
    """Return a checkout's id. It comes from the git directory, so a moved worktree keeps it."""
    return ids.derive(ids.CHECKOUT, tx.store.public_key, _key(repo or tx.repo))


def note_use(tx: Tx, repo: Repo) -> None:
    """Leave a mark that says which of the clone's directories this computer's id stands for."""
    if not os.path.exists(_token_file(repo)):
        files.replace(_token_file(repo), b"")
    directory: Directory = {
        "clone": _clone_stamp(repo),
        "git_dir": os.path.relpath(repo.git_dir, repo.common_dir),
        "computer": tx.computer,
    }
    key = mark_keys.directory_of(id_of(tx, repo))
    if tx.marks.get(key) != directory:
        tx.marks.set(key, directory)


def _clone_stamp(repo: Repo) -> int:
    """Return a number that is the same through every mount of a clone, and differs in a copy."""
    try:
        return os.stat(_token_file(repo)).st_ctime_ns // 1000  # some mounts lose the nanoseconds
    except FileNotFoundError:
        return 0


def used_in_clone(tx: Tx) -> dict[str, Directory]:
    """Return the ids under which any computer has lately written in this very clone."""
    stamp = _clone_stamp(tx.repo)
    noted = tx.marks.under(mark_keys.directory_of(""))
    return {checkout: found for checkout, found in noted.items() if found["clone"] == stamp}


def own_id(tx: Tx, checkout: str) -> str:
    """Return the caller's id for a checkout, which may have been used under another key or path."""
    directory = tx.marks.get(mark_keys.directory_of(checkout))
    if directory is None or directory["clone"] != _clone_stamp(tx.repo):
        return checkout
    git_dir = os.path.normpath(os.path.join(tx.repo.common_dir, directory["git_dir"]))
    own = ids.derive(ids.CHECKOUT, tx.store.public_key, _key(tx.repo, git_dir))
    if own != checkout and get(tx, own) is None:
        tx.names.setdefault(own, name_of(tx, checkout))
    return own


def all_ids(tx: Tx, checkout: str) -> list[str]:
    """Return every id of the directory that the caller knows as `checkout`, that one first."""
    used = used_in_clone(tx)
    others = [each for each in used if each != checkout]
    if checkout in used:
        others = [each for each in others if used[each]["git_dir"] == used[checkout]["git_dir"]]
    return [checkout, *(each for each in others if own_id(tx, each) == checkout)]


def is_known_to(tx: Tx, public_key: str) -> bool:
    """Say whether the computer with this key has recorded a checkout at this one's very place.

    Without a token, another machine's clone at the same path would look the same. So there, only
    a record that was never published shows that it was written here.
    """
    theirs = ids.derive(ids.CHECKOUT, public_key, _key(tx.repo))
    records = queries.record_ids(tx.db, theirs, kinds.CHECKOUT_DESCRIBED.name)
    if files.read(_token_file(tx.repo)):
        return bool(records)
    return not all(map(tx.session.is_published, records))


def is_on_this_disk(tx: Tx, checkout: str) -> bool:
    """Say whether a checkout is, or lately was, a directory of this machine."""
    return checkout == id_of(tx) or checkout in used_in_clone(tx) or checkout in local(tx)


def get(tx: Tx, checkout: str | None) -> Checkout | None:
    return TABLE.get(tx.db, checkout)


def has_others(tx: Tx) -> bool:
    """Say whether there may be any checkout but the caller's."""
    if tx.repo.linked_git_dirs():
        return True
    return bool(tx.db.one("SELECT 1 FROM checkouts WHERE id != ?", [id_of(tx)]))


def on_other_computers(tx: Tx) -> list[Checkout]:
    """Return other computers' checkouts, but for the directories that this one shares."""
    shared = used_in_clone(tx)
    found = TABLE.all(tx.db, "WHERE computer != ?", [tx.computer])
    return [checkout for checkout in found if checkout.id not in shared]


def folder_name(repo: Repo) -> str:
    return text.one_line(os.path.basename(repo.root or repo.git_dir), 60)


def name_of(tx: Tx, checkout: str) -> str:
    """Return a checkout's name, or its id if it has none."""
    if checkout not in tx.names:
        name = tx.db.value("SELECT name FROM checkouts WHERE id = ?", [checkout])
        tx.names[checkout] = text.one_line(name or "") or checkout
    return tx.names[checkout]


def name_by_folder(tx: Tx, checkout: str, repo: Repo) -> None:
    """Have `name_of` give a local checkout's present name. It may have no record yet."""
    tx.names[checkout] = folder_name(repo)


def named(tx: Tx, checkout: str) -> InCheckout:
    return {"checkout": checkout, "checkout_name": name_of(tx, checkout)}


def describe(tx: Tx, checkout: Checkout) -> CheckoutJson:
    return {
        "id": checkout.id,
        **checkout.state(),
        **computers.named(tx, checkout.computer),
        "last_seen": clock.rfc3339(checkout.at),
    }


def local(tx: Tx) -> dict[str, Repo]:
    """Return this computer's checkouts by id: the clone's, and other clones' that are known."""
    found = {id_of(tx, repo): repo for repo in tx.repo.worktrees()}
    for checkout in TABLE.all(tx.db, "WHERE computer = ?", [tx.computer]):
        root = _expanded(tx, checkout.location)
        if checkout.id in found or not os.path.isdir(root):
            continue
        repo = Repo.around(root, tx.repo.env)
        if repo and repo.root and id_of(tx, repo) == checkout.id:
            found[checkout.id] = repo
    return found


def is_gone(tx: Tx, checkout_id: str) -> bool:
    """Say whether a checkout of this computer has been removed, and not merely moved."""
    if checkout_id == id_of(tx):
        return False
    checkout = get(tx, checkout_id)
    if checkout is None or os.path.isdir(_expanded(tx, checkout.location)):
        return False
    return all(id_of(tx, repo) != checkout_id for repo in tx.repo.worktrees())


def _expanded(tx: Tx, location: str) -> str:
    if location.startswith("~"):
        return _home(tx) + location.removeprefix("~")
    return location


def _home(tx: Tx) -> str:
    return os.path.realpath(tx.repo.env.get("HOME", "/"))


def read_state(tx: Tx, repo: Repo) -> CheckoutState:
    """Read where a local checkout stands now."""
    branch, revision = refs.head(repo)
    return {
        "name": folder_name(repo),
        "location": text.plain(text.without_home(repo.root or repo.git_dir, _home(tx))),
        "branch": branch and text.one_line(branch),
        "revision": revision,
    }


def introduce(tx: Tx, repo: Repo | None = None) -> str:
    """Record a checkout if it is new, and return its id."""
    checkout = id_of(tx, repo)
    note_use(tx, repo or tx.repo)
    if get(tx, checkout) is None:
        record_state(tx, repo or tx.repo)
    return checkout


def record_state(tx: Tx, repo: Repo) -> None:
    """Record where a checkout stands, if that has changed."""
    checkout = id_of(tx, repo)
    known = get(tx, checkout)
    state = read_state(tx, repo)
    if known is None or known.state() != state:
        change = kinds.CHECKOUT_DESCRIBED.of(checkout, {"key": _key(repo), **state})
        tx.record(change, source="observed", actor=tx.person)
