"""What this clone knows, and no record says: whose turn is running, and who has uncommitted writes.

It changes with every tool call and matters only within a checkout, so it is kept in marks.
"""

from __future__ import annotations

from collections.abc import Iterable
from itertools import islice

from gitmesh.domain.tx import Tx
from gitmesh.records import limits
from gitmesh.records.envelope import Json


def turn(tx: Tx, execution: str) -> Json | None:
    """The execution's turn, until it is journalled. A hook killed on the way leaves it open."""
    found: Json | None = tx.marks.get(f"turn {execution}")
    return found if found and not tx.session.has(found["run"]) else None


def baseline(tx: Tx, execution: str) -> Json | None:
    """The checkout as that turn found it. It can be large, so it is kept apart."""
    found: Json | None = turn(tx, execution) and tx.marks.get(f"baseline {execution}")
    return found


def open_turn(tx: Tx, execution: str, turn: Json, baseline: Json) -> None:
    forget_turn(tx, execution)
    tx.marks.set(f"baseline {execution}", baseline)
    tx.marks.set(f"turn {execution}", turn)


def tally(tx: Tx, run: str) -> Json:
    """The marks of a turn, each by the part of its key that follows the run's id."""
    found = tx.marks.starting(f"{run} ")
    return {key.removeprefix(f"{run} "): value for key, value in found.items()}


def forget_turn(tx: Tx, execution: str) -> None:
    if last := tx.marks.take(f"turn {execution}"):
        tx.marks.take(f"baseline {execution}")
        tx.marks.forget(f"{last['run']} ")


def writers(tx: Tx, checkout: str, path: str) -> list[str] | None:
    """The parties that have written a file since its last commit, in order. None if unknown."""
    found: list[str] | None = tx.marks.get(f"writers {checkout} {path}")
    return found


def note_writer(tx: Tx, checkout: str, paths: Iterable[str]) -> None:
    for path in islice(paths, limits.PATHS):
        known = writers(tx, checkout, path) or []
        if tx.actor.party not in known:
            tx.marks.set(f"writers {checkout} {path}", [*known, tx.actor.party])


def note_committed(tx: Tx, checkout: str, paths: Iterable[str]) -> None:
    for path in islice(paths, limits.PATHS):
        tx.marks.set(f"writers {checkout} {path}", [])
