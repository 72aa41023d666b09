"""The files in which checkouts would really conflict."""

from __future__ import annotations

from contextlib import suppress
from itertools import combinations
from typing import TYPE_CHECKING

from gitmesh import paths, text
from gitmesh.domain.claims import changes, claims, fetched_branches, trials
from gitmesh.domain.claims.fetched_branches import Branch
from gitmesh.domain.claims.landed_work import LandedWork
from gitmesh.domain.core import rows
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.identity import agents, checkouts, computers, executions
from gitmesh.domain.tasks import tasks
from gitmesh.git import merge, refs, worktree
from gitmesh.git.merge import Clash, Merger, Missing, Side
from gitmesh.git.repo import Repo
from gitmesh.records import clock
from gitmesh.structs import Struct

if TYPE_CHECKING:
    from gitmesh.json_types.claims import ConflictJson, Conflicts, UnknownWork

_Pair = tuple[str, str]  # a checkout, and another checkout or a branch's ref


class _Owner(Struct):
    """Whose one side of a conflict is: a checkout's, or a branch's."""

    agent: str
    agent_name: str
    checkout: str
    checkout_name: str
    computer_name: str
    last_seen: str | None
    branch: str | None = None


def conflicts(tx: Tx, limit: int) -> Conflicts:
    """Merge the checkouts with each other and with branches, and say whose work is `unknown`."""
    local = checkouts.local(tx)
    unknown: dict[str, UnknownWork] = {}
    with merge.merger([tx.repo, *local.values()], many=True) as merger:
        sides = _local_sides(tx, local, unknown) | _remote_sides(tx, merger, unknown)
        branches = {
            branch.ref: branch
            for branch in fetched_branches.find(tx, merger, sides.values())
            if branch.is_target or not _is_left_over(tx, branch.name)
        }
        pairs = [*combinations(sides, 2), *_pairs_with_branches(sides, branches)]
        sides |= {ref: branch.side for ref, branch in branches.items()}
        landed = LandedWork(tx, merger)
        clashes = _clashes(merger, landed, sides, pairs)
        _drop_repeats(clashes, landed, sides, branches)
        found = []
        for (ours, theirs), by_path in clashes.items():
            branch = branches.get(theirs)
            if by_path is None:
                unknown.setdefault(theirs, _unmergeable(tx, ours, theirs, branch))
                continue
            if by_path and branch and not branch.is_target:
                by_path = _in_own_work(merger, sides[ours], branches, by_path)
            found += [(ours, theirs, path, by_path[path].lines) for path in sorted(by_path)]
    shown = [
        _conflict(tx, paths.canonical(path), ours, branches.get(theirs, theirs), lines)
        for ours, theirs, path, lines in rows.listed(found, limit)["items"]
    ]
    return {"items": shown, "total": len(found), "unknown": list(unknown.values())}


def _is_left_over(tx: Tx, name: str) -> bool:
    """Say whether a worktree or a branch is named for a task whose work is no longer awaited."""
    task = tasks.get(tx, name.rpartition("/")[2])
    return task is not None and task.is_closed and not task.is_unlanded


def _pairs_with_branches(sides: dict[str, Side], branches: dict[str, Branch]) -> list[_Pair]:
    """Pair every checkout with the target, and this computer's with the other branches too."""
    checked_out = {side.revision for side in sides.values() if not side.changed}
    return [
        (checkout, ref)
        for ref, branch in branches.items()
        if branch.side.revision not in checked_out  # or that checkout's pairs say the same
        for checkout, side in sides.items()
        if branch.is_target or side.repo
    ]


