"""Whether the target's tip has failed a check. The failure is an attempt, pinned to that commit."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gitmesh import text
from gitmesh.domain.core import kinds
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.memory import attempts, commands, result_ops, results
from gitmesh.domain.memory.attempts import Attempt
from gitmesh.domain.memory.commands import Check
from gitmesh.domain.tasks import targets
from gitmesh.records import clock, ids
from gitmesh.store import mark_keys

if TYPE_CHECKING:
    from gitmesh.domain.core.bodies import AttemptAdded
    from gitmesh.json_types.status import FailedTip
    from gitmesh.records.fields import Pin


def failures(tx: Tx, commit: str) -> list[Attempt]:
    """List the checks that failed on exactly a commit, and have not passed on it since."""
    return [
        attempt
        for attempt in attempts.failed_at(tx, commit)
        if results.is_of_clean_checkout(attempt.pin, commit)
        and _is_of_the_check(tx, attempt)
        and not results.has_passed_since(tx, attempt.key, attempt.content, attempt.clock)
    ]


def _is_of_the_check(tx: Tx, attempt: Attempt) -> bool:
    """Say whether it was the check that failed. Most commands say nothing about the target."""
    if attempt.shared:  # as `record_failure` writes it
        # Its author may have mistyped the check, and have corrected `land.check` since.
        if tx.config.land_check and attempt.by == tx.person.id:
            return _is_no_typo(tx, attempt.key or "")
        return True
    if tx.config.land_check:
        return attempt.key == commands.key_of(tx.config.land_check)
    return any(f"{attempt.key} ".startswith(f"{check} ") for check in tx.config.checks_commands)


def _is_no_typo(tx: Tx, key: str) -> bool:
    """Say whether a check is `land.check`, or has passed here. Any other may be mistyped."""
    if tx.config.land_check and key == _check(tx, tx.config.land_check).key:
        return True
    return bool(tx.marks.get(mark_keys.check_has_passed(key)))


def _check(tx: Tx, command: str) -> Check:
    return Check(command=commands.masked(tx, command), folder="")


def note_pass(tx: Tx, command: str) -> None:
    """Remember that a check has passed on some commit."""
    tx.marks.set(mark_keys.check_has_passed(_check(tx, command).key), True)


def describe(tx: Tx) -> FailedTip | None:
    target = targets.find(tx)
    if target is None or not any(failures(tx, tip) for tip in target.tips):
        return None
    tip = targets.newest_tip(tx, target)
    for attempt in failures(tx, tip):
        return {
            "target": target.name_at(tip),
            "revision": tip,
            "attempt": attempt.id,
            "created_at": clock.rfc3339(attempt.at),
        }
    return None


def record_failure(tx: Tx, name: str, pin: Pin, command: str, status: int, output: str) -> None:
    """Record that the check failed on the tip of `name`, unless that is known or may be a typo."""
    assert pin["revision"]
    check = _check(tx, command)
    if not _is_no_typo(tx, check.key):
        return
    if any(each.shared and each.key == check.key for each in failures(tx, pin["revision"])):
        return
    where = f"{text.word(name)} itself, at {pin['revision'][:12]}"
    body: AttemptAdded = {
        "text": f"{text.one_line(check.command, 300)} failed on {where}",
        "cause": "failed",
        "pin": pin,
        "paths": [],
        "share": True,
        "command": check.command,
        "exit_status": status,
        "output": commands.masked_tail(tx, output),
    }
    tx.record(kinds.ATTEMPT_ADDED.of(ids.new(ids.ATTEMPT), body), source="observed")


def record_pass(tx: Tx, pin: Pin, command: str) -> None:
    """Record that the check passed on a tip after all."""
    check = _check(tx, command)
    result_ops.add(tx, ids.new(ids.RESULT), check, pin, None)
