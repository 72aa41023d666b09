"""Making sure that a worker has a client and a check, before it spends anything."""

from __future__ import annotations

import math
import os
import shutil

from gitmesh import clients, files, text
from gitmesh.clients import headless
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.tasks import targets, tasks
from gitmesh.errors import Invalid, NotFound
from gitmesh.flows import check_command, checking, shell
from gitmesh.flows.landing import destinations
from gitmesh.git import linked_worktrees, task_branches
from gitmesh.git.repo import GitError, Repo
from gitmesh.work.options import COMMAND, Options, arguments_of
from gitmesh.work.worker import Worker

_MOST_JOBS = 64
_TRIAL_SECONDS = 3  # a check that still runs by then has started


def complete_options(tx: Tx, options: Options) -> None:
    """Refuse options that cannot work, and fill in the tasks, the clients and the check."""
    _require_numbers(options)
    options.tasks = [tasks.find(tx, typed).id for typed in options.tasks]
    if options.command:
        if options.clients:
            raise Invalid("there is both a client and a command", "give --client, or `-- COMMAND`")
        options.command = [_find_program(tx, options.command[0]), *options.command[1:]]
        options.clients = [COMMAND]
    else:
        options.clients = _clients(tx, options.clients)
    _require_cost(options)
    for client in options.clients:
        arguments_of(tx.config, client)
    options.check = check_command.require(tx.repo, tx.config, options.check)
    targets.require(tx)


def _require_numbers(options: Options) -> None:
    if not 1 <= options.jobs <= _MOST_JOBS:
        raise Invalid(f"{options.jobs} cannot be the number of jobs", f"give 1 to {_MOST_JOBS}")
    limits = {
        "--tries": options.tries,
        "--timeout": options.timeout,
        "--max-tokens": options.max_tokens,
        "--max-cost": options.max_cost,
    }
    for flag, value in limits.items():
        is_usable = isinstance(value, int | float) and math.isfinite(value) and value > 0
        if value is not None and not is_usable:
            raise Invalid(f"{flag} cannot be {value!r}", "give a number above zero")


def _find_program(tx: Tx, name: str) -> str:
    """Return a program's whole path, since it will be started from another folder."""
    found = None
    if files.is_possible_name(name):
        typed = os.path.join(tx.cwd, name) if "/" in name else name
        found = shutil.which(typed, path=tx.repo.env.get("PATH", ""))
    if found is None:
        hint = "check its name and that it is executable; for pipes and `&&`, use `sh -c '...'`"
        raise NotFound(f"cannot run {name[:200]!r}", hint)
    return os.path.join(tx.cwd, found)


def _clients(tx: Tx, typed: list[str]) -> list[str]:
    """Return the clients that were named, or else the only one that is set up and installed."""
    env = tx.repo.env
    names = text.several([name.strip().lower() for name in typed])
    for name in names:
        if headless.program(name, env) is None:
            raise NotFound(f"{name} is not on PATH", "install it, or choose another --client")
    if names:
        return names
    granted = [name for name in clients.NAMES if name in tx.config.clients_granted]
    found = [name for name in granted if headless.program(name, env)]
    if len(found) == 1:
        return found
    if found:
        hint = f"choose, as in `mesh work --client {found[0]} --client {found[1]}`"
        raise Invalid(f"this clone has several clients: {', '.join(found)}", hint)
    hint = f"give --client with one of {', '.join(clients.NAMES)}, or any program after `--`"
    raise Invalid("there is no client to do the work", hint)


def _require_cost(options: Options) -> None:
    if options.max_cost is None:
        return
    for client in options.clients:
        if client == COMMAND or not headless.reports_cost(client):
            who = "a command" if client == COMMAND else client
            hint = "drop it; --max-tokens, --timeout and --tries also bound the work"
            raise Invalid(f"--max-cost cannot be kept: {who} reports no cost", hint)


def try_setup_and_check(worker: Worker) -> None:
    """In a scratch worktree of the target, see that the setup passes and that the check starts.

    The check may fail there: making it pass may be the very work. git must be able to commit.
    """
    with worker.reading() as tx:
        base = destinations.tip(tx)
        settings = tx.config
    with linked_worktrees.scratch(worker.repo, base) as scratch:
        _require_commit(scratch)
        linked_worktrees.copy_included(worker.repo, scratch)
        if settings.work_setup:
            worker.tell(None, "setup", "trying work.setup before anything is spent")
        if failure := checking.set_up(scratch, settings):
            raise _unusable("work.setup", failure, "`mesh config set work.setup COMMAND` mends it")
        env = scratch.users_environment()
        ran = shell.run(worker.check, str(scratch.root), env, seconds=_TRIAL_SECONDS)
    if ran.outcome == "could_not_start":
        hint = "a new worktree has only what is committed; `work.setup` can install the rest"
        raise _unusable("the check", ran, hint)
    if ran.outcome == "failed":
        worker.warn("the check already fails on the target, so only work that mends that can pass")


def _require_commit(scratch: Repo) -> None:
    try:
        task_branches.commit_nothing(scratch)
    except GitError as error:
        hint = "the worker commits as you: set user.name and user.email, and see that signing works"
        raise Invalid(error.message, hint) from error


def _unusable(what: str, ran: shell.Ran, hint: str) -> Invalid:
    message = f"{what}, {text.quote(ran.command, prompt=False)}, {ran.in_words} in a new worktree"
    if said := checking.end_of_output(ran):
        message += f": {said}"
    return Invalid(message, hint)
