"""A write is guarded and claimed by the mesh of its file, such as a submodule's or a sibling's.

The conversation gets an agent in that mesh too, so its endings are passed on to there.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from contextlib import closing, suppress

from gitmesh import clients, text
from gitmesh.domain.identity import executions
from gitmesh.errors import NoMesh
from gitmesh.events import Event, Reply
from gitmesh.gate import Gate
from gitmesh.git.repo import Repo
from gitmesh.store import mark_keys
from gitmesh.store.finding import find_mesh
from gitmesh.store.marks import Marks

Observer = Callable[[Gate, Event], Reply]


def forward(here: Repo, event: Event, reply: Reply, observe: Observer) -> Reply:
    """Show an event to the other meshes that it concerns, and add their guards' word to `reply`."""
    # Only the guard speaks: a second brief, under another name, would confuse the agent.
    copy = event._replace(heard=event.heard and event.kind == "before_write", is_visit=True)
    for repo in _concerned(here, event):
        theirs = observe(Gate(repo, event.cwd, event.caller, in_hook=True), copy)
        if theirs.text:
            said = f"{theirs.text}\nThat is from the mesh of {text.word(repo.root or '', 400)}."
            reply = Reply(f"{reply.text}\n{said}".strip(), block=reply.block or theirs.block)
    return reply


def _concerned(here: Repo, event: Event) -> list[Repo]:
    """Return the other meshes that an event writes to or, for an ending, that it has been in."""
    written = _meshes_of(here, [os.path.join(event.cwd, path) for path in event.paths])
    # The list of those is kept where the client was started, as every later hook finds that.
    projects = _meshes_of(here, clients.project_dirs(here.env))
    home = projects[0] if projects else here
    key = mark_keys.other_meshes(executions.key_of(event.caller.client, event.caller.session))
    with closing(Marks(home.mesh_dir)) as marks:
        visited = marks.get(key) or []
        roots = {repo.root for repo in (here, home, *written) if repo.root}
        if not roots.issubset(visited):
            visited = sorted({*visited, *roots})
            marks.set(key, visited)
    if event.kind in ("stop", "session_end"):
        return _meshes_of(here, visited)
    return written


def _meshes_of(here: Repo, places: Iterable[str]) -> list[Repo]:
    """Return one checkout of each mesh, but for `here`'s, that has one of these places."""
    by_clone: dict[str, Repo] = {}
    for place in places:
        with suppress(NoMesh, OSError, ValueError):
            repo = find_mesh(place, here.env)
            if repo.root and repo.common_dir != here.common_dir:
                by_clone.setdefault(repo.common_dir, repo)
    return list(by_clone.values())
