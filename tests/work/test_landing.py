"""`mesh work --land`."""

import fcntl
import time

import pytest

from gitmesh.domain.identity import taint
from tests.support.crew import Crew, wait_for

slow = pytest.mark.slow
# Each agent waits until the other has started, so that both begin from the same commit.
TOGETHER = "touch ~/on-$MESH_TASK; until [ $(ls ~ | grep -c ^on-) = 2 ]; do sleep 0.05; done\n"


def test_a_plan_is_worked_through_and_landed_in_order(crew, repo):
    epic = crew.task("Epic", verify="test -f b")
    first = crew.task(does="echo a > a", parent=epic)
    second = crew.task(does="cp a b", after=[first], parent=epic)
    said = repo.mesh("work", "--land", "--", *crew.argv).stdout
    assert [crew.status(task) for task in (first, second, epic)] == ["done"] * 3, said
    assert (repo.path / "b").read_text() == "a\n"
    assert (repo.git("branch"), len(repo.git("worktree", "list").split("\n"))) == ("* main", 1)


@slow
def test_a_shared_meshs_work_lands_on_the_remote(laptop, origin):
    crew = Crew(laptop)
    first = crew.task(does="echo a > a")
    second = crew.task(does="cp a b", after=[first])
    laptop.commit({"private.txt": "not yet"})
    crew.work(land=True)
    assert origin.git("show", "main:b") == "a" and crew.status(second) == "done"
    assert "private.txt" not in origin.git("log", "--branches", "--name-only")
    assert crew.mesh.sync(dry_run=True)["total"] == 0
    assert "mesh/" not in origin.git("branch") + laptop.git("branch", "--all")


@slow
def test_a_remote_branch_stays_if_it_has_moved_or_is_the_only_copy_there(laptop, origin):
    crew = Crew(laptop)
    plain, moved, local = (crew.task(does=f"echo a > {name}") for name in "abc")
    crew.work()
    for task in (plain, moved):
        laptop.git("merge", "-q", "--no-edit", f"mesh/{task}")
    laptop.git("push", "-q", "origin", "main")
    laptop.git("merge", "-q", "--no-edit", f"mesh/{local}")
    origin.git("branch", "-f", f"mesh/{moved}", "main")
    assert [each["removed"] for each in crew.mesh.work_clean()["worktrees"]] == [True] * 3
    left = origin.git("branch", "--list", "mesh/*").split()
    assert sorted(left) == sorted([f"mesh/{moved}", f"mesh/{local}"])


@slow
def test_a_conflict_goes_back_to_the_agent_with_the_target_merged_in(crew, repo):
    does = """if [ $N = 1 ]; then echo $MESH_TASK > list
        elif [ $N = 3 ]; then grep -v '^[<=>]' list > both; mv both list; fi"""
    tasks = [crew.task(does=TOGETHER + does) for _ in range(2)]
    crew.work(jobs=2, land=True)
    assert sorted((repo.path / "list").read_text().split()) == sorted(tasks)
    _, second, third = max(map(crew.prompts, tasks), key=len)
    assert "conflicts in list" in second and "> conflict markers are left in list" in third
    assert "<<<<" not in repo.git("log", "-p", "--cc", "main")


@slow
def test_conflict_markers_that_an_agent_has_committed_fail_every_later_try(crew, repo):
    does = """case $N in
        1) echo mine > README.md;;
        2) git commit -qam Merged;;
        4) echo both > README.md;;
        esac"""
    task = crew.task(does=does)
    crew.work()
    repo.commit({"README.md": "theirs\n"})
    crew.mesh.land([task])
    crew.work(land=True)
    assert (repo.path / "README.md").read_text() == "both\n"
    assert "conflicts in README.md" in crew.prompts(task)[2]


@slow
def test_a_verify_command_that_came_after_the_checks_began_is_not_skipped(repo):
    # The first try's check waits while the person gives the task a verify command.
    wait = "touch ~/checking; until [ -e ~/go ]; do sleep 0.05; done"
    crew = Crew(repo, check=f"if [ -e work ]; then {wait}; fi")
    task = crew.task(does="touch work")
    with crew.spawn("--land") as worker:
        try:
            wait_for(crew.home / "checking")
            crew.mesh.task_update(task, verify="test -f proof")
        finally:
            (crew.home / "go").touch()
            said, _ = worker.communicate(timeout=200)
    assert crew.status(task) == "review" and "its verify command has not passed" in said


@slow
def test_a_commit_that_is_made_during_the_check_has_not_passed(repo):
    crew = Crew(repo, check="if [ -e work ]; then git commit -q --allow-empty -m Meanwhile; fi")
    task = crew.task(does="touch work")
    crew.work(land=True)
    shown = crew.show(task)
    assert shown["status"] == "blocked" and "while the check ran" in shown["blocked"]
    assert not repo.records("result.added")


