"""`mesh demo`: two computers and a remote in a temporary directory, and real commands in them."""

from __future__ import annotations

import os
import shutil
import site
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import click

from gitmesh.cli import output
from gitmesh.cli.command import command
from gitmesh.cli.layout import Part, Styled
from gitmesh.cli.root import mesh as root
from gitmesh.errors import MeshError, NotFound
from gitmesh.mesh import Mesh
from gitmesh.records.envelope import Json

_FILES = {
    "src/api.py": "TIMEOUT = 10\n",
    "test.sh": "grep -q RETRIES src/api.py || { echo 'no answer from the device'; exit 1; }\n",
}
_GIT_CONFIG = "[user]\nname = dev\nemail = dev@example.invalid\n[init]\ndefaultBranch = main\n"
_OF_THE_TERMINAL = (
    "TERM",
    "COLORTERM",
    "NO_COLOR",
    "COLUMNS",
    "LINES",
    "LANG",
    "LC_ALL",
    "LC_CTYPE",
)


class Shell:
    """Someone at one computer, in one directory."""

    def __init__(self, stage: Stage, computer: str, directory: str, agent: str = "") -> None:
        self.stage = stage
        self.computer = computer
        self.agent = agent
        self.cwd = stage.path / computer / directory
        self.env = stage.env | {"HOME": str(stage.path / computer), "MESH_COMPUTER": computer}
        self.env |= {"MESH_AGENT": agent} if agent else {}

    def __call__(self, line: str, expected: int = 0, *, quietly: bool = False) -> None:
        kept = quietly or self.stage.as_json
        if not kept:
            _print(
                (Styled(f"{self.agent or 'dev'}@{self.computer} $ ", "green"), Styled(line, "bold"))
            )
        done = subprocess.run(
            ["sh", "-c", line],
            cwd=self.cwd,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE if kept else None,
            stderr=subprocess.STDOUT,
            text=True,
        )
        if not quietly:
            step = {"computer": self.computer, "agent": self.agent or None, "command": line}
            self.stage.steps.append(step | {"output": done.stdout, "exit_status": done.returncode})
        if done.returncode != expected:
            cause = f"the demo's `{line}` exited {done.returncode} {done.stdout or ''}"
            raise MeshError(
                cause.strip(), "gitmesh needs git 2.39 or later; is that what is on PATH?"
            )
        if done.returncode and not kept:
            _print(output.dim(f"[exit {done.returncode}]"))

    def mesh(self) -> Mesh:
        """For the ids that a person would read off the screen."""
        return Mesh.open(self.cwd, env=self.env)


