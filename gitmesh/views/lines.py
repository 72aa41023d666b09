"""One line for each thing that goes into a prompt.

Others' words are quoted and attributed, and tainted words are withheld.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from gitmesh import text
from gitmesh.domain.core import actors, kinds
from gitmesh.domain.core.rows import Stamped
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.identity import agents
from gitmesh.domain.identity.taint import WITHHELD, quoted
from gitmesh.domain.tasks import tasks
from gitmesh.records import limits
from gitmesh.structs import Struct

if TYPE_CHECKING:
    from gitmesh.domain.mail.messages import Message
    from gitmesh.domain.memory.runs import Run
    from gitmesh.domain.tasks.comments import Comment
    from gitmesh.domain.tasks.tasks import Task
    from gitmesh.json_types.handoffs import Capsule
    from gitmesh.json_types.memory import AttemptJson, DecisionJson

NAME = 40  # characters of an agent's, a checkout's or a computer's name
WHOLE = limits.TEXT  # characters that leave any text uncut
_SHORTEST_QUOTE = 20
_MOST_ESCAPED = 6  # characters that one can become in a quotation


def _attribution(source: str, name: str) -> str:
    return f"[{source} by {text.word(name, NAME)}]"


def _origin(tx: Tx, row: Stamped) -> str:
    return _attribution(row.source, agents.name_of(tx, row.by))


def _speaker(tx: Tx, source: str, actor: str) -> str:
    """Attribute words. Those that a program produced in a person's clone are not that person's."""
    if source != "decided" and actors.is_person(actor):
        return "[observed]" if source == "observed" else "[imported]"
    return _attribution(source, agents.name_of(tx, actor))


def _author(tx: Tx, task: Task, field: str) -> str:
    """Attribute one of a task's texts."""
    from gitmesh.domain.tasks import authors  # a first write shows no task

    author = task.authors.get(field)
    if author is None:
        return ""
    speaker = _speaker(tx, author["source"], author["by"])
    if accepter := authors.accepter(author):
        return f"{_speaker(tx, 'decided', accepter)} in words first {speaker}"
    return speaker


def task(tx: Tx, task: Task) -> str:
    status: str = task.status
    if tasks.is_stale(tx, task):
        status += ", stale"
    if tasks.is_provisional(tx, task):
        status += ", provisional"
    title = quoted(task.title, task.is_tainted("title"), 140)
    return f"{task.id} {status} {title} {_author(tx, task, 'title')}"


def own_task(tx: Tx, own: Task) -> str:
    line = task(tx, own)
    if own.blocked:
        reason = quoted(own.blocked, own.is_tainted("blocked"), 200)
        line += f"; blocked {reason} {_author(tx, own, 'blocked')}"
    return line


def task_text(tx: Tx, task: Task, field: str, label: str, words: str, room: int) -> str:
    """Give one of a task's texts in full or, if that takes more than `room`, its start."""
    frame = _Frame(before=f"{task.id} {label}", after=_author(tx, task, field), task=task.id)
    return frame.around(words, task.is_tainted(field), room)


def whole_comment(tx: Tx, comment: Comment, label: str, room: int) -> str:
    frame = _Frame(before=label, after=_speaker(tx, comment.source, comment.by), task=comment.task)
    return frame.around(comment.text, comment.tainted, room)


