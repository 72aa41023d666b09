"""Changes to files that are not ours, journalled so that `uninstall` can undo each one."""

import base64
import hashlib
import json
import os
from collections.abc import Callable
from contextlib import suppress
from typing import TypedDict

from gitmesh import files
from gitmesh.git.repo import Repo

Strip = Callable[[bytes], bytes | None]
_EXCLUDE_MARK = b"# gitmesh\n"


class _Entry(TypedDict):
    before: str | None  # base64; None where we made the file
    after: str  # the digest of what we wrote; empty once someone else has changed the file too
    made: list[str]  # directories


class Edits:
    """`changes` says what was done or, on a dry run, what would be."""

    def __init__(self, repo: Repo, *, dry_run: bool = False) -> None:
        self.repo = repo
        self.dry_run = dry_run
        self.changes: list[str] = []
        self._journal_path = f"{repo.mesh_dir}/edits.json"
        self._journal: dict[str, _Entry] = {}
        with suppress(ValueError):  # without its journal, `restore` still strips our part
            self._journal = json.loads(files.read(self._journal_path) or b"{}")
        self._exclude_path = f"{repo.common_dir}/info/exclude"

    def paths(self) -> list[str]:
        """Every file that has been written and not yet restored."""
        return [os.path.normpath(os.path.join(self.repo.common_dir, key)) for key in self._journal]

    def write(self, path: str, data: bytes, mode: int = 0o666) -> None:
        """Set the file's content, remembering what it was the first time."""
        current = files.read(path)
        if current == data:
            return
        if f"wrote {self.shown(path)}" not in self.changes:
            self.note(f"{'wrote' if current is None else 'edited'} {self.shown(path)}")
        if self.dry_run:
            return
        before = None if current is None else base64.b64encode(current).decode()
        first: _Entry = {"before": before, "after": _digest(current), "made": _absent(path)}
        entry = self._journal.setdefault(self._key(path), first)
        if current is None:
            entry["before"] = None
        untouched = current is None or entry["after"] == _digest(current)
        entry["after"] = _digest(data) if untouched else ""
        self._save()
        files.replace(path, data, mode)

    def restore(self, path: str, strip: Strip) -> None:
        """Put the file back as it was. If it has changed since, `strip` takes out our part.

        `strip` returns the content to keep, or None where nothing else is left.
        """
        entry = self._journal.pop(self._key(path), None)
        current = files.read(path)
        if current is not None:
            if entry and entry["after"] == _digest(current):
                wanted = None if entry["before"] is None else base64.b64decode(entry["before"])
            else:
                wanted = strip(current)
            if wanted != current:
                self._put_back(path, wanted)
        if entry and not self.dry_run:
            for directory in entry["made"]:
                if os.path.isdir(directory) and not os.listdir(directory):
                    os.rmdir(directory)
            self._save()

    def exclude(self, path: str) -> None:
        """Keep `path`, from a checkout's root, out of `git status` in every worktree."""
        current = files.read(self._exclude_path) or b""
        line = f"/{path}".encode()
        if line not in current.splitlines():
            gap = b"\n" if current and not current.endswith(b"\n") else b""
            self.write(self._exclude_path, current + gap + _EXCLUDE_MARK + line + b"\n")

    def restore_excludes(self) -> None:
        def strip(content: bytes) -> bytes:
            first, *rest = content.split(_EXCLUDE_MARK)
            return first + b"".join(part.partition(b"\n")[2] for part in rest)

        self.restore(self._exclude_path, strip)

    def note(self, change: str) -> None:
        if change not in self.changes:
            self.changes.append(change)

    def shown(self, path: str) -> str:
        return path.removeprefix(f"{self.repo.root}/")

    def _put_back(self, path: str, content: bytes | None) -> None:
        self.note(f"{'removed' if content is None else 'restored'} {self.shown(path)}")
        if self.dry_run:
            return
        if content is None:
            files.remove(path)
        else:
            files.replace(path, content)

    def _key(self, path: str) -> str:
        """Relative, so that the journal survives a move of the repository."""
        return os.path.relpath(path, self.repo.common_dir)

    def _save(self) -> None:
        files.replace(self._journal_path, json.dumps(self._journal, indent=1).encode(), 0o600)


def _digest(content: bytes | None) -> str:
    return hashlib.sha256(content or b"").hexdigest()


def _absent(path: str) -> list[str]:
    """The directories above `path` that do not exist, innermost first."""
    parent = os.path.dirname(path)
    return [] if os.path.isdir(parent) else [parent, *_absent(parent)]
