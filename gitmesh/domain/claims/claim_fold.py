"""A claim is made, renewed by being made again, and released or moved by a handoff."""

from gitmesh.domain.claims.claims import TABLE, Claim, directory_of
from gitmesh.domain.core import actors, kinds, places
from gitmesh.records.envelope import AnyRecord
from gitmesh.store.catalog import Concept
from gitmesh.store.index import Db
from gitmesh.store.trust import computer_id


def _fold(db: Db, entity: str, records: list[AnyRecord]) -> None:
    made = None
    since = expires = 0
    released = False
    for record in records:
        if kinds.CLAIM_MADE.matches(record):
            if released or record.seen > expires:
                since = record.clock
            made = record
            expires = record.seen + record.body["ttl"]
            released = False
        elif made and _may_end(record, made.by):
            released = True
    if made is None:
        TABLE.delete(db, entity)
        return

    body = made.body
    anchor, expression = places.anchor(body["path"], body.get("pattern", False))
    claim = Claim(
        id=entity,
        agent=made.by,
        execution=made.execution,
        task=body.get("task"),
        checkout=body["checkout"],
        computer=computer_id(made.computer),
        path=body["path"],
        anchor=anchor,
        expression=expression,
        directory=directory_of(anchor),
        explicit=body.get("explicit", False),
        unattributed=body.get("unattributed", False),
        source=made.source,
        since=since,
        clock=made.clock,
        at=made.seen,
        expires=expires,
        released=released,
    )
    TABLE.put(db, claim)


def _may_end(record: AnyRecord, claimant: str) -> bool:
    """Say whether a record may end a claim: a handoff's, the claimant's or a person's may."""
    return kinds.CLAIM_MOVED.matches(record) or record.by == claimant or actors.is_person(record.by)


CONCEPT = Concept(tables=TABLE.schema, fold=_fold)
