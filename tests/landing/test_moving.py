"""Moving the target: here or on a remote, beside people's own work and other landings."""

import os
import signal

import pytest

from gitmesh import Invalid, Unreachable
from tests.support.landing import edited
from tests.support.stored import until

slow = pytest.mark.slow


def once_during_check(project, script):
    """Have the first run of the check also run a script, as if someone had done that meanwhile."""
    once = f'mkdir "$HOME/once" 2>/dev/null && (cd "$HOME/repo" && {script})'
    project.set(check=f'{once}; sh "$HOME/check.sh"')


def hook(checkout, path, script):
    checkout.write({path: f"#!/bin/sh\n{script}\n"})
    (checkout.path / path).chmod(0o755)


def test_a_shared_mesh_pushes_and_brings_the_local_branch_along(shared, origin):
    task = shared.submit("work")
    shared.checkout.write(edited(9, "unrelated"))
    lines = []
    assert shared.outcomes(report=lines.append) == {task: "landed"}
    assert lines[0] == "landing 1 task on origin/main by merge; what passes is pushed"
    tips = shared.git("rev-parse", "main", "origin/main").split()
    assert tips == [origin.git("rev-parse", "main")] * 2 == shared.noted("passed") * 2
    assert shared.git("status", "--porcelain") == "M text"
    assert '"status":"done"' in origin.git("log", "refs/mesh/log")


@slow
def test_land_push_decides(shared, origin, world):
    shared.set(push=False)
    shared.submit("work")
    shared.land()
    assert shared.files() == {"work"} and shared.files("origin/main") == set()
    assert "work" not in origin.git("ls-tree", "main")
    shared.git("remote", "remove", "origin")
    shared.set(push=True)
    with pytest.raises(Invalid, match="no remote has main"):
        shared.land()


@slow
@pytest.mark.parametrize(
    "obstacle", ["edit", "staged", "deleted", "untracked", "ignored", "rebase"]
)
def test_a_local_landing_moves_nothing_over_someones_changes(local, obstacle):
    task = local.submit("work", edited(2, "work") | {"new": "task's\n"})
    checkout = local.checkout
    local.git("config", "merge.autoStash", "true")
    if obstacle in ("edit", "staged"):
        checkout.write(edited(18, "mine"))
        local.git("add", "--dry-run" if obstacle == "edit" else "--", "text")
    elif obstacle == "deleted":
        checkout.write({"text": None})
    elif obstacle == "rebase":
        local.git("rebase", "-i", "--root", env={"GIT_SEQUENCE_EDITOR": "sed -i s/^pick/edit/"})
    else:
        checkout.write({"new": "mine\n", ".git/info/exclude": "new" * (obstacle == "ignored")})

    def state():
        on_disk = {path.name: path.read_text() for path in checkout.path.glob("[a-z]*")}
        return on_disk, local.git("status", "--porcelain"), local.git("rev-parse", "main")

    before = state()
    item = checkout.json("land", task, status=3)["items"][0]
    assert item["outcome"] == "postponed" and "main cannot move" in item["reason"]
    assert state() == before and local.status(task) == "review"


@slow
def test_a_branch_that_is_not_checked_out_just_moves(local):
    local.submit("work")
    local.git("switch", "-q", "-c", "elsewhere")
    local.land()
    assert local.files() == {"work"} and not (local.checkout.path / "work").exists()


@slow
def test_a_pushed_landing_leaves_a_dirty_checkout_behind(shared):
    task = shared.submit("work", edited(2, "work"))
    shared.checkout.write(edited(18, "mine"))
    before = shared.git("rev-parse", "main")
    assert shared.outcomes() == {task: "landed"}
    assert "your main is left behind" in shared.person.warnings[0]
    assert shared.git("rev-parse", "main") == before != shared.git("rev-parse", "origin/main")
    assert (shared.checkout.path / "text").read_text() == edited(18, "mine")["text"]


@slow
@pytest.mark.parametrize("method", ["merge", "squash"])
def test_unpushed_commits_are_never_published(shared, method):
    shared.set(method=method)
    clean = shared.submit("clean")
    mine = shared.checkout.commit({"private": "1\n"})
    carrier = shared.submit("carrier")
    assert shared.outcomes() == {clean: "landed", carrier: "postponed"}
    assert shared.files("origin/main") == {"clean"} and shared.git("rev-parse", "main") == mine
    assert "your main has 1 commit unpushed" in " ".join(shared.person.warnings)


