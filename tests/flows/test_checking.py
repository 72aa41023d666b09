"""Configured commands, and the worktrees in which they run."""

import os
import sys
from pathlib import Path

import pytest

from gitmesh import Invalid, config, files
from gitmesh.flows import check_command, checking, shell
from gitmesh.git import linked_worktrees
from gitmesh.git.repo import Repo
from tests.support.stored import until


def opened(repo):
    return Repo.find(str(repo.path), repo.computer.env | {"TMPDIR": str(repo.computer.home)})


def check_of(repo, given=None):
    return check_command.require(opened(repo), config.load(opened(repo)), given)


@pytest.mark.parametrize(
    ("command", "outcome", "status", "output"),
    [
        ("echo out; echo err >&2; cat", "passed", 0, "out\nerr\n"),
        (r"printf '\377'; exit 2", "failed", 2, "\ufffd"),
        ("kill -s KILL $$", "failed", 137, ""),
        ("no-such-program 2>/dev/null", "could_not_start", 127, ""),
        ("/ 2>/dev/null", "could_not_start", 126, ""),
    ],
)
def test_outcomes(tmp_path, command, outcome, status, output):
    ran = shell.run(command, str(tmp_path), {"PATH": os.defpath}, seconds=60)
    assert (ran.outcome, ran.exit_status, ran.output) == (outcome, status, output)


def test_a_missing_folder_cannot_start_and_long_output_keeps_its_end(tmp_path):
    assert shell.run("true", str(tmp_path / "gone"), {}, seconds=60).outcome == "could_not_start"
    ran = shell.run("seq 100000", str(tmp_path), {"PATH": os.defpath}, seconds=60)
    assert len(ran.output) == 64 << 10 and ran.output.endswith("100000\n")


def test_a_command_that_takes_too_long_is_stopped(tmp_path):
    ran = shell.run("sleep 100", str(tmp_path), {"PATH": os.defpath}, seconds=0.2)
    assert (ran.outcome, ran.exit_status, ran.is_verdict) == ("timed_out", None, False)


@pytest.mark.slow
def test_what_a_stopped_command_started_in_another_process_group_ends_too(repo):
    """`timeout pytest` makes such a group."""
    lock = str(repo.path / "held")
    hold = "from gitmesh import files; import os, time; os.setpgid(0, 0)"
    hold += "; files.lock('held', None); time.sleep(200)"

    def stop_once_it_runs():
        if files.is_locked(lock):
            raise KeyboardInterrupt

    command, env = f'{sys.executable} -c "{hold}" & wait', repo.computer.env
    with pytest.raises(KeyboardInterrupt):
        shell.run(command, str(repo.path), env, seconds=100, while_waiting=stop_once_it_runs)
    until(lambda: not files.is_locked(lock))


def test_what_a_command_started_ends_when_its_caller_is_killed(repo):
    lock = str(repo.path / "held")
    hold = "from gitmesh import files; import time; files.lock('held', None); time.sleep(100)"
    call = "import os, sys; from gitmesh.flows import shell\n"
    call += "shell.run(sys.argv[1], '.', os.environ, seconds=100)"
    with repo.spawn(sys.executable, "-c", call, f'{sys.executable} -c "{hold}" & wait') as caller:
        until(lambda: files.is_locked(lock))
        caller.kill()
    until(lambda: not files.is_locked(lock))


def test_with_no_check_one_is_suggested(repo):
    with pytest.raises(Invalid, match="no check is set") as refusal:
        check_of(repo)
    assert "land.check COMMAND" in refusal.value.hint
    repo.write({"package.json": '{"scripts": {"test": "jest"}}', "Makefile": "all:\n"})
    with pytest.raises(Invalid) as refusal:
        check_of(repo)
    assert "land.check 'npm test'" in refusal.value.hint
    with pytest.raises(Invalid, match="not a command"):
        check_of(repo, " ")


def test_a_projects_check_counts_once_accepted_and_after_ones_own(repo):
    repo.write({".gitmesh.toml": '[land]\ncheck = "./theirs"\n'})
    with pytest.raises(Invalid) as refusal:
        check_of(repo)
    assert "mesh config accept" in refusal.value.hint
    repo.api().config_accept()
    assert check_of(repo) == "./theirs"
    repo.api().config_set("land.check", "./mine")
    assert (check_of(repo), check_of(repo, "./flag")) == ("./mine", "./flag")


def test_the_check_does_not_run_after_a_failed_setup(repo):
    repo.api().config_set("work.setup", "test -e ready")
    settings = config.load(opened(repo))
    assert checking.set_up_and_run("true", opened(repo), settings).command == "test -e ready"
    repo.write({"ready": ""})
    assert checking.set_up_and_run("true", opened(repo), settings).passed


def test_a_worktree_is_removed_only_if_clean(repo):
    main, path = opened(repo), str(repo.computer.home / "tasks/one")
    repo.git("config", "status.showUntrackedFiles", "no")
    linked_worktrees.add(main, path, branch="one", start="main")
    Path(path, "new").write_text("work")
    assert not linked_worktrees.remove(main, path)
    Path(path, "new").unlink()
    assert linked_worktrees.remove(main, path) and not os.path.exists(path)
    linked_worktrees.add(main, path, branch="one", start=None)
    assert repo.git("branch", "--show-current", cwd=path) == "one"


def test_only_ignored_files_that_are_named_are_copied(repo):
    repo.commit({".gitignore": "*.env\n", ".worktreeinclude": "\ufeffa/\r\nnotes\r\n"})
    repo.write({"a/b.env": "1", "c.env": "2", "notes": "3"})
    with linked_worktrees.scratch(opened(repo), "main") as scratch:
        assert linked_worktrees.copy_included(opened(repo), scratch) == ["a/b.env"]
        assert Path(scratch.root, "a/b.env").read_text() == "1"
        linked_worktrees.reset(scratch, "main")
        assert not Path(scratch.root, "a").exists()


def test_a_scratch_worktree_is_no_checkout_and_does_not_outlive_a_kill(repo):
    leave = "import os; from gitmesh.git import linked_worktrees as w, repo\n"
    leave += "with w.scratch(repo.Repo.find('.', os.environ), 'main'): os._exit(0)"
    repo.run(sys.executable, "-c", leave, env={"TMPDIR": str(repo.computer.home)})
    assert len(list(repo.computer.home.glob("mesh-scratch-*"))) == 1
    main = opened(repo)
    with linked_worktrees.scratch(main, "main") as first, linked_worktrees.scratch(main, "main"):
        assert os.path.exists(f"{first.root}/README.md") and main.worktrees() == [main]
    assert list(repo.computer.home.glob("mesh-scratch-*")) == []
    assert len(repo.git("worktree", "list").splitlines()) == 1
