"""`mesh compact` leaves behind what bears on nothing, and all else reads the same."""

import json
from collections import Counter
from itertools import groupby

import pytest

from gitmesh import Refused
from gitmesh.doctor import generations as diagnoses
from gitmesh.records import clock
from gitmesh.store.finding import find_mesh
from gitmesh.store.stored_lines import Line, read_first, write
from tests.support.conversation import Conversation, with_client
from tests.support.forge import Forger
from tests.support.generations import (
    exported,
    leave_something_to_compact,
    record_usage,
    refs,
    shared_refs,
)
from tests.support.stored import LOG, stored_lines, titles


def work_on(clone, task, session):
    """A conversation that claims a file, fails a check, passes it twice, and ends."""
    talk = Conversation(clone, session).begin()
    talk.mesh.task_start(task)
    for exit_status in (1, 0, 0):
        talk.write("src/api.py", f"{session} {exit_status} {len(exported(talk.mesh))}\n")
        talk.shell("pytest -q", exit_status)
    talk.stop()
    return talk


def as_read(mesh):
    """All that must read the same."""
    tasks = [mesh.show(each["id"]) for each in mesh.task_list(all=True)["items"]]
    same = "id title description status owner comments summary usage result labels authors"
    return {
        "tasks": [{field: task[field] for field in same.split()} for task in tasks],
        "unfinished": [task for task in tasks if task["status"] != "done"],
        "spent": {
            group: {each["id"]: each["total"] for each in mesh.stats()["usage"][group]}
            for group in ("tasks", "agents", "clients")
        },
        "decisions": mesh.decision_list(all=True),
        # The person and their computer are seen again, by the compaction itself.
        "agents": [each for each in mesh.agent_list()["items"] if each["kind"] != "person"],
        "computers": [each | {"last_seen": None} for each in mesh.computer_list()["items"]],
        "inbox": [each | {"recipient_last_seen": None} for each in mesh.mail_inbox()["items"]],
        "dead ends": [each for each in mesh.attempt_list()["items"] if each["cause"] == "reported"],
    }


def test_what_bears_on_nothing_goes_and_the_rest_reads_the_same(repo, later):
    with_client(repo)
    person = repo.api()
    done, unfinished = (person.task_create(title)["id"] for title in ("Done", "Unfinished"))
    first = work_on(repo, done, "first")
    first.mesh.attempt_add("A regular expression", task=done, share=True)
    first.mesh.task_comment(done, "It works")
    read = person.mail_send(first.me["name"], "Read")["id"]
    first.mesh.mail_ack([read])
    first.mesh.mail_send(person.whoami()["name"], "Unread")
    person.task_close(done, result="Merged by hand")
    first.end()
    record_usage(repo, done, 100)
    record_usage(repo, done, 20)
    tainted = Conversation(repo, "tainted").begin()
    tainted.browse()
    tainted.end()
    work_on(repo, unfinished, "second").end()
    person.decision_add("Use TOML")
    assert person.compact()["generation"] is None  # none of it is old yet

    later("40d")
    before, lines = as_read(person), exported(person)
    assert before["tasks"][0]["usage"] or before["tasks"][1]["usage"]
    planned = person.compact(dry_run=True)
    assert not planned["done"] and exported(person) == lines
    assert {"claim", "run", "result", "attempt", "execution", "message"} <= planned["left"].keys()
    assert person.compact() | {"before": None} == planned | {"before": None, "done": True}

    assert as_read(person) == before
    assert person.show(done)["usage"]["input_tokens"] == 120
    gone = Counter(json.loads(line)["kind"] for line in set(lines) - set(exported(person)))
    assert gone.total() == sum(planned["left"].values())
    assert not gone["execution.tainted"] and gone["message.sent"] == 1
    assert set(lines) < set(exported(person, all=True))
    person.doctor(rebuild=True)
    assert as_read(person) == before

    later("40d")
    record_usage(repo, done, 3)
    person.decision_add("Use it everywhere")
    later("40d")
    assert person.compact()["generation"] == 3
    assert person.show(done)["usage"]["input_tokens"] == 123
    assert set(lines) < set(exported(person, all=True))


