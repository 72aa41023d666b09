"""The agents that need a person: those at a permission prompt, and those stuck on a check."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gitmesh.domain.core.tx import Tx
from gitmesh.domain.identity import activity, agents, checkouts, executions, taint
from gitmesh.domain.identity.executions import Execution
from gitmesh.domain.memory import streaks
from gitmesh.records import clock

if TYPE_CHECKING:
    from gitmesh.json_types.status import AskingAgent, NeedyAgent, StuckAgent


def asking(tx: Tx) -> list[AskingAgent]:
    """Describe the agents that wait for an answer from this person, the longest first."""
    found: list[AskingAgent] = []
    for execution, now in activity.present(tx):
        if now.state == "asking" and _is_this_persons(tx, execution):
            as_of = clock.rfc3339(now.as_of) if now.as_of else None
            found.append({**_needy(tx, execution, now.since), "tool": now.about, "as_of": as_of})
    return sorted(found, key=lambda each: each["since"])


def stuck(tx: Tx) -> list[StuckAgent]:
    """Describe the agents in this clone that keep failing one check, and are still there."""
    found: list[StuckAgent] = []
    for id, streak in streaks.stuck(tx).items():
        execution = executions.get(tx, id)
        if execution and _is_there(tx, execution):
            found.append(
                {
                    **_needy(tx, execution, streak["at"]),
                    "command": streak["command"],
                    "failures": streak["count"],
                    "tainted": taint.is_tainted(tx, execution),
                }
            )
    return sorted(found, key=lambda each: each["since"])


def _is_this_persons(tx: Tx, execution: Execution) -> bool:
    """Say whether an execution is on this computer, or of an agent that this person added.

    Only whoever sits at a window can answer its prompt.
    """
    return execution.computer == tx.computer or agents.added_by(tx, execution.agent) == tx.person.id


def _is_there(tx: Tx, execution: Execution) -> bool:
    if now := activity.of(tx, execution):
        return now.state != "gone"
    return any(each.id == execution.id for each in executions.live(tx, agent=execution.agent))


def _needy(tx: Tx, execution: Execution, since: int) -> NeedyAgent:
    return {
        "agent": execution.agent,
        "agent_name": agents.name_of(tx, execution.agent),
        "checkout_name": checkouts.name_of(tx, execution.checkout),
        "since": clock.rfc3339(since),
    }
