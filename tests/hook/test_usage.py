"""A turn's tokens, from transcripts that have the traps of real ones, and a turn's files."""

import json
import os
import time

import pytest

from gitmesh import Invalid, NotFound, Refused
from gitmesh.clients import transcripts
from gitmesh.events import Caller, Event
from gitmesh.gate import Gate
from gitmesh.git import copies
from gitmesh.records import clock
from gitmesh.store.finding import find_mesh
from tests.support.conversation import Conversation, with_client


def append(path, *entries):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        for entry in entries:
            file.write((entry if isinstance(entry, str) else json.dumps(entry)) + "\n")


def answer(name, output=7, ago=0):
    usage = {"input_tokens": 70, "cache_read_input_tokens": 30, "output_tokens": output}
    message = {"id": name, "content": "the model's own words", "usage": usage}
    at = transcripts.timestamp(clock.now() - ago)
    return {"type": "assistant", "timestamp": at, "message": message}


def killed(*arguments):
    raise KeyboardInterrupt


def usages(repo):
    records = sorted(repo.records("run.ended"), key=lambda record: record["clock"])
    return [tuple(record["body"].get("usage", {}).values()) for record in records]


def test_every_answer_counts_once_whenever_it_is_written_down(repo, monkeypatch):
    transcript = repo.computer.home / "s.jsonl"
    subagent = repo.computer.home / "s/subagents/agent-1.jsonl"
    payload = {"transcript_path": str(transcript)}
    append(transcript, *(answer(f"old-{number}", ago=clock.HOUR) for number in range(3000)))
    talk = Conversation(with_client(repo), "s").begin()
    talk.event("stop", cause="completed", payload=payload)

    talk.prompt()
    first = [answer("a", output=1), answer("a"), answer("a")]
    result = {"type": "user", "toolUseResult": answer("b")["message"]}
    garbage = ['{"usage": ', '["usage"]', answer("c", output=-1), answer(None), answer("d", "many")]
    append(transcript, *first, result, *garbage, {"padding": "x" * 600_000})
    append(subagent, first[-1], answer("b", output=1))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Gate, "perform", killed)
        talk.event("stop", cause="completed", payload=payload)
    for _ in range(2):
        talk.event("stop", cause="completed", payload=payload)

    append(subagent, answer("b"))
    talk.prompt()
    append(transcript, answer("e"))
    talk.event("stop", cause="completed", payload=payload)
    append(subagent, answer("f"))
    talk.event("session_end", payload=payload)

    assert usages(repo) == [(), (200, 8), (100, 13), (100, 7)]
    assert "own words" not in json.dumps(repo.records())
    assert b"own words" not in (repo.path / ".git/mesh/marks-1.db").read_bytes()


def test_a_first_answer_that_is_written_down_late_joins_the_next_run(repo):
    transcript = repo.computer.home / "s.jsonl"
    payload = {"transcript_path": str(transcript)}
    talk = Conversation(with_client(repo), "s").begin()
    late = answer("a")
    talk.event("stop", cause="completed", payload=payload)

    append(transcript, late)
    talk.prompt()
    append(transcript, answer("b"))
    talk.event("stop", cause="completed", payload=payload)

    assert usages(repo) == [(), (200, 14)]


def test_copilots_first_batch_is_waited_for(tmp_path, monkeypatch):
    transcript, now = tmp_path / "events.jsonl", clock.now()
    entry = {"type": "session.usage_record", "id": "a", "timestamp": transcripts.timestamp(now)}
    entry["data"] = {"usage": {"inputTokens": 100, "outputTokens": 7}}
    monkeypatch.setattr(time, "sleep", lambda seconds: append(transcript, entry))
    payload = {"transcriptPath": str(transcript), "timestamp": now}
    event = Event("stop", ".", Caller(client="copilot", session="s"), payload=payload)

    found = transcripts.answers(event, {"HOME": str(tmp_path)}, now)

    assert [(each.id, each.input_tokens) for each in found] == [("a", 100)]


