"""The brief: what an agent should know, within a budget."""

from contextlib import nullcontext

from gitmesh import text
from gitmesh.domain import places
from gitmesh.domain.tx import Tx
from gitmesh.errors import Invalid
from gitmesh.git import worktree
from gitmesh.records import clock
from gitmesh.records.envelope import Json
from gitmesh.store import freshness
from gitmesh.views import cursors, fitting
from gitmesh.views.brief_sections import Sections

_COMMANDS = (
    "`mesh show ID`; `mesh why PATH`; `mesh task ready|start ID|close ID`;"
    " `mesh mail send NAME TEXT|reply ID TEXT|ack ID`; `mesh attempt add TEXT` for what failed."
)


def brief(tx: Tx, *, since: str | None = None, budget: int | None = None) -> Json:
    """Own task, overlaps, mail, decisions, attempts and others' work; or what is new `since`."""
    if budget is not None and not 200 <= budget <= 9000:
        raise Invalid(f"a budget of {budget} is out of range", "give from 200 to 9000 characters")
    place, reason = cursors.read(tx, since)
    asks_git = place is None and places.exist(tx.db)
    with worktree.status_ahead(tx.repo) if asks_git else nullcontext():
        fitted = whole(tx, Sections(tx, place, hook=False), budget)
    said = {"text": fitted.text, "cursor": cursors.current(tx), "omitted": fitted.omitted}
    return said | {"reset": reason is not None, "reason": reason}


def whole(tx: Tx, found: Sections, budget: int | None = None) -> fitting.Fitted:
    sections = [found.own(), found.overlaps(neighbors=True), found.mail(), found.decisions()]
    sections += [found.attempts(), found.runs(), found.others()]
    budget = budget or tx.config["brief.budget"]
    if found.since is not None:
        return fitting.news(tx, sections, budget)
    head = f"[mesh] You are {text.word(tx.actor.name, 40)}. {fitting.DATA}"
    if budget < fitting.ROOMY:
        return fitting.fit(head, sections, "", budget)
    return fitting.fit(head + _remote_age(tx), sections, _COMMANDS, budget)


def _remote_age(tx: Tx) -> str:
    if tx.store.remote is None:
        return ""
    heard = freshness.last_heard(tx.store)
    return f" Other computers: {f'as of {clock.ago(heard)}' if heard else 'unknown'}."
