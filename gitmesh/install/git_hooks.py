"""Getting git to run the mesh's hooks beside whatever else it runs.

A git that has hooks in its config gets them there. An older one gets a marked line after the
shebang of each hook: appending it, or wrapping the hook, breaks the common hook managers.
"""

import os
import re
import shlex
from contextlib import suppress

from gitmesh import files
from gitmesh.clients.git import HOOKS
from gitmesh.git import worktree
from gitmesh.git.repo import Repo
from gitmesh.install import shipped
from gitmesh.install.edits import Edits

_MARK = " # gitmesh"
_LINE = rb"(?m)^[ \t]*gitmesh\(\) .*/mesh/hook.*; gitmesh %s "
_SHELL = rb"#![ \t]*\S*/(env +(-S +)?)?(sh|bash|dash|ksh|zsh)(\s|$)"
_BARE = b"#!/bin/sh\n"
# git-lfs will not replace a hook that it did not write, and without its hook a push leaves the
# large files behind. So a pre-push hook of our own making does its job.
_LFS = (
    b'for o in "$(git rev-parse --git-common-dir)"/lfs/objects/*; do [ ! -d "$o" ] ||'
    b' ! command -v git-lfs >/dev/null || exec git lfs pre-push "$@"; break; done # gitmesh\n'
)


def _shim(repo: Repo) -> str:
    return f"{repo.mesh_dir}/hook"


def _call(hook: str, via: str, repo: Repo | None) -> str:
    """Shell that runs the shim, if there is one, with the arguments that are put after it.

    The clone's own path only saves asking git, and a function saves the fork of a subshell.
    """
    find = 'gitmesh="$(git rev-parse --git-common-dir)/mesh/hook"'
    if repo and _shim(repo).isprintable():
        find = f'gitmesh={shlex.quote(_shim(repo))}; [ -f "$gitmesh" ] || {find}'
    return f'gitmesh() {{ {find}; [ ! -f "$gitmesh" ] || . "$gitmesh"; }}; gitmesh {hook} {via}'


def line(hook: str, repo: Repo | None = None) -> str:
    """Without `repo`, a line that is fit to commit: it does nothing in a clone without a mesh."""
    return f'{_call(hook, "line", repo)} "$@" || exit 1{_MARK}'


def has_config_hooks(repo: Repo) -> bool:
    return repo.run("hook", "list", "pre-commit").returncode != 129


def _settings(repo: Repo) -> dict[str, str]:
    listed = repo.ask("config", "-z", "--get-regexp", r"^hook\.gitmesh-") or ""
    return dict(entry.partition("\n")[::2] for entry in listed.split("\0")[:-1])


def _unconfigured(repo: Repo) -> list[str]:
    settings = _settings(repo)
    return [
        hook
        for hook in HOOKS
        if settings.get(f"hook.gitmesh-{hook}.event") != hook
        or f"hook.gitmesh-{hook}.command" not in settings
        or f"hook.gitmesh-{hook}.enabled" in settings
    ]


def _switched_off(repo: Repo) -> list[str]:
    """The settings by which the user has git skip every configured hook of an event."""
    asked = ("--show-scope", "--bool", "--get-regexp", rf"^hook\.({'|'.join(HOOKS)})\.enabled$")
    entries = (entry.split() for entry in (repo.ask("config", *asked) or "").splitlines())
    last = {key: value for scope, key, value in entries if scope != "command"}
    return [key for key, value in last.items() if value == "false"]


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
    in_config = has_config_hooks(repo)
    configured = "true" if in_config or _settings(repo) else "false"  # by this git or a newer one
    edits.write(_shim(repo), os.fsencode(shim.replace("@CONFIGURED@", configured, 1)))
    checkouts = repo.worktrees()
    if in_config:
        notes = _configure(edits, repo)
        notes += [f"git skips a hook until you unset {key}." for key in _switched_off(repo)]
    else:
        notes = [_add_line(edits, each, hook) for each in checkouts or [repo] for hook in HOOKS]
    for checkout in checkouts if not edits.dry_run else ():
        _keep_index(checkout)
    return list(dict.fromkeys(filter(None, notes)))


def _keep_index(checkout: Repo) -> None:
    """What is staged already is not the next stager's work. From here on, the shim does this."""
    files.remove(worktree.last_index(checkout))
    if (content := files.read(f"{checkout.git_dir}/index")) is not None:
        files.replace(worktree.last_index(checkout), content)


def _configure(edits: Edits, repo: Repo) -> list[str]:
    absent = _unconfigured(repo)
    for hook in absent:
        edits.note("added hooks to git's config")
        if not edits.dry_run:
            section = f"hook.gitmesh-{hook}"
            repo.run("config", "--remove-section", section)
            repo.git("config", f"{section}.command", _call(hook, "config", repo))
            repo.git("config", f"{section}.event", hook)
    if not absent or not _lineless(repo):
        return []
    return [
        "An older git ignores hooks in its config. If you use one on this clone too,"
        " run `mesh init` again with it first on PATH."
    ]


