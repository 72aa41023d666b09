"""Restoring a damaged ref to its last good tip. Its commits outlive it, as nothing deletes them."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import NamedTuple

from gitmesh import files, text
from gitmesh.domain.core import kinds
from gitmesh.git import object_files, refs, salvage
from gitmesh.store import health, layout
from gitmesh.store.store import Store

_MESH_COMMITTER = "<mesh@"  # how the email address on each of the mesh's commits begins
_SHORT_ID = 12  # hex digits


def restore_refs(store: Store) -> list[str]:
    """Restore the mesh's damaged refs. Returns lines that say what was restored or is lost."""
    return _Recovery(store).run()


class _DamagedRef(NamedTuple):
    name: str
    value: str | None  # an unreadable commit, `refs.BROKEN`, or None where the ref is gone
    good_tips: list[str]  # each commit that may have been the ref's last


class _Recovery:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.repo = store.repo
        self.indexed = health.LastIndexed(store.index)
        self.report: list[str] = []

    def run(self) -> list[str]:
        missing = self.indexed.missing_commits()
        for oid in missing:
            self._move_away_if_damaged(oid)
        if not self._damaged_values():
            if any(map(self._is_commit, missing)):
                self.store.reconcile()
                self.report.append("read the commits that were missing, and are here again")
            return self.report
        records_before = self.indexed.record_ids()
        with self._write_lock():
            damaged = self._examine_damaged_refs()
            for ref in damaged:
                first_tip = next(iter(ref.good_tips), None)
                name = self.store.name_of(ref.name)
                salvage.replace_damaged_ref(self.repo, name, first_tip, expected=ref.value)
        self.store.reconcile()
        for ref in damaged:
            for tip in ref.good_tips[1:]:
                self._merge_in(ref.name, tip)
            self._report_ref(ref)
        self._report_lost_records(records_before)
        return self.report

    @contextmanager
    def _write_lock(self) -> Iterator[None]:
        """Keep the mesh's writers out, however long it takes to get the lock."""
        lock = files.lock(f"{self.repo.mesh_dir}/write.lock", None)
        assert lock is not None
        try:
            yield
        finally:
            os.close(lock)

    def _damaged_values(self) -> dict[str, str | None]:
        """Return the value of each of the mesh's refs that leads to no commit."""
        # `init` made the log's ref, so its absence is damage too.
        values: dict[str, str | None] = {layout.LOG: None, **self.store.tips()}
        return {ref: value for ref, value in values.items() if not self._is_commit(value)}

    def _examine_damaged_refs(self) -> list[_DamagedRef]:
        values = self._damaged_values()
        for value in values.values():
            if value and refs.is_oid(value):
                self._move_away_if_damaged(value)
        return [_DamagedRef(ref, value, self._good_tips(ref)) for ref, value in values.items()]

    def _is_commit(self, value: str | None) -> bool:
        if not value or not refs.is_oid(value):
            return False
        return refs.commit(self.repo, value) is not None

    def _move_away_if_damaged(self, oid: str) -> None:
        """Move a damaged object's file away: while it is there, git will not fetch the object."""
        if object_files.is_damaged(self.repo, oid):
            path = object_files.loose_path(self.repo, oid)
            os.replace(path, f"{self.repo.mesh_dir}/damaged-{oid}")
            self.report.append(f"moved the damaged object {oid[:_SHORT_ID]} out of git's way")

    def _good_tips(self, ref: str) -> list[str]:
        """Return the readable commits that may have been a damaged ref's last."""
        if ref not in layout.LIVE:
            return []  # only a copy of the remote's ref
        candidates = [oid for oid in self._dangling if self._ref_of(oid) == ref]
        indexed_tip = self.indexed.head(ref)
        if indexed_tip and self._is_commit(indexed_tip):
            # The index can be a write behind after a power cut, so look past its tip too.
            later = [oid for oid in candidates if self._descends_from(oid, indexed_tip)]
            return self._newest(later) or [indexed_tip]
        # Another workspace's mesh may have been fetched and refused. Ours has our signatures.
        ours = [oid for oid in candidates if self._is_signed_here(ref, oid)]
        if ours:
            return self._newest(ours)
        packed_tip = salvage.packed_value(self.repo, self.store.name_of(ref))
        if packed_tip and self._is_commit(packed_tip):
            return [packed_tip]
        return []

    @cached_property
    def _dangling(self) -> dict[str, int]:
        """The mesh's commits that nothing leads to, each with its committer date."""
        return salvage.dangling_commits(self.repo, _MESH_COMMITTER)

    def _descends_from(self, commit: str, ancestor: str) -> bool:
        return refs.merge_base(self.repo, ancestor, commit) == ancestor

    def _newest(self, oids: list[str]) -> list[str]:
        """Return those of the dangling commits that have the latest date.

        A mesh commit's date counts the commits before it. So an older tip is from a write that was
        killed, and never reported as done.
        """
        latest = max((self._dangling[oid] for oid in oids), default=0)
        return [oid for oid in oids if self._dangling[oid] == latest]

    def _ref_of(self, commit: str) -> str:
        """Work out which live ref a commit was written for."""
        if salvage.has_files(self.repo, commit):
            return layout.MAIL  # the others keep their records in commit messages
        subject = salvage.last_subject(self.repo, commit)
        kind = subject.rpartition(" ")[2]
        return kinds.ref_of(kind)

    def _is_signed_here(self, ref: str, commit: str) -> bool:
        """Say whether this computer may have signed a record in a commit's history."""
        key = self.store.public_key  # "" where the key is lost too, which matches any history
        if ref == layout.MAIL:
            return salvage.files_contain(self.repo, commit, key)
        return salvage.messages_may_contain(self.repo, commit, key)

    def _merge_in(self, ref: str, tip: str) -> None:
        """Move a live ref to `tip`. Reconciling then merges the ref with where it was before."""
        with self._write_lock():
            current = self.store.tips().get(ref)
            refs.swap(self.repo, self.store.name_of(ref), tip, expected=current)
        self.store.reconcile()

    def _report_ref(self, ref: _DamagedRef) -> None:
        name = ref.name
        if name not in layout.LIVE:
            self.report.append(f"removed the damaged {name}; the next fetch brings it back")
            return
        tip = self.store.tips().get(name)
        if tip is None:
            line = f"removed the damaged {name}; lost: no commit of it was found"
        elif ref.good_tips:
            line = f"restored {name} to {tip[:_SHORT_ID]}"
        else:
            line = f"restored {name} to {tip[:_SHORT_ID]}, as fetched; nothing later was found"
        self.report.append(line)
        if ref.value and refs.is_oid(ref.value):
            commit = ref.value[:_SHORT_ID]
            self.report.append(f"lost: the last write to {name}, in the unreadable commit {commit}")

    def _report_lost_records(self, records_before: set[str]) -> None:
        with self.store.read() as session:
            lost = sorted(records_before - health.record_ids(session.db))
        if not lost:
            return
        line = f"lost: {text.count(len(lost), 'record')}, {text.some(lost)}"
        if self.store.remote:
            line += "; `mesh sync` brings back any that were published"
        self.report.append(line)
