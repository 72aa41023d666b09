"""Importing a Beads export. The file is read and fitted first, and then written in one turn."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from functools import partial

from gitmesh.domain.tx import Tx
from gitmesh.events import Progress
from gitmesh.flows import sync
from gitmesh.gate import Gate
from gitmesh.importers.beads import export, meaning
from gitmesh.importers.beads.decisions import DecisionWriter
from gitmesh.importers.beads.export import Issue, Memory
from gitmesh.importers.beads.notes import Fitter, Notes
from gitmesh.importers.beads.past import Past
from gitmesh.importers.beads.tasks import TaskWriter
from gitmesh.records.envelope import Json

_CYCLES = """SELECT waiter.external_id, other.external_id FROM edges
    JOIN tasks waiter ON waiter.id = task JOIN tasks other ON other.id = after
    WHERE ignored AND waiter.external_id IS NOT NULL"""


def import_beads(gate: Gate, file: str | os.PathLike[str]) -> Json:
    """Import a Beads export. Importing again doubles nothing, and brings what has changed."""
    progress = gate.progress or (lambda what, done, total: None)
    rows = export.read(os.path.join(gate.cwd, file), progress)
    if not rows:
        gate.warnings.append("the file is empty; did `bd export` succeed?")
    return sync.write(gate, _Import(rows, gate.repo.env.get("HOME", ""), progress).write)


class _Import:
    def __init__(self, rows: list[export.Row], home: str, progress: Progress) -> None:
        self._progress = progress
        self._rows = len(rows)
        self._notes = Notes()
        self._tasks: list[meaning.Task] = []
        self._decisions: list[meaning.Decision] = []
        self._deleted: list[Issue] = []
        for issue in self._issues(rows):
            self._add(issue, Fitter(self._notes, issue.id, home))
        for key, row in {row.key: row for row in rows if isinstance(row, Memory)}.items():
            if row.value.strip():
                self._decisions.append(meaning.memory(row, Fitter(self._notes, key, home)))
            else:
                self._notes.add("skipped as empty", key)
        for number, other in enumerate(rows, 1):
            if other is None:
                self._notes.add("skipped as neither an issue nor a memory", f"row {number}")

    def _issues(self, rows: list[export.Row]) -> list[Issue]:
        """The newest row of each id: a union merge of the file leaves both sides' rows."""
        newest: dict[str, Issue] = {}
        for row in rows:
            if isinstance(row, Issue) and (kept := newest.setdefault(row.id, row)) is not row:
                self._notes.add("listed more than once; the newest row is taken", row.id)
                newest[row.id] = row if row.version >= kept.version else kept
        for issue in newest.values():
            links, issue.dependencies = issue.dependencies, []
            for link in links:
                newest.get(link.issue_id or issue.id, issue).dependencies.append(link)
        return list(newest.values())

    def _add(self, issue: Issue, fit: Fitter) -> None:
        if reason := meaning.why_skipped(issue):
            self._notes.add(f"skipped as {reason}", issue.id)
            self._deleted += [issue] if reason == "deleted" else []
        elif issue.issue_type == "decision":
            self._decisions.append(meaning.decision(issue, fit))
        else:
            self._tasks.append(meaning.task(issue, fit))

    def write(self, tx: Tx) -> Json:
        total, imported = len(self._tasks) + len(self._decisions), 0
        with tx.batch():
            for done, step in enumerate(self._steps(tx)):
                if done % 256 == 0:
                    self._progress("Importing", done, total)
                before = tx.session.last_seq()
                step()
                imported += done < total and tx.session.last_seq() > before
        self._progress("Importing", total, total)
        for task, after in tx.db.all(_CYCLES):
            self._notes.add("dependencies that close a cycle, kept but ignored", task, after)
        counts = {"imported": imported, "unchanged": total - imported}
        return {**counts, "skipped": self._rows - total, "notes": self._notes.lines()}

    def _steps(self, tx: Tx) -> Iterator[Callable[[], None]]:
        """One for each task and decision, and then the deletions."""
        versions = {task.id: task.version for task in self._tasks}
        arriving = set(versions)
        versions |= {meaning.task_id(issue.id): issue.version for issue in self._deleted}
        pasts = {task: past for task in versions if (past := Past.of(tx, task))}
        known = [past.version for past in pasts.values()]
        age = max(versions.values()) - max(known) if known else 0
        tasks = TaskWriter(tx, self._notes, arriving, age)
        decisions = DecisionWriter(tx, self._notes, age)
        yield from (partial(tasks.write, task, pasts.get(task.id)) for task in self._tasks)
        yield from (partial(decisions.write, decision) for decision in self._decisions)
        for issue in self._deleted:
            yield partial(decisions.drop, issue.id, issue.version)
            if past := pasts.get(meaning.task_id(issue.id)):
                yield partial(tasks.drop, issue.id, issue.version, past)
