import os
import shutil
import signal
import subprocess
import sys

import pytest

from tests.support import screens
from tests.support.hooked import script as write_script


def test_input_output_and_exit_status_pass_through(repo):
    script = "cat; echo to-stderr >&2; exit 7"
    done = repo.mesh("run", "--", "sh", "-c", script, input="from stdin\n", status=7)
    assert done.stdout == "from stdin\n"
    assert done.stderr.startswith("to-stderr\nmesh: failed; recorded attempt x-")
    assert repo.json("attempt", "list")["items"][0]["exit_status"] == 7


def test_the_commands_own_options_are_not_ours(repo):
    assert repo.mesh("run", "echo", "--json", "-h").stdout == "--json -h\n"


def test_a_command_that_cannot_start_has_a_shells_status_and_is_no_attempt(repo):
    before = repo.records()
    missing = repo.mesh("run", "--", "no-such-program", status=127)
    assert "cannot run 'no-such-program'" in missing.stderr
    repo.mesh("run", "--", "./README.md", status=126)
    assert repo.records() == before


def test_a_script_with_no_first_line_runs_in_sh(repo):
    write_script(repo.path / "check", "echo ran $1", shebang="")
    assert repo.mesh("run", "--", "./check", "a b").stdout == "ran a b\n"


def test_the_command_gets_the_descriptors_that_mesh_run_was_given(repo):
    """As `diff <(echo a) <(echo a)` and make's jobserver need."""
    done = repo.run("sh", "-c", "mesh run -- sh -c 'cat <&7' 7<README.md")
    assert done.stdout == "laptop\n"


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_process_substitution_is_no_failed_attempt(repo):
    repo.run("bash", "-c", "mesh run -- diff <(echo a) <(echo a)")
    assert repo.records("result.added") and not repo.records("attempt.added")


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_an_inner_make_keeps_its_jobs(repo):
    # Each job ends only once the other has begun.
    job = (
        "touch $@.on; for n in `seq 300`; do [ -e a.on -a -e b.on ] && exit; sleep .1; done; false"
    )
    repo.write({"Makefile": f"all:\n\t+mesh run -- $(MAKE) a b\na b:\n\t@{job}\n"})
    assert "jobserver" not in repo.run("make", "-j2").stderr


@pytest.mark.slow
def test_on_a_terminal_the_command_reads_from_it_and_writes_to_a_pipe(repo):
    script = 'test -t 0 && ! test -t 1 && echo "name?" && read -r name && echo "hello $name"'
    terminal = screens.start(repo, "run", "--", "sh", "-c", script)
    terminal.wait_for("name?")
    terminal.type("ann\n")
    assert terminal.finish().status == 0 and "hello ann" in terminal.lines


def test_output_that_goes_to_one_place_keeps_its_order(repo):
    turns = "for n in $(seq 200); do echo $n; echo $n >&2; done"
    done = repo.run("sh", "-c", 'mesh run -- sh -c "$0" 2>&1', turns)
    assert done.stdout.split()[:400] == [str(n // 2) for n in range(2, 402)]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_output_that_meets_a_full_disk_is_no_pass(repo):
    done = repo.run("sh", "-c", "mesh run -- echo report >/dev/full", status=1)
    assert "output could not be written: No space left on device" in done.stderr
    assert not repo.records("result.added")


def test_under_nohup_a_hangup_interrupts_nothing(repo):
    repo.run("nohup", "mesh", "run", "--", "sh", "-c", "kill -HUP $PPID $$; exit 3", status=3)
    assert repo.api().attempt_list()["items"][0]["cause"] == "failed"


def test_a_signal_reaches_the_command_and_the_run_is_no_dead_end(repo):
    script = "trap 'echo caught; exit 9' TERM; echo ready; while :; do sleep 0.05; done"
    running = repo.spawn("mesh", "run", "--", "sh", "-c", script)
    assert running.stdout.readline() == "ready\n"
    running.send_signal(signal.SIGTERM)
    assert (running.communicate()[0], running.returncode) == ("caught\n", 9)
    assert repo.api().attempt_list()["items"][0]["cause"] == "interrupted"
    repo.mesh("run", "--", "sh", "-c", "kill -SEGV $$", status=128 + signal.SIGSEGV)
    assert repo.api().attempt_list()["items"][0]["cause"] == "failed"


def test_a_server_left_running_does_not_hold_the_run_and_can_still_write(repo):
    gate = repo.computer.home / "gate"
    server = f"(until [ -e {gate} ]; do sleep 0.1; done; echo out; echo err >&2; echo alive) &"
    running = repo.spawn("mesh", "run", "--", "sh", "-c", server)
    try:
        assert running.wait(120) == 0
        assert len(repo.records("result.added")) == 1
    finally:
        gate.touch()
    stdout, stderr = running.communicate()
    assert (stdout, stderr.split()[-1]) == ("out\nalive\n", "err")


@pytest.mark.slow
def test_memory_stays_flat_for_a_gigabyte_of_output(repo):
    measure = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )

    def peak(size):
        script = f"head -c {size} /dev/zero; echo the end; exit 1"
        return int(
            repo.run(sys.executable, "-c", measure, "mesh", "run", "sh", "-c", script).stdout
        )

    assert peak(1 << 30) < 1.2 * peak(1)
    assert [each["output"] for each in repo.api().attempt_list()["items"]] == ["the end"] * 2


def test_a_run_that_cannot_be_recorded_says_so_and_keeps_its_status(repo):
    script = "echo ran; : > .git/refs/mesh/log; exit 6"
    done = repo.mesh("run", "--", "sh", "-c", script, status=6)
    assert done.stdout == "ran\n"
    assert "the run was not recorded" in done.stderr


def test_secrets_in_the_output_never_reach_a_git_object_and_a_commit_id_does(repo):
    token, commit = "ghp_" + "a1B2" * 9, repo.git("rev-parse", "HEAD")
    script = f"echo {token} $DEPLOY_PASSWORD at {commit} in $HOME/repo; exit 1"
    env = {"DEPLOY_PASSWORD": "correct-horse"}
    done = repo.mesh("run", "--", "sh", "-c", script, env=env, status=1)
    assert token in done.stdout and "masked 2 credentials in the output" in done.stderr
    objects = subprocess.run(
        ["git", "cat-file", "--batch-all-objects", "--batch"],
        cwd=repo.path,
        env=repo.computer.env,
        capture_output=True,
    ).stdout
    for secret in (token, "correct-horse", str(repo.computer.home)):
        assert secret.encode() not in objects
    assert f"[masked] [masked] at {commit} in ~/repo".encode() in objects
