"""Tasks: the type, the table, and how to find one, its relatives and the caller's own.

Every hook loads this module. Other lists are in `listing.py`, and the JSON in `task_json.py`.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from gitmesh import text
from gitmesh.domain.core import actors, kinds, rows
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.identity import agents
from gitmesh.domain.tasks import holds
from gitmesh.domain.tasks.holds import Hold
from gitmesh.errors import Ambiguous
from gitmesh.records import clock, ids
from gitmesh.store.tables import ALWAYS, Page, Sql, Table, values

if TYPE_CHECKING:
    from gitmesh.domain.core.bodies import (
        CommittedChange,
        LooseEnds,
        Place,
        Proposal,
        TaskSubmitted,
    )
    from gitmesh.domain.tasks.task_fields import Author, Reopening
    from gitmesh.json_types.tasks import Status

UNFINISHED: tuple[Status, ...] = ("open", "active", "blocked", "review")
CLOSED: tuple[Status, ...] = ("done", "dropped")
STATUSES = UNFINISHED + CLOSED
BY_PRIORITY = "priority, at, clock, id"


class Task(rows.Stamped):
    id: str
    title: str
    description: str
    priority: int
    labels: list[str]
    parent: str | None
    verify: str | None
    external_id: str | None
    reserved_for: str | None
    blocked: str | None  # why
    status: Status
    owner: str | None
    hold: str | None
    closes: list[str]  # the closes and submissions that a reopen must undo
    submission_id: str | None
    submission: TaskSubmitted | None
    branch: str | None  # of the last submission, even if it was sent back
    summary: str | None
    changes: str | None  # the comment of a review that no submission has answered yet
    reopened: Reopening | None  # the last time
    landed: str | None  # the commit
    proposal: Proposal | None  # its last pull request
    loose_ends: LooseEnds | None  # until its code lands, or a person confirms the close
    authors: dict[str, Author]  # of each text that it has: title, description, verify, blocked
    verify_replaced: bool  # a person's, by an agent's that no person has accepted
    result: str | None  # the closing note
    shared: bool  # its attempts are shown to the whole project
    updated: int
    closed: int | None
    for_people: bool
    places: list[Place]  # that it expects to touch
    plan: str | None  # that it was imported from
    author: str | None  # in the tracker that it was imported from
    closed_by_parts: bool = False
    # `readiness.settle` sets the rest.
    waiting: bool = False  # for a dependency, a part, or whatever delays its parent
    kept_from_agents: bool = False  # it is for people, or is part of a task that is
    parts: int = 0
    parts_done: int = 0
    parts_dropped: int = 0
    out_of_step: bool = False  # its parts call for it to close, or to open again

    @property
    def is_closed(self) -> bool:
        return self.status in CLOSED

    def is_tainted(self, field: str) -> bool:
        """Say whether one of its texts is tainted. `tainted` says whether any is."""
        return field in self.authors and self.authors[field]["tainted"]

    @property
    def is_unlanded(self) -> bool:
        """Whether an agent closed it over code that has not landed since."""
        ends = self.loose_ends
        return ends is not None and (ends["unlanded"] or bool(ends["uncommitted"]))

    @property
    def is_closed_and_landed(self) -> bool:
        """Whether it is closed, with nothing of it left to land."""
        return self.is_closed and not self.is_unlanded

    @property
    def change_to_land(self) -> CommittedChange | None:
        """The change by which its landing is recognised."""
        if self.loose_ends and "change" in self.loose_ends:
            return self.loose_ends["change"]
        return self.submission

    @property
    def has_unfinished_parts(self) -> bool:
        return self.parts_done + self.parts_dropped < self.parts


TABLE = Table(
    "tasks",
    Task,
    f"""CREATE TABLE tasks (
        id TEXT PRIMARY KEY, title TEXT, description TEXT, priority INT, labels JSON_TEXT,
        parent TEXT, verify TEXT, external_id TEXT COLLATE NOCASE, reserved_for TEXT, blocked TEXT,
        status TEXT, owner TEXT, hold TEXT, closes JSON_TEXT, submission_id TEXT,
        submission JSON_TEXT, branch TEXT, summary TEXT, changes TEXT, reopened JSON_TEXT,
        landed TEXT, proposal JSON_TEXT,
        loose_ends JSON_TEXT, authors JSON_TEXT, verify_replaced BOOL_INT,
        result TEXT, shared BOOL_INT, updated INT, closed INT,
        for_people BOOL_INT, places JSON_TEXT, plan TEXT, author TEXT, closed_by_parts BOOL_INT,
        kept_from_agents BOOL_INT, parts INT, parts_done INT, parts_dropped INT,
        out_of_step BOOL_INT, waiting BOOL_INT, {rows.STAMP_COLUMNS});
    CREATE INDEX tasks_by_status ON tasks
        (status, waiting, priority, at, clock, reserved_for, kept_from_agents);
    CREATE INDEX tasks_by_plan ON tasks (plan) WHERE plan IS NOT NULL;
    CREATE INDEX tasks_out_of_step ON tasks (id) WHERE out_of_step;
    CREATE INDEX tasks_by_owner ON tasks (owner) WHERE owner IS NOT NULL;
    CREATE INDEX tasks_by_parent ON tasks (parent) WHERE parent IS NOT NULL;
    CREATE INDEX tasks_by_external_id ON tasks (external_id) WHERE external_id IS NOT NULL;
    CREATE INDEX tasks_reserved ON tasks (reserved_for, status) WHERE reserved_for IS NOT NULL;
    CREATE INDEX tasks_loose ON tasks (closed) WHERE loose_ends IS NOT NULL;
    CREATE INDEX tasks_landed ON tasks (landed) WHERE landed IS NOT NULL;
    CREATE INDEX tasks_closed ON tasks (closed) WHERE closed IS NOT NULL;
    CREATE INDEX tasks_by_landing ON tasks (closed) WHERE landed IS NOT NULL;
    CREATE INDEX tasks_epics ON tasks (closed) WHERE parts;
    CREATE INDEX tasks_shared ON tasks (id) WHERE shared;""",
)
SHARED_IDS = Sql("(SELECT id FROM tasks WHERE tasks.shared)")


def get(tx: Tx, task: str | None) -> Task | None:
    return TABLE.get(tx.db, task)


def imported_as(tx: Tx, external_id: str) -> Task | None:
    """Return the task that had this id in a plan or another tracker."""
    name = text.one_line(external_id)
    found = TABLE.all(tx.db, "WHERE external_id = ? ORDER BY clock LIMIT 5", [name])
    if len(found) > 1 and any(task.plan for task in found):
        candidates = ", ".join(f"{task.id} of {text.word(task.plan or '-')}" for task in found)
        raise Ambiguous(f"{text.word(name)} could be {candidates}", "give the task's own id")
    return found[0] if found else None


def titled(tx: Tx, title: str) -> Task | None:
    """Return the one unfinished task that has this title, or else a finished one."""
    found = TABLE.all(tx.db, "WHERE title = ? COLLATE NOCASE ORDER BY clock DESC", [title])
    unfinished = [task for task in found if not task.is_closed]
    if len(unfinished) > 1:
        candidates = text.some([task.id for task in unfinished])
        raise Ambiguous(f"{text.word(title)} could be {candidates}", "give the task's id")
    return next(iter(unfinished or found), None)


def find(tx: Tx, typed: str) -> Task:
    """Find a task by the start of its id, or by the id that it had in another tracker."""
    return imported_as(tx, typed) or rows.find(tx, TABLE, ids.TASK, typed)


def by_ids(tx: Tx, task_ids: Iterable[str | None], limit: int = 0) -> Page[Task]:
    """Return those of these tasks that exist, the last updated first."""
    wanted = values("wanted", task_ids)
    return TABLE.page(tx.db, Sql(f"id IN {wanted}", wanted), "updated DESC", limit)


def page(tx: Tx, where: Sql, limit: int) -> Page[Task]:
    """Return the tasks that meet a condition, by priority, then age."""
    return TABLE.page(tx.db, where, BY_PRIORITY, limit)


def has_label(label: str | None) -> Sql:
    """Return the condition for a label. "api,db" asks for both, or for a label of that name."""
    if label is None:
        return ALWAYS
    each = values("labels", text.comma_separated([text.one_line(label)]))
    own = "(SELECT value FROM json_each(labels))"
    sql = f""":label COLLATE NOCASE IN {own} OR NOT EXISTS
        (SELECT 1 FROM {each} AS wanted WHERE wanted.value COLLATE NOCASE NOT IN {own})"""
    return Sql(sql, each, label=text.one_line(label))


def hold_of(tx: Tx, task: Task) -> Hold | None:
    return holds.get(tx, task.id, task.hold)


def is_stale(tx: Tx, task: Task) -> bool:
    """Say whether a task's owner has gone silent. A person's never is, nor one in review."""
    hold = hold_of(tx, task)
    if hold is None or actors.is_person(hold.agent) or task.status == "review":
        return False
    return tx.now - holds.last_activity(tx, hold) >= tx.config.tasks_stale_after


def is_provisional(tx: Tx, task: Task) -> bool:
    """Say whether a task's hold could still lose to one that reaches the remote first."""
    if task.hold is None or tx.store.remote is None:
        return False
    return not tx.session.is_published(task.hold)


