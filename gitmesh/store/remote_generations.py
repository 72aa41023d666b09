"""The generations on a remote: following the newest, and clearing away the earlier ones."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial

from gitmesh import text
from gitmesh.errors import Refused, Unreachable
from gitmesh.git import network, refs
from gitmesh.git.network import Link
from gitmesh.store import archives, erasing, generations, layout, mark_keys, refusals, restyling
from gitmesh.store.generations import Generation
from gitmesh.store.store import Store
from gitmesh.store.stored_lines import Tips

_ROUNDS = 2  # of fetching what a partial clone lacks: the trees, and then the blobs
_MOST_IN_HOOK = 20_000  # records; with more, following would keep a `git push` waiting


class RemoteGenerations:
    """What sync has fetched of a remote's generations."""

    def __init__(self, store: Store, link: Link, notes: list[str]) -> None:
        self.store = store
        self.repo = store.repo
        self.link = link
        self.notes = notes
        self.late_writers: set[str] = set()  # the keys that went on writing to an ended generation
        self.were_published_again = False  # the remote has had an ended generation's refs again
        self.had_before: dict[str, int] = {}  # each record's `seq`, before the last following
        self._on_remote = partial(layout.on_remote, store.config.sync_namespace)
        self._emptied: dict[str, str] = {}  # the remote's refs that have nothing left to give

    def fetched(self) -> dict[int, dict[str, str]]:
        copies = (layout.fetched(self.link.remote, ref) for ref in layout.SHARED)
        return generations.by_number(self.repo, *copies)

    def catch_up(self, require_ours: Callable[[], None]) -> bool:
        """Follow the newest generation, and empty the earlier ones. True if it has followed one."""
        store = self.store
        store.tips()
        others = {n: tips for n, tips in self.fetched().items() if n != store.generation}
        if others:
            require_ours()
            self._complete(others.values())
        newest = self._newest(others)
        if newest:
            self._follow(newest)
        generations.take_leftovers(store)
        self._empty_earlier()
        if self.late_writers or (self.has_emptied and not newest):
            self.were_published_again = True
        if newest:
            erasing.forget_if_clean(store)
        erasing.erase_if_allowed(store)
        if archives.under(self.repo, layout.UNPURGED):
            self.notes.append("this clone still has purged words; run `mesh purge --follow`")
        self._renew_time()
        return newest is not None

    def _newest(self, fetched: Mapping[int, Tips]) -> Generation | None:
        """Return the newest rightly begun generation after this clone's, if there is one."""
        for number in sorted(fetched, reverse=True):
            if number < self.store.generation or layout.LOG not in fetched[number]:
                continue
            generation = Generation(self.store, number, fetched[number])
            if not generation.is_readable:
                self.store.marks.take(mark_keys.KNOWN_ADDRESS)  # so that no publish skips this
                raise Refused(
                    f"the mesh on {self.link.remote} is in a generation that this gitmesh"
                    " cannot read, so nothing is published",
                    "upgrade gitmesh; this clone's records are kept, and go out after that",
                )
            if generation.is_begun:
                return generation
            self.store.marks.set(mark_keys.ignored_generation(number), True)
            self.notes.append(self._why_ignored(generation))
        return None

    def _why_ignored(self, generation: Generation) -> str:
        ignored = f"generation {generation.number} on {self.link.remote} is ignored"
        if computer := generation.claimed_beginner:
            return f"{ignored}: it was begun on {computer}, and not by a person whom you trust"
        return f"{ignored}: nobody has signed its beginning"

    def _follow(self, newest: Generation) -> None:
        had_records = layout.LOG in self.store.tips()
        if had_records and self.store.in_hook:
            self._require_few_records()
        self._warn_of_undone_purges(newest)
        with self.store.read() as session:
            self.had_before = dict(session.db.execute("SELECT id, seq FROM records"))
        if had_records and self._oldest_clock() < newest.compacted_before:
            with self.archives(since=self.store.generation) as archived:
                generations.follow(self.store, newest, list(archived.values()))
        else:  # a new clone never downloads an archive
            generations.follow(self.store, newest, [])
        self.store.tips()

    def _warn_of_undone_purges(self, newest: Generation) -> None:
        """A person who does not trust the purger can begin a generation from before the purge."""
        undone = generations.current(self.store).purged.keys() - newest.purged.keys()
        if undone:
            self.notes.append(
                f"generation {newest.number} was begun by a clone that ignored a purge, and may"
                f" have its words again; run `mesh purge` again for {text.some(sorted(undone))}"
            )

    def _require_few_records(self) -> None:
        with self.store.read() as session:
            if session.last_seq() > _MOST_IN_HOOK:
                cause = f"{self.link.remote} has a new generation, which takes a while to follow"
                raise Unreachable(cause, "run `mesh sync`")

    def _oldest_clock(self) -> int:
        with self.store.read() as session:
            return 0 if session.behind else session.first_clock()

    def _empty_earlier(self) -> None:
        """Take what is new in the remote's earlier generations, and delete the copies of them."""
        store = self.store
        self._emptied = {}
        earlier = {n: tips for n, tips in self.fetched().items() if n < store.generation}
        if earlier:
            with self.archives() as archived:
                known = [*archived.values(), *archives.local(self.repo)]
                for number, tips in earlier.items():
                    self.late_writers |= generations.take_lines(store, tips, known)
                    for ref, tip in tips.items():
                        self._emptied[layout.in_generation(self._on_remote(ref), number)] = tip
        for ref in layout.SHARED:
            for copy in layout.copies(self.link.remote, store.config.sync_namespace, ref):
                self._delete_earlier(copy)

    def _delete_earlier(self, first_name: str) -> None:
        for name, tip in refs.read(self.repo, refs.names_starting(self.repo, first_name)).items():
            number = layout.generation_of(name, first_name)
            if number and number < self.store.generation:
                refs.discard(self.repo, name, expected=tip)

    @property
    def has_emptied(self) -> bool:
        return bool(self._emptied)

    def delete_emptied(self) -> bool:
        """Delete the remote's earlier generations. False if one has moved, and must be fetched.

        What they had must have been published first.
        """
        emptied, self._emptied = self._emptied, {}
        pushed = self.link.push(dict.fromkeys(emptied, ""), expected=emptied)
        for name, reason in pushed.rejected.items():
            if network.is_lost_race(reason):
                return False
            shown = refusals.shown(reason)
            self.notes.append(f"{self.link.remote} still has the ended {name}: {shown}")
        return True

    def list_ended(self) -> list[str]:
        """Ask the remote which refs it still has of the generations before this clone's."""
        self.store.tips()
        first_names = [self._on_remote(ref) for ref in layout.SHARED]
        ended = []
        for name in self.link.list(*(f"{first}*" for first in first_names)):
            numbers = filter(None, (layout.generation_of(name, first) for first in first_names))
            if any(number < self.store.generation for number in numbers):
                ended.append(name)
        return ended

    @contextmanager
    def archives(self, since: int = 0) -> Iterator[dict[int, dict[str, str]]]:
        """Fetch the remote's archives, and yield them by generation. No ref of them is kept."""
        there = self._on_remote(layout.ARCHIVES)
        refspecs = [
            f"+{name}:{layout.BORROWED_ARCHIVES}{name.removeprefix(there)}"
            for name, number in self._list_archives().items()
            if number >= since
        ]
        with self._borrowed(refspecs):
            found = archives.under(self.repo, layout.BORROWED_ARCHIVES)
            self._complete(found.values())
            yield found

    def _list_archives(self) -> dict[str, int]:
        """Return the generation of each of the remote's refs that has an archive."""
        self._renew_time()
        there = self._on_remote(layout.ARCHIVES)
        found = {}
        for name in self.link.list(f"{there}*"):
            number, _, leaf = name.removeprefix(there).partition("/")
            if name.startswith(there) and layout.is_number(number) and "/" not in leaf:
                found[name] = int(number)
        return found

    def _renew_time(self) -> None:
        """Start the deadline again after local work.

        The time allowed is for the network. A hook has one deadline for everything.
        """
        if not self.store.in_hook:
            self.link.deadline = time.monotonic() + self.link.seconds

    @contextmanager
    def snapshots(self) -> Iterator[dict[str, str]]:
        """Fetch the remote's snapshots, and yield their commits by handoff."""
        here = layout.BORROWED_SNAPSHOTS
        with self._borrowed([f"+{self._on_remote(layout.SNAPSHOTS)}*:{here}*"]):
            yield {ref.removeprefix(here): tip for ref, tip in refs.under(self.repo, here).items()}

    @contextmanager
    def _borrowed(self, refspecs: list[str]) -> Iterator[None]:
        archives.delete_under(self.repo, layout.BORROWED)
        try:
            if refspecs:
                self.link.fetch(refspecs)
            yield
        finally:
            archives.delete_under(self.repo, layout.BORROWED)

    def _complete(self, histories: Iterable[Tips]) -> None:
        """Get the mail that a fetch into a partial clone has left out."""
        mail = [tips[layout.MAIL] for tips in histories if layout.MAIL in tips]
        for _ in range(_ROUNDS if mail and self.store.is_partial else 0):
            if absent := refs.missing_from_trees(self.repo, mail):
                self.link.fetch_objects(absent)

    def next_number(self) -> int:
        """Return the first number that is free, even of generations that are ignored."""
        after_archives = [number + 1 for number in self._list_archives().values()]
        return max([self.store.generation, *self.fetched(), *after_archives]) + 1

    def begin(self, new: Generation, updates: Mapping[str, str], expected: Tips) -> bool:
        """Put a generation on the remote, with all these updates or none. False if it has moved.

        A ref that is not in `expected` must not exist yet.
        """
        namespace = self.store.config.sync_namespace
        refusals.require_default_branch(self.link, namespace)
        there = {self._on_remote(name): self._styled(name, tip) for name, tip in updates.items()}
        for ref, tip in new.tips.items():
            there[layout.in_generation(self._on_remote(ref), new.number)] = self._styled(ref, tip)
        leases = dict.fromkeys(there, "")
        leases |= {self._on_remote(name): tip for name, tip in expected.items()}
        pushed = self.link.push(there, expected=leases, atomic=True)
        self._renew_time()
        reasons = [reason for reason in pushed.rejected.values() if "atomic" not in reason[:60]]
        if reasons and not any(map(network.is_lost_race, reasons)):
            what = "the new generation, so nothing has changed"
            raise refusals.refusal(self.link.remote, what, reasons[0], namespace)
        return not pushed.rejected

    def share_archives(self) -> None:
        """Give a remote that is new to this generation the archives that only this clone has."""
        if archives.under(self.repo, layout.UNPURGED):
            return  # they may still have purged words
        own = archives.under(self.repo, layout.ARCHIVES)
        there = {}
        for number in own.keys() - set(self._list_archives().values()):
            for ref, tip in own[number].items():
                name = layout.archived(layout.ARCHIVES, number, ref)
                there[self._on_remote(name)] = self._styled(name, tip)
        if not there:
            return
        pushed = self.link.push(there, expected=dict.fromkeys(there, ""))
        self._renew_time()
        for name, reason in pushed.rejected.items():
            self.notes.append(f"{name} stays in this clone alone: {refusals.shown(reason)}")

    def _styled(self, name: str, tip: str) -> str:
        """Return what to push for a log or a mail ref, or an archive of either."""
        if not (tip and self.store.config.styles_commits):
            return tip
        ref = layout.MAIL if name.endswith("/mail") else layout.LOG
        return restyling.history(self.store, self.link, ref, tip)
