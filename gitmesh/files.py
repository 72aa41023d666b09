"""Small files that must never be seen half written, and locks that die with their process."""

import fcntl
import os
from contextlib import suppress


def is_possible_name(name: str) -> bool:
    """Say whether the system can take this text as a path or a program's argument.

    Bytes that are not UTF-8 are possible. A NUL is not, nor a surrogate that stands for no byte.
    """
    try:
        return b"\0" not in os.fsencode(name)
    except UnicodeEncodeError:
        return False


def read(path: str) -> bytes | None:
    """Return the file's bytes, or None if there is no such file."""
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError):
        return None


def replace(path: str, data: bytes, mode: int = 0o666) -> None:
    """Write the whole file or nothing. An existing file keeps its mode, and a link its target."""
    path = os.path.realpath(path)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    draft = f"{path}.{os.urandom(4).hex()}.tmp"
    try:
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
        with open(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if os.path.exists(path):
            os.chmod(draft, os.stat(path).st_mode)
        os.replace(draft, path)
    finally:
        remove(draft)


def save_cache(path: str, data: bytes) -> None:
    """Write a cache file if that is possible. A full or read-only disk only makes us slower."""
    if os.access(os.path.dirname(path), os.W_OK):
        with suppress(OSError):
            replace(path, data)


def remove(path: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(path)


def lock(path: str, wait: float | None) -> int | None:
    """Lock a file, and return a descriptor that keeps the lock until it is closed.

    Returns None after `wait` seconds without the lock. A `wait` of None has no limit.
    """
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
    is_taken = False
    try:
        is_taken = _take_lock(descriptor, wait)
    finally:
        if not is_taken:
            os.close(descriptor)
    if not is_taken:
        return None
    return descriptor


def _take_lock(descriptor: int, wait: float | None) -> bool:
    operation = fcntl.LOCK_EX
    if wait is not None:
        operation |= fcntl.LOCK_NB
    with suppress(BlockingIOError):
        fcntl.flock(descriptor, operation)
        return True
    if not wait:
        return False
    return _wait_for_lock(descriptor, wait)


def is_locked(path: str) -> bool:
    """Say whether someone has the file's `lock`. Those who ask do not disturb each other."""
    with suppress(FileNotFoundError), open(path, "rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def _wait_for_lock(descriptor: int, wait: float) -> bool:
    """Wait in the kernel's queue: a process that polled would starve behind those that block.

    flock has no timeout, so a thread waits on a copy. If the caller has given up by then, closing
    the copy lets go of the lock.
    """
    import threading  # only a process that has to wait loads it

    copy = os.dup(descriptor)
    taken = threading.Event()

    def block() -> None:
        with suppress(OSError):
            fcntl.flock(copy, fcntl.LOCK_EX)
            taken.set()
        os.close(copy)

    waiter = threading.Thread(target=block, daemon=True)
    waiter.start()
    waiter.join(wait)
    return taken.is_set()
