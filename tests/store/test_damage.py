"""The index mends itself, and what cannot be written says so."""

import json
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from gitmesh.errors import MeshError
from gitmesh.store import index
from gitmesh.store.session import Session
from tests.support.stored import LOG, MAIL, inbox, stored_texts, tip, titles


def index_file(clone):
    return Path(index.Index(str(clone.path / ".git/mesh")).path)


def overwrite(path, start, length):
    with path.open("r+b") as file:
        file.seek(start)
        file.write(b"\xa5" * length)


def alter(path, sql):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute(sql)


DAMAGE = {
    "deleted": lambda path: path.unlink(),
    "emptied": lambda path: os.truncate(path, 0),
    "cut in half": lambda path: os.truncate(path, path.stat().st_size // 2),
    "header overwritten": lambda path: overwrite(path, 0, 100),
    "tables overwritten": lambda path: overwrite(path, 8192, path.stat().st_size - 8192),
    "table dropped": lambda path: alter(path, "DROP TABLE tasks"),
    "column renamed": lambda path: alter(path, "ALTER TABLE tasks RENAME title TO other"),
    "state garbled": lambda path: alter(path, "UPDATE state SET value = '{\"tips'"),
    "wal garbled": lambda path: path.with_name(f"{path.name}-wal").write_bytes(b"\xa5" * 9000),
    "marks garbled": lambda path: path.with_name("marks-1.db").write_bytes(b"\xa5" * 9000),
    "whole folder deleted": lambda path: shutil.rmtree(path.parent),
}


@pytest.mark.slow
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_index_mends_itself_for_a_read_and_for_a_write(repo, damage):
    mesh = repo.api()
    mesh.task_create("before")
    DAMAGE[damage](index_file(repo))
    assert [task["title"] for task in mesh.task_list()["items"]] == ["before"]
    DAMAGE[damage](index_file(repo))
    mesh.task_create("later")
    assert titles(repo) == stored_texts(repo) == ["before", "later"]


@pytest.mark.slow
def test_a_rebuilt_index_knows_what_is_still_to_publish(origin, laptop):
    laptop.api(sync=True).task_create("sent")
    laptop.api().task_create("unsent")
    shutil.rmtree(laptop.path / ".git/mesh")
    laptop.mesh("init", "--no-clients")
    leaving = laptop.api().sync(dry_run=True)["items"]
    assert [item["kind"] for item in leaving] == ["task.created"]
    laptop.git("push")
    assert stored_texts(origin) == ["sent", "unsent"]


@pytest.mark.slow
def test_a_ref_lock_that_a_killed_git_left_does_not_stop_writes_or_syncs(origin, laptop):
    laptop.api().sync()
    laptop.write({f".git/{ref}.lock": "" for ref in (LOG, "refs/mesh-local/remotes/origin/log")})
    laptop.api(sync=True).task_create("written")
    assert stored_texts(origin) == ["written"]


@pytest.mark.slow
@pytest.mark.parametrize("content", ["", "0123456789" * 4 + "\n"], ids=["empty", "no object"])
def test_with_a_damaged_ref_reads_answer_and_writes_point_to_the_doctor(laptop, content):
    laptop.api().task_create("before")
    good = tip(laptop)
    laptop.write({f".git/{LOG}": content})
    assert titles(laptop) == ["before"]
    for command in (["task", "create", "never"], ["sync"]):
        assert "mesh doctor --fix" in laptop.mesh(*command, status=1).stderr
    laptop.write({f".git/{LOG}": f"{good}\n"})
    assert titles(laptop) == stored_texts(laptop) == ["before"]


def test_what_was_fetched_while_a_ref_was_damaged_is_merged_once_it_is_mended(laptop, desktop):
    desktop.api(sync=True).task_create("theirs")
    laptop.api().task_create("ours")
    good = tip(laptop)
    laptop.git("fetch")
    laptop.write({f".git/{LOG}": ""})
    assert titles(laptop) == ["ours", "theirs"]
    laptop.write({f".git/{LOG}": f"{good}\n"})
    laptop.api().sync()
    assert stored_texts(laptop) == ["ours", "theirs"]


def test_a_write_to_both_refs_writes_to_neither_if_one_is_damaged(repo):
    repo.agent("ann")
    repo.api().mail_send("ann", "before")
    repo.write({f".git/{MAIL}": ""})
    with pytest.raises(MeshError, match="nothing was written"):
        repo.api().trigger("ann", "never")
    assert (titles(repo), inbox(repo, "ann")) == ([], ["before"])


@pytest.mark.slow
@pytest.mark.parametrize("content", ["", "0123456789" * 4 + "\n"], ids=["empty", "no object"])
def test_sync_and_push_replace_their_own_damaged_copy_of_the_remote(origin, laptop, content):
    laptop.api().sync()
    laptop.write({".git/refs/mesh-local/remotes/origin/log": content})
    laptop.api(sync=True).task_create("synced")
    laptop.write({".git/refs/mesh-local/remotes/origin/log": content})
    laptop.api().task_create("pushed")
    assert "[mesh]" not in laptop.run("git", "push", "-q").stderr
    assert stored_texts(origin) == ["pushed", "synced"]


@pytest.mark.parametrize("move", [["-d", LOG], [LOG, f"{LOG}~1"]], ids=["deleted", "moved back"])
def test_a_log_that_was_deleted_or_moved_back_is_put_right(repo, move):
    repo.api().task_create("kept")
    repo.git("update-ref", *move)
    assert titles(repo) == stored_texts(repo) == ["kept"]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT nothing_like_it FROM records",
        "SELECT 1 FROM nothing_like_it",
        "SELEKT 1",
        "SELECT ?",
        "INSERT INTO commits SELECT * FROM commits",
    ],
)
def test_a_bug_in_sql_surfaces_and_deletes_nothing(repo, monkeypatch, sql):
    mesh = repo.api()
    mesh.task_create("before")
    epoch = json.loads(stored_state(repo))["epoch"]
    with monkeypatch.context() as buggy:
        buggy.setattr(Session, "fold", lambda session: session.db.execute(sql))
        with pytest.raises((MeshError, sqlite3.Error)) as raised:
            mesh.task_create("never")
    error = raised.value.__cause__ or raised.value
    assert index.is_bug(error) and not index.is_damage(error)
    assert json.loads(stored_state(repo))["epoch"] == epoch
    assert titles(repo) == stored_texts(repo) == ["before"]


