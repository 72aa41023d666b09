"""Decide whether a remote's mesh belongs to this workspace.

A workspace is one log. A mesh begun apart joins it only from a remote that has this code.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from gitmesh import text
from gitmesh.errors import Refused
from gitmesh.git import refs, remotes
from gitmesh.git.repo import Repo
from gitmesh.store import freshness, mark_keys

if TYPE_CHECKING:
    from gitmesh.git.network import Link
    from gitmesh.store.clone import Clone

# How many branches are searched for common history.
_OUR_BRANCHES = 200
_THEIR_BRANCHES = 20
_PROBE = "refs/mesh-local/probe"


def shares_code(repo: Repo, theirs: Iterable[str]) -> bool:
    """Say whether any commit in `theirs` has history in common with a branch of this clone."""
    ours = refs.first_tips(repo, "refs/heads", _OUR_BRANCHES)
    if head := refs.commit(repo, "HEAD"):
        ours.append(head)
    if not ours:
        # A clone made before the first commit has no code for the remote's to differ from.
        return True
    return any(refs.merge_base(repo, commit, *ours) for commit in theirs)


def has_our_code(link: Link, namespace: str | None) -> bool:
    """Ask the remote whether its branches have history in common with this clone's."""
    branches: dict[str, str] = {}  # a ref for each commit; the first is the remote's HEAD
    for ref, oid in link.list("HEAD", "refs/heads/*").items():
        if not ref.startswith(f"{namespace}/"):
            branches.setdefault(oid, ref)
    tips = list(branches)[:_THEIR_BRANCHES]
    if shares_code(link.repo, (tip for tip in tips if refs.has_commit(link.repo, tip))):
        return True
    if not tips or refs.has_commit(link.repo, tips[0]):
        return False
    return _fetch_and_compare(link, branches[tips[0]])


def _fetch_and_compare(link: Link, branch: str) -> bool:
    refs.clear_lock(link.repo, _PROBE)
    try:
        link.fetch([f"+{branch}:{_PROBE}"])
        return shares_code(link.repo, [_PROBE])
    finally:
        probed = refs.read(link.repo, [_PROBE]).get(_PROBE)
        refs.discard(link.repo, _PROBE, expected=probed)


def came_with_our_code(store: Clone, log: str) -> bool:
    """Say whether the ordinary fetch that brought `log` was from a remote that has this code.

    The tracking branches alone cannot say: they may be left from before `git remote set-url`.
    """
    repo = store.repo
    remote = store.remote or ""
    known_address = store.marks.get(mark_keys.KNOWN_ADDRESS)
    is_known = known_address == address(store, remotes.url(repo, remote))
    if is_known and _is_cut(repo, log):
        return True  # `--depth` hides what it shares with ours, and the code's history too
    for _, fetch_head in freshness.last_fetches(repo):
        if log in fetch_head:
            branches = _fetched_branches(fetch_head)
            return shares_code(repo, branches[:_THEIR_BRANCHES])
    return is_known and shares_code(repo, _tracked_code(repo, remote))


def address(store: Clone, url: str | None) -> str:
    """Name the place where the mesh is kept. Sync marks it, once it has seen our mesh there."""
    return f"{text.without_credentials(url or '')} {store.config.sync_namespace}"


def _fetched_branches(fetch_head: str) -> list[str]:
    """List the commits of the branches in the text of a FETCH_HEAD."""
    commits = []
    for line in fetch_head.splitlines():
        fields = line.split("\t")
        # A bare clone fetches only HEAD, whose row says just that it is the one to merge.
        is_for_merge = fields[1:2] == [""]
        if is_for_merge or fields[-1].startswith("branch "):
            commits.append(fields[0])
    return commits


def _is_cut(repo: Repo, log: str) -> bool:
    """Say whether a shallow fetch has cut the history of `log`."""
    cuts = set(refs.shallow(repo))
    return bool(cuts and cuts.intersection(refs.root_commits(repo, log)))


def _tracked_code(repo: Repo, remote: str) -> list[str]:
    """Return the remote's default branch as it is tracked here, or else its first few."""
    tracking = f"refs/remotes/{remote}/"
    default = [ref for ref in refs.default_branches(repo, remote) if ref.startswith(tracking)]
    return default or refs.first_tips(repo, tracking, _THEIR_BRANCHES)


def refusal(remote: str) -> Refused:
    """Return the error for a remote whose mesh is another workspace's."""
    return Refused(
        f"the mesh on {remote} is another workspace's: it shares no history with this one, and"
        f" {remote} does not hold this repository's code",
        "check the remote's URL; `mesh sync --adopt` joins the two meshes for good",
    )
