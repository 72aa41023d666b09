"""A checkout's files as they are on disk. Nothing here takes `index.lock` or changes a file."""

from __future__ import annotations

import os
import stat
from binascii import crc32
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext

from gitmesh import files
from gitmesh.git.repo import Repo

ABSENT = "-"  # in place of a blob id
GITLINK = "160000"  # the mode of a submodule
_FILE = 0o100644
_EXECUTABLE = 0o100755
_READ_ONLY_FILE = 0o100444
_SMALL = 256 << 10  # bytes
_STATUS = (
    *("status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames", "-uall"),
    *("--ignore-submodules=dirty", "--"),
)


# In a changed and an unmerged entry of `git status`, the fields with HEAD's blob and the path.
_STATUS_FIELDS = {"1": (6, 8), "u": (8, 10)}
_STATUS_MODES = slice(3, 6)
_SPECIAL_MODES = ("100755", "120000")  # executable, and a link
PLAIN = ""  # the mode of an ordinary file, or of none. A submodule's is its commit


class Status:
    """A checkout's HEAD and uncommitted changes."""

    __slots__ = ("branch", "changed", "modes", "revision", "untracked")

    def __init__(
        self,
        revision: str | None,
        branch: str | None,
        changed: dict[str, str],
        untracked: frozenset[str],
        modes: dict[str, tuple[str, str]],
    ) -> None:
        self.revision = revision
        self.branch = branch
        self.changed = changed  # each path that may differ from HEAD, with its blob there
        self.untracked = untracked
        self.modes = modes  # of each tracked path whose mode has changed: in HEAD, and on disk


def status(repo: Repo, paths: Iterable[str] = ()) -> Status:
    """Find the staged, unstaged and untracked files, but not ignored ones or submodules."""
    if repo.root is None:
        return Status(None, None, {}, frozenset(), {})
    revision = None
    branch = None
    changed: dict[str, str] = {}
    untracked = set()
    modes = {}
    for entry in split(repo.git(*_STATUS, *paths)):
        kind, _, rest = entry.partition(" ")
        if kind == "#":
            header, _, value = rest.partition(" ")
            if header == "branch.oid" and value != "(initial)":
                revision = value
            elif header == "branch.head" and value != "(detached)":
                branch = value
        elif kind == "?" and not rest.endswith("/"):
            changed.setdefault(rest, ABSENT)
            untracked.add(rest)
        elif kind in _STATUS_FIELDS:
            blob_at, path_at = _STATUS_FIELDS[kind]
            fields = entry.split(" ", path_at)
            if GITLINK not in fields[_STATUS_MODES]:
                changed[fields[path_at]] = blob_or_absent(fields[blob_at])
            if kind == "1" and (change := _mode_change(repo, fields)):
                modes[fields[path_at]] = change
    for path in [path for path in changed if _is_placeholder(repo, path, path in untracked)]:
        del changed[path]
        untracked.discard(path)
    return Status(revision, branch, changed, frozenset(untracked), modes)


def _mode_change(repo: Repo, fields: list[str]) -> tuple[str, str] | None:
    """Return the old and new mode in a changed entry of `git status`, if they differ."""
    _, _, _, head_mode, _, disk_mode, in_head, on_disk, path = fields
    if disk_mode == GITLINK and os.path.exists(f"{repo.root}/{path}/.git"):
        on_disk = repo.ask("-C", path, "--git-dir=.git", "rev-parse", "HEAD") or on_disk
    old = special_mode(head_mode, in_head)
    new = special_mode(disk_mode, on_disk)
    return None if old == new else (old, new)


def special_mode(git_mode: str, oid: str) -> str:
    """Return the mode of an executable or a link, the commit of a submodule, or else PLAIN."""
    if git_mode == GITLINK:
        return oid
    return git_mode if git_mode in _SPECIAL_MODES else PLAIN


def untracked_modes(repo: Repo, names: Iterable[str]) -> dict[str, str]:
    """Return the modes that git would give these new files, but for the PLAIN ones."""
    found = {name: f"{mode(repo, name):o}" for name in names}
    kept = set(_SPECIAL_MODES)
    if "100755" in found.values() and repo.ask("config", "--bool", "core.fileMode") == "false":
        kept.remove("100755")
    return {name: git_mode for name, git_mode in found.items() if git_mode in kept}