@slow
def test_it_goes_round_again_if_the_target_moved(shared, other, origin):
    task = shared.submit("call", {"calls": "old_name\n"})
    other.checkout.commit({"defined": "new_name\n"})
    once_during_check(shared, f"git -C {other.checkout.path} push -q")
    assert shared.outcomes() == {task: "failed"}
    assert origin.git("rev-parse", "main") == other.git("rev-parse", "main")


@slow
def test_it_goes_round_again_if_its_push_loses(shared, other):
    task = shared.submit("work")
    other.checkout.commit({"theirs": "1\n"})
    rival = f"env -u GIT_DIR git -C {other.checkout.path} push -q"
    hook(shared.checkout, ".git/hooks/pre-push", rival)
    assert shared.outcomes() == {task: "landed"} and shared.result["runs"] == 2
    assert shared.files("origin/main") == {"work", "theirs"}


@slow
def test_a_task_that_is_sent_back_during_the_check_does_not_land(local):
    withdrawn, kept = local.submit("withdrawn"), local.submit("kept")
    once_during_check(local, f"mesh task review {withdrawn} --changes no")
    assert local.outcomes() == {withdrawn: "postponed", kept: "landed"} and local.files() == {
        "kept"
    }


@slow
def test_a_refused_or_unreachable_remote_loses_nothing(shared, origin):
    task = shared.submit("work")
    hook(origin, "hooks/update", 'test "$1" != refs/heads/main || { echo protected; exit 1; }')
    reason = shared.land()[task]["reason"]
    assert "protected" in reason and "--propose" in reason
    origin.path.rename(origin.path.with_name("away"))
    with pytest.raises(Unreachable):
        shared.land()
    origin.path.with_name("away").rename(origin.path)
    assert shared.status(task) == "review" and shared.files() == set()


@slow
def test_another_computers_work_needs_an_approval_from_a_listed_one(shared, other):
    task = other.submit("work")
    other.person.task_review(task, approve=True)
    other.person.sync()
    assert "not in trust.listed" in shared.land(all=False)[task]["reason"]
    shared.person.task_review(task, approve=True)
    assert "its owner must push it" in shared.land()[task]["reason"]
    assert shared.noted("checked") == []
    other.git("push", "-q", "origin", "work")
    assert shared.outcomes() == {task: "landed"}

    second = other.submit("second")
    other.git("push", "-q", "origin", "second")
    other.person.sync()
    assert shared.outcomes() == {second: "postponed"}
    shared.person.computer_trust("desktop")
    assert shared.outcomes() == {second: "landed"}


@slow
@pytest.mark.parametrize("method", ["merge", "squash", "rebase"])
def test_two_computers_at_once_land_each_task_once(shared, other, origin, method):
    tasks = [shared.submit(name) for name in ("one", "two", "three")]
    shared.git("push", "-q", "origin", "one", "two", "three")
    shared.person.sync()
    other.person.sync()
    other.person.computer_trust("laptop")
    # Neither check ends until both have begun.
    meet = 'touch "$HOME/begun"; until test -e "$HOME/../{}/begun"; do sleep 0.05; done'
    shared.set(method=method, check=meet.format("desktop"))
    other.set(method=method, check=meet.format("laptop"))
    landings = [each.checkout.spawn("mesh", "land", *tasks) for each in (shared, other)]
    for landing in landings:
        printed = landing.communicate(timeout=120)
        assert landing.returncode == 0, printed
    log = origin.git("log", "main")
    assert [log.count(f"Mesh-Task: {task}") for task in tasks] == [1, 1, 1]


@slow
@pytest.mark.parametrize("moment", ["check", "pre-receive", "post-receive"])
def test_a_kill_loses_nothing_and_lands_nothing_twice(shared, origin, moment):
    shared.set(method="squash")
    good, bad = shared.submit("good"), shared.submit("bad")
    home = shared.checkout.computer.home
    pause = f"if mkdir {home}/paused; then until test -e {home}/go; do sleep 0.05; done; fi"
    if moment == "check":
        shared.set(check=f'{pause}; sh "$HOME/check.sh"')
    else:
        hook(origin, f"hooks/{moment}", f"grep -q refs/heads/main || exit 0; {pause}")
    with shared.checkout.spawn("mesh", "land", "--all", start_new_session=True) as landing:
        until((home / "paused").exists)
        os.killpg(landing.pid, signal.SIGKILL)
        (home / "go").touch()
    shared.land()
    assert (shared.status(good), shared.status(bad)) == ("done", "active")
    assert origin.git("log", "main").count("Mesh-Task:") == 1
    assert origin.git("rev-parse", "main") in shared.noted("passed")
    assert list(home.glob("mesh-scratch-*")) == []
