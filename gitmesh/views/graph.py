"""Tasks and their dependencies, as a Mermaid flowchart. An arrow points to the task that waits."""

from __future__ import annotations

import re

from gitmesh import text
from gitmesh.domain import dependencies, tasks
from gitmesh.domain.tx import Tx
from gitmesh.records.envelope import Json
from gitmesh.store.index import Row

_TITLE = 80
_MOST_EDGES = 500  # what Mermaid draws unless it is configured otherwise
# Mermaid finds `direction LR` even inside quotes, so that word's space is spelled out too.
_SYNTAX = r"[^\w .,'/+!?-]|(?<=direction) "
_STYLES = {
    "active": "stroke:#0969da,stroke-width:3px",
    "blocked": "stroke:#cf222e,stroke-width:3px",
    "review": "stroke:#bf8700,stroke-width:3px",
    "done": "stroke:#1a7f37,opacity:0.6",
    "dropped": "stroke-dasharray:4,opacity:0.6",
}
_ALL = """SELECT id FROM tasks WHERE status NOT IN ('done', 'dropped')
    UNION SELECT task FROM edges UNION SELECT after FROM edges"""
_CHAIN = """WITH RECURSIVE chain (id) AS (
    SELECT ? UNION SELECT {next} FROM chain JOIN edges ON {this} = id) SELECT id FROM chain"""


def graph(tx: Tx, task: str | None = None) -> Json:
    """Every unfinished task and every dependency, or those around one task, as Mermaid."""
    chosen = _around(tx, tasks.find(tx, task)["id"]) if task else set(tx.db.column(_ALL))
    found = filter(None, (tasks.get(tx, each) for each in chosen))
    shown = {row["id"]: row for row in sorted(found, key=lambda row: (row["at"], row["clock"]))}
    arrows = [arrow for row in shown.values() for arrow in _arrows(tx, row, shown)]
    if len(arrows) > _MOST_EDGES:
        tx.warn(f"Mermaid draws at most {_MOST_EDGES} arrows by default; name a task for fewer")
    statuses = {row["status"] for row in shown.values()}
    styles = [f"classDef {name} {style}" for name, style in _STYLES.items() if name in statuses]
    return {
        "text": "\n    ".join(["flowchart LR", *map(_node, shown.values()), *arrows, *styles]),
        "tasks": list(shown),
        "tainted": any(row["tainted"] for row in shown.values()),
    }


def _around(tx: Tx, task: str) -> set[str]:
    """Its parents and children, all that those wait for, and all that waits for it."""
    children = tx.db.column("SELECT id FROM tasks WHERE parent = ?", [task])
    found = set(tx.db.column(_CHAIN.format(this="after", next="task"), [task]))
    for member in (*dependencies.lineage(tx.db, task), *children):
        found.update(tx.db.column(_CHAIN.format(this="task", next="after"), [member]))
    return found


def _name(task: str) -> str:
    return task.replace("-", "_")


def _node(row: Row) -> str:
    title = re.sub(_SYNTAX, lambda found: f"#{ord(found[0])};", text.one_line(row["title"], _TITLE))
    status = "waiting" if row["status"] == "open" and row["waiting"] else row["status"]
    style = f":::{status}" if status in _STYLES else ""
    return f'{_name(row["id"])}["{row["id"]} ({status})<br>{title}"]{style}'


def _arrows(tx: Tx, row: Row, shown: dict[str, Row]) -> list[str]:
    sql = "SELECT after, ignored FROM edges WHERE task = ? ORDER BY rank, after"
    links = [
        (after, '-. "ignored: cycle" .->' if ignored else "-->")
        for after, ignored in tx.db.all(sql, [row["id"]])
    ]
    links.append((row["parent"], '-. "subtask" .-'))
    return [f"{_name(other)} {link} {_name(row['id'])}" for other, link in links if other in shown]
