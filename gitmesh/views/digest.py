"""`digest`: what has happened since a moment, by task. Each task is under its outcome, once."""

from __future__ import annotations

from itertools import zip_longest
from typing import TYPE_CHECKING

from gitmesh.domain.core import actors, kinds
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.identity import agents
from gitmesh.domain.memory import attempts, runs, usage
from gitmesh.domain.memory.attempts import Attempt
from gitmesh.domain.tasks import comments, durations, holds, task_json, tasks
from gitmesh.domain.tasks.tasks import Task
from gitmesh.errors import Invalid
from gitmesh.records import clock, ids
from gitmesh.records.envelope import AnyRecord
from gitmesh.store import queries
from gitmesh.views import cursors, spending

if TYPE_CHECKING:
    from gitmesh.json_types.memory import UsageJson
    from gitmesh.json_types.views import DigestItem, DigestJson, DigestOutcome

# What needs a person comes first.
OUTCOMES: tuple[DigestOutcome, ...] = (
    *("blocked", "submitted", "sent_back", "failed", "landed"),
    *("closed", "dropped", "working", "made", "edited"),
)
# What to call a field of `task.updated`, where that is not its name.
_FIELD_NAMES = {
    "unlabels": "labels",
    "not_after": "after",
    "places": "paths",
    "for_people": "for",
}
_NOT_EDITS = {"blocked", "plan", "in_order", "external_id", "dated"}


