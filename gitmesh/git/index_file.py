"""Looking files up in git's index, by reading it: a hook does that for every other worktree.

Only versions 2 and 3 of the format are read. What they cannot show is unknown, and git is asked.
"""

from __future__ import annotations

import os

from gitmesh import files
from gitmesh.git.repo import Repo

_HEADERS = (b"DIRC\0\0\0\2", b"DIRC\0\0\0\3")
# An entry is ten numbers of four bytes, a blob id, two or four bytes of flags, and then its path.
_SECONDS, _NANOSECONDS, _MODE, _SIZE = 8, 12, 24, 36  # where each is
_BLOB = slice(40, 60)
_FLAGS = slice(60, 62)
_EXTENDED = 0x4000  # the flag which says that two more bytes of flags follow
_SKIP_WORKTREE = 0x40  # in the first of those


class IndexFile:
    def __init__(self, repo: Repo) -> None:
        self._root = repo.root
        content = files.read(f"{repo.git_dir}/index") or b""
        is_split = any(name.startswith("sharedindex.") for name in os.listdir(repo.git_dir))
        self.is_readable = content.startswith(_HEADERS) and not is_split
        self._content = content if self.is_readable else b""

    def blob(self, path: str) -> str | None:
        """Return the blob that is staged or committed for a file, or None if it is untracked."""
        entry = self._entry(path)
        return entry[_BLOB].hex() if entry else None

    def mode(self, path: str) -> int | None:
        """Return a file's mode, or None if it is untracked."""
        entry = self._entry(path)
        return _number(entry, _MODE) if entry else None

    def may_be_edited(self, path: str) -> bool:
        """Say whether the file on disk may differ from the index, going by its time and size."""
        entry = self._entry(path)
        try:
            found = os.lstat(f"{self._root}/{path}")
        except OSError:
            if entry is None:
                return not self.is_readable
            is_left_out = len(entry) > _FLAGS.stop and entry[_FLAGS.stop] & _SKIP_WORKTREE
            return not is_left_out  # of a sparse checkout
        if entry is None:
            return True
        seconds, nanoseconds = divmod(found.st_mtime_ns, 10**9)
        return (
            _number(entry, _SIZE) != found.st_size
            or _number(entry, _SECONDS) != seconds
            or _number(entry, _NANOSECONDS) not in (0, nanoseconds)  # some gits store none
        )

    def _entry(self, path: str) -> bytes | None:
        """Return what stands before a path in its entry. Its flags include the path's length."""
        name = os.fsencode(path)
        plain = len(name).to_bytes(2)
        at = self._content.find(plain + name + b"\0")
        if at >= _FLAGS.start:
            return self._content[at - _FLAGS.start : at + len(plain)]
        extended = (_EXTENDED | len(name)).to_bytes(2)
        for more in (b"\x40\0", b"\x20\0"):  # skip-worktree, and intent-to-add
            at = self._content.find(extended + more + name + b"\0")
            if at >= _FLAGS.start:
                return self._content[at - _FLAGS.start : at + len(extended + more)]
        return None


def _number(entry: bytes, at: int) -> int:
    return int.from_bytes(entry[at : at + 4])