class Stage:
    """The environment is built from nothing, so the user's config, key and agent stay out of it."""

    def __init__(self, path: Path, as_json: bool) -> None:
        git = shutil.which("git")
        if git is None:
            raise NotFound("git is not on PATH", "install git 2.39 or later")
        self.path = path
        self.as_json = as_json
        self.steps: list[Json] = []
        programs = [os.path.dirname(os.path.realpath(sys.argv[0])), os.path.dirname(git)]
        self.env = {name: os.environ[name] for name in _OF_THE_TERMINAL if name in os.environ}
        self.env |= {
            "PATH": os.pathsep.join([*programs, os.defpath]),
            "PYTHONUSERBASE": site.getuserbase(),
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        for computer in ("laptop", "desktop"):
            (path / computer).mkdir()
            (path / computer / ".gitconfig").write_text(_GIT_CONFIG)

    def say(self, words: str) -> None:
        if not self.as_json:
            _print(*[""] * bool(self.steps), Styled(f"# {words}", "bold cyan"))


def _print(*parts: Part) -> None:
    output.result({}, lambda _: parts, as_json=False)
    sys.stdout.flush()


def _seed(stage: Stage) -> None:
    dev = Shell(stage, "laptop", "app")
    for name, content in _FILES.items():
        (dev.cwd / name).parent.mkdir(parents=True, exist_ok=True)
        (dev.cwd / name).write_text(content)
    dev("git init -q && git add . && git commit -qm Start", quietly=True)
    dev("git clone -q --bare . ../../app.git", quietly=True)
    dev('git remote add origin "$(cd ../../app.git && pwd)" && git fetch -q', quietly=True)


def _on_the_laptop(stage: Stage) -> None:
    dev, ann = Shell(stage, "laptop", "app"), Shell(stage, "laptop", "app", "ann")
    stage.say("On the laptop, a person starts a mesh, and adds an agent and some work.")
    dev("mesh init --remote origin --no-clients")
    dev("mesh agent add ann")
    dev('mesh task create "Fix pairing" -p 1')
    dev('mesh task create "Fail fast when offline" && mesh task create "Document the retries"')
    stage.say("The agent takes a task and edits a file. A git hook records its claim.")
    ann("mesh task start --next")
    ann("git switch -qc pairing && echo 'TIMEOUT = 60' > src/api.py && git add src/api.py")
    stage.say("What failed is kept, with the code that it failed on.")
    ann("mesh run -- sh test.sh", 1)
    ann('mesh attempt add "A longer timeout did not help" --share')
    ann('mesh decision add "Retry in the client, never in the firmware" --path src')
    stage.say("The mesh goes with the code.")
    ann('git commit -qm "Wait longer" && git push -q origin HEAD')


def _on_the_desktop(stage: Stage) -> None:
    dev = Shell(stage, "desktop", "app")
    stage.say("On the desktop, a fresh clone joins the mesh, and knows who has that file.")
    Shell(stage, "desktop", ".")("git clone -q ../app.git && cd app && mesh init --no-clients")
    dev("mesh claim check src/api.py", 3)
    dev("mesh agent add bob && mesh agent add cam")
    dev('mesh mail send ann "I need api.py next" && git push -q')


def _handoff(stage: Stage) -> None:
    ann, bob = Shell(stage, "laptop", "app", "ann"), Shell(stage, "desktop", "pairing", "bob")
    stage.say("An ordinary fetch brings the mail. The agent hands its task to the desktop.")
    ann("git fetch -q && mesh mail inbox")
    task = ann.mesh().task_list(owner="ann")["items"][0]["id"]
    ann(f'mesh handoff create {task} --to bob --remaining "Retry three times" --sync')
    Shell(stage, "desktop", "app")("git fetch -q && git worktree add -q ../pairing pairing")
    bob(f"mesh handoff accept {bob.mesh().handoff_list()['items'][0]['id']}")
    stage.say("The new owner is briefed. A client's hooks put this into its prompt unasked.")
    bob("mesh brief")


def _conflict(stage: Stage) -> None:
    dev, cam = Shell(stage, "desktop", "app"), Shell(stage, "desktop", "app", "cam")
    stage.say("A third agent changes the same line in another worktree, and stages nothing.")
    cam("mesh task start --next && echo 'TIMEOUT = 2' > src/api.py")
    cam("mesh conflicts", 3)
    cam('mesh mail send dev "bob wants a long timeout and I want a short one. Which?"')
    stage.say("The person sees it all on one screen.")
    dev("mesh status")


def _end(found: Json) -> Iterator[Part]:
    yield ""
    output.hint("the demo's directory is gone; `mesh init` starts a mesh in your own repository")


@command(root, "demo", "mesh demo", _end, opens=False)
def demo(caller: str | None) -> Json:
    """Run the real thing, in a temporary directory. Your own config and key are left alone."""
    with tempfile.TemporaryDirectory(prefix="mesh-demo-", ignore_cleanup_errors=True) as path:
        stage = Stage(Path(path).resolve(), click.get_current_context().params["as_json"])
        for scene in (_seed, _on_the_laptop, _on_the_desktop, _handoff, _conflict):
            scene(stage)
    return {"items": stage.steps, "total": len(stage.steps)}
