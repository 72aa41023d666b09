"""Workers on several computers: holds, pushed branches, the relay and addressing."""

import shutil
import threading

import pytest

from gitmesh.errors import NotFound, Unreachable
from gitmesh.events import Caller
from gitmesh.gate import Gate
from gitmesh.store.finding import find_mesh
from gitmesh.work import earlier_work
from tests.support.crew import Crew

pytestmark = pytest.mark.slow


def test_two_computers_never_pay_for_one_task(crews, origin):
    here, there = crews
    there.trust(here)
    tasks = [here.task() for _ in range(6)]
    here.mesh.sync()
    with here.spawn("-j", "2") as one, there.spawn("-j", "2") as other:
        said = one.communicate(timeout=200), other.communicate(timeout=200)
    assert (one.returncode, other.returncode) == (0, 0), said
    assert [len(here.prompts(task) + there.prompts(task)) for task in tasks] == [1] * 6
    here.mesh.sync()
    for task in tasks:
        assert origin.git("rev-parse", f"mesh/{task}") == here.show(task)["revision"]


def test_nothing_starts_until_the_remote_confirms_the_hold(laptop, origin):
    crew = Crew(laptop)
    task = crew.task()
    crew.mesh.sync()
    origin.write({"hooks/pre-receive": "#!/bin/sh\nexit 1\n"})
    (origin.path / "hooks/pre-receive").chmod(0o755)
    with pytest.raises(Unreachable):
        crew.work()
    assert crew.prompts(task) == []
    origin.write({"hooks/pre-receive": None})
    assert crew.work()["tasks"][0]["status"] == "review"


def test_a_remote_that_turns_read_only_is_tried_again_with_no_more_holds(laptop, origin):
    crew = Crew(laptop)
    refuse = f"printf '#!/bin/sh\\nexit 1\\n' > {origin.path}/hooks/pre-receive"
    origin.write({"hooks/pre-receive": "#!/bin/sh\n"})
    (origin.path / "hooks/pre-receive").chmod(0o755)
    first, second = crew.task(does=f"{refuse}; echo QUESTION: Why?"), crew.task()
    worked = crew.work()
    assert "until the remote answers" in worked["stopped"] and crew.prompts(second) == []
    assert [each["entity"] for each in laptop.records("task.started")] == [first, second]


def test_a_remote_that_refuses_branches_stops_the_worker_at_the_third_task(laptop, origin):
    crew = Crew(laptop)
    tasks = [crew.task() for _ in range(4)]
    origin.write({"hooks/update": '#!/bin/sh\ncase "$1" in refs/heads/*) exit 1; esac\n'})
    (origin.path / "hooks/update").chmod(0o755)
    worked = crew.work()
    assert [crew.status(task) for task in tasks] == ["blocked"] * 3 + ["open"]
    assert "met a fault: origin refuses branch" in worked["stopped"]


def test_a_half_made_worktree_does_not_stop_the_fetch(crews):
    here, there = crews
    task = here.task()
    path = here.home / ".local/share/gitmesh/worktrees/repo" / task
    here.checkout.git("worktree", "add", "--detach", "--lock", "--reason=initializing", path)
    head = here.checkout.path / ".git/worktrees" / task / "HEAD"
    whole = head.read_text()

    def unmake_and_send_news():
        head.write_text("0" * 40 + "\n")  # as git has it, for a moment
        there.task(for_people=True), there.mesh.sync()

    unmake_and_send_news()
    threading.Timer(0.5, head.write_text, [whole]).start()
    assert here.mesh.sync()["received"]

    unmake_and_send_news()  # and for good, if git was killed
    assert here.work()["tasks"][0]["status"] == "review"


def test_a_pass_that_could_not_be_pushed_is_not_paid_for_again(laptop, origin):
    crew = Crew(laptop)
    task = crew.task(does=f"echo a > a; mv {origin.path} {origin.path}.away; echo Added a.")
    assert crew.work()["tasks"][0]["status"] == "active"
    shutil.move(f"{origin.path}.away", origin.path)
    crew.work()
    shown = crew.show(task)
    assert (shown["status"], shown["summary"], shown["pushed"]) == ("review", "Added a.", True)
    assert len(shown["launches"]) == 1


