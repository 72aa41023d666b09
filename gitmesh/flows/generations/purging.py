"""`mesh purge`: begin a generation without some words, and erase every copy within reach."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Literal

from gitmesh import text
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.generations import purging
from gitmesh.domain.handoffs import handoffs
from gitmesh.errors import Invalid, NotFound, Unreachable
from gitmesh.flows import sync
from gitmesh.flows.generations import archived, beginning
from gitmesh.gate import Gate
from gitmesh.git import refs, snapshot
from gitmesh.records import limits, masking
from gitmesh.records.envelope import PURGED
from gitmesh.records.masking import Secret
from gitmesh.store import archives, erasing, generations, layout, stored_lines
from gitmesh.store.generations import Generation
from gitmesh.store.stored_lines import Line, Tips

if TYPE_CHECKING:
    from gitmesh.json_types.generations import Purged, PurgedRecord

Place = Literal["mesh", "archive", "outbox"]

_IN_GIT = (
    "git keeps the old objects in each clone until it prunes them:"
    " `git reflog expire --expire-unreachable=now --all && git gc --prune=now`"
)
_ON_HOST = "the host keeps its unreferenced objects, forks and backups until it is asked not to"
_IN_FEEDS = "the host may have copied the branches' commit messages into its activity feed"
_IN_CLONES = (
    "each other clone has it until it syncs and, unless it lists this computer in `trust.listed`,"
    " a person runs `mesh purge --follow` there"
)
_ELSEWHERE = "your code, exports and clients' transcripts are not searched"


def purge(
    gate: Gate,
    typed: Sequence[str],
    match: str | None,
    *,
    dry_run: bool,
    force: bool,
    confirm: Callable[[Purged], bool] | None,
) -> Purged:
    if not typed and match is None:
        raise Invalid("there is nothing to purge", "give ids, or `--match -` and the text on stdin")
    secret = Secret([] if match is None else [_usable(match)])

    def make_plan(tx: Tx, number: int) -> _Purge:
        return _Purge(gate, tx, number, secret, typed)

    report = beginning.begin(gate, make_plan, dry_run=dry_run, force=force, confirm=confirm)
    if report["done"] and report["generation"] and gate.store.remote:
        _require_gone_from_remote(gate, report)
    return report


def _require_gone_from_remote(gate: Gate, report: Purged) -> None:
    """Raise if the remote still has an ended generation.

    A host may refuse to delete a ref, and then whoever fetches it still gets the words.
    """
    remote = sync.connect(gate)
    if ended := remote.generations.list_ended():
        raise Unreachable(
            f"the words are purged here, but {remote.name} still has them in {text.some(ended)}",
            "have the host allow that to be deleted, and run `mesh sync`; rotate any secret",
            dict(report),
        )


def _usable(match: str) -> str:
    wanted = match.removeprefix("\N{BYTE ORDER MARK}").replace("\r\n", "\n").strip()
    if len(wanted) < masking.SHORTEST:
        cause = f"a match of under {masking.SHORTEST} characters would mask too much"
        raise Invalid(cause, "give more of the text, or the ids of the records")
    if len(wanted.encode(errors="replace")) > limits.TEXT:
        raise Invalid("the match is over the limit of 64 KiB", "give only the secret")
    if wanted in PURGED:
        raise Invalid("that is the mask that a purge leaves", "give the secret itself")
    return wanted


def follow(gate: Gate, *, dry_run: bool, confirm: Callable[[Purged], bool] | None) -> Purged:
    """Erase this clone's copies of what another computer has purged."""
    if gate.store.remote:
        sync.connect(gate).fetch()
    generation = generations.current(gate.store)
    is_waiting = bool(archives.under(gate.repo, layout.UNPURGED))
    lines = erasing.purged_lines(gate.repo, generation) if is_waiting else ()
    standing_in = erasing.masked_lines(gate.repo, generation)
    found = {line.id: _describe(line, "mesh", line.id in standing_in) for line in lines}
    snapshots = erasing.purged_snapshots(gate.repo, generation)
    report: Purged = {
        "generation": None,
        "done": False,
        "old_computers": [],
        "records": list(found.values()),
        "snapshots": [ref.removeprefix(layout.SNAPSHOTS) for ref in snapshots],
        "snapshots_kept": [],
        "logs": [],
        "out_of_reach": [_IN_GIT],
    }
    if is_waiting and not dry_run and (confirm is None or confirm(report)):
        erasing.erase(gate.store)
        report["done"] = True
    return report


