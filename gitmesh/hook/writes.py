"""The files that a tool call writes: where they are, their claims and their conflicts.

A prompt comes here too, and writes nothing, so claims are imported where they are used.
"""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

from gitmesh import paths
from gitmesh.domain.core.tx import Step, Tx
from gitmesh.domain.identity import checkouts
from gitmesh.events import Event
from gitmesh.git import worktree
from gitmesh.git.repo import Repo
from gitmesh.store import mark_keys

if TYPE_CHECKING:
    from gitmesh.views.sections import Section

Written = tuple[Repo, list[str]]  # a checkout, and paths in it
_WORDS = 64  # of a shell command that are tried as paths
_SEPARATORS = str.maketrans("\"'`;&|<>()=", " " * 11)
_FILES = 2000  # of a directory that are looked at
_FILE_CLOCK_LAG = 50  # milliseconds by which files' times may be behind


def located(tx: Tx, event: Event) -> list[Written]:
    """Return an event's claimable paths, under the checkouts that contain them."""
    from gitmesh.domain.claims import claims

    return [(repo, claims.claimable(tx, names)) for repo, names in _named(tx, event).values()]


def _named(tx: Tx, event: Event) -> dict[str, Written]:
    found: dict[str, Written] = {}
    for repo, path in paths.locate_written(tx.repo, event.cwd, event.paths):
        _, names = found.setdefault(repo.git_dir, (repo, []))
        names.append(path)
    return found


def all_written(tx: Tx, event: Event, since: int) -> dict[str, Written]:
    """Return what a tool call may have written, lock files too, by its checkout's git directory."""
    if event.kind == "after_write":
        return _named(tx, event)
    if event.command and tx.repo.root:
        return {tx.repo.git_dir: (tx.repo, _by_shell(tx, event, since - _FILE_CLOCK_LAG))}
    return {}


def _by_shell(tx: Tx, event: Event, since: int) -> list[str]:
    """Find the changed files that matter to other checkouts, without the cost of `git status`.

    Those are the files that the command names, lock files, and files that others have claimed.
    """
    from gitmesh.domain.claims import claims

    repo = tx.repo
    words = (event.command or "")[:4096].translate(_SEPARATORS).split()
    typed = [word for word in dict.fromkeys(words) if not word.startswith("-")]
    possible = []
    for word in [repo.root or ".", ".", *typed[:_WORDS]]:
        place = paths.locate(repo, event.cwd, word)
        if place and place[0].git_dir == repo.git_dir:
            _, path = place
            possible += _lock_files(tx, path) if os.path.isdir(f"{repo.root}/{path}") else [path]

    here = checkouts.id_of(tx)
    written = [claim for claim in claims.live(tx) if not claim.explicit]
    own = {claim.path for claim in written if claim.checkout == here}
    claimed = {claim.path for claim in written if claim.checkout != here}
    for path in claimed:
        possible += files_in(repo, path)
    changed = [name for name in possible if worktree.changed_at(repo, name) >= since]
    if missing := {name for name in changed if not worktree.mode(repo, name)}:
        from gitmesh.git.index_file import IndexFile  # most commands change nothing

        index = IndexFile(repo)
        never_here = {name for name in missing if not index.may_be_edited(name)}
        changed = [name for name in changed if name not in never_here]
    # The command may also have fetched another computer's change to a file of ours.
    return changed + [path for path in own & claimed if not path.endswith("/")]


def _lock_files(tx: Tx, directory: str) -> list[str]:
    names = []
    with suppress(OSError):
        names = os.listdir(f"{tx.repo.root}/{directory}")[:_FILES]
    inside = (os.path.join(directory, name) for name in names)
    return [path for path in inside if tx.config.is_unclaimable(path)]


def files_in(repo: Repo, path: str) -> list[str]:
    """Return the files that a claim's path stands for: itself, or a rolled-up directory's."""
    if not path.endswith("/"):
        return [path]
    return list(islice(_walk(f"{repo.root}/", path), _FILES))


def _walk(root: str, directory: str) -> Iterator[str]:
    for folder, _, names in os.walk(root + directory):
        for name in names:
            yield os.path.join(folder, name).removeprefix(root)


def conflicts(
    tx: Tx, repo: Repo, names: list[str], committing: Collection[str] = ()
) -> list[Section]:
    """Merge those of `names` that other checkouts have changed, and word what is new."""
    suspects = []
    if names:
        from gitmesh.domain.claims import elsewhere  # most hooks follow no write

        suspects = elsewhere.suspects(tx, repo, names)
    if not suspects and not tx.marks.under(mark_keys.verdicts_of(checkouts.id_of(tx, repo))):
        return []
    from gitmesh.views import conflict_notices  # and most writes overlap nothing

    return conflict_notices.sections(tx, repo, suspects, committing)


def claim(tx: Tx, event: Event) -> list[Step]:
    """Plan the claims for what an event wrote, but for the files that git ignores."""
    from gitmesh.domain.claims import claims, writers

    steps: list[Step] = []
    for repo, names in located(tx, event):
        writers.add_caller(tx, checkouts.id_of(tx, repo), names)
        writers.note_author(tx, repo, names)
        if not claims.unclaimed(tx, repo, names):
            continue
        ignored = worktree.ignored(repo, names)
        if kept := [name for name in names if name not in ignored]:
            steps.append(partial(claims.claim_written, repo=repo, names=kept, source="observed"))
    return steps
