"""Writing the mesh's commits, with git alone: an append does not pay for importing pygit2."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from gitmesh.git.repo import Repo

# git stores an object as a delta only if over half of it is shared with another. A signature is
# shared with nothing, so this long name is what makes a packed log a fifth smaller.
COMMITTER = (
    "gitmesh (this commit holds the signed records of a mesh and no code; read them with"
    " `mesh log`, and do not rebase it, amend it or merge it into a branch of the project)"
    " <mesh@gitmesh.invalid>"
)


class Parent(NamedTuple):
    oid: str
    date: int


def empty_tree(repo: Repo) -> str:
    """Write the empty tree. git knows it unwritten, but fsck and libgit2 do not."""
    return repo.git("hash-object", "-w", "-t", "tree", "--stdin")


def write(
    repo: Repo, tree: str, parents: Sequence[Parent], author: str, message: bytes
) -> tuple[str, int]:
    """The new commit and its committer date, which counts up from 1970 to sink in `git log`."""
    date = max((parent.date for parent in parents), default=0) + 1
    name = "".join(c for c in author if c.isprintable() and c not in "<>").strip() or "gitmesh"
    header = [
        f"tree {tree}",
        *(f"parent {parent.oid}" for parent in parents),
        f"author {name} <mesh@gitmesh.invalid> {int(time.time())} +0000",
        f"committer {COMMITTER} {date} +0000",
    ]
    content = "\n".join(header).encode() + b"\n\n" + message
    return repo.git("hash-object", "-w", "-t", "commit", "--stdin", stdin=content), date
