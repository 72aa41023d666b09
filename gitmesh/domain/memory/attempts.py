"""An attempt is something that was tried and did not work."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from gitmesh.domain.core import rows
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.identity import agents
from gitmesh.domain.memory import results
from gitmesh.domain.tasks import tasks
from gitmesh.records import ids, limits
from gitmesh.store.index import Db
from gitmesh.store.tables import ALWAYS, Page, Sql, Table, values

if TYPE_CHECKING:
    from gitmesh.json_types.common import Listing
    from gitmesh.json_types.memory import AttemptCause, AttemptJson
    from gitmesh.records.fields import Pin


class Attempt(rows.Stamped):
    id: str
    task: str | None
    cause: AttemptCause
    shared: bool  # with the whole project, whether or not its task is
    resolved: bool  # its command has passed since
    key: str | None  # the one spelling of the command that failed
    content: str  # the digest in `pin`
    exit_status: int | None
    text: str
    why: str | None
    command: str | None
    folder: str | None
    paths: list[str]
    pin: Pin
    output: str | None


_REVISION = "json_extract(pin, '$.revision')"
TABLE = Table(
    "attempts",
    Attempt,
    f"""CREATE TABLE attempts (
        id TEXT PRIMARY KEY, task TEXT, cause TEXT, shared BOOL_INT, resolved BOOL_INT, key TEXT,
        {rows.STAMP_COLUMNS}, content TEXT, exit_status INT, text TEXT, why TEXT, command TEXT,
        folder TEXT, paths JSON_TEXT, pin JSON_TEXT, output TEXT);
    CREATE INDEX attempts_by_key ON attempts (key, resolved, clock);
    CREATE INDEX attempts_by_content ON attempts (content);
    CREATE INDEX attempts_by_revision ON attempts ({_REVISION}) WHERE cause = 'failed';
    CREATE INDEX attempts_by_task ON attempts (task, clock);
    CREATE INDEX attempts_by_clock ON attempts (clock);
    CREATE INDEX attempts_open ON attempts (resolved, clock, cause, shared, task, id);""",
)
_SHARED = f"(attempts.shared OR attempts.task IN {tasks.SHARED_IDS})"
_FLAKY = results.has_passed_sql("attempts.key", "attempts.content")
# It warns nobody, and nobody has asked for it to be remembered.
SETTLED = Sql(
    f"(resolved OR cause = 'interrupted') AND NOT coalesce({_SHARED}, 0) AND NOT {_FLAKY}"
)


def resolve(db: Db, key: str | None) -> None:
    """Set `resolved` on a command's failures from before its last pass, and on no others."""
    if key is None:
        return
    passed = results.last_clock(db, key)
    sql = "UPDATE attempts SET resolved = 1 WHERE key = ? AND resolved = 0 AND clock < ?"
    db.execute(sql, (key, passed))
    sql = "UPDATE attempts SET resolved = 0 WHERE key = ? AND resolved = 1 AND clock >= ?"
    db.execute(sql, (key, passed))


def visible(tx: Tx) -> Sql:
    """Return the condition that every view of attempts applies. It scopes them, and hides none."""
    if tx.actor.is_person:
        return ALWAYS
    own_tasks = tasks.owned_ids(tx.actor.id)
    sql = f"""(attempts.task IS NULL OR attempts.by = :viewer OR {_SHARED}
        OR attempts.task IN {own_tasks})"""
    return Sql(sql, own_tasks, viewer=tx.actor.id)


def get(tx: Tx, attempt: str) -> Attempt | None:
    return TABLE.get(tx.db, attempt)


def find(tx: Tx, typed: str) -> Attempt:
    return rows.find(tx, TABLE, ids.ATTEMPT, typed, visible(tx))


def newest(tx: Tx, task: str | None, limit: int, skip: int = 0) -> Page[Attempt]:
    """Return the attempts that the caller can see: all of them, or those on one task."""
    where = visible(tx)
    if task:
        where &= Sql("task = :task", task=task)
    return TABLE.page(tx.db, where, "clock DESC, id", limit, skip=skip)


def among(tx: Tx, attempt_ids: Sql, limit: int) -> Page[Attempt]:
    """Return the attempts that a query names and that the caller can see, the newest first."""
    where = Sql(f"id IN ({attempt_ids})", attempt_ids) & visible(tx)
    return TABLE.page(tx.db, where, "+clock DESC", limit)