# A task's relatives.


def dependency_ids(tx: Tx, task: str) -> list[str]:
    return tx.db.column("SELECT after FROM edges WHERE task = ? ORDER BY rank, after", [task])


def dependencies_of(tx: Tx, task: str) -> list[Task]:
    """Return the tasks that this one comes after, the unfinished ones first."""
    found = [get(tx, other) for other in dependency_ids(tx, task)]
    return sorted(filter(None, found), key=lambda other: other.is_closed)


def waiting_for(tx: Tx, task: str) -> list[Task]:
    """Return the unfinished tasks that come directly after this one."""
    clause = """WHERE id IN (SELECT task FROM edges WHERE after = ? AND NOT ignored)
        AND status NOT IN ('done', 'dropped')"""
    return TABLE.all(tx.db, f"{clause} ORDER BY {BY_PRIORITY}", [task])


def children_of(tx: Tx, task: str) -> list[str]:
    return tx.db.column(f"SELECT id FROM tasks WHERE parent = ? ORDER BY {BY_PRIORITY}", [task])


def parts_of(tx: Tx, task: str) -> list[Task]:
    return TABLE.all(tx.db, f"WHERE parent = ? ORDER BY {BY_PRIORITY}", [task])


def family_of(tx: Tx, task: Task) -> list[Task]:
    """Return a task, with its parts and theirs. Each is followed by its own parts."""
    found: dict[str, Task] = {}
    stack = [task]
    while stack:
        member = stack.pop()
        if found.setdefault(member.id, member) is member and member.parts:
            stack += reversed(parts_of(tx, member.id))
    return list(found.values())


