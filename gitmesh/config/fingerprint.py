"""Name the caches after the code that fills them, so that changed code never meets an old cache.

The fingerprint is a digest of that code's source. Reading the source would cost each hook 2 ms, so
a clone remembers the fingerprint that goes with a signature, which is quick to take.
"""

from __future__ import annotations

import json
import os
import time
from contextlib import suppress

from gitmesh import files
from gitmesh.records import ids
from gitmesh.version import __version__

_PACKAGE = os.path.dirname(os.path.dirname(__file__))
# The code that decides what the index and the config cache contain.
_FOLDERS = ("config", "domain", "records", "store")
_MODULES = ("paths.py", "structs.py", "text.py")

_LENGTH = 16  # hex digits
_REMEMBERED = 8  # installations
_OTHERS_KEPT = 2  # caches of each kind, since several installations may take turns in one clone
_UNUSED_SECONDS = 30 * 24 * 60 * 60


def _source_files() -> list[str]:
    found = [f"{_PACKAGE}/{name}" for name in _MODULES]
    folders = [f"{_PACKAGE}/{name}" for name in _FOLDERS]
    while folders:
        for entry in os.scandir(folders.pop()):
            if entry.name.startswith((".", "__pycache__")):
                continue  # such as an editor's lock, which is a link to nowhere
            if entry.name.endswith(".py"):
                found.append(entry.path)
            elif entry.is_dir():
                folders.append(entry.path)
    return sorted(found)


def _digest(parts: list[str]) -> str:
    return ids.digest(__version__, *parts).hex()[:_LENGTH]


def _signature() -> str:
    """Digest the size and times of the installer's list of our files or, in a checkout, of each."""
    record = f"{_PACKAGE}-{__version__}.dist-info/RECORD"  # every installation writes it anew
    parts = []
    for path in [record] if os.path.exists(record) else _source_files():
        status = os.stat(path)
        parts.append(f"{path} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}")
    return _digest(parts)


def _content_digest() -> str:
    parts = []
    for path in _source_files():
        parts.append(path.removeprefix(_PACKAGE))
        parts.append(os.fsdecode(files.read(path) or b""))
    return _digest(parts)


# Taken on import: a server that outlives an upgrade still runs the code that it started with.
_SIGNATURE = _signature()
_known: dict[str, str] = {}  # the fingerprint, by signature


def of_code(mesh_dir: str) -> str:
    """Return the fingerprint of the running code. Equal code has the same, wherever it is."""
    if _SIGNATURE not in _known:
        _known[_SIGNATURE] = _look_up(f"{mesh_dir}/fingerprints.json")
    return _known[_SIGNATURE]


def _look_up(memo_path: str) -> str:
    memo = _read_memo(memo_path)
    if _is_fingerprint(memo.get(_SIGNATURE)):
        return memo[_SIGNATURE]
    fingerprint = _content_digest()
    if _signature() != _SIGNATURE:
        return _SIGNATURE  # the source on disk is no longer the code that is running
    memo[_SIGNATURE] = fingerprint
    newest = dict(list(memo.items())[-_REMEMBERED:])
    files.save_cache(memo_path, json.dumps(newest).encode())
    return fingerprint


def _read_memo(path: str) -> dict[str, str]:
    try:
        return dict(json.loads(files.read(path) or b"{}"))
    except (OSError, ValueError, TypeError):
        return {}  # it is only a cache


def _is_fingerprint(text: object) -> bool:
    return isinstance(text, str) and len(text) == _LENGTH and text.isalnum()


def remove_superseded(mesh_dir: str, prefix: str) -> None:
    """Delete the caches, named `prefix` and a fingerprint, that other code has left behind.

    The newest few stay until they are a month old. So does a cache that is named by a version
    number, however many are newer: the release that wrote it may still be in use in this clone.
    """
    with suppress(OSError):  # another process got there first, or the next upgrade will
        caches = _files_by_fingerprint(mesh_dir, prefix)
        caches.pop(of_code(mesh_dir), None)
        written = {name: max(map(os.path.getmtime, paths)) for name, paths in caches.items()}
        newest_first = sorted(filter(_is_fingerprint, caches), key=lambda name: -written[name])
        for name, paths in caches.items():
            is_unused = time.time() - written[name] > _UNUSED_SECONDS
            if is_unused or name in newest_first[_OTHERS_KEPT:]:
                for path in sorted(paths):  # a database goes before its -wal and -shm
                    files.remove(path)


def _files_by_fingerprint(mesh_dir: str, prefix: str) -> dict[str, list[str]]:
    caches: dict[str, list[str]] = {}
    for name in os.listdir(mesh_dir):
        stem, _, extension = name.partition(".")
        is_ours = ".db" in f".{extension}" or ".json" in f".{extension}"
        if stem.startswith(prefix) and is_ours:
            caches.setdefault(stem.removeprefix(prefix), []).append(f"{mesh_dir}/{name}")
    return caches