@pytest.mark.slow
def test_others_follow_with_their_unsent_work_and_a_new_clone_gets_no_archive(
    world, origin, laptop, desktop, later
):
    claim = leave_something_to_compact(laptop)
    for clone in (laptop, desktop, laptop):
        clone.api().sync()
    unsent = desktop.api().task_create("Written offline")["id"]
    desktop.api().mail_send("laptop-user", "Mailed offline")
    later("40d")
    assert laptop.api().compact()["left"]["claim"] == 2
    assert shared_refs(origin) == ["refs/mesh-archive/1/log", "refs/mesh/log-2"]

    desktop.git("fetch", "-q")
    mesh = desktop.api()
    mesh.task_list()
    assert "run `mesh sync`" in mesh.warnings[0]
    assert "generation" in [each["name"] for each in mesh.doctor()["checks"] if not each["ok"]]
    had = {record["id"] for record in desktop.records()}
    received = mesh.sync()["received"]
    lines = laptop.git("log", "--format=%b", "refs/mesh/log-2").splitlines()
    published = {json.loads(line)["id"] for line in lines if line}
    assert published & had and received == len(published - had)
    assert mesh.warnings == [] and mesh.doctor()["ok"]
    laptop.api().sync()
    assert laptop.api().show(unsent)["title"] == "Written offline"
    assert [each["body"] for each in laptop.api().mail_inbox()["items"]] == ["Mailed offline"]

    newcomer = world.computer("newcomer").clone(origin)
    assert claim not in newcomer.git("log", "--all", "--format=%b")
    for clone in (laptop, desktop, newcomer):
        assert claim not in "".join(exported(clone.api()))
        assert claim in "".join(exported(clone.api(), all=True))

    laptop.api().task_create("By an ordinary push")
    laptop.commit({"a": "a"})
    laptop.git("push", "-q")
    newcomer.git("pull", "-q")
    assert titles(newcomer) == ["By an ordinary push", "Written offline"]


@pytest.mark.slow
def test_a_push_from_a_clone_that_has_not_followed_publishes_to_the_new_generation(
    origin, laptop, desktop
):
    leave_something_to_compact(laptop)
    for clone in (laptop, desktop):
        clone.api().sync()
    laptop.api().compact(older_than="0s")
    desktop.api().task_create("Pushed")
    desktop.commit({"a": "a"})
    assert desktop.run("git", "push", "-q").stderr == ""
    assert "refs/mesh/log" not in refs(origin)
    laptop.api().sync()
    assert titles(laptop) == ["Pushed"]


@pytest.mark.slow
def test_two_people_who_compact_at_once_converge(origin, laptop, desktop):
    claims = [leave_something_to_compact(laptop), leave_something_to_compact(desktop, "b.py")]
    laptop.api().sync()

    def meanwhile(planned):
        laptop.api().task_create("Kept")
        return laptop.api().compact(older_than="0s")["generation"] == planned["generation"]

    assert desktop.api().compact(older_than="0s", confirm=meanwhile)["generation"] == 3
    laptop.api().sync()
    assert exported(laptop.api()) == exported(desktop.api())
    assert titles(desktop) == ["Kept"]
    for claim in claims:
        assert claim not in "".join(exported(laptop.api()))
        assert claim in "".join(exported(laptop.api(), all=True))
    assert [ref for ref in shared_refs(origin) if "archive" not in ref] == ["refs/mesh/log-3"]


@pytest.mark.slow
def test_a_distrusted_computer_cannot_begin_a_generation(origin, laptop, desktop):
    claim = leave_something_to_compact(laptop)
    for clone in (laptop, desktop, laptop):
        clone.api().sync()
    laptop.api().computer_distrust("desktop")
    desktop.api().sync()
    assert desktop.api().compact(older_than="0s")["done"]
    mesh = laptop.api()
    mesh.sync()
    assert any("generation 2 on origin is ignored" in each for each in mesh.warnings)
    assert claim in "".join(exported(mesh)) and "refs/mesh/log" in refs(origin)
    assert mesh.compact(older_than="0s")["generation"] == 3


@pytest.mark.slow
def test_a_mesh_that_was_compacted_before_it_was_shared_brings_its_archive(world):
    origin = world.remote()
    laptop = world.computer("laptop").clone(origin, init=False)
    laptop.mesh("init", "--local", "--no-clients")
    claim = leave_something_to_compact(laptop)
    laptop.api().compact(older_than="0s")
    laptop.mesh("init", "--remote", "origin", "--no-clients")
    laptop.api().sync()
    desktop = world.computer("desktop").clone(origin).api()
    assert claim not in "".join(exported(desktop))
    assert claim in "".join(exported(desktop, all=True))


