"""A workspace is one log. A mesh begun apart joins it only from a remote that holds this code."""

from __future__ import annotations

from collections.abc import Iterable

from gitmesh import text
from gitmesh.errors import Refused
from gitmesh.git import refs
from gitmesh.git.repo import Repo
from gitmesh.store import freshness
from gitmesh.store.store import Store


def shares_code(repo: Repo, theirs: Iterable[str]) -> bool:
    """Whether one of the commits `theirs` has history in common with a branch of this clone."""
    ours = repo.git("for-each-ref", "--count=200", "--format=%(objectname)", "refs/heads").split()
    ours += filter(None, [refs.commit(repo, "HEAD")])
    theirs = list(theirs)
    if not ours:
        # A clone made before the first commit has no code for the remote's to differ from.
        return True
    return any(refs.merge_base(repo, commit, *ours) for commit in theirs)


def came_with_our_code(store: Store, log: str) -> bool:
    """Whether the ordinary fetch that brought `log` was from a remote that holds this code.

    The tracking branches alone cannot say: they may be left from before `git remote set-url`.
    """
    repo, remote = store.repo, store.remote or ""
    known = store.marks.get("remote") == address(store, repo.ask("remote", "get-url", "--", remote))
    if known and refs.shallow(repo) and _is_cut(repo, log):
        return True  # `--depth` hides what it shares with ours, and the code's history too
    for _, listed in freshness.last_fetches(repo):
        if log in listed:
            rows = (line.split("\t") for line in listed.splitlines())
            # A bare clone fetches only HEAD, whose row says just that it is the one to merge.
            branches = [r[0] for r in rows if r[-1].startswith("branch ") or r[1:2] == [""]]
            return shares_code(repo, branches[:20])
    return known and shares_code(repo, _tracked_code(repo, remote))


def address(store: Store, url: str | None) -> str:
    """Where the mesh is kept. Sync marks it, once it has seen that the mesh there is ours."""
    return f"{text.without_credentials(url or '')} {store.config['sync.namespace']}"


def _is_cut(repo: Repo, log: str) -> bool:
    roots = repo.ask("rev-list", "--max-parents=0", log) or ""
    return not set(roots.split()).isdisjoint(refs.shallow(repo))


def _tracked_code(repo: Repo, remote: str) -> list[str]:
    tracking = f"refs/remotes/{remote}/"
    default = [ref for ref in refs.default_branches(repo, remote) if ref.startswith(tracking)]
    return (
        default or repo.git("for-each-ref", "--count=20", "--format=%(refname)", tracking).split()
    )


def refusal(remote: str) -> Refused:
    return Refused(
        f"the mesh on {remote} is another workspace's: it shares no history with this one, and"
        f" {remote} does not hold this repository's code",
        "check the remote's URL; `mesh sync --adopt` joins the two meshes for good",
    )
