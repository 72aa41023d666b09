"""Write the commits that append records or merge histories, and move the live refs to them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence

from gitmesh.errors import MeshError
from gitmesh.git import commits, refs
from gitmesh.git.repo import GitError, Repo
from gitmesh.records import limits
from gitmesh.store import layout
from gitmesh.store.session import Pending, Session

_GC_RACES = 3
_KINDS_IN_SUBJECT = 3


def advance(repo: Repo, session: Session, heads: Mapping[str, Sequence[str]], author: str) -> None:
    """Move each ref, in one step, to a commit that has all its `heads` and pending records.

    Every object is written before any ref moves, so that a full disk fails the whole.
    """
    assert session.lock is not None
    state = session.state
    require_whole(state.tips, heads)
    writer = _Writer(repo, session, author)
    moves = {ref: writer.new_head(ref, parents) for ref, parents in heads.items()}
    for ref, head in moves.items():
        expected = state.tips.get(ref)
        if head != expected:
            refs.move(
                repo, layout.in_generation(ref, state.generation), head, expected, session.lock
            )
        state.tips[ref] = head
        state.heads[ref] = head


def require_whole(tips: Mapping[str, str], names: Iterable[str]) -> None:
    """Raise if any of these refs is damaged."""
    for ref in names:
        if tips.get(ref) == refs.BROKEN:
            raise MeshError(f"{ref} is damaged, so nothing was written", "run `mesh doctor --fix`")


class _Writer:
    """Writes commits, and adds them to the index. It moves no ref."""

    def __init__(self, repo: Repo, session: Session, author: str) -> None:
        self._repo = repo
        self._session = session
        self._db = session.db
        self._author = author

    def new_head(self, ref: str, heads: Sequence[str]) -> str:
        """Return a commit that has `heads` and the ref's pending records."""
        for batch in _batches(self._session.pending.pop(ref, [])):
            if batch or len(heads) > 1:
                heads = [self._commit_despite_gc(ref, heads, batch)]
        return heads[0]

    def _commit_despite_gc(self, ref: str, heads: Sequence[str], batch: list[Pending]) -> str:
        """Retry a commit: gc removes empty folders, even one that git has just made to write in."""
        for _ in range(_GC_RACES):
            try:
                return self._commit(ref, heads, batch)
            except GitError as error:
                if "No such file or directory" not in error.message:
                    raise
        return self._commit(ref, heads, batch)

    def _commit(self, ref: str, heads: Sequence[str], batch: list[Pending]) -> str:
        message = f"mesh: {_subject(heads, batch)}\n".encode()
        if ref == layout.MAIL:
            tree = self._mail_tree(heads, batch)
        else:
            tree = self._empty_tree()
            if batch:
                lines = b"\n".join(entry.line for entry in batch)
                message += b"\n" + lines + b"\n"
        parents = [self._parent(head) for head in heads]
        oid, date = commits.write(self._repo, tree, parents, self._author, message)
        self._session.state.loose_heads[ref] = oid
        inserted = self._db.execute(
            "INSERT INTO commits VALUES (NULL, ?, ?, ?, ?, ?, 0)",
            (oid, ref, " ".join(heads), date, len(batch)),
        )
        self._db.executemany(
            "UPDATE records SET commit_n = ? WHERE seq = ?",
            [(inserted.lastrowid, entry.seq) for entry in batch],
        )
        return oid

    def _mail_tree(self, heads: Sequence[str], batch: list[Pending]) -> str:
        from gitmesh.store import mailboxes  # loads hashlib, which only mail needs

        lines = [(entry.mailbox or "", entry.line) for entry in batch]
        return mailboxes.tree(self._repo, heads, lines)

    def _empty_tree(self) -> str:
        state = self._session.state
        if state.empty_tree is None:
            state.empty_tree = commits.empty_tree(self._repo)
        return state.empty_tree

    def _parent(self, oid: str) -> commits.Parent:
        date = self._db.value("SELECT date FROM commits WHERE oid = ?", [oid])
        return commits.Parent(oid, date or 0)


def _subject(heads: Sequence[str], batch: list[Pending]) -> str:
    if len(heads) > 1:
        return "merge"
    kinds = list(dict.fromkeys(entry.kind for entry in batch))
    return ", ".join(kinds[-_KINDS_IN_SUBJECT:])


def _batches(pending: list[Pending]) -> Iterator[list[Pending]]:
    """Split records into as many as fit one commit. No records give one empty batch."""
    batch: list[Pending] = []
    size = 0
    for entry in pending:
        if size + len(entry.line) > limits.COMMIT:
            yield batch
            batch = []
            size = 0
        batch.append(entry)
        size += len(entry.line)
    yield batch
