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
    """The execution's turn, while it is running."""
    found: Json | None = tx.marks.get(f"turn {execution}")
    return found


def baseline(tx: Tx, execution: str) -> Json | None:
    """The checkout as that turn found it. It can be large, so it is kept apart."""
    found: Json | None = tx.marks.get(f"baseline {execution}")
    return found


def open_turn(tx: Tx, execution: str, turn: Json, baseline: Json) -> None:
    tx.marks.set(f"baseline {execution}", baseline)
    tx.marks.set(f"turn {execution}", turn)


def close_turn(tx: Tx, execution: str) -> tuple[Json | None, Json | None]:
    """The turn and its baseline. Of two hooks that see one stop, one gets them."""
    turn = tx.marks.take(f"turn {execution}")
    return turn, turn and tx.marks.take(f"baseline {execution}")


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
