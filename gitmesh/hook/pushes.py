"""Publishing the mesh along with a `git push`. Whatever goes wrong here, the code is pushed."""

from __future__ import annotations

from gitmesh import process, text
from gitmesh.errors import MeshError
from gitmesh.events import Caller, Event, Reply
from gitmesh.flows import sync
from gitmesh.gate import Gate
from gitmesh.git import settings
from gitmesh.store import layout, mark_keys

_OUR_REFS = ("refs/*", "refs/mesh", "refs/notes/*", "refs/notes/mesh")


def publish(gate: Gate, event: Event) -> Reply:
    gate.caller = Caller()  # the clone publishes, whoever pushes
    args = _push_arguments()
    if any(map(_is_dry_run, args)):
        return Reply()
    if _is_mirror(gate, event.remote, args):
        return _warn_of_mirror(gate, event.remote)
    with gate.read() as tx:
        waiting = tx.session.unpublished()
    # A push that moves the mesh's refs itself would find them moved.
    pushes_our_refs = any(ref in arg for arg in args for ref in _OUR_REFS)
    if gate.store.remote is None or pushes_our_refs:
        return Reply()
    if not waiting and not sync.snapshot_updates(gate):
        return Reply()
    try:
        sync.publish(gate, sync.connect(gate))  # to the mesh's remote, wherever the code goes
    except MeshError as error:
        kept = text.count(waiting, "record")
        return Reply(f"[mesh] warning: {kept} not published: {error.message}; {error.hint}")
    return Reply("\n".join(f"[mesh] {note}" for note in gate.warnings))


def _push_arguments() -> list[str]:
    """Return the arguments of the `git push` that runs this hook."""
    for _, *args in process.calling_gits():
        return args
    return []


def _is_dry_run(arg: str) -> bool:
    """Say whether an argument of `git push` asks for a dry run.

    git takes any unique start of a long option, and short ones run together.
    """
    if arg.startswith("--"):
        return arg.startswith("--dr")
    flags, _, _ = arg.partition("o")  # what follows -o is its value
    return arg.startswith("-") and "n" in flags


def _is_mirror(gate: Gate, remote: str | None, args: list[str]) -> bool:
    if any(arg.startswith("--m") for arg in args):
        return True
    return bool(settings.get_bool(gate.repo, f"remote.{remote}.mirror"))


def _warn_of_mirror(gate: Gate, remote: str | None) -> Reply:
    """Warn once of a mirror push. A hook cannot take refs out of a push, and must not stop it."""
    store = gate.store
    leaks = remote != store.remote or layout.OUTBOX in store.tips()
    if leaks and store.marks.once(mark_keys.mirror_warned(text.without_credentials(remote or ""))):
        return Reply(
            "[mesh] A mirror push copies every ref: the mesh's too, with any pending drafts."
        )
    return Reply()