def _clashes(
    merger: Merger, landed: LandedWork, sides: dict[str, Side], pairs: list[_Pair]
) -> dict[_Pair, dict[str, Clash] | None]:
    """Merge the pairs whose changes can meet. None stands for a pair that cannot be merged."""
    found: dict[_Pair, dict[str, Clash] | None] = {}
    meeting = []
    merger.expect((sides[ours], sides[theirs]) for ours, theirs in pairs)
    for ours, theirs in pairs:
        try:
            base = merger.base(sides[ours], sides[theirs])
            if any(
                side.revision == base and not side.changed for side in (sides[ours], sides[theirs])
            ):
                continue  # the other has all of it
            if base and merger.can_meet(base, sides[ours], sides[theirs]):
                meeting.append((ours, theirs))
        except Missing:
            found[ours, theirs] = None
    results = landed.merge_all([(sides[a], sides[b]) for a, b in meeting])
    for pair, merged in zip(meeting, results, strict=True):
        found[pair] = merged.clashes if merged else None
    return found


def _drop_repeats(
    clashes: dict[_Pair, dict[str, Clash] | None],
    landed: LandedWork,
    sides: dict[str, Side],
    branches: dict[str, Branch],
) -> None:
    """Leave out the conflicts of checkouts whose work has landed: those are the target's now."""
    targets = _standing_for_target(sides, branches)
    clashing = {pair: by_path for pair, by_path in clashes.items() if by_path}
    checkout_ids = {name for pair in clashing for name in pair} - targets - branches.keys()
    merged = {name for name in checkout_ids if landed.has_all_of(sides[name].revision)}
    with_target: set[tuple[str, str]] = set()  # a checkout, and a path
    for pair, by_path in clashing.items():
        for one, other in (pair, pair[::-1]):
            if other in targets:
                with_target.update((one, path) for path in by_path)
    for pair, by_path in clashing.items():
        for one, other in (pair, pair[::-1]):
            if one not in merged:
                continue
            uncommitted = sides[one].changed
            for path in by_path.keys() - uncommitted:
                # An uncommitted change may conflict under a name that the other gave its file.
                if not uncommitted or (other, path) in with_target:
                    del by_path[path]


def _standing_for_target(sides: dict[str, Side], branches: dict[str, Branch]) -> set[str]:
    """Return each copy of the target, and for each one checkout that is just the same."""
    found = set()
    for ref, branch in branches.items():
        if not branch.is_target:
            continue
        same = [
            name
            for name, side in sides.items()
            if name not in branches and side.revision == branch.side.revision and not side.changed
        ]
        on_it = [name for name in same if _has_checked_out(sides[name], branch)]
        found.update([ref, *(on_it or same)[:1]])
    return found


def _has_checked_out(side: Side, branch: Branch) -> bool:
    if side.repo is None:
        return False
    name, _ = refs.head(side.repo)
    return branch.name in (name, f"{branch.remote}/{name}")


def _in_own_work(
    merger: Merger, side: Side, branches: dict[str, Branch], clashes: dict[str, Clash]
) -> dict[str, Clash]:
    """Leave out a branch's conflicts with the remote's target: those are its author's to mend."""
    for branch in branches.values():
        if branch.is_target and branch.remote:
            with suppress(Missing):
                if base := merger.base(side, branch.side):
                    own = merger.touched(base, side)
                    if not own.deleted:  # a renamed file may conflict under any name
                        return {path: clashes[path] for path in clashes.keys() & own.paths}
    return clashes


def _unmergeable(tx: Tx, ours: str, theirs: str, branch: Branch | None) -> UnknownWork:
    reason = f"this clone lacks history or files to merge it with {checkouts.name_of(tx, ours)}"
    work = _unknown(tx, theirs, reason)
    if branch:
        work["checkout_name"] = branch.name
    return work


def _local_sides(
    tx: Tx, local: dict[str, Repo], unknown: dict[str, UnknownWork]
) -> dict[str, Side]:
    """Return this computer's checkouts. The caller's leads, so lines are counted in its files."""
    statuses = changes.statuses(tx, local)
    own = checkouts.id_of(tx)
    sides = {}
    for checkout in sorted(local, key=lambda checkout: checkout != own):
        repo = local[checkout]
        status = statuses.get(checkout)
        checkouts.name_by_folder(tx, checkout, repo)
        if checkout != own and _is_left_over(tx, checkouts.name_of(tx, checkout)):
            continue
        if status is None:
            unknown[checkout] = _unknown(tx, checkout, "git cannot read it")
        elif worktree.mid_operation(repo):
            unknown[checkout] = _unknown(tx, checkout, "it is in the middle of a merge or rebase")
        elif status.revision:
            sides[checkout] = Side(status.revision, repo, frozenset(status.changed))
    return sides


