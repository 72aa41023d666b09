"""`mesh compact` and `mesh purge`."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, TypeVar

import click

from gitmesh import text
from gitmesh.cli import output
from gitmesh.cli.command import command, flag_given
from gitmesh.cli.layout import Part
from gitmesh.cli.root import mesh as root
from gitmesh.errors import Invalid
from gitmesh.mesh import Mesh
from gitmesh.records import limits

if TYPE_CHECKING:
    from gitmesh.json_types.generations import Compacted, NewGeneration, Purged, PurgedRecord

Report = TypeVar("Report", bound="NewGeneration")

_MOST_SHOWN = 40  # records; --json has them all
_LEFT = {
    "attempt": "resolved attempts",
    "claim": "ended claims",
    "description": "superseded descriptions of checkouts",
    "execution": "executions",
    "message": "acknowledged mail",
    "result": "superseded results",
    "run": "runs",
}

_yes = click.option("--yes", is_flag=True, help="Do not ask.")
_dry_run = click.option("--dry-run", is_flag=True, help="Only show what would go.")
_force = click.option(
    "--force", is_flag=True, help="Go on even if a computer's gitmesh is too old for this."
)


def _asking(preview: Callable[[Report], Iterator[str]], question: str) -> Callable[[Report], bool]:
    """Return what shows a plan on stderr, and gets the person's answer."""

    def ask(planned: Report) -> bool:
        for line in preview(planned):
            output.message(line)
        return flag_given("yes") or _answer(question)

    return ask


def _answer(question: str) -> bool:
    if not sys.stderr.isatty():
        raise Invalid("nobody is here to answer, so nothing was changed", "give --yes to go on")
    click.echo(f"{question} [y/N] ", err=True, nl=False)
    # Not stdin, which may have had the text to match.
    with open("/dev/tty") as terminal:
        return terminal.readline().strip().lower() in ("y", "yes")


def _old_computers(planned: NewGeneration) -> Iterator[str]:
    if names := planned["old_computers"]:
        listed = ", ".join(map(text.word, names))
        yield f"These computers run a release that cannot follow a new generation: {listed}."


def _preview_compaction(planned: Compacted) -> Iterator[str]:
    left = planned["left"]
    day, _, _ = planned["before"].partition("T")
    yield f"{text.count(sum(left.values()), 'record')} from before {day} would go to an archive:"
    for noun, count in sorted(left.items(), key=lambda pair: -pair[1]):
        yield f"{count:>11,}  {_LEFT[noun]}"
    yield f"{planned['kept']:,} stay."
    yield from _old_computers(planned)


def _render_compacted(result: Compacted) -> Iterator[Part]:
    if result["generation"] is None:
        yield "Nothing is old enough to leave behind."
    elif flag_given("dry_run"):
        yield from _preview_compaction(result)
        output.message("This was a dry run: nothing was changed.")
    elif result["done"]:
        yield f"Began generation {result['generation']}. Other clones follow at their next sync."
        output.hint("`mesh export --all` includes the archive")
    else:
        yield "Nothing was changed."


@command(root, "compact", example="mesh compact --dry-run", render=_render_compacted)
@click.option("--older-than", default="30d", metavar="TIME", help="Keep all that is newer. [30d]")
@_dry_run
@_yes
@_force
def compact(mesh: Mesh, older_than: str, dry_run: bool, yes: bool, force: bool) -> Compacted:
    """Move old records that nothing needs any more to an archive, which clones do not fetch.

    Tasks, decisions, shared attempts, open mail and identities read the same afterwards. Agents
    cannot run this.
    """
    confirm = _asking(_preview_compaction, "Compact?")
    return mesh.compact(older_than=older_than, force=force, dry_run=dry_run, confirm=confirm)


def _preview_purge(planned: Purged) -> Iterator[str]:
    records = planned["records"]
    yield from map(_purged_record, records[:_MOST_SHOWN])
    if len(records) > _MOST_SHOWN:
        yield f"and {len(records) - _MOST_SHOWN:,} more"
    for handoff in planned["snapshots"]:
        yield f"delete  the snapshot of {text.word(handoff)}"
    for log in planned["logs"]:
        yield f"mask    {text.word(log)}"
    yield from _old_computers(planned)


def _purged_record(record: PurgedRecord) -> str:
    verb = "mask" if record["masked"] else "delete"
    words = [f"{verb:<7}", record["id"], text.word(record["kind"] or "(no record)")]
    if record["entity"] not in (None, record["id"]):
        words.append(f"of {text.word(record['entity'] or '')}")
    if record["place"] != "mesh":
        words.append(f"in the {record['place']}")
    return " ".join(words)


def _render_purged(result: Purged) -> Iterator[Part]:
    has_found = result["records"] or result["snapshots"] or result["logs"]
    if result["done"]:
        yield f"Purged {text.count(len(result['records']), 'record')}."
    elif not has_found and result["snapshots_kept"]:
        yield "No record has the text."
    elif not has_found:
        yield "There is nothing to purge."
    elif flag_given("dry_run"):
        yield from _preview_purge(result)
        output.message("This was a dry run: nothing was changed.")
    else:
        yield "Nothing was changed."
    for handoff in map(text.word, result["snapshots_kept"]):
        yield f"The snapshot of {handoff} has the text too, and stays: nobody has applied it."
        yield f"  `mesh purge {handoff}` deletes it, with the work in it."
    is_reported = has_found and (result["done"] or flag_given("dry_run"))
    if is_reported:
        yield "Out of reach:"
        yield from (f"  - {limit}" for limit in result["out_of_reach"])
    if result["snapshots_kept"] or is_reported:
        yield "A secret that was here must still be rotated."


def _read_match(match: str | None) -> str | None:
    if match is None:
        return None
    if match != "-":
        cause = "--match takes only `-`, so that the text stays out of your shell's history"
        raise Invalid(cause, "give the text on stdin")
    if sys.stdin.isatty():
        return str(click.prompt("The text to purge", hide_input=True, err=True))
    return sys.stdin.buffer.read(2 * limits.TEXT).decode(errors="replace")


@command(root, "purge", example="mesh purge --match - < secret.txt", render=_render_purged)
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--match", metavar="-", help="Purge the text on stdin, wherever it is.")
@click.option("--follow", is_flag=True, help="Erase here what another computer has purged.")
@_dry_run
@_yes
@_force
def purge(
    mesh: Mesh,
    ids: Sequence[str],
    match: str | None,
    follow: bool,
    dry_run: bool,
    yes: bool,
    force: bool,
) -> Purged:
    """Remove the words of some records, or a text wherever it is, from every clone for good.

    The records stay, with those words masked, so no state changes. Purging by id keeps the
    record's labels and paths, and a task's comments. Agents cannot run this.
    """
    confirm = _asking(_preview_purge, "Purge for good?")
    if not follow:
        wanted = _read_match(match)
        return mesh.purge(ids, match=wanted, force=force, dry_run=dry_run, confirm=confirm)
    if ids or match:
        raise Invalid("--follow takes no id and no match", "give one or the other")
    return mesh.purge_follow(dry_run=dry_run, confirm=confirm)
