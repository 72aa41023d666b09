"""The table of concepts that the store is given. A module is imported when it has work to do."""

from __future__ import annotations

from importlib import import_module

from gitmesh.records import ids
from gitmesh.records.envelope import Json
from gitmesh.store import layout
from gitmesh.store.catalog import Catalog, Concept
from gitmesh.store.index import Db

# The first word of a kind: the letter of its entity's id, and the module that folds it.
_NOUNS = {
    "computer": (ids.COMPUTER, "computers"),
    "checkout": (ids.CHECKOUT, "checkouts"),
    "person": (ids.PERSON, "agents"),
    "agent": (ids.AGENT, "agents"),
    "execution": (ids.EXECUTION, "executions"),
    "task": (ids.TASK, "task_state"),
    "claim": (ids.CLAIM, "claims"),
    "decision": (ids.DECISION, "decisions"),
    "attempt": (ids.ATTEMPT, "attempts"),
    "result": (ids.RESULT, "results"),
    "run": (ids.RUN, "runs"),
    "message": (ids.MESSAGE, "messages"),
    "handoff": (ids.HANDOFF, "handoffs"),
    "repository": (ids.REPOSITORY, "relations"),
    "draft": (ids.DRAFT, "outbox"),
}
NOUN_OF = {letter: noun for noun, (letter, _) in _NOUNS.items()}
_REFS = {"message": layout.MAIL, "draft": layout.OUTBOX}
_FOR_PEOPLE = {"agent.revoked", "agent.granted", "decision.accepted", "decision.retired"}


def ref_of(kind: str) -> str:
    return _REFS.get(kind.partition(".")[0], layout.LOG)


def _concept(entity: str) -> Concept:
    noun = NOUN_OF[entity[0]]
    concept: Concept = getattr(import_module(f"gitmesh.domain.{_NOUNS[noun][1]}"), noun.upper())
    return concept


def _tables() -> str:
    from gitmesh.domain import places, texts

    return places.TABLES + texts.TABLES + "".join(_concept(letter).tables for letter in NOUN_OF)


def _body_type(kind: str) -> type | None:
    from gitmesh.domain.bodies import BODIES

    return BODIES.get(kind)


def _objection(record: Json, ref: str) -> str | None:
    kind, by_agent = record["kind"], record["by"][0] == ids.AGENT
    if ref != ref_of(kind) or record["entity"][0] != _NOUNS[kind.partition(".")[0]][0]:
        return "its kind does not go with its place or its entity"
    if by_agent and (kind in _FOR_PEOPLE or record["source"] == "decided"):
        return "an agent speaks as a person"
    if record["entity"] != _own_entity(record):
        return "it is about something that is not its writer's"
    return None


def _own_entity(record: Json) -> str | None:
    """These ids are derived from their owner, so no other computer can make one of them."""
    computer, body = record["computer"], record["body"]
    match record["kind"]:
        case "computer.described":
            return ids.derive(ids.COMPUTER, computer)
        case "checkout.described":
            return ids.derive(ids.CHECKOUT, computer, body["key"])
        case "person.described":
            return ids.derive(ids.PERSON, body["email"].lower())
        case "agent.added":
            return ids.derive(ids.AGENT, computer, record["id"])
        case "execution.started":
            return ids.derive(ids.EXECUTION, computer, body["key"])
        case "claim.made":
            return claim_id(record["by"], record["execution"], body)
    return str(record["entity"])


def claim_id(holder: str, execution: str | None, body: Json) -> str:
    manner = "explicit" if body.get("explicit") else ""
    return ids.derive(ids.CLAIM, holder, execution or "", body["checkout"], body["path"], manner)


def _speaks_for(db: Db, computer: str, by: str) -> bool:
    """Only an agent's home computer writes as it. A person may sit at any."""
    sql = "SELECT id FROM records WHERE entity = ? AND kind = 'agent.added'"
    return by[0] == ids.PERSON or any(
        ids.derive(ids.AGENT, computer, added) == by for added in db.column(sql, [by])
    )


CATALOG = Catalog(_tables, _concept, _body_type, _objection, _speaks_for)