def dead_ends_among(tx: Tx, attempt_ids: Sql, limit: int, also: Sql = ALWAYS) -> Page[Attempt]:
    """Return the attempts worth a warning: not interrupted, and unresolved or flaky."""
    sql = f"id IN ({attempt_ids}) AND cause != 'interrupted' AND (NOT resolved OR {_FLAKY})"
    return TABLE.page(tx.db, Sql(sql, attempt_ids) & visible(tx) & also, "+clock DESC", limit)


def shared_except(tx: Tx, attempt_ids: Sql, limit: int, also: Sql = ALWAYS) -> Page[Attempt]:
    """Return the unresolved attempts that were shared, but for those that a query names."""
    sql = f"resolved = 0 AND cause != 'interrupted' AND {_SHARED} AND id NOT IN ({attempt_ids})"
    return TABLE.page(tx.db, Sql(sql, attempt_ids) & also, "clock DESC", limit)


def relevant_ids(task_ids: Sql, touching: Sql) -> Sql:
    """Return a query for the attempts that are on these tasks, or that `touching` names."""
    return rows.ids_on_tasks(TABLE, task_ids) | touching


def unresolved_on(tx: Tx, task: str, scope: Sql) -> list[Attempt]:
    where = Sql("task = :task AND NOT resolved", task=task) & scope
    return TABLE.page(tx.db, where, "clock DESC", limit=0).rows


def ids_of_others_on(tx: Tx, task_ids: Iterable[str]) -> list[str]:
    """Return the ids of the attempts on these tasks that are not the caller's own."""
    wanted = values("wanted", task_ids)
    sql = f"SELECT id FROM attempts WHERE task IN {wanted} AND by != :me"
    return tx.db.column(sql, {"me": tx.actor.id, **wanted.parameters})


def completed(tx: Tx) -> Iterator[Attempt]:
    """Yield every attempt that was not interrupted, the oldest first."""
    sql = f"{TABLE.select} FROM attempts WHERE cause != 'interrupted' ORDER BY clock"
    return TABLE.query(tx.db, sql)


def failed_at(tx: Tx, revision: str) -> list[Attempt]:
    """Return the commands that failed in a checkout whose HEAD was `revision`, the newest first."""
    clause = f"WHERE cause = 'failed' AND {_REVISION} = ? ORDER BY +clock DESC"
    return TABLE.all(tx.db, clause, [revision])


def has_failed_on(tx: Tx, key: str, content: str) -> bool:
    return bool(tx.db.one("SELECT 1 FROM attempts WHERE content = ? AND +key = ?", [content, key]))


def has_failed_sql(table: str) -> Sql:
    """Return the condition that the command of a table's row has failed on the same content."""
    is_same = f"x.content = {table}.content AND +x.key = {table}.key"
    return Sql(f"EXISTS (SELECT 1 FROM attempts x WHERE {is_same})")


def _is_for_everyone(tx: Tx, attempt: Attempt) -> bool:
    if attempt.task is None or attempt.shared:
        return True
    task = tasks.get(tx, attempt.task)
    return task is not None and task.shared


def expect(tx: Tx, attempts: Iterable[Attempt]) -> None:
    """Say that these are about to be described, so that one process can hash all their files."""
    for attempt in attempts:
        tx.content.expect(attempt.paths)


def describe(tx: Tx, attempt: Attempt) -> AttemptJson:
    comparison = tx.content.compare(attempt.pin, attempt.paths)
    return {
        "id": attempt.id,
        "text": attempt.text,
        "why": attempt.why,
        "task": attempt.task,
        "cause": attempt.cause,
        "command": attempt.command,
        "folder": attempt.folder,
        "exit_status": attempt.exit_status,
        "output": attempt.output,
        "paths": attempt.paths,
        "visibility": "project" if _is_for_everyone(tx, attempt) else "task",
        "revision": attempt.pin["revision"],
        "evidence": comparison.age,
        "changed": comparison.changed[: limits.PATHS],
        "resolved": attempt.resolved,
        "flaky": results.on_content(tx, attempt.key, attempt.content) is not None,
        **agents.origin(tx, attempt),
    }


def describe_all(tx: Tx, page: Page[Attempt]) -> Listing[AttemptJson]:
    expect(tx, page.rows)
    return rows.listing(tx, page, describe)
