"""What a checkout holds now. Nothing here takes `index.lock` or changes a file."""

import os
import stat
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

from gitmesh.git.repo import OFFLINE, GitError, Repo

ABSENT = "-"  # in place of a blob id
_GITLINK = "160000"
_STAGED = ("diff", "--cached", "--raw", "-z", "--no-abbrev", "--no-renames", "--no-relative", "--")
_DIFF_TREE = (
    *("diff-tree", "-r", "-z", "--root", "--no-commit-id", "--no-renames"),
    "--end-of-options",
)
_STATUS = (
    *("status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames", "-uall"),
    *("--ignore-submodules=all", "--"),
)


class Status(NamedTuple):
    revision: str | None
    branch: str | None
    changed: dict[str, str]  # each path that may differ from HEAD, with its blob there
    untracked: frozenset[str]


def status(repo: Repo, paths: Iterable[str] = ()) -> Status:
    """Staged, unstaged and untracked files, but not ignored ones or submodules."""
    if repo.root is None:
        return Status(None, None, {}, frozenset())
    head: dict[str, str] = {}
    changed: dict[str, str] = {}
    untracked = set()
    for entry in _split(repo.git(*_STATUS, *paths)):
        if entry[0] == "#":
            head.update([entry[2:].partition(" ")[::2]])
        elif entry[0] == "?" and not entry.endswith("/"):
            changed.setdefault(entry[2:], ABSENT)
            untracked.add(entry[2:])
        elif entry[0] in "1u":
            fields = entry.split(" ", 8 if entry[0] == "1" else 10)
            if _GITLINK not in fields[3:6]:
                changed[fields[-1]] = _blob(fields[6 if entry[0] == "1" else 8])
    revision, branch = head["branch.oid"], head["branch.head"]
    return Status(
        None if revision == "(initial)" else revision,
        None if branch == "(detached)" else branch,
        changed,
        frozenset(untracked),
    )


def blobs(repo: Repo, paths: Iterable[str], *, store: str | None = None) -> dict[str, str]:
    """The blob that git would make of each file on disk, written to `store` if that is given."""
    found, regular = {}, []
    command: tuple[str, ...] = ("hash-object", "-w") if store else ("hash-object",)
    env = {"GIT_OBJECT_DIRECTORY": store} if store else None
    for path in paths:
        kind = 0 if _is_behind_link(repo, path) else mode(repo, path)
        if kind == stat.S_IFLNK:
            target = os.fsencode(os.readlink(f"{repo.root}/{path}"))
            found[path] = repo.git(*command, "--stdin", stdin=target, env=env)
        elif kind:
            regular.append(path)
        else:
            found[path] = ABSENT
    if regular:
        listed = b"".join(_c_quoted(path) + b"\n" for path in regular)
        command = ("-c", "core.safecrlf=false", *command, "--stdin-paths")
        hashed = repo.git(*command, stdin=listed, env=env)
        found.update(zip(regular, hashed.split(), strict=True))
    return found


def _is_behind_link(repo: Repo, path: str) -> bool:
    """What lies behind a link that stands where a directory did is not this checkout's."""
    directory = os.path.dirname(f"{repo.root}/{path}")
    return os.path.realpath(directory) != directory


def mode(repo: Repo, path: str) -> int:
    """The mode that git would give the file, or 0 where there is none."""
    try:
        bits = os.lstat(f"{repo.root}/{path}").st_mode
    except OSError:
        return 0
    if stat.S_ISLNK(bits):
        return stat.S_IFLNK
    return (0o100755 if bits & stat.S_IXUSR else 0o100644) if stat.S_ISREG(bits) else 0


def stamp(repo: Repo, path: str) -> str:
    """Changes whenever the file is written, and costs no read of it."""
    try:
        found = os.lstat(f"{repo.root}/{path}")
    except OSError:
        return ABSENT
    return f"{found.st_mtime_ns} {found.st_size} {found.st_ino}"


def staged(repo: Repo, index: str | None = None) -> dict[str, str]:
    """Each path that is staged, with its blob. `index` is the one that a hook was given."""
    listed = repo.git(*_STAGED, env=_with_index(index))
    return {path: new for path, (_, new) in _raw(listed).items()}


