"""`mesh stats`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from gitmesh import text
from gitmesh.cli import output, spending
from gitmesh.cli.command import command
from gitmesh.cli.layout import Part, Row, Table
from gitmesh.cli.root import mesh as root
from gitmesh.mesh import Mesh
from gitmesh.records import clock

if TYPE_CHECKING:
    from gitmesh.json_types.views import NamedCounts, SpendingJson, StatsJson, TaskCounts


_USUAL = ("completed", "finished", "exit")  # the causes of runs that came to their own end


def _counted(number: int, noun: str, *notes: tuple[int, str]) -> str:
    """Format a count with what is so of some, as in "4 runs: 1 failed". A zero gives nothing."""
    if not number:
        return ""
    said = ", ".join(f"{count:,} {word}" for count, word in notes if count)
    return text.count(number, noun) + (f": {said}" if said else "")


def _breakdown(counts: dict[str, int]) -> list[tuple[int, str]]:
    return [(count, text.word(name)) for name, count in sorted(counts.items())]


def _facts(counts: NamedCounts) -> list[str]:
    """Put each count into words. A count of zero gives an empty text."""
    causes = {cause: count for cause, count in counts["causes"].items() if cause not in _USUAL}
    always, once = counts["checks_passed_always"], counts["checks_passed_once"]
    return [
        f"{counts['landed']:,} landed" if counts["landed"] else "",
        f"sent back {text.count(counts['sent_back'], 'time')}" if counts["sent_back"] else "",
        f"ran {clock.length(counts['duration'])}" if counts["runs"] else "",
        _counted(counts["runs"], "run", *_breakdown(counts["outcomes"])),
        ", ".join(f"{count} ended by {cause}" for count, cause in _breakdown(causes)),
        _counted(counts["tool_calls"], "tool call", (counts["errors"], "failed")),
        _counted(
            counts["checks"],
            "check",
            (always, "always passed"),
            (once - always, "sometimes passed"),
            (counts["checks"] - once, "never passed"),
        ),
        _counted(counts["overlaps"], "overlap"),
        _counted(counts["attempts"], "failed attempt", (counts["repeated_attempts"], "repeated")),
    ]


def _sentence(counts: NamedCounts) -> str:
    return "; ".join(filter(None, _facts(counts)))


def _task_parts(counts: TaskCounts, used: str | None) -> Iterator[Part]:
    """Show a task's title on a line of its own, and its counts below."""
    took = "" if counts["took"] is None else f"took {clock.length(counts['took'])}"
    row = [output.entity_id(counts["id"]), output.quoted(counts["title"]), took]
    yield Table([row], indent=2)
    yield Table([[line] for line in (_sentence(counts), used) if line], indent=4)


def _usage_parts(used: SpendingJson) -> Iterator[Part]:
    yield output.bold("Usage"), f"  {spending.sentence(used)}"
    found: list[Row] = []
    for noun, members in spending.groups(used).items():
        for each in members:
            name = output.quoted(each["name"], 40) if noun == "epic" else output.name(each["name"])
            found.append([noun, name, spending.sentence(each)])
    yield Table(found, indent=2)


def _render(stats: StatsJson) -> Iterator[Part]:
    if not stats["agents"]:
        output.message("No runs, attempts or overlaps yet.")
        return
    for title, members in (("Agents", stats["agents"]), ("Providers", stats["providers"])):
        yield output.bold(title)
        yield Table([[output.name(each["name"]), _sentence(each)] for each in members], indent=2)
    if stats["tasks"]:
        yield output.bold("Tasks")
    used = {each["id"]: spending.sentence(each) for each in stats["usage"]["tasks"]}
    for task in sorted(stats["tasks"], key=lambda each: each["took"] or 0, reverse=True):
        yield from _task_parts(task, used.get(task["id"]))
    if stats["usage"]["agents"]:
        yield from _usage_parts(stats["usage"])


@command(root, "stats", example="mesh stats", render=_render)
def stats(mesh: Mesh) -> StatsJson:
    """Count landings, time, runs, checks, failures and tokens, by agent, provider and task."""
    return mesh.stats()
