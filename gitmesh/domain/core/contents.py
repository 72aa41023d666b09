"""The content of a checkout. Evidence is pinned to it, and later compared with the reader's."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from itertools import accumulate
from typing import TYPE_CHECKING, TypeVar

from gitmesh import paths
from gitmesh.git import committed, worktree
from gitmesh.git.repo import GitError, Repo
from gitmesh.records import ids, limits
from gitmesh.store.slow_work import SlowWork
from gitmesh.structs import Struct

if TYPE_CHECKING:
    from gitmesh.json_types.memory import Age
    from gitmesh.records.fields import Pin

T = TypeVar("T")
_Pairs = dict[str, tuple[str, str]]  # the old and the new value, by path

# The bytes of a record that untracked files may take. If they do not all fit, it names a few.
_ROOM_FOR_ALL = 1150
_ROOM_FOR_SOME = 650
_ENTRY_BYTES = 48  # besides a file's name: its blob id, and JSON's punctuation
_SURPLUS_PLACES = 4  # the directories or files that stand for the rest


class Comparison(Struct):
    """How the content that evidence was pinned to compares with a checkout's."""

    age: Age
    changed: list[str]


class _Older(Struct):
    """What a revision had of each file whose blob, or whose mode, may differ here."""

    blobs: dict[str, str]
    modes: dict[str, str]