def ancestors_of(tx: Tx, task: Task) -> list[Task]:
    """Return a task's parent, that one's parent, and so on up."""
    found = {task.id: task}
    while task.parent not in found and (parent := get(tx, task.parent)):
        found[parent.id] = task = parent
    return list(found.values())[1:]


def out_of_step_with_parts(tx: Tx) -> list[Task]:
    """Return the open epics whose parts are finished, and the epics that closed too soon."""
    return TABLE.all(tx.db, "WHERE out_of_step")


def any_out_of_step(tx: Tx) -> bool:
    return bool(tx.db.one("SELECT 1 FROM tasks WHERE out_of_step"))


# Whose a task is.


def in_my_name(tx: Tx) -> list[Task]:
    """Return the tasks that the caller's agent owns, the last started first."""
    owned = "CROSS JOIN holds ON task = tasks.id AND holds.id = hold WHERE owner = ?"
    clause = f"{owned} ORDER BY status = 'review', holds.clock DESC"
    if tx.actor.is_launched:  # its earlier tasks are its worker's concern
        clause = f"{owned} ORDER BY holds.clock DESC LIMIT 1"
    return TABLE.all(tx.db, clause, [tx.actor.id])


def mine(tx: Tx) -> list[Task]:
    """Return the caller's tasks, without those of its agent's other conversations."""
    return [task for task in in_my_name(tx) if holds.is_mine(tx, hold_of(tx, task))]