def stored_state(clone):
    with closing(index.connect(str(index_file(clone)), "ro")) as db:
        return db.value("SELECT value FROM state")


def test_a_read_does_not_take_a_bug_in_a_fold_for_a_busy_index(laptop, desktop, monkeypatch):
    desktop.api(sync=True).task_create("theirs")
    laptop.git("fetch")
    monkeypatch.setattr(Session, "fold", lambda session: session.db.execute("SELECT typo"))
    with pytest.raises((MeshError, sqlite3.Error), match="no such column: typo"):
        laptop.api().task_list()


def test_a_full_disk_is_neither_damage_nor_a_bug():
    with closing(index.temporary("")) as db, pytest.raises(sqlite3.Error, match="full") as raised:
        db.execute("PRAGMA max_page_count=1")
        db.execute("INSERT INTO state VALUES (zeroblob(1000000))")
    assert not index.is_damage(raised.value) and not index.is_bug(raised.value)


def in_own_mounts(clone, commands):
    """Run a script where it may mount. Each `try` prints an exit status and a JSON document."""
    unshare = ["unshare", "-m" if os.getuid() == 0 else "-rm"]
    probe = [*unshare, "mount", "-t", "tmpfs", "none", clone.path]
    if not shutil.which("unshare") or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("needs mount namespaces")
    helper = 'try() { s=0; out=$(mesh "$@" --json) || s=$?; echo $s $out; }\n'
    done = clone.run(*unshare, "sh", "-efc", helper + commands, timeout=300)
    rows = (line.split(" ", 1) for line in done.stdout.splitlines())
    return [(int(status), json.loads(answer)) for status, answer in rows], done.stderr


@pytest.mark.slow
def test_on_a_full_disk_reads_answer_and_writes_say_that_they_failed(laptop, desktop):
    laptop.agent("ann")
    laptop.api().task_create("before")
    desktop.api(sync=True).task_create("fetched")
    laptop.git("fetch")
    answers, _ = in_own_mounts(
        laptop,
        """mkdir ../small; mount -t tmpfs -o size=4m none ../small; cp -a . ../small/repo
        cd ../small/repo; cat /dev/zero >../filler 2>/dev/null || :
        try task list; try task create full; try mail send ann full
        for pages in 1 2 3 4 5 6; do
            truncate -s -$((pages * pages * 4096)) ../filler; try task create "tight $pages"
        done
        rm ../filler; try task create after; try task list
        git fsck --strict --no-dangling >&2""",
    )
    (read, *full), tight, (after, listed) = answers[:3], answers[3:-2], answers[-2:]
    assert read[0] == 0
    assert "before" in [task["title"] for task in read[1]["items"]]
    for status, answer in full:
        assert status == 1
        assert "space" in str(answer["error"])
    kept = [answer["title"] for status, answer in tight if status == 0]
    assert after[0] == 0
    found = sorted(task["title"] for task in listed[1]["items"])
    assert found == ["after", "before", "fetched", *kept]


@pytest.mark.slow
def test_a_read_only_clone_answers_says_when_it_is_behind_and_refuses_writes(laptop, desktop):
    laptop.api().task_create("ours")
    desktop.api(sync=True).task_create("theirs")
    answers, said = in_own_mounts(
        laptop,
        """lock() { mount --bind .git .git; mount -o remount,bind,ro .git; }
        lock; try task list; try task create never; try sync; umount .git
        git fetch -q; lock; try task list; umount .git
        find .git/mesh -name 'index-*' -delete; lock; try task list""",
    )
    assert [status for status, _ in answers] == [0, 4, 4, 0, 0]
    assert [answers[n][1]["total"] for n in (0, 3, 4)] == [1, 1, 2]
    assert said.count("may be behind") == 1


@pytest.mark.parametrize("is_packed", [False, True], ids=["loose", "packed"])
def test_a_command_takes_a_garbled_commit_for_missing_and_reads_it_once_it_is_mended(
    repo, is_packed
):
    repo.git("config", "core.compression", "0")  # so that only the checksum can show the damage
    repo.mesh("task", "create", "Garbled")
    repo.mesh("task", "create", "Sound")
    if is_packed:
        repo.git("repack", "-adFq", "--window=0")
    stored = [path for path in (repo.path / ".git/objects").glob("*/*") if path.is_file()]
    (damaged,) = [path for path in stored if b"Garbled" in path.read_bytes()]
    content = damaged.read_bytes()
    damaged.chmod(0o644)
    damaged.write_bytes(content.replace(b"Garbled", b"Gargled"))
    index_file(repo).unlink()

    repo.mesh("task", "list")
    with closing(sqlite3.connect(index_file(repo))) as db:
        assert db.execute("SELECT count(*) FROM missing").fetchall() == [(1,)]
        assert not db.execute("SELECT * FROM aside").fetchall()

    damaged.write_bytes(content)
    repo.mesh("doctor", "--fix")
    assert titles(repo) == ["Garbled", "Sound"]
