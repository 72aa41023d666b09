"""For tests of git's hooks: what they claimed, what they started, and what they left behind."""

import os
import shutil
import subprocess

import pytest

import gitmesh
from tests.support.world import BIN, GIT


def has_config_hooks(git=GIT):
    said = subprocess.run([git, "hook", "-h"], capture_output=True, text=True, env={}, cwd="/")
    return "hook list" in said.stdout + said.stderr


def needs(program):
    if not shutil.which(program, path=f"{BIN}:/usr/bin:/bin"):
        pytest.skip(f"install {program}")


def init(checkout, **options):
    options = {"clients": [], **options}
    return gitmesh.Mesh.init(checkout.path, env=checkout.computer.env, **options)


def failing(checkout, **options):
    """The failed checks, by name."""
    checks = checkout.api().doctor(**options)["checks"]
    return {check["name"]: check for check in checks if not check["ok"]}


def claimed(checkout):
    """Each path that a hook claimed, with its holder's name."""
    claims = checkout.api().claim_list(limit=0)["items"]
    return sorted((c["path"], c["agent_name"]) for c in claims if c["source"] == "observed")


def script(path, body, shebang="#!/bin/sh"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"{shebang}\n{body}\n")
    path.chmod(0o755)
    return path


def point_hooks_at(checkout, program):
    shim = checkout.path / checkout.git("rev-parse", "--git-common-dir") / "mesh/hook"
    lines = shim.read_text().splitlines(keepends=True)
    shim.write_text("".join(f"program={program}\n" if s[:8] == "program=" else s for s in lines))


class Starts:
    """Notes each start of the hooks' Python program, and with `real`, lets it run."""

    def __init__(self, checkout, real=True):
        self.log = checkout.computer.home / "starts.log"
        run = f'exec "{BIN}/gitmesh-hook" "$@"' if real else ""
        spy = script(checkout.computer.home / "spy", f'echo "$2" >>"{self.log}"\n{run}')
        point_hooks_at(checkout, spy)

    def take(self):
        started = self.log.read_text().split() if self.log.exists() else []
        self.log.unlink(missing_ok=True)
        return started


def settings(checkout):
    """The bytes and mode of every working file, hook and git setting."""
    found = {}
    for directory, folders, names in os.walk(checkout.path):
        if directory.endswith("/.git"):
            folders[:] = [name for name in folders if name in ("hooks", "info")]
            names = [name for name in names if name.startswith(("config", "mesh"))]
        found[directory] = None
        for path in (os.path.join(directory, name) for name in names):
            with open(path, "rb") as file:
                found[path] = (file.read(), os.lstat(path).st_mode)
    return found
