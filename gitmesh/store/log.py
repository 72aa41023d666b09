"""Moving a live ref: to a commit that appends, merges, or both."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence

from gitmesh.errors import MeshError
from gitmesh.git import commits, refs
from gitmesh.git.repo import GitError, Repo
from gitmesh.records import limits
from gitmesh.store import layout
from gitmesh.store.session import Pending, Session

_GC_RACES = 3


def advance(repo: Repo, session: Session, heads: Mapping[str, Sequence[str]], author: str) -> None:
    """Move each ref, in one step, to a commit that holds all its `heads` and pending records.

    Every object is written before any ref moves, so that a full disk fails the whole.
    """
    assert session.lock is not None
    tips = session.state["tips"]
    require_whole(tips, heads)
    moves = {ref: _head(repo, session, ref, parents, author) for ref, parents in heads.items()}
    for ref, head in moves.items():
        if head != tips.get(ref):
            refs.move(repo, ref, head, tips.get(ref), session.lock)
        tips[ref] = session.state["heads"][ref] = head


def require_whole(tips: Mapping[str, str], names: Iterable[str]) -> None:
    for ref in names:
        if tips.get(ref) == refs.BROKEN:
            raise MeshError(f"{ref} is damaged, so nothing was written", "run `mesh doctor --fix`")


def _head(repo: Repo, session: Session, ref: str, heads: Sequence[str], author: str) -> str:
    for batch in _batches(session.pending.pop(ref, [])):
        if batch or len(heads) > 1:
            heads = [_commit_beside_gc(repo, session, ref, heads, batch, author)]
    return heads[0]


def _commit_beside_gc(
    repo: Repo, session: Session, ref: str, heads: Sequence[str], batch: list[Pending], author: str
) -> str:
    """gc removes empty folders of objects, even one that git has just made in order to write."""
    for _ in range(_GC_RACES):
        try:
            return _commit(repo, session, ref, heads, batch, author)
        except GitError as error:
            if "No such file or directory" not in error.message:
                raise
    return _commit(repo, session, ref, heads, batch, author)


def _batches(pending: list[Pending]) -> Iterator[list[Pending]]:
    batch: list[Pending] = []
    size = 0
    for entry in pending:
        if size + len(entry.line) > limits.COMMIT:
            yield batch
            batch, size = [], 0
        batch.append(entry)
        size += len(entry.line)
    yield batch


def _commit(
    repo: Repo, session: Session, ref: str, heads: Sequence[str], batch: list[Pending], author: str
) -> str:
    kinds = list(dict.fromkeys(entry.kind for entry in batch))
    subject = "merge" if len(heads) > 1 else ", ".join(kinds[-3:])
    message = f"mesh: {subject}\n".encode()
    if ref == layout.MAIL:
        from gitmesh.store import mailboxes

        tree = mailboxes.tree(repo, heads, [(entry.mailbox or "", entry.line) for entry in batch])
    else:
        tree = session.state["tree"] = session.state.get("tree") or commits.empty_tree(repo)
        message += b"".join(b"\n" + entry.line for entry in batch) + b"\n" * bool(batch)
    dated = "SELECT date FROM commits WHERE oid = ?"
    parents = [commits.Parent(head, session.db.value(dated, [head]) or 0) for head in heads]
    oid, date = commits.write(repo, tree, parents, author, message)
    row = (oid, ref, " ".join(heads), date, len(batch))
    n = session.db.execute("INSERT INTO commits VALUES (NULL, ?, ?, ?, ?, ?, 0)", row).lastrowid
    session.db.executemany(
        "UPDATE records SET commit_n = ? WHERE seq = ?", [(n, entry.seq) for entry in batch]
    )
    return oid
