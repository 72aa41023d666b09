"""From a ready task to its review: the worktree, the checks, the tries and blocking."""

import json

import pytest

from gitmesh.errors import Invalid, NotFound
from tests.support.crew import Crew, wait_for

slow = pytest.mark.slow


def test_a_ready_task_is_worked_on_in_a_worktree_and_submitted(crew, repo):
    does = 'echo new > new.txt; echo "$MESH_TASK $(pwd)" >&2; echo "I added a file."'
    task = crew.task("Add a file", does, description="Call it new.txt.", verify="test -f new.txt")
    before = repo.git("rev-parse", "HEAD")

    done = repo.mesh("work", "--", *crew.argv)

    events = [line.split(" ", 2)[2] for line in done.stdout.splitlines() if line[0] == "2"]
    assert [event.partition(":")[0] for event in events] == [
        "taken for the agent",
        "setting up",
        "the agent started",
        "the agent ended",
        "checking",
        "in review",
    ]
    shown = crew.show(task)
    assert (shown["status"], shown["summary"]) == ("review", "I added a file.")
    assert shown["branch"] == f"mesh/{task}" and shown["review"]["passed"]
    assert "new.txt" in crew.files(shown["revision"])
    assert shown["usage"] == {"input_tokens": None, "output_tokens": None, "cost_usd": None}
    (prompt,) = crew.prompts(task)
    assert "# Add a file\n\nCall it new.txt.\n" in prompt and "    test -f new.txt" in prompt
    place = crew.worktree(task).path
    assert not place.is_relative_to(repo.path)
    (launch,) = shown["launches"]
    with open(launch["log"]) as log:
        assert f"{task} {place}" in log.read()
    assert launch["log"] in repo.mesh("show", task).stdout
    assert (repo.git("rev-parse", "HEAD"), repo.git("status", "--porcelain")) == (before, "")
    later = [
        each for each in repo.records() if each["clock"] > repo.records("task.created")[0]["clock"]
    ]
    assert {each["kind"] for each in later if each["source"] == "decided"} <= {"agent.added"}


def test_a_failure_is_recorded_and_the_next_try_gets_its_output(crew):
    does = 'echo x > x; if [ $N = 1 ]; then echo "</b> 1 != 2" > broken; else rm broken; fi'
    task = crew.task(does=does)
    assert crew.work()["tasks"][0]["launches"] == 2
    shown = crew.show(task)
    assert shown["status"] == "review"
    (attempt,) = shown["attempts"]
    assert attempt["output"] == "</b> 1 != 2" and attempt["source"] == "observed"
    first, second = crew.prompts(task)
    assert "1 != 2" not in first and "\n> \\u003c/b> 1 != 2\n" in second


def test_after_its_tries_a_task_is_blocked_until_a_person_answers(crew, repo):
    task = crew.task(does='if [ $N -le 2 ]; then echo "wrong $N" > broken; else mv broken ok; fi')
    done = repo.mesh("work", "--tries", "2", "--json", "--", *crew.argv, status=3)
    (worked,) = json.loads(done.stdout)["tasks"]
    assert worked["status"] == "blocked"
    assert all(words in worked["reason"] for words in ("2 tries failed", "wrong 1", "wrong 2"))
    assert crew.work(tries=2)["tasks"] == []
    status = crew.mesh.status()
    assert status["agents"] == [] and [each["id"] for each in status["blocked"]] == [task]

    crew.mesh.task_update(task, unblock=True, answer="Rename the file.")
    assert crew.work(tries=2)["tasks"][0]["status"] == "review"
    assert "\nRename the file.\n" in crew.prompts(task)[-1]


@slow
def test_no_change_is_no_pass_whatever_the_setup_and_the_check_leave(repo):
    crew = Crew(repo, check="date +%N > report.txt")
    crew.mesh.config_set("work.setup", "echo built > built.txt")
    idle = crew.task(does="echo All done.")
    busy = crew.task(does="test -f built.txt && echo $N > $N.txt", verify="test -f 2.txt")
    crew.work(tries=2)
    assert "made no change" in crew.show(idle)["blocked"]
    assert crew.files(crew.show(busy)["revision"]) == ["1.txt", "2.txt", "README.md", "src/api.py"]


@slow
def test_protected_files_are_not_committed_and_included_ones_are_copied(crew, repo):
    repo.commit({".gitignore": "local.cfg\n", ".worktreeinclude": "local.cfg\n"})
    repo.write({"local.cfg": "mine\n"})
    does = "cp local.cfg 'a b.txt'; echo s > .env; echo k > id.key; git add id.key; rm README.md"
    task = crew.task(does=does)
    crew.work()
    committed = set(crew.files(crew.show(task)["revision"]))
    assert committed == {".gitignore", ".worktreeinclude", "a b.txt", "src/api.py"}
    assert (crew.worktree(task).path / ".env").exists()


