"""Whether a branch can have landed, judged with at most one git.

Finding the commit that landed it takes about ten, and most branches have not landed.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache

from gitmesh.git import trees
from gitmesh.git.merge import File, Merger, Missing, Side
from gitmesh.git.repo import GitError

_FILES = 20
_LOG = ("log", "-500", "--full-history", "-m", "--raw", "-z", "--no-abbrev", "--no-renames")
_WRITTEN = r":\d+ 1[02]0\d+ \w+ (\w+) \w\0([^\0]+)\0"  # a file's or link's new blob, and its path


class Traces:
    def __init__(self, merger: Merger) -> None:
        self._merger = merger
        self._versions = cache(self._list_versions)  # most branches ask the same

    def may_have_landed(self, base: str, revision: str, tip: str) -> bool:
        """Say whether `tip` has changed a branch's files, and ever had a line that it added."""
        changed = self._merger.touched(base, Side(revision)).paths
        shared = sorted(changed & self._merger.touched(base, Side(tip)).paths)
        if not shared:
            return False
        try:
            added = {path: self._added(base, revision, path) for path in shared[:_FILES]}
            if not any(added.values()):
                return True  # a deletion leaves no line to look for
            versions = self._versions(base, tip, tuple(added))
            return any(added[path] & self._lines((blob, trees.FILE)) for blob, path in versions)
        except (GitError, Missing):
            return True

    def lacks_every_line(
        self, base: str, revision: str, tips: Sequence[str], versions: set[tuple[str, str]]
    ) -> bool:
        """Say whether a branch adds lines, and none is in `tips` or in these versions of files."""
        try:
            changed = sorted(self._merger.touched(base, Side(revision)).paths)
            added = {path: self._added(base, revision, path) for path in changed[:_FILES]}
            for path, lines in added.items():
                files = [self._merger.file(tip, path) for tip in tips]
                files += [(blob, trees.FILE) for blob, name in versions if name == path]
                if any(lines & self._lines(file) for file in set(files)):
                    return False
        except (GitError, Missing):
            return False
        return any(added.values())

    def _added(self, base: str, revision: str, path: str) -> set[bytes]:
        before, after = (self._merger.file(commit, path) for commit in (base, revision))
        return self._lines(after) - self._lines(before)

    def _list_versions(self, base: str, tip: str, paths: tuple[str, ...]) -> set[tuple[str, str]]:
        """Return each blob that these files have had on `tip` since `base`, with its path."""
        listed = self._merger.scratch.git(*_LOG, "--format=", tip, f"^{base}", "--", *paths)
        return {(blob, path) for blob, path in re.findall(_WRITTEN, listed) if path in paths}

    def _lines(self, file: File) -> set[bytes]:
        blob, mode = file or (None, None)
        if blob is None or mode == trees.SUBMODULE:
            return set()
        return {line.strip() for line in self._merger.objects.read(blob).splitlines()}