class Content:
    """A checkout's content at one moment. Each question to git is asked once, when needed."""

    def __init__(self, repo: Repo, slow_work: SlowWork | None = None) -> None:
        self.repo = repo
        self._slow_work = slow_work or SlowWork()
        self._blobs: dict[str, str] = {}
        self._expected: set[str] = set()
        self._older: dict[str, _Older | None] = {}

    def _ask(self, work: Callable[[], T], *question: str) -> T:
        """Get an answer that takes git, and so is not worked out under the write lock."""
        return self._slow_work.result((self.repo.git_dir, *question), work)

    @cached_property
    def status(self) -> worktree.Status:
        return self._ask(lambda: worktree.status(self.repo), "status")

    def expect(self, names: Iterable[str]) -> None:
        """Have these files hashed along with the next that are asked for, by the same process."""
        self._expected.update(names)

    def blobs(self, names: Iterable[str]) -> dict[str, str]:
        """Return the blob id of each file as it is on disk."""
        names = list(names)
        if not self._blobs.keys() >= set(names):
            unhashed = sorted(self._expected.union(names) - self._blobs.keys())
            from gitmesh.git import hashing  # most hooks hash nothing

            hash_them = partial(hashing.blobs, self.repo, unhashed)
            self._blobs |= self._ask(hash_them, "blobs", *unhashed)
        return {name: self._blobs[name] for name in names}

    @cached_property
    def uncommitted(self) -> dict[str, str]:
        """The blob id of each file that differs from HEAD."""
        return self._ask(self._find_uncommitted, "uncommitted")

    def _find_uncommitted(self) -> dict[str, str]:
        in_head = self.status.changed
        return {name: blob for name, blob in self.blobs(in_head).items() if blob != in_head[name]}

    def changed_paths(self) -> list[str]:
        """Return the uncommitted files as a record can name them."""
        surplus = self._surplus()
        named = [name for name in self.uncommitted if name not in surplus]
        named += paths.roll_up(surplus, most=_SURPLUS_PLACES)
        return paths.roll_up(map(paths.canonical, named))

    def _surplus(self) -> set[str]:
        """Return the untracked files that a record has no room for: all but the newest few.

        A checkout may have hundreds, such as generated data, and every check would repeat them.
        """
        untracked = sorted(self.status.untracked.intersection(self.uncommitted))
        if sum(map(_entry_bytes, untracked)) <= _ROOM_FOR_ALL:
            return set()
        untracked.sort(key=lambda name: -worktree.changed_at(self.repo, name))
        sizes = accumulate(map(_entry_bytes, untracked))
        return {name for name, size in zip(untracked, sizes, strict=True) if size > _ROOM_FOR_SOME}

    @cached_property
    def uncommitted_modes(self) -> dict[str, str]:
        """The mode of each file, and the commit of each submodule, that differs from HEAD."""
        tracked = {name: now for name, (_, now) in self.status.modes.items()}
        return tracked | worktree.untracked_modes(self.repo, self.status.untracked)

    @cached_property
    def _head(self) -> committed.Tree:
        if self.status.revision is None:
            return committed.Tree()
        return self._ask(partial(committed.tree, self.repo, self.status.revision), "tree")

    @cached_property
    def digest(self) -> str:
        """A digest of every file and its mode. Committing a change does not alter it."""
        return self._ask(self._digest_files, "digest")

    def _digest_files(self) -> str:
        modes = self._head.modes | self.uncommitted_modes
        return _digest(self._head.blobs | self.uncommitted, modes)

    @property
    def digest_without_modes(self) -> str:
        """The digest as it is in a pin that has no `modes`."""
        return _digest(self._head.blobs | self.uncommitted, {})

    @property
    def committed_digest(self) -> str:
        """The digest that a clean checkout of HEAD would have."""
        return _digest(self._head.blobs, self._head.modes)

    def pin(self, also: Iterable[str] = ()) -> Pin:
        """Describe this content for a record: its uncommitted files, and those in `also`."""
        named = [name for name in also if not os.path.isdir(f"{self.repo.root}/{name}")]
        digest = self.digest  # first, as this asks git nearly all that the rest needs
        files = self.blobs(named) | self.uncommitted
        surplus = self._surplus().difference(named)
        kept_files = _storable(files, surplus)
        kept_modes = _storable(self.uncommitted_modes, surplus)
        return {
            "revision": self.status.revision,
            "files": kept_files,
            "complete": kept_files == files and kept_modes == self.uncommitted_modes,
            "content": digest,
            "modes": kept_modes,
        }

    def compare(self, pin: Pin, scope: Sequence[str] = ()) -> Comparison:
        """Say whether the files in `scope`, or with none any files, have changed since a pin."""
        if self.repo.root is None:
            return Comparison(age="unknown", changed=[])
        pinned = _within(scope, pin["files"])
        covers_scope = bool(scope) and all(place in pinned for place in scope)
        changed: set[str] = set()
        if not covers_scope and pin["complete"] and (older := self._at(pin["revision"])):
            pinned = _within(scope, older.blobs) | pinned
            changed.update(_within(scope, self._changed_modes(pin, older)))
            covers_scope = True
        elif not covers_scope and pin["content"] != self._digest_like(pin):
            pinned = _within(scope, self._tracked_at(pin)) | pinned
        changed.update(name for name, blob in self.blobs(pinned).items() if blob != pinned[name])
        if changed:
            return Comparison(age="stale", changed=sorted(map(paths.canonical, changed)))
        if covers_scope or pin["content"] == self._digest_like(pin):
            return Comparison(age="current", changed=[])
        return Comparison(age="unknown", changed=[])

    def _tracked_at(self, pin: Pin) -> dict[str, str]:
        """Return what a pin that left out untracked files still implies of the tracked ones."""
        if len(pin["files"]) >= limits.PATHS:
            return {}  # it may have left out tracked files too
        older = self._at(pin["revision"])
        in_commit = older.blobs if older else {}
        return {
            name: blob
            for name, blob in in_commit.items()
            if blob != worktree.ABSENT and _is_storable(name)
        }

    def _digest_like(self, pin: Pin) -> str:
        return self.digest if "modes" in pin else self.digest_without_modes

    def _changed_modes(self, pin: Pin, older: _Older) -> dict[str, str]:
        """Return the paths whose mode is not the pinned one, each with that mode."""
        then = older.modes | pin.get("modes", {})
        if "modes" not in pin:  # it says nothing of the modes of its uncommitted files
            then = {name: mode for name, mode in then.items() if name not in pin["files"]}
        now = self.uncommitted_modes
        if unknown := then.keys() - now.keys():
            now = {name: self._head.modes.get(name, worktree.PLAIN) for name in unknown} | now
        return {name: mode for name, mode in then.items() if now[name] != mode}

    def _at(self, revision: str | None) -> _Older | None:
        """Compare this content with a revision. None if this clone does not have it."""
        head = self.status.revision
        modes = dict.fromkeys(self.uncommitted_modes, worktree.PLAIN)
        modes |= {name: in_head for name, (in_head, _) in self.status.modes.items()}
        if revision == head:
            return _Older(blobs=self.status.changed, modes=modes)
        if revision is None or head is None:
            return None
        if revision not in self._older:
            self._older[revision] = self._difference(revision, head)
        older = self._older[revision]
        if older is None:
            return None
        return _Older(blobs=self.status.changed | older.blobs, modes=modes | older.modes)

    def _difference(self, revision: str, head: str) -> _Older | None:
        def ask_git() -> tuple[_Pairs, _Pairs] | None:
            try:
                return committed.blob_and_mode_differences(self.repo, revision, head)
            except GitError:
                return None

        differences = self._ask(ask_git, "difference", revision, head)
        if differences is None:
            return None
        blobs, modes = differences
        for name, (_, in_head) in blobs.items():
            if name not in self.status.changed:
                self._blobs[name] = in_head  # known now without reading the file
        return _Older(
            blobs={name: old for name, (old, _) in blobs.items()},
            modes={name: old for name, (old, _) in modes.items()},
        )


def _entry_bytes(name: str) -> int:
    """Return the room that a file takes in an attempt, which names it in its pin and its paths."""
    return 2 * len(json.dumps(name)) + _ENTRY_BYTES  # a letter outside ASCII takes six bytes


def _digest(blobs: dict[str, str], modes: dict[str, str]) -> str:
    lines = [f"{blob} {name}" for name, blob in blobs.items() if blob != worktree.ABSENT]
    lines += [f"mode {mode} {name}" for name, mode in modes.items() if mode != worktree.PLAIN]
    return ids.digest(*sorted(lines)).hex()[:40]


def _storable(by_name: dict[str, str], left_out: set[str]) -> dict[str, str]:
    """Keep as many entries as fit in a record."""
    names = [name for name in by_name if _is_storable(name) and name not in left_out]
    return {name: by_name[name] for name in names[: limits.PATHS]}


def _is_storable(name: str) -> bool:
    return paths.canonical(name) == name and limits.is_path(name)


def _within(scope: Sequence[str], files: dict[str, str]) -> dict[str, str]:
    if not scope:
        return files
    return {
        name: blob
        for name, blob in files.items()
        if any(paths.covers(place, None, name) for place in scope)
    }