def _remote_sides(tx: Tx, merger: Merger, unknown: dict[str, UnknownWork]) -> dict[str, Side]:
    """Return other computers' checkouts, as far as their commits are here."""
    sides = {}
    for checkout in checkouts.on_other_computers(tx):
        if _is_left_over(tx, checkout.name):
            continue
        written = claims.written_in(tx, checkout.id)
        if not written and tx.now - checkout.at > checkouts.ABANDONED_AFTER:
            continue
        if side := trials.fetched_side(tx, merger, checkout.id):
            sides[checkout.id] = side
            written = [claim for claim in written if claim.clock > checkout.clock]
            is_unknown = bool(written)
            reason = "it has uncommitted changes"
        else:
            is_unknown = bool(written or checkout.revision)
            reason = "its commits are not pushed or fetched"
        if is_unknown:
            unknown[checkout.id] = _unknown(tx, checkout.id, reason)
            unknown[checkout.id]["paths"] = sorted({claim.path for claim in written})
    return sides


def _unknown(tx: Tx, checkout: str, reason: str) -> UnknownWork:
    return {
        **checkouts.named(tx, checkout),
        **computers.named(tx, _computer_of(tx, checkout)),
        "reason": reason,
        "paths": [],
        "last_seen": _last_seen(tx, checkout),
    }


def _computer_of(tx: Tx, checkout_id: str) -> str:
    checkout = checkouts.get(tx, checkout_id)
    return checkout.computer if checkout else tx.computer


def _last_seen(tx: Tx, checkout_id: str) -> str | None:
    """Say how old the facts are. None for this computer's checkouts, which are read now."""
    checkout = checkouts.get(tx, checkout_id)
    if checkout is None or checkout.computer == tx.computer:
        return None
    return clock.rfc3339(checkout.at)


def _conflict(
    tx: Tx, path: str, ours: str, theirs: str | Branch, lines: list[list[int]]
) -> ConflictJson:
    owners = [_owner(tx, ours, path), _owner(tx, theirs, path)]
    return {
        "path": path,
        "agents": [owner.agent for owner in owners],
        "agent_names": [owner.agent_name for owner in owners],
        "checkouts": [owner.checkout for owner in owners],
        "checkout_names": [owner.checkout_name for owner in owners],
        "computer_names": [owner.computer_name for owner in owners],
        "last_seen": [owner.last_seen for owner in owners],
        "branches": [owner.branch for owner in owners],
        "lines": lines,
    }


def _owner(tx: Tx, side: str | Branch, path: str) -> _Owner:
    if isinstance(side, Branch):
        name = text.one_line(side.name)
        return _Owner(
            agent="",
            agent_name=text.one_line(side.author),
            checkout=text.one_line(side.ref),
            checkout_name=name,
            computer_name=text.one_line(side.remote or computers.name_of(tx, tx.computer)),
            last_seen=clock.rfc3339(side.at) if side.at else None,
            branch=name,
        )
    writer = _writer(tx, side, path)
    return _Owner(
        agent=writer,
        agent_name=agents.name_of(tx, writer),
        checkout=side,
        checkout_name=checkouts.name_of(tx, side),
        computer_name=computers.name_of(tx, _computer_of(tx, side)),
        last_seen=_last_seen(tx, side),
    )


def _writer(tx: Tx, checkout: str, path: str) -> str:
    """Return who last claimed a file in a checkout, or else whoever works there."""
    if agent := claims.last_claimant(tx, checkout, path) or executions.last_agent_in(tx, checkout):
        return agent
    task = tasks.get(tx, checkouts.name_of(tx, checkout))  # as a worker names its worktrees
    if task and task.owner:
        return task.owner
    if known := checkouts.get(tx, checkout):
        return known.by
    tx.names[tx.person.id] = tx.person.name  # they may have no record yet
    return tx.person.id
