"""Getting git to run the mesh's hooks beside whatever else it runs.

A git that can run hooks from its config gets them there. An older git gets a line in each hook
file. Either way, the hook runs the shim.
"""

from gitmesh import files
from gitmesh.clients.git import HOOKS
from gitmesh.git import committed, hook_config
from gitmesh.git.hook_config import ConfigHook
from gitmesh.git.repo import Repo
from gitmesh.install import hook_files, shim
from gitmesh.install.edits import Edits

_NAME_PREFIX = "gitmesh-"  # of our hooks in git's config
_OLDER_GIT_NOTE = (
    "An older git ignores hooks in its config. If you use one on this clone too,"
    " run `mesh init` again with it first on PATH."
)


def install(edits: Edits, repo: Repo, program: str) -> list[str]:
    """Have git call `program`. Returns notes for the person, such as hooks that were left alone."""
    use_config = hook_config.is_supported(repo)
    # Even if this git cannot use them, a newer git may have put hooks in the config.
    has_config_hooks = use_config or bool(_our_config_hooks(repo))
    shim.install(edits, repo, program, has_config_hooks=has_config_hooks)
    checkouts = repo.worktrees()
    notes = []
    if use_config:
        notes += _install_in_config(edits, repo)
    else:
        for checkout in checkouts or [repo]:
            notes += hook_files.install(edits, checkout)
    if not edits.dry_run:
        for checkout in checkouts:
            _copy_git_index(checkout)
    return list(dict.fromkeys(notes))


def uninstall(edits: Edits, repo: Repo) -> None:
    """Remove our hooks from git's config and from hook files, and remove the shim."""
    for name in _our_config_hooks(repo):
        edits.note("removed hooks from git's config")
        hook_config.remove(repo, name)
    hook_files.uninstall(edits, repo)
    shim.uninstall(edits, repo)
    for checkout in repo.worktrees():
        files.remove(committed.last_index(checkout))


def unobserved(repo: Repo) -> list[Repo]:
    """Return the checkouts in which this git would not run all of the mesh's hooks."""
    if shim.program(repo) is None:
        return repo.worktrees()
    if _all_run_from_config(repo):
        return []
    return [checkout for checkout in repo.worktrees() if not hook_files.are_installed(checkout)]


def manual_step(repo: Repo, checkouts: list[Repo]) -> str | None:
    """Say what the person must do for the hooks to run in these checkouts, if `install` cannot."""
    if hook_config.is_supported(repo):
        keys = hook_config.disabling_keys(repo, HOOKS)
        if keys:
            return f"unset {keys[0]} in git's config"
        return None
    for checkout in checkouts:
        step = hook_files.manual_step(checkout)
        if step:
            return step
    return None


def _our_config_hooks(repo: Repo) -> dict[str, ConfigHook]:
    return hook_config.named(repo, _NAME_PREFIX)


def _missing_from_config(repo: Repo) -> list[str]:
    """Return the hooks that git's config does not have as `install` writes them."""
    configured = _our_config_hooks(repo)
    missing = []
    for hook in HOOKS:
        entry = configured.get(_NAME_PREFIX + hook)
        if entry is None or not _is_intact(entry, hook):
            missing.append(hook)
    return missing


def _is_intact(entry: ConfigHook, hook: str) -> bool:
    return entry.event == hook and entry.command is not None and entry.enabled is None


def _all_run_from_config(repo: Repo) -> bool:
    if _missing_from_config(repo) or not hook_config.is_supported(repo):
        return False
    return not hook_config.disabling_keys(repo, HOOKS)


def _install_in_config(edits: Edits, repo: Repo) -> list[str]:
    missing = _missing_from_config(repo)
    for hook in missing:
        edits.note("added hooks to git's config")
        if not edits.dry_run:
            command = shim.call(hook, "config", repo)
            hook_config.put(repo, _NAME_PREFIX + hook, event=hook, command=command)
    notes = []
    if missing and not hook_files.are_installed(repo):
        notes.append(_OLDER_GIT_NOTE)
    for key in hook_config.disabling_keys(repo, HOOKS):
        notes.append(f"git skips a hook until you unset {key}.")
    return notes


def _copy_git_index(checkout: Repo) -> None:
    """Keep a copy of git's index, so that what is staged now is not credited to the next stager.

    From here on, the shim keeps the copy up to date.
    """
    copy = committed.last_index(checkout)
    files.remove(copy)
    content = files.read(f"{checkout.git_dir}/index")
    if content is not None:
        files.replace(copy, content)
