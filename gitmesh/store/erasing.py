"""Erasing a clone's own copies of what was purged.

Following a purge leaves the old history under `layout.UNPURGED`. That is deleted last, so an
erasure that was killed is taken up again.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from gitmesh import files
from gitmesh.git import copies, refs
from gitmesh.git.repo import Repo
from gitmesh.records import masking
from gitmesh.records.masking import Secret
from gitmesh.store import archives, generations, layout, stored_lines
from gitmesh.store.generations import Generation
from gitmesh.store.store import Store
from gitmesh.store.stored_lines import Line
from gitmesh.store.trust import computer_id


def erase_if_allowed(store: Store) -> None:
    """Erase after purges that came from this computer, or from those in `trust.listed`."""
    waiting = archives.under(store.repo, layout.UNPURGED)
    if not waiting:
        return
    purgers = {each["computer"] for each in generations.current(store).purges_since(min(waiting))}
    purgers.discard(store.public_key)
    if set(map(computer_id, purgers)) <= set(store.config.trust_listed):
        erase(store)


def forget_if_clean(store: Store) -> None:
    """Stop waiting for a person if this clone has nothing that was purged, as a new one has not."""
    if not archives.under(store.repo, layout.UNPURGED):
        return
    generation = generations.current(store)
    if not any(purged_lines(store.repo, generation)) and not purged_snapshots(
        store.repo, generation
    ):
        archives.delete_under(store.repo, layout.UNPURGED)


def erase(store: Store, known: Iterable[str] = ()) -> None:
    """Erase all that was purged, and the texts that are `known` to be secret."""
    repo = store.repo
    generations.take_leftovers(store)
    generation = generations.current(store)
    secret = Secret([*known, *_purged_texts(repo, generation)])
    for number, tips in archives.under(repo, layout.ARCHIVES).items():
        if any(map(generation.has_purged, stored_lines.read(repo, tips))):
            archives.keep(repo, layout.ARCHIVES, number, without_purged(repo, tips, generation))
    for name, tip in purged_snapshots(repo, generation).items():
        refs.delete(repo, name, expected=tip)
    with store.lock.acquired(None) as lock:
        for path in Path(repo.mesh_dir).glob("index-*"):  # an earlier release's too
            files.remove(str(path))
        _mask_outbox(store, secret, lock)
    store.marks.forget_containing(secret.with_escapes().texts)
    _mask_logs(repo, secret)
    copies.remove_if(repo, secret.is_in_file)
    for prefix in _fetched_places(store):
        archives.delete_under(repo, prefix)
    archives.delete_under(repo, layout.UNPURGED)


def without_purged(repo: Repo, tips: stored_lines.Tips, generation: Generation) -> dict[str, str]:
    """Write an archive anew, less what was purged."""
    kept = (line for line in stored_lines.read(repo, tips) if not generation.has_purged(line))
    return stored_lines.write(repo, kept, {}, "archive")


def purged_lines(repo: Repo, generation: Generation) -> Iterator[Line]:
    """Yield the purged lines that this clone still has."""
    for tips in archives.local(repo):
        yield from filter(generation.has_purged, stored_lines.read(repo, tips))


def masked_lines(repo: Repo, generation: Generation) -> dict[str, Line]:
    """Return the lines that stand in for purged ones, by id."""
    lines = stored_lines.read(repo, generation.tips)
    return {line.id: line for line in lines if masking.generation_of(line.text)}


def _purged_texts(repo: Repo, generation: Generation) -> Iterator[str]:
    """Yield what the purges have masked, by comparing this clone's lines with the masked ones."""
    masked = masked_lines(repo, generation)
    for original in purged_lines(repo, generation):
        with suppress(KeyError, ValueError):
            pair = (json.loads(original.text), json.loads(masked[original.id].text))
            yield from masking.removed_texts(*pair)


def purged_snapshots(repo: Repo, generation: Generation) -> dict[str, str]:
    """Return the refs of the snapshots that a purge has named."""
    purges = generation.purges_since(0)
    named = {id for each in purges for id in each["body"].get("snapshots", ())}
    found = refs.under(repo, layout.SNAPSHOTS)
    return {ref: tip for ref, tip in found.items() if ref.removeprefix(layout.SNAPSHOTS) in named}


def _mask_outbox(store: Store, secret: Secret, lock: int) -> None:
    tip = store.tips().get(layout.OUTBOX)
    lines = list(stored_lines.read(store.repo, {layout.OUTBOX: tip})) if tip else []
    if not any(secret.is_in_line(line.text) for line in lines):
        return
    for place, line in enumerate(lines):
        if secret.is_in_line(line.text):
            fields = json.loads(line.text)
            masked = masking.seal(
                fields, secret.masked(fields["body"]), store.generation, store.key
            )
            lines[place] = line._replace(text=masked)
    tips = stored_lines.write(store.repo, lines, {}, "draft.held")
    refs.move(store.repo, layout.OUTBOX, tips[layout.OUTBOX], tip, lock)


def logs_with(repo: Repo, secret: Secret) -> list[str]:
    """List this clone's logs that have a secret in them."""
    spellings = secret.with_escapes()
    logs = sorted(Path(repo.mesh_dir).rglob("*.log*")) if secret.texts else []
    return [str(path) for path in logs if spellings.is_in(_text_of(path))]


def _mask_logs(repo: Repo, secret: Secret) -> None:
    for path in map(Path, logs_with(repo, secret)):
        masked = secret.with_escapes().masked(_text_of(path))
        # In place, since an agent that is running may be writing to it.
        path.write_bytes(masked.encode(errors="surrogateescape"))


def _text_of(path: Path) -> str:
    return path.read_bytes().decode(errors="surrogateescape")


def _fetched_places(store: Store) -> list[str]:
    """List where copies of the remote's archives and snapshots are. A fetch brings them back."""
    found = [layout.BORROWED]
    namespace = store.config.sync_namespace
    if store.remote and namespace:
        for prefix in (layout.ARCHIVES, layout.SNAPSHOTS):
            found.append(layout.as_branch(store.remote, layout.on_remote(namespace, prefix)))
    return found
