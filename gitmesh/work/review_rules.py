"""Which submissions `mesh work --land` may land with nobody having reviewed them."""

from __future__ import annotations

from gitmesh import text
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.memory import launches
from gitmesh.domain.reviews import trailers, verifying
from gitmesh.domain.tasks import submissions
from gitmesh.domain.tasks.submissions import Submission
from gitmesh.domain.tasks.tasks import Task
from gitmesh.flows.landing import destinations
from gitmesh.git import branches, landing, refs
from gitmesh.work import vouching

_COMMITS_READ = 5000  # of one submission


def why_review_is_needed(tx: Tx, task: Task, submission: Submission) -> str | None:
    """Say why a submission must wait for a person, if it must."""
    if submissions.is_approved_on_listed_computer(tx, submission):
        return None
    launched = launches.of_task(tx, task.id)
    last = launched[-1] if launched else None
    if last is None or not last.has_passed or last.ending["revision"] != submission.revision:
        return "no worker has seen that commit pass"
    # The verify command may be newer than that pass, and a landing runs only the check.
    if task.verify and not verifying.has_passed_on(tx, task, submission):
        return "its verify command has not passed on that commit"
    if not last.lands:
        return "it was submitted without --land"
    if submission.tainted or any(launch.ending["tainted"] for launch in launched):
        return "its run was tainted"
    if vouching.is_agents_own(tx, task):
        return "it is an agent's own task"
    if not refs.commit(tx.repo, submission.revision):
        return "this clone lacks its commit"
    changed = landing.changed_paths(tx.repo, submission.body["base"], submission.revision)
    settings = tx.config
    if guarded := [name for name in changed if settings.needs_review(name)]:
        return f"it changes {text.some(guarded)}, which land.review_paths covers"
    if protected := [name for name in changed if settings.is_protected(name)]:
        return f"it changes {text.some(protected)}, which files.protected covers"
    if others := _other_tasks_closed(tx, task, submission):
        return f"a line in its commit messages would close {text.some(others)} too"
    return None


def _other_tasks_closed(tx: Tx, task: Task, submission: Submission) -> list[str]:
    """List the other tasks that an agent's trailers would close with no check."""
    beyond = [destinations.tip(tx)]
    found = branches.messages(tx.repo, [submission.revision], beyond=beyond, most=_COMMITS_READ)
    named = text.several([name for each in found for name in trailers.tasks_named(each.text)])
    return [name for name in named if name != task.id]