def _is_placeholder(repo: Repo, path: str, is_untracked: bool) -> bool:
    """Say whether a path only shows that a sandbox has mounted /dev/null there, to protect it.

    Inside the sandbox that is a device. Outside, the mount point is an empty, read-only dotfile.
    """
    found = _lstat(repo, path)
    if found is None:
        return False
    if stat.S_ISCHR(found.st_mode):
        return True
    is_mount_point = found.st_mode == _READ_ONLY_FILE and found.st_size == 0
    return is_untracked and is_mount_point and "/." in f"/{path}"


def _lstat(repo: Repo, path: str) -> os.stat_result | None:
    try:
        return os.lstat(f"{repo.root}/{path}")
    except (OSError, ValueError):  # the second is for a name that no file can have
        return None


def mode(repo: Repo, path: str) -> int:
    """Return the mode that git would give the file, or 0 where there is no file."""
    found = _lstat(repo, path)
    if found is None:
        return 0
    if stat.S_ISLNK(found.st_mode):
        return stat.S_IFLNK
    if not stat.S_ISREG(found.st_mode):
        return 0
    if found.st_mode & stat.S_IXUSR:
        return _EXECUTABLE
    return _FILE


def size(repo: Repo, path: str) -> int:
    found = _lstat(repo, path)
    return found.st_size if found else 0


def stamp(repo: Repo, path: str) -> str:
    """Return a text that changes whenever the file is written, without reading the file."""
    found = _lstat(repo, path)
    if found is None:
        return ABSENT
    return f"{found.st_mtime_ns} {found.st_size} {found.st_ino}"


def checksum(repo: Repo, path: str) -> int | None:
    """Sum up a small file, to know it again if a stash takes it away and brings it back."""
    full = f"{repo.root}/{path}"
    if os.path.isfile(full) and os.access(full, os.R_OK) and os.path.getsize(full) < _SMALL:
        return crc32(files.read(full) or b"")
    return None


def is_as_it_was(repo: Repo, path: str, old_stamp: str | None, old_sum: int | None) -> bool:
    """Say whether a file is the same as when its `stamp` and `checksum` were taken."""
    if stamp(repo, path) == old_stamp:
        return True
    return bool(old_sum) and checksum(repo, path) == old_sum


def changed_at(repo: Repo, path: str) -> int:
    """Return when a file last changed, in milliseconds. If it is gone, when its directory did."""
    while (found := _lstat(repo, path)) is None:
        if not path:
            return 0
        path = os.path.dirname(path)
    return found.st_ctime_ns // 1_000_000


def status_ahead(repo: Repo, paths: Iterable[str] = ()) -> AbstractContextManager[None]:
    """Start git on `status`, for a caller that has other work to do first."""
    if not repo.root:
        return nullcontext()
    return repo.ahead(*_STATUS, *paths)


def visible(repo: Repo) -> list[str]:
    """List the tracked and untracked files, but not ignored ones."""
    listed = repo.git("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    return sorted(set(split(listed)))


def ignored(repo: Repo, paths: Iterable[str]) -> set[str]:
    """Return those of the paths that git ignores."""
    possible = filter(files.is_possible_name, paths)
    # check-ignore rejects literal pathspecs; `./` keeps a leading colon from being magic.
    listed = b"".join(os.fsencode(f"./{path}\0") for path in possible)
    env = {"GIT_LITERAL_PATHSPECS": "0"}
    done = repo.run("check-ignore", "-z", "--stdin", stdin=listed, env=env)
    return {path.removeprefix("./") for path in split(os.fsdecode(done.stdout))}


def mid_operation(repo: Repo) -> bool:
    """Say whether git is part way through a merge or rebase, whose changes are nobody's edits."""

    def exists(name: str) -> bool:
        return os.path.exists(f"{repo.git_dir}/{name}")

    if any(map(exists, ("MERGE_HEAD", "CHERRY_PICK_HEAD", "rebase-merge", "rebase-apply"))):
        return True
    # With reftable, CHERRY_PICK_HEAD is no file. The pick's message still is.
    if not (exists("MERGE_MSG") and exists("reftable")):
        return False
    return bool(repo.ask("rev-parse", "-q", "--verify", "CHERRY_PICK_HEAD"))


def blob_or_absent(oid: str) -> str:
    """Turn git's id of all zeros into ABSENT."""
    if not oid.strip("0"):
        return ABSENT
    return oid


def split(listed: str) -> list[str]:
    """Split the output of a git command that was given `-z`."""
    return listed.split("\0")[:-1]
