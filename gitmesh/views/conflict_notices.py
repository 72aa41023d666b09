"""What a hook says of real conflicts with other checkouts: when one begins, grows and ends."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import partial
from typing import TYPE_CHECKING

from gitmesh import paths, text
from gitmesh.domain.claims import claims, overlaps, verdicts
from gitmesh.domain.claims.claims import Claim
from gitmesh.domain.claims.elsewhere import Suspect
from gitmesh.domain.core import actors
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.identity import agents, checkouts, executions, taint
from gitmesh.git.index_file import IndexFile
from gitmesh.git.repo import Repo
from gitmesh.store import mark_keys
from gitmesh.structs import Struct
from gitmesh.views import fitting
from gitmesh.views.sections import Item, Section, section

if TYPE_CHECKING:
    from gitmesh.store.mark_values import Excerpt, Verdict

_IN_FULL = 2  # conflicts in one notice. The rest are only named
_RANGES = 6  # of lines


class _News(Struct):
    checkout: str  # the other one
    verdict: Verdict
    told: mark_keys.Key[int]
    claim: Claim | None = None  # the last that a write of the file made there


def sections(
    tx: Tx, repo: Repo, suspects: Sequence[Suspect], committing: Collection[str] = ()
) -> list[Section]:
    """Return what the caller has not heard yet about its files in `repo`."""
    here = checkouts.id_of(tx, repo)
    listener = overlaps.listener(tx)
    begun = []
    ended = []
    for (theirs, path), verdict in verdicts.current(tx, repo, suspects).items():
        told = mark_keys.told_of_conflict(listener, here, theirs, path)
        news = _News(checkout=theirs, verdict=verdict, told=told)
        places_told = tx.marks.get(told) or 0
        if _places(verdict) > places_told:
            begun.append(news)
        elif places_told and not verdict["conflict"]:
            ended.append(news)
    if begun:
        begun = _of_concern(tx, repo, begun, committing)

    items = [_item(tx, _in_full(tx, news), [news]) for news in begun[:_IN_FULL]]
    if rest := begun[_IN_FULL:]:
        line = f"{_some_paths(rest)} conflict too; `mesh conflicts` gives the lines [observed]"
        items.append(_item(tx, line, rest))
    by_checkout: dict[str, list[_News]] = {}
    for news in ended:
        by_checkout.setdefault(news.checkout, []).append(news)
    resolved = [
        _item(tx, f"{_some_paths(group)} can now be merged with {_where(tx, theirs)}", group)
        for theirs, group in by_checkout.items()
    ]
    found = [section("Conflicts", len(items), items), section("Resolved", 1, resolved)]
    return [each for each in found if each.items]


def _places(verdict: Verdict) -> int:
    """Count the places at which a file conflicts."""
    if not verdict["conflict"]:
        return 0
    return len(verdict["lines"]) or 1


def _item(tx: Tx, line: str, covered: list[_News]) -> Item:
    now_known = {news.told: _places(news.verdict) for news in covered}
    return Item(line=lambda: line, when_told=partial(tx.marks.set_all, now_known))


def _of_concern(tx: Tx, repo: Repo, begun: list[_News], committing: Collection[str]) -> list[_News]:
    """Keep the conflicts between the caller's own work and work that is still to be merged."""
    from gitmesh.views import unmerged  # most overlaps never conflict

    here = checkouts.id_of(tx, repo)
    index = IndexFile(repo)
    kept = []
    for news in begun:
        path = news.verdict["path"]
        writes = claims.recent_writes_of(tx, paths.canonical(path))
        by_checkout: dict[str, list[Claim]] = {here: [], news.checkout: []}
        for claim in writes:
            by_checkout.setdefault(checkouts.own_id(tx, claim.checkout), []).append(claim)
        if theirs := by_checkout[news.checkout]:
            news.claim = theirs[0]
            if not unmerged.is_to_be_merged(tx, news.claim):
                continue
        if path in committing or _is_callers_file(tx, index, path, by_checkout[here]):
            kept.append(news)
    return kept


def _is_callers_file(tx: Tx, index: IndexFile, path: str, writes: list[Claim]) -> bool:
    """Say whether the caller wrote a file, or may have: a shell's write has no claim yet."""
    if any(claim.agent == tx.actor.id for claim in writes):
        return True
    if tx.actor.is_person:
        return False
    for claim in writes:
        is_live = claim.expires is not None and claim.expires > tx.now
        if is_live and actors.is_agent(claim.agent) and not claim.unattributed:
            return False
    return tx.config.is_unclaimable(path) or index.may_be_edited(path)


def _in_full(tx: Tx, news: _News) -> str:
    verdict = news.verdict
    other = _where(tx, news.checkout)
    if agent := _agent(tx, news):
        other += f" ({agents.word(tx, agent)})"
    line = f"{text.word(verdict['path'])} conflicts with {other}{_how(verdict)} [observed]"
    if not verdict["excerpts"] or tx.config.brief_budget < fitting.ROOMY:
        return line
    if _is_tainted(tx, news):
        return f"{line} {taint.WITHHELD}"
    # A third of the budget is left for the rest of the notice.
    for excerpt in map(_excerpt, verdict["excerpts"]):
        if len(line) + len(excerpt) < tx.config.brief_budget * 2 // 3:
            line += f"\n  {excerpt}"
    return line


def _how(verdict: Verdict) -> str:
    if verdict["lines"]:
        return f" at your {text.line_ranges(verdict['lines'], _RANGES)}"
    if verdict["deleted"]:
        return f": it is deleted or moved {verdict['deleted']}"
    return " as a whole"


def _excerpt(excerpt: Excerpt) -> str:
    if not excerpt["lines"]:
        return f"they have deleted those lines, at their line {excerpt['first']}"
    where = text.line_ranges([[excerpt["first"], excerpt["last"]]])
    quoted = " ".join(map(text.quote, excerpt["lines"]))
    if more := excerpt["last"] - excerpt["first"] + 1 - len(excerpt["lines"]):
        quoted += f" +{more} more"
    return f"their {where}: {quoted}"


def _agent(tx: Tx, news: _News) -> str | None:
    """Return who last claimed the file there, or else whoever works there."""
    if news.claim and not news.claim.unattributed:
        return news.claim.agent
    return executions.last_agent_in(tx, news.checkout)


def _is_tainted(tx: Tx, news: _News) -> bool:
    """Say whether a tainted agent may have written the other side's lines of a file."""
    writers = executions.live(tx, checkout=news.checkout)
    for claim in claims.recent_writes_of(tx, paths.canonical(news.verdict["path"])):
        execution = executions.get(tx, claim.execution)
        if execution and checkouts.own_id(tx, claim.checkout) == news.checkout:
            writers.append(execution)
    return any(taint.is_tainted(tx, execution) for execution in writers)


def _where(tx: Tx, checkout_id: str) -> str:
    if repo := checkouts.local(tx).get(checkout_id):
        checkouts.name_by_folder(tx, checkout_id, repo)
    checkout = checkouts.get(tx, checkout_id)
    return overlaps.worktree_words(tx, checkout_id, checkout.computer if checkout else tx.computer)


def _some_paths(group: list[_News]) -> str:
    return text.some(list(dict.fromkeys(news.verdict["path"] for news in group)))