class _Story:
    """What has happened to one task in the period."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.kinds: set[str] = set()
        self.has_run = False
        self.is_made_by_agent = False
        self.agent_edits: list[AnyRecord] = []
        self.failures: list[Attempt] = []  # the newest first

    @property
    def open_failure(self) -> Attempt | None:
        return next((each for each in self.failures if not each.resolved), None)

    @property
    def edited(self) -> list[str]:
        found = {field for record in self.agent_edits for field in record.body} - _NOT_EDITS
        return sorted({_FIELD_NAMES.get(field, field) for field in found})


def digest(tx: Tx, since: str, limit: int) -> DigestJson:
    moment = cursors.moment(tx, since)
    if moment is None:
        raise Invalid(f"{since[:40]!r} is neither a duration nor a date", cursors.TIME_HINT)
    if limit < 0:
        raise Invalid("the limit is negative", "give a count, or 0 for all")
    failures = attempts.among(tx, queries.entities_since(moment, ids.ATTEMPT), limit=0).rows
    ran = runs.since(tx, moment)
    spent = spending.describe(tx, ran)
    used = {each["id"]: each["total"] for each in (*spent["tasks"], *spent["epics"])}
    groups: dict[DigestOutcome, list[_Story | Attempt]] = {outcome: [] for outcome in OUTCOMES}
    for story in _stories(tx, moment, failures, {run.task for run in ran}):
        if outcome := _outcome(story, moment):
            groups[outcome].append(story)
    groups["failed"] += [each for each in failures if each.task is None and not each.resolved]

    # They take turns, so that a limit leaves out no outcome altogether.
    in_turn = [each for turn in zip_longest(*groups.values()) for each in turn if each]
    shown = set(in_turn[: limit or None])
    items = []
    for outcome, members in groups.items():
        for member in filter(shown.__contains__, members):
            if isinstance(member, _Story):
                items.append(_describe(tx, member, outcome, moment, used.get(member.task.id)))
            else:
                items.append(_describe_failure(tx, member))
    return {
        "since": clock.rfc3339(moment),
        "items": items,
        "total": len(in_turn),
        "totals": {outcome: len(members) for outcome, members in groups.items()},
        "usage": spent,
    }


def _stories(
    tx: Tx, moment: int, failures: list[Attempt], with_runs: set[str | None]
) -> list[_Story]:
    """Return a story for each task that has had a record, a run or a failure, the latest first."""
    activity = queries.activity_since(tx.db, moment, ids.TASK)
    touched = {each.entity for each in activity} | {each.task for each in failures} | with_runs
    stories = {task.id: _Story(task) for task in tasks.by_ids(tx, touched).rows}
    for each in activity:
        story = stories.get(each.entity)
        if story is None or story.task.updated < moment:  # an import brought it from long ago
            continue
        story.kinds.add(each.kind)
        if actors.is_agent(each.by) and each.kind == kinds.TASK_CREATED.name:
            story.is_made_by_agent = True
    updates = queries.of_kind(kinds.TASK_UPDATED.name) & queries.since(moment)
    for line in queries.page(tx.db, updates & queries.COUNTS, "clock", limit=0).rows:
        record = line.record()
        if actors.is_agent(record.by) and record.entity in stories:
            stories[record.entity].agent_edits.append(record)
    for story in stories.values():
        story.has_run = story.task.id in with_runs
    for failure in failures:
        if failure.task in stories:
            stories[failure.task].failures.append(failure)
    return list(stories.values())


def _outcome(story: _Story, moment: int) -> DigestOutcome | None:
    task = story.task
    if task.is_closed:
        was_ticked_in_plan = task.closed == task.at and task.plan is not None
        if kinds.TASK_CLOSED.name in story.kinds and not was_ticked_in_plan:
            if task.landed:
                return "landed"
            if (task.closed or 0) >= moment:
                return "closed" if task.status == "done" else "dropped"
    elif task.status == "blocked" and (story.kinds or story.failures):
        return "blocked"
    elif task.status == "review" and story.kinds:
        return "submitted"
    elif task.changes and story.kinds:
        return "sent_back"
    elif story.open_failure:
        return "failed"
    elif task.status == "active" and (
        kinds.TASK_STARTED.name in story.kinds or story.has_run or story.failures
    ):
        return "working"
    if story.is_made_by_agent:
        return "made"
    return "edited" if story.edited else None


def _describe(
    tx: Tx, story: _Story, outcome: DigestOutcome, moment: int, used: UsageJson | None
) -> DigestItem:
    task = story.task
    worked = holds.of_task(tx, task.id)
    worker = task.owner or (worked[-1].agent if worked else None)
    reviews = [each for each in comments.by_date(tx, task.id) if each.purpose == "changes"]
    words, are_tainted = _words(tx, story, outcome)
    editors = [agents.name_of(tx, record.by) for record in story.agent_edits]
    return {
        "id": task.id,
        "outcome": outcome,
        "title": task.title,
        "worker_name": agents.optional_name(tx, worker),
        "took": durations.took(tx, task),
        "text": words,
        "commit": task.landed,
        "progress": task_json.progress(task),
        "loose_ends": task_json.describe_loose_ends(tx, task) is not None,
        "usage": used or usage.describe(usage.Usage()),
        "failures": len([each for each in story.failures if each.cause != "interrupted"]),
        "sent_back": len([each for each in reviews if each.at >= moment]),
        "made_by_name": agents.name_of(tx, task.by) if story.is_made_by_agent else None,
        "edited": story.edited,
        "edited_by_names": sorted(set(editors)) if story.edited else [],
        "tainted": task.tainted or are_tainted,
    }


def _words(tx: Tx, story: _Story, outcome: DigestOutcome) -> tuple[str | None, bool]:
    """Return the words that explain an outcome, and whether they add taint to the task's."""
    task = story.task
    if outcome == "blocked":
        return task.blocked, False
    if outcome == "sent_back" and (changes := comments.get(tx, task.id, task.changes)):
        return changes.text, changes.tainted
    if outcome == "failed" and (failure := story.open_failure):
        return ": ".join(filter(None, [failure.text, _cause(failure)])), failure.tainted
    if outcome in ("submitted", "landed"):
        return task.summary or task.result, False
    if outcome in ("closed", "dropped"):
        return task.result or task.summary, False
    return None, False


def _cause(failure: Attempt) -> str | None:
    """Return why an attempt failed: as it was reported, or by the end of its output."""
    return failure.why or (failure.output or "").rstrip().rpartition("\n")[2] or None


def _describe_failure(tx: Tx, failure: Attempt) -> DigestItem:
    """Describe an attempt that belongs to no task."""
    return {
        "id": failure.id,
        "outcome": "failed",
        "title": failure.text,
        "worker_name": agents.name_of(tx, failure.by),
        "took": None,
        "text": _cause(failure),
        "commit": None,
        "progress": None,
        "loose_ends": False,
        "usage": usage.describe(usage.Usage()),
        "failures": 1,
        "sent_back": 0,
        "made_by_name": None,
        "edited": [],
        "edited_by_names": [],
        "tainted": failure.tainted,
    }
