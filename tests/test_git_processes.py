"""No hook or command starts git once for each file, overlap or pair. git's own trace counts."""

import os
from contextlib import contextmanager

import pytest

from gitmesh.git import hashing
from gitmesh.git.repo import Repo
from tests.support.continuity import FILES, LINES, edited, shared, sync, unhooked
from tests.support.conversation import Conversation, with_client

API = "src/api.py"
MOST = 40


@contextmanager
def gits(checkout):
    """Yield a list that, afterwards, has each git that this computer started meanwhile."""
    trace = checkout.computer.home / "trace"
    trace.write_text("")
    checkout.computer.env["GIT_TRACE"] = str(trace)
    started = []
    yield started
    del checkout.computer.env["GIT_TRACE"]
    lines = trace.read_text().splitlines()
    started += [line.partition("built-in: ")[2][:60] for line in lines if "built-in: " in line]


def names(count):
    return [f"lib/part-{number % 10}/file-{number}.py" for number in range(count)]


def project(world, count):
    return with_client(world.computer().repository(files=dict.fromkeys(names(count), LINES)))


@pytest.mark.slow
@pytest.mark.parametrize("count", [100, 600])
@pytest.mark.parametrize("second", ["formatted", "formatted otherwise"])
def test_a_reformat_that_is_committed_in_a_second_worktree(world, count, second):
    repo = project(world, count)
    one, two = repo.worktree("one"), repo.worktree("two")
    one.commit(dict.fromkeys(names(count), edited(l5="formatted")))
    two.write(dict.fromkeys(names(count), edited(l5=second)))
    with gits(repo) as started:
        said = two.run("git", "commit", "-qam", "Reformat").stderr
    assert 0 < len(started) <= MOST, started
    if second == "formatted":
        assert said == ""
    else:
        assert f"+{count - 5} more conflict too" in said and len(said) < 1000


@pytest.mark.slow
def test_an_agent_that_overlaps_200_committed_files(world):
    repo = project(world, 200)
    agent = Conversation(repo.worktree("other"), "one").begin()
    repo.commit(dict.fromkeys(names(200), edited(l5="the person's")))
    agent.checkout.write(dict.fromkeys(names(200), edited(l25="the agent's")))
    agent.shell("make format")
    agent.stop()
    calls = {
        "prompt": agent.prompt,
        "tool call": agent.tool,
        "shell command": lambda: agent.shell("ls"),
        "resume": lambda: agent.start("resume"),
        "brief": lambda: agent.mesh.brief(),
        "status": lambda: repo.api().status(),
        "claim check": lambda: agent.mesh.claim_check(names(200)),
        "claim add": lambda: agent.mesh.claim_add(names(200)),
    }
    counts = {}
    for name, call in calls.items():
        with gits(repo) as started:
            call()
        counts[name] = len(started)
    assert max(counts.values()) <= MOST, counts
    assert counts["tool call"] == counts["shell command"] == 0
    assert agent.mesh.claim_check(names(200))["serious"] == 200


@pytest.mark.slow
@pytest.mark.parametrize("where", ["the same checkout", "another worktree"])
def test_a_commit_of_2000_files_under_block(world, where):
    repo = project(world, 2000)
    repo.api().config_set("claims.guard", "block")
    repo.agent("ann"), repo.agent("bob")
    second = repo if where == "the same checkout" else repo.worktree("other")
    repo.write(dict.fromkeys(names(2000), edited(l5="ann")))
    repo.git("add", "-A", agent="ann")
    second.write(dict.fromkeys(names(2000), edited(l5="bob")))
    with gits(repo) as started:
        done = second.run("git", "commit", "-qam", "All", env={"MESH_AGENT": "bob"}, status=1)
    assert "Blocked by this repository's policy" in done.stderr
    assert len(started) <= MOST, started


@pytest.mark.slow
def test_conflicts_with_50_checkouts_of_another_computer(world):
    _, laptop, desktop = shared(world, "laptop", "desktop")
    for number in range(50):
        checkout = desktop.worktree(f"tree-{number}")
        name = API if number < 20 else f"own-{number}"
        checkout.commit({name: edited(l5=f"by {number}")})
        checkout.api().claim_add([name])
    desktop.commit({API: edited(l25="main has moved on")})
    desktop.git("push", "-q", "--all")
    sync(desktop, laptop)
    laptop.git("fetch", "-q")
    with gits(laptop) as started:
        found = laptop.api().conflicts()
    assert found["total"] == 20 * 19 // 2
    assert len(started) <= 10, started


