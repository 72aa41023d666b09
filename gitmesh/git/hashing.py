"""The blobs that git would make of the files on disk."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable

from gitmesh.git import blob_cache, worktree
from gitmesh.git.repo import Repo
from gitmesh.git.worktree import ABSENT


def blobs(repo: Repo, paths: Iterable[str], *, store: str | None = None) -> dict[str, str]:
    """Return the blob that git would make of each file on disk. `store` is where to write them."""
    command = ["hash-object"]
    env = None
    if store:
        command.append("-w")
        env = {"GIT_OBJECT_DIRECTORY": store}
    found = {}
    regular = []
    links = []
    for path in paths:
        file_mode = worktree.mode(repo, path)
        if not file_mode or _is_behind_link(repo, path):
            found[path] = ABSENT
        elif file_mode == stat.S_IFLNK:
            links.append(path)
        else:
            regular.append(path)
    if links:
        found.update(zip(links, _link_blobs(repo, links, command, env), strict=True))

    def hash_files(names: list[str]) -> dict[str, str]:
        if not names:
            return {}
        listed = b"".join(_c_quoted(name) + b"\n" for name in names)
        args = ("-c", "core.safecrlf=false", *command, "--stdin-paths")
        return dict(zip(names, repo.git(*args, stdin=listed, env=env).split(), strict=True))

    if store or not regular:
        return found | hash_files(regular)
    return found | blob_cache.blobs(repo, regular, hash_files)


def _link_blobs(
    repo: Repo, links: list[str], command: list[str], env: dict[str, str] | None
) -> list[str]:
    """Hash the links' targets. git would follow a link, so each target is put in a file."""
    import tempfile  # few changes have a link

    with tempfile.TemporaryDirectory(prefix="gitmesh-") as folder:
        listed = b""
        for number, link in enumerate(links):
            with open(f"{folder}/{number}", "wb") as file:
                file.write(os.fsencode(os.readlink(f"{repo.root}/{link}")))
            listed += _c_quoted(file.name) + b"\n"
        return repo.git(*command, "--no-filters", "--stdin-paths", stdin=listed, env=env).split()


def _is_behind_link(repo: Repo, path: str) -> bool:
    """Say whether a link stands where a directory did. What is behind it is not this checkout's."""
    directory = os.path.dirname(f"{repo.root}/{path}")
    return os.path.realpath(directory) != directory


def _c_quoted(path: str) -> bytes:
    """Quote a path for a git command that reads one path a line."""
    raw = os.fsencode(path)
    raw = raw.replace(b"\\", b"\\\\").replace(b'"', b'\\"')
    raw = raw.replace(b"\n", b"\\n").replace(b"\r", b"\\r")
    return b'"' + raw + b'"'
