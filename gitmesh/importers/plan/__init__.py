"""Import a plan: a Markdown file of checkboxes. It is read before the write lock is taken.

| Step | Module |
|---|---|
| Reading the file into a tree of items | `markdown`, `keys`, `dialects`, `outline` |
| Finding the tasks of an earlier import | `naming`, `matching` |
| Working out each task's fields | `translation`, `ordering`, `references` |
| Recording what has changed | `writing` |
"""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from gitmesh.errors import Invalid
from gitmesh.gate import Gate
from gitmesh.importers import running
from gitmesh.importers.notes import Notes
from gitmesh.importers.plan import markdown
from gitmesh.importers.plan.outline import Item, comparable, error_at, walk
from gitmesh.importers.plan.writing import PlanWriter

if TYPE_CHECKING:
    from gitmesh.json_types.clone import ImportedPlan

MOST_BYTES = 4 << 20


def import_plan(
    gate: Gate, file: str | os.PathLike[str], *, in_order: bool | None, dry_run: bool
) -> ImportedPlan:
    """Import a plan in one write. Importing it again brings what has changed."""
    with gate.read():  # which refuses a caller that may not act
        path = os.path.join(gate.cwd, file)
    if os.fspath(file) == "-" or (os.path.exists(path) and not os.path.isfile(path)):
        hint = "name a Markdown file: its path is how the next import finds these tasks"
        raise Invalid("a plan must be a file", hint)
    with running.opened(path, "name a Markdown file of checkboxes") as opened:
        source = _decoded(opened.read(MOST_BYTES + 1))
    notes = Notes()
    roots = markdown.read(source, notes)
    _require_distinct_ids(roots)
    return running.run(
        gate, lambda tx: PlanWriter(tx, path, roots, notes).write(in_order), dry_run=dry_run
    )


def _decoded(content: bytes) -> str:
    if len(content) > MOST_BYTES:
        cause = "the file is over the limit of 4 MiB"
        raise error_at(
            content.count(b"\n", 0, MOST_BYTES) + 1, cause, "split it into several files"
        )
    try:
        source = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise error_at(line, "it is not UTF-8 text", "save the file as UTF-8") from None
    return source.replace("\r\n", "\n").replace("\r", "\n")


def _require_distinct_ids(roots: list[Item]) -> None:
    first_lines: dict[str, int] = {}
    for item in walk(roots):
        if item.id and first_lines.setdefault(comparable(item.id), item.line) != item.line:
            cause = f"this task has the same id as that of line {first_lines[comparable(item.id)]}"
            raise error_at(item.line, cause, "give each its own")
