"""Whether a task's verify command has passed: in the caller's checkout, or on a submission."""

from __future__ import annotations

import shlex

from gitmesh import text
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.identity import checkouts
from gitmesh.domain.memory import commands, results
from gitmesh.domain.memory.results import Result
from gitmesh.domain.tasks.submissions import Submission
from gitmesh.domain.tasks.tasks import Task
from gitmesh.errors import Conflict
from gitmesh.store import mark_keys

_PASSES_READ = 20


def _keys(tx: Tx, verify: str) -> list[str]:
    """Return the spellings under which a pass may be stored: as it is, and masked."""
    masked = text.without_home(commands.masked(tx, verify), tx.home)
    return list(dict.fromkeys([commands.key_of(verify), commands.key_of(masked)]))


def current_pass(tx: Tx, verify: str) -> Result | None:
    """Return a pass of a verify command on exactly what the caller's checkout has now."""
    for key in _keys(tx, verify):
        candidates = [
            results.on_content(tx, key, tx.content.digest),
            results.on_content(tx, key, tx.content.digest_without_modes),
            results.last(tx, key),
        ]
        for result in filter(None, candidates):
            if tx.content.compare(result.pin).age == "current":
                return result
    return None


def require_pass(tx: Tx, task: Task) -> None:
    """Refuse an agent unless the task's verify command has passed on this very content."""
    if task.verify is None or tx.actor.is_person:
        return
    if task.verify_replaced:
        raise Conflict(
            f"an agent has replaced the verify command that a person gave task {task.id}",
            f"a person must `mesh task accept {task.id}`; `mesh task update --block` asks for that",
        )
    if current_pass(tx, task.verify):
        return
    why = _why_no_pass(tx, task, task.verify)
    if task.is_tainted("verify"):
        command = "its verify command"
        hint = f"`mesh show {task.id}` gives it; `mesh run -- COMMAND` records a pass"
    else:
        command = text.quote(task.verify, prompt=False)
        hint = _how_to_run(tx, task.verify)
    raise Conflict(f"task {task.id} needs a current passing result for {command}: {why}", hint)


def _why_no_pass(tx: Tx, task: Task, verify: str) -> str:
    key = commands.key_of(verify)
    others = [result.key for result in results.latest_of_task(tx, task.id, _PASSES_READ)]
    others.append(tx.marks.get(mark_keys.masked_check(tx.actor.party)) or "")
    reasons = []
    for spelling in _keys(tx, verify):
        if last := results.last_in(tx, spelling, checkouts.id_of(tx)):
            if changed := tx.content.compare(last.pin).changed:
                reasons.append(f"{text.some(changed)} changed since it passed")
            break
    if any(f"{key} |" in other or f"{key}|" in other for other in others):
        reasons.append("it was run with a pipe, which hides its exit status")
    elif any(f"{key};" in other or f"{key} ;" in other for other in others):
        reasons.append("it was run with a command after it, which hides its exit status")
    elif not reasons and any(other.endswith(f" && {key}") for other in others):
        reasons.append("it passed in another folder, and counts only at the top of the checkout")
    return "; ".join(reasons) or "it has not passed here"


def _how_to_run(tx: Tx, verify: str) -> str:
    go_to_root = ""
    if tx.repo.root and tx.cwd != tx.repo.root:
        go_to_root = f"cd {shlex.quote(tx.repo.root)} && "
    recorded = f"`{go_to_root}{commands.to_type(verify)}`"
    if tx.actor.conversation:  # its hooks see it, even where a sandbox stops `mesh run`
        return f"run exactly `{go_to_root}{verify}`, or {recorded}"
    return f"run {recorded}"


def passes_on(tx: Tx, submission: Submission) -> list[Result]:
    """Return every check that has passed on a submission's commit."""
    contents = submission.body.get("contents", [])
    return results.on_commit(tx, submission.task, submission.revision, contents)


def has_passed_on(tx: Tx, task: Task, submission: Submission) -> bool:
    """Say whether the task's verify command, or with none any check, passed on that commit."""
    passed = {result.key for result in passes_on(tx, submission)}
    if task.verify is None:
        return bool(passed)
    return not passed.isdisjoint(_keys(tx, task.verify))
