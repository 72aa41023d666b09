"""A generation is a new log and mail, which have the lines that a compaction or a purge has kept.

It can take a line away only by naming it, or by leaving it in an archive. Whatever else a clone has
is carried over when it follows, so no race and no fault of the one who began it loses a record.
Importing this imports pygit2 and pydantic.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from gitmesh.git import refs
from gitmesh.git.repo import Repo
from gitmesh.records import masking
from gitmesh.records.envelope import Json
from gitmesh.records.validation import Reader
from gitmesh.store import archives, layout, log, shortcuts, stored_lines
from gitmesh.store.store import Store
from gitmesh.store.stored_lines import Line, Tips
from gitmesh.store.trust import computer_id

BEGUN = "generation.begun"  # the kind of a beginning


class Generation:
    """A generation, as its first commit describes it."""

    def __init__(self, store: Store, number: int, tips: Tips) -> None:
        self.number = number
        self.tips = tips
        # The record that began it and those that began earlier ones, if they count here.
        self.beginnings: list[Json] = []
        self.first_lines: list[Line] = []
        self.is_readable = True
        self._repo = store.repo
        if number > layout.FIRST_GENERATION:
            self._read_beginnings(store)

    def _read_beginnings(self, store: Store) -> None:
        reader = Reader(store.catalog.body_type)
        for line in stored_lines.read_first(self._repo, self.tips[layout.LOG]):
            validated = reader.read(line.text)
            fields = validated.fields
            if validated.fault in ("unknown", "extended"):
                self.is_readable &= not store.trust.admits(_claimed_signer(line))
            elif fields and fields["kind"] == BEGUN:
                self.first_lines.append(line)
                is_rightful = not store.catalog.objection(fields, layout.LOG)
                if is_rightful and store.trust.admits(fields["computer"]):
                    self.beginnings.append(fields)

    @property
    def is_begun(self) -> bool:
        """Whether a person began it, on a computer whose records count here."""
        return any(each["body"]["number"] == self.number for each in self.beginnings)

    @property
    def claimed_beginner(self) -> str | None:
        """The id of the computer that signed its beginning, whether or not that counts here."""
        for line in self.first_lines:
            fields = json.loads(line.text)
            if fields["body"]["number"] == self.number:
                return computer_id(fields["computer"])
        return None

    @property
    def compacted_before(self) -> int:
        """The clock from which no line can have been left behind in an archive."""
        return max((each["body"].get("before", 0) for each in self.beginnings), default=0)

    def purges_since(self, number: int) -> list[Json]:
        later = [each for each in self.beginnings if each["body"]["number"] > number]
        return [each for each in later if "purged" in each["body"]]

    @cached_property
    def purged(self) -> dict[str, int]:
        """Each id that was purged, with the last generation that named it."""
        purges = sorted(self.purges_since(0), key=lambda each: each["body"]["number"])
        return {id: each["body"]["number"] for each in purges for id in each["body"]["purged"]}

    def has_purged(self, line: Line) -> bool:
        """Say whether a line was purged. The masked line that took its place was not."""
        number = self.purged.get(line.id) if self.purged else None
        return number is not None and masking.generation_of(line.text) < number

    def lacks(self, other: Tips, archived: Sequence[Tips]) -> list[Line]:
        """Return the lines of another history that were not kept, purged or left in an archive."""
        found = {}
        for line in stored_lines.read(self._repo, other, beyond=archived):
            key = stored_lines.digest(line.text)
            if not self.has_purged(line) and key not in self._kept:
                found[key] = line
        if any(line.clock < self.compacted_before for line in found.values()):
            for line in _read_all(self._repo, archived):
                found.pop(stored_lines.digest(line.text), None)
        if found:  # or else a new clone would read the generation for nothing
            self._kept.update(found)
        return list(found.values())

    @cached_property
    def _kept(self) -> set[bytes]:
        return {stored_lines.digest(line.text) for line in _read_all(self._repo, [self.tips])}


def _claimed_signer(line: Line) -> str:
    """Return the key that a line of a later format names. Its signature cannot be checked."""
    return str(json.loads(line.text).get("computer"))


def _read_all(repo: Repo, histories: Sequence[Tips]) -> Iterator[Line]:
    for tips in histories:
        yield from stored_lines.read(repo, tips)


def current(store: Store) -> Generation:
    """Return the generation that this clone is in."""
    tips = _live_tips(store)
    return Generation(store, store.generation, tips)


def _live_tips(store: Store) -> dict[str, str]:
    tips = store.tips()
    log.require_whole(tips, layout.SHARED)
    return {ref: tips[ref] for ref in layout.SHARED if ref in tips}


def follow(store: Store, new: Generation, archived: Sequence[Tips]) -> None:
    """Move this clone to a later generation, with every line of its own that that lacks.

    The move takes effect when the new log's ref is made. Until then a kill changes nothing.
    """
    repo = store.repo
    old = current(store)
    carried = new.lacks(old.tips, archived)
    with store.lock.acquired(None) as lock:
        now = _live_tips(store)
        if store.generation >= new.number:
            return  # another process has followed
        if now != old.tips:
            carried += new.lacks(now, [*archived, old.tips])
        tips = stored_lines.write(repo, carried, new.tips, "carried over")
        place = layout.UNPURGED if new.purges_since(store.generation) else layout.ARCHIVES
        archives.keep(repo, place, store.generation, now)
        for ref in (layout.MAIL, layout.LOG):
            name = layout.in_generation(ref, new.number)
            left_by_a_kill = refs.read(repo, [name]).get(name)
            if ref in tips:
                refs.move(repo, name, tips[ref], left_by_a_kill, lock)
            else:
                refs.discard(repo, name, expected=left_by_a_kill)
        for ref, tip in now.items():
            refs.discard(repo, layout.in_generation(ref, store.generation), expected=tip)
        store.index.delete()
        shortcuts.remove_all(repo)


def take_lines(store: Store, other: Tips, archived: Sequence[Tips]) -> set[str]:
    """Add what was written to an earlier generation after its end. Returns the writers' keys."""
    generation = current(store)
    lines = generation.lacks(other, archived)
    if not lines:
        return set()
    with store.lock.acquired(None) as lock:
        now = _live_tips(store)
        for ref, tip in stored_lines.write(store.repo, lines, now, "carried over").items():
            name = layout.in_generation(ref, store.generation)
            refs.move(store.repo, name, tip, now.get(ref), lock)
    signers = set()
    for line in lines:
        with suppress(ValueError, AttributeError):
            signers.add(_claimed_signer(line))
    return signers


def by_number(repo: Repo, name_of_log: str, name_of_mail: str) -> dict[int, dict[str, str]]:
    """Return the tips of each generation of two refs, which are given by their first names."""
    found: dict[int, dict[str, str]] = {}
    for ref, first_name in ((layout.LOG, name_of_log), (layout.MAIL, name_of_mail)):
        for name, tip in refs.read(repo, refs.names_starting(repo, first_name)).items():
            number = layout.generation_of(name, first_name)
            if number and tip != refs.BROKEN:
                found.setdefault(number, {})[ref] = tip
    return found


def take_leftovers(store: Store) -> None:
    """Empty and delete this clone's live refs of earlier generations.

    A kill can leave them, and so can an earlier release that is run in this clone.
    """
    repo = store.repo
    store.tips()
    for number, tips in by_number(repo, *layout.SHARED).items():
        if number < store.generation:
            take_lines(store, tips, archives.local(repo))
            for ref, tip in tips.items():
                refs.discard(repo, layout.in_generation(ref, number), expected=tip)
