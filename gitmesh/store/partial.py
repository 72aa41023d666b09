"""In a partial clone, an ordinary fetch leaves out the notes' blobs, and libgit2 cannot get them."""

from __future__ import annotations

from contextlib import closing, suppress
from typing import TYPE_CHECKING

from gitmesh.errors import Unreachable
from gitmesh.git import refs
from gitmesh.git.network import Link
from gitmesh.store import layout

if TYPE_CHECKING:
    from gitmesh.store.store import Store

_HOOK_SECONDS = 1.0


def fetch_mail(store: Store) -> None:
    """Have git fetch, in one batch, what the fetched mail lacks. Until then it is not merged."""
    assert store.remote
    tips = {ref: tip for ref, tip in store.tips().items() if tip != refs.BROKEN}
    fetched = {tip for ref, tip in tips.items() if ref.endswith("/mail") and ref != layout.MAIL}
    if db := store.index.reader():
        with closing(db):
            known = "SELECT 1 FROM commits WHERE oid = ?"
            fetched = {tip for tip in fetched if not db.one(known, [tip])}
    if not fetched:
        return
    have = [f"^{tips[layout.MAIL]}"] if layout.MAIL in tips else []
    seconds = _HOOK_SECONDS if store.in_hook else store.config.timeout(in_hook=True)
    link = Link(store.repo, store.remote, seconds)
    for _ in ("trees, in a clone that lacks those too", "blobs"):
        listed = store.repo.ask("rev-list", "--objects", "--missing=print", *fetched, *have) or ""
        if absent := [line[1:] for line in listed.split("\n") if line.startswith("?")]:
            with suppress(Unreachable):
                link.fetch_objects(absent)
