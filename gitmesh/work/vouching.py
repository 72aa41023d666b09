"""Whose words may be an agent's instructions, and which verify commands may be run.

The right to push is not enough. A person must have written or accepted the words, on this computer
or on one in `trust.listed`.
"""

from __future__ import annotations

from gitmesh import text
from gitmesh.domain.core import actors
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.identity import agents, computers
from gitmesh.domain.tasks import authors, holds, tasks
from gitmesh.domain.tasks.comments import Comment
from gitmesh.domain.tasks.task_fields import Author
from gitmesh.domain.tasks.tasks import Task
from gitmesh.records.envelope import PURGED, AnyRecord
from gitmesh.store import queries
from gitmesh.store.trust import computer_id

_MOST_DEPTH = 2  # of agents' own tasks, each made while working on the one before
_INSTRUCTIONS = ("title", "description")


def is_by_listed_person(tx: Tx, record: AnyRecord) -> bool:
    """Say whether a person wrote a record, on this computer or a listed one."""
    return actors.is_person(record.by) and computers.is_listed(tx, computer_id(record.computer))


def is_persons_own(tx: Tx, comment: Comment) -> bool:
    """Say whether a comment, such as an answer or a review, may be an instruction."""
    is_decided = comment.source == "decided" and actors.is_person(comment.by)
    return is_decided and not comment.tainted and computers.is_listed(tx, comment.computer)


def last_act_of_person(tx: Tx, task: str) -> int:
    """Return the clock's reading when a person last did anything to a task, or 0."""
    for record in reversed(queries.records_of(tx.db, task)):
        if record.source == "decided" and is_by_listed_person(tx, record):
            return record.clock
    return 0


def is_agents_own(tx: Tx, task: Task) -> bool:
    """Say whether a task has words for which no person has vouched."""
    return bool(_unvouched(tx, task))


def _unvouched(tx: Tx, task: Task) -> list[str]:
    written = [field for field in _INSTRUCTIONS if field in task.authors]
    return [field for field in written if not authors.is_vouched(tx, task.authors[field])]


def why_not_instructions(tx: Tx, task: Task) -> str | None:
    """Say why a task's title and description may not be given to an agent, if that is so."""
    fields = _unvouched(tx, task)
    for field in fields:
        author = task.authors[field]
        if not (tx.config.work_from_agents and _is_by_own_agent(tx, author)):
            return f"its {field} {_origin(tx, author)}; {_how_to_vouch(task, author)}"
    if fields and _depth(tx, task) > _MOST_DEPTH:
        depth = f"agents' own tasks go only {_MOST_DEPTH} deep"
        return f"{depth}; {how_to_accept(task)}"
    return None


def why_not_verify(tx: Tx, task: Task) -> str | None:
    """Say why a task's verify command may not be run, if it has one and that is so."""
    if task.verify is None:
        return None
    if text.MASK in task.verify or PURGED in task.verify:
        remedy = f"`mesh task update {task.id} --verify COMMAND` gives one without it"
        return f"a credential in its verify command was masked; {remedy}"
    author = task.authors["verify"]
    if authors.is_vouched(tx, author):
        return None
    return f"its verify command {_origin(tx, author)}; {_how_to_vouch(task, author)}"


def how_to_accept(task: Task) -> str:
    return f"`mesh task accept {task.id}` vouches for it"


def _how_to_vouch(task: Task, author: Author) -> str:
    if not author["vouchers"] or _is_masked(author):
        return how_to_accept(task)
    computer = author["vouchers"][0]["computer"]
    return f"{how_to_accept(task)}, or `mesh computer trust {computer}` for all from there"


def _is_masked(author: Author) -> bool:
    """Say whether a purge has signed the record anew, so that it is from no computer."""
    return any(each["computer"] == computer_id("") for each in author["vouchers"])


def _origin(tx: Tx, author: Author) -> str:
    if _is_masked(author):
        return "is in a record that a purge has masked"
    if author["vouchers"]:
        computer = author["vouchers"][0]["computer"]
        return f"comes from {computers.unlisted_in_words(tx, computer)}"
    if author["tainted"]:
        return "is tainted"
    if actors.is_agent(author["by"]):
        return f"was written by agent {agents.word(tx, author['by'])}"
    if author["source"] == "decided":
        return "was stored by a release that promised never to run it"
    return "was imported"


def _is_by_own_agent(tx: Tx, author: Author) -> bool:
    agent = agents.get(tx, author["by"])
    if agent is None or agent.kind != "agent" or not agent.capable:
        return False
    return (
        agent.computer == tx.computer and author["source"] == "reported" and not author["tainted"]
    )


def _depth(tx: Tx, task: Task) -> int:
    """Count the chain of agents' own tasks that ends in this one, each made during the one before.

    It stops counting just past the limit.
    """
    count = 0
    current: Task | None = task
    while current and is_agents_own(tx, current) and count <= _MOST_DEPTH:
        count += 1
        hold = holds.last_begun_by(tx, current.by, before=current.clock)
        current = tasks.get(tx, hold.task) if hold else None
    return count
