"""A cursor is the index's epoch and a count of arrivals: a time would miss what comes late."""

from __future__ import annotations

from gitmesh.domain.tx import Tx


def current(tx: Tx, seq: int | None = None) -> str:
    return f"{tx.session.state['epoch']}:{seq or tx.session.last_seq()}"


def read(tx: Tx, cursor: str | None) -> tuple[int | None, str | None]:
    """The place that a cursor names or, for one that names none, why."""
    if cursor is None:
        return None, None
    epoch, _, seq = cursor.strip().lower().partition(":")
    if not (seq.isdecimal() and len(seq) < 19):
        return None, "that is not a cursor"
    if epoch != tx.session.state["epoch"] or int(seq) > tx.session.last_seq():
        return None, "that cursor is from another clone, or from before the index was rebuilt"
    return int(seq), None
