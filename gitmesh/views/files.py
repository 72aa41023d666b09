"""A task's files: what changed and who changed it, the diff, and a preview of one."""

from __future__ import annotations

import json
import os

from gitmesh import paths, text
from gitmesh.domain import agents, checkouts, handoff_source, tasks
from gitmesh.domain.tx import Tx
from gitmesh.errors import Invalid, NotFound, Refused
from gitmesh.git import diffs, refs, worktree
from gitmesh.git.repo import Repo
from gitmesh.records import clock
from gitmesh.records.envelope import Json
from gitmesh.store.index import Row
from gitmesh.store.trust import computer_id

_PAGE = 200  # lines, or files
_LINE = 2000


def files(
    tx: Tx,
    task: str,
    path: str | None = None,
    *,
    diff: bool = False,
    all: bool = False,
    page: int = 1,
) -> Json:
    """A task's changed files; its `diff`; `all` of its checkout; or a page of the file `path`."""
    if page < 1:
        raise Invalid("pages are counted from 1", "leave out --page for the first")
    row = tasks.find(tx, task)
    checkout, computer, worker = _place(tx, row)
    repo, known = checkouts.local(tx).get(checkout or ""), checkouts.get(tx, checkout)
    where = {"task": row["id"], "local": repo is not None, "location": known and known["location"]}
    if repo and checkout:
        tx.remember(checkout, checkouts.name_of(repo))
    where |= tx.named(checkout=checkout, computer=known["computer"] if known else computer)
    if repo is None:
        seen = agents.last_seen(tx, worker)
        where |= {field: known and known[field] for field in ("branch", "revision")}
        where["last_seen"] = clock.rfc3339(seen) if seen else None
    # Once submitted, the change is those commits, wherever the checkout has got to since.
    if (submitted := _submitted(tx, row)) and not all and (diff or path is None):
        name = None if path is None else _allowed(tx, tx.repo, path)
        found = _changes(tx, tx.repo, row, name, submitted, diff=diff, everything=False, page=page)
        return where | found | {"submitted": submitted[1]}
    if repo:
        return where | _contents(tx, repo, row, path, diff=diff, everything=all, page=page)
    return where | _listing(
        tx, row, sorted(handoff_source.changed_paths(tx, row["id"])), None, page
    )


def _contents(
    tx: Tx, repo: Repo, task: Row, path: str | None, *, diff: bool, everything: bool, page: int
) -> Json:
    name = None if path is None else _allowed(tx, repo, path)
    if name and not diff and not os.path.isdir(f"{repo.root}/{name}"):
        return {"path": name} | _preview(repo, name, page)
    span = (_base(tx, repo, task), None)
    return _changes(tx, repo, task, name, span, diff=diff, everything=everything, page=page)


def _submitted(tx: Tx, task: Row) -> tuple[str, str] | None:
    """The base and revision of the task's submission, if this clone has them."""
    body = json.loads(task["submission"] or "null")
    here = body and all(refs.commit(tx.repo, body[end]) for end in ("base", "revision"))
    return (body["base"], body["revision"]) if here else None


def _changes(
    tx: Tx,
    repo: Repo,
    task: Row,
    name: str | None,
    span: tuple[str | None, str | None],
    *,
    diff: bool,
    everything: bool,
    page: int,
) -> Json:
    def asked(each: str) -> bool:
        return not name or paths.covers(name, None, each)

    if diff:
        lines = diffs.patch(repo, *span, lambda each: asked(each) and not _is_protected(tx, each))
        return _paged([line[:_LINE] for line in lines], page, "lines")
    counts = diffs.line_counts(repo, *span)
    names = worktree.visible(repo) if everything else sorted(counts)
    return _listing(tx, task, list(filter(asked, names)), counts, page)


def _listing(
    tx: Tx, task: Row, names: list[str], counts: dict[str, tuple[int, int] | None] | None, page: int
) -> Json:
    found = _paged(names, page, "items")
    shown = found["items"]
    found["items"] = [
        _file(tx, task, name, None if counts is None else counts.get(name, (0, 0)))
        for name in shown
    ]
    return found


