"""Whether a change has reached a branch: merged, rebased or squashed, and whatever came after.

Nothing here uses the network, so in a partial clone the blobs may be missing. Trees then decide.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from gitmesh.git import refs, worktree
from gitmesh.git.repo import OFFLINE, Repo

_CANDIDATES = 500  # commits of the branch that touch the change's files
_MERGED = 20  # of those, tried by a merge
_CONTINUATIONS = 4
_PLAIN = ("-r", "--root", "--no-renames", "--no-ext-diff", "--no-textconv")


class Change(NamedTuple):
    """Enough to recognise it in a clone that never had its commits."""

    base: str
    revision: str
    files: dict[str, str]  # as the change left them; empty if they cannot all be named
    patch: str | None  # the id of the whole
    patches: list[str]  # of each commit


def change(repo: Repo, base: str, revision: str, fits: Callable[[list[str]], bool]) -> Change:
    """`fits` says whether a list of files can be kept."""
    files = {path: new for path, (_, new) in worktree.difference(repo, base, revision).items()}
    # Submodules are in this list, and not among the files.
    names = repo.git("diff-tree", "-z", "--name-only", *_PLAIN, base, revision, "--", env=OFFLINE)
    if names.count("\0") != len(files) or not fits(list(files)):
        files = {}
    commits = repo.git("rev-list", "--no-merges", f"{base}..{revision}", "--").split()
    whole = _patch_ids(repo, [f"{revision} {base}"], files)
    each = _patch_ids(repo, commits, files) if len(commits) <= _CANDIDATES else []
    return Change(base, revision, files, whole[0] if whole else None, each or [])


def continuations(repo: Repo, revision: str, tip: str) -> list[tuple[str, str]]:
    """The base and tip of each branch that went on from `revision`, as it does under review."""
    asked = ("for-each-ref", "--format=%(objectname)", "--sort=-committerdate", "--contains")
    listed = refs.commit(repo, revision) and repo.ask(
        *asked, revision, "refs/heads", "refs/remotes"
    )
    ends = [end for end in dict.fromkeys((listed or "").split()) if end != revision]
    bases = {end: refs.merge_base(repo, end, tip) for end in ends[:_CONTINUATIONS]}
    return [(base, end) for end, base in bases.items() if base]


def has_landed(repo: Repo, change: Change, tip: str) -> bool:
    here = bool(refs.commit(repo, change.revision))
    if here and refs.merge_base(repo, change.revision, tip) == change.revision:
        return True
    since = [f"^{change.base}"] if refs.commit(repo, change.base) else []
    found = set(_patch_ids(repo, _touching(repo, change, tip, *since), change.files) or ())
    if change.patch in found or (change.patches and found.issuperset(change.patches)):
        return True
    # A commit from before the base may hold the very content that the change goes back to.
    later = _touching(repo, change, "--ancestry-path", tip, *since) if since else []
    return _has_files(repo, later, change.files) or (here and _is_absorbed(repo, change, later))


def _touching(repo: Repo, change: Change, *commits: str) -> list[str]:
    listing = ("rev-list", f"-{_CANDIDATES}", "--full-history", *commits, "--", *change.files)
    return repo.git(*listing, env=OFFLINE).split()


def _diffs(repo: Repo, commits: Sequence[str], names: Iterable[str], *form: str) -> bytes | None:
    listed = "".join(f"{commit}\n" for commit in commits).encode()
    args = ("diff-tree", "--stdin", *_PLAIN, *form, "--", *names)
    done = repo.run(*args, stdin=listed, env=OFFLINE) if commits else None
    return done.stdout if done and not done.returncode else None


def _patch_ids(repo: Repo, commits: Sequence[str], names: Iterable[str]) -> list[str] | None:
    # Without context, so that a change keeps its id when the lines around it have moved on.
    patches = _diffs(repo, commits, names, "-p", "-U0", "--full-index")
    return repo.git("patch-id", "--stable", stdin=patches).split()[::2] if patches else None


def _has_files(repo: Repo, commits: Sequence[str], files: dict[str, str]) -> bool:
    """Whether one of the commits has every file just as the change left it."""
    listed = _diffs(repo, commits, files, "-m", "--raw") if files else None
    wanted, commit, likely = set(files.values()), "", set()
    for line in (listed or b"").decode(errors="replace").split("\n"):
        if not line.startswith(":"):
            commit = line
        elif (blob := line.split(" ")[3]) in wanted or not blob.strip("0"):
            likely.add(commit)
    present = (worktree.tree(repo, commit, files) for commit in likely)
    return any(all(has.get(p, worktree.ABSENT) == b for p, b in files.items()) for has in present)


def _is_absorbed(repo: Repo, change: Change, commits: Sequence[str]) -> bool:
    """Whether merging the change into one of the commits would have changed nothing."""
    if not commits:
        return False
    from gitmesh.git import merge
    from gitmesh.git.objects import Missing

    ours = merge.Side(change.revision)
    with merge.merger([repo]) as merger:
        try:
            needed = merger.touched(change.base, ours).paths
            ends = dict.fromkeys([*commits[: _MERGED // 2], *commits[-_MERGED // 2 :]])
            sides = (merge.Side(commit) for commit in ends)
            likely = (side for side in sides if needed <= merger.touched(change.base, side).paths)
            return any(merger.merge(side, ours) == ({}, {}) for side in likely)
        except Missing:
            return False