def test_codexs_running_totals_replays_and_other_conversations_do_not_count(tmp_path):
    def record(thread, name):
        usage = {"input_tokens": 100, "output_tokens": 7}
        about = {"thread_id": thread, "response_id": name, "usage": usage}
        return {"type": "token_usage_record", "timestamp": now, "payload": about}

    def meta(session):
        return {"type": "session_meta", "payload": {"session_id": session}}

    since = clock.now()
    now = transcripts.timestamp(since)
    main = tmp_path / "sessions/2026/12/31/rollout-main.jsonl"
    total = {"type": "token_count", "info": {"total_token_usage": {"input_tokens": 999}}}
    append(main, meta("main"), record("main", "a"), {"timestamp": now, "payload": total})
    child = [meta("main"), record("main", "earlier"), record("child", "b")]
    append(tmp_path / "sessions/2027/01/01/rollout-child.jsonl", *child)
    append(main.with_name("rollout-other.jsonl"), meta("other"), record("other", "c"))
    caller = Caller(client="codex", session="main")
    event = Event("stop", ".", caller, payload={"transcript_path": str(main)})
    assert [each.id for each in transcripts.answers(event, {}, since)] == ["a", "b"]
    for nothing in (str(tmp_path), "", "a\0b", 7):
        assert (
            transcripts.answers(event._replace(payload={"transcript_path": nothing}), {}, 0) == []
        )


def test_a_cost_is_kept_only_where_the_client_gives_one(repo):
    talk = Conversation(with_client(repo, "opencode"), "s", client="opencode")
    tokens = {"input": 70, "output": 5, "reasoning": 2, "cache": {"read": 30, "write": 0}}
    for cost in (0.25, 0):
        talk.prompt()
        step = {"id": f"step-{cost}", "tokens": tokens, "cost": cost}
        talk.event("stop", cause="completed", payload={"steps": [step, step]})
    assert usages(repo) == [(100, 7, 250_000), (100, 7)]


@pytest.mark.slow
def test_a_run_has_its_own_turns_files_and_diff(repo):
    repo.commit({"a.py": "one\n", "gone.py": "old\n", ".gitignore": "*.log\n"})
    mesh, talk = repo.api(), Conversation(with_client(repo), "s").begin()
    talk.write("a.py", "one\ntwo\n")
    talk.stop()
    repo.write({"a.py": "one\ntwo\nthe person's\n", "theirs.py": "the person's\n"})
    talk.prompt()
    talk.write("a.py", "one\ntwo\nthe person's\nthree\n")
    talk.write(".env", "SECRET=1\n")
    talk.write("out.log", "ignored\n")
    talk.write("large.txt", "line\n" * 60_000)
    (repo.path / "gone.py").unlink()
    talk.shell("rm gone.py")
    talk.stop()
    repo.commit({"a.py": "rewritten since\n"})
    first, second = (each["id"] for each in reversed(mesh.log(kind="run")["items"]))

    listed = mesh.files(second)
    counts = {each["path"]: (each["added"], each["deleted"]) for each in listed["items"]}
    assert (listed["task"], listed["run"]) == (None, second)
    assert counts == {"a.py": (1, 0), "gone.py": (0, 1)} | dict.fromkeys(
        [".env", "large.txt", "out.log"], (None, None)
    )
    changes = [line for line in mesh.files(second, diff=True)["lines"] if line[:2] != line[0] * 2]
    assert [line for line in changes if line[0] in "+-"] == ["+three", "-old"]
    assert "large.txt" in mesh.warnings[0]
    assert "+two" in repo.mesh("files", first[:7], "a.py", "--diff").stdout.splitlines()
    kept = list((repo.path / ".git/mesh/copies").iterdir())
    assert not any(word in path.read_text() for path in kept for word in ("SECRET", "ignored"))
    assert "`mesh log --kind run`" in repo.mesh("files", "r-none", status=1).stderr
    with pytest.raises(Refused):
        mesh.files(second, ".env")
    with pytest.raises(Invalid, match="no agent's turn"):
        mesh.files(mesh.run(["true"])["id"])

    for path in kept:
        os.utime(path, (0, time.time() - 15 * 86400))
    copies.remove_old(find_mesh(str(repo.path), repo.computer.env))
    assert [each["path"] for each in mesh.files(first)["items"]] == ["a.py"]
    with pytest.raises(NotFound, match="no diff"):
        mesh.files(first, diff=True)
