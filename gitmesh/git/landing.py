"""Whether a change has reached a branch: merged, rebased or squashed, and whatever came after."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from gitmesh.git import refs, worktree
from gitmesh.git.repo import Repo

_CANDIDATES = 500
# Without context, so that a change keeps its id when the lines around it have moved on.
_PATCH = ("-p", "-U0", "--binary", "--no-renames", "--no-ext-diff", "--no-textconv")


class Change(NamedTuple):
    """Enough to recognise it in a clone that never had its commits."""

    base: str
    revision: str
    files: dict[str, str]  # as the change left them; empty if there are too many to say
    patch: str | None  # the id of the whole
    patches: list[str]  # of each commit


def change(repo: Repo, base: str, revision: str) -> Change:
    files = {path: new for path, (_, new) in worktree.difference(repo, base, revision).items()}
    commits = repo.git("rev-list", "--no-merges", f"{base}..{revision}").split()
    whole = _patch_ids(repo, [f"{revision} {base}"])
    each = _patch_ids(repo, commits) if len(commits) <= _CANDIDATES else []
    return Change(base, revision, files, whole[0] if whole else None, each)


def has_landed(repo: Repo, change: Change, tip: str) -> bool:
    here = bool(refs.commit(repo, change.revision))
    if here and refs.merge_base(repo, change.revision, tip) == change.revision:
        return True
    since = [f"^{change.base}"] if refs.commit(repo, change.base) else []
    listing = ("rev-list", f"-{_CANDIDATES}", "--full-history", tip, *since, "--", *change.files)
    candidates = repo.git(*listing).split()
    found = set(_patch_ids(repo, candidates))
    if change.patch in found or (change.patches and found.issuperset(change.patches)):
        return True
    if not (candidates and since):
        return False
    if change.files and any(_has_files(repo, commit, change.files) for commit in candidates):
        return True
    return here and _is_absorbed(repo, change, candidates)


def _patch_ids(repo: Repo, commits: Sequence[str]) -> list[str]:
    listed = "".join(f"{commit}\n" for commit in commits).encode()
    patches = repo.run("diff-tree", "--stdin", "--root", *_PATCH, stdin=listed).stdout
    return repo.git("patch-id", "--stable", stdin=patches).split()[::2]


def _has_files(repo: Repo, commit: str, files: dict[str, str]) -> bool:
    present = worktree.tree(repo, commit, files)
    return all(present.get(path, worktree.ABSENT) == blob for path, blob in files.items())


def _is_absorbed(repo: Repo, change: Change, candidates: Sequence[str]) -> bool:
    """Whether merging the change into one of the commits would have changed nothing."""
    from gitmesh.git import merge
    from gitmesh.git.objects import Missing

    ours = merge.Side(change.revision, {})
    with merge.merger([repo]) as merger:
        try:
            return any(
                merger.merge(change.base, merge.Side(commit, {}), ours) == ({}, {})
                for commit in candidates
            )
        except Missing:
            return False
