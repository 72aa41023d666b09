"""What waits on a person, each thing with the command that answers it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gitmesh import text
from gitmesh.domain.core import rows
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.handoffs import handoffs
from gitmesh.domain.identity import agents
from gitmesh.domain.mail import drafts, messages
from gitmesh.domain.memory import decisions
from gitmesh.domain.reviews import reviews
from gitmesh.domain.tasks import dependencies, listing, task_json, tasks
from gitmesh.domain.tasks.dependencies import IgnoredLink
from gitmesh.records import clock
from gitmesh.views import waiting_agents

if TYPE_CHECKING:
    from gitmesh.json_types.common import Listing
    from gitmesh.json_types.mail import DraftJson, MessageJson
    from gitmesh.json_types.memory import DecisionJson
    from gitmesh.json_types.status import (
        AskingAgent,
        Cycle,
        OpenHandoff,
        StuckAgent,
        WaitingItem,
        WaitingLists,
    )
    from gitmesh.json_types.tasks import ReviewedTask, TaskJson


def lists(tx: Tx, limit: int) -> WaitingLists:
    """Return at most `limit` of each kind. `totals` counts each kind, and in `waiting` all."""
    totals: dict[str, int] = {}

    def counted(name: str, found: Listing[rows.Item]) -> list[rows.Item]:
        totals[name] = found["total"]
        return found["items"]

    mail = rows.listing(tx, messages.inbox(tx, limit), messages.describe)
    blocked = rows.listing(tx, listing.with_status(tx, ["blocked"], limit), task_json.describe)
    proposals = rows.listing(tx, decisions.proposed(tx, limit), decisions.describe)
    outbox = rows.listing(tx, drafts.pending(tx, limit), drafts.describe)
    submitted = listing.with_status(tx, ["review"], limit)
    reviews.prepare(tx, submitted.rows)
    in_review = rows.listing(tx, submitted, reviews.describe_task)
    closed = [task_json.describe(tx, task) for task in tasks.with_loose_ends(tx)]
    closed_early = rows.listed([task for task in closed if task["loose_ends"]], limit)
    offers = _offers(tx)
    rivals = rows.listing(tx, decisions.in_conflict(tx, limit), decisions.describe)
    cycles = rows.listing(tx, dependencies.ignored(tx.db, limit), _cycle)
    found: WaitingLists = {
        "asking": counted("asking", rows.listed(waiting_agents.asking(tx), limit)),
        "stuck": counted("stuck", rows.listed(waiting_agents.stuck(tx), limit)),
        "mail": counted("mail", mail),
        "blocked": counted("blocked", blocked),
        "proposals": counted("proposals", proposals),
        "outbox": counted("outbox", outbox),
        "reviews": counted("reviews", in_review),
        "closed_early": counted("closed_early", closed_early),
        "handoffs": counted("handoffs", rows.listed(offers, limit)),
        "conflicting_decisions": counted("conflicting_decisions", rivals),
        "cycles": counted("cycles", cycles),
        "totals": totals,
    }
    not_blocked = [offer for offer in offers if offer["state"] != "blocked"]
    totals["waiting"] = sum(totals.values()) - len(not_blocked)
    return found


def _offers(tx: Tx) -> list[OpenHandoff]:
    """Describe the open handoffs, the blocked first. Their capsules are for `show`."""
    found: list[OpenHandoff] = [
        {
            "id": handoff.id,
            "task": handoff.task,
            **agents.from_to(tx, handoff.giver, handoff.taker),
            "state": handoffs.state(tx, handoff),
            "checks": handoffs.failing_preconditions(tx, handoff),
            "created_at": clock.rfc3339(handoff.at),
        }
        for handoff in handoffs.all_open(tx)
    ]
    return sorted(found, key=lambda offer: offer["state"] != "blocked")


def _cycle(tx: Tx, link: IgnoredLink) -> Cycle:
    return {
        "task": link.task,
        "after": link.after,
        "is_parent": bool(link.is_parent),
        "cycle": dependencies.cycle_of(tx.db, link),
    }


def items(found: WaitingLists) -> list[WaitingItem]:
    """Turn the lists into rows, in order of urgency."""
    blocked_offers = [offer for offer in found["handoffs"] if offer["state"] == "blocked"]
    return [
        *map(_asking, found["asking"]),
        *map(_stuck, found["stuck"]),
        *map(_mail, found["mail"]),
        *map(_blocked, found["blocked"]),
        *map(_proposal, found["proposals"]),
        *map(_draft, found["outbox"]),
        *map(_review, found["reviews"]),
        *map(_closed_early, found["closed_early"]),
        *map(_blocked_offer, blocked_offers),
        *map(_rival, found["conflicting_decisions"]),
        *map(_ignored_edge, found["cycles"]),
    ]


def _item(kind: str, id: str, who: str | None, since: str | None) -> WaitingItem:
    return {
        "kind": kind,
        "id": id,
        "who": who,
        "text": None,
        "tainted": False,
        "facts": "",
        "since": since,
        "command": f"mesh show {id}",
    }


def _asking(agent: AskingAgent) -> WaitingItem:
    item = _item("asking", agent["agent"], agent["agent_name"], agent["since"])
    item["facts"] = f"in its window in {text.word(agent['checkout_name'] or 'its checkout')}"
    if agent["tool"]:
        item["facts"] = f"to use {text.word(agent['tool'])}, {item['facts']}"
    if agent["as_of"]:
        item["facts"] += ", when last heard from"
    return item


def _stuck(agent: StuckAgent) -> WaitingItem:
    item = _item("stuck", agent["agent"], agent["agent_name"], agent["since"])
    item["facts"] = f"failed {agent['failures']} times running:"
    item["text"] = agent["command"]
    item["tainted"] = agent["tainted"]
    return item


def _mail(message: MessageJson) -> WaitingItem:
    item = _item("mail", message["id"], message["from_name"], message["created_at"])
    item["text"] = message["subject"] or message["body"]
    item["tainted"] = message["tainted"]
    return item


def _task(kind: str, task: TaskJson) -> WaitingItem:
    item = _item(kind, task["id"], task["owner_name"], task["updated_at"])
    item["text"] = task["title"]
    item["tainted"] = task["tainted"]
    return item


def _blocked(task: TaskJson) -> WaitingItem:
    item = _task("blocked", task)
    item["text"] = task["blocked"]
    return item


def _review(task: ReviewedTask) -> WaitingItem:
    assert task["review"]
    item = _task("review", task)
    item["facts"] = reviews.in_words(task["review"])
    item["command"] = f"mesh files {task['id']} --diff"
    return item


def _closed_early(task: TaskJson) -> WaitingItem:
    assert task["loose_ends"]
    item = _task("closed", task)
    item["facts"] = reviews.loose_ends_in_words(task["loose_ends"])
    return item


def _decision(kind: str, decision: DecisionJson) -> WaitingItem:
    item = _item(kind, decision["id"], decision["by_name"], decision["created_at"])
    item["text"] = decision["text"]
    item["tainted"] = decision["tainted"]
    return item


def _proposal(decision: DecisionJson) -> WaitingItem:
    item = _decision("proposal", decision)
    if not decision["tainted"]:  # a tainted proposal cannot be accepted
        item["command"] = f"mesh decision accept {decision['id']}"
    return item


def _rival(decision: DecisionJson) -> WaitingItem:
    item = _decision("conflict", decision)
    item["command"] = f"mesh decision retire {decision['id']} --why TEXT"
    return item


def _draft(draft: DraftJson) -> WaitingItem:
    item = _item("outbox", draft["id"], draft["from_name"], draft["created_at"])
    item["text"] = draft["body"]
    item["tainted"] = draft["tainted"]
    item["facts"] = f"to {text.word(draft['to_name'])}"
    item["command"] = "mesh outbox list"
    return item


def _blocked_offer(offer: OpenHandoff) -> WaitingItem:
    item = _item("handoff", offer["id"], offer["from_name"], offer["created_at"])
    unmet = ", ".join(precondition["name"] for precondition in offer["checks"])
    item["facts"] = f"to {text.word(offer['to_name'])}, blocked by: {unmet}"
    return item


def _ignored_edge(cycle: Cycle) -> WaitingItem:
    item = _item("cycle", cycle["task"], None, None)
    item["facts"] = f"its wait for {cycle['after']} is ignored"
    item["command"] = f"mesh task update {cycle['task']} --not-after {cycle['after']}"
    if cycle["is_parent"]:
        item["facts"] = f"its parent {cycle['after']} is also part of it"
        item["command"] = f"mesh task update {cycle['task']} --parent none"
    return item