@pytest.mark.slow
def test_a_hold_that_was_taken_offline_yields_to_one_in_the_new_generation(laptop, desktop):
    task = laptop.api().task_create("Contested")["id"]
    leave_something_to_compact(laptop)
    for clone in (laptop, desktop):
        clone.api().sync()
    desktop.agent("early").task_start(task)
    winner = laptop.agent("published").task_start(task)["owner"]
    laptop.api().compact(older_than="0s")
    for clone in (desktop, laptop):
        clone.api().sync()
        assert clone.api().show(task)["owner"] == winner


def test_a_generation_of_a_later_format_stops_publishing(world, origin, laptop, desktop):
    world.forges = True
    for clone in (laptop, desktop):
        clone.api().sync()
    [line, *_] = exported(laptop.api())
    tree = origin.git("hash-object", "-w", "-t", "tree", "/dev/null")
    later_line = line.replace('{"v":1', '{"v":2')
    root = origin.git("commit-tree", tree, input=f"mesh: generation.begun\n\n{later_line}\n")
    origin.git("update-ref", "refs/mesh/log-2", root)
    before = origin.git("for-each-ref")
    desktop.api().task_create("Waits for the upgrade")
    with pytest.raises(Refused, match="cannot read") as refusal:
        desktop.api().sync()
    assert "upgrade gitmesh" in refusal.value.hint
    assert "upgrade" in desktop.run("git", "push").stderr
    assert origin.git("for-each-ref") == before and titles(desktop) == ["Waits for the upgrade"]


def test_the_command_shows_what_will_go_and_needs_a_yes(repo):
    leave_something_to_compact(repo)
    before = refs(repo)
    refused = repo.mesh("compact", "--older-than", "0s", status=1).stderr
    assert "2  ended claims" in refused and "--yes" in refused
    assert refs(repo) == before
    assert "Began generation 2" in repo.mesh("compact", "--older-than", "0s", "--yes").stdout


def test_doctor_suggests_compaction_only_when_it_would_pay(repo, later, monkeypatch):
    def suggestion():
        return [each for each in repo.api().doctor()["checks"] if each["name"] == "size"]

    monkeypatch.setattr(diagnoses, "_WORTH_COMPACTING", 20)
    repo.api().claim_add([f"{number}.py" for number in range(60)])
    repo.api().decision_add("Later")
    assert suggestion() == []
    later("40d")
    [size] = suggestion()
    assert size["ok"] and "mesh compact" in size["detail"]
    repo.api().compact()
    assert suggestion() == []


def test_the_index_gives_back_each_line_as_it_is_spelled(repo, later):
    leave_something_to_compact(repo)
    Conversation(with_client(repo), "s").begin().mesh.task_create("By an agent")
    forger = Forger(repo)
    fields = json.loads(forger.line())
    del fields["sig"]
    spaced = forger.signed(json.dumps(fields))
    early = forger.line(at=clock.now() - clock.HOUR, tainted=True)
    forger.append(spaced, early, forger.line(later_field=1))
    later("40d")
    mesh = repo.api()

    mesh.compact()

    stored = stored_lines(repo, "refs/mesh/log-2", "refs/notes/mesh/mail-2")
    assert {spaced, early} < set(exported(mesh)) == set(stored)


def test_a_compacted_log_has_each_entitys_lines_together(repo, later):
    mesh = repo.api()
    tasks = [mesh.task_create(title)["id"] for title in ("One", "Two", "Three")]
    for task in tasks * 2:
        mesh.task_comment(task, "A remark")
    leave_something_to_compact(repo)
    later("40d")
    assert mesh.compact()["generation"] == 2

    entities = [json.loads(line)["entity"] for line in stored_lines(repo, log=f"{LOG}-2")]
    runs = [entity for entity, _ in groupby(entities) if entity in tasks]
    assert sorted(runs) == sorted(tasks)


def test_only_a_new_logs_first_commit_is_larger_than_2_mib(repo):
    found = find_mesh(str(repo.path), repo.computer.env)
    lines = [Line(b"%d" % number + b"x" * 500_000, LOG) for number in range(45)]
    tip = write(found, lines, {}, "a test")[LOG]

    commits = repo.git("rev-list", "--reverse", tip).split()
    first, *later = (int(repo.git("cat-file", "-s", commit)) / 2**20 for commit in commits)
    assert 15 < first <= 16
    assert len(later) == 3 and max(later) <= 2
    assert [line.text for line in read_first(found, tip)] == [line.text for line in lines[:33]]