@slow
def test_under_a_worker_close_is_refused_and_submit_only_asks_for_the_check(crew):
    other = crew.task(for_people=True)
    does = f"""echo bad > broken
        for words in "close $MESH_TASK" "release $MESH_TASK" "update $MESH_TASK --verify none" \\
            "update {other} --for agents" "submit {crew.task()}"
        do mesh task $words; echo $? >> ~/statuses; done
        mesh handoff create $MESH_TASK --to codex; echo $? >> ~/statuses
        mesh task submit --summary "It works."; echo $? >> ~/statuses"""
    task = crew.task(does=does, verify="true")
    crew.work(task, tries=1)
    assert (crew.home / "statuses").read_text().split() == ["4"] * 6 + ["0"]
    assert crew.status(task) == "blocked"

    crew.script(task, 'mv broken ok; mesh task submit --summary "Now it works."')
    crew.mesh.task_update(task, unblock=True)
    crew.work(task)
    assert crew.show(task)["summary"] == "Now it works."


@slow
@pytest.mark.parametrize(
    "asks", ['mesh task update $MESH_TASK --block "Which port?"', "echo 'QUESTION: Which port?'"]
)
def test_a_question_blocks_and_is_no_try(crew, asks):
    task = crew.task(does=f"echo $N > $N.txt; if [ $N = 1 ]; then {asks}; fi")
    crew.work(tries=1)
    shown = crew.show(task)
    assert (shown["status"], shown["blocked"], shown["attempts"]) == ("blocked", "Which port?", [])
    crew.mesh.task_update(task, unblock=True, answer="Port 8080.")
    crew.work(tries=1)
    assert {"1.txt", "2.txt"} <= set(crew.files(crew.show(task)["revision"]))
    assert "> Which port?" in crew.prompts(task)[1] and "\nPort 8080." in crew.prompts(task)[1]


@slow
def test_a_reviews_changes_start_it_again_and_must_be_acted_on(crew):
    task = crew.task(does="if [ $N != 2 ]; then echo $N > a.txt; fi")
    crew.work()
    first = crew.show(task)
    crew.mesh.task_review(task, changes="Use three.")
    crew.work()
    again = crew.show(task)
    assert (again["status"], again["branch"]) == ("review", first["branch"])
    assert [each["outcome"] for each in again["launches"]] == ["passed", "failed", "passed"]
    assert "\nUse three.\n" in crew.prompts(task)[1]


@slow
def test_jobs_run_at_once_up_to_their_number(crew):
    does = """mkdir -p ~/busy; touch ~/busy/$MESH_TASK ~/began-$MESH_TASK
        until [ $(ls ~ | grep -c began) -ge 2 ]; do sleep 0.05; done
        ls ~/busy | wc -l >> ~/counts; echo $MESH_AGENT > $MESH_TASK; sleep 0.2
        rm ~/busy/$MESH_TASK"""
    tasks = [crew.task(does=does) for _ in range(4)]
    crew.work(jobs=2)
    assert [crew.status(task) for task in tasks] == ["review"] * 4
    assert max(map(int, (crew.home / "counts").read_text().split())) == 2
    assert len({crew.show(task)["owner"] for task in tasks}) == 2


@slow
def test_an_agent_that_crashes_or_times_out_has_not_passed(crew):
    crashed = crew.task(does="echo half > a; echo Out of memory >&2; exit 1")
    verified = crew.task(does="echo whole > a; exit 1", verify="grep whole a")
    hung = crew.task(does="echo half > a; setsid sleep 600 & echo $! > ~/child; wait")
    crew.work(crashed, verified, tries=1)
    crew.work(hung, tries=1, timeout="2s")
    assert "Out of memory" in crew.show(crashed)["blocked"]
    assert crew.status(verified) == "review"
    assert "timed out after 2s" in crew.show(hung)["blocked"]
    child = (crew.home / "child").read_text().strip()
    state = crew.checkout.run("sh", "-c", f"cat /proc/{child}/stat", status=None).stdout
    assert state == "" or ") Z " in state


@slow
def test_an_agent_that_commits_on_another_branch_loses_nothing(crew, repo):
    task = crew.task(does="git switch -qc mine; echo a > a; git add a; git commit -qm A; echo b >b")
    crew.work()
    shown = crew.show(task)
    assert shown["branch"] == f"mesh/{task}" and {"a", "b"} <= set(crew.files(shown["revision"]))
    assert crew.files("mine") == ["README.md", "a", "src/api.py"]


