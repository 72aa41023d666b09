"""What runs on every tool call must not pay for the imports that it has no work for."""

import json
import re
import sys

import pytest

HEAVY = {"pygit2", "pydantic", "pydantic_core", "pathspec", "rich", "tomllib", "mcp"}
STOOD_IN_FOR = {"uuid", "datetime", "gettext", "inspect", "threading"}  # by `cli/quick_click.py`
TRACED = {"PYTHONPROFILEIMPORTTIME": "1"}


def imported(done):
    packages = set(re.findall(r"^import time:.*\| +(\w+)", done.stderr, re.MULTILINE))
    assert "gitmesh" in packages
    return packages


def hook(repo, name, number, path="src/api.py"):
    return imported(send(repo, name, number, path))


def send(repo, name, number, path="src/api.py"):
    payload = {"session_id": "s", "cwd": str(repo.path), "tool_name": "Write"}
    payload |= {"tool_input": {"file_path": path}, "tool_use_id": number, "prompt_id": number}
    return repo.run("gitmesh-hook", "claude", name, input=json.dumps(payload), env=TRACED)


@pytest.fixture
def shared(laptop):
    laptop.mesh("init", "--client", "claude")
    laptop.mesh("decision", "add", "Keep it small", "--path", "src/*.py")
    return laptop


@pytest.mark.slow
def test_judging_a_file_imports_nothing_heavy(shared):
    shared.worktree("other").commit({"src/api.py": "zero\none\ntwo\ntheirs\n"})
    shared.commit({"far.md": "ours\n"})
    hook(shared, "SessionStart", "0")
    shared.write({"src/api.py": "one\ntwo\nours\n"})
    done = send(shared, "PostToolUse", "1")
    assert "src/api.py conflicts" in done.stdout and "at your line 3" in done.stdout
    assert not imported(done) & (HEAVY | {"subprocess"})


def test_hooks_import_nothing_heavy(shared):
    hook(shared, "SessionStart", "0")
    shared.write({"src/api.py": "changed\n"})
    unwanted = HEAVY | {"click", "subprocess"}

    assert not hook(shared, "UserPromptSubmit", "1") & (unwanted | {"nacl"})
    assert not hook(shared, "PreToolUse", "2") & (unwanted | {"nacl"})
    assert not hook(shared, "PostToolUse", "2") & unwanted
    assert not hook(shared, "PostToolUse", "3") & (unwanted | {"nacl"})

    assert [claim["body"]["path"] for claim in shared.records("claim.made")] == ["src/api.py"]
    assert not (shared.path / ".git/mesh/hook-errors.log").exists()


def test_everyday_commands_import_nothing_heavy(shared):
    task = shared.json("task", "create", "First")["id"]
    shared.api().agent_add("ann")
    unwanted = HEAVY | STOOD_IN_FOR
    if sys.version_info >= (3, 15):
        unwanted.remove("inspect")  # which its `contextlib.ExitStack` imports

    for command in (["task", "create", "Second"], ["mail", "send", "ann", "Hello"]):
        assert not imported(shared.mesh(*command, env=TRACED)) & unwanted, command
    unwanted |= {"nacl"}
    for command in (["task", "ready"], ["show", task], ["brief"], ["search", "first"]):
        assert not imported(shared.mesh(*command, env=TRACED)) & unwanted, command