def test_a_branch_has_neither_unpushed_commits_nor_protected_files(laptop, origin):
    crew = Crew(laptop)
    laptop.commit({"private.txt": "not yet"})
    plain = crew.task()
    leaky = crew.task(does="echo s > .env; git add .env; git commit -qm A; git rm -q .env; touch a")
    crew.work()
    assert "private.txt" not in crew.files(crew.show(plain)["revision"])
    assert "its commits have .env" in crew.show(leaky)["blocked"]
    assert origin.git("branch", "--list", f"*{leaky}") == ""


def test_another_machine_with_the_same_key_goes_on_from_the_pushed_branch(laptop, origin):
    crew = Crew(laptop)
    task = crew.task(does="echo $N > $N.txt", verify="test -f 2.txt")
    crew.work(tries=1)
    assert crew.status(task) == "blocked" and origin.git("show", f"mesh/{task}:1.txt") == "1"
    runner = Crew(laptop.computer.clone(origin, name="runner"))
    runner.mesh.task_update(task, unblock=True)
    runner.work()
    assert {"1.txt", "2.txt"} <= set(runner.files(runner.show(task)["revision"]))


def test_work_from_a_computer_that_is_not_listed_is_not_built_on(crews):
    here, there = crews
    task = there.task(does="echo theirs > theirs.txt")
    there.work()
    here.mesh.sync()
    here.mesh.task_reopen(task)
    here.mesh.task_accept([task])
    here.work()
    shown = here.show(task)
    assert shown["branch"] == f"mesh/{task}-2" and "theirs.txt" not in here.files(shown["revision"])


def test_the_next_client_goes_on_in_the_same_worktree_and_that_is_no_try(crew):
    crew.install("claude", "codex")
    (crew.home / "limit-claude").touch()
    task, later = (crew.task(does="echo $N > $CLIENT.txt") for _ in range(2))
    crew.work(clients=["claude", "codex"], tries=1)
    shown = crew.show(task)
    assert [(each["client"], each["outcome"]) for each in shown["launches"]] == [
        ("claude", "interrupted"),
        ("codex", "passed"),
    ]
    assert {"claude.txt", "codex.txt"} <= set(crew.files(shown["revision"]))
    assert "came from claude-worker-1" in crew.prompts(task)[1]
    assert [each["client"] for each in crew.show(later)["launches"]] == ["codex"]


@pytest.mark.parametrize("relay", [True, False])
def test_with_no_client_left_a_computer_that_lists_this_one_goes_on(crews, origin, relay):
    here, there = crews
    here.mesh.config_set("work.relay", relay)
    task = here.task(does="echo half > half.txt; echo s > .env; exit 75")
    assert here.work()["tasks"][0]["status"] == "active"
    there.mesh.sync()
    there.mesh.task_accept([task])
    if not relay:
        assert "it is held by" in there.reasons()[task]
        return
    assert "is offered from laptop" in there.reasons()[task]
    there.trust(here)
    there.work()
    shown = there.show(task)
    assert {"half.txt", f"{task}.txt"} <= set(there.files(shown["revision"]))
    assert not (there.worktree(task).path / ".env").exists()
    assert "rate limit" in there.prompts(task)[0]
    here.mesh.sync()
    assert [each["state"] for each in here.mesh.handoff_list()["items"]] == ["accepted"]
    assert "snapshot" not in origin.git("for-each-ref")
    assert here.work()["tasks"] == []


def test_a_snapshot_that_would_overwrite_changes_is_named(repo):
    sender = repo.worktree("sender")
    sender.commit({"README.md": "handed over\n"})
    snapshot = sender.git("rev-parse", "HEAD")
    offered = earlier_work.EarlierWork(
        revision=None, snapshot=snapshot, branch=None, checkout=None, computer="", clock=0
    )
    repo.write({"README.md": "not committed\n"})
    gate = Gate(find_mesh(str(repo.path), repo.computer.env), str(repo.path), Caller())
    with gate.read() as tx:
        earlier_work.apply(tx, tx.repo, offered, is_new=False)
    assert (repo.path / "README.md").read_text() == "not committed\n"
    assert any(f"git show {snapshot}" in each for each in gate.warnings)


def test_a_worker_takes_back_its_own_offer(laptop):
    crew = Crew(laptop)
    crew.mesh.config_set("work.relay", True)
    task = crew.task(does="echo $N > $N.txt; [ $N = 2 ] || exit 75")
    crew.work()
    crew.work()
    assert crew.status(task) == "review"
    assert [each["state"] for each in crew.mesh.handoff_list()["items"]] == ["cancelled"]


