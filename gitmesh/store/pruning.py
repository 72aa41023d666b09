"""Write again what `git gc --prune=now` has deleted from under a ref.

git decides what is unreachable first and deletes later, so it takes a write that comes in between,
even one that was reported as done. The index still has the lines.
"""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

from gitmesh.git import refs, salvage
from gitmesh.git.repo import Repo
from gitmesh.store import faults, layout, log
from gitmesh.store.index import WHOLE_LINE
from gitmesh.store.session import Pending, Session

if TYPE_CHECKING:
    from gitmesh.store.clone import Clone

_IN_COMMITS = "IN (SELECT n FROM commits WHERE oid IN (SELECT value FROM json_each(?)))"


def mend(store: Clone, session: Session) -> None:
    """Examine the live refs' latest commits, and replace those that git can no longer follow."""
    repo = store.repo
    state = session.state
    session.db.execute("BEGIN IMMEDIATE")
    state.housekeeping = repo.housekeeping_stamp()
    state.loose_heads = {}
    tips = store.tips()
    # The index cannot stand in for a history that is cut, or for a ref that it has not followed.
    if not session.db.one("SELECT 1 FROM missing"):
        for ref, head in list(state.heads.items()):
            if tips.get(ref) == head == state.tips.get(ref):
                _mend_ref(store, session, ref, tips)
    session.save()
    _drop_pruned_snapshots(repo)


def _drop_pruned_snapshots(repo: Repo) -> None:
    """Delete the ref of each snapshot that is gone. Its files are still in their checkout."""
    for name, commit in refs.read(repo, refs.names_starting(repo, layout.SNAPSHOTS)).items():
        if refs.is_oid(commit) and salvage.has_pruned_objects(repo, commit, latest=1):
            refs.discard(repo, name, expected=commit)
            handoff = name.removeprefix(layout.SNAPSHOTS)
            lost = f"git pruned the snapshot of handoff {handoff}; cancel that, and offer it again"
            faults.note(repo, "git gc", lost)


def _mend_ref(store: Clone, session: Session, ref: str, tips: dict[str, str]) -> None:
    repo = store.repo
    lost, whole = _divide(repo, session, tips[ref])
    if not lost:
        return
    pending = _lines_of(session, ref, lost)
    if not pending and not whole:
        return
    _forget(session, ref, lost, whole)
    for copy, tip in tips.items():
        if copy != ref and tip in lost:  # the next fetch brings it back
            refs.discard(repo, store.name_of(copy), expected=tip)
            session.state.tips.pop(copy, None)
    session.pending[ref] = pending
    session.state.empty_tree = None
    log.advance(repo, session, {ref: whole}, "gitmesh")
    salvage.drop_reflog(repo, store.name_of(ref))


def _divide(repo: Repo, session: Session, head: str) -> tuple[list[str], list[str]]:
    """Return the commits whose history lacks an object, and their parents that are whole."""
    lost: list[str] = []
    whole: list[str] = []
    stack = [head]
    while stack:
        oid = stack.pop()
        if oid in lost or oid in whole:
            continue
        if salvage.has_pruned_objects(repo, oid):
            lost.append(oid)
            parents = session.db.value("SELECT parents FROM commits WHERE oid = ?", [oid])
            stack += (parents or "").split()
        else:
            whole.append(oid)
    return lost, whole


def _lines_of(session: Session, ref: str, commits: list[str]) -> list[Pending]:
    """Return these commits' lines as the index has them, with those that wait to count."""
    sql = f"""SELECT seq, {WHOLE_LINE} FROM records WHERE commit_n {_IN_COMMITS}
        UNION ALL SELECT 0, line FROM aside WHERE line IS NOT NULL AND commit_n {_IN_COMMITS}"""
    found = []
    for seq, line in session.db.all(sql, [json.dumps(commits)] * 2):
        fields = json.loads(line)
        mailbox = None
        if ref == layout.MAIL:
            mailbox = session.catalog.mailbox(session.db, str(fields.get("entity")))
        found.append(Pending(seq, str(fields.get("kind")), line.encode(), mailbox))
    return found


def _forget(session: Session, ref: str, lost: list[str], whole: list[str]) -> None:
    """Take commits out of the index. What the remote has is then known only up to `whole`."""
    sql = f"DELETE FROM commits WHERE n {_IN_COMMITS} RETURNING parents, published"
    newest = session.state.published.get(ref, [])
    for parents, published in session.db.all(sql, [json.dumps(lost)]):
        if published:
            newest += [oid for oid in parents.split() if oid in whole and oid not in newest]
    session.state.published[ref] = [oid for oid in newest if oid not in lost]
