"""Getting git to run the mesh's hooks beside whatever else it runs.

A git that has hooks in its config gets them there. An older one gets a marked line after the
shebang of each hook: appending it, or wrapping the hook, breaks the common hook managers.
"""

import os
import re
import shlex

from gitmesh import files
from gitmesh.clients.git import HOOKS
from gitmesh.git.repo import Repo
from gitmesh.install import shipped
from gitmesh.install.edits import Edits

_MARK = b"# gitmesh"
_SHELL = re.compile(rb"#!.*\b(sh|bash|dash|ksh|zsh)\b")
_BARE = b"#!/bin/sh\n"


def _shim(repo: Repo) -> str:
    return f"{repo.mesh_dir}/hook"


def _call(hook: str, repo: Repo | None) -> str:
    """Shell that runs the shim, if there is one. The clone's own path only saves asking git."""
    asked = 'm="$(git rev-parse --git-common-dir)/mesh/hook"'
    find = f'm={shlex.quote(_shim(repo))}; [ -f "$m" ] || {asked}' if repo else asked
    return f'( {find}; [ -f "$m" ] || exit 0; set -- {hook} "$@"; . "$m" ) </dev/null'


def line(hook: str, repo: Repo | None = None) -> str:
    return f"{_call(hook, repo)} || exit 1 {_MARK.decode()}"


def has_config_hooks(repo: Repo) -> bool:
    return repo.run("hook", "list", "pre-commit").returncode != 129


def _configured(repo: Repo) -> set[str]:
    listed = repo.ask("config", "--local", "--get-regexp", r"^hook\.gitmesh-.*\.event$") or ""
    return {entry.partition(" ")[2] for entry in listed.splitlines()}


def _directory(checkout: Repo) -> str:
    listed = checkout.ask("config", "--show-scope", "--type=path", "--get-all", "core.hooksPath")
    scoped = (entry.partition("\t") for entry in (listed or "").splitlines())
    chosen = [path for scope, _, path in scoped if scope != "command"]
    if not chosen:
        return f"{checkout.common_dir}/hooks"
    return os.path.normpath(os.path.join(checkout.root or checkout.git_dir, chosen[-1]))


def install(edits: Edits, repo: Repo, program: str) -> list[str]:
    """Returns what the person should know: the hooks that were left alone, and the line to add."""
    shim = shipped.hook_file("git-hook.sh").replace("@PROGRAM@", shlex.quote(program))
    edits.write(_shim(repo), os.fsencode(shim))
    if has_config_hooks(repo):
        _configure(edits, repo)
        return []
    notes = [
        note
        for checkout in repo.worktrees() or [repo]
        for hook in HOOKS
        if (note := _add_line(edits, checkout, hook))
    ]
    return list(dict.fromkeys(notes))


def _configure(edits: Edits, repo: Repo) -> None:
    for hook in HOOKS.keys() - _configured(repo):
        edits.note("added hooks to git's config")
        if not edits.dry_run:
            # git appends the hook's arguments to the command.
            command = f"gitmesh() {{ {_call(hook, repo)}; }}; gitmesh"
            repo.git("config", f"hook.gitmesh-{hook}.command", command)
            repo.git("config", f"hook.gitmesh-{hook}.event", hook)


def _add_line(edits: Edits, checkout: Repo, hook: str) -> str | None:
    path = f"{_directory(checkout)}/{hook}"
    content = files.read(path)
    if content and _MARK in content and os.access(path, os.X_OK):
        return None
    if why := _off_limits(checkout, path, content):
        return f"{edits.shown(path)} is {why}, so it was left alone. Add to it: {line(hook)}"
    shebang, _, rest = (content or _BARE).partition(b"\n")
    edits.write(path, b"\n".join([shebang, os.fsencode(line(hook, checkout)), rest]), 0o777)
    if content is None and not path.startswith(f"{checkout.common_dir}/"):
        edits.exclude(os.path.relpath(path, checkout.root))
    return None


def _off_limits(checkout: Repo, path: str, content: bytes | None) -> str | None:
    real = os.path.realpath(path)
    if not real.startswith(f"{checkout.common_dir}/"):
        holder = next((c for c in checkout.worktrees() if real.startswith(f"{c.root}/")), None)
        if holder is None:
            return "outside this repository"
        if holder.git("ls-files", "--", real):
            return "tracked"
    if content is not None and not os.access(path, os.X_OK):
        return "not executable"
    return None if content is None or _SHELL.match(content) else "not a shell script"


def uninstall(edits: Edits, repo: Repo) -> None:
    for hook in _configured(repo):
        edits.note("removed hooks from git's config")
        repo.git("config", "--remove-section", f"hook.gitmesh-{hook}")
    written = [path for path in edits.paths() if os.path.basename(path) in HOOKS]
    # A hook manager may have set a hook aside under another name.
    beside = [f"{repo.common_dir}/hooks/{h}{end}" for h in HOOKS for end in ("", ".legacy", ".old")]
    for path in dict.fromkeys([*reversed(written), *beside]):
        edits.restore(path, _strip)
    edits.restore(_shim(repo), lambda content: None)


def _strip(content: bytes) -> bytes | None:
    lines = content.splitlines(keepends=True)
    kept = b"".join(each for each in lines if not each.rstrip().endswith(_MARK))
    return None if kept == _BARE and kept != content else kept


def unobserved(repo: Repo) -> list[Repo]:
    """The checkouts in which this git would not run all of the mesh's hooks."""
    if not os.path.exists(_shim(repo)):
        return repo.worktrees()
    if _configured(repo) == HOOKS.keys() and has_config_hooks(repo):
        return []
    return [checkout for checkout in repo.worktrees() if not _is_hooked(checkout)]


def _is_hooked(checkout: Repo) -> bool:
    directory = _directory(checkout)
    return all(
        os.access(f"{directory}/{hook}", os.X_OK)
        and any(_MARK in (files.read(path) or b"") for path in _run_by(directory, hook))
        for hook in HOOKS
    )


def _run_by(directory: str, hook: str) -> list[str]:
    """The hook, and the scripts that pre-commit and husky run from it."""
    return [f"{directory}/{hook}", f"{directory}/{hook}.legacy", f"{directory}/../{hook}"]
