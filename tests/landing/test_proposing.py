"""`mesh land --propose`."""

import json
import sys

import pytest

from gitmesh import Invalid, NotFound
from tests.support.gitea import PASSWORD, USER, gitea_server
from tests.support.landing import Project

pytestmark = pytest.mark.slow
TITLE = "Don't run $(touch ran) `touch ran` {body}"
OPEN_PULL = f"""
import pathlib, sys
from tests.support.gitea import Gitea
url, title, body_file, head, base = sys.argv[1:]
fields = dict(title=title, body=pathlib.Path(body_file).read_text(), head=head, base=base)
print(Gitea(url).api("POST", "repos/{USER}/repo/pulls", fields)["html_url"])
"""
RECORD_ARGUMENTS = f"""#!{sys.executable}
import json, os, sys
with open(os.environ["HOME"] + "/calls", "a") as calls:
    print(json.dumps(sys.argv[1:]), file=calls)
print("See https://example.invalid/o/r/pull/7, or https://example.invalid/help")
"""


def install(project, name):
    """Put a program on the PATH that notes its arguments. Returns a function that reads them."""
    computer = project.checkout.computer
    program = computer.home / "bin" / name
    program.parent.mkdir(exist_ok=True)
    program.write_text(RECORD_ARGUMENTS)
    program.chmod(0o755)
    computer.env["PATH"] = f"{program.parent}:{computer.env['PATH']}"
    project.person = project.checkout.api()
    return lambda: list(map(json.loads, (computer.home / "calls").read_text().splitlines()))


def test_a_proposal_on_gitea_is_followed_to_its_squash_merge(world, request):
    with gitea_server(world) as gitea:
        url = gitea.repository()
        gitea.protect()
        project = Project(world.computer().clone(url))
        project.checkout.computer.env["PYTHONPATH"] = str(request.config.rootpath)
        project.person = project.checkout.api()
        script = project.checkout.computer.home / "open.py"
        script.write_text(OPEN_PULL)
        arguments = "{title} {body_file} {branch} {base}"
        project.set(propose=f"{sys.executable} {script} {gitea.url} {arguments}")
        good = project.submit("good", title=TITLE, summary="It works.\n/merge")
        refusal = project.land()[good]["reason"]
        assert "protected" in refusal and PASSWORD not in refusal

        bad = project.submit("bad")
        assert project.outcomes(propose=True) == {good: "proposed", bad: "failed"}
        assert project.outcomes(propose=True) == {good: "proposed"}
        (pull,) = gitea.api("GET", f"repos/{USER}/repo/pulls")
        assert (pull["title"], pull["head"]["ref"]) == (TITLE, "good")
        assert pull["body"] == f"> It works.\n> /merge\n\nMesh-Task: {good}\n"
        assert project.status(good) == "review" and not (project.checkout.path / "ran").exists()

        gitea.merge(pull["number"])
        project.person.sync()
        task = project.person.show(good)
        assert (task["status"], task["link"]) == ("done", pull["html_url"])
        assert task["landed"] == project.git("rev-parse", "origin/main")
        assert pull["html_url"] in project.checkout.mesh("show", good).stdout


@pytest.mark.parametrize(
    ("host", "program", "start"),
    [
        ("github", "gh", ["pr", "create", "--head", "work", "--base", "main"]),
        ("gitlab", "glab", ["mr", "create", "--source-branch", "work", "--target-branch", "main"]),
    ],
)
def test_the_default_goes_by_the_remote(shared, origin, host, program, start):
    task = shared.submit("work", title=TITLE)
    with pytest.raises(Invalid, match="no command is known"):
        shared.land(propose=True)
    url = f"git@{host}.example.invalid:o/r.git"
    shared.git("config", f"url.{origin.path}.insteadOf", url)
    shared.git("config", "remote.origin.url", url)
    calls = install(shared, program)
    assert "checked alone" in shared.land(propose=True, dry_run=True)[task]["reason"]
    assert shared.land(propose=True)[task]["link"] == "https://example.invalid/o/r/pull/7"
    assert calls()[0][:8] == [*start, "--title", TITLE]


def test_only_the_submitted_commit_is_pushed_and_no_other_branch_moves(shared, origin):
    shared.git("push", "-q", "origin", "main:release")
    shared.set(propose="opener {branch}")
    with pytest.raises(NotFound, match="not installed"):
        shared.land(shared.submit("release"), propose=True)
    submitted = shared.git("rev-parse", "release")
    shared.commit({"later": "1\n"})
    stacked = shared.submit("stacked", start=submitted)
    calls = install(shared, "opener")
    (task, first), (_, second) = sorted(
        shared.land(propose=True).items(), key=lambda i: i[0] == stacked
    )
    assert (first["outcome"], second["outcome"]) == ("proposed", "postponed")
    assert calls() == [[f"mesh/{task}"]] and origin.git("rev-parse", f"mesh/{task}") == submitted
    assert origin.git("rev-parse", "release") == origin.git("rev-parse", "main")


def test_a_command_that_fails_or_would_use_a_shell_proposes_nothing(shared):
    task = shared.submit("work")
    shared.set(propose="sh -c 'opener {title}'")
    with pytest.raises(Invalid, match="into a script"):
        shared.land(propose=True)
    shared.set(propose="sh -c 'echo log in first; exit 4' sh {title}")
    item = shared.land(propose=True)[task]
    assert (item["outcome"], item["output"]) == ("postponed", "log in first")
    assert shared.person.show(task)["link"] is None