def current(tx: Tx, typed: str | None = None) -> str | None:
    """Return the id of the task that the caller named, or else of the one that it works on."""
    if typed:
        return find(tx, typed).id
    own = mine(tx)
    return own[0].id if own else None


def lost_by_caller(tx: Tx) -> list[tuple[Hold, str]]:
    """Return each hold that the caller lost in the last day, with a sentence that says to whom."""
    found: list[tuple[Hold, str]] = []
    if tx.actor.is_launched:  # its worker stops it
        return found
    for lost in holds.lost_since(tx, tx.now - clock.DAY):
        if not holds.is_mine(tx, lost):
            continue
        task = get(tx, lost.task)
        if task and task.owner != lost.agent:
            found.append((lost, _loss_sentence(tx, task, lost)))
    return found


def _loss_sentence(tx: Tx, task: Task, lost: Hold) -> str:
    why = "it moved"
    if lost.has_yielded:
        why = "your start yielded to an earlier one"
    elif lost.lost_to and lost.ended != kinds.TASK_STARTED.name:
        _, _, verb = str(lost.ended).partition(".")
        why = f"{agents.word(tx, lost.lost_to)} {verb} it"
    now = f"it is {task.status}"
    if hold := hold_of(tx, task):
        now = f"{holds.holder_facts(tx, hold)} has it"
    return f"task {task.id} is no longer yours: {why}, and {now}"


def ready(tx: Tx, limit: int, *, label: str | None = None) -> Page[Task]:
    """Return the open tasks that wait for nothing, and are not reserved for someone else."""
    me = "" if tx.actor.is_person else tx.actor.id
    where = Sql("status = 'open' AND waiting = 0 AND coalesce(reserved_for, :me) = :me", me=me)
    if not tx.actor.is_person:
        where &= Sql("NOT kept_from_agents")
    return page(tx, where & has_label(label), limit)


def reserved_for_caller(tx: Tx) -> list[Task]:
    return TABLE.all(tx.db, "WHERE reserved_for = ? AND status = 'open'", [tx.actor.id])


def active_of_others(tx: Tx, limit: int, among: Sql = ALWAYS) -> Page[Task]:
    where = Sql("status = 'active' AND owner != :me", me=tx.actor.id)
    return TABLE.page(tx.db, where & among, "updated DESC", limit)


def owned_by(tx: Tx, actor: str) -> list[Task]:
    """Return an actor's tasks, the last updated first."""
    return TABLE.all(tx.db, "WHERE owner = ? ORDER BY updated DESC", [actor])


def owned_ids(actor: str) -> Sql:
    """Return a subquery of the ids of an actor's tasks."""
    return Sql("(SELECT id FROM tasks WHERE owner = :task_owner)", task_owner=actor)


def has_left_sql(task: str, actor: str) -> str:
    """Return SQL for whether a task is closed, or has another owner. Both are column names."""
    return f"""EXISTS (SELECT 1 FROM tasks WHERE tasks.id = {task}
        AND (status IN ('done', 'dropped') OR owner != {actor}))"""


# What has yet to land.


def any_to_land(tx: Tx) -> bool:
    """Say whether there is a task that a landing could close, or confirm."""
    unfinished = "SELECT 1 FROM tasks WHERE status IN ('open', 'active', 'blocked', 'review')"
    return bool(
        tx.db.one(f"{unfinished} UNION ALL SELECT 1 FROM tasks WHERE loose_ends IS NOT NULL")
    )


def with_loose_ends(tx: Tx) -> list[Task]:
    return TABLE.all(tx.db, "WHERE loose_ends IS NOT NULL ORDER BY closed")


def awaiting_landing(tx: Tx) -> list[Task]:
    """Return the tasks in review, and those that were closed before their code landed."""
    unlanded = [task for task in with_loose_ends(tx) if task.is_unlanded]
    return TABLE.all(tx.db, "WHERE status = 'review'") + unlanded