class _Purge(beginning.Plan["Purged"]):
    def __init__(
        self, gate: Gate, tx: Tx, number: int, secret: Secret, typed: Sequence[str]
    ) -> None:
        self._gate = gate
        self._secret = secret
        self._named = purging.named_records(tx, typed)
        self._purge = purging.Purge(tx, secret, self._named, number)
        self._records: dict[str, PurgedRecord] = {}
        self._stand_ins: dict[bytes, Line | None] = {}  # by the line that goes
        self._remote_archives = archived.on_remote(gate)
        self._remote_snapshots = _snapshots_on_remote(gate)
        self._search_mesh(tx)
        for tips in [*self._remote_archives.values(), *archives.local(tx.repo)]:
            self._search(tips, "archive")
        shared = sorted(self._records)
        if outbox := tx.session.state.heads.get(layout.OUTBOX):
            self._search({layout.OUTBOX: outbox}, "outbox")
        going, kept = self._search_snapshots(tx)
        self._require_something(typed, going)
        agents = sorted(self._purge.agents)
        self.body = {"number": number, "purged": shared, "snapshots": going, "agents": agents}
        self.report = {
            **beginning.report(tx, number if shared or going else None),
            "records": list(self._records.values()),
            "snapshots": going,
            "snapshots_kept": kept,
            "logs": erasing.logs_with(tx.repo, Secret([*secret.texts, *self._purge.words])),
            "out_of_reach": [_IN_GIT, _ELSEWHERE],
        }
        if tx.store.remote:
            self.report["out_of_reach"] += [_ON_HOST, _IN_CLONES]
            if (tx.config.sync_namespace or "").startswith("refs/heads/"):
                self.report["out_of_reach"].append(_IN_FEEDS)

    def _search_mesh(self, tx: Tx) -> None:
        """Find the lines to purge in the log and the mail.

        Every line that shares an id with one that goes is masked too: a purge names ids.
        """
        tips = beginning.whole_tips(tx)
        self._search(tips, "mesh")
        if not self._records:
            return
        for line in beginning.read_with_progress(self._gate, tips):
            if line.id in self._records:
                self._stand_ins[line.text] = stand_in = self._purge.stand_in(line)
                self._records[line.id]["masked"] |= stand_in is not None

    def _search(self, tips: Tips, place: Place) -> None:
        for line in filter(self._purge.takes, beginning.read_with_progress(self._gate, tips)):
            self._records.setdefault(line.id, _describe(line, place, place == "outbox"))
            if len(self._records) > limits.PURGED:
                cause = f"that is in more than {limits.PURGED:,} records, the limit of one purge"
                raise Invalid(cause, "give a longer match")

    def _search_snapshots(self, tx: Tx) -> tuple[list[str], list[str]]:
        """Return the handoffs whose snapshots go, and those whose snapshots must be named first."""
        local = refs.under(tx.repo, layout.SNAPSHOTS)
        commits = {ref.removeprefix(layout.SNAPSHOTS): tip for ref, tip in local.items()}
        going: list[str] = []
        kept: list[str] = []
        for id, commit in sorted((commits | self._remote_snapshots).items()):
            handoff = handoffs.get(tx, id)
            if id in self._named:
                going.append(id)
            elif any(map(self._secret.is_in_file, snapshot.files(tx.repo, commit))):
                is_applied = handoff is not None and handoffs.state(tx, handoff) == "accepted"
                (going if is_applied else kept).append(id)
        return going, kept

    def _require_something(self, typed: Sequence[str], snapshots: list[str]) -> None:
        """Refuse an id that would purge nothing, so that a typing slip is not taken for safety."""
        found = {*self._records, *snapshots}
        found |= {record["entity"] or "" for record in self._records.values()}
        for each in typed:
            start = text.one_line(each, 80).lower()
            if not start or not any(id.startswith(start) for id in found):
                raise NotFound(
                    f"there is no record {start!r} that has words to purge",
                    "`mesh log --json` shows the ids, and `--match -` finds a text anywhere",
                )

    def is_empty(self) -> bool:
        return not (self.report["records"] or self.report["snapshots"] or self.report["logs"])

    def lines(self, old: Iterable[Line]) -> Iterator[Line]:
        for line in old:
            if kept := self._stand_ins.get(line.text, line):
                yield kept

    def other_refs(self, old: Tips, new: Generation) -> tuple[dict[str, str], dict[str, str]]:
        """Return the updates that write the remote's archives anew, and delete its snapshots."""
        repo = self._gate.repo
        updates = {}
        expected = {}
        for number, tips in self._remote_archives.items():
            if any(map(new.has_purged, stored_lines.read(repo, tips))):
                rewritten = erasing.without_purged(repo, tips, new)
                for ref, tip in tips.items():
                    name = layout.archived(layout.ARCHIVES, number, ref)
                    updates[name] = rewritten.get(ref, "")
                    expected[name] = tip
        for handoff in self._remote_snapshots.keys() & self.report["snapshots"]:
            updates[layout.SNAPSHOTS + handoff] = ""
            expected[layout.SNAPSHOTS + handoff] = self._remote_snapshots[handoff]
        return updates, expected

    def finish(self) -> None:
        erasing.erase(self._gate.store, [*self._secret.texts, *self._purge.words])


def _snapshots_on_remote(gate: Gate) -> dict[str, str]:
    if gate.store.remote is None:
        return {}
    remote = sync.connect(gate)
    with remote.turn(None), remote.generations.snapshots() as found:
        return found


def _describe(line: Line, place: Place, masked: bool) -> PurgedRecord:
    fields = json.loads(line.text) if line.is_json_object else {}
    kind, entity = (text.one_line(str(fields.get(name, "")), 40) for name in ("kind", "entity"))
    return {
        "id": line.id,
        "kind": kind or None,
        "entity": entity or None,
        "place": place,
        "masked": masked,
    }