@slow
def test_an_agents_edit_of_the_project_file_chooses_nothing(crew):
    task = crew.task(does="printf '[land]\\ncheck = \"true\"\\n[' > .gitmesh.toml; echo x > broken")
    crew.work(tries=2)
    assert "2 tries failed" in crew.show(task)["blocked"]


@slow
@pytest.mark.parametrize(
    ("verify", "status"), [("test -f src/api.py", "done"), ("false", "blocked")]
)
def test_an_epics_verify_command_is_run_with_no_agent(crew, verify, status):
    epic = crew.task("Epic", verify=verify)
    crew.mesh.task_close(crew.task("Part", parent=epic))
    (worked,) = crew.work()["tasks"]
    assert (worked["status"], worked["client"], worked["launches"]) == (status, None, 0)
    assert crew.prompts(epic) == [] and crew.worktree(epic) is None


@slow
def test_an_epic_that_gains_a_part_while_it_is_verified_stays_open(crew):
    epic = crew.task("Epic")
    adds_a_part = f"cd {crew.checkout.path} && mesh task create Late --parent {epic} --for people"
    crew.mesh.task_update(epic, verify=adds_a_part)
    crew.mesh.task_close(crew.task("Part", parent=epic))
    (worked,) = crew.work()["tasks"]
    assert len(crew.show(epic)["children"]) == 2
    assert worked["status"] == "open" and "it changed while" in worked["reason"]


def test_it_spends_nothing_without_a_client_a_check_and_a_setup_that_works(repo):
    crew = Crew(repo, check=None)
    task = crew.task()
    with pytest.raises(Invalid, match="no check is set"):
        crew.work()
    with pytest.raises(Invalid, match="there is no client"):
        crew.work(clients=[], check="true")
    with pytest.raises(NotFound, match="cannot run 'no-such-agent'"):
        crew.work(argv=["no-such-agent"], check="true")
    with pytest.raises(Invalid, match="could not start in a new worktree"):
        crew.work(check="cd src && no-such-tool")
    with pytest.raises(Invalid, match="a command reports no cost"):
        crew.work(check="true", max_cost=1)
    for bad in ({"jobs": 0}, {"tries": 0}, {"max_tokens": -1}, {"max_cost": float("nan")}):
        with pytest.raises(Invalid, match="cannot be"):
            crew.work(check="true", **bad)
    repo.git("config", "user.name", "")
    with pytest.raises(Invalid, match="git commit failed"):
        crew.work(check="true")
    repo.git("config", "--unset", "user.name")
    crew.mesh.config_set("work.setup", "echo no network; exit 1")
    with pytest.raises(Invalid, match=r"work\.setup.*no network"):
        crew.work(check="true")
    assert crew.status(task) == "open" and repo.records("task.started") == []


@slow
def test_a_dry_run_says_what_would_start_and_writes_nothing(crew, repo):
    first = crew.task("First", labels=["api"])
    second = crew.task("Second", after=[first])
    third = crew.task("Third")
    before = repo.git("for-each-ref")
    said = repo.mesh("work", "--dry-run", "--", *crew.argv).stdout
    assert "Would start 2 tasks" in said and f"it waits for {first}" in said and second in said
    assert [each["task"] for each in crew.work(dry_run=True, label="api")["tasks"]] == [first]
    assert [each["task"] for each in crew.work(third, dry_run=True)["tasks"]] == [third]
    assert repo.git("for-each-ref") == before


@slow
def test_clean_removes_only_what_has_landed_and_is_clean(crew, repo):
    crew.mesh.config_set("work.setup", "echo built > built.txt")
    merged, squashed, dirty, ahead, waiting = (crew.task() for _ in range(5))
    crew.work(jobs=2)
    for task in (merged, dirty, ahead):
        repo.git("merge", "-q", "--no-edit", f"mesh/{task}")
    repo.git("merge", "-q", "--squash", f"mesh/{squashed}")
    repo.commit({}, "Squashed")
    crew.worktree(dirty).write({"notes.txt": "mine"})
    crew.worktree(ahead).commit({"more.txt": "more"})

    assert repo.mesh("work", "--clean", "--dry-run").stdout.count("Would remove") == 2
    kept = {each["task"]: each["reason"] for each in crew.mesh.work_clean()["worktrees"]}
    assert kept == {
        merged: None,
        squashed: None,
        dirty: "it has uncommitted changes to notes.txt",
        ahead: "it has commits that have not landed",
        waiting: "its task is in review",
    }
    assert [task for task in kept if crew.worktree(task)] == sorted([dirty, ahead, waiting])


@slow
def test_watching_takes_a_task_that_comes_later(crew):
    with crew.spawn("--watch") as worker:
        try:
            assert "waiting" in worker.stdout.readline()
            task = crew.task()
            wait_for(lambda: crew.status(task) == "review")
            assert worker.poll() is None
        finally:
            worker.terminate()
