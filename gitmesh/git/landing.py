"""Which commit brought a change to a branch: by a merge, a rebase or a squash.

Nothing here uses the network, so in a partial clone the blobs may be missing. Trees then decide.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from gitmesh.git import committed, refs, worktree
from gitmesh.git.repo import OFFLINE, Repo

SQUASH_SUBJECT = "^Squashed commit of the following:$"  # as `git merge --squash` proposes it
_CANDIDATES = 500  # commits of the branch that touch the change's files
_MERGED = 20  # of those, tried by a merge
_PLAIN = ("-r", "--root", "--no-renames", "--no-ext-diff", "--no-textconv")


class Change(NamedTuple):
    """A change, with enough to recognise it in a clone that never had its commits."""

    base: str
    revision: str
    files: dict[str, str]  # as the change left them; empty if they cannot all be named
    patch: str | None  # the patch id of the whole change
    patches: list[str]  # the patch id of each commit


def change(repo: Repo, base: str, revision: str, fits: Callable[[list[str]], bool]) -> Change:
    """Describe the change from `base` to `revision`. `fits` says if a list of files can be kept."""
    difference = committed.difference(repo, base, revision)
    files = {path: new for path, (_, new) in difference.items()}
    if len(changed_paths(repo, base, revision)) != len(files) or not fits(list(files)):
        files = {}
    commits = repo.git("rev-list", "--no-merges", f"{base}..{revision}", "--").split()
    patch = None
    if whole := _patch_ids(repo, [f"{revision} {base}"], files):
        patch, _ = whole[0]
    patches = []
    if len(commits) <= _CANDIDATES:
        patches = [patch_id for patch_id, _ in _patch_ids(repo, commits, files)]
    return Change(base, revision, files, patch, patches)


def changed_paths(repo: Repo, base: str, revision: str) -> list[str]:
    """List the files and submodules that differ between two commits."""
    listed = repo.git("diff-tree", "-z", "--name-only", *_PLAIN, base, revision, "--", env=OFFLINE)
    return worktree.split(listed)


def landed_in(repo: Repo, change: Change, tip: str) -> str | None:
    """Return the commit in the history of `tip` that brought the change, if there is one."""
    has_commits = bool(refs.commit(repo, change.revision))
    if has_commits and refs.is_ancestor(repo, change.revision, tip):
        return merge_of(repo, change.revision, tip)
    if not refs.commit(repo, change.base):
        return _with_patches(repo, change, _touching(repo, change, tip))
    since_base = (tip, f"^{change.base}")
    candidates = _touching(repo, change, *since_base)
    if not candidates:
        return None
    if commit := _with_patches(repo, change, candidates) or _naming(repo, change, since_base):
        return commit
    # A commit from before the base may have the very content that the change goes back to.
    later = _touching(repo, change, "--ancestry-path", *since_base)
    if commit := _with_files(repo, later, change.files):
        return commit
    if not has_commits or not later:
        return None
    from gitmesh.git import squashes  # loads pygit2

    half = _MERGED // 2
    oldest_first = later[::-1]
    tried = dict.fromkeys([*oldest_first[:half], *oldest_first[-half:]])
    return squashes.find(repo, change.base, change.revision, list(tried))


def with_files(repo: Repo, change: Change, tip: str) -> str | None:
    """Return the first commit since the change's base that has its files exactly, if any."""
    if not change.files or not refs.commit(repo, change.base):
        return None
    return _with_files(repo, _touching(repo, change, tip, f"^{change.base}"), change.files)


def may_have_landed(repo: Repo, change: Change, tip: str) -> bool:
    """Say quickly whether `tip` has touched the change's files at all since its base."""
    if not refs.commit(repo, change.base):
        return False
    return bool(_touching(repo, change, tip, f"^{change.base}"))


