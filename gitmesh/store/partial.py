"""In a partial clone a fetch leaves out the notes' blobs, and libgit2 cannot get them."""

from __future__ import annotations

from contextlib import closing
from typing import TYPE_CHECKING

from gitmesh.errors import Unreachable
from gitmesh.git import refs
from gitmesh.git.network import Link
from gitmesh.records import clock
from gitmesh.store import layout

if TYPE_CHECKING:
    from gitmesh.store.store import Store

_HOOK_SECONDS = 0.5
_RETRY = clock.MINUTE


def try_fetching_mail(store: Store) -> None:
    """For a read or a write, which must not wait on an absent remote again and again."""
    assert store.remote
    if clock.now() - (store.marks.get("mail unfetched") or 0) < _RETRY:
        return
    seconds = _HOOK_SECONDS if store.in_hook else store.config.timeout(in_hook=True)
    try:
        fetch_mail(store, Link(store.repo, store.remote, seconds))
    except Unreachable:
        if store.in_hook:
            store.backlog = True  # the detached catch-up has longer
        else:
            store.marks.set("mail unfetched", clock.now())


def fetch_mail(store: Store, link: Link) -> None:
    """Have git fetch, in one batch, what the fetched mail lacks. Until then it is not merged."""
    tips = {ref: tip for ref, tip in store.tips().items() if tip != refs.BROKEN}
    fetched = {tip for ref, tip in tips.items() if ref.endswith("/mail") and ref != layout.MAIL}
    if db := store.index.reader():
        with closing(db):
            known = "SELECT 1 FROM commits WHERE oid = ?"
            fetched = {tip for tip in fetched if not db.one(known, [tip])}
    if not fetched:
        return
    have = [f"^{tips[layout.MAIL]}"] if layout.MAIL in tips else []
    for _ in ("trees, in a clone that lacks those too", "blobs"):
        listed = store.repo.ask("rev-list", "--objects", "--missing=print", *fetched, *have) or ""
        if absent := [line[1:] for line in listed.split("\n") if line.startswith("?")]:
            link.fetch_objects(absent)
    store.marks.take("mail unfetched")
