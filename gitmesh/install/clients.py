"""Setting up coding-agent clients in every checkout of a clone, and undoing that."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from gitmesh import clients, files
from gitmesh.clients.shared import Setup
from gitmesh.git.repo import Repo
from gitmesh.install import client_settings
from gitmesh.install.edits import Edits

Change = Callable[[str], str]


def found(repo: Repo, env: Mapping[str, str]) -> list[str]:
    """The clients that are on PATH, or that have a folder in the user's home."""
    import shutil

    def present(setup: Setup) -> bool:
        at_home = "HOME" in env and os.path.isdir(os.path.join(env["HOME"], setup.home))
        return at_home or any(shutil.which(p, path=env.get("PATH", "")) for p in setup.programs)

    return [name for name in clients.NAMES if present(clients.adapter(name).SETUP)]


def install(edits: Edits, repo: Repo, names: Sequence[str], program: str) -> list[str]:
    """Add the hooks and the MCP server. Returns what the person should know."""
    from importlib.util import find_spec

    setups = {name: clients.adapter(name).SETUP for name in names}
    mesh = os.path.join(os.path.dirname(program), "mesh") if find_spec("mcp") else None
    notes: list[str] = []
    for checkout in repo.worktrees() if setups else ():
        tracked = checkout.git("ls-files", "-z", "--", *_files(list(setups.values()))).split("\0")
        for client, setup in setups.items():
            # Others get a tracked file too, and their `mesh` is somewhere else.
            server = "mesh" if mesh and setup.mcp_file in tracked else mesh
            for name, change in _changes(client, setup, program, server):
                notes += _apply(edits, checkout, name, change, tracked=name in tracked)
    notes += [f"{client}: {setup.approve}" for client, setup in setups.items() if setup.approve]
    if setups and not mesh:
        notes.append("no MCP server was set up: install gitmesh[mcp], then run `mesh init` again")
    return list(dict.fromkeys(notes))


def uninstall(edits: Edits, repo: Repo) -> None:
    """Take our part out of every client's files, in checkouts that have gone since too."""
    names = _files([clients.adapter(name).SETUP for name in clients.NAMES])
    written = [path for path in edits.paths() if path.endswith(tuple(f"/{n}" for n in names))]
    for path in reversed(written):  # so that a folder is empty when its maker's turn comes
        edits.restore(path, partial(_strip, path))
    # A checkout that was moved or copied has files that the journal does not know.
    for checkout in repo.worktrees():
        untracked = checkout.git("ls-files", "-z", "--others", "--", *names).split("\0")
        for path in (f"{checkout.root}/{name}" for name in untracked if name in names):
            if path not in written and _inside(checkout, path):
                edits.restore(path, partial(_strip, path))


def unobserved(repo: Repo, names: Sequence[str]) -> list[tuple[str, str]]:
    """Each client and checkout where the settings do not hold our hooks."""
    checkouts = repo.worktrees() if names else []
    main = next((each.root for each in checkouts if each.git_dir == repo.common_dir), None)
    return [
        (name, checkout.root)
        for name in names
        for checkout in checkouts
        if checkout.root and not _observed(clients.adapter(name).SETUP, checkout.root, main)
    ]


def _observed(setup: Setup, root: str, main: str | None) -> bool:
    inherits = setup.inherits_with and os.path.isdir(f"{root}/{setup.inherits_with}")
    return _hooked(setup, root) or bool(inherits and main and _hooked(setup, main))


def _hooked(setup: Setup, root: str) -> bool:
    try:
        content = files.read(f"{root}/{setup.hooks_file}") or b""
        return client_settings.has_hooks(content.decode(), setup)
    except (OSError, ValueError):
        return False


def _files(setups: Sequence[Setup]) -> list[str]:
    names = (name for setup in setups for name in (setup.hooks_file, setup.mcp_file))
    return list(dict.fromkeys(filter(None, names)))


def _changes(
    client: str, setup: Setup, program: str, mesh: str | None
) -> Iterator[tuple[str, Change]]:
    if setup.entry:
        yield setup.hooks_file, lambda text: client_settings.add_hooks(text, client, setup, program)
    else:
        yield setup.hooks_file, lambda text: client_settings.plugin(text, client, program, mesh)
    if mesh and setup.mcp_file:
        yield setup.mcp_file, partial(client_settings.add_server, name=setup.mcp_file, mesh=mesh)


def _apply(edits: Edits, checkout: Repo, name: str, change: Change, *, tracked: bool) -> list[str]:
    path = f"{checkout.root}/{name}"
    shown = edits.shown(path)
    if not _inside(checkout, path):
        return [f"left {shown} alone: it is a link that leads out of the checkout"]
    try:
        before = files.read(path)
        if tracked and before is None:
            return [f"left {shown} alone: it is tracked, and absent from this checkout"]
        after = change((before or b"").decode()).encode()
        edits.write(path, after)
    except (OSError, ValueError) as error:
        return [f"left {shown} alone ({error}): mend it, then run `mesh init` again"]
    if not tracked:
        edits.exclude(name)
    elif after != before:
        return [f"{shown} is tracked, so `git status` shows this edit; commit it or keep it local"]
    return []


def _inside(checkout: Repo, path: str) -> bool:
    """A cloned repository must not be able to aim our edits at the user's other files."""
    real = os.path.realpath(path)
    return real.startswith(f"{checkout.root}/") and not real.startswith(f"{checkout.common_dir}/")


def _strip(path: str, content: bytes) -> bytes | None:
    try:
        rest = client_settings.strip(content.decode(), path)
    except ValueError:  # it cannot be parsed any more; the hooks in it are harmless without a mesh
        return content
    return None if rest is None else rest.encode()
