"""What a brief could say, section by section, most important first."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable
from functools import cached_property, partial

from gitmesh import text
from gitmesh.domain import (
    attempts,
    claims,
    executions,
    holds,
    messages,
    overlaps,
    places,
    tasks,
)
from gitmesh.domain.overlaps import Overlap
from gitmesh.domain.tx import Tx
from gitmesh.records import clock
from gitmesh.records.envelope import Json
from gitmesh.store.index import Row
from gitmesh.views import lines, memory
from gitmesh.views.sections import Item, Section, ready

_MOST = 60  # of one section: more could never fit
_RECENT_RUNS = 2 * clock.HOUR


class Sections:
    """`since` leaves out what had arrived by then. A hook is also spared what it has told."""

    def __init__(self, tx: Tx, since: int | None, *, hook: bool) -> None:
        self.tx = tx
        self.since = since
        self.news = hook and since is not None
        self.mine = tasks.mine(tx)

    @cached_property
    def arrived(self) -> set[str]:
        """What has new records, less the caller's own in a hook, and attempts newly in view."""
        sql = """SELECT entity FROM records NOT INDEXED CROSS JOIN authors ON n = author
            WHERE seq > :since AND by != :spared
            UNION SELECT attempts.id FROM records NOT INDEXED CROSS JOIN tasks ON tasks.id = entity
                CROSS JOIN attempts ON task = entity WHERE seq > :since AND attempts.by != :me
                AND (kind = 'task.started' AND owner = :me
                    OR kind = 'task.closed' AND tasks.shared)"""
        me = self.tx.actor.id
        parameters: Json = {"since": self.since, "me": me, "spared": me if self.news else ""}
        return set(self.tx.db.column(sql, parameters))

    def _is_new(self, *entities: str | None) -> bool:
        return self.since is None or not self.arrived.isdisjoint(entities)

    def _is_untold(self, key: str) -> bool:
        return not (self.news and self.tx.marks.get(key))

    def _query(
        self, rows: str, order: str, line: Callable[[Row], str], **parameters: object
    ) -> tuple[list[Item], int]:
        if self.since is not None:
            rows += " AND id IN (SELECT value FROM json_each(:arrived))"
            parameters["arrived"] = json.dumps(list(self.arrived))
        return self._page(rows, order, line, parameters)

    def _page(
        self, rows: str, order: str, line: Callable[[Row], str], parameters: Json
    ) -> tuple[list[Item], int]:
        page = self.tx.db.all(f"SELECT * FROM {rows} ORDER BY {order} LIMIT {_MOST}", parameters)
        full = len(page) == _MOST
        total = self.tx.db.value(f"SELECT count(*) FROM {rows}", parameters) if full else len(page)
        return [Item(row["id"], partial(line, row)) for row in page], total

    def own(self) -> Section:
        tx, items = self.tx, []
        for task in self.mine:
            needs = list(filter(None, (tasks.get(tx, t) for t in tasks.depends_on(tx, task["id"]))))
            items += self._capsule(task)
            if self._is_new(task["id"]):
                items.append(ready(lines.own_task(tasks.describe(tx, task))))
                items += self._last_comment(task)
            needs.sort(key=lambda need: need["status"] in tasks.CLOSED)
            items += [self._task("needs", need) for need in needs if self._is_new(need["id"])]
        for lost, sentence in holds.losses(tx):
            key = f"briefed {lost['id']}"
            if self._is_untold(key) and (self.news or self._is_new(lost["task"])):
                items.append(ready(f"{sentence} [observed]", key))
        own = {task["id"] for task in self.mine}
        earlier = [task for task in tasks.held(tx) if task["id"] not in own]
        reserved = "SELECT * FROM tasks WHERE reserved_for = ? AND status = 'open'"
        for how, rows in (
            ("an earlier conversation's, yours if you start it:", earlier),
            ("reserved for you:", tx.db.all(reserved, [tx.actor.id])),
        ):
            items += [self._task(how, task) for task in rows if self._is_new(task["id"])]
        return Section("Your task", 6, items, len(items))

    def _task(self, how: str, task: Row) -> Item:
        return Item("", lambda: f"{how} {lines.task(tasks.describe(self.tx, task))}")

    def _capsule(self, task: Row) -> list[Item]:
        hold, key = tasks.hold_of(self.tx, task), f"briefed capsule {task['hold']}"
        if not (hold and (hold["took_from"] or hold["handoff"]) and self._is_untold(key)):
            return []
        from gitmesh.domain import capsule

        found = capsule.of_hold(self.tx, task) if self.news or self._is_new(task["id"]) else None
        return [ready(lines.capsule(found), key)] if found else []

    def _last_comment(self, task: Row) -> list[Item]:
        last = self.tx.db.one(
            "SELECT * FROM comments WHERE task = ? ORDER BY clock DESC", [task["id"]]
        )
        if last is None:
            return []
        said = lines.WITHHELD if last["tainted"] else text.quote(last["text"], 160)
        by = text.word(self.tx.name(last["by"]) or "", 40)
        return [ready(f"{last['id']} last comment {said} [{last['source']} by {by}]")]

    def overlaps(self, *, neighbors: bool) -> Section:
        tx, items = self.tx, []
        for overlap in overlaps.of_caller(tx):
            key, beside = overlaps.told_key(tx, overlap), overlap.kind == "neighbor"
            wanted = self._is_untold(key) if self.news else self._is_new(overlap.claim["id"])
            if wanted and (neighbors or not beside):
                items.append(Item(key, partial(self._overlap, overlap)))
        return Section("Overlaps", 5, items, len(items))

    def _overlap(self, overlap: Overlap) -> str:
        if overlap.kind == "logical":
            from gitmesh.domain import merging

            merging.judge(self.tx, self.tx.repo, [overlap])
        return overlaps.sentence(self.tx, overlap)

    def mail(self) -> Section:
        def line(row: Row) -> str:
            return lines.message(messages.describe(self.tx, row))

        rows, parameters = messages.waiting(self.tx, unoffered=self.news)
        if self.news:
            return Section("Mail", 4, *self._page(rows, "clock", line, parameters))
        return Section(
            "Mail", 4, *self._query(rows, "state = 'offered', clock", line, **parameters)
        )

    @cached_property
    def _relevant(self) -> tuple[str, Json]:
        """SQL for what is about the caller's tasks, or touches a file that it is changing."""
        written = claims.live(self.tx, "agent = :me AND expression IS NULL", me=self.tx.actor.id)
        names = [claim["path"] for claim in written]
        if self.since is None and places.exist(self.tx.db):
            names += claims.claimable(self.tx, self.tx.content.status.changed)
        touching, parameters = places.touching(self.tx.db, names[:100])
        return touching, parameters | {"tasks": json.dumps([task["id"] for task in self.mine])}

    def _relevant_first(
        self, table: str, wanted: str, general: str, line: Callable[[Row], str]
    ) -> tuple[list[Item], int]:
        """Those of the caller's tasks and files, and then the newest that are for everyone."""
        if self.since is not None and not any(entity[0] in "dx" for entity in self.arrived):
            return [], 0
        touching, parameters = self._relevant
        of_tasks = f"SELECT id FROM {table} WHERE task IN (SELECT value FROM json_each(:tasks))"
        near = f"({of_tasks} UNION {touching})"
        first = self._query(
            f"{table} WHERE id IN {near} AND {wanted}", "+clock DESC", line, **parameters
        )
        rest = self._query(
            f"{table} WHERE {general} AND id NOT IN {near}", "clock DESC", line, **parameters
        )
        return first[0] + rest[0], first[1] + rest[1]

    def decisions(self) -> Section:
        line = partial(memory.decision_line, self.tx)
        found = self._relevant_first("decisions", "+status = 'active'", "status = 'active'", line)
        return Section("Decisions", 4, *found)

    def attempts(self) -> Section:
        shared = f"resolved = 0 AND cause != 'interrupted' AND {attempts.SHARED}"
        found = self._relevant_first(
            "attempts", memory.dead_ends(self.tx), shared, partial(memory.attempt_line, self.tx)
        )
        first = json.dumps([item.key for item in found[0][:10]])
        likely = "SELECT paths FROM attempts WHERE id IN (SELECT value FROM json_each(?))"
        attempts.expect(self.tx, self.tx.db.all(likely, [first]))
        return Section("Did not work", 4, *found)

    def runs(self) -> Section:
        def line(row: Row) -> str:
            from gitmesh.domain import runs

            return lines.run(runs.describe(self.tx, row))

        after = 0 if self.since is not None else self.tx.now - _RECENT_RUNS
        rows = "runs WHERE clock > :after AND by != :me AND (paths != '[]' OR checks != '[]')"
        found = self._query(rows, "clock DESC", line, after=after, me=self.tx.actor.id)
        return Section("Others' runs", 2, found[0][:5], found[1])

    def others(self) -> Section:
        def line(row: Row) -> str:
            owner = text.word(self.tx.name(row["owner"]) or "", 40)
            return f"{owner} has {lines.task(tasks.describe(self.tx, row))}"

        rows = "tasks WHERE status = 'active' AND owner != :me"
        items, total = self._query(rows, "updated DESC", line, me=self.tx.actor.id)
        idle = list(self._without_task())
        return Section("Others", 4, items + idle, total + len(idle))

    def _without_task(self) -> Iterable[Item]:
        """Agents see each other without anyone creating a task."""
        free = "NOT EXISTS (SELECT 1 FROM tasks WHERE owner = agent) AND parent IS NULL"
        rows = executions.live(
            self.tx, f"agent != :me AND client IS NOT NULL AND {free}", me=self.tx.actor.id
        )
        for row in rows:
            key = f"briefed {self.tx.actor.conversation} {row['conversation']}"
            if self._is_new(row["id"]) and self._is_untold(key):
                yield Item(key, partial(self._working, row))

    def _working(self, row: Row) -> str:
        name, where, computer = (
            text.word(self.tx.name(row[f]) or "", 40) for f in ("agent", "checkout", "computer")
        )
        line = (
            f"{row['agent']} {name} works in {where} on {computer}, active {clock.ago(row['seen'])}"
        )
        written = [] if self.news else claims.live(self.tx, "agent = :it", it=row["agent"])
        files = f", changing {text.some([claim['path'] for claim in written])}" if written else ""
        return f"{line}{files} [observed]"
