"""One run of a hook. Whatever happens it exits 0, but for a commit that the guard rejects."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING

from gitmesh import clients, process, text
from gitmesh.errors import BadConfig, Invalid, NoMesh
from gitmesh.events import WAIT, Caller, Event, Kind, Reply
from gitmesh.git import worktree
from gitmesh.git.repo import Repo
from gitmesh.store.finding import find_mesh

if TYPE_CHECKING:
    from gitmesh.clients.shared import WaitingCaller

_LARGEST = 16 << 20  # of a payload


def run() -> int:
    """Serve the hook that the command line names, and return the exit status."""
    source, name, *args = [*sys.argv[1:], "", ""]
    process.replace_closed_streams()
    try:
        if source == "background":
            from gitmesh.hook import background

            background.run(name, int(args[0]), sys.argv[4:])
        elif source == "git":
            return _from_git(name, args)
        elif source == "worktree":
            from gitmesh.hook import setup

            setup.cover_worktree(".")
        elif source == "user":
            _from_user_level(name, args[0])
        else:
            _from_client(source, name)
    except BrokenPipeError:
        pass  # nobody was listening, and so nothing was delivered
    except Exception as error:
        if not source:
            print("gitmesh-hook is run by the hooks that `mesh init` installs", file=sys.stderr)
        elif repo := _find(["."]):
            from gitmesh.hook import failure

            failure.note(repo, f"{source} {name}", error)
    return 0


def _from_git(name: str, args: list[str]) -> int:
    from gitmesh.clients import git

    def say(reply: Reply) -> None:
        if reply.text:
            print(text.plain(reply.text), file=sys.stderr)

    event = git.parse(name, args, os.getcwd(), os.environ)
    if event and _serve(f"git {name}", event, say).block:
        return git.REJECTED
    return 0


def _from_user_level(client: str, name: str) -> None:
    from gitmesh.hook import setup

    if setup.has_project_hooks(client):
        sys.stdin.buffer.read()  # some clients fail a hook that does not read
    else:
        _from_client(client, name)


def _from_client(client: str, name: str) -> None:
    adapter = clients.adapter(client)
    if adapter.SETUP.permission_hook and name == adapter.SETUP.permission_hook[0]:
        answer = adapter.SETUP.permission_hook[1]
        print(answer(_payload()), end="", flush=True)
        return
    if name == WAIT:
        _wait(adapter.SETUP.waiting_caller)
        return
    fault = None
    try:
        payload = _payload()
        event = adapter.parse(name, payload, os.environ)
        event = event and event._replace(payload=payload)
        if event and event.kind in ("session_start", "prompt") and not adapter.SETUP.names_process:
            from gitmesh.clients import ancestry

            event = ancestry.with_process(event, adapter.SETUP)
    except Exception as error:
        fault = error  # it is answered as any failure is, so that a guard can fail closed
        kind: Kind = "before_write" if name in adapter.GUARDED else "after_tool"
        event = Event(kind, ".", Caller(client=client))

    def say(reply: Reply) -> None:
        assert event
        sys.stdout.write(adapter.render(name, event, reply))
        sys.stdout.flush()

    if event:
        _serve(f"{client} {name}", event, say, fault)
    # A client makes its own worktrees with git's hooks off. A resume there needs the settings.
    if event and event.kind == "session_start" and clients.keeps_worktree(client, event.cwd):
        from gitmesh.hook import setup

        setup.cover_worktree(event.cwd)


def _wait(waiting_caller: WaitingCaller | None) -> None:
    """Be a conversation's waiter, if it has a window. A headless run would wait for its end."""
    payload = _payload()
    caller = waiting_caller(payload, os.environ) if waiting_caller else None
    repo = _find([".", *clients.project_dirs(os.environ)])
    if caller and caller.pid and repo:
        from gitmesh.hook import waiter

        with suppress(BadConfig):  # the hook beside this one reports it
            waiter.serve_hook(repo, caller)


def _payload() -> dict[str, object]:
    content = sys.stdin.buffer.read(_LARGEST + 1)
    if len(content) > _LARGEST:
        while sys.stdin.buffer.read(1 << 20):
            pass  # some clients fail a hook that stops reading
        raise Invalid("the payload is over the limit of 16 MiB", "that one event went unobserved")
    payload = json.loads(content)
    if not isinstance(payload, dict):
        raise Invalid("the payload is not a JSON object", "that one event went unobserved")
    return payload


def _find(places: Iterable[str]) -> Repo | None:
    """Return the repository of the first of these places that is in a mesh."""
    for place in places:
        with suppress(NoMesh, OSError, ValueError):
            return find_mesh(place, dict(os.environ))
    return None


def _serve(
    hook: str, event: Event, say: Callable[[Reply], None], fault: Exception | None = None
) -> Reply:
    # An agent that has changed directory out of the repository can still write into it.
    repo = _find([event.cwd])
    if repo is None:
        written = [os.path.join(event.cwd, path) for path in event.paths[:4]]
        project = clients.project_dirs(os.environ) if event.caller.session else []
        repo = _find([*written, ".", *project])
        event = event._replace(is_visit=True, command=None)  # what ran elsewhere checks nothing
    if repo is None:
        say(Reply())
        return Reply()
    caller = event.caller._replace(agent=os.environ.get("MESH_AGENT") or None)
    with ExitStack() as early:
        # git can answer these while the rest of gitmesh is imported.
        if event.kind == "prompt":
            early.enter_context(worktree.status_ahead(repo))
        if event.kind == "after_commit" or event.indexes:
            from gitmesh.git import committed  # only for git's own hooks

            if not (caller.client or caller.agent):
                early.enter_context(repo.identity_ahead())
        if event.kind == "after_commit":
            early.enter_context(committed.difference_ahead(repo, "HEAD"))
        for index in event.indexes:
            early.enter_context(committed.staged_ahead(repo, index))
        return _observe(repo, hook, event._replace(caller=caller), say, fault)


def _observe(
    repo: Repo, hook: str, event: Event, say: Callable[[Reply], None], fault: Exception | None
) -> Reply:
    from gitmesh.gate import Gate  # only now, while git works on what `_serve` has asked
    from gitmesh.hook import observe

    gate = Gate(repo, event.cwd, event.caller, in_hook=True)
    gate.stays_open = True
    reply = observe.answer(gate, hook, event, fault)
    say(reply)
    if reply.delivered:
        gate.guarded(lambda: observe.record_delivery(gate, reply))
    return reply
