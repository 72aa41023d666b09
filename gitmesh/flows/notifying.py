"""Giving `notify.command` each new thing that waits on the person. A detached job does it."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from gitmesh import text
from gitmesh.domain.core import kinds
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.identity import checkouts
from gitmesh.errors import BadConfig
from gitmesh.flows import stopping
from gitmesh.gate import Gate
from gitmesh.records import clock, ids
from gitmesh.store import background, mark_keys, queries, shortcuts
from gitmesh.views import waiting

if TYPE_CHECKING:
    from gitmesh.json_types.status import Notice, WaitingItem, WaitingLists
    from gitmesh.store.mark_values import NotifyFailure

# All in seconds.
_POLL = 0.25
_GATHER = 10.0  # after a notice, before the next run of the command
_LINGER = 20.0  # after the last change, so that a busy clone does not start a job for each
_PROMPT_OPENS = 3.0  # a client shows its prompt only after the hook that announces it
_TIMEOUT = 30
_LONGEST_TEXT = 500  # characters
_LONGEST_SUMMARY = 200
# Most records are of these, and none makes anything wait on a person.
_QUIET_NOUNS = ("claim", "run", "attempt", "result", "checkout")


def serve(gate: Gate, release: Callable[[], None]) -> None:
    """Notify until the clone has been quiet for a while. `release` lets the next job start."""
    watch = _Watch(gate)
    quiet_from = time.monotonic() + _LINGER
    while time.monotonic() < quiet_from and os.path.isdir(gate.repo.mesh_dir):
        if watch.has_news():
            if notify(gate):
                time.sleep(_GATHER)
            quiet_from = time.monotonic() + _LINGER
        time.sleep(_POLL)
    release()
    if watch.has_news():  # its writer found this job still running
        background.start(gate.store, "notify")


class _Watch:
    """Tells cheaply whether anything may have begun to wait."""

    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self._refs: list[str] | None = None
        self._seq: int | None = None
        self._poked_at: int | None = None
        self._alert_until = 0.0

    def has_news(self) -> bool:
        store = self._gate.store
        poked_at = store.marks.get(mark_keys.NOTIFY_POKED_AT)
        if poked_at != self._poked_at:
            self._poked_at = poked_at
            self._alert_until = time.monotonic() + _PROMPT_OPENS
        refs = shortcuts.while_unchanged(store.repo, store.watched_names())
        has_records = refs != self._refs and self._has_records(refs)
        return has_records or time.monotonic() < self._alert_until

    def _has_records(self, refs: list[str]) -> bool:
        with self._gate.read() as tx:
            if not tx.session.behind:
                self._refs = refs
            since, self._seq = self._seq, tx.session.last_seq()
            if since is None or self._seq < since:
                return True
            own, others = queries.arrived_kinds(tx.db, since, "")
        return any(kinds.BY_NAME[kind].noun.name not in _QUIET_NOUNS for kind in own | others)


def notify(gate: Gate) -> bool:
    """Run the command once, with all that has begun to wait. Say whether there was anything."""
    gate.reload()
    try:
        command = gate.store.config.notify_command
    except BadConfig:
        return False  # every command names the file
    if not command:
        return False
    with gate.read() as tx:
        notices = _take_new(tx)
    if not notices:
        return False
    failure = _run(gate, command, "".join(json.dumps(notice) + "\n" for notice in notices))
    marks = gate.store.marks
    if failure:
        noted: NotifyFailure = {"at": clock.now(), "command": command, "why": failure}
        marks.set(mark_keys.NOTIFY_FAILURE, noted)
    else:
        marks.take(mark_keys.NOTIFY_FAILURE)
    return True


def _take_new(tx: Tx) -> list[Notice]:
    """Return what waits now and did not at the last look, and note that it has been told."""
    found = waiting.lists(tx, limit=0)
    items = {_key(item, found): item for item in waiting.items(found)}
    told = set(tx.marks.get(mark_keys.NOTIFIED) or ())
    tx.marks.set(mark_keys.NOTIFIED, list(items))
    if tx.marks.get(mark_keys.NOTIFIED) != list(items):
        return []  # as on a full disk: it would be told again and again
    return [_notice(tx, item) for key, item in items.items() if key not in told]


def _key(item: WaitingItem, found: WaitingLists) -> str:
    """Name one occasion of waiting. A comment on a task that waits is no new one."""
    occasion = None
    if item["kind"] in ("asking", "stuck"):
        occasion = item["since"]
    elif item["kind"] == "blocked":
        occasion = item["text"]
    elif item["kind"] == "review":
        review = next(task["review"] for task in found["reviews"] if task["id"] == item["id"])
        occasion = review["revision"] if review else None
    return ids.derive(ids.RECORD, item["kind"], item["id"], occasion or "")


def _notice(tx: Tx, item: WaitingItem) -> Notice:
    repository = checkouts.folder_name(tx.repo)
    parts = [f"{item['kind']}:", text.word(item["who"] or item["id"]), item["facts"]]
    if item["text"] and not item["tainted"]:
        parts.append(text.quote(item["text"], _LONGEST_SUMMARY))
    return {
        **item,
        "text": item["text"] and text.one_line(item["text"], _LONGEST_TEXT),
        "repository": repository,
        "summary": text.one_line(" ".join(filter(None, parts)), _LONGEST_SUMMARY),
    }


def _run(gate: Gate, command: str, lines: str) -> str | None:
    """Run the command with these lines on stdin. Returns how it failed, if it did."""
    repo = gate.repo
    # Files, as a pipe would wait for whatever the command leaves running.
    with tempfile.TemporaryFile() as stdin, tempfile.TemporaryFile() as stderr:
        stdin.write(lines.encode())
        stdin.seek(0)
        child = subprocess.Popen(
            ["/bin/sh", "-c", command],
            cwd=repo.common_dir,  # a checkout has files that anyone who commits can choose
            env=repo.users_environment(),
            stdin=stdin,
            stdout=subprocess.DEVNULL,
            stderr=stderr,
            start_new_session=True,
        )
        try:
            status = child.wait(_TIMEOUT)
        except subprocess.TimeoutExpired:
            stopping.stop(child)
            return f"it was stopped after {_TIMEOUT} seconds"
        if status == 0:
            return None
        stderr.seek(0)
        said, _ = text.mask(stderr.read(_LONGEST_TEXT * 4).decode(errors="replace"))
    return f"exit status {status}: {text.quote(said, _LONGEST_SUMMARY)}"