@slow
def test_a_submission_made_while_the_worker_waits_to_land_gets_its_own_review(crew, repo):
    task = crew.task(does="echo $N > a; [ $N = 1 ] || echo > .gitmesh.toml")
    before = repo.git("rev-parse", "main")
    with open(repo.path / ".git/mesh/land.lock", "w") as other_landing:
        fcntl.flock(other_landing, fcntl.LOCK_EX)
        with crew.spawn("--land") as worker:
            try:
                assert any(" landing" in line for line in worker.stdout)
                crew.mesh.task_review(task, changes="Again.")
                wait_for(lambda: crew.status(task) == "review")
            finally:
                other_landing.close()
                worker.communicate(timeout=200)
    assert (crew.status(task), repo.git("rev-parse", "main")) == ("review", before)


@slow
def test_two_that_break_together_do_not_both_land_as_they_are(repo):
    crew = Crew(repo, check="! { test -f a && test -f b; } || test -f glue")
    does = "if [ $N = 1 ]; then touch {}; else touch glue; fi"
    tasks = [crew.task(does=TOGETHER + does.format(name)) for name in "ab"]
    crew.work(jobs=2, land=True)
    assert [crew.status(task) for task in tasks] == ["done", "done"]
    assert sorted(len(crew.prompts(task)) for task in tasks) == [1, 2]
    for tip in repo.git("rev-list", "--first-parent", "main").split():
        assert {"a", "b", "glue"} & set(crew.files(tip)) != {"a", "b"}


@slow
def test_what_needs_review_waits_for_a_person(crew, repo):
    earlier = crew.task()
    crew.work()
    crew.mesh.config_set("work.from_agents", True)
    repo.commit({".gitmesh.toml": '[land]\nreview_paths = ["deploy/"]\n'})
    unchecked = crew.task(for_people=True)
    closes = f"touch b; git add b; git commit -qm B -m 'Mesh-Task: {unchecked}'"
    expected = {
        crew.task(does=closes): f"would close {unchecked} too",
        crew.task(does="mkdir -p .github/workflows; touch .github/workflows/ci.yml"): "ci.yml",
        crew.task(does="git mv .gitmesh.toml gone"): "it changes .gitmesh.toml",
        crew.task(does="mkdir deploy; touch deploy/run"): "it changes deploy/run",
        crew.task(does=f"touch a; echo '{taint.TAG}'"): "its run was tainted",
        repo.agent("ann").task_create("Ann's idea")["id"]: "an agent's own task",
    }
    before = repo.git("rev-parse", "main")
    worked = crew.work(jobs=2, land=True)
    reasons = {each["task"]: each["reason"] for each in worked["tasks"]}
    assert [task for task in expected if expected[task] not in reasons[task]] == []
    assert repo.git("rev-parse", "main") == before

    crew.mesh.task_review(earlier, approve=True)
    (landed,) = crew.work(land=True)["tasks"]
    assert (landed["task"], landed["status"]) == (earlier, "done")


@slow
def test_a_landing_that_was_held_is_made_by_the_next_worker(crew, repo):
    task = crew.task(does="echo theirs > README.md")
    repo.write({"README.md": "my own edit\n"})
    (worked,) = crew.work(land=True)["tasks"]
    assert worked["status"] == "review" and "main cannot move" in worked["reason"]
    assert (repo.path / "README.md").read_text() == "my own edit\n"
    repo.git("restore", "README.md")
    crew.work(land=True)
    assert crew.status(task) == "done" and len(crew.prompts(task)) == 1


@slow
def test_a_named_epic_that_the_worker_finished_is_not_reported_as_left(crew):
    epic = crew.task("Epic")
    crew.task(parent=epic)
    assert crew.work(epic, land=True)["skipped"] == []
    assert crew.reasons() == {} and crew.status(epic) == "done"


@slow
def test_uninstall_says_that_worktrees_remain_and_they_can_still_be_cleaned(crew, repo):
    task = crew.task()
    crew.work()
    repo.git("merge", f"mesh/{task}")
    assert "this leaves 1 worktree that `mesh work` made" in repo.mesh("uninstall").stderr
    repo.mesh("work", "--clean")
    assert crew.worktree(task) is None
    assert "worktree" not in repo.mesh("uninstall").stderr


@slow
def test_no_task_is_taken_while_the_merge_queue_is_behind(repo):
    # In the queue, the check waits until the test lets it go. Only there is HEAD a merge.
    wait = "until [ -e ~/go ]; do sleep 0.05; done"
    crew = Crew(repo, check=f"if git rev-parse -q --verify HEAD^2; then {wait}; fi")
    tasks = [crew.task() for _ in range(4)]
    with crew.spawn("--land") as worker:
        try:
            wait_for(lambda: crew.status(tasks[2]) == "review")
            time.sleep(3)  # longer than the worker takes to look again
            assert crew.status(tasks[3]) == "open"
        finally:
            (crew.home / "go").touch()
            said = worker.communicate(timeout=200)
    assert [crew.status(task) for task in tasks] == ["done"] * 4, said
