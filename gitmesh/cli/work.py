"""`mesh work`."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from typing import TYPE_CHECKING, TextIO, cast

import click

from gitmesh import clients, text
from gitmesh.cli import output, rows
from gitmesh.cli.arguments import TASK
from gitmesh.cli.command import command, flag_given
from gitmesh.cli.layout import Part, Table
from gitmesh.cli.root import TRAILING, Command
from gitmesh.cli.root import mesh as root
from gitmesh.mesh import Mesh

if TYPE_CHECKING:
    from collections.abc import Callable

    from gitmesh.json_types.work import Cleaned, Worked, WorkEvent

_UNFINISHED = 3
_SKIPPED_SHOWN = 20
_STEPS_IN_WORDS = {  # the other steps' names say enough
    "taken": "taken for {agent}",
    "setup": "setting up",
    "agent": "{agent} started",
    "ended": "{agent} ended",
    "denied": "{agent} was denied",
    "check": "checking",
    "failed": "this try failed",
    "review": "in review",
    "relay": "passed to another client",
}


def _event_line(event: WorkEvent) -> str:
    agent = event["client"]
    if agent in (None, "command"):  # a program after `--` has no client's name
        agent = "the agent"
    step = _STEPS_IN_WORDS.get(event["step"], event["step"])
    fields = [event["task"], step.format(agent=agent)]
    line = " ".join(field for field in fields if field)
    details = [event["detail"]] if event["detail"] else []
    if event["tokens"] is not None:
        details.append(text.count(event["tokens"], "token"))
    return f"{line}: {', '.join(details)}" if details else line


def _print_event(stream: TextIO, event: WorkEvent) -> None:
    if event["step"] == "progress":
        return
    with suppress(OSError):  # a reader that has gone must not stop the agents
        print(event["at"], text.plain(_event_line(event)), file=stream, flush=True)


def _render(result: Worked | Cleaned) -> Iterator[Part]:
    if flag_given("clean"):
        yield from _render_cleaned(cast("Cleaned", result))
    else:
        yield from _render_worked(cast("Worked", result))


def _render_worked(result: Worked) -> Iterator[Part]:
    taken = result["tasks"]
    if not taken:
        yield "There is no task that this worker may take."
    elif result["dry_run"]:
        yield f"Would start {text.count(len(taken), 'task')}:"
    else:
        used = rows.usage(result["usage"])
        yield f"Took {text.count(len(taken), 'task')}" + (f", using {used}:" if used else ":")
    table = [
        [
            output.entity_id(task["task"]),
            "" if result["dry_run"] else output.state(task["status"]),
            task["client"] or "no agent",
            output.quoted(task["title"], 60),
            text.one_line(task["reason"] or "", 200),
        ]
        for task in taken
    ]
    yield Table(table, indent=2)
    yield from _render_skipped(result)
    if result["stopped"]:
        yield f"Stopped: {result['stopped']}"
    statuses = {task["status"] for task in taken}
    if not result["dry_run"] and statuses & {"review", "blocked"}:
        output.hint("`mesh status` shows what waits on you")


def _render_skipped(result: Worked) -> Iterator[Part]:
    skipped = result["skipped"]
    if not skipped:
        return
    # Those that only wait for others need nobody's attention.
    shown = sorted(skipped, key=lambda task: task["reason"].startswith("it waits for"))
    if not result["dry_run"]:
        shown = shown[:_SKIPPED_SHOWN]
    yield "Not taken:"
    yield Table(
        [
            [output.entity_id(task["task"]), output.quoted(task["title"], 40), task["reason"]]
            for task in shown
        ],
        indent=2,
    )
    if len(shown) < len(skipped):
        yield f"  and {len(skipped) - len(shown):,} more, which --dry-run lists"


def _render_cleaned(result: Cleaned) -> Iterator[Part]:
    if not result["worktrees"]:
        yield "No worker has left a worktree."
    for each in result["worktrees"]:
        if each["reason"]:
            yield f"Kept {each['path']}: {each['reason']}"
        else:
            yield f"{'Would remove' if result['dry_run'] else 'Removed'} {each['path']}"


def _exit_status(result: Worked | Cleaned) -> int:
    if flag_given("clean"):
        return 0
    worked = cast("Worked", result)
    is_finished = all(task["status"] in ("review", "done") for task in worked["tasks"])
    if is_finished or worked["dry_run"]:
        return 0
    return _UNFINISHED


@command(
    root,
    "work",
    example="mesh work -j 4 --client claude --client codex --land",
    render=_render,
    exit_status=_exit_status,
)
@click.argument("tasks", nargs=-1, type=TASK, metavar="[ID]... [-- COMMAND...]")
@click.option(
    "--client",
    "clients",
    multiple=True,
    type=click.Choice(clients.NAMES, case_sensitive=False),
    metavar="NAME",
    help="A client to launch. With several, each takes over when another hits a rate limit.",
)
@click.option("-j", "--jobs", type=int, default=1, metavar="N", help="Tasks at once, up to 64. [1]")
@click.option("--check", metavar="COMMAND", help="What must pass, in place of land.check.")
@click.option(
    "--tries", type=int, default=3, metavar="N", help="Block a task after N failures. [3]"
)
@click.option("--land", is_flag=True, help="Land what passes, unless it needs a person's review.")
@click.option("--label", metavar="L", help="Only tasks with this label.")
@click.option("--watch", is_flag=True, help="Keep waiting for tasks, until Ctrl-C.")
@click.option("--timeout", default="1h", metavar="TIME", help="Stop an agent after this long. [1h]")
@click.option(
    "--max-tokens",
    type=int,
    metavar="N",
    help="Launch no more after N tokens. It can overshoot by one launch for each job.",
)
@click.option(
    "--max-cost",
    type=float,
    metavar="USD",
    help="Launch no more after this cost. It can overshoot by one launch for each job.",
)
@click.option("--dry-run", is_flag=True, help="Say what would start, and why not the rest.")
@click.option("--clean", is_flag=True, help="Only remove the worktrees whose work has landed.")
def work(
    mesh: Mesh,
    tasks: Sequence[str],
    clients: Sequence[str],
    jobs: int,
    check: str | None,
    tries: int,
    label: str | None,
    land: bool,
    watch: bool,
    timeout: str,
    max_tokens: int | None,
    max_cost: float | None,
    dry_run: bool,
    clean: bool,
) -> Worked | Cleaned:
    """Have agents work through the ready tasks, each in a worktree, and submit what passes.

    A program after `--` stands in for a client, and gets the prompt on stdin. Exits 3 unless all
    that it took reached review or done. Agents cannot run this.
    """
    argv = click.get_current_context().meta[TRAILING]
    if clean:
        if tasks or argv:
            raise click.UsageError("--clean takes no task and no command")
        return mesh.work_clean(dry_run=dry_run)
    with _listener() as on_event:
        return mesh.work(
            tasks,
            clients=clients,
            argv=argv,
            jobs=jobs,
            check=check,
            tries=tries,
            label=label,
            land=land,
            watch=watch,
            timeout=timeout,
            max_tokens=max_tokens,
            max_cost=max_cost,
            dry_run=dry_run,
            on_event=on_event,
        )


cast(Command, work).has_trailing_command = True


def _listener() -> AbstractContextManager[Callable[[WorkEvent], None]]:
    if flag_given("as_json"):  # stdout has only the result
        return nullcontext(partial(_print_event, sys.stderr))
    if not sys.stdout.isatty():
        return nullcontext(partial(_print_event, sys.stdout))
    from gitmesh.cli.work_table import LiveTable  # it imports rich, which is slow to load

    return LiveTable()
