"""Whether a submission's branch has gone on since, so that a review of it is outdated."""

from __future__ import annotations

from gitmesh.domain.core.tx import Tx
from gitmesh.domain.identity import checkouts
from gitmesh.domain.tasks import targets
from gitmesh.domain.tasks.submissions import Submission
from gitmesh.git import refs


def moved_to(tx: Tx, submission: Submission) -> str | None:
    """Return the commit at which a submission's branch stands now, if it has moved on."""
    branch = submission.body.get("branch")
    revision = submission.revision
    tips = []
    checkout = checkouts.get(tx, submission.body.get("checkout"))
    own_tip = targets.local_tip(tx, branch) if _is_from_this_clone(tx, submission) else None
    if own_tip:
        tips.append(own_tip)
    elif checkout and checkout.branch == branch and checkout.clock > submission.clock:
        tips.append(checkout.revision or revision)
    for tip in targets.remote_tips(tx, branch):
        if tip != revision and _is_later(tx, tip, submission):
            tips.append(tip)
    moved = [tip for tip in tips if tip != revision]
    return moved[0] if moved else None


def _is_from_this_clone(tx: Tx, submission: Submission) -> bool:
    worktrees = [checkouts.id_of(tx, repo) for repo in tx.repo.worktrees()]
    checkout = submission.body.get("checkout")
    if checkout in worktrees:
        return True
    return submission.computer == tx.computer and checkouts.is_gone(tx, checkout or "")


def _is_later(tx: Tx, tip: str, submission: Submission) -> bool:
    """Say whether a remote's tip is newer than a submission, which may not have been pushed."""
    if refs.is_ancestor(tx.repo, submission.revision, tip):
        return True
    if refs.is_ancestor(tx.repo, tip, submission.revision):
        return False
    return refs.committed_at(tx.repo, tip) * 1000 > submission.at
