"""What the store is told of the concepts. A fold is imported only when it has work to do."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING, get_args, get_type_hints

from gitmesh.domain.core import actors, kinds
from gitmesh.records import ids
from gitmesh.store import queries
from gitmesh.store.catalog import Catalog, Concept
from gitmesh.store.index import Db

if TYPE_CHECKING:
    from gitmesh.records.envelope import Json


@cache
def body_types() -> dict[str, type]:
    """Return the type of each kind's body, as the annotations in `kinds` declare it."""
    from gitmesh.domain.core import bodies  # this imports pydantic

    declared = get_type_hints(kinds, localns={"bodies": bodies})
    return {
        kind.name: get_args(declared[constant])[0]
        for constant, kind in vars(kinds).items()
        if isinstance(kind, kinds.Kind)
    }


def _body_type(kind: str) -> type | None:
    return body_types().get(kind)


def _concept(entity: str) -> Concept:
    return _concept_of(kinds.NOUN_BY_LETTER[entity[0]])


def _concept_of(noun: kinds.Noun) -> Concept:
    module = f"gitmesh.domain.{noun.package}.{noun.name}_fold"
    fold = __import__(module, fromlist=["CONCEPT"])  # no hook imports importlib
    concept: Concept = fold.CONCEPT
    return concept


@cache
def _tables() -> str:
    from gitmesh.domain.core import places, shapes, texts  # only a new index needs these
    from gitmesh.records.shapes import shape_of

    body_shapes = {kind: shape_of(body) for kind, body in body_types().items()}
    shared = places.TABLES + texts.TABLES + shapes.table_of(body_shapes)
    return shared + "".join(_concept_of(noun).tables for noun in kinds.NOUNS.values())


def _objection(record: Json, ref: str) -> str | None:
    """Say why a well-formed record that was found in `ref` cannot count, if there is a reason."""
    kind = kinds.BY_NAME[record["kind"]]
    if ref != kind.noun.ref or record["entity"][0] != kind.noun.letter:
        return "its kind does not go with its place or its entity"
    as_person = kind.people_only or record["source"] == "decided"
    if as_person and actors.is_agent(record["by"]):
        return "an agent speaks as a person"
    if record["entity"] != _rightful_entity(record):
        return "it is about something that is not its writer's"
    return None


def _rightful_entity(record: Json) -> str:
    """Return the id that the record's entity must have.

    Some ids are derived from their owner, so that no other computer can make one of them.
    """
    computer = record["computer"]
    body = record["body"]
    match record["kind"]:
        case kinds.COMPUTER_DESCRIBED.name:
            return ids.derive(ids.COMPUTER, computer)
        case kinds.CHECKOUT_DESCRIBED.name:
            return ids.derive(ids.CHECKOUT, computer, body["key"])
        case kinds.PERSON_DESCRIBED.name:
            return ids.derive(ids.PERSON, body["email"].lower())
        case kinds.AGENT_ADDED.name:
            return ids.derive(ids.AGENT, computer, record["id"])
        case kinds.EXECUTION_STARTED.name:
            return ids.derive(ids.EXECUTION, computer, body["key"])
        case kinds.CLAIM_MADE.name:
            from gitmesh.domain.claims import claims  # most commands have no use for it

            return claims.id_for(
                record["by"],
                record["execution"],
                body["checkout"],
                body["path"],
                explicit=body.get("explicit", False),
            )
    return str(record["entity"])


def _speaks_for(db: Db, computer: str, actor: str) -> bool:
    """Say whether a computer may write as an actor: an agent's home may, and for a person any.

    So may a computer whose purge has masked that agent's words.
    """
    if actors.is_person(actor):
        return True
    additions = queries.record_ids(db, actor, kinds.AGENT_ADDED.name)
    if any(ids.derive(ids.AGENT, computer, addition) == actor for addition in additions):
        return True
    signed = queries.signed_by(db, computer, ids.GENERATIONS)
    return any(
        actor in each.body.get("agents", ()) for each in kinds.GENERATION_BEGUN.among(signed)
    )


def _mailbox(db: Db, message: str) -> str:
    sent = kinds.MESSAGE_SENT.first(queries.records_of(db, message))
    return sent.body["to"] if sent else message


CATALOG = Catalog(
    tables=_tables,
    concept=_concept,
    body_type=_body_type,
    objection=_objection,
    timeless=(kinds.AGENT_ADDED.name, kinds.EXECUTION_TAINTED.name),
    mailbox=_mailbox,
    speaks_for=_speaks_for,
)
