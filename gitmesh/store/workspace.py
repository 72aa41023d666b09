"""A workspace is one log. A mesh begun apart joins it only from a remote that holds this code."""

from __future__ import annotations

from collections.abc import Iterable

from gitmesh.errors import Refused
from gitmesh.git import refs
from gitmesh.git.repo import Repo


def shares_code(repo: Repo, theirs: Iterable[str]) -> bool:
    """Whether one of the commits `theirs` has history in common with a branch of this clone."""
    ours = repo.git("for-each-ref", "--count=200", "--format=%(objectname)", "refs/heads").split()
    ours += filter(None, [refs.commit(repo, "HEAD")])
    theirs = list(theirs)
    if not ours:
        # A clone made before the first commit has no code for the remote's to differ from.
        return True
    return any(refs.merge_base(repo, commit, *ours) for commit in theirs)


def fetched_code(repo: Repo, remote: str) -> list[str]:
    """The remote's main line as last fetched. Other branches may be left from an earlier URL."""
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
