"""Reading and moving refs. Every move names the value that it expects."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence

from gitmesh import files
from gitmesh.git.repo import OFFLINE, GitError, Repo

BROKEN = "broken"
_LOCK_PATIENCE = 2.0  # seconds; git's own housekeeping holds a ref's lock for milliseconds


def is_oid(text: str) -> bool:
    return len(text) >= 40 and not text.strip("0123456789abcdef")


def read(repo: Repo, names: Sequence[str]) -> dict[str, str]:
    """The values of those refs that exist; BROKEN for a damaged file.

    Every read of the mesh starts here, and opening the files takes a twentieth of starting git.
    """
    if os.path.isdir(f"{repo.common_dir}/reftable"):
        listed = repo.git("for-each-ref", "--format=%(refname) %(objectname)", *names)
        found = dict(line.split(" ") for line in listed.splitlines())
        return {name: found[name] for name in names if name in found}
    found = {}
    for name in names:
        path = f"{repo.common_dir}/{name}"
        if (content := None if os.path.isdir(path) else files.read(path)) is not None:
            value = content.decode(errors="replace").strip()
            found[name] = value if is_oid(value) else BROKEN
    # Second, as in git itself: pack-refs writes this file before it deletes the loose ones.
    packed = files.read(f"{repo.common_dir}/packed-refs") or b""
    for name in names:
        if name not in found and (end := packed.find(os.fsencode(f" {name}\n"))) > 0:
            found[name] = packed[packed.rfind(b"\n", 0, end) + 1 : end].decode()
    return found


def move(repo: Repo, name: str, new: str, old: str | None, lock: int) -> None:
    """Compare and swap, for a ref that is written only by whoever holds `lock`."""
    args = ("update-ref", "--no-deref", "-m", "mesh", name, new, old or "")
    try:
        repo.git(*args, keep=[lock])
    except GitError:
        if not os.path.exists(f"{repo.common_dir}/{name}.lock"):
            raise
        clear_lock(repo, name)
        repo.git(*args, keep=[lock])


def clear_lock(repo: Repo, name: str) -> None:
    """Wait for git's lock on one of our refs, and remove it if a killed writer left it."""
    path = f"{repo.common_dir}/{name}.lock"
    deadline = time.time() + _LOCK_PATIENCE
    try:
        while time.time() < min(deadline, os.stat(path).st_mtime + _LOCK_PATIENCE):
            time.sleep(0.02)
        os.unlink(path)
    except FileNotFoundError:
        pass


def commit(repo: Repo, revision: str) -> str | None:
    """The commit that `revision` names, if this clone has it."""
    asked = ("rev-parse", "-q", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    done = repo.run(*asked, env=OFFLINE)
    return None if done.returncode else done.stdout.decode().strip()


def merge_base(repo: Repo, one: str, *others: str) -> str | None:
    return repo.ask("merge-base", "--end-of-options", one, *others)


def default_branches(repo: Repo, remote: str) -> list[str]:
    """The default branch: as the remote has it, then as this clone has it, where each exists."""
    tracking = f"refs/remotes/{remote}/"
    named = repo.ask("symbolic-ref", "-q", f"{tracking}HEAD")
    usual = ["main", "master", "trunk"]
    for name in [named.removeprefix(tracking), *usual] if named else usual:
        if found := _existing(repo, [tracking + name, f"refs/heads/{name}"]):
            return found
    own = repo.ask("config", "init.defaultBranch")
    return _existing(repo, [tracking + own, f"refs/heads/{own}"]) if own else []


def _existing(repo: Repo, names: list[str]) -> list[str]:
    found = read(repo, names)
    return [name for name in names if name in found]
