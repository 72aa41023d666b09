"""A task's files: what changed and who changed it, the diff, and a preview of one."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING

from gitmesh import paths, text
from gitmesh.domain.claims import claims
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.handoffs import workplaces
from gitmesh.domain.identity import agents, checkouts, computers, executions
from gitmesh.domain.reviews import moved_branches, own_work
from gitmesh.domain.tasks import holds, submissions, targets, tasks
from gitmesh.domain.tasks.holds import Hold
from gitmesh.domain.tasks.tasks import Task
from gitmesh.errors import NotFound, Refused
from gitmesh.git import diffs, refs, worktree
from gitmesh.git.repo import Repo
from gitmesh.store import queries
from gitmesh.store.trust import computer_id
from gitmesh.structs import Struct

if TYPE_CHECKING:
    from gitmesh.json_types.views import (
        FileDiff,
        FileJson,
        FileList,
        FilePreview,
        Files,
        FilesPlace,
        Pages,
        Writer,
    )

_PAGE = 200  # lines, or files
_LINE = 2000  # characters
_BINARY_WITHIN = 8000  # bytes in which git looks for a zero

_Counts = tuple[int, int] | None  # the lines added and deleted


class Request(Struct):
    path: str | None
    diff: bool
    everything: bool
    folders: bool = False  # a folder's own entries only, each folder among them ending in `/`
    page: int


class _Change(Struct):
    """The commits to compare. With no `tip`, it is the files on disk."""

    repo: Repo
    base: str | None
    tip: str | None = None
    only: set[str] | None = None  # the files that count


def files(tx: Tx, typed: str, request: Request) -> Files:
    task = tasks.find(tx, typed)
    place, repo = _place(tx, task)

    # Once submitted, the change is those commits, wherever the checkout has got to since.
    submitted = _submitted(tx, task)
    if submitted and not request.everything and (request.diff or request.path is None):
        assert submitted.tip
        place["submitted"] = submitted.tip
        _warn_if_moved(tx, task)
        return _changes(tx, task, place, submitted, allowed(tx, tx.repo, request.path), request)
    if repo is None:
        if request.diff:
            tx.warn(_why_no_diff(task))
        names = sorted(workplaces.changed_paths(tx, task.id))
        return _listing(tx, task, place, dict.fromkeys(names), request.page)
    name = allowed(tx, repo, request.path)
    if name and not request.diff and not os.path.isdir(f"{repo.root}/{name}"):
        return _preview(place, repo, name, request.page)
    return _changes(tx, task, place, _Change(repo=repo, base=_base(tx, repo, task)), name, request)


def _why_no_diff(task: Task) -> str:
    if task.submission is None:
        return "there is no diff, since this work is not in this clone and has not been submitted"
    return (
        "there is no diff, since this clone lacks the submitted commit;"
        " `mesh sync` fetches it if the task is in review and its branch is on the remote"
    )


def _last_hold(tx: Tx, task: Task) -> Hold:
    if hold := tasks.hold_of(tx, task):
        return hold
    for hold in reversed(holds.of_task(tx, task.id)):
        if not hold.has_yielded:
            return hold
    raise NotFound(f"nobody has worked on task {task.id}", "`mesh task start` starts it")


def _place(tx: Tx, task: Task) -> tuple[FilesPlace, Repo | None]:
    """Describe where the task's owner, or whoever had it last, works. The Repo is if it is here."""
    hold = _last_hold(tx, task)
    start = queries.record(tx.db, hold.id)
    assert start is not None
    computer = computer_id(start.computer)
    checkout = workplaces.checkout_of(tx, task.id, hold.agent)
    if checkout is None and computer == tx.computer:
        checkout = checkouts.id_of(tx)  # a person has no execution that would name one
    repo = checkouts.local(tx).get(checkout or "")
    if repo and checkout:
        checkouts.name_by_folder(tx, checkout, repo)
    known = checkouts.get(tx, checkout)
    if known:
        computer = known.computer
    place: FilesPlace = {
        "task": task.id,
        "local": repo is not None,
        "location": known.location if known else None,
        "checkout": checkout,
        "checkout_name": checkout and checkouts.name_of(tx, checkout),
        "computer": computer,
        "computer_name": computers.name_of(tx, computer),
    }
    if repo is None:
        place["branch"] = known.branch if known else None
        place["revision"] = known.revision if known else None
        place["last_seen"] = agents.last_seen_at(tx, hold.agent)
    return place, repo