def newly_staged(repo: Repo, before: str, after: str) -> list[str]:
    """The paths that are staged in the index `after`, and not just so in `before`."""
    now = staged(repo, after)
    try:
        then = staged(repo, before) if now and os.path.exists(before) else {}
    except GitError:
        return []  # a split index's shared part has expired; the commit will claim these
    return [name for name, blob in now.items() if then.get(name) != blob]


def status_ahead(repo: Repo) -> AbstractContextManager[None]:
    """For a caller that has other work to do before it asks for the whole `status`."""
    return repo.ahead(*_STATUS) if repo.root else nullcontext()


def staged_ahead(repo: Repo, index: str | None) -> AbstractContextManager[None]:
    return repo.ahead(*_STAGED, env=_with_index(index))


def difference_ahead(repo: Repo, *revisions: str) -> AbstractContextManager[None]:
    return repo.ahead(*_DIFF_TREE, *revisions, "--", env=OFFLINE)


def _with_index(index: str | None) -> dict[str, str] | None:
    return {"GIT_INDEX_FILE": index} if index else None


def last_index(repo: Repo) -> str:
    """Where the hooks' shim keeps the index as it last saw it."""
    return f"{repo.git_dir}/mesh-index"


def difference(
    repo: Repo, *revisions: str, paths: Iterable[str] = ()
) -> dict[str, tuple[str, str]]:
    """Old and new blob of each path that differs between two commits, or in one commit."""
    return _raw(repo.git(*_DIFF_TREE, *revisions, "--", *paths, env=OFFLINE))


def tree(repo: Repo, revision: str, paths: Iterable[str] = ()) -> dict[str, str]:
    """Every file of a commit, with its blob."""
    listed = repo.git("ls-tree", "-r", "-z", "--full-tree", revision, "--", *paths)
    entries = (entry.partition("\t") for entry in _split(listed))
    return {path: info.split(" ")[2] for info, _, path in entries if not info.startswith(_GITLINK)}


def visible(repo: Repo) -> list[str]:
    """Tracked and untracked files, but not ignored ones."""
    listed = repo.git("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    return sorted(set(_split(listed)))


def ignored(repo: Repo, paths: Iterable[str]) -> set[str]:
    # check-ignore rejects literal pathspecs; `./` keeps a leading colon from being magic.
    listed = b"".join(b"./" + os.fsencode(path) + b"\0" for path in paths)
    done = repo.run(
        "check-ignore", "-z", "--stdin", stdin=listed, env={"GIT_LITERAL_PATHSPECS": "0"}
    )
    return {path.removeprefix("./") for path in _split(os.fsdecode(done.stdout))}


def mid_operation(repo: Repo) -> bool:
    """Whether git is part way through a merge or rebase, whose changes are nobody's edits."""
    marks = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "rebase-merge", "rebase-apply")
    if any(os.path.exists(f"{repo.git_dir}/{mark}") for mark in marks):
        return True
    # With reftable, CHERRY_PICK_HEAD is no file. The pick's message still is.
    likely = all(os.path.exists(f"{repo.git_dir}/{name}") for name in ("MERGE_MSG", "reftable"))
    return likely and bool(repo.ask("rev-parse", "-q", "--verify", "CHERRY_PICK_HEAD"))


def committed_since(repo: Repo, revision: str | None) -> set[str]:
    """Paths in the commits that were made here since HEAD was `revision`; not pulled ones."""
    listed = repo.ask("log", "-g", "-n200", "--no-show-signature", "--format=%H %gs", "HEAD", "--")
    made = []
    for oid, _, action in (line.partition(" ") for line in (listed or "").split("\n")):
        if oid == revision:
            break
        if action.startswith("commit") and not action.startswith("commit (merge)"):
            made.append(oid)
    return {path for oid in made for path in difference(repo, oid)}


def _raw(listed: str) -> dict[str, tuple[str, str]]:
    fields = _split(listed)
    entries = zip((info[1:].split(" ") for info in fields[::2]), fields[1::2], strict=True)
    return {
        path: (_blob(info[2]), _blob(info[3])) for info, path in entries if _GITLINK not in info[:2]
    }


def _blob(oid: str) -> str:
    return oid if oid.strip("0") else ABSENT


def _split(listed: str) -> list[str]:
    return listed.split("\0")[:-1]


def _c_quoted(path: str) -> bytes:
    raw = os.fsencode(path).replace(b"\\", b"\\\\").replace(b'"', b'\\"')
    return b'"' + raw.replace(b"\n", b"\\n").replace(b"\r", b"\\r") + b'"'
