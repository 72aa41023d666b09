"""A cursor is the index's epoch and a count of arrivals. A time would miss what comes late."""

from __future__ import annotations

import re

from gitmesh.domain.core.tx import Tx
from gitmesh.errors import Invalid
from gitmesh.records import clock
from gitmesh.store import queries
from gitmesh.structs import Struct

_MOST_DIGITS = 18  # that SQLite can store
TIME_HINT = "write 14h, 3d, 2025-03-01, or 2025-03-01T18:00"


class Place(Struct):
    """What a cursor names, or a time that was given in its place."""

    seq: int | None = None  # None for the very beginning
    moment: int | None = None
    fault: str | None = None  # why the cursor could not be used


def current(tx: Tx) -> str:
    return after(tx, tx.session.last_seq())


def after(tx: Tx, seq: int) -> str:
    return f"{tx.session.epoch}:{seq}"


def read(tx: Tx, cursor: str | None) -> Place:
    if cursor is None:
        return Place()
    epoch, _, seq = cursor.strip().lower().partition(":")
    if epoch != tx.session.epoch and (since := moment(tx, cursor)) is not None:
        first = queries.first_arrival_since(tx.db, since)
        return Place(seq=tx.session.last_seq() if first is None else first - 1, moment=since)
    if not seq.isdecimal() or len(seq) > _MOST_DIGITS:
        return Place(fault="that is not a cursor, a duration or a date")
    if epoch != tx.session.epoch or int(seq) > tx.session.last_seq():
        return Place(
            fault="that cursor is from another clone, or from before the index was rebuilt"
        )
    return Place(seq=int(seq))


def moment(tx: Tx, typed: str) -> int | None:
    """Read a duration back from now, or a date, which is local unless it has an offset.

    Returns None for what looks like neither.
    """
    typed = typed.strip().lower().removesuffix(" ago")
    if re.fullmatch(r"[\d.]+ ?[smhd]", typed):
        return tx.now - clock.duration(typed)
    if re.fullmatch(r"\d\d? ?w", typed):
        return tx.now - int(typed[:-1]) * 7 * clock.DAY
    from datetime import date, datetime, timedelta  # slow to import

    if typed in ("today", "yesterday"):
        typed = str(date.today() - timedelta(days=1 if typed == "yesterday" else 0))
    if not re.match(r"\d{4}-\d\d?-\d", typed):
        return None
    try:
        return max(round(datetime.fromisoformat(typed.upper()).timestamp() * clock.SECOND), 0)
    except (ValueError, OverflowError):
        raise Invalid(f"{typed[:40]!r} is not a date", TIME_HINT) from None