@pytest.mark.slow
def test_files_with_no_overlap_start_no_more_gits_than_in_a_lone_checkout(world):
    counts = []
    for name in ("alone", "crowded"):
        repo = world.computer(name).repository(files=FILES)
        if name == "crowded":
            busy = Conversation(with_client(repo).worktree("busy"), "busy").begin()
            busy.write("README.md")
            busy.checkout.commit({"theirs.py": "x\n"})
            repo.worktree("idle")
        agent = Conversation(with_client(repo), "one").begin()
        for number in range(2):
            with gits(repo) as started:
                said = agent.write(API, edited(l5=f"{number}")) + agent.write("new.py", f"{number}")
                repo.write({"src/api.py": edited(l6=f"{number}"), "yarn.lock": f"{number}"})
                said += agent.shell("sed -i s/a/b/ src/api.py && yarn") + agent.tool()
            assert said == ""
            counts.append(len(started))
            repo.commit({}, agent=agent.me["name"])
    assert counts[:2] == counts[2:]


def test_a_verdict_is_worked_out_once_for_both_sides(world):
    repo = with_client(unhooked(world))
    ann, bob = (Conversation(repo.worktree(name), name).begin() for name in ("left", "right"))
    ann.write(API, edited(l5="ann"))
    bob.write(API, edited(l5="bob"))
    with gits(repo) as started:
        assert "src/api.py conflicts" in ann.tool()
    assert started == []


def test_links_are_hashed_together(world):
    repo = unhooked(world)
    links = [f"link-{number}" for number in range(20)]
    for name in links:
        os.symlink(f"{name}\ntarget", repo.path / name)
    with gits(repo) as started:
        blobs = hashing.blobs(Repo.find(str(repo.path), repo.computer.env), links)
    repo.git("add", "-A")
    assert blobs == {name: repo.git("rev-parse", f":{name}") for name in links}
    assert len(started) == 1


@pytest.mark.slow
def test_noticing_landings_starts_as_many_gits_for_12_submissions_as_for_2(world):
    repo = unhooked(world)
    submitted = []

    def submit(number):
        checkout = repo.worktree(f"tree-{number}")
        task = checkout.api().task_create(f"Task {number}")["id"]
        checkout.api().task_start(task)
        content = f"by {number}\n" + (checkout.path / API).read_text()
        checkout.commit({f"lib/own-{number}.py": "x\n", API: content})
        checkout.api().task_submit(task, summary="Done")
        submitted.append(task)

    def in_review():
        listed = repo.api().task_list()["items"]
        return {task["id"] for task in listed if task["status"] == "review"}

    counts = []
    for total in (2, 12):
        for number in range(len(submitted), total):
            submit(number)
        repo.commit({API: edited(l25=f"a file that they have all changed: {total}")})
        with gits(repo) as started:
            assert in_review() == set(submitted)
        assert len(started) <= MOST, started
        repo.commit({f"lib/other-{total}.py": "x\n"})
        with gits(repo) as started:
            assert in_review() == set(submitted)
        counts.append(len(started))
    assert 0 < counts[0] == counts[1] <= 6, started

    repo.git("cherry-pick", "tree-7")
    assert in_review() == set(submitted) - {submitted[7]}


@pytest.mark.slow
def test_a_squashed_branch_is_searched_for_once_however_the_target_moves(world):
    repo = unhooked(world)
    for number in range(3):
        repo.worktree(f"tree-{number}").commit({API: edited(l5=f"by {number}")})
        repo.git("merge", "-q", "--squash", f"tree-{number}")
        repo.git("commit", "-qm", f"Squash {number}")

    def searches():
        with gits(repo) as started:
            assert repo.api().conflicts()["total"] == 0
        return sum("patch-id" in command for command in started)

    repo.commit({API: edited(l5="later")})
    assert searches() > 0
    repo.commit({API: edited(l5="later still")})
    assert searches() == 0