def _place(tx: Tx, task: Row) -> tuple[str | None, str, str]:
    """The checkout and computer of the task's owner, or of whoever had it last, and who that is."""
    last = "SELECT * FROM holds WHERE task = ? AND ended IS NOT 'task.yielded' ORDER BY clock DESC"
    hold = tasks.hold_of(tx, task) or tx.db.one(last, [task["id"]])
    if hold is None:
        raise NotFound(f"nobody has worked on task {task['id']}", "`mesh task start` starts it")
    signer = "SELECT computer FROM records CROSS JOIN authors ON n = author WHERE id = ?"
    computer = computer_id(tx.db.value(signer, [hold["id"]]))
    checkout = handoff_source.checkout_of(tx, task["id"], hold["agent"])
    # A person has no execution, so until they write, only their computer is known.
    here = checkouts.id_of(tx) if computer == tx.computer else None
    return checkout or here, computer, hold["agent"]


def _base(tx: Tx, repo: Repo, task: Row) -> str | None:
    """Where the branch left the default one or, on that branch, where the task began."""
    head = refs.commit(repo, "HEAD")
    default = refs.default_branches(repo, tx.store.remote or "origin")
    base = refs.merge_base(repo, head, *default) if head and default else head
    began = tx.db.value("SELECT revision FROM holds WHERE task = ? ORDER BY clock", [task["id"]])
    on_default = began and (not default or repo.ask("symbolic-ref", "-q", "HEAD") in default)
    return (refs.merge_base(repo, began, "HEAD") if on_default else None) or base


def _is_protected(tx: Tx, name: str) -> bool:
    return tx.config.matches("files.protected", name)


def _allowed(tx: Tx, repo: Repo, typed: str) -> str:
    """From another checkout, a relative path is read as the same place in the task's."""
    inside = os.path.relpath(tx.cwd, tx.repo.root) if tx.repo.root else "."
    start = os.path.join(repo.root or "", inside)
    found = paths.locate(repo, start, typed)
    if found is None or found[0].git_dir != repo.git_dir:
        raise Refused(f"{typed[:200]!r} is outside the task's checkout", "name a file inside it")
    as_typed = os.path.relpath(os.path.join(start, typed), repo.root)
    if _is_protected(tx, found[1]) or _is_protected(tx, as_typed):
        raise Refused(f"{text.word(typed)} is protected", "see `mesh config get files.protected`")
    return found[1]


def _preview(repo: Repo, name: str, page: int) -> Json:
    if not os.path.isfile(f"{repo.root}/{name}"):
        raise NotFound(f"there is no file {text.word(name)}", "`mesh files TASK --all` lists them")
    shown, total = [], 0
    with open(f"{repo.root}/{name}", "rb") as file:
        if b"\0" in file.peek(8000):
            return {"binary": True, **_paged([], 1, "lines")}
        while line := file.readline(_LINE):
            if total // _PAGE == page - 1:
                shown.append(line.decode(errors="replace").rstrip("\r\n"))
            total += 1
    return {"binary": False, "lines": shown, **_pages(total, page)}


def _paged(rows: list[str] | list[Json], page: int, field: str) -> Json:
    return {field: rows[(page - 1) * _PAGE : page * _PAGE], **_pages(len(rows), page)}


def _pages(total: int, page: int) -> Json:
    pages = max(-(-total // _PAGE), 1)
    if page > pages:
        raise NotFound(f"there is no page {page}", f"the last is {pages}")
    return {"total": total, "page": page, "pages": pages}


def _file(tx: Tx, task: Row, name: str, counts: tuple[int, int] | None) -> Json:
    name = paths.canonical(name)
    sql = """SELECT claims.agent, execution, parent FROM claims
        LEFT JOIN executions ON executions.id = execution
        WHERE task = ? AND anchor IN (SELECT value FROM json_each(?)) AND NOT explicit
        GROUP BY claims.agent, execution ORDER BY min(since)"""
    writers = [
        tx.named(agent=row["agent"])
        | {"execution": row["execution"], "subagent": bool(row["parent"])}
        for row in tx.db.all(sql, [task["id"], json.dumps(paths.ancestors(name))])
    ]
    added, deleted = counts or (None, None)
    return {"path": name, "added": added, "deleted": deleted, "changed_by": writers}
