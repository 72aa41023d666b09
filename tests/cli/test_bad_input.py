"""Each gets one error and one hint, and nothing is written."""

import json

import pytest

from tests.support.world import Checkout, World


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    checkout = World(tmp_path_factory.mktemp("bad")).computer().repository()
    me = checkout.api()
    me.agent_add("ann")
    first = me.task_create("First")["id"]
    return checkout, {"first": first, "second": me.task_create("Second", after=[first])["id"]}


def refused(checkout, *args, cause, status=1, **options):
    done = checkout.mesh(*args, status=status, **options)
    error, hint = done.stderr.splitlines()
    assert done.stdout == "" and error.startswith("error: ") and hint.startswith("hint: ")
    assert cause in done.stderr
    as_json = checkout.mesh(*args, "--json", status=status, **options)
    found = json.loads(as_json.stdout)["error"]
    assert as_json.stderr == "" and found["code"] != "internal"
    assert (f"error: {found['message']}", f"hint: {found['hint']}") == (error, hint)


CASES = {
    "unknown id": (["show", "t-zzzzzz"], "nothing has the id"),
    "ambiguous id": (["task", "close", "t-"], "could be"),
    "unknown name": (["mail", "send", "anne", "Hello"], "did you mean ann?"),
    "empty title": (["task", "create", "  "], "title is empty"),
    "cycle": (["task", "update", "{first}", "--after", "{second}"], "cycle"),
    "long title": (["task", "create", "x" * 501], "the limit is 500"),
    "long text": (["task", "comment", "{first}", "x" * 70_000], "64 KiB"),
    "duration": (["claim", "add", "src", "--for", "soon"], "not a duration"),
    "path outside": (["claim", "add", "../elsewhere"], "not inside"),
    "status": (["task", "list", "--status", "finished"], "not a status"),
    "config key": (["config", "set", "claims.gaurd", "off"], "claims.guard"),
    "config value": (["config", "set", "claims.guard", "maybe"], "pause"),
    "missing file": (["import", "beads", "none.jsonl"], "none.jsonl"),
    "escapes in an id": (["task", "close", "t-\x1b[2J\nz"], "there is no task"),
}


@pytest.mark.parametrize("case", CASES)
def test_bad_arguments(filled, case):
    (checkout, ids), (args, cause) = filled, CASES[case]
    before = checkout.git("for-each-ref")
    refused(checkout, *(arg.format(**ids) for arg in args), cause=cause)
    assert checkout.git("for-each-ref") == before


def test_endless_stdin_and_a_priority_out_of_range(filled):
    checkout, before = filled[0], filled[0].git("for-each-ref")
    refused(checkout, "task", "create", "Fix", "-d", "-", cause="64 KiB", input="x" * 300_000)
    refused(checkout, "task", "create", "Fix", "-p", "9", cause="0<=x<=4", status=2)
    assert checkout.git("for-each-ref") == before


def test_outside_a_repository(world):
    computer = world.computer()
    for command in ("status", "init"):
        refused(Checkout(computer, computer.home), command, cause="git repository")
    assert [path.name for path in computer.home.iterdir()] == [".gitconfig"]


def test_before_init(world):
    checkout = world.computer().repository(init=False)
    refused(checkout, "task", "create", "Fix", cause="mesh init")
    assert not (checkout.path / ".git/mesh").exists()


@pytest.mark.parametrize("file", [".gitmesh.toml", ".git/mesh/config.toml"])
def test_a_broken_config_file(repo, file):
    before = repo.git("for-each-ref")
    repo.write({file: "[claims\n"})
    refused(repo, "task", "create", "Fix", cause=file.rpartition("/")[2])
    assert repo.git("for-each-ref") == before
