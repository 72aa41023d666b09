"""Under load: nothing slow happens under the write lock, and nobody waits in silence."""

import json
import os
import signal
import time
from contextlib import contextmanager

import pytest

from gitmesh import MeshError
from gitmesh.events import Event
from gitmesh.gate import Gate
from gitmesh.hook import observe
from gitmesh.store import lock
from gitmesh.store.finding import find_mesh
from tests.support.conversation import Conversation, with_client
from tests.support.hooked import claimed, failing, script
from tests.support.stored import is_held, titles, until
from tests.support.workers import Worker
from tests.support.world import GIT

# What an append needs, and questions whose cost does not grow with the checkout or its history.
QUICK = ("hash-object -w -t", "update-ref", "config", "rev-parse", "symbolic-ref", "for-each-ref")
QUICK += ("merge-base", "cat-file --batch-command")  # the second reads a mailbox


class Gits:
    """Notes each git that a computer runs, and whether the write lock had a holder then."""

    def __init__(self, repo):
        self.log = repo.computer.home / "gits.log"
        spy = f"""holder=; read -r holder 2>/dev/null <'{repo.path}/.git/mesh/write.lock'
            echo "${{holder:+locked}}|$*" >>'{self.log}'; exec '{GIT}' "$@" """
        folder = script(repo.computer.home / "spy/git", spy).parent
        repo.computer.env["PATH"] = f"{folder}:{repo.computer.env['PATH']}"

    def slow_under_lock(self):
        locked = [line for line in self.log.read_text().splitlines() if line.startswith("locked")]
        assert any("update-ref" in line for line in locked)  # so the spy can see the lock
        commands = [line.rpartition("fsyncMethod=fsync")[2] for line in locked]
        return [line for line in commands if not any(f" {word} " in f"{line} " for word in QUICK)]


@pytest.mark.slow
def test_no_operation_reads_the_checkout_or_its_history_under_the_lock(repo):
    conversation = Conversation(with_client(repo), "s").begin()
    repo.agent("bo")
    repo.api().agent_add("ann")
    repo.git("checkout", "-qb", "topic")
    gits = Gits(repo)
    ann = repo.api("ann")
    first, second = (ann.task_create(title, verify="true")["id"] for title in "ab")
    ann.task_start(first)
    repo.commit({"src/api.py": "committed\n"})
    ann.run(["true"])
    ann.task_submit(first)
    ann.task_start(second)
    repo.write({"src/api.py": "changed\n", "new.py": "new\n"})
    ann.run(["false"])
    ann.attempt_add("No use", paths=["README.md"])
    handoff = ann.handoff_create(second, to="bo", with_changes=True)
    assert repo.git("for-each-ref", "--format=%(refname)", "refs/mesh-wip").split() == [
        f"refs/mesh-wip/{handoff['id']}"
    ]
    repo.api("bo").handoff_accept(handoff["id"])
    repo.api("bo").run(["true"])
    repo.api("bo").task_close(second)
    conversation.write("other.py")
    conversation.stop("error")
    repo.git("branch", "-f", "main", "topic")
    repo.api().task_create("A write notices the landing")

    assert not (slow := gits.slow_under_lock()), "\n".join(slow)
    assert len(repo.records("task.closed")) == 2
    assert len(repo.records("attempt.added")) == 3


def test_a_large_file_is_hashed_once_until_it_changes(repo):
    hashed = repo.computer.home / "hashed"
    repo.git("config", "filter.count.clean", f"echo >>'{hashed}'; cat")
    repo.commit({".gitattributes": "*.bin filter=count\n"})
    repo.write({"data.bin": "a" * 100_000})
    time.sleep(0.05)  # a file that has only just been written is not cached
    result = repo.api().run(["true"])["result"]
    assert repo.api().show(result)["evidence"] == "current"
    assert len(hashed.read_text()) == 1

    before = os.stat(repo.path / "data.bin")
    repo.write({"data.bin": "b" * 100_000})
    os.utime(repo.path / "data.bin", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert repo.api().show(result)["changed"] == ["data.bin"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["out/part-{}/data.csv", "產生的測試資料檔案以及報告-{}.csv"])
def test_a_check_among_hundreds_of_untracked_files_makes_small_records(repo, name):
    repo.write({name.format(number): str(number) for number in range(300)})
    time.sleep(0.05)
    repo.write({"src/new.py": "new\n", "src/api.py": "changed\n"})
    mesh = repo.api()
    mesh.run(["false"])
    result = mesh.run(["true"])["result"]
    assert max(len(json.dumps(record)) for record in repo.records()) < 2000

    for path, evidence in [("src/new.py", "stale"), ("README.md", "stale"), (name, "unknown")]:
        assert mesh.show(result)["evidence"] == "current"
        file = repo.path / path.format(0)
        content = file.read_text()
        file.write_text("edited\n")
        assert mesh.show(result)["evidence"] == evidence
        file.write_text(content)


@pytest.mark.slow
def test_no_number_of_untracked_files_makes_a_large_record(repo):
    repo.write({"src/api.py": "changed\n"})
    mesh = repo.api()
    for number in range(0, 30, 2):
        repo.write({f"src/new/part_{each}.py": "new\n" for each in (number, number + 1)})
        mesh.run(["false"])
    attempts = repo.records("attempt.added")
    assert {attempt["body"]["pin"]["complete"] for attempt in attempts} == {True, False}
    assert max(len(json.dumps(attempt)) for attempt in attempts) < 2000


@contextmanager
def suspended_writer(repo):
    def write(report):
        gate = Gate(find_mesh(str(repo.path), repo.computer.env), str(repo.path), None)
        with gate.store.write():
            report("locked")
            os.kill(os.getpid(), signal.SIGSTOP)

    writer = Worker(write)
    try:
        writer.next()
        os.waitpid(writer.pid, os.WUNTRACED)
        yield writer.pid
    finally:
        writer.kill()


@pytest.mark.slow
def test_whoever_waits_for_a_suspended_writer_names_it(repo, monkeypatch):
    monkeypatch.setattr(lock, "_SILENT_WAIT", 0.01)
    monkeypatch.setattr(lock, "_SUSPENDED_WAIT", 0.01)
    with suspended_writer(repo) as pid:
        assert f"kill -CONT {pid}" in failing(repo)["locks"]["fix"]
        with pytest.raises(MeshError, match=f"nothing was written: process {pid} .* suspended"):
            repo.api().task_create("Given up")
        command = repo.spawn("mesh", "task", "create", "Patient")
        assert command.stderr.readline().startswith(f"waiting: process {pid} has had the mesh's")
    command.communicate()
    assert titles(repo) == ["Patient"]
    assert "locks" not in failing(repo)


@pytest.mark.slow
def test_a_claim_that_had_to_wait_is_kept(repo, monkeypatch):
    monkeypatch.setattr(lock, "_HOOK_WAIT", 0.01)
    monkeypatch.setattr(lock, "_CATCH_UP", 0.01)
    caller = Conversation(with_client(repo), "s").begin().caller
    cwd = str(repo.path)
    with suspended_writer(repo):
        repo.write({"a.py": "a\n", "b.py": "b\n"})
        for kind, paths in [("after_write", ("a.py",)), ("after_commit", ())]:
            gate = Gate(find_mesh(cwd, repo.computer.env), cwd, caller, in_hook=True)
            observe.answer(gate, "test", Event(kind, cwd, caller, paths=paths))
        assert is_held(repo, "claim") and not repo.records("claim.made")
    wanted = [(path, "claude-1") for path in ("README.md", "a.py", "src/api.py")]
    until(lambda: claimed(repo) == wanted)
