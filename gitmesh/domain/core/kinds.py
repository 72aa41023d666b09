"""Every kind of record, tied to the type of its body.

The annotation of each constant is the tie. mypy checks writers and folds against it, and
`catalog.body_types` reads it to validate records.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Generic, TypeGuard, TypeVar

from gitmesh.records import ids
from gitmesh.store import layout
from gitmesh.structs import Struct

if TYPE_CHECKING:
    from gitmesh.domain.core import bodies
    from gitmesh.records.envelope import AnyRecord, Record

Body = TypeVar("Body", bound=Mapping[str, object])


class Noun(Struct):
    """A type of entity. Its name is the first word of its kinds."""

    name: str
    letter: str  # with which its ids begin
    package: str  # of `domain`, where `NAME_fold.py` is
    ref: str = layout.LOG  # where its records are stored


NOUNS = {
    noun.name: noun
    for noun in (
        Noun(name="computer", letter=ids.COMPUTER, package="identity"),
        Noun(name="checkout", letter=ids.CHECKOUT, package="identity"),
        Noun(name="person", letter=ids.PERSON, package="identity"),
        Noun(name="agent", letter=ids.AGENT, package="identity"),
        Noun(name="execution", letter=ids.EXECUTION, package="identity"),
        Noun(name="task", letter=ids.TASK, package="tasks"),
        Noun(name="claim", letter=ids.CLAIM, package="claims"),
        Noun(name="decision", letter=ids.DECISION, package="memory"),
        Noun(name="attempt", letter=ids.ATTEMPT, package="memory"),
        Noun(name="result", letter=ids.RESULT, package="memory"),
        Noun(name="run", letter=ids.RUN, package="memory"),
        Noun(name="message", letter=ids.MESSAGE, package="mail", ref=layout.MAIL),
        Noun(name="handoff", letter=ids.HANDOFF, package="handoffs"),
        Noun(name="repository", letter=ids.REPOSITORY, package="identity"),
        Noun(name="generation", letter=ids.GENERATION, package="generations"),
        Noun(name="draft", letter=ids.DRAFT, package="mail", ref=layout.OUTBOX),
    )
}
NOUN_BY_LETTER = {noun.letter: noun for noun in NOUNS.values()}
BY_NAME: dict[str, Kind[Mapping[str, object]]] = {}


def noun_of(entity: str) -> str | None:
    """Say what an id is the id of: "task", "message" and so on."""
    noun = NOUN_BY_LETTER.get(entity[:1])
    return noun.name if noun else None


def ref_of(kind: str) -> str:
    """Return the ref that stores a kind. That is the log for one that is not known."""
    noun = NOUNS.get(kind.partition(".")[0])
    return noun.ref if noun else layout.LOG


class Change(Struct):
    """What a record will say. `Kind.of` makes one, and `Tx.record` signs and stores it."""

    kind: str
    entity: str
    body: Mapping[str, object]


class Kind(Generic[Body]):
    def __init__(self, name: str, *, people_only: bool = False) -> None:
        self.name = name
        self.noun = NOUNS[name.partition(".")[0]]
        self.people_only = people_only  # an agent's record of this kind does not count
        BY_NAME[name] = self  # type: ignore[assignment]

    def of(self, entity: str, body: Body) -> Change:
        return Change(kind=self.name, entity=entity, body=body)

    def matches(self, record: AnyRecord) -> TypeGuard[Record[Body]]:
        return record.kind == self.name

    def among(self, records: Iterable[AnyRecord]) -> list[Record[Body]]:
        """Return those of `records` that are of this kind."""
        return [record for record in records if record.kind == self.name]  # type: ignore[misc]

    def first(self, records: Iterable[AnyRecord]) -> Record[Body] | None:
        for record in records:
            if self.matches(record):
                return record
        return None


COMPUTER_DESCRIBED: Kind[bodies.ComputerDescribed] = Kind("computer.described")
CHECKOUT_DESCRIBED: Kind[bodies.CheckoutDescribed] = Kind("checkout.described")
PERSON_DESCRIBED: Kind[bodies.PersonDescribed] = Kind("person.described")

AGENT_ADDED: Kind[bodies.AgentAdded] = Kind("agent.added")
AGENT_RENAMED: Kind[bodies.AgentRenamed] = Kind("agent.renamed")
AGENT_REVOKED: Kind[bodies.Empty] = Kind("agent.revoked", people_only=True)
AGENT_GRANTED: Kind[bodies.Empty] = Kind("agent.granted", people_only=True)

EXECUTION_STARTED: Kind[bodies.ExecutionStarted] = Kind("execution.started")
EXECUTION_CONTINUED: Kind[bodies.ExecutionContinued] = Kind("execution.continued")
EXECUTION_TAINTED: Kind[bodies.Empty] = Kind("execution.tainted")
EXECUTION_ENDED: Kind[bodies.ExecutionEnded] = Kind("execution.ended")

TASK_CREATED: Kind[bodies.TaskCreated] = Kind("task.created")
TASK_UPDATED: Kind[bodies.TaskUpdated] = Kind("task.updated")
TASK_COMMENTED: Kind[bodies.TaskCommented] = Kind("task.commented")
TASK_STARTED: Kind[bodies.TaskStarted] = Kind("task.started")
TASK_LAUNCHED: Kind[bodies.TaskLaunched] = Kind("task.launched")
TASK_RELEASED: Kind[bodies.HoldsEnded] = Kind("task.released")
TASK_YIELDED: Kind[bodies.HoldsEnded] = Kind("task.yielded")
TASK_SUBMITTED: Kind[bodies.TaskSubmitted] = Kind("task.submitted")
TASK_APPROVED: Kind[bodies.TaskApproved] = Kind("task.approved")
TASK_ACCEPTED: Kind[bodies.TaskAccepted] = Kind("task.accepted", people_only=True)
TASK_CLOSED: Kind[bodies.TaskClosed] = Kind("task.closed")
TASK_REOPENED: Kind[bodies.TaskReopened] = Kind("task.reopened")

CLAIM_MADE: Kind[bodies.ClaimMade] = Kind("claim.made")
CLAIM_RELEASED: Kind[bodies.Empty] = Kind("claim.released")
CLAIM_MOVED: Kind[bodies.ClaimMoved] = Kind("claim.moved")

DECISION_ADDED: Kind[bodies.DecisionAdded] = Kind("decision.added")
DECISION_ACCEPTED: Kind[bodies.Empty] = Kind("decision.accepted", people_only=True)
DECISION_RETIRED: Kind[bodies.Why] = Kind("decision.retired", people_only=True)
ATTEMPT_ADDED: Kind[bodies.AttemptAdded] = Kind("attempt.added")
RESULT_ADDED: Kind[bodies.ResultAdded] = Kind("result.added")
RUN_ENDED: Kind[bodies.RunEnded] = Kind("run.ended")
RUNS_TOTALLED: Kind[bodies.RunsTotalled] = Kind("run.totalled", people_only=True)

MESSAGE_SENT: Kind[bodies.MessageSent] = Kind("message.sent")
MESSAGE_DELIVERED: Kind[bodies.Empty] = Kind("message.offered")
MESSAGE_ACKNOWLEDGED: Kind[bodies.Empty] = Kind("message.acknowledged")

HANDOFF_OFFERED: Kind[bodies.HandoffOffered] = Kind("handoff.offered")
HANDOFF_CHECKED: Kind[bodies.HandoffChecked] = Kind("handoff.checked")
HANDOFF_ACCEPTED: Kind[bodies.HandoffAccepted] = Kind("handoff.accepted")
HANDOFF_DECLINED: Kind[bodies.Why] = Kind("handoff.declined")
HANDOFF_CANCELLED: Kind[bodies.Empty] = Kind("handoff.cancelled")

REPOSITORY_LINKED: Kind[bodies.RepositoryLinked] = Kind("repository.linked")

GENERATION_BEGUN: Kind[bodies.GenerationBegun] = Kind("generation.begun", people_only=True)

DRAFT_ADDED: Kind[bodies.DraftHeld] = Kind("draft.held")
DRAFT_RELEASED: Kind[bodies.Empty] = Kind("draft.released")
DRAFT_REJECTED: Kind[bodies.Empty] = Kind("draft.rejected")
