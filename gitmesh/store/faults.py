"""An observer that fails stays out of the way, so its faults are kept here for `status` to show."""

from __future__ import annotations

import json
import os
from contextlib import suppress

from gitmesh import files, text
from gitmesh.git.repo import Repo
from gitmesh.records import clock
from gitmesh.records.envelope import Json

_LARGEST = 256 << 10


def path(repo: Repo) -> str:
    return f"{repo.mesh_dir}/hook-errors.log"


def note(repo: Repo, hook: str, message: str) -> None:
    entry = {"at": clock.now(), "hook": hook, "message": text.one_line(text.mask(message)[0])}
    with suppress(OSError):
        full = os.path.exists(path(repo)) and os.path.getsize(path(repo)) > _LARGEST
        with open(path(repo), "w" if full else "a", encoding="ascii") as file:
            file.write(json.dumps(entry) + "\n")


def recent(repo: Repo) -> list[Json]:
    """The last day's faults, oldest first."""
    found = []
    for line in (files.read(path(repo)) or b"").splitlines():
        with suppress(ValueError):  # cut short by a full disk
            found.append(json.loads(line))
    return [fault for fault in found if clock.now() - fault["at"] < clock.DAY]
