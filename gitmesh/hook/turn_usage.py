"""The usage that a conversation's runs have not counted yet.

Each reading goes back to the start of the last counted turn, and takes off what was counted. So an
answer that its client wrote down late, or that a subagent had between turns, joins the next run.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from gitmesh.clients import transcripts
from gitmesh.clients.transcripts import Answer
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.memory import usage
from gitmesh.domain.memory.usage import Usage
from gitmesh.events import Event

if TYPE_CHECKING:
    from gitmesh.domain.core.bodies import StoredUsage
    from gitmesh.store.mark_keys import Key
    from gitmesh.store.mark_values import Reading


def last_counted(tx: Tx, key: Key[list[Reading]]) -> Reading | None:
    """Return the last reading whose run was recorded. A hook may be killed before that."""
    recorded = [each for each in tx.marks.get(key) or [] if tx.session.has(each["run"])]
    return recorded[-1] if recorded else None


def take(tx: Tx, event: Event, key: Key[list[Reading]], run: str, began: int) -> StoredUsage:
    """Return what is uncounted, and note it as `run`'s, whose turn `began` at a time."""
    last = last_counted(tx, key)
    counted = last["counted"] if last else {}
    found = transcripts.answers(event, tx.repo.env, last["since"] if last else began)
    news = [_uncounted(answer, counted.get(answer.id)) for answer in found]
    used = usage.total(each for each in news if each.tokens)
    # A transcript's first reading is kept even if empty, for late answers to go by.
    is_first = last is None and transcripts.is_named_in(event)
    if not used.tokens and not is_first:
        return {}
    earliest = transcripts.timestamp(began)
    kept = {
        each.id: [each.input_tokens, each.output_tokens] for each in found if each.at >= earliest
    }
    reading: Reading = {"run": run, "since": began, "counted": kept}
    tx.marks.set(key, [last, reading] if last else [reading])
    return usage.to_store(used) if used.tokens else {}


def _uncounted(answer: Answer, counted: list[int] | None) -> Usage:
    inputs, outputs = counted or (0, 0)
    return Usage(
        input_tokens=max(answer.input_tokens - inputs, 0),
        output_tokens=max(answer.output_tokens - outputs, 0),
        cost_usd=None if counted else answer.cost_usd,
    )
