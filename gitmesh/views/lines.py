"""One line for each thing that goes into a prompt.

Others' words are quoted and attributed, and tainted words are left out.
"""

from __future__ import annotations

from gitmesh import text
from gitmesh.records.envelope import Json

WITHHELD = "(tainted text withheld)"


def _said(entity: Json, field: str, limit: int) -> str:
    withheld = entity.get("tainted") or entity.get("withheld")
    return WITHHELD if withheld else text.quote(entity[field] or "", limit)


def _known(entity: Json, by: str = "by_name") -> str:
    return f"[{entity['source']} by {text.word(entity[by], 40)}]"


def task(task: Json) -> str:
    status = task["status"] + ", stale" * task["stale"] + ", provisional" * task["provisional"]
    return f"{task['id']} {status} {_said(task, 'title', 140)} {_known(task)}"


def own_task(own: Json) -> str:
    notes = {"description": "about", "blocked": "blocked", "verify": "closes only after a pass of"}
    shown = [field for field in notes if own[field] and not own["tainted"]]
    return "; ".join([task(own), *(f"{notes[f]} {text.quote(own[f], 200)}" for f in shown)])


def message(message: Json) -> str:
    subject = (
        f"{_said(message, 'subject', 80)} " if message["subject"] and not message["tainted"] else ""
    )
    to = f" to {message['to']}" if message["to"].startswith("t-") else ""
    return (
        f"{message['id']}{to} {_known(message, 'from_name')} {subject}{_said(message, 'body', 280)}"
    )


def decision(decision: Json) -> str:
    line = f"{decision['id']} {_said(decision, 'text', 200)}"
    if decision["why"] and not decision["tainted"]:
        line += f" because {text.quote(decision['why'], 100)}"
    if decision["paths"]:
        line += f" on {text.some(decision['paths'], 2)}"
    if decision["conflicts_with"]:
        line += f", in conflict with {text.some(decision['conflicts_with'])}"
    if decision["accepted_by"] not in (None, decision["by"]):
        accepter = text.word(decision["accepted_by_name"], 40)
        return f"{line} [decided by {accepter}, proposed by {text.word(decision['by_name'], 40)}]"
    return f"{line} {_known(decision)}"


def attempt(attempt: Json) -> str:
    line = f"{attempt['id']} {_said(attempt, 'text', 160)}"
    last = (attempt["output"] or "").rstrip().rpartition("\n")[2]
    if not attempt["tainted"]:
        line += f" because {text.quote(attempt['why'], 100)}" if attempt["why"] else ""
        line += f" ending {text.quote(last, 100)}" if last else ""
    age = attempt["evidence"] + (
        f": {text.some(attempt['changed'], 2)}" if attempt["changed"] else ""
    )
    return f"{line} ({age}{', flaky' * attempt['flaky']}) {_known(attempt)}"


def run(run: Json) -> str:
    check = f" {_said(run | run['checks'][-1], 'command', 60)}" if run["checks"] else ""
    on = f" on {run['task']}" if run["task"] else ""
    files = f", {text.count(len(run['paths']), 'file')} changed" if run["paths"] else ""
    return f"{run['id']}{check} {run['outcome']}{on}{files} {_known(run)}"


def capsule(capsule: Json) -> str:
    giver = capsule["from"]
    where = ", ".join(text.word(giver[f], 40) for f in ("provider", "computer_name") if giver[f])
    parts = [f"{capsule['task']} came from {text.word(giver['agent_name'], 40)} ({where})"]
    if capsule["revision"]:
        branch = f" of {text.word(capsule['branch'], 60)}" if capsule["branch"] else ""
        parts[0] += f" at {capsule['revision'][:12]}{branch}"
    if capsule["files"]:
        parts.append(f"changed {text.some(capsule['files'], 5)}")
    if capsule["uncommitted"]:
        parts.append(f"not in that commit: {text.some(capsule['uncommitted'])}")
    if capsule["remaining"]:
        parts.append("remaining " + ", ".join(text.quote(s, 120) for s in capsule["remaining"][:4]))
    if capsule["comment"]:
        parts.append(f"comment {text.quote(capsule['comment'], 200)}")
    source = "reported" if capsule["remaining"] or capsule["comment"] else "observed"
    withheld = f" {WITHHELD}" * capsule["withheld"]
    return f"{'; '.join(parts)}{withheld} [{source} by {text.word(giver['agent_name'], 40)}]"