def _submitted(tx: Tx, task: Task) -> _Change | None:
    """Return the task's submission, if this clone has its commits."""
    if task.submission is None:
        return None
    base = task.submission["base"]
    revision = task.submission["revision"]
    if refs.commit(tx.repo, base) and refs.commit(tx.repo, revision):
        return _Change(repo=tx.repo, base=base, tip=revision)
    return None


def _warn_if_moved(tx: Tx, task: Task) -> None:
    submission = submissions.current(tx, task)
    if task.status == "review" and submission and (tip := moved_branches.moved_to(tx, submission)):
        tx.warn(f"the branch has moved to {tip[:12]} since; this shows what was submitted")


def _base(tx: Tx, repo: Repo, task: Task) -> str | None:
    """Return where the branch left the target or, on the target, where the task began."""
    branch, head = refs.head(repo)
    target = targets.find(tx)
    began = holds.first_revision(tx, task.id)
    is_on_target = target is None or branch == target.local_branch
    if began and is_on_target and (base := refs.merge_base(repo, began, "HEAD")):
        return base
    if head and target:
        return target.merge_base(repo, head)
    return head


def _without_other_tasks(tx: Tx, task: Task, change: _Change) -> _Change:
    """Leave out the commits of a task on whose branch this one's is stacked."""
    tip = change.tip or refs.commit(change.repo, "HEAD")
    if change.base is None or tip is None:
        return change
    stack = own_work.stacked_on(tx, task, change.repo, change.base, tip)
    if stack is None:
        return change
    # What the target has brought in since differs from the stack, and not from the base.
    only = set(diffs.line_counts(change.repo, change.base, change.tip))
    return _Change(repo=change.repo, base=stack, tip=change.tip, only=only)


def allowed(tx: Tx, repo: Repo, typed: str | None) -> str | None:
    """Resolve a path inside the task's checkout, or refuse it.

    From another checkout, a relative path means the same place in the task's.
    """
    if typed is None:
        return None
    inside = os.path.relpath(tx.cwd, tx.repo.root) if tx.repo.root else "."
    start = os.path.join(repo.root or "", inside)
    found = paths.locate(repo, start, typed)
    if found is None or found[0].git_dir != repo.git_dir:
        raise Refused(f"{typed[:200]!r} is outside the task's checkout", "name a file inside it")
    _, name = found
    as_typed = os.path.relpath(os.path.join(start, typed), repo.root)  # before links are followed
    if tx.config.is_protected(name) or tx.config.is_protected(as_typed):
        raise Refused(f"{text.word(typed)} is protected", "see `mesh config get files.protected`")
    return name


def _changes(
    tx: Tx, task: Task, place: FilesPlace, change: _Change, under: str | None, request: Request
) -> Files:
    change = _without_other_tasks(tx, task, change)

    def is_asked(name: str) -> bool:
        if change.only is not None and name not in change.only and not request.everything:
            return False
        return not under or paths.covers(under, None, name)

    def is_shown(name: str) -> bool:
        return is_asked(name) and not tx.config.is_protected(name)

    if request.diff:
        lines = diffs.patch(change.repo, change.base, change.tip, is_shown)
        return diff_page(place, lines, request.page)
    counts = diffs.line_counts(change.repo, change.base, change.tip)
    names = worktree.visible(change.repo) if request.everything else sorted(counts)
    listed = {name: counts.get(name, (0, 0)) for name in names if is_asked(name)}
    if request.folders:
        listed = _by_folder(listed, under)
    return _listing(tx, task, place, listed, request.page)


