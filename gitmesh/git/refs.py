"""Reading and moving refs. Every move names the value that it expects."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import BinaryIO

from gitmesh import files
from gitmesh.git.repo import OFFLINE, GitError, Repo

BROKEN = "broken"  # in place of the value of a damaged ref
_LOCK_SECONDS = 2.0  # until a ref's lock is stale; git's housekeeping has one for milliseconds
_LOCK_POLL_SECONDS = 0.02
_TRIES = 20
_SHORTEST_OID = 40
_PACKED_CHUNK = 16 << 10  # bytes of packed-refs that are searched in one piece
# For each question about a reftable repository, the tables when it was last asked, and the answer.
_last_listing: dict[tuple[str, ...], tuple[bytes, dict[str, str]]] = {}


def is_oid(text: str) -> bool:
    return len(text) >= _SHORTEST_OID and not text.strip("0123456789abcdef")


def is_branch_name(name: str) -> bool:
    """Say whether a name, which may come from a record, is safe to look up as a branch."""
    parts = name.split("/")
    if any(not part or part.startswith((".", "-")) for part in parts):
        return False
    return name.isprintable() and not any(char in " ~^:?*[\\" for char in name)


def read(repo: Repo, names: Sequence[str]) -> dict[str, str]:
    """Return the values of those refs that exist, with BROKEN for a damaged file.

    Every read of the mesh starts here, and opening the files takes a twentieth of starting git.
    """
    tables = files.read(f"{repo.common_dir}/reftable/tables.list")
    if tables is not None:
        return _read_reftable(repo, names, tables)
    found = {}
    for name in names:
        if value := _read_loose(f"{repo.common_dir}/{name}"):
            found[name] = value
    # Second, as in git itself: pack-refs writes this file before it deletes the loose ones.
    if absent := [name for name in names if name not in found]:
        found |= _read_packed(f"{repo.common_dir}/packed-refs", absent)
    return found


def names_starting(repo: Repo, start: str) -> list[str]:
    """List the refs whose names are `start` and some more characters, other than a slash.

    Like `read`, this starts no git. It is for our own refs, of which there are few.
    """
    tables = files.read(f"{repo.common_dir}/reftable/tables.list")
    if tables is not None:
        return list(_ask_reftable(repo, [f"{start}*"], tables))
    folder, _, _ = start.rpartition("/")
    names = []
    with suppress(FileNotFoundError, NotADirectoryError):
        names = [f"{folder}/{name}" for name in os.listdir(f"{repo.common_dir}/{folder}")]
    with suppress(FileNotFoundError), open(f"{repo.common_dir}/packed-refs", "rb") as file:
        wanted = b" " + os.fsencode(start)
        part = _packed_part(file, os.fsencode(start))
        for rest in part.split(wanted)[1:]:
            names.append(start + os.fsdecode(rest.partition(b"\n")[0]))
    found = {name for name in names if name.startswith(start) and not name.endswith(".lock")}
    return sorted(name for name in found if "/" not in name.removeprefix(start))


def _read_loose(path: str) -> str | None:
    try:
        content = files.read(path)
    except IsADirectoryError:
        return None
    if content is None:
        return None
    value = content.decode(errors="replace").strip()
    if not is_oid(value):
        return BROKEN
    return value


def _read_reftable(repo: Repo, names: Sequence[str], tables: bytes) -> dict[str, str]:
    found = _ask_reftable(repo, names, tables)
    return {name: found[name] for name in names if name in found}


def _ask_reftable(repo: Repo, patterns: Sequence[str], tables: bytes) -> dict[str, str]:
    """Ask git, but only if the list of tables has changed: a listed table never does."""
    question = (repo.common_dir, *patterns)
    last_tables, answer = _last_listing.get(question, (None, {}))
    if tables != last_tables:
        answer = _list(repo, patterns)
        _last_listing[question] = (tables, answer)
    return answer


def _list(repo: Repo, patterns: Sequence[str]) -> dict[str, str]:
    listed = repo.git("for-each-ref", "--format=%(refname) %(objectname)", *patterns)
    return dict(line.split(" ") for line in listed.splitlines())


def _read_packed(path: str, names: Sequence[str]) -> dict[str, str]:
    """Look refs up in packed-refs, which can have megabytes of tags, without reading it all."""
    found = {}
    with suppress(FileNotFoundError), open(path, "rb") as file:
        for name in names:
            wanted = os.fsencode(name)
            part = _packed_part(file, wanted)
            end = part.find(b" %s\n" % wanted)
            if end > 0:
                start = part.rfind(b"\n", 0, end) + 1
                found[name] = part[start:end].decode()
    return found


def _packed_part(file: BinaryIO, wanted: bytes) -> bytes:
    """Return the part of packed-refs in which a ref would be."""
    file.seek(0)
    low, high = 0, os.fstat(file.fileno()).st_size
    if b" sorted " in file.readline():
        low, high = _bisect(file, high, wanted)
    file.seek(low)
    return file.read(high - low + _PACKED_CHUNK)


def _bisect(file: BinaryIO, size: int, wanted: bytes) -> tuple[int, int]:
    """Narrow a sorted packed-refs down to the offsets near which the wanted ref would be."""
    low, high = 0, size
    while high - low > _PACKED_CHUNK:
        middle = (low + high) // 2
        file.seek(middle)
        file.readline()  # the rest of the line that `middle` is in
        start = file.tell()
        line = file.readline()
        if line.startswith(b"^"):  # what the tag on the line before points to
            line = file.readline()
        _, _, name = line.rstrip(b"\n").partition(b" ")
        if line and name < wanted:
            low = start
        else:
            high = middle
    return low, high


def move(repo: Repo, name: str, new: str, old: str | None, lock: int) -> None:
    """Move a ref from `old` to `new`. Only whoever has `lock` may write this ref."""
    args = ("update-ref", "--no-deref", "-m", "mesh", name, new, old or "")
    for tries_left in reversed(range(_TRIES)):
        try:
            repo.git(*args, keep=[lock])
            return
        except GitError as error:
            # Another git had the ref's lock, or the whole reftable's, for longer than git waits.
            busy = "File exists" in error.message or "cannot lock references" in error.message
            if not (busy and tries_left):
                raise
            clear_lock(repo, name)


def discard(repo: Repo, name: str, *, expected: str | None) -> None:
    """Delete a ref that is only a copy of the remote's, unless it has moved from `expected`."""
    if expected == BROKEN:
        if read(repo, [name]).get(name) != BROKEN:
            return
        files.remove(f"{repo.common_dir}/{name}")  # git cannot delete a damaged file
        expected = read(repo, [name]).get(name)  # the file may have hidden a packed value
    if expected:
        with suppress(GitError):
            delete(repo, name, expected=expected)


