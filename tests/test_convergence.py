"""Three clones do anything, with skewed clocks and syncs in any order, and end up agreeing."""

import json
import shutil
import sqlite3
import tempfile
from contextlib import closing, suppress

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule

from gitmesh import Conflict, Invalid, NotFound, Refused
from gitmesh.records import clock
from gitmesh.store.index import WHOLE_LINE
from tests.support import audit
from tests.support.world import World

CLONES = st.integers(0, 2)
PICK = st.integers(0, 5)
# Local to a clone: its order of arrival, and its own bookkeeping.
PRIVATE = {"state", "commits", "records", "authors", "texts"}


class Clones(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.real_now, self.skew, self.elapsed = clock.now, 0, 0
        self.world = World(tempfile.mkdtemp(prefix="gitmesh-"))
        self.acknowledged = set()
        self.tasks, self.handoffs = [], []
        self.secrets = 0

    @initialize(skews=st.tuples(*[st.sampled_from([-3, 0, 2, 48])] * 3))
    def begin(self, skews):
        self.skews = skews
        clock.now = lambda: self.real_now() + (self.skew + self.elapsed) * clock.HOUR
        origin = self.world.remote()
        self.clones = [self.world.computer(f"computer-{n}").clone(origin) for n in range(3)]
        for number, clone in enumerate(self.clones):
            clone.agent(f"agent-{number}")
        self.create(0, 2)
        self.create(1, 2)
        self.sync_all()

    def do(self, number, operation, *args, person=False, **options):
        """What a clone refuses is part of the game. What it acknowledges must last."""
        self.skew = self.skews[number]
        mesh = self.clones[number].api(None if person else f"agent-{number}")
        with suppress(Conflict, Invalid, NotFound, Refused):
            result = getattr(mesh, operation)(*args, **options)
            mesh.export(self.acknowledged.add)
            return result
        return None

    def task(self, pick):
        return self.tasks[pick % len(self.tasks)]

    def sync_all(self):
        for number in (0, 1, 2, 0, 1):
            assert self.do(number, "sync")

    @rule(clone=CLONES, priority=st.integers(0, 4))
    def create(self, clone, priority):
        self.tasks.append(self.do(clone, "task_create", "task", priority=priority)["id"])

    @rule(clone=CLONES, pick=PICK, other=PICK, add=st.booleans())
    def update(self, clone, pick, other, add):
        fields = {"after" if add else "not_after": [self.task(other)], "title": f"by {clone}"}
        self.do(clone, "task_update", self.task(pick), **fields, labels=[str(other)])

    @rule(clones=st.sets(CLONES, min_size=1), pick=PICK)
    def start(self, clones, pick):
        for clone in sorted(clones):
            self.do(clone, "task_start", self.task(pick))

    @rule(clone=CLONES, pick=PICK, person=st.booleans())
    def take_over(self, clone, pick, person):
        self.elapsed += 2
        self.do(clone, "task_start", self.task(pick), takeover=True, person=person)

    @rule(clone=CLONES, pick=PICK, how=st.sampled_from(["release", "close", "reopen"]))
    def finish(self, clone, pick, how):
        self.do(clone, f"task_{how}", self.task(pick))

    @rule(clone=CLONES, pick=PICK, to=CLONES)
    def offer(self, clone, pick, to):
        if offer := self.do(clone, "handoff_create", self.task(pick), to=f"agent-{to}"):
            self.handoffs.append((offer["id"], clone, to))
            self.do(clone, "sync")
            self.do(to, "sync")

    @rule(pick=PICK, accept=st.booleans(), cancel=st.booleans())
    def answer(self, pick, accept, cancel):
        for handoff, giver, taker in self.handoffs[-1 - pick % 2 :]:
            if accept:
                self.do(taker, "handoff_accept", handoff)
            if cancel:
                self.do(giver, "handoff_cancel", handoff)

    @rule(clone=CLONES, to=CLONES, pick=PICK)
    def talk(self, clone, to, pick):
        self.do(clone, "mail_send", f"agent-{to}", "hello")
        self.do(clone, "claim_add", [f"file-{pick}"])
        for message in self.do(clone, "mail_inbox")["items"][:1]:
            self.do(clone, "mail_ack", [message["id"]])

    @rule(clone=CLONES, how=st.sampled_from(["sync", "fetch", "push"]))
    def exchange(self, clone, how):
        if how == "sync":
            assert self.do(clone, "sync")
        else:
            self.clones[clone].git(how, "-q")

    @rule(clone=CLONES)
    def compact(self, clone):
        self.elapsed += 1  # so that claims expire
        self.do(clone, "compact", person=True, older_than="1h")

    @rule(clone=CLONES, pick=PICK)
    def purge(self, clone, pick):
        self.secrets += 1
        secret = f"secret number {self.secrets:03}"
        if self.do(clone, "task_comment", self.task(pick), secret):
            self.do(clone, "sync")
            self.do((clone + 1) % 3, "sync")
            assert self.do((clone + pick % 2) % 3, "purge", person=True, match=secret)["done"]

    def teardown(self):
        try:
            if self.tasks:
                self.sync_all()
                self.check()
        finally:
            clock.now = self.real_now
            shutil.rmtree(self.world.path)

    def check(self):
        self.skew = max(0, *self.skews)
        views = []
        for clone in self.clones:
            mesh, lines = clone.api(), set()
            mesh.export(lines.add)
            everything = set()
            mesh.export(everything.add, all=True)
            assert not any("secret number" in line for line in everything)
            purged = {line for line in self.acknowledged if "secret number" in line}
            assert self.acknowledged - purged <= everything
            assert set(map(id_of, purged)) <= set(map(id_of, lines))
            tasks = mesh.task_list(all=True, limit=0)["items"]
            handoffs = {h["id"]: h["state"] for h in mesh.handoff_list(limit=0)["items"]}
            ended = {
                h: state for h, state in handoffs.items() if state not in ("queued", "offline")
            }
            views.append((lines, [task | {"stale": None} for task in tasks], ended))
            assert not any(task["provisional"] for task in tasks)
            kept = tables(clone)
            mesh.doctor(rebuild=True)
            assert tables(clone) == kept
        assert views[0] == views[1] == views[2]
        assert all(len(holds) <= 1 for holds in unended_holds(views[0][0]).values())
        assert audit.invalid_records(self.world) == []


def id_of(line):
    return json.loads(line)["id"]


def unended_holds(lines):
    """By task, from the records and not from the index."""
    records = list(map(json.loads, lines))
    ended = {hold for record in records for hold in record["body"].get("holds", ())}
    found = {}
    for record in records:
        if record["kind"] == "task.started" and record["id"] not in ended:
            found.setdefault(record["entity"], []).append(record["id"])
    return found


def tables(clone):
    [path] = (clone.path / ".git/mesh").glob("index-*.db")
    with closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as db:
        names = {
            name for (name,) in db.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")
        }
        queries = {n: f"SELECT * FROM {n}" for n in names - PRIVATE if not n.startswith("words")}
        queries["records"] = f"SELECT {WHOLE_LINE}, seen FROM records"
        queries["commits"] = "SELECT oid, lines, published FROM commits WHERE lines"
        queries["texts"] = "SELECT entity, id, head, rest FROM texts"
        return {name: sorted(db.execute(sql), key=repr) for name, sql in queries.items()}


TestClones = pytest.mark.slow(Clones.TestCase)
TestClones.settings = settings(max_examples=12, stateful_step_count=25, phases=[Phase.generate])
