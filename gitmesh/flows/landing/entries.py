"""What a landing is asked to do, and each task's entry in its queue."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from gitmesh.domain.tasks.tasks import Task
from gitmesh.structs import Struct

if TYPE_CHECKING:
    from gitmesh.json_types.landing import ConflictingFile, Outcome, TaskOutcome

SENT_BACK = ("conflict", "failed")  # the outcomes with which a task returns to its owner


class Options(Struct):
    all: bool = False  # with no task named: every one in review, and not only the approved
    check: str | None = None  # in place of `land.check`
    dry_run: bool = False
    propose: bool = False


class Entry(Struct):
    """A task on its way to the target. Its outcome is None until that is decided."""

    task: Task
    needs: Sequence[Entry] = ()  # those that must land before it
    squashed: Sequence[str] = ()  # commits that it is built on, which land before it as copies
    outcome: Outcome | None = None
    reason: str = ""
    commit: str | None = None
    link: str | None = None
    conflicts: Sequence[ConflictingFile] = ()
    broke_with: Sequence[Entry] = ()
    output: str | None = None

    @property
    def id(self) -> str:
        return self.task.id

    @property
    def revision(self) -> str:
        assert self.task.submission
        return self.task.submission["revision"]

    @property
    def is_sent_back(self) -> bool:
        return self.outcome in SENT_BACK

    def decide(self, outcome: Outcome, reason: str) -> None:
        self.outcome = outcome
        self.reason = reason

    def with_needs(self) -> list[Entry]:
        """Return this entry, after all that it needs, in an order that can land."""
        found: list[Entry] = []

        def visit(entry: Entry) -> None:
            if entry not in found:
                for needed in entry.needs:
                    visit(needed)
                found.append(entry)

        visit(self)
        return found

    def describe(self) -> TaskOutcome:
        assert self.outcome
        return {
            "task": self.id,
            "title": self.task.title,
            "tainted": self.task.is_tainted("title"),
            "outcome": self.outcome,
            "reason": self.reason,
            "revision": self.revision if self.task.submission else None,
            "commit": self.commit,
            "link": self.link,
            "conflicts": list(self.conflicts),
            "broke_with": [other.id for other in self.broke_with],
            "output": self.output,
        }


def undecided(entries: Sequence[Entry]) -> list[Entry]:
    return [entry for entry in entries if entry.outcome is None]


def named(entries: Sequence[Entry]) -> str:
    """List the entries' task ids, for a sentence."""
    return ", ".join(entry.id for entry in entries)