def diff_page(place: FilesPlace, lines: list[str], page: int) -> FileDiff:
    paged = pages(len(lines), page)
    shown = lines[span(page)]
    return {
        "view": "diff",
        **place,
        "lines": [line[:_LINE] for line in shown],
        "cut": [number for number, line in enumerate(shown) if len(line) > _LINE],
        "resumes": diffs.headers_before(lines, span(page).start),
        **paged,
    }


def _by_folder(counts: Mapping[str, _Counts], under: str | None) -> dict[str, _Counts]:
    """Add up the files of each folder that is directly in `under`. The folders come first."""
    prefix = f"{under}/" if under and under != "." else ""
    found: dict[str, _Counts] = {}
    for name, changed in counts.items():
        first, slash, _ = name.removeprefix(prefix).partition("/")
        if slash and name.startswith(prefix):
            added, deleted = found.get(f"{prefix}{first}/") or (0, 0)
            more, fewer = changed or (0, 0)
            found[f"{prefix}{first}/"] = (added + more, deleted + fewer)
        else:
            found[name] = changed
    return dict(sorted(found.items(), key=lambda entry: (not entry[0].endswith("/"), entry[0])))


def _listing(
    tx: Tx, task: Task, place: FilesPlace, counts: Mapping[str, tuple[int, int] | None], page: int
) -> FileList:
    items = [_file(tx, task.id, name, counts[name]) for name in list(counts)[span(page)]]
    return {"view": "list", **place, "items": items, **pages(len(counts), page)}


def _file(tx: Tx, task: str, name: str, counts: tuple[int, int] | None) -> FileJson:
    name = paths.canonical(name)
    writes = claims.writes_for(tx, task, name)
    authors = dict.fromkeys((claim.agent, claim.execution) for claim in writes)
    changed_by = [writer(tx, agent, execution) for agent, execution in authors]
    return describe_file(tx, name, counts, changed_by)


def describe_file(
    tx: Tx, name: str, counts: tuple[int, int] | None, changed_by: list[Writer]
) -> FileJson:
    added, deleted = counts or (None, None)
    return {
        "path": name,
        "added": added,
        "deleted": deleted,
        "changed_by": changed_by,
        "protected": tx.config.is_protected(name),
    }


def writer(tx: Tx, agent: str, execution_id: str | None) -> Writer:
    execution = executions.get(tx, execution_id)
    return {
        "agent": agent,
        "agent_name": agents.name_of(tx, agent),
        "execution": execution_id,
        "subagent": execution is not None and execution.parent is not None,
    }


def _preview(place: FilesPlace, repo: Repo, name: str, page: int) -> FilePreview:
    if not os.path.isfile(f"{repo.root}/{name}"):
        raise NotFound(f"there is no file {text.word(name)}", "`mesh files TASK --all` lists them")
    shown = []
    total = 0
    with open(f"{repo.root}/{name}", "rb") as file:
        is_binary = b"\0" in file.peek(_BINARY_WITHIN)
        while not is_binary and (line := file.readline(_LINE)):
            if total // _PAGE == page - 1:
                shown.append(line.decode(errors="replace").rstrip("\r\n"))
            total += 1
    paged = pages(total, 1 if is_binary else page)
    return {
        "view": "preview",
        **place,
        "path": name,
        "binary": is_binary,
        "lines": shown,
        "first_line": span(page).start + 1,
        **paged,
    }


def span(page: int) -> slice:
    return slice((page - 1) * _PAGE, page * _PAGE)


def pages(total: int, page: int) -> Pages:
    last = max(math.ceil(total / _PAGE), 1)
    if page > last:
        raise NotFound(f"there is no page {page}", f"the last is {last}")
    return {"total": total, "page": page, "pages": last}
