"""A commit of a checkout's unfinished work, made without touching its index or its files."""

from __future__ import annotations

import os
from collections.abc import Callable

from gitmesh.errors import Conflict
from gitmesh.git import commits, merge, refs, worktree
from gitmesh.git.objects import Missing, Objects
from gitmesh.git.repo import Repo


def take(repo: Repo, protected: Callable[[str], bool]) -> tuple[str, list[str]]:
    """The commit, and what it leaves out: protected and ignored paths, and nested repositories."""
    objects, status = Objects(repo), worktree.status(repo)
    head = parent = status.revision
    files = merge.on_disk(repo, (name for name in status.changed if not protected(name)))
    committed = set(filter(protected, _unpushed_paths(repo, head))) if head else set()
    if head and committed:
        # Its ancestors would travel with it, so these commits are folded in rather than sent.
        parent = _last_pushed(repo, head)
        with merge.merger([repo]) as merger:
            files |= {name: merger.file(parent, name) if parent else None for name in committed}
    parents = [commits.Parent(parent, objects.commit(parent).date)] if parent else []
    tree = objects.with_files(head, files)
    oid, _ = commits.write(repo, tree, parents, "gitmesh", b"mesh: work in progress\n")
    return oid, [*sorted(committed.union(filter(protected, status.changed))), *_unseen(repo)]


def _unpushed_paths(repo: Repo, head: str) -> list[str]:
    """Without a remote, a snapshot goes nowhere that its ancestors are not."""
    if not repo.git("remote"):
        return []
    unpushed = repo.git("rev-list", head, "--not", "--remotes", "--") + "\n"
    form = ("-r", "-c", "-z", "--root", "--name-only", "--no-commit-id", "--no-renames")
    return repo.git("diff-tree", "--stdin", *form, stdin=unpushed.encode()).split("\0")[:-1]


def _last_pushed(repo: Repo, head: str) -> str | None:
    listed = repo.git("rev-list", "--boundary", head, "--not", "--remotes", "--").split()
    edge = [line[1:] for line in listed if line.startswith("-")]
    return refs.merge_base(repo, head, *edge) if edge else None


def _unseen(repo: Repo) -> list[str]:
    others = ("ls-files", "-z", "--others", "--exclude-standard")
    nested = [name for name in repo.git(*others).split("\0") if name.endswith("/")]
    return nested + repo.git(*others, "--ignored", "--directory").split("\0")[:-1]


def lacking(repo: Repo, snapshot: str) -> list[str]:
    """The objects that a partial clone must fetch before it can apply a snapshot."""
    base = refs.merge_base(repo, "HEAD", snapshot)
    trees = ("rev-list", "--objects", "--missing=print", "--no-walk", "--quiet")
    listed = repo.ask(*trees, snapshot, *([base] if base else []), "--") or ""
    return [line[1:] for line in listed.split("\n") if line.startswith("?")]


def apply(repo: Repo, head: str, snapshot: str) -> list[str]:
    """Bring a snapshot's changes into a clean checkout, uncommitted. Returns their paths."""
    objects = Objects(repo)
    with merge.merger([repo]) as merger:
        try:
            files, conflicts = merger.merge(merge.Side(head), merge.Side(snapshot))
        except Missing:
            raise Conflict("this clone lacks the snapshot's history", "run `git fetch`") from None
        if blocked := [*conflicts, *_in_the_way(repo, files)]:
            raise Conflict(
                f"the snapshot conflicts with this checkout in {', '.join(map(repr, blocked[:5]))}",
                "accept it in a new worktree, at the revision that its capsule names",
            )
        for file in files.values():
            if file and file[0] not in objects.odb and file[0] in merger.objects.odb:
                objects.write(merger.objects.read(file[0]))
        tracked = [name for name in files if merger.file(head, name)]
    if files:
        _write(repo, head, objects.with_files(head, files), tracked)
    return sorted(files)


def _write(repo: Repo, head: str, tree: str, tracked: list[str]) -> None:
    """A sparse checkout gets the changes outside its patterns too: hidden, they would be lost."""
    whole = ("-c", "core.sparseCheckout=false")
    names = b"".join(os.fsencode(name) + b"\0" for name in tracked)
    repo.git(*whole, "update-index", "--no-skip-worktree", "-z", "--stdin", stdin=names)
    repo.run(*whole, "update-index", "-q", "--refresh")
    repo.git(*whole, "read-tree", "-m", "-u", head, tree)
    repo.git(*whole, "reset", "-q", head, "--", ".")


def _in_the_way(repo: Repo, files: merge.Files) -> list[str]:
    """Ignored files that git would overwrite without a word."""
    written = {name for name, file in files.items() if file}
    above = {name[:end] for name in written for end, c in enumerate(name) if c == "/"}
    places = [name for name in written if os.path.lexists(f"{repo.root}/{name}")]
    places += [name for name in above if worktree.mode(repo, name)]
    if not places:
        return []
    ignored = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard")
    return repo.git(*ignored, "--", *places).split("\0")[:-1]
