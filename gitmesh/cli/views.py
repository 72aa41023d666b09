"""`mesh brief`, `why`, `search`, `log`, `files` and `stats`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import click

from gitmesh import text
from gitmesh.cli import output
from gitmesh.cli.arguments import TASK
from gitmesh.cli.command import command
from gitmesh.cli.layout import Part, Styled, Table
from gitmesh.cli.root import mesh as root
from gitmesh.mesh import Mesh
from gitmesh.records.envelope import Json

_since = click.option("--since", metavar="CURSOR", help="Only what has arrived since.")


def _cursor(found: Json) -> None:
    if found["reset"]:
        output.message(f"starting over: {found['reason']}")
    output.message(f"cursor: {found['cursor']}")


def _brief(found: Json) -> Iterator[Part]:
    if found["text"]:
        yield found["text"]
    _cursor(found)


@command(root, "brief", "mesh brief --as ann", _brief)
@_since
@click.option("--budget", type=int, metavar="CHARS", help="From 200 to 9000. [brief.budget]")
def brief(mesh: Mesh, **options: Any) -> Json:
    """What an agent should know, in a few hundred tokens."""
    return mesh.brief(**options)


def _why(found: Json) -> Iterator[Part]:
    from gitmesh.cli import claim, memory, task

    rows: dict[str, Callable[[Json], list[str]]] = {
        "decisions": memory.decision_row,
        "attempts": memory.attempt_row,
        "claims": claim.row,
        "tasks": task.row,
        "relations": lambda each: [each["kind"], each["source"], output.said(each["url"], 200)],
    }
    for kind, row in rows.items():
        if found[kind]:
            more = found["totals"].get(kind, 0) - len(found[kind])
            yield Styled(kind.capitalize(), "bold"), f" ({more} older not shown)" * (more > 0)
            yield Table(map(row, found[kind]), indent=2)
    if not any(found[kind] for kind in rows):
        output.message(f"Nothing is recorded about {text.word(found['path'], 200)}.")


@command(root, "why", "mesh why src/api.py", _why)
@click.argument("path", type=click.Path(readable=False))
@click.option(
    "--limit", type=click.IntRange(0), default=10, metavar="N", help="Of each; 0 for all. [10]"
)
def why(mesh: Mesh, **options: Any) -> Json:
    """The decisions, attempts, claims and tasks that touch a path."""
    return mesh.why(**options)


def _hit(hit: Json) -> list[str]:
    on = f" on {hit['entity']}" if hit["entity"] != hit["id"] else ""
    return [
        output.ref(hit["id"]),
        hit["kind"] + on + ", tainted" * hit["tainted"],
        output.name(hit, "by"),
        output.said(hit["text"]),
    ]


@command(
    root,
    "search",
    "mesh search pairing timeout",
    output.table(_hit, "id,kind,by,text", "Nothing matches."),
    lists=True,
)
@click.argument("words", nargs=-1, required=True)
def search(mesh: Mesh, **options: Any) -> Json:
    """Search tasks, comments, decisions, attempts and your mail."""
    return mesh.search(**options)


search.ignore_unknown_options = True  # any words are a query, also `-v`


RECORD_HEADS = "when,by,kind,entity,"


def record_row(record: Json) -> list[str]:
    body = record["body"]
    fields = ("title", "text", "subject", "body", "path", "name", "command", "outcome", "status")
    about = next((output.said(body[f], 70) for f in fields if isinstance(body.get(f), str)), "")
    return [
        output.dim(output.when(record["at"])),
        output.name(record, "by"),
        record["kind"],
        output.ref(record["entity"]),
        about,
    ]


def _log(found: Json) -> Iterator[Part]:
    yield from output.table(record_row, RECORD_HEADS, "No records.")(found)
    _cursor(found)


@command(root, "log", "mesh log --task t-3k9", _log, lists=True)
@click.option("--task", type=TASK, metavar="ID", help="Only what concerns this task.")
@click.option("--kind", metavar="KIND", help="Such as task, or task.closed.")
@_since
def log(mesh: Mesh, **options: Any) -> Json:
    """List records, newest first."""
    return mesh.log(**options)


def _file(file: Json) -> list[str]:
    counts: list[str] = [Styled(f"+{file['added']}", "green"), Styled(f"-{file['deleted']}", "red")]
    counts = counts if file["added"] or file["deleted"] else ["", ""]
    writers = [
        f"{output.name(by, 'agent')} ({'subagent ' * by['subagent']}{by['execution'] or 'person'})"
        for by in file["changed_by"]
    ]
    return [text.word(file["path"], 200), *counts, ", ".join(writers)]


def _files(found: Json) -> Iterator[Part]:
    if "submitted" in found:
        output.message(f"As submitted, at {found['submitted'][:12]}.")
    elif not found["local"]:
        where = f"in {text.word(found['location'], 200)} " if found["location"] else ""
        branch = f"(branch {text.word(found['branch'])}) " if found["branch"] else ""
        computer = f"{output.name(found, 'computer')}, {output.seen(found['last_seen'])}"
        yield f"The files are {where}{branch}on {computer}."
    if found.get("binary"):
        output.message("This is a binary file.")
    yield from found.get("lines", ())
    yield Table(map(_file, found.get("items", ())), ["path", "", "", "changed by"])
    if found["page"] < found["pages"]:
        output.hint(f"page {found['page']} of {found['pages']}; --page {found['page'] + 1} goes on")
    elif not found["total"] and "path" not in found:
        output.message("No file has changed.")


@command(root, "files", "mesh files t-3k9 --diff", _files)
@click.argument("task", type=TASK)
@click.argument("path", required=False)
@click.option("--diff", is_flag=True, help="The changes themselves.")
@click.option("--all", is_flag=True, help="Every file of the task's checkout.")
@click.option("--page", type=click.IntRange(1), default=1, metavar="N", help="Of 200 lines.")
def files(mesh: Mesh, **options: Any) -> Json:
    """A task's changed files and who changed each, or a preview of one."""
    return mesh.files(**options)


def _tally(tally: Json) -> list[str]:
    def spread(counts: dict[str, int]) -> str:
        return ", ".join(f"{n} {text.word(name)}" for name, n in sorted(counts.items())) or "-"

    return [
        text.word(tally["name"]),
        *map(spread, (tally["outcomes"], tally["causes"])),
        f"{tally['errors']} of {tally['tool_calls']}",
        f"{tally['checks_passed_always']}, {tally['checks_passed_once']}, {tally['checks']}",
        str(tally["overlaps"]),
        f"{tally['repeated_attempts']} of {tally['attempts']}",
    ]


def _stats(found: Json) -> Iterator[Part]:
    heads = [
        "runs",
        "stopped by",
        "errors of calls",
        "checks passed always, ever, all",
        "overlaps",
        "repeats of attempts",
    ]
    rows: list[list[str]] = []
    for group in ("agents", "providers", "tasks"):
        if found[group]:
            title = Styled(group.capitalize(), "bold")
            rows += [[title, *(output.dim("" if rows else head) for head in heads)]]
            rows += map(_tally, found[group])
    yield Table(rows)
    if not found["agents"]:
        output.message("No runs, attempts or overlaps yet.")


@command(root, "stats", "mesh stats", _stats)
def stats(mesh: Mesh) -> Json:
    """Count runs, checks, overlaps and repeated attempts."""
    return mesh.stats()
