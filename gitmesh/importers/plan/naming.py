"""The name by which a plan's tasks are found again, and a plan that has moved."""

from __future__ import annotations

import os
from collections import Counter

from gitmesh import paths, text
from gitmesh.domain.core.tx import Tx
from gitmesh.domain.tasks import listing
from gitmesh.importers.plan.outline import comparable
from gitmesh.records import limits


def name_of(tx: Tx, path: str) -> str:
    """Return a plan's path from the root, which is the same in every checkout, or else from `/`."""
    located = paths.locate(tx.repo, tx.cwd, path)
    name = located[1] if located else text.without_home(os.path.realpath(path), tx.home)
    masked, _ = text.mask(paths.canonical(name))
    return masked[-limits.LINE :]


def former_name(tx: Tx, titles: list[str]) -> str | None:
    """Return the name of a plan whose file is gone, and which had most of these titles."""
    wanted = {comparable(title) for title in titles}
    sizes: Counter[str] = Counter()
    shared: Counter[str] = Counter()
    for plan, title in listing.titles_of_plans(tx):
        sizes[plan] += 1
        if comparable(title) in wanted:
            shared[plan] += 1
    for plan, count in shared.most_common():
        if 2 * count > max(sizes[plan], len(titles)) and not _exists(tx, plan):
            return plan
    return None


def _exists(tx: Tx, plan: str) -> bool:
    if plan.startswith("~/"):
        return os.path.exists(tx.home + plan.removeprefix("~"))
    return os.path.exists(os.path.join(tx.repo.root or tx.cwd, plan))