def shallow(repo: Repo) -> list[str]:
    """List the commits at which a shallow fetch has cut the history."""
    listed = files.read(f"{repo.common_dir}/shallow") or b""
    return listed.decode(errors="replace").split()


def clear_lock(repo: Repo, name: str) -> None:
    """Wait for git's lock on one of our refs, and remove it if a killed writer left it."""
    path = f"{repo.common_dir}/{name}.lock"
    started = time.time()
    with suppress(FileNotFoundError, NotADirectoryError):
        while time.time() < min(started, os.stat(path).st_mtime) + _LOCK_SECONDS:
            time.sleep(_LOCK_POLL_SECONDS)
        os.unlink(path)


def commit(repo: Repo, revision: str) -> str | None:
    """Return the commit that `revision` names, if this clone has it."""
    args = ("rev-parse", "-q", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    done = repo.run(*args, env=OFFLINE)
    if done.returncode:
        return None
    return done.stdout.decode().strip()


def head(repo: Repo) -> tuple[str | None, str | None]:
    """Return the checkout's branch and commit: no branch if detached, and no commit if unborn."""
    content = os.fsdecode(files.read(f"{repo.git_dir}/HEAD") or b"").strip()
    if is_oid(content):
        return None, content
    name = content.removeprefix("ref: ")
    tip: str | None = read(repo, [name]).get(name, BROKEN)
    if tip == BROKEN:  # also in a reftable repository, whose HEAD file is a stand-in
        name = repo.ask("symbolic-ref", "-q", "HEAD") or ""
        tip = commit(repo, "HEAD")
    if not name.startswith("refs/"):
        return None, tip
    return name.removeprefix("refs/heads/"), tip


def has_commit(repo: Repo, oid: str) -> bool:
    """Say whether `oid` is the id of a commit that git can read."""
    return is_oid(oid) and bool(commit(repo, oid))


def merge_base(repo: Repo, one: str, *others: str) -> str | None:
    return repo.ask("merge-base", "--end-of-options", one, *others)


def merge_bases(repo: Repo, pairs: Sequence[tuple[str, str]]) -> dict[tuple[str, str], str]:
    """Return the merge base of each pair of commits that has one. Empty if a commit is missing."""
    ranges = [f"{one}...{other}" for one, other in pairs if is_oid(one) and is_oid(other)]
    # For each range git prints its two ends, the second first, and then each base after a "^".
    lines = (repo.ask("rev-parse", *ranges, "--") or "").split()
    found = {}
    for other, one, base in zip(lines, lines[1:], lines[2:], strict=False):
        if base.startswith("^") and is_oid(one):
            found[one, other] = base.removeprefix("^")
    return found


def contains(repo: Repo, commit: str) -> bool:
    """Say whether HEAD has `commit` in its history."""
    return is_ancestor(repo, commit, "HEAD")


def is_ancestor(repo: Repo, commit: str, tip: str) -> bool:
    """Say whether `tip` has `commit` in its history. It has not if this clone lacks either."""
    if commit == tip:
        return True
    done = repo.run("merge-base", "--is-ancestor", "--end-of-options", commit, tip, env=OFFLINE)
    return done.returncode == 0


def committed_at(repo: Repo, commit: str) -> int:
    """Return a commit's date, in seconds, or 0 if it cannot be read."""
    return int(repo.ask("rev-list", "-1", "--no-commit-header", "--format=%ct", commit, "--") or 0)


def symbolic(repo: Repo, name: str) -> str | None:
    """Return the ref that a symbolic ref of the whole clone, or the main worktree's HEAD, names."""
    if os.path.exists(f"{repo.common_dir}/reftable"):
        return repo.ask("symbolic-ref", "-q", "main-worktree/HEAD" if name == "HEAD" else name)
    content = os.fsdecode(files.read(f"{repo.common_dir}/{name}") or b"")
    if not content.startswith("ref: "):
        return None
    return content.removeprefix("ref: ").strip()


def default_branches(repo: Repo, remote: str) -> list[str]:
    """List the default branch's refs that exist: the remote's first, and then this clone's."""
    tracking = f"refs/remotes/{remote}/"
    candidates = ["main", "master", "trunk"]
    if remote_head := repo.ask("symbolic-ref", "-q", f"{tracking}HEAD"):
        candidates.insert(0, remote_head.removeprefix(tracking))
    for name in candidates:
        if found := _existing(repo, [tracking + name, f"refs/heads/{name}"]):
            return found
    configured = repo.ask("config", "init.defaultBranch")
    if not configured:
        return []
    return _existing(repo, [tracking + configured, f"refs/heads/{configured}"])


def _existing(repo: Repo, names: list[str]) -> list[str]:
    found = read(repo, names)
    return [name for name in names if name in found]


def under(repo: Repo, prefix: str) -> dict[str, str]:
    """Return the value of each ref whose name starts with `prefix`, which ends in a slash."""
    return _list(repo, [prefix])


def first_tips(repo: Repo, prefix: str, count: int) -> list[str]:
    """Return the values of the first `count` refs under `prefix`."""
    return repo.git("for-each-ref", f"--count={count}", "--format=%(objectname)", prefix).split()


def missing_objects(repo: Repo, tips: Iterable[str], *, beyond: Iterable[str]) -> list[str]:
    """List the objects that a partial clone lacks for `tips`, apart from those of `beyond`."""
    excluded = [f"^{oid}" for oid in beyond]
    return _missing(repo, *tips, *excluded)


def missing_from_trees(repo: Repo, commits: Iterable[str]) -> list[str]:
    """List the objects that a partial clone lacks for these commits, without their history."""
    return _missing(repo, "--no-walk", "--quiet", *commits)


def _missing(repo: Repo, *args: str) -> list[str]:
    listed = repo.ask("rev-list", "--objects", "--missing=print", *args, "--") or ""
    return [line[1:] for line in listed.split("\n") if line.startswith("?")]


def swap(repo: Repo, name: str, new: str, *, expected: str | None) -> None:
    """Move a ref only if it has the expected value. None expects no such ref."""
    repo.git("update-ref", "--no-deref", name, new, expected or "")


def delete(repo: Repo, name: str, *, expected: str) -> None:
    """Delete a ref only if it has the expected value."""
    repo.git("update-ref", "--no-deref", "-d", name, expected)


def history(repo: Repo, tip: str, *, beyond: Iterable[str]) -> list[str]:
    """List every commit of `tip` that is in none of `beyond`, the oldest first."""
    excluded = [f"^{oid}" for oid in beyond]
    return repo.git("rev-list", "--reverse", tip, *excluded, "--", env=OFFLINE).split()


def root_commits(repo: Repo, revision: str) -> list[str]:
    """Return the commits without parents in the history of `revision`."""
    return (repo.ask("rev-list", "--max-parents=0", revision, "--") or "").split()


def changed_outside_head(repo: Repo, revisions: Iterable[str], names: Sequence[str]) -> bool:
    """Say whether a commit of `revisions` that HEAD lacks changes one of these files.

    Revisions that this clone does not have are passed over.
    """
    asked = ("rev-list", "--ignore-missing", "--full-history", "-1", *revisions, "--not", "HEAD")
    return bool(repo.run(*asked, "--", *names, env=OFFLINE).stdout)


def in_head(repo: Repo, commits: Sequence[str]) -> set[str]:
    """Return those of `commits` that are in the history of HEAD."""
    given = ("--ignore-missing", *commits)
    known = repo.run("rev-list", "--no-walk", *given, "--", env=OFFLINE).stdout
    outside = repo.run("rev-list", *given, "--not", "HEAD", "--", env=OFFLINE).stdout
    return set(known.decode().split()) - set(outside.decode().split())
