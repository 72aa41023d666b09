"""Decisions and attempts, as a prompt is told of them."""

from __future__ import annotations

from gitmesh.domain import attempts, decisions
from gitmesh.domain.tx import Tx
from gitmesh.store.index import Row
from gitmesh.views import lines


def decision_line(tx: Tx, row: Row) -> str:
    return lines.decision(decisions.describe(tx, row))


def attempt_line(tx: Tx, row: Row) -> str:
    return lines.attempt(attempts.describe(tx, row))


def dead_ends(tx: Tx) -> str:
    """An interrupted attempt is none, nor is a resolved one unless its check is flaky."""
    flaky = "SELECT 1 FROM results r WHERE r.content = attempts.content AND +r.key = attempts.key"
    unsolved = f"(NOT resolved OR EXISTS ({flaky}))"
    return f"cause != 'interrupted' AND {unsolved} AND {attempts.visible(tx)}"