class _Frame(Struct):
    """What stands on either side of a long quotation."""

    before: str
    after: str
    task: str

    def around(self, words: str, tainted: bool, room: int) -> str:
        line = f"{self.before} {quoted(words, tainted, WHOLE)} {self.after}"
        pointer = f"`mesh show {self.task}`"
        if tainted:
            return f"{line}; {pointer} gives it"
        kept = min(len(words), room)
        while len(line) > room and kept > _SHORTEST_QUOTE:
            line = f"{self.before} {text.quote(words, kept)} {self.after}; {pointer} has the rest"
            kept -= max((len(line) - room) // _MOST_ESCAPED, 1)
        if len(line) > room:
            return f"{self.task} has more to read: {pointer}"
        return line


def last_comment(tx: Tx, comment: Comment) -> str:
    said = quoted(comment.text, comment.tainted, 160)
    source = "reported" if comment.author else comment.source  # release a2e2d90 wrote `decided`
    return f"{comment.id} last comment {said} {_speaker(tx, source, comment.by)}"


def message(tx: Tx, message: Message) -> str:
    parts = [message.id]
    if kinds.noun_of(message.mailbox) == "task":
        parts.append(f"to {message.mailbox}")
    parts.append(_speaker(tx, message.source, message.by))
    if message.subject and not message.tainted and _wrote_subject(tx, message):
        parts.append(text.quote(message.subject, 80))
    parts.append(quoted(message.body, message.tainted, 280))
    return " ".join(parts)


def _wrote_subject(tx: Tx, message: Message) -> bool:
    """Say whether a message's sender wrote its subject, which a reply takes from its thread."""
    from gitmesh.domain.mail import messages  # a first write shows no mail

    first = messages.get(tx, message.thread)
    return first is None or first.by == message.by


def decision(decision: DecisionJson) -> str:
    line = f"{decision['id']} {quoted(decision['text'], decision['tainted'], 200)}"
    if decision["why"] and not decision["tainted"]:
        line += f" because {text.quote(decision['why'], 100)}"
    if decision["paths"]:
        line += f" on {text.some(decision['paths'], 2)}"
    if decision["conflicts_with"]:
        line += f", in conflict with {text.some(decision['conflicts_with'])}"
    if decision["external_id"]:
        return f"{line} [imported]"
    if decision["accepted_by_name"] and decision["accepted_by"] != decision["by"]:
        accepter = text.word(decision["accepted_by_name"], NAME)
        proposer = text.word(decision["by_name"], NAME)
        return f"{line} [decided by {accepter}, proposed by {proposer}]"
    return f"{line} {_attribution(decision['source'], decision['by_name'])}"


def attempt(attempt: AttemptJson) -> str:
    line = f"{attempt['id']} {quoted(attempt['text'], attempt['tainted'], 160)}"
    if attempt["why"] and not attempt["tainted"]:
        line += f" because {text.quote(attempt['why'], 100)}"
    _, _, last_line = (attempt["output"] or "").rstrip().rpartition("\n")
    if last_line and not attempt["tainted"]:
        line += f" ending {text.quote(last_line, 100)}"
    age: str = attempt["evidence"]
    if attempt["changed"]:
        age += f": {text.some(attempt['changed'], 2)}"
    if attempt["flaky"]:
        age += ", flaky"
    return f"{line} ({age}) {_attribution(attempt['source'], attempt['by_name'])}"


def run(tx: Tx, run: Run) -> str:
    line = run.id
    if run.checks:
        line += f" {quoted(run.checks[-1]['command'], run.tainted, 60)}"
    line += f" {run.outcome}"
    if run.task:
        line += f" on {run.task}"
    if run.paths:
        line += f", {text.count(len(run.paths), 'file')} changed"
    return f"{line} {_origin(tx, run)}"


def capsule(capsule: Capsule) -> str:
    parts = [_provenance(capsule)]
    if capsule["files"]:
        parts.append(f"changed {text.some(capsule['files'], 5)}")
    if capsule["uncommitted"]:
        parts.append(f"not in that commit: {text.some(capsule['uncommitted'])}")
    if capsule["remaining"]:
        steps = [text.quote(step, 120) for step in capsule["remaining"][:4]]
        parts.append(f"remaining {', '.join(steps)}")
    if capsule["comment"]:
        parts.append(f"comment {text.quote(capsule['comment'], 200)}")
    line = "; ".join(parts)
    if capsule["withheld"]:
        line += f" {WITHHELD}"
    source = "reported" if capsule["remaining"] or capsule["comment"] else "observed"
    return f"{line} {_attribution(source, capsule['from']['agent_name'])}"


def _provenance(capsule: Capsule) -> str:
    giver = capsule["from"]
    facts = [text.word(fact, NAME) for fact in (giver["provider"], giver["computer_name"]) if fact]
    name = text.word(giver["agent_name"], NAME)
    line = f"{capsule['task']} came from {name} ({', '.join(facts)})"
    if capsule["revision"]:
        line += f" at {capsule['revision'][:12]}"
        if capsule["branch"]:
            line += f" of {text.word(capsule['branch'], 60)}"
    return line