def test_a_trigger_can_name_a_client_or_a_client_on_a_computer(crews):
    here, there = crews
    for crew in crews:
        crew.install("claude", "codex")
    there.trust(here)
    anywhere = here.checkout.json("trigger", "Codex", "Anywhere")["id"]
    only_there = here.mesh.trigger("claude@desktop", "There")["id"]
    with pytest.raises(NotFound):
        here.mesh.trigger("claude@nowhere", "Lost")
    assert here.reasons(clients=["claude"]) == {
        anywhere: "it is addressed to any-codex",
        only_there: "it is addressed to any-claude-on-desktop",
    }
    here.mesh.sync()
    worked = there.work(clients=["claude", "codex"])["tasks"]
    assert [(each["client"], each["status"]) for each in worked] == [
        ("codex", "review"),
        ("claude", "review"),
    ]
    assert {item["kind"] for item in there.mesh.status()["waiting"]} == {"review"}


def test_a_handoff_to_a_client_brings_its_uncommitted_changes(crews):
    here, there = crews
    there.install("codex")
    there.trust(here)
    task = here.task()
    here.mesh.task_start(task)
    here.checkout.write({"begun.txt": "by hand\n"})
    # A setup may rewrite such a file, as an installer does a lock file. It stays the task's work.
    there.mesh.config_set("work.setup", "touch begun.txt")
    here.checkout.mesh("handoff", "create", task, "--to", "codex@desktop", "--with-changes")
    here.mesh.sync()
    assert "addressed to any-codex-on-desktop" in there.reasons()[task]
    there.work(clients=["codex"])
    shown = there.show(task)
    assert shown["branch"] == f"mesh/{task}" and "begun.txt" in there.files(shown["revision"])


def test_a_sync_brings_the_diffs_of_what_another_computer_submitted(crews, origin):
    here, there = crews
    kept, deleted = there.task(), there.task()
    there.work()
    origin.git("branch", "-D", f"mesh/{deleted}")

    here.mesh.sync()

    assert here.mesh.files(kept, diff=True)["lines"][-1] == "+1"
    said = here.checkout.mesh("files", deleted, "--diff").stderr
    assert "there is no diff, since this clone lacks the submitted commit" in said


def test_conflicts_name_the_workers_agent_and_end_when_its_task_is_dropped(crews):
    here, there = crews
    here.task(does="echo one > same.txt")
    dropped = here.task(does="echo two > same.txt")
    here.work()
    there.mesh.sync()
    for crew in crews:
        (conflict,) = crew.mesh.conflicts()["items"]
        assert conflict["agent_names"] == ["command-worker-1"] * 2

    here.mesh.task_close(dropped, drop=True)

    for crew in crews:
        crew.mesh.sync()
        found = crew.mesh.conflicts()
        assert (found["items"], found["unknown"]) == ([], [])


def test_a_computer_whose_tasks_are_refused_is_not_shown_as_trusted(crews):
    here, there = crews
    task = there.task()
    there.mesh.sync()
    other = there.mesh.whoami()["computer"]

    def standing():
        rows = here.checkout.mesh("computer", "list").stdout.splitlines()
        return next(row for row in rows if other in row)

    # Running `init` again fetches, but the clone had joined before.
    assert here.checkout.mesh("init", "--no-clients").stdout.startswith("The mesh is ready")
    assert f"`mesh computer trust {other}`" in here.reasons()[task]
    assert "not in trust.listed" in standing() and "trusted" not in standing()
    here.trust(there)
    assert "trusted" in standing() and here.reasons() == {}


def test_agents_of_two_computers_with_one_name_and_their_questions_are_told_apart(world, origin):
    crews = []
    for account in ("ann", "bob"):
        computer = world.computer(account)
        computer.env["MESH_COMPUTER"] = "vm"
        crews.append(Crew(computer.clone(origin)))
    tasks = [crew.task(f"Task {n}", does="echo QUESTION: Why?") for n, crew in enumerate(crews)]
    for crew in crews:
        crew.mesh.agent_add("twin")
    for crew, task in zip(crews, tasks, strict=True):
        crew.work(task)
    here = crews[0]
    here.mesh.sync()

    names = [f"twin@{crew.mesh.whoami()['computer']}" for crew in crews]
    assert [here.mesh.mail_send(name, "Hello")["to_name"] for name in names] == names
    printed = here.checkout.mesh("status").stdout
    assert '"Why?" on "Task 0"' in printed and '"Why?" on "Task 1"' in printed