def _add_line(edits: Edits, checkout: Repo, hook: str) -> str:
    directory = _directory(checkout)
    if _has_line(directory, hook):
        return ""
    path = f"{directory}/{hook}"
    content = files.read(path)
    if why := _off_limits(checkout, path, content):
        return f"{edits.shown(path)} is {why}, so it was left alone. Add to it: {line(hook)}"
    shebang, _, rest = (content or _BARE + _LFS * (hook == "pre-push")).partition(b"\n")
    edits.write(path, b"\n".join([shebang, os.fsencode(line(hook, checkout)), rest]), 0o777)
    holder = _holder(checkout, os.path.realpath(path))
    if content is None and holder:
        edits.exclude(os.path.relpath(os.path.realpath(path), holder.root))
    return ""


def _holder(checkout: Repo, real: str) -> Repo | None:
    """The checkout that has the file among its working files."""
    if real.startswith(f"{checkout.common_dir}/"):
        return None
    holders = [each for each in checkout.worktrees() if real.startswith(f"{each.root}/")]
    return max(holders, key=lambda each: len(each.root or ""), default=None)


def _off_limits(checkout: Repo, path: str, content: bytes | None) -> str | None:
    real = os.path.realpath(path)
    if holder := _holder(checkout, real):
        if holder.git("ls-files", "--", real):
            return "tracked"
    elif not real.startswith(f"{checkout.common_dir}/"):
        return "outside this repository"
    if content is not None and not os.access(path, os.X_OK):
        return "not executable"
    return None if not content or re.match(_SHELL, content) else "not a shell script"


def uninstall(edits: Edits, repo: Repo) -> None:
    for section in sorted({key.rpartition(".")[0] for key in _settings(repo)}):
        edits.note("removed hooks from git's config")
        repo.run("config", "--remove-section", section)
    written = [path for path in edits.paths() if os.path.basename(path) in HOOKS]
    for path in reversed(written):
        edits.restore(path, _strip)
    # A hook manager may have set a hook aside under another name.
    usual = [f"{repo.common_dir}/hooks/{hook}" for hook in HOOKS]
    for path in {hook + end for hook in (*written, *usual) for end in ("", ".legacy", ".old")}:
        if not os.path.islink(path):
            edits.restore(path, _strip)
    edits.restore(_shim(repo), lambda content: None)
    for checkout in repo.worktrees():
        files.remove(worktree.last_index(checkout))


def _strip(content: bytes) -> bytes | None:
    lines = content.splitlines(keepends=True)
    kept = b"".join(each for each in lines if not each.rstrip().endswith(_MARK.encode()))
    return None if kept == _BARE and kept != content else kept


def lacks_lfs_hook(checkout: Repo) -> bool:
    objects = f"{checkout.common_dir}/lfs/objects"
    in_use = os.path.isdir(objects) and bool(os.listdir(objects))
    return in_use and not os.path.exists(f"{_directory(checkout)}/pre-push")


def wanted(repo: Repo) -> bool:
    """False after `init --no-hooks` and after `uninstall`."""
    return os.path.exists(_shim(repo)) or _shim(repo) in Edits(repo).paths()


def program(repo: Repo) -> str | None:
    """The path that the installed hooks call."""
    shim = os.fsdecode(files.read(_shim(repo)) or b"")
    if found := re.search(r"(?ms)^program=(.*?)\n\[", shim):
        with suppress(ValueError):
            return "".join(shlex.split(found[1]))
    return None


def unobserved(repo: Repo) -> list[Repo]:
    """The checkouts in which this git would not run all of the mesh's hooks."""
    if program(repo) is None:
        return repo.worktrees()
    if not _unconfigured(repo) and has_config_hooks(repo) and not _switched_off(repo):
        return []
    return [checkout for checkout in repo.worktrees() if _lineless(checkout)]


def _lineless(checkout: Repo) -> bool:
    directory = _directory(checkout)
    return not all(_has_line(directory, hook) for hook in HOOKS)


def _has_line(directory: str, hook: str) -> bool:
    """Whether the line is in the hook, or in the script that pre-commit or husky runs from it."""
    path = f"{directory}/{hook}"
    if not (os.path.isfile(path) and os.access(path, os.X_OK)):
        return False
    content = files.read(path) or b""
    if b"hook-impl" in content and os.access(f"{path}.legacy", os.X_OK):
        content += b"\n" + (files.read(f"{path}.legacy") or b"")
    elif b'/h"' in content:
        content += b"\n" + (files.read(f"{directory}/../{hook}") or b"")
    return bool(re.search(_LINE % hook.encode(), content))
