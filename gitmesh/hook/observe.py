"""What hooks do: derive facts from an event, and say what is new. They use the commands' rules.

Each hook pays for every module that it imports, so each branch here imports only its own.
"""

from __future__ import annotations

from contextlib import closing

from gitmesh import clients, paths
from gitmesh.domain.identity import executions
from gitmesh.events import Event, Reply
from gitmesh.gate import Gate
from gitmesh.store import mark_keys
from gitmesh.store.lock import Backlog
from gitmesh.store.marks import Marks

_FROM_GIT = ("staged", "before_commit", "after_commit", "after_merge")


def answer(gate: Gate, hook: str, event: Event, fault: Exception | None = None) -> Reply:
    """Observe an event in its own mesh, and in any other that has a file which it writes."""
    reply = _or_failure(gate, hook, event, fault)
    if reply.block and event.kind == "before_write":
        return reply
    if _may_concern_other_mesh(gate, event):
        from gitmesh.hook import other_meshes

        return other_meshes.forward(
            gate.repo, event, reply, lambda there, copy: _or_failure(there, hook, copy)
        )
    return reply


def _or_failure(gate: Gate, hook: str, event: Event, fault: Exception | None = None) -> Reply:
    """Observe an event. If that fails, or parsing it did, answer as for a failure."""
    try:
        if fault:
            raise fault
        return gate.guarded(lambda: _observe_or_defer(gate, event))
    except Exception as error:
        from gitmesh.hook import failure

        return failure.reply(gate.repo, hook, event, error)


def _observe_or_defer(gate: Gate, event: Event) -> Reply:
    try:
        return observe(gate, event)
    except Backlog:
        if event.kind == "after_write":
            from gitmesh.hook import late_claims

            late_claims.defer(gate, event.cwd, event.paths)
        raise


def _may_concern_other_mesh(gate: Gate, event: Event) -> bool:
    if event.kind in _FROM_GIT or event.kind == "before_push":
        return False
    if len(paths.locate_written(gate.repo, event.cwd, event.paths)) < len(event.paths):
        return True
    projects = clients.project_dirs(gate.repo.env)
    if any(paths.locate(gate.repo, event.cwd, project) is None for project in projects):
        return True
    if event.kind in ("stop", "session_end"):
        key = mark_keys.other_meshes(executions.key_of(event.caller.client, event.caller.session))
        with closing(Marks(gate.repo.mesh_dir)) as marks:
            return bool(marks.get(key))
    return False


def observe(gate: Gate, event: Event) -> Reply:
    if event.kind == "before_push":
        from gitmesh.hook import pushes

        return pushes.publish(gate, event)
    if event.kind in _FROM_GIT:
        from gitmesh.hook import git_events

        return git_events.observe(gate, event)
    from gitmesh.hook import conversation

    return conversation.observe(gate, event)


def record_delivery(gate: Gate, reply: Reply) -> None:
    """Record that the messages in a reply were delivered, now that it has been printed."""
    from gitmesh.domain.mail import message_ops

    with gate.write() as tx, tx.batch():
        message_ops.record_delivery(tx, reply.delivered)
