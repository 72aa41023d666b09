"""Whether a task's change is on the target, following its branch through whatever came after."""

from __future__ import annotations

from contextlib import closing, suppress
from functools import partial
from typing import TYPE_CHECKING

from gitmesh.domain.core.tx import Step, Tx
from gitmesh.domain.identity import checkouts
from gitmesh.domain.reviews import landed, noticing, trailers
from gitmesh.domain.tasks import targets
from gitmesh.domain.tasks.targets import Target
from gitmesh.domain.tasks.tasks import Task
from gitmesh.git import branches, landing, refs
from gitmesh.git.repo import GitError, Repo
from gitmesh.records import limits
from gitmesh.store import mark_keys
from gitmesh.structs import Struct

if TYPE_CHECKING:
    from gitmesh.domain.core.bodies import CommittedChange
    from gitmesh.domain.reviews.sifting import Sieve
    from gitmesh.store.mark_values import Look

_TIPS_KEPT = 6


def fit_in_record(names: list[str]) -> bool:
    """Say whether a submission can name all of these files."""
    if len(names) > limits.PATHS:
        return False
    return all(name.isprintable() and limits.is_path(name) for name in names)


def describe_change(tx: Tx, repo: Repo, base: str, revision: str) -> CommittedChange:
    """Describe the change of a checkout's branch, as a record keeps it."""
    found = tx.slow_work.ask(landing.change, repo, base, revision, fit_in_record)
    change: CommittedChange = {
        "revision": revision,
        "base": base,
        "files": found.files,
        "complete": bool(found.files),
        "patch": found.patch,
        "patches": found.patches,
        "checkout": checkouts.introduce(tx, repo),
    }
    branch, _ = refs.head(repo)
    if branch and refs.is_branch_name(branch) and len(branch) <= limits.LINE:
        change["branch"] = branch
    return change


def plan(tx: Tx) -> list[Step]:
    """Plan closing the tasks that have landed, and telling owners whose work no longer merges."""
    target = targets.find(tx)
    if target is None:
        return []
    steps = trailers.plan(tx, target)
    waiting = noticing.to_examine(tx, target)
    if not waiting:
        return steps
    from gitmesh.domain.reviews import merging  # most looks find no task waiting
    from gitmesh.domain.reviews.sifting import Sieve  # slow to import

    changes = filter(None, (task.change_to_land for task, _ in waiting))
    with closing(Sieve(tx.repo, target, changes)) as sieve:
        examined = [_examine(tx, task, tips, target, sieve) for task, tips in waiting]
    merging.try_together(tx, [each.task for each in examined if each.may_conflict], target)
    for each in examined:
        step: Step | None = None
        if each.landed_in:
            step = partial(landed.record, task_id=each.task.id, commit=each.landed_in)
        elif each.may_conflict:
            with suppress(GitError):
                step = merging.plan_notice(tx, each.task, target)
        if step:
            steps.append(step)
        else:
            tx.marks.set(mark_keys.not_landed_on(each.task.closes[-1]), each.look)
    return steps


class _Examined(Struct):
    task: Task
    look: Look
    landed_in: str | None = None
    may_conflict: bool = False  # it has not landed, and the target has changed around it


def _examine(tx: Tx, task: Task, branch_tips: list[str], target: Target, sieve: Sieve) -> _Examined:
    """Find out what the target's new commits mean for a task's change."""
    change = task.change_to_land
    commits = sieve.commits_here(change) if change else []
    look: Look = {"target": target.tips, "branch": branch_tips, "commits": commits}
    found = _Examined(task=task, look=look)
    if change is None:
        return found
    with suppress(GitError):  # every command asks, and a damaged branch must not stop them
        since = _searched_up_to(tx, task, change, look)
        if sieve.is_left_alone(change, since):
            return found
        if task.loose_ends and task.loose_ends["uncommitted"]:
            found.landed_in = _with_uncommitted_files(tx.repo, change, target)
        elif _has_other_forms(tx, task, change) or not sieve.has_no_trace(change, since):
            as_it_was = landed_in(tx, change, target)
            found.landed_in = as_it_was or _later_version(tx, task, change, target)
        found.may_conflict = not found.landed_in
    return found


def _searched_up_to(tx: Tx, task: Task, change: CommittedChange, now: Look) -> list[str]:
    """Return the commits up to which the target is known not to have a change.

    The last look counts only if a new one would have no more to go by.
    """
    last = tx.marks.get(mark_keys.not_landed_on(task.closes[-1]))
    if _has_other_forms(tx, task, change) or tx.repo.is_partial():
        return [change["base"]]
    if last is None or last["commits"] != now["commits"]:
        return [change["base"]]
    return last["target"]


def _has_other_forms(tx: Tx, task: Task, change: CommittedChange) -> bool:
    """Say whether a change is known to have been amended, added to or squashed."""
    is_squashed = tx.marks.get(mark_keys.squashed_into(change["revision"]))
    return bool(_tips_seen(tx, task, change) or is_squashed)


def _as_git_change(change: CommittedChange) -> landing.Change:
    files = change["files"] if change["complete"] else {}
    return landing.Change(
        change["base"], change["revision"], files, change["patch"], change["patches"]
    )


def landed_in(tx: Tx, change: CommittedChange, target: Target) -> str | None:
    """Return the commit that brought exactly this change to the target, if there is one."""
    return _find(tx, _as_git_change(change), target)


def _find(tx: Tx, change: landing.Change, target: Target) -> str | None:
    squash = tx.marks.get(mark_keys.squashed_into(change.revision))
    for tip in target.tips:
        if squash and refs.is_ancestor(tx.repo, squash, tip):
            return squash
        search = partial(landing.landed_in, tx.repo, change, tip)
        if commit := tx.slow_work.result(("landed", change.base, change.revision, tip), search):
            return commit
    return None


def _with_uncommitted_files(repo: Repo, change: CommittedChange, target: Target) -> str | None:
    for tip in target.tips:
        if commit := landing.with_files(repo, _as_git_change(change), tip):
            return commit
    return None


def _later_version(tx: Tx, task: Task, change: CommittedChange, target: Target) -> str | None:
    """Return the commit that brought a later version of the change to the target, if any."""
    repo = tx.repo
    tips = _tips_seen(tx, task, change)
    original = _as_git_change(change)
    if not any(landing.may_have_landed(repo, original, tip) for tip in target.tips):
        return None
    if not refs.commit(repo, change["revision"]):
        return None
    versions = []
    for tip in tips + branches.descendant_tips(repo, change["revision"]):
        if refs.commit(repo, tip):
            branch = change.get("branch")
            versions += branches.versions(repo, change["base"], change["revision"], tip, branch)
    for version in dict.fromkeys(versions):
        base = target.merge_base(repo, version)
        if base and (
            commit := _find(tx, landing.change(repo, base, version, fit_in_record), target)
        ):
            return commit
    return None


def _tips_seen(tx: Tx, task: Task, change: CommittedChange) -> list[str]:
    """Return where the change's branch has been seen since, and remember that."""
    mark = mark_keys.branch_tips(task.closes[-1])
    known = tx.marks.get(mark) or []
    seen = known + targets.branch_tips(tx, change.get("branch"))
    checkout = checkouts.get(tx, change.get("checkout"))
    if checkout and checkout.revision and checkout.branch == change.get("branch"):
        seen.append(checkout.revision)
    tips = [tip for tip in dict.fromkeys(seen) if tip != change["revision"]][-_TIPS_KEPT:]
    if tips != known:
        tx.marks.set(mark, tips)
    return tips
