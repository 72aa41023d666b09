"""Tasks and their dependencies, as a Mermaid flowchart. An arrow points to the task that waits."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from gitmesh import text
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.tasks import dependencies, listing, tasks
from gitmesh.domain.tasks.tasks import Task

if TYPE_CHECKING:
    from gitmesh.json_types.tasks import GraphJson

_TITLE = 80
_MOST_ARROWS = 500  # what Mermaid draws unless it is configured otherwise
# Mermaid finds `direction LR` even inside quotes, so that word's space is spelled out too.
_SYNTAX = r"[^\w .,'/+!?-]|(?<=direction) "
_STYLES = {
    "active": "stroke:#0969da,stroke-width:3px",
    "blocked": "stroke:#cf222e,stroke-width:3px",
    "review": "stroke:#bf8700,stroke-width:3px",
    "done": "stroke:#1a7f37,opacity:0.6",
    "dropped": "stroke-dasharray:4,opacity:0.6",
}


def graph(tx: Tx, typed: str | None) -> GraphJson:
    chosen = _around(tx, tasks.find(tx, typed).id) if typed else _unfinished_or_linked(tx)
    shown = sorted(tasks.by_ids(tx, chosen).rows, key=lambda task: (task.at, task.clock))
    shown_ids = {task.id for task in shown}
    arrows = [arrow for task in shown for arrow in _arrows(tx, task, shown_ids)]
    if len(arrows) > _MOST_ARROWS:
        tx.warn(f"Mermaid draws at most {_MOST_ARROWS} arrows by default; name a task for fewer")
    statuses = {task.status for task in shown}
    styles = [f"classDef {name} {style}" for name, style in _STYLES.items() if name in statuses]
    return {
        "text": "\n    ".join(["flowchart LR", *map(_node, shown), *arrows, *styles]),
        "tasks": [task.id for task in shown],
        "tainted": any(task.tainted for task in shown),
    }


def _unfinished_or_linked(tx: Tx) -> set[str]:
    unfinished = listing.with_status(tx, tasks.UNFINISHED).rows
    return {task.id for task in unfinished}.union(dependencies.linked_tasks(tx.db))


def _around(tx: Tx, task: str) -> set[str]:
    """Return a task's ancestors and children, what those wait for, and what waits for it."""
    found = set(dependencies.downstream(tx.db, task))
    for member in (*dependencies.lineage(tx.db, task), *tasks.children_of(tx, task)):
        found.update(dependencies.upstream(tx.db, member))
    return found


def _name(task: str) -> str:
    return task.replace("-", "_")


def _node(task: Task) -> str:
    title = re.sub(_SYNTAX, lambda found: f"#{ord(found[0])};", text.one_line(task.title, _TITLE))
    status = "waiting" if task.status == "open" and task.waiting else task.status
    node = f'{_name(task.id)}["{task.id} ({status})<br>{title}"]'
    if status in _STYLES:
        node += f":::{status}"
    return node


def _arrows(tx: Tx, task: Task, shown: set[str]) -> list[str]:
    arrows = []
    for edge in dependencies.of_task(tx.db, task.id):
        if edge.after in shown:
            link = '-. "ignored: cycle" .->' if edge.ignored else "-->"
            arrows.append(f"{_name(edge.after)} {link} {_name(task.id)}")
    if task.parent in shown:
        arrows.append(f'{_name(task.parent)} -. "subtask" .- {_name(task.id)}')
    return arrows
