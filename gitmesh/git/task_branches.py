"""Committing, merging and pushing in a worktree that was made for a task."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Sequence
from contextlib import suppress

from gitmesh import files
from gitmesh.git import linked_worktrees, refs, worktree
from gitmesh.git.repo import GitError, Repo

_FROM_STDIN = ("--pathspec-from-file=-", "--pathspec-file-nul")
_MARKER = rb"(?m)^(<{7}|>{7}) "
_LAST_MARKER_OF_MERGE = rb"(?m)^>{7} ([0-9a-f]{40,64})\b"  # `merge` names a commit by its id
_LARGEST_SEARCHED = 64 << 20  # bytes


def name_for(task: str) -> str:
    """Return the name of the branch that gitmesh makes for a task. A later one adds a number."""
    return f"mesh/{task}"


def flat_name_for(task: str) -> str:
    """Return its name beside a branch called `mesh`, which rules out a folder of that name."""
    return f"mesh-{task}"


def is_named_for(task: str, branch: str) -> bool:
    """Say whether a branch has one of the names that gitmesh gives a task's."""
    return branch.startswith((name_for(task), flat_name_for(task)))


def _joined(names: Sequence[str]) -> bytes:
    return b"".join(os.fsencode(name) + b"\0" for name in names)


def commit(repo: Repo, names: Sequence[str], *, without: Sequence[str], message: str) -> None:
    """Commit these paths as they are on disk, with what is staged, and so end any merge."""
    if without:
        repo.git("reset", "--quiet", "HEAD", *_FROM_STDIN, stdin=_joined(without))
    # A name that ends in a slash is another repository, whose files no commit here could have.
    if plain := [name for name in names if not name.endswith("/")]:
        args = ("--add", "--remove", "--replace", "-z", "--stdin")
        repo.git("update-index", *args, stdin=_joined(plain))
    if is_merging(repo) or repo.ask("diff", "--cached", "--quiet", "--") is None:
        repo.git("commit", "--quiet", "--cleanup=whitespace", "--file=-", stdin=message.encode())


def commit_nothing(repo: Repo) -> None:
    """Make an empty commit, which fails as any would if git lacks an identity or cannot sign."""
    repo.git("commit", "--quiet", "--allow-empty", "--message=Trial")


def adopt_head(repo: Repo, branch: str, revision: str, *, expected: str | None) -> None:
    """Move a branch to HEAD's commit and check it out, without touching a file."""
    refs.swap(repo, f"refs/heads/{branch}", revision, expected=expected)
    repo.git("symbolic-ref", "HEAD", f"refs/heads/{branch}")


def merge(repo: Repo, commit: str, message: str) -> list[str]:
    """Merge a commit into HEAD. Returns the files that conflict, which are left with markers."""
    options = ("--quiet", "--ff", "--no-edit", "--no-autostash", "--no-verify-signatures")
    try:
        repo.git("merge", *options, "-m", message, "--end-of-options", commit)
    except GitError:
        if not is_merging(repo):
            raise
    return unmerged(repo)


def is_merging(repo: Repo) -> bool:
    return os.path.exists(f"{repo.git_dir}/MERGE_HEAD")


def unmerged(repo: Repo) -> list[str]:
    if not is_merging(repo):
        return []
    return worktree.split(repo.git("diff", "--name-only", "--diff-filter=U", "-z", "--"))


def as_in_merged_commit(repo: Repo, names: Sequence[str]) -> set[str]:
    """Return those files that are on disk just as the commit that is being merged has them."""
    differing = worktree.split(repo.git("diff", "--name-only", "-z", "MERGE_HEAD", "--"))
    return set(names).difference(differing, worktree.status(repo).untracked)


def with_markers(repo: Repo, names: Sequence[str]) -> list[str]:
    """Return those of these files that have conflict markers."""
    return [name for name in names if re.search(_MARKER, _content(repo, name))]


def with_markers_of_merge(repo: Repo, names: Sequence[str]) -> list[str]:
    """Return those files whose markers a `merge` left. Others may be meant, as in a test's data."""
    found = []
    for name in names:
        commits = set(re.findall(_LAST_MARKER_OF_MERGE, _content(repo, name)))
        if any(refs.commit(repo, commit.decode()) for commit in commits):
            found.append(name)
    return found


def _content(repo: Repo, name: str) -> bytes:
    path = f"{repo.root}/{name}"
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return b""
    if os.path.getsize(path) > _LARGEST_SEARCHED:
        return b""
    return files.read(path) or b""


def paths_touched(repo: Repo, tip: str, *, beyond: Sequence[str]) -> list[str]:
    """List the paths that any commit changes which `tip` has and none of `beyond` has."""
    listed = repo.git("rev-list", "--ignore-missing", tip, "--not", *beyond, "--") + "\n"
    form = ("-r", "-c", "-z", "--root", "--name-only", "--no-commit-id", "--no-renames")
    changed = repo.git("diff-tree", "--stdin", *form, stdin=listed.encode())
    return sorted(set(worktree.split(changed)))


def note_pushed(repo: Repo, remote: str, branch: str, revision: str) -> None:
    """Move a tracking branch, as `git push` would have."""
    name = f"refs/remotes/{remote}/{branch}"
    before = refs.read(repo, [name]).get(name)
    with suppress(GitError):  # a fetch is moving it, to what the remote has by now
        refs.swap(repo, name, revision, expected=before)


def discard(repo: Repo, status: worktree.Status) -> None:
    """Undo a worktree's changes, which must be of no value."""
    for name in status.untracked:
        if not name.endswith("/"):
            files.remove(f"{repo.root}/{name}")
    if status.changed.keys() - status.untracked:
        repo.git("reset", "--quiet", "--hard", "HEAD")


# What a kill leaves behind.


def is_half_made(repo: Repo) -> bool:
    """Say whether the git that made a worktree was killed. Nobody has worked in such a one."""
    reason = files.read(f"{repo.git_dir}/locked") or b""
    return reason.strip() == b"initializing"


def discard_half_made(repo: Repo) -> None:
    shutil.rmtree(str(repo.root))
    shutil.rmtree(repo.git_dir)


def forget_missing(repo: Repo, path: str) -> None:
    """Let a worktree be made at `path` again after its folder was deleted, or hardly begun."""
    git_dir = f"{repo.common_dir}/worktrees/{os.path.basename(path)}"
    if os.path.isdir(path) and set(os.listdir(path)) <= {".git"}:
        shutil.rmtree(path)
    if os.path.lexists(path) or not os.path.isdir(git_dir):
        return
    if os.path.exists(f"{git_dir}/index"):
        linked_worktrees.remove(repo, path)
    else:
        shutil.rmtree(git_dir)


def clear_stale_locks(repo: Repo) -> None:
    """Remove the locks of a git that was killed in a worktree in which nothing runs now."""
    branch, _ = refs.head(repo)
    files.remove(f"{repo.git_dir}/index.lock")
    files.remove(f"{repo.git_dir}/HEAD.lock")
    if branch:
        refs.clear_lock(repo, f"refs/heads/{branch}")
