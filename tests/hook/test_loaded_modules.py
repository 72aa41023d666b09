"""A cap on the modules that each hook loads, since loading them is most of its time."""

import json
import shlex
import sys

import pytest

from tests.support.conversation import with_client
from tests.support.hooked import point_hooks_at, script
from tests.support.world import World

# Of our own modules. Raise a number only if the import cannot wait until there is work for it.
MOST_MODULES = {
    "SessionStart": 115,
    "UserPromptSubmit": 73,
    "PreToolUse": 69,
    "PostToolUse, a first write": 92,
    "PostToolUse, a later write": 73,
    "PostToolUse, a shell command": 71,
    "Stop": 113,
    "SessionEnd": 75,
    "post-index-change": 77,
    "post-commit": 74,
}
NEVER = {"pydantic", "pygit2", "click", "rich", "dataclasses", "gitmesh.json_types"}
NEVER |= {"gitmesh.mesh", "gitmesh.cli", "gitmesh.domain.core.bodies", "datetime"}

# Does what `gitmesh-hook` does, and then notes every module that is loaded.
NOTING_HOOK = """
import os, sys
from gitmesh.hook import serve
status = serve.run()
with open(os.environ["HOME"] + "/loaded-" + sys.argv[2], "w") as file:
    print(*sys.modules, file=file)
os._exit(status)
"""


@pytest.fixture(scope="module", params=["alone", "beside a worktree that changes other files"])
def loaded(request, tmp_path_factory):
    """The modules that each hook loads, in a turn in which an agent writes a file and commits."""
    repo = with_client(World(tmp_path_factory.mktemp("modules")).computer().repository())
    repo.api().decision_add("Keep it small", paths=["src/*.py"])
    repo.api().task_create("Fix")
    if request.param != "alone":
        repo.worktree("other").commit({"docs/far.md": "away\n"})
    home = repo.computer.home
    program = script(home / "hook", f'exec {shlex.join([sys.executable, "-c", NOTING_HOOK])} "$@"')
    point_hooks_at(repo, program)
    found = {}

    def take(case):
        found[case] = set((home / f"loaded-{case.partition(',')[0]}").read_text().split())

    def send(case, **fields):
        payload = {"session_id": "s", "cwd": str(repo.path), "tool_use_id": case, **fields}
        repo.run(program, "claude", case.partition(",")[0], input=json.dumps(payload))
        take(case)

    write = {"tool_name": "Write", "tool_input": {"file_path": "src/api.py"}}
    send("SessionStart")
    send("UserPromptSubmit")
    send("PreToolUse", **write)
    repo.write({"src/api.py": "changed\n"})
    send("PostToolUse, a first write", **write)
    send("PostToolUse, a later write", **write)
    send("PostToolUse, a shell command", tool_name="Bash", tool_input={"command": "ls"})
    repo.write({"src/new.py": "new\n"})
    repo.git("add", "-A", agent="claude-1")
    take("post-index-change")
    repo.git("commit", "-m", "change", agent="claude-1")
    take("post-commit")
    send("Stop")
    send("SessionEnd")

    assert not (repo.path / ".git/mesh/hook-errors.log").exists()
    assert repo.records("claim.made") and repo.records("run.ended")
    return found


def test_no_hook_loads_more_of_our_modules_than_its_cap(loaded):
    assert loaded.keys() == MOST_MODULES.keys()
    counts = {case: sum(name.startswith("gitmesh") for name in loaded[case]) for case in loaded}
    assert {case: count for case, count in counts.items() if count > MOST_MODULES[case]} == {}


def test_no_hook_loads_what_is_slow_to_import(loaded):
    assert {case: names & NEVER for case, names in loaded.items() if names & NEVER} == {}
