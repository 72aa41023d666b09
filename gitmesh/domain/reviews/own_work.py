"""Which of a checkout's commits and changes are a task's own."""

from __future__ import annotations

import os

from gitmesh.domain.claims import claims
from gitmesh.domain.core.contents import Content
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.identity import checkouts
from gitmesh.domain.tasks import holds, submissions, targets
from gitmesh.domain.tasks.tasks import Task
from gitmesh.git import branches, refs
from gitmesh.git.repo import Repo

_FILE_CLOCK_LAG = 10  # milliseconds by which a file's time can trail the clock


def has_new_commit(tx: Tx, task: Task, repo: Repo) -> bool:
    """Say whether a commit has been made in a checkout since the present work on a task began."""
    earlier = [submission.revision for submission in submissions.of_task(tx, task.id)]
    start = holds.latest_fresh_start(tx, task.id)
    if start and start.revision:
        earlier.append(start.revision)
    return branches.has_own_commit(repo, beyond=earlier)


def uncommitted(tx: Tx, task: Task, content: Content) -> list[str]:
    """Return the uncommitted files that were written for a task, or changed since it was started.

    Those that only another has claimed are not the task's, nor is what is never to be committed.
    """
    dirty = content.uncommitted.keys() | content.uncommitted_modes.keys()
    if not dirty:
        return []
    written = claims.paths_written_for(tx, task.id)
    in_checkout = claims.written_in(tx, checkouts.id_of(tx, content.repo))
    others = {claim.path for claim in in_checkout if claim.agent != tx.actor.id}
    start = holds.latest_fresh_start(tx, task.id)
    since = start.at if start else task.at
    return sorted(
        name
        for name in dirty
        if name in written or (name not in others and _changed_since(content.repo, name, since))
        if not tx.config.is_protected(name)
    )


def _changed_since(repo: Repo, name: str, moment: int) -> bool:
    try:
        changed_at = os.lstat(f"{repo.root}/{name}").st_ctime_ns // 1_000_000
    except OSError:
        return True  # it was deleted, and nothing says when
    return changed_at >= moment - _FILE_CLOCK_LAG


def stacked_on(tx: Tx, task: Task, repo: Repo, base: str, tip: str) -> str | None:
    """Return the newest commit between `base` and `tip` that is another task's, if there is one."""
    between = branches.commits(repo, tip, beyond=[base])
    others = {
        each.revision for each in submissions.at_revisions(tx, between) if each.task != task.id
    }
    others -= {submission.revision for submission in submissions.of_task(tx, task.id)}
    start = holds.first_revision(tx, task.id)
    if start in between and start and _is_on_another_branch(tx, task, repo, start):
        others.add(start)
    return next((commit for commit in between if commit in others), None)


def _is_on_another_branch(tx: Tx, task: Task, repo: Repo, commit: str) -> bool:
    """Say whether another branch has a commit. If none has, it is this task's early work."""
    own_branch = task.branch or refs.head(repo)[0]
    names = [
        ref.removeprefix("refs/heads/") for ref in branches.containing(repo, commit, "refs/heads")
    ]
    for name in names:
        tip = targets.local_tip(tx, name)
        if name == own_branch or tip is None:
            continue
        # A branch that is stacked on this one has the commit too, and everything after it.
        own_tip = targets.local_tip(tx, own_branch) or "HEAD"
        if tip == commit or refs.merge_base(repo, tip, own_tip) == commit:
            return True
    return False