def merge_of(repo: Repo, revision: str, tip: str) -> str:
    """Return the merge that brought `revision` to `tip`, or for a fast-forward itself."""
    span = (f"{revision}..{tip}", "--")
    descendants = set(repo.git("rev-list", "--ancestry-path", *span, env=OFFLINE).split())
    listed = repo.git("rev-list", "--first-parent", "--parents", "--reverse", *span, env=OFFLINE)
    for line in listed.splitlines():
        commit, *parents = line.split()
        if commit in descendants:
            return revision if parents[0] == revision else commit
    return revision


def _touching(repo: Repo, change: Change, *revisions: str) -> list[str]:
    """List the newest commits in a range that touch the change's files."""
    args = ("rev-list", f"-{_CANDIDATES}", "--full-history", *revisions, "--", *change.files)
    return repo.git(*args, env=OFFLINE).split()


def _naming(repo: Repo, change: Change, revisions: Sequence[str]) -> str | None:
    """Find a squash by the message that `git merge --squash` proposes, which lists its commits."""
    patterns = (f"--grep={SQUASH_SUBJECT}", f"--grep=^commit {change.revision}$")
    args = ("rev-list", "--all-match", *patterns, *revisions, "--", *change.files)
    found = repo.git(*args, env=OFFLINE).split()
    return found[-1] if found else None


def _diffs(repo: Repo, commits: Sequence[str], names: Iterable[str], *form: str) -> bytes:
    """Return the commits' diffs of these files, or nothing if the clone lacks their objects."""
    if not commits:
        return b""
    listed = "".join(f"{commit}\n" for commit in commits).encode()
    args = ("diff-tree", "--stdin", *_PLAIN, *form, "--", *names)
    done = repo.run(*args, stdin=listed, env=OFFLINE)
    if done.returncode:
        return b""
    return done.stdout


def _patch_ids(repo: Repo, commits: Sequence[str], names: Iterable[str]) -> list[tuple[str, str]]:
    """Return the patch id of each commit that has a diff, with the commit."""
    # Without context, so that a change keeps its id when the lines around it have moved on.
    patches = _diffs(repo, commits, names, "-p", "-U0", "--full-index")
    if not patches:
        return []
    words = repo.git("patch-id", "--stable", stdin=patches).split()
    return list(zip(words[::2], words[1::2], strict=True))


def patch_id(repo: Repo, commit: str) -> str | None:
    """Return a commit's patch id, as a change's `patches` have it. A merge has none."""
    found = _patch_ids(repo, [commit], ())
    return found[0][0] if found else None


def _with_patches(repo: Repo, change: Change, commits: Sequence[str]) -> str | None:
    """Find the commit that has the change's patch or, if it came one commit at a time, the last."""
    found = _patch_ids(repo, commits, change.files)
    commit_of = dict(found)  # the oldest, where a patch came twice
    if change.patch in commit_of:
        return commit_of[change.patch]
    if change.patches and commit_of.keys() >= set(change.patches):
        return next(commit for patch_id, commit in found if patch_id in change.patches)
    return None


def _with_files(repo: Repo, commits: Sequence[str], files: dict[str, str]) -> str | None:
    """Find the oldest of the commits that has every file just as the change left it."""
    if not files:
        return None
    likely = _commits_leaving_any(repo, commits, files)
    for commit in reversed(commits):
        if commit not in likely:
            continue
        present = committed.tree(repo, commit, files).blobs
        if all(present.get(path, worktree.ABSENT) == blob for path, blob in files.items()):
            return commit
    return None


def _commits_leaving_any(repo: Repo, commits: Sequence[str], files: dict[str, str]) -> set[str]:
    """Pick the commits that write one of the files' blobs, or delete one of the files."""
    listed = _diffs(repo, commits, files, "-m", "--raw").decode(errors="replace")
    wanted = set(files.values())
    found = set()
    commit = ""
    for line in listed.split("\n"):
        if not line.startswith(":"):
            commit = line
            continue
        new_blob = line.split(" ")[3]
        is_deleted = not new_blob.strip("0")
        if is_deleted or new_blob in wanted:
            found.add(commit)
    return found
