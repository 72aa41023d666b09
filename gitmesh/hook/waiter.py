"""A conversation's waiter: it starts a turn when there is cause, and ends with the conversation.

A client either runs it as a hook and takes its output for a prompt, or has a command for that.
"""

from __future__ import annotations

import os
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal

from gitmesh import files, process, text
from gitmesh.clients import shared
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.identity import activity, computers, executions
from gitmesh.domain.mail import waking
from gitmesh.errors import MeshError, Refused
from gitmesh.events import Caller
from gitmesh.gate import Gate
from gitmesh.git.repo import Repo
from gitmesh.records import clock
from gitmesh.store import background, faults, mark_keys, shortcuts

Finding = Literal["wake", "soon", "nothing", "unknown", "over"]

# All in seconds.
_POLL = 0.2  # between looks at the refs
_SOON = 0.5  # between reads, while a cause waits for the turn's end
_REST = 15.0  # between reads otherwise, as a setting may have changed
_STARTING = 30.0  # for the hook that runs beside this one to record the conversation
_LOCK_WAIT = 1.0  # for the waiter of a process that has just ended
_COMMAND_TIMEOUT = 30.0
_SETTLED = clock.SECOND  # of being idle; until then a hook may still be delivering


def serve_hook(repo: Repo, caller: Caller) -> None:
    """Wait as a client's hook, unless the conversation has a waiter. Printing wakes it."""
    waiter = _Waiter(repo, caller)
    lock = files.lock(background.waiter_lock(repo, waiter.execution, create=True), _LOCK_WAIT)
    if lock is not None and waiter.wait():
        print(shared.WAKE_PROMPT, flush=True)


def serve_detached(repo: Repo, caller: Caller, command: Sequence[str]) -> None:
    """Wait as a background job that has the lock, and run `command` for each wake."""
    waiter = _Waiter(repo, caller)
    while waiter.wait():
        done = subprocess.run(command, capture_output=True, timeout=_COMMAND_TIMEOUT)
        if done.returncode:
            said = text.one_line(done.stderr.decode(errors="replace"))
            faults.note(repo, f"{caller.client} wake", f"exit status {done.returncode}: {said}")


class _Waiter:
    def __init__(self, repo: Repo, caller: Caller) -> None:
        assert caller.pid
        self._repo = repo
        self._caller = caller
        self._pid = caller.pid
        self._birth = process.birth(caller.pid)
        self._known_by = time.monotonic() + _STARTING
        self._refs: list[str] = []  # that the last read went by
        self.execution = executions.id_of_session(self._gate().store.key.public, caller)

    def _gate(self) -> Gate:
        return Gate(self._repo, self._repo.root or ".", self._caller, in_hook=True)

    def wait(self) -> bool:
        """Return True once the conversation is to be woken, and False once it never will be."""
        seen = None
        next_read = 0.0
        while process.is_same(self._pid, self._birth) and os.path.isdir(self._repo.mesh_dir):
            refs = shortcuts.while_unchanged(self._repo, self._refs)  # this starts no git
            if refs != seen or time.monotonic() >= next_read:
                seen = refs
                finding = self._read()
                if finding == "wake":
                    return True
                if finding == "over" or (finding == "unknown" and self._is_late()):
                    break
                if finding != "unknown":
                    self._known_by = 0
                next_read = time.monotonic() + (_REST if finding == "nothing" else _SOON)
            time.sleep(_POLL)
        files.remove(background.waiter_lock(self._repo, self.execution))
        if os.path.isdir(self._repo.mesh_dir):
            self._share_end()
        return False

    def _share_end(self) -> None:
        """Tell other computers that the conversation is gone. A killed client runs no hook."""
        with suppress(MeshError, OSError), self._gate().read() as tx:
            noted = tx.marks.get(mark_keys.activity(self.execution))
            if noted and computers.has_others(tx):
                background.share_activity(tx.store)

    def _is_late(self) -> bool:
        return time.monotonic() > self._known_by

    def _read(self) -> Finding:
        gate = self._gate()

        def judge() -> Finding:
            with gate.read() as tx:
                self._refs = tx.store.watched_names()
                return self._judge(tx)

        try:
            return gate.guarded(judge)  # which also fetches now and then, with `sync.auto`
        except Refused:
            return "over"  # as after `mesh uninstall`
        except MeshError:
            return "nothing"  # such as a config file that is half saved

    def _judge(self, tx: Tx) -> Finding:
        if tx.config.mail_wake == "off" or tx.actor.is_launched:
            return "over"
        execution = executions.get(tx, self.execution)
        now = activity.of(tx, execution) if execution else None
        if now is None or now.state == "gone":
            return "unknown"  # it has ended, or is only now being started or resumed
        causes = waking.causes(tx)
        if not causes and not tx.session.behind:
            return "nothing"
        if not causes or now.state != "idle" or 0 <= tx.now - now.since < _SETTLED:
            return "soon"
        waking.note_wake(tx, causes)
        return "wake"
