"""Running the setup, the check or a verify command in a worktree, and saying how that went."""

from __future__ import annotations

from collections.abc import Callable

from gitmesh import config, text
from gitmesh.flows import shell
from gitmesh.git.repo import Repo
from gitmesh.records import clock

_OUTPUT_SHOWN = 300  # characters


def run(
    command: str,
    worktree: Repo,
    settings: config.Config,
    while_waiting: Callable[[], None] | None = None,
) -> shell.Ran:
    """Run the setup, the check or a verify command at the top of a worktree."""
    assert worktree.root
    seconds = settings.land_timeout / clock.SECOND
    env = worktree.users_environment()
    return shell.run(command, worktree.root, env, seconds=seconds, while_waiting=while_waiting)


def set_up(
    worktree: Repo, settings: config.Config, while_waiting: Callable[[], None] | None = None
) -> shell.Ran | None:
    """Run `work.setup`, if it is set. Returns how it ended if it did not pass."""
    if not settings.work_setup:
        return None
    ran = run(settings.work_setup, worktree, settings, while_waiting)
    return None if ran.passed else ran


def set_up_and_run(
    check: str,
    worktree: Repo,
    settings: config.Config,
    while_waiting: Callable[[], None] | None = None,
) -> shell.Ran:
    """Run `work.setup`, if it is set, and then the check. Returns the last that ran."""
    if failure := set_up(worktree, settings, while_waiting):
        return failure
    return run(check, worktree, settings, while_waiting)


def what_happened(ran: shell.Ran) -> str:
    command, _ = text.mask(ran.command)
    return f"`{text.one_line(command, 120)}` {ran.in_words}"


def end_of_output(ran: shell.Ran) -> str:
    """Return the end of a command's output, masked and on one line, for an error's message."""
    masked, _ = text.mask(ran.output)
    return text.one_line(masked[-_OUTPUT_SHOWN:])
