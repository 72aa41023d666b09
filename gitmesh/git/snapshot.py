"""A commit of a checkout's unfinished work, made without touching its index or its files."""

from __future__ import annotations

from collections.abc import Callable

from gitmesh.errors import Conflict
from gitmesh.git import commits, merge, worktree
from gitmesh.git.objects import Missing, Objects
from gitmesh.git.repo import Repo


def take(
    repo: Repo, status: worktree.Status, protected: Callable[[str], bool]
) -> tuple[str, list[str]]:
    """The commit, and the protected and ignored paths that it leaves out."""
    objects, parent = Objects(repo), status.revision
    names = set(status.changed)
    unpushed = ("rev-list", "--topo-order", parent or "", "--not", "--remotes")
    local = repo.git(*unpushed).split() if parent and repo.git("remote") else []
    committed = {path for commit in local for path in worktree.difference(repo, commit)}
    if any(map(protected, committed)):
        # Its parents travel with it, so these commits are folded in rather than sent.
        parent = repo.ask("rev-parse", "-q", "--verify", f"{local[-1]}^")
        names |= committed
    left_out = sorted(filter(protected, names))
    tree = objects.with_files(parent, merge.on_disk(repo, names.difference(left_out)))
    parents = [commits.Parent(parent, objects.commit(parent).date)] if parent else []
    ignored = repo.git(
        "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"
    )
    oid, _ = commits.write(repo, tree, parents, "gitmesh", b"mesh: work in progress\n")
    return oid, left_out + ignored.split("\0")[:-1]


def apply(repo: Repo, head: str, snapshot: str) -> list[str]:
    """Bring a snapshot's changes into a clean checkout, uncommitted. Returns their paths."""
    with merge.merger([repo]) as merger:
        try:
            base = merger.base(head, snapshot)
            if base is None:
                raise Missing
            files, conflicts = merger.merge(base, merge.Side(head, {}), merge.Side(snapshot, {}))
        except Missing:
            raise Conflict("this clone lacks the snapshot's history", "run `git fetch`") from None
        in_the_way = [
            name for name in files if worktree.mode(repo, name) and not merger.file(head, name)
        ]
        if blocked := [*conflicts, *in_the_way]:
            raise Conflict(
                f"the snapshot conflicts with this checkout in {', '.join(map(repr, blocked[:5]))}",
                "accept it in a checkout at the revision that its capsule names",
            )
        objects = Objects(repo)
        for file in files.values():
            if file and file[0] not in objects.odb and file[0] in merger.objects.odb:
                objects.write(merger.objects.read(file[0]))
    repo.run("update-index", "-q", "--refresh")
    repo.git("read-tree", "-m", "-u", head, objects.with_files(head, files))
    repo.git("reset", "-q")
    return sorted(files)
